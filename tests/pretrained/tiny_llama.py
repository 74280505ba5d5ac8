"""A tiny Llama checkpoint with random weights, in the files that the hub serves."""

import json
from collections import Counter
from itertools import pairwise

import numpy as np
from safetensors.numpy import save_file

TEXT = "the train to London is late and I don't think that the bus is there then we see you soon"
CONFIG = {
    "model_type": "llama",
    "hidden_act": "silu",
    "hidden_size": 48,
    "intermediate_size": 70,
    "head_dim": 16,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "num_hidden_layers": 2,
    "rms_norm_eps": 1e-5,
    "rope_theta": 1000,
    "bos_token_id": 0,
}


def _tokenizer():
    """Byte-level BPE in which each word of TEXT is one token, or two around an apostrophe."""
    plain = [*range(33, 127), *range(161, 173), *range(174, 256)]
    tokens = ["<|endoftext|>", *map(chr, plain), *map(chr, range(256, 512 - len(plain)))]
    words = [list(part) for word in TEXT.split() for part in f"Ġ{word}".replace("'", " '").split()]
    merges = []
    while pairs := Counter(pair for word in words for pair in pairwise(word)):
        first, second = pairs.most_common(1)[0][0]
        merges.append([first, second])
        tokens.append(first + second)
        words = [
            f" {'  '.join(word)} ".replace(f" {first}  {second} ", f" {first}{second} ").split()
            for word in words
        ]
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    vocabulary = {token: at for at, token in enumerate(dict.fromkeys(tokens))}
    return {
        "version": "1.0",
        "added_tokens": [{"id": 0, "content": tokens[0], "special": True, **flags}],
        "pre_tokenizer": {**byte_level, "use_regex": True},
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges},
    }


def write(folder, seed=0, **config):
    """Fill the folder, and give the tensors."""
    random, tokenizer = np.random.default_rng(seed), _tokenizer()
    shapes = {"embed_tokens": (len(tokenizer["model"]["vocab"]), 48), "norm": (48,)}
    for layer in range(2):
        parts = {
            "self_attn.q_proj": (64, 48),
            "self_attn.k_proj": (32, 48),
            "self_attn.v_proj": (32, 48),
            "self_attn.o_proj": (48, 64),
            "mlp.gate_proj": (70, 48),
            "mlp.up_proj": (70, 48),
            "mlp.down_proj": (48, 70),
            "input_layernorm": (48,),
            "post_attention_layernorm": (48,),
        }
        shapes |= {f"layers.{layer}.{name}": shape for name, shape in parts.items()}
    tensors = {}
    for name, shape in shapes.items():
        # Each row is on a grid of 255 steps, so that int8 loses nothing.
        steps = np.clip(np.rint(random.normal(0, 40, shape)), -127, 127)
        steps[..., :20] = 127 * np.sign(steps[..., :20] + 0.5)
        tensors[f"model.{name}.weight"] = (steps / 400 + (len(shape) == 1)).astype(np.float32)
    folder.mkdir(exist_ok=True)
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(CONFIG | config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return tensors

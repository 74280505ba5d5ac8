"""A tiny BERT checkpoint with random weights, and a plain forward pass to check lect's against."""

import json

import numpy as np
from safetensors.numpy import save_file
from scipy.special import erf, softmax

TOPICS = {
    "economy": ["tax", "jobs", "prices", "wages", "trade", "banks"],
    "health": ["nurses", "doctors", "clinics", "drugs", "patients", "cancer"],
    "crime": ["police", "theft", "prison", "courts", "gangs", "murder"],
}
FILLERS = ["the", "of", "and", "we", "need", "more", "less", "now", "query", ":", "a"]
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *FILLERS, *TOPICS]
TOKENS += [word for words in TOPICS.values() for word in words]
WIDTH, WINDOW = 64, 16
RENAMED = {
    "encoder.layer": "transformer.layer",
    **{f"self.{name}": f"{name[0]}_lin" for name in ("query", "key", "value")},
    "attention.output.dense": "attention.out_lin",
    "attention.output.LayerNorm": "sa_layer_norm",
    "intermediate.dense": "ffn.lin1",
    "output.dense": "ffn.lin2",
    "output.LayerNorm": "output_layer_norm",
}


def _tokenizer():
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": at, "content": token, "special": True, **flags}
            for at, token in enumerate(TOKENS[:4])
        ],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {token: at for at, token in enumerate(TOKENS)},
        },
    }


def write(folder, kind="bert", pooling="mean_tokens", prompt=None, seed=0):
    """Fill the folder, and give the tensors under BERT's names. A topic's words are alike."""
    random, offset = np.random.default_rng(seed), 2 * (kind == "roberta")
    words = random.normal(size=(len(TOKENS), WIDTH))
    for topic, members in TOPICS.items():
        words[list(map(TOKENS.index, members))] += 2 * words[TOKENS.index(topic)]
    tensors = {
        "embeddings.word_embeddings.weight": words,
        "embeddings.position_embeddings.weight": random.normal(0, 0.2, (WINDOW + offset, WIDTH)),
        "embeddings.token_type_embeddings.weight": random.normal(0, 0.2, (2, WIDTH))
        * (kind != "distilbert"),
    }
    linears = ["attention.self.query", "attention.self.key", "attention.self.value"]
    linears += ["attention.output.dense", "intermediate.dense", "output.dense"]
    norms = ["embeddings.LayerNorm"]
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        norms += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
        for name in linears:
            tensors[f"{layer}.{name}.weight"] = random.normal(0, 0.08, (WIDTH, WIDTH))
            tensors[f"{layer}.{name}.bias"] = random.normal(0, 0.1, WIDTH)
    for name in norms:
        tensors[f"{name}.weight"], tensors[f"{name}.bias"] = random.normal(
            [[1], [0]], 0.1, (2, WIDTH)
        )
    config = {"model_type": kind, "max_position_embeddings": WINDOW + offset, "pad_token_id": 1}
    saved = {f"{kind}.{name}": tensor.astype(np.float32) for name, tensor in tensors.items()}
    if kind == "distilbert":
        config |= {"dim": WIDTH, "n_layers": 2, "n_heads": 4, "activation": "gelu"}
        for old, new in RENAMED.items():
            saved = {name.replace(old, new): tensor for name, tensor in saved.items()}
    else:
        config |= {"hidden_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 4}
        config |= {"hidden_act": "gelu"}
    files = {"config.json": config, "tokenizer.json": _tokenizer()}
    files["1_Pooling/config.json"] = {f"pooling_mode_{pooling}": True}
    files["config_sentence_transformers.json"] = {"prompts": {"classification": prompt}}
    (folder / "1_Pooling").mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    save_file(saved, folder / "model.safetensors")
    return tensors


def forward(tensors, ids, heads=4, offset=0):
    """Each token's last state."""

    def linear(x, name):
        return x @ tensors[f"{name}.weight"].T + tensors[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    x = tensors["embeddings.word_embeddings.weight"][ids]
    x = x + tensors["embeddings.position_embeddings.weight"][offset : offset + len(ids)]
    x = norm(x + tensors["embeddings.token_type_embeddings.weight"][0], "embeddings.LayerNorm")
    for at in range(sum(name.endswith("query.bias") for name in tensors)):
        layer = f"encoder.layer.{at}"
        q, k, v = (
            linear(x, f"{layer}.attention.self.{name}").reshape(len(x), heads, -1).swapaxes(0, 1)
            for name in ("query", "key", "value")
        )
        heard = softmax(q @ k.swapaxes(1, 2) / q.shape[2] ** 0.5, axis=2) @ v
        x = x + linear(heard.swapaxes(0, 1).reshape(x.shape), f"{layer}.attention.output.dense")
        x = norm(x, f"{layer}.attention.output.LayerNorm")
        wide = linear(x, f"{layer}.intermediate.dense")
        x = x + linear(wide * (1 + erf(wide / 2**0.5)) / 2, f"{layer}.output.dense")
        x = norm(x, f"{layer}.output.LayerNorm")
    return x


def sentences(count, seed=0, words=slice(None)):
    """Texts with one of their topic's words among fillers, and the topics."""
    random = np.random.default_rng(seed)
    topics = random.choice(list(TOPICS), count).tolist()
    texts = [
        " ".join(
            random.permutation(
                [random.choice(TOPICS[topic][words]), *random.choice(FILLERS[:8], 4)]
            )
        )
        for topic in topics
    ]
    return texts, topics

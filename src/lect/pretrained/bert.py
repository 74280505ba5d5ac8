"""The weights of BERT and its relatives, in CTranslate2's specification."""

from typing import Any

import numpy as np

from lect.core.errors import LectError, listed, quoted
from lect.pretrained.hub import ModelFiles, require

_ROBERTAS = ("roberta", "xlm-roberta", "camembert")
ARCHITECTURES = ("bert", "distilbert", *_ROBERTAS)
# Query, key, value, the attention's output and its norm, then both feed-forward layers and theirs.
_BERT_PARTS = (
    *("attention.self.query", "attention.self.key", "attention.self.value"),
    *("attention.output.dense", "attention.output.LayerNorm"),
    *("intermediate.dense", "output.dense", "output.LayerNorm"),
)
_DISTILBERT_PARTS = (
    *("attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin"),
    *("sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"),
)
_ACTIVATIONS = {"gelu": "GELU", "gelu_new": "GELUTanh", "relu": "RELU"}


def check_architecture(files: ModelFiles) -> None:
    kind = files.config.get("model_type")
    positions = files.config.get("position_embedding_type") or "absolute"
    if kind not in ARCHITECTURES or positions != "absolute" or "auto_map" in files.config:
        raise LectError(
            f"{files.name} is of the kind {quoted(kind)}, and lect runs {listed(ARCHITECTURES)} "
            "with absolute positions. Name another <<encoder>>, or compute its embeddings "
            "yourself and give them as <<embeddings>>."
        )


def first_position(config: dict[str, Any]) -> int:
    """RoBERTa numbers its positions from after the padding token's."""
    return int(config.get("pad_token_id", 1)) + 1 if config["model_type"] in _ROBERTAS else 0


def specify(files: ModelFiles) -> Any:
    specs, config, tensors = require("ctranslate2").specs, files.config, files.tensors()
    words = next(name for name in tensors if name.endswith("embeddings.word_embeddings.weight"))
    root, is_distilled = words.partition("embeddings.")[0], config["model_type"] == "distilbert"

    def pair(name: str) -> tuple[Any, Any]:
        old = f"{root}{name}.gamma" in tensors
        weight, bias = ("gamma", "beta") if old else ("weight", "bias")
        return tensors[f"{root}{name}.{weight}"], tensors[f"{root}{name}.{bias}"]

    keys = ("n_layers", "n_heads", "activation")
    layers, heads, activation = (
        config[key]
        for key in (
            keys if is_distilled else ("num_hidden_layers", "num_attention_heads", "hidden_act")
        )
    )
    encoder = specs.TransformerEncoderSpec(
        layers, heads, pre_norm=False, layernorm_embedding=True,
        activation=getattr(specs.Activation, _ACTIVATIONS[activation]),
    )  # fmt: skip
    positions = tensors[f"{root}embeddings.position_embeddings.weight"][first_position(config) :]
    if not is_distilled:  # every token is of the first segment
        positions = positions + tensors[f"{root}embeddings.token_type_embeddings.weight"][0]
    encoder.scale_embeddings, encoder.position_encodings.encodings = False, positions
    encoder.embeddings[0].weight = vocabulary = tensors[words]
    norm = encoder.layernorm_embedding
    norm.gamma, norm.beta = pair("embeddings.LayerNorm")
    stem = "transformer.layer" if is_distilled else "encoder.layer"
    for at, layer in enumerate(encoder.layer):
        parts = [
            pair(f"{stem}.{at}.{n}") for n in (_DISTILBERT_PARTS if is_distilled else _BERT_PARTS)
        ]
        attention, ffn = layer.self_attention, layer.ffn
        fused = tuple(map(np.concatenate, zip(*parts[:3], strict=True)))
        linears = (*attention.linear, ffn.linear_0, ffn.linear_1)
        for linear, found in zip(linears, (fused, parts[3], *parts[5:7]), strict=True):
            linear.weight, linear.bias = found
        for norm, found in ((attention.layer_norm, parts[4]), (ffn.layer_norm, parts[7])):
            norm.gamma, norm.beta = found
    model = specs.TransformerEncoderModelSpec(encoder)
    model.config.layer_norm_epsilon = config.get("layer_norm_eps", 1e-12)
    # Only token numbers are ever passed.
    model.config.unk_token = model.config.bos_token = model.config.eos_token = "0"
    model.register_vocabulary(list(map(str, range(len(vocabulary)))))
    return model

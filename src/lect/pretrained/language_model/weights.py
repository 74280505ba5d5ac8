"""A Llama-architecture checkpoint as int8 panels, converted once and then mapped from the cache."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Ints32, Singles
from lect.core.errors import LectError
from lect.pretrained.hub import ModelFiles
from lect.pretrained.language_model.kernels import PANEL, Layers, Panels
from lect.runtime.simd import LANES

_PROJECTIONS = {
    "qkv": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "output": ("self_attn.o_proj",),
    "gate_up": ("mlp.gate_proj", "mlp.up_proj"),
}
_OUTLIERS = 16
_NORMS = {"attention_norm": "input_layernorm", "feed_norm": "post_attention_layernorm"}
_EMBEDDING = "model.embed_tokens.weight"


def quantize(matrix: Singles) -> tuple[Panels, Singles]:
    """A matrix of outputs by inputs as panels, and each output's scale."""
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-30) / np.float32(127)
    whole = np.zeros((-(-len(matrix) // PANEL) * PANEL, matrix.shape[1]), np.int8)
    for start in range(0, len(matrix), 4096):
        rows = slice(start, min(start + 4096, len(matrix)))
        whole[rows] = np.rint(matrix[rows] / scales[rows, None])
    return np.ascontiguousarray(whole.reshape(-1, PANEL, whole.shape[1]).swapaxes(1, 2)), scales


def _convert(files: ModelFiles, folder: Path) -> None:
    tensors, count = files.tensors(), files.config["num_hidden_layers"]

    def save(name: str, array: Any) -> None:
        np.save(folder / f"{name}.npy", array)

    def weight(layer: int, name: str) -> Singles:
        return tensors[f"model.layers.{layer}.{name}.weight"]

    def save_quantized(name: str, matrices: Iterable[Singles]) -> None:
        panels, scales = zip(*map(quantize, matrices), strict=True)
        save(name, panels)
        save(f"{name}_scales", scales)

    def without_outliers(matrix: Singles) -> Singles:
        # The inputs with the largest weights also reach huge values, which magnify rounding.
        outliers.append(np.argsort(-np.abs(matrix).max(axis=0))[:_OUTLIERS].astype(np.int32))
        exact.append(matrix[:, outliers[-1]].T)
        matrix[:, outliers[-1]] = 0
        return matrix

    outliers: list[Ints32] = []
    exact: list[Singles] = []
    for name, parts in _PROJECTIONS.items():
        save_quantized(name, (np.vstack([weight(at, p) for p in parts]) for at in range(count)))
    save_quantized("down", (without_outliers(weight(at, "mlp.down_proj")) for at in range(count)))
    save("outliers", outliers)
    save("outlier_weights", np.ascontiguousarray(exact))
    for name, norm in _NORMS.items():
        save(name, [weight(layer, norm) for layer in range(count)])
    save("norm", tensors["model.norm.weight"])
    save("embedding", tensors[_EMBEDDING].astype(np.float16))
    head, head_scales = quantize(
        tensors["lm_head.weight" if "lm_head.weight" in tensors else _EMBEDDING]
    )
    save("head", head)
    save("head_scales", head_scales)


@dataclass(frozen=True)
class DecoderWeights:
    layers: Layers
    embedding: NDArray[np.float16]
    norm: Singles
    head: Panels
    head_scales: Singles
    rates: Singles
    """The angle per position of each pair of a head's units."""
    shared_heads: int
    epsilon: float

    @classmethod
    def load(cls, files: ModelFiles) -> Self:
        config = files.config
        with files.reading("weights"):
            rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
            plain = config.get("model_type") == "llama" and config.get("hidden_act") == "silu"
            plain &= rope.get("rope_type", rope.get("type", "default")) == "default"
            plain &= not (config.get("attention_bias") or config.get("mlp_bias"))
            heads = config["num_attention_heads"] if plain else 1
            size = plain and (config.get("head_dim") or config["hidden_size"] // heads)
            if not size or size % LANES:
                raise LectError(
                    f"{files.name} is a model of type {config.get('model_type')!r} that lect can't "
                    "run. Choose one with Llama's plain architecture, such as SmolLM2."
                )
            folder = files.converted("llama-int8-1", partial(_convert, files))

            def load(name: str) -> Any:
                return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))

            base = rope.get("rope_theta") or config.get("rope_theta", 10_000)
            weights = cls(
                Layers._make(map(load, Layers._fields)),
                **{name: load(name) for name in ("embedding", "norm", "head", "head_scales")},
                rates=(float(base) ** -(np.arange(0, size, 2) / size)).astype(np.float32),
                shared_heads=int(config.get("num_key_value_heads") or heads),
                epsilon=float(config.get("rms_norm_eps", 1e-6)),
            )
            weights._check(heads, size)
            return weights

    def _check(self, heads: int, size: int) -> None:
        """The kernels don't check bounds, and a configuration may not match its weights."""
        layers, (tokens, width) = self.layers, self.embedding.shape
        inner = layers.down.shape[2]
        projections = [
            (layers.qkv, layers.qkv_scales, width, (heads + 2 * self.shared_heads) * size),
            (layers.output, layers.output_scales, heads * size, width),
            (layers.gate_up, layers.gate_up_scales, width, 2 * inner),
            (layers.down, layers.down_scales, inner, width),
            (self.head, self.head_scales, width, tokens),
        ]
        fits = all(
            (panels.shape[-2], scales.shape[-1]) == (inputs, outputs)
            for panels, scales, inputs, outputs in projections
        )
        norms = (layers.attention_norm, layers.feed_norm, self.norm)
        if not fits or heads % self.shared_heads or any(n.shape[-1] != width for n in norms):
            raise ValueError("their shapes don't match config.json")

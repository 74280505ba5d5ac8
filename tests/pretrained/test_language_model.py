from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from lect import LectError
from lect.pretrained import hub
from lect.pretrained.language_model import kernels
from lect.pretrained.language_model.model import LanguageModel
from lect.pretrained.language_model.weights import quantize
from tests.pretrained import tiny_llama


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LECT_CACHE", str(tmp_path / "cache"))
    tiny_llama.write(tmp_path / "tiny")
    return tmp_path / "tiny"


def llama(tensors, tokens):
    """The architecture in plain NumPy, without quantization or a cache."""

    def norm(x, name):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-5) * tensors[f"model.{name}.weight"]

    def linear(x, name):
        return x @ tensors[f"model.{name}.weight"].T

    def heads(x, name, repeats):
        return linear(x, name).reshape(len(x), -1, 16).repeat(repeats, 1).swapaxes(0, 1)

    def softmax(x):
        return np.exp(x) / np.exp(x).sum(-1, keepdims=True)

    turns = np.exp(1j * np.arange(len(tokens))[:, None] * 1000.0 ** -(np.arange(8) / 8))
    x = tensors["model.embed_tokens.weight"][tokens].astype(float)
    for at in ("layers.0.", "layers.1."):
        h = norm(x, at + "input_layernorm")
        q, k, v = (heads(h, f"{at}self_attn.{n}_proj", 1 + (n != "q")) for n in "qkv")
        q, k = ((y[..., :8] + 1j * y[..., 8:]) * turns for y in (q, k))
        scores = np.where(np.tri(len(x)), (q @ k.conj().swapaxes(1, 2)).real / 4, -np.inf)
        x += linear(
            (softmax(scores) @ v).swapaxes(0, 1).reshape(len(x), -1), at + "self_attn.o_proj"
        )
        h = norm(x, at + "post_attention_layernorm")
        gate, up = linear(h, at + "mlp.gate_proj"), linear(h, at + "mlp.up_proj")
        x += linear(gate / (1 + np.exp(-gate)) * up, at + "mlp.down_proj")
    return softmax(linear(norm(x, "norm")[-1], "embed_tokens"))


@pytest.mark.parametrize("rows", range(1, 10))
def test_a_projection_equals_numpy(rows):
    random = np.random.default_rng(rows)
    matrix = random.integers(-127, 128, (70, 9)).astype(np.float32)
    matrix[:, 0] = 127
    inputs = random.normal(size=(rows, 9)).astype(np.float32)
    assert kernels.project(inputs, *quantize(matrix)) == pytest.approx(inputs @ matrix.T, abs=1e-3)


def test_distributions_equal_numpy(folder):
    tensors, model = tiny_llama.write(folder), LanguageModel(hub.resolve(folder))
    context, endings = [0, *range(30, 100)], [(), (5,), (5, 9), (7, 9, 11)]
    for ending, found in zip(endings, model.distributions(context, endings), strict=True):
        assert found == pytest.approx(llama(tensors, [*context, *ending]), rel=5e-3)


def test_no_result_depends_on_the_cache_the_batch_or_other_threads(folder):
    files, random = hub.resolve(folder), np.random.default_rng(0)
    small = LanguageModel(files, slots=16)
    texts = [random.integers(3, size=random.integers(1, 9)).tolist() for _ in range(60)]
    endings = [(), (1, 2), (1, 0, 0), (2,), (0, 1, 2, 2)]
    with ThreadPoolExecutor(3) as pool:
        shared = list(pool.map(lambda text: small.distributions(text, endings), texts))
    roomy = LanguageModel(files)
    for text, found in zip(texts, shared, strict=True):
        alone = [roomy.distributions([*text, *ending])[0] for ending in endings]
        assert np.array_equal(found, alone)


def test_only_new_tokens_are_computed(folder, monkeypatch):
    model, counts, forward = LanguageModel(hub.resolve(folder)), [], kernels.forward
    monkeypatch.setattr(kernels, "forward", lambda *a: (counts.append(len(a[3])), forward(*a)))
    model.distributions([0, 4, 5], [(6,), (7,)])
    model.distributions([0, 4, 5, 7])
    model.distributions([0, 4, 5, 7, 8])
    assert counts == [5, 1]


def test_text_that_spells_a_special_token_stays_text(folder):
    model = LanguageModel(hub.resolve(folder))
    (tokens,) = model.encode([" the <|endoftext|>"])
    assert 0 not in tokens
    assert "".join(model.pieces[token] for token in tokens) == " the <|endoftext|>"


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "gpt2"}, "can't run"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "can't run"),
        ({"num_key_value_heads": 4}, "don't match"),
        ({"num_hidden_layers": 3}, "Could not read the weights"),
        ({"bos_token_id": 9999}, "not its own"),
    ],
)
def test_other_architectures_and_mismatched_files_are_refused(folder, config, message):
    tiny_llama.write(folder, **config)
    with pytest.raises(LectError, match=message):
        LanguageModel(hub.resolve(folder))

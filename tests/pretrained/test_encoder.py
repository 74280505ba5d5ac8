import json
import os

import numpy as np
import pytest

import lect
from lect.core.messages import collect_notes
from lect.pretrained import hub
from lect.pretrained.defaults import ENGLISH, MULTILINGUAL, default_encoder
from lect.pretrained.embedding_cache import cache_file
from lect.pretrained.encoder import SentenceEncoder
from tests.pretrained import tiny_bert


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LECT_CACHE", str(tmp_path / "cache"))


def made(folder, **settings):
    tensors = tiny_bert.write(folder / "encoder", **settings)
    return SentenceEncoder(hub.resolve(folder / "encoder")), tensors


def ids(text):
    return [2, *map(tiny_bert.TOKENS.index, text.split()), 3]


def cosine(first, second):
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert"])
@pytest.mark.parametrize("pooling", ["mean_tokens", "cls_token"])
def test_embeddings_equal_a_plain_forward_pass(tmp_path, kind, pooling):
    encoder, tensors = made(tmp_path, kind=kind, pooling=pooling, prompt="query: ")
    states = tiny_bert.forward(tensors, ids("query : we need nurses"), 4, 2 * (kind == "roberta"))
    expected = states[0] if pooling == "cls_token" else states.mean(axis=0)
    assert cosine(encoder.embed(["We need nurses"])[0], expected) > 0.9995


def test_a_long_text_is_embedded_whole_in_windows(tmp_path):
    encoder, _ = made(tmp_path)
    parts = ["tax " * 14, "police " * 14, "nurses " * 14]
    whole, *each = encoder.embed(["".join(parts), *parts])
    assert cosine(whole, sum(each)) > 0.9999


def test_a_text_has_one_embedding_alone_in_a_batch_and_from_the_cache(tmp_path):
    encoder, _ = made(tmp_path)
    texts = [*tiny_bert.sentences(300)[0], "tax " * 40, "", "[SEP]", "cut \ud83d"]
    together = encoder.embed(texts)
    with lect.using(jobs=1):
        alone = np.vstack([encoder.embed([text], cached=False) for text in texts[-30:]])
    assert (alone == together[-30:]).all() and not together[-3].any()
    encoder._embed = None
    assert (encoder.embed(texts[::-1]) == together[::-1]).all()


def test_the_cache_is_private_bounded_and_holds_no_text(tmp_path, monkeypatch, cli):
    monkeypatch.setenv("LECT_CACHE_MB", "1")
    encoder, _ = made(tmp_path)
    for batch in range(4):
        encoder.embed([f"nurses {batch} {number}" for number in range(3000)])
    assert 0.5e6 < cache_file().stat().st_size <= 1e6 and b"nurses" not in cache_file().read_bytes()
    assert not cache_file().stat().st_mode & 0o077
    assert cli("cache", "--clear", "--json").json["embeddings_mb"] > 0.5
    assert cli("cache", "--json").json["embeddings_mb"] == 0


def test_a_damaged_cache_costs_no_result(tmp_path):
    encoder, _ = made(tmp_path)
    expected = encoder.embed(["tax"])
    cache_file().write_bytes(b"rubbish" * 1000)
    with collect_notes() as notes:
        assert (encoder.embed(["tax"]) == expected).all()
    assert "lect cache" in notes[0]


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("config.json", {"model_type": "mpnet"}),
        ("config.json", {"auto_map": {"AutoModel": "own.Code"}}),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}),
    ],
)
def test_a_model_that_lect_cannot_run_as_meant_is_refused(tmp_path, file, change):
    tiny_bert.write(tmp_path)
    (tmp_path / file).write_text(json.dumps(json.loads((tmp_path / file).read_text()) | change))
    with pytest.raises(lect.LectError, match="embeddings"):
        SentenceEncoder(hub.resolve(tmp_path))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The war on drugs will die a slow death, man", ENGLISH),
        ("inflation", ENGLISH),
        ("@user LOL so good #café https://t.co/de/la", ENGLISH),
        ("La sanidad es lo más importante", MULTILINGUAL),
        ("ik weet het niet zeker", MULTILINGUAL),
        ("送餐很快", MULTILINGUAL),
        ("цены", MULTILINGUAL),
    ],
)
def test_the_default_goes_by_the_language(text, expected):
    assert default_encoder([text]) == expected


@pytest.mark.download
def test_a_real_encoder_matches_its_float_weights_and_knows_synonyms():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        files = hub.resolve(name)
    except lect.LectError:
        if os.environ.get("CI"):
            raise
        pytest.skip("the model can't be downloaded")
    text = "The nurses are on strike again."
    states = tiny_bert.forward(dict(files.tensors()), list(files.tokenizer().encode(text).ids), 12)
    assert cosine(SentenceEncoder(files).embed([text])[0], states.mean(axis=0)) > 0.99
    labelled = {
        "health": ["Hospitals are full", "My doctor retired", "Cancer care is slow", "More GPs"],
        "crime": ["Burglary is up", "Hire police", "Gangs rule here", "Prisons overflow"],
    }
    texts = [text for examples in labelled.values() for text in examples]
    model = lect.TextClassifier(encoder=name).fit(texts, np.repeat(list(labelled), 4))
    new = ["Surgeons treat the sick", "A thief stole my wallet"]
    assert model.predict(new).tolist() == ["health", "crime"]

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from lect import LectError
from lect.core.messages import collect_notes
from lect.datasets import harvard_dialect_survey, load_simulated_dialect_survey


def test_the_simulated_survey_says_so_and_follows_its_seed():
    data = load_simulated_dialect_survey(200)
    assert data.responses["source"].str.contains("Simulated").all()
    assert data.responses.equals(load_simulated_dialect_survey(200).responses)
    assert not data.responses.equals(load_simulated_dialect_survey(200, seed=1).responses)
    assert data.questions["question_id"].n_unique() == 30
    for (name,), listed in data.questions.group_by("question_id"):
        given = data.responses[name].drop_nulls().str.split("|").explode()
        assert set(given) <= set(listed["answer"])


@pytest.fixture
def server(tmp_path):
    """A local server of two made-up files that are laid out like the published ones."""
    rdata, pandas = pytest.importorskip("rdata"), pytest.importorskip("pandas")

    def frame(columns):
        texts = [name for name, values in columns.items() if isinstance(values[0], str)]
        return pandas.DataFrame(columns).astype(dict.fromkeys(texts, "string[python]"))

    people = {
        "ID": [1, 2],
        "CITY": ["Boston", "Boise"],
        "STATE": ["MA", "ID"],
        "ZIP": [2134, 83704],
        "Q050": [2, 0],
        "lat": [42.4, 43.6],
        "long": [-71.1, -116.3],
    }
    wordings = {
        "quest.use": frame({"qnum": [50.0], "quest": ["Fizzy drink?"]}),
        "all.ans": {"50": frame({"ans": ["pop", "tonic "]})},
    }
    rdata.write_rda(tmp_path / "ling.RData", {"ling.data": frame(people)})
    rdata.write_rda(tmp_path / "question_data.RData", wordings)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_the_harvard_survey_is_downloaded_once_with_its_credit(server, tmp_path, monkeypatch):
    for name in harvard_dialect_survey.HASHES:
        monkeypatch.setitem(
            harvard_dialect_survey.HASHES,
            name,
            hashlib.sha256((tmp_path / name).read_bytes()).hexdigest(),
        )
    with collect_notes() as notes:
        data = harvard_dialect_survey.load_harvard_dialect_survey(tmp_path / "cache", server)
    assert data.responses.select("zip", "lon", "Q050").rows() == [
        ("02134", -71.1, 2),
        ("83704", -116.3, None),
    ]
    assert data.questions.row(1) == ("Q050", "Fizzy drink?", 2, "tonic")
    assert "Vaux and Golder" in notes[0]
    assert "no licence" in notes[0]
    again = harvard_dialect_survey.load_harvard_dialect_survey(tmp_path / "cache", f"{server}/gone")
    assert again.responses.equals(data.responses)


@pytest.mark.parametrize(
    ("folder", "message"), [("", "hash differs"), ("/gone", "Could not download")]
)
def test_a_wrong_or_missing_file_is_refused(server, tmp_path, folder, message):
    with pytest.raises(LectError, match=message):
        harvard_dialect_survey.load_harvard_dialect_survey(tmp_path / "cache", server + folder)
    assert not list((tmp_path / "cache").iterdir())

"""Messages name parameters as the user would type them, and listeners get notes and progress."""

import pickle
import re
from pathlib import Path

import pytest

import lect
from lect.core.messages import note, progress
from lect.core.parameters import as_flag, as_query, mentioned, naming_parameters

SOURCE = Path(lect.__file__).parent


def test_each_interface_words_an_error_in_its_own_way():
    error = pickle.loads(pickle.dumps(lect.LectError("<<header_row=0>> or <<missing=a b=8,9>>")))
    assert error.parameters == ["header_row", "missing"]
    assert str(error) == "ReadOptions(header_row=0) or missing={'a b': ['8', '9']}"
    with naming_parameters(as_flag):
        assert str(error) == "--header-row 0 or --missing 'a b=8' --missing 'a b=9'"
    with naming_parameters(as_query):
        assert str(error).startswith("?header_row=0 or ")


def test_the_library_names_no_flag_and_only_parameters_that_exist():
    files = {path: path.read_text() for path in SOURCE.rglob("*.py")}
    faces = ("cli", "web", "core", "runtime")
    library = [
        text for path, text in files.items() if path.relative_to(SOURCE).parts[0] not in faces
    ]
    assert [flag for text in library for flag in re.findall(r'[ "]--[a-z{][\w-]+', text)] == []
    declared = set(re.findall(r"(\w+): ", " ".join(library)))
    assert {name for text in library for name in mentioned(text)} <= declared


def test_a_listener_gets_notes_and_progress_instead_of_stderr(caplog):
    class Recorder(list):
        def note(self, message):
            self.append(message)

        def progress(self, *state):
            self.append(state)

    with lect.listening(heard := Recorder()), progress("Counting", 2) as advance:
        advance()
        note("Try <<folds=10>>.")
    assert heard == [("Counting", 0, 2), ("Counting", 1, 2), "Try folds=10."] and not caplog.text


def test_a_python_user_is_told_of_an_argument():
    with pytest.raises(lect.LectError, match=r"Add method='knn'\.") as raised:
        lect.TextClassifier(k=3).fit(["a", "b"], [0, 1])
    assert raised.value.parameters == ["method"]

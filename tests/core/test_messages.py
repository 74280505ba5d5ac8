"""What slow work shows in a terminal, a notebook and a log."""

import io
import logging
import sys
import time

import pytest

from lect.core import messages
from lect.core.messages import muted, progress, working


class Screen(io.StringIO):
    is_terminal = False

    def isatty(self):
        return self.is_terminal

    def wait_for(self, text):
        deadline = time.monotonic() + 30
        while text not in self.getvalue():
            assert time.monotonic() < deadline, self.getvalue()
            time.sleep(0.002)


@pytest.mark.parametrize("place", ["terminal", "notebook", "log"])
def test_the_outermost_bar_takes_over_from_the_spinner(monkeypatch, caplog, place):
    screen = Screen()
    screen.is_terminal = place == "terminal"
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(messages.logger, "handlers", [logging.StreamHandler(screen)])
    monkeypatch.setattr(messages, "_PROGRESS_DELAY_SECONDS", 0.01)
    monkeypatch.setattr(messages, "_REDRAW_SECONDS", 0.01)
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    with caplog.at_level(logging.INFO, "lect"), working("Starting"):
        screen.wait_for("Starting")
        with progress("Counting", 4) as advance, progress("Inner"), working("Innermost"):
            advance(3)
            screen.wait_for("Counting" if place == "log" else "75%")
        with muted(), progress("Muted"):
            time.sleep(0.03)
    assert not any(hidden in screen.getvalue() for hidden in ("Inner", "Muted"))


def test_quick_work_shows_nothing(monkeypatch, capsys, caplog):
    monkeypatch.setattr(messages, "_PROGRESS_DELAY_SECONDS", 60)
    with caplog.at_level(logging.INFO, "lect"), progress("Counting", 1) as advance:
        advance()
    assert (capsys.readouterr().err, caplog.messages) == ("", [])

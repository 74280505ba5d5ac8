"""The guides' examples run as written, and the manual covers the product."""

import doctest
import inspect
import re
import shlex
from pathlib import Path

import pytest

import lect
from lect.cli import COMMANDS, app

DOCS = Path(__file__).parent.parent / "docs"
GUIDES = sorted((DOCS / "guides").glob("*.md"))
BLOCK = re.compile(r"^```(sh|console|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"[-+]?\d[\d,]*\.?\d*")


def shows(printed, shown):
    """Whether `shown` was printed, but for each `...`, with numbers near enough for another CPU."""

    def parts(text):
        numbers = [float(number.replace(",", "")) for number in NUMBER.findall(text)]
        return " ".join(re.sub("─+", "─", NUMBER.sub("#", text)).split()), numbers

    words, numbers = parts(printed)
    for piece in shown.split("..."):
        wanted, figures = parts(piece)
        if (start := words.find(wanted)) < 0:
            return False
        numbers = numbers[words[:start].count("#") :]
        if numbers[: len(figures)] != pytest.approx(figures, rel=0.1, abs=0.03):
            return False
        words, numbers = words[start + len(wanted) :], numbers[len(figures) :]
    return True


@pytest.mark.parametrize(
    ("shown", "matches"),
    [
        ("rows: 1,000\nmass 8 467.7", True),
        ("...\nmass 8 460\n...", True),
        ("mass 8 300", False),
        ("mass 8 ...\nrows: 1,000", False),
        ("mass ...\nmass", False),
    ],
)
def test_shown_output_is_compared_in_order_and_by_value(shown, matches):
    assert shows("rows: 1,000\nmass   8   467.7\n", shown) is matches


@pytest.mark.parametrize(
    "guide", [g for g in GUIDES if BLOCK.search(g.read_text())], ids=lambda g: g.stem
)
def test_examples_run(cli, guide):
    names = {}
    for language, block in BLOCK.findall(guide.read_text()):
        if language == "pycon":
            examples = doctest.DocTestParser().get_doctest(block, names, guide.stem, str(guide), 0)
            runner = doctest.DocTestRunner(
                optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            )
            assert not runner.run(examples, clear_globs=False).failed
            names = examples.globs
            continue
        if language == "console":
            for command in re.split(r"(?m)^\$ lect ", block)[1:]:
                line, _, shown = command.partition("\n")
                outcome = cli(*shlex.split(line))
                assert outcome.status == 0, f"{line}\n{outcome.err}"
                assert shows(outcome.out, shown), f"{line}\n{outcome.out}"
            continue
        for line in block.replace("\\\n", " ").splitlines():
            match shlex.split(line, comments=True):
                case ["lect", *arguments]:
                    outcome = cli(*arguments)
                    assert outcome.status == 0, f"{line}\n{outcome.err}"
                case ["python", "-c", code]:
                    exec(code, {})


def test_every_command_is_in_a_guide():
    guides = " ".join(guide.read_text() for guide in GUIDES)
    commands = [
        f"lect {name} {verb}".strip()
        for name in COMMANDS
        for verb in [verb for verb in app[name] if not verb.startswith("-")] or [""]
    ]
    assert [command for command in commands if command not in guides] == []


def public_callables():
    for name in set(lect.__all__) - {"datasets", "Evaluation", "LectError", "Listener"}:
        yield (item := getattr(lect, name))
        if inspect.isclass(item):
            yield from (m for n, m in inspect.getmembers(item, inspect.isroutine) if n[0] != "_")
    yield from (getattr(lect.datasets, name) for name in lect.datasets.__all__)


def test_every_public_callable_documents_its_arguments_its_result_and_an_example():
    lacking = []
    for item in public_callables():
        wanted, signature = ["Example:"], inspect.signature(item)
        if not inspect.isclass(item):
            wanted += [f"{name}:" for name in set(signature.parameters) - {"self", "settings"}]
            wanted += [] if signature.return_annotation is None else ["Returns:"]
        lacking += [(item, part) for part in wanted if part not in inspect.getdoc(item)]
    assert lacking == []


def test_every_public_name_loads_and_is_in_the_reference():
    reference = (DOCS / "reference" / "python.md").read_text()
    assert [
        name for name in lect.__all__ if getattr(lect, name) and f"lect.{name}" not in reference
    ] == []

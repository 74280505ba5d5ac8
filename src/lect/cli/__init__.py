"""The `lect` command. A command's module loads only when it runs."""

import gc
import logging
import os
import sys
from collections.abc import Sequence
from io import TextIOWrapper

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter

from lect import __version__
from lect.core.errors import LectError
from lect.core.messages import logger, printable
from lect.core.parameters import as_flag, naming_parameters
from lect.core.provenance import running

COMMANDS = {
    "app": ("lect.cli.commands.workbench:workbench", "Do a whole study in the browser."),
    "demo": ("lect.cli.demo:demo", "Run every task on built-in data."),
    "serve": ("lect.cli.commands.serve:serve", "Show models as web pages and a JSON API."),
    "inspect": (
        "lect.cli.commands.inspect:inspect",
        "Show how a table is read, or what a model holds.",
    ),
    "corpus": ("lect.cli.commands.corpus:app", "Count words, see contexts, split documents."),
    "classify": ("lect.cli.commands.classify:app", "Train, compare and use text classifiers."),
    "authors": ("lect.cli.commands.authors:authors", "Attribute texts to their authors by style."),
    "dictionary": (
        "lect.cli.commands.dictionary:dictionary",
        "Count a dictionary's categories in texts.",
    ),
    "scale": (
        "lect.cli.commands.scale:scale",
        "Place texts on a scale with Wordfish or Wordscores.",
    ),
    "coders": (
        "lect.cli.commands.coders:app",
        "Collect coders' labels, measure their agreement and merge them.",
    ),
    "table": (
        "lect.cli.commands.table:app",
        "Fill missing values in tables and predict columns from nearest neighbours.",
    ),
    "dialect": ("lect.cli.commands.dialect:app", "Map dialects and locate speakers."),
    "nextword": ("lect.cli.commands.nextword:app", "Predict the next word."),
    "cache": ("lect.cli.commands.cache:cache", "Show or clear the cache of embeddings."),
}

app = App(
    name="lect",
    help="Learn from examples of how people use language.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
for position, (name, (target, summary)) in enumerate(COMMANDS.items()):
    app.command(target, name=name, help=summary, sort_key=position)


class _ToStderr(logging.Handler):
    """Writes to whatever stderr is now: a progress bar replaces it, to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        logging.StreamHandler(sys.stderr).emit(record)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and give its exit status: 2 for a user's mistake."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a console may lack a user's script
    handler = _ToStderr()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with naming_parameters(as_flag), running(sys.argv[1:] if arguments is None else arguments):
            return _run(arguments)
    finally:
        logger.removeHandler(handler)


def _run(arguments: Sequence[str] | None) -> int:
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except MissingArgumentError as error:
        return _fail(str(error).replace("requires an argument", "is missing, or has no value"))
    except (LectError, CycloptsError) as error:
        return _fail(str(error))
    except BrokenPipeError:
        # The reader of a pipe has left; Python would complain again while exiting.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        return _fail(f"{error.strerror}: {error.filename}." if error.filename else str(error))
    except MemoryError:
        return _fail("This machine ran out of memory. Use fewer rows, or a larger machine.")
    except KeyboardInterrupt:
        return 130
    return 0


def run() -> int:
    """The `lect` program."""
    # Collecting among the libraries' objects, while they load and at exit, takes a fifth of a
    # short command.
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    return status


def _fail(message: str) -> int:
    print(f"Error: {printable(message)}", file=sys.stderr)
    return 2

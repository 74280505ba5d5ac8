"""`lect app`, whose forms are made from the options that the commands declare."""

import sys
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from lect.cli import app, worker
from lect.cli.commands.serve import HOSTING, HostingOptions
from lect.core.errors import LectError
from lect.core.messages import progress
from lect.web.workbench.forms import Option
from lect.workflows.project.folder import Project
from lect.workflows.project.steps import STEPS


def workbench(folder: Path = Path("lect-project"), /, *, hosting: HostingOptions = HOSTING) -> None:
    """Do a whole study in the browser: from a file of texts to labels and estimates.

    Args:
        folder: The project's folder, new or not. The app reads and writes only there.
    """
    from lect.web.server import run_app

    if hosting.allow_origin:
        raise LectError("No other site may use the app. Leave out --allow-origin.")
    with progress("Getting the pages ready"):
        settings = hosting.settings(private=True)
        built = create(folder, settings)
    run_app(built, browse=not hosting.no_open)


def create(folder: Path, settings: Any) -> Any:
    from lect.web.workbench.app import create_workbench
    from lect.workflows.project.study import Study

    options = {name: declared_options(step.command) for name, step in STEPS.items()}
    # -P: a user's file in the project's folder must never be imported.
    study = Study(Project(folder), [sys.executable, "-P", "-m", worker.__name__])
    return create_workbench(study, options, settings)


def declared_options(command: str) -> dict[str, Option]:
    found = app
    for word in command.split():
        found = found[word]
    arguments = found.assemble_argument_collection(parse_docstring=True)
    named = {a.name[2:].replace("-", "_"): a for a in arguments if a.show and a.name[:2] == "--"}
    return {name: _option(name, argument) for name, argument in named.items()}


def _option(name: str, argument: Any) -> Option:
    kind, is_optional = argument.hint, False
    if get_origin(kind) in (Union, UnionType):
        kind, is_optional = get_args(kind)[0], NoneType in get_args(kind)
    is_repeated = get_origin(kind) in (list, tuple)
    choices = get_args(kind) if get_origin(kind) is Literal else ()
    default = argument.field_info.default
    return Option(
        name,
        argument.parameter.help or "",
        kind if kind in (bool, int, float, Path) else str,
        default if isinstance(default, str | int | float) and not is_optional else None,
        choices,
        is_repeated,
        bool(argument.required),
    )

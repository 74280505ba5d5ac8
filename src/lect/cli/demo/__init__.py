"""`lect demo`. Each module here shows one task, and its `run` gives the result and its files."""

import sys
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from lect.cli.common import COMMON, Common, Output
from lect.errors import check_choice
from lect.messages import logger
from lect.results import Facts


def demo(
    *, output: Output = Path("lect-demo"), only: str | None = None, common: Common = COMMON
) -> None:
    """Run every task on built-in data.

    Args:
        output: The folder for the models and reports.
        only: Run just this task, such as classify or dialect.
    """
    tasks = [module.name for module in iter_modules(__path__)]
    if only is not None:
        check_choice("task", only, tasks)
    output.mkdir(parents=True, exist_ok=True)
    results = {}
    with common.run() as run:
        for task in [only] if only else tasks:
            module = import_module(f"{__name__}.{task}")
            results[task], files = module.run(output, common.seed)
            if not common.json:
                print(f"\n== {module.__doc__}\n")
                results[task].print(sys.stdout)
            logger.info("Wrote %s", ", ".join(map(str, files)))
        if common.json:
            run.show(Facts("", results))

"""`lect demo`. Each module here shows one task, and its `run` gives the result and its files."""

import sys
from pathlib import Path

from lect.cli.commands.serve import HOSTING, HostingOptions
from lect.cli.common import COMMON, CommonOptions, OutputPath
from lect.core.errors import LectError, check_choice
from lect.core.messages import logger, working
from lect.core.results import Facts


def demo(
    *,
    output: OutputPath = Path("lect-demo"),
    only: str | None = None,
    serve: bool = False,
    hosting: HostingOptions = HOSTING,
    common: CommonOptions = COMMON,
) -> None:
    """Run every task on built-in data.

    Args:
        output: The folder for the models and reports.
        only: Run just this task, such as classify or dialect.
        serve: Then open every model's page, and a coding round, in a browser.
    """
    from lect.cli.demo import authors, classify, coders, dialect, nextword, scale, shares, table

    modules = (authors, classify, coders, dialect, nextword, scale, shares, table)
    tasks = {module.__name__.rpartition(".")[2]: module for module in modules}
    if only is not None:
        check_choice("task", only, tasks)
    output.mkdir(parents=True, exist_ok=True)
    results, servable = {}, []
    with common.run() as run:
        run.spinner.close()
        for task in [only] if only else tasks:
            with working(f"Running the {task} demo"):
                module = tasks[task]
                results[task], files = module.run(output, common.seed)
            servable += [file for file in files if file.suffix in (".lect", ".db")]
            if not common.json:
                print(f"\n== {module.__doc__}\n")
                results[task].print(sys.stdout)
            logger.info("Wrote %s", ", ".join(map(str, files)))
        if common.json:
            run.show(Facts("", results))
    if serve:
        if not servable:
            raise LectError(f"The {only} task has no page to serve. Leave out --only or --serve.")
        hosting.serve(servable, learn=output / "profiles")

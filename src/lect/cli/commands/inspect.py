from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

import lect
from lect.cli.common import COMMON, CommonOptions
from lect.core.results import Facts, Result
from lect.io import read_table
from lect.io.storage.modelfile import is_model_file
from lect.io.storage.profile_store import is_profile
from lect.workflows.describing import describe_table


def inspect(file: Path, /, *, common: CommonOptions = COMMON) -> None:
    """Show how a table is read, or what a model or a profile holds.

    Args:
        file: A table, a folder of texts, a model or a writer's profile.
    """
    with common.run() as run:
        if is_model_file(file):
            model = lect.load(file)
            run.show(_WithProvenance(model.describe(), model.provenance_))
        elif is_profile(file):
            with lect.Profile(file) as profile:
                run.show(profile.describe())
        else:
            run.show(describe_table(read_table(file, options=common.reading)))


@dataclass(frozen=True, repr=False)
class _WithProvenance(Result):
    description: Result
    made: dict[str, Any]

    def main_table(self) -> pl.DataFrame:
        return self.description.main_table()

    def to_dict(self) -> dict[str, Any]:
        return {**self.description.to_dict(), "provenance": self.made}

    def summary(self) -> list[str]:
        known = {name: value for name, value in self.made.items() if value != {}}
        return [*self.description.summary(), *Facts("Made by:", known).summary()]

    def tables(self) -> dict[str, pl.DataFrame]:
        return self.description.tables()

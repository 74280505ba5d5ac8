from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

import lect
from lect.cli.commands.serve import HOSTING, HostingOptions
from lect.cli.common import COMMON, CommonOptions, OutputPath
from lect.cli.options import ReportPath, TextColumn
from lect.core.errors import LectError
from lect.io.tables.read import split_source

app = App(name="coders")


@Parameter(name="*", group="Reading the codes")
@dataclass(frozen=True, kw_only=True)
class CodeOptions:
    item: str | None = None
    """The column that says what was coded."""
    coder: str | None = None
    """The column that says who coded it."""
    label: str | None = None
    """The column of codes."""
    coders: str | None = None
    """For a table with a column per coder: those columns, as ann,bo or 'rater*'."""
    variables: str | None = None
    """Several variables, as tone,frame: their columns, or the start or end of those."""
    codebook: Path | None = None
    """A codebook, which gives the variables and their kinds."""
    multilabel: Annotated[bool | None, Parameter(negative="--no-multilabel")] = None
    """Whether a code is a set of labels. By default it is where that is plain."""
    level: str | None = None
    """nominal, ordinal, interval or ratio. By default it is assumed from the labels."""
    order: str | None = None
    """The labels from lowest to highest, as low,mid,high."""
    missing: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None
    """Labels that stand for no code, as 99,unsure. A blank always does."""
    gold: str | None = None
    """Right answers: a column, or a file with the columns item and gold."""
    exclude: Annotated[list[str] | None, Parameter(consume_multiple=False)] = None
    """Leave out the rows where COLUMN=VALUE, or where a yes-or-no COLUMN is yes. Repeatable."""
    max_codes: int | None = None
    """Leave out items with more codes than this, such as test questions."""
    repeats: str = "commonest"
    """Which code counts where a coder coded an item again: commonest, first or last."""

    def settings(self, common: CommonOptions) -> dict[str, Any]:
        missing = None if self.missing is None else ",".join(self.missing)
        return {**asdict(self), "missing": missing, "seed": common.seed, "options": common.reading}

    def inputs(self, codes: tuple[Path, ...]) -> list[Path]:
        if not codes:
            raise LectError("Name a file of codes, or one file per coder.")
        files = [split_source(source)[0] for source in codes]
        return [*files, *(Path(path) for path in (self.gold, self.codebook) if path)]


LAYOUT = CodeOptions()


@app.command(sort_key=1)
def agree(
    *codes: Path,
    report: ReportPath = None,
    layout: CodeOptions = LAYOUT,
    common: CommonOptions = COMMON,
) -> None:
    """Measure how far coders agree, and find where they don't.

    Args:
        codes: A table with a row per code or a column per coder, a coding round, or one file
            per coder (FILE=NAME names the coder).
    """
    with common.run(layout.inputs(codes), report=report) as run:
        result = lect.coder_agreement(codes, **layout.settings(common))
        run.report(result, report)
        run.show(result)


@app.command(sort_key=2)
def merge(
    *codes: Path,
    output: OutputPath,
    method: str | None = None,
    min_quality: float | None = None,
    quality: Path | None = None,
    report: ReportPath = None,
    layout: CodeOptions = LAYOUT,
    common: CommonOptions = COMMON,
) -> None:
    """Merge coders' labels into one per item, with a confidence.

    Args:
        codes: A table with a row per code or a column per coder, a coding round, or one file
            per coder (FILE=NAME names the coder).
        output: The table to write: item, label, confidence, tied, each label's probability, and
            each item's own columns.
        method: blend (the default for categories), majority, dawid-skene, or mean (the default
            for quantities).
        min_quality: Leave out coders whose estimated quality is below this, from 0 to 1.
        quality: Also write a table of the coders' estimated quality here.
    """
    with common.run(layout.inputs(codes), tables=[output, quality], report=report) as run:
        settings = layout.settings(common)
        result = lect.merge_codes(codes, method=method, min_quality=min_quality, **settings)
        run.report(result, report)
        run.table(result.items, output)
        run.table(result.by_coder, quality)
        run.show(result)


@app.command(sort_key=0)
def label(
    data: Path,
    /,
    *,
    text: TextColumn,
    output: OutputPath,
    labels: str | None = None,
    codebook: Path | None = None,
    item: str | None = None,
    coders: str | None = None,
    adjudicators: str | None = None,
    overlap: float | None = None,
    per_item: int | None = None,
    uncertain_first: Path | None = None,
    hosting: HostingOptions = HOSTING,
    common: CommonOptions = COMMON,
) -> None:
    """Open a page on which people code texts. Run it again to resume.

    Args:
        data: A table with a row per text.
        output: The round's file, such as round.db. Other commands read it as a row per code.
        labels: The labels, as yes,no,unclear.
        codebook: A table of variables, labels and descriptions, or instructions in a .txt or .md
            file.
        item: A column that names each text. By default they are numbered by row.
        coders: The only names that may code, as ann,bo. By default anyone gives their own.
        adjudicators: Who may rule on disputed items, beside the host. They see others' codes.
        overlap: The share of texts that several coders get; 0.2 by default.
        per_item: How many coders get each of those; 2 by default.
        uncertain_first: A text classifier, whose least certain texts then come first. Those
            codes are marked, as they are no random sample.
    """

    def uncertainty(texts: list[str]) -> Any:
        assert uncertain_first is not None
        ranked = lect.TextClassifier.load(uncertain_first).predict_proba(texts)
        ranked.sort(axis=1)
        return ranked[:, -2] - ranked[:, -1]

    with common.run([data, codebook, uncertain_first], [output]):
        lect.CodingRound.start(
            output,
            data,
            text,
            labels,
            item=item,
            codebook=codebook,
            coders=coders,
            adjudicators=adjudicators,
            overlap=overlap,
            per_item=per_item,
            uncertainty=uncertainty if uncertain_first else None,
            seed=common.seed,
            options=common.reading,
        ).close()
    hosting.serve([output])

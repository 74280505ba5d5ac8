"""`lect classify sample`, `shares` and `regress`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import lect
from lect.cli.common import COMMON, CommonOptions, OptionalOutputPath, OutputPath
from lect.cli.options import Multilabel, Period, ReportPath, TextColumn
from lect.cli.text_options import PRETRAINED, PretrainedOptions
from lect.core.results import Facts
from lect.inference.sampling import check_replaceable
from lect.io import read_table, write_table


def sample(
    data: Path,
    /,
    *,
    size: Annotated[int, Parameter(name=["--size", "-n"])],
    output: OutputPath,
    text: str | None = None,
    by: str | None = None,
    period: Period = None,
    common: CommonOptions = COMMON,
) -> None:
    """Draw a random sample to label.

    Args:
        data: The whole corpus.
        size: How many rows to draw. A larger sample with the same seed starts with the smaller.
        output: The table to write, in random order, with a blank label column if there is none.
            A file with labels entered in it is never replaced.
        text: Draw by this column alone, so that changes to others don't change the sample.
        by: Draw equally many from each group of this column, and add sampling_weight.
    """
    with common.run([data], tables=[output]) as run:
        table = read_table(data, [text, by], common.reading)
        check_replaceable(output, table)
        drawn = lect.draw_sample(table, size, text, by=by, period=period, seed=common.seed)
        write_table(drawn, output, table.detached())
        advice = "Label them from the top, and pass the file to `lect classify shares --labels`."
        run.show(Facts(f"Drew rows at random. {advice}", {"drawn": size, "rows": len(table)}))


@Parameter(name="*", group="Labels and predictions")
@dataclass(frozen=True, kw_only=True)
class SampleOptions:
    text: TextColumn = "text"
    label: str = "label"
    """The column of people's labels, blank outside the sample."""
    labels: Path | None = None
    """The labelled sample as a file or coding round of its own, found by an id or by the text."""
    predicted: str | None = None
    """In place of the texts, your own predictions for every row: a column of labels or of one
    label's probability, or a column for each label, as 'p_*'."""
    weight: str | None = None
    """One over each labelled row's chance of being drawn; sampling_weight, if there is one."""
    survey_weight: str | None = None
    """A column that says how much each row counts, labelled or not."""
    group: str | None = None
    """A column of clusters, such as documents. By default it is found where that is plain."""
    missing: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True)] = ()
    """A label that means unlabelled, such as R's NA."""
    multilabel: Multilabel = None
    margin: float | None = None
    """Say how many labels it would take to know every figure to within this, such as 0.02."""
    method: str = "auto"
    """The classifier's method, as in `lect classify train`."""

    def estimate(
        self, task: Any, data: Path, output: Path | None, report: Path | None,
        pretraining: PretrainedOptions, common: CommonOptions, **settings: Any,
    ) -> None:  # fmt: skip
        inputs = [data, self.labels, pretraining.codebook, pretraining.embeddings]
        with common.run(inputs, tables=[output], report=report) as run:
            settings |= asdict(self) | pretraining.settings([data], self.text, common.reading)
            result = task(data, seed=common.seed, options=common.reading, **settings)
            run.table(result.main_table(), output)
            run.report(result, report)
            run.show(result)


SAMPLE = SampleOptions()


def shares(
    data: Path,
    /,
    *,
    by: Annotated[list[str] | None, Parameter(consume_multiple=False)] = None,
    period: Period = None,
    output: OptionalOutputPath = None,
    report: ReportPath = None,
    sample: SampleOptions = SAMPLE,
    pretraining: PretrainedOptions = PRETRAINED,
    common: CommonOptions = COMMON,
) -> None:
    """Estimate each label's share of a corpus, from a labelled random sample.

    Args:
        data: The whole corpus.
        by: A column of groups or dates to give shares for. Repeat it to cross several.
        output: A table of the shares to write.
    """
    sample.estimate(
        lect.estimate_shares, data, output, report, pretraining, common, by=by, period=period
    )


def regress(
    data: Path,
    /,
    *,
    formula: str,
    family: str | None = None,
    output: OptionalOutputPath = None,
    report: ReportPath = None,
    sample: SampleOptions = SAMPLE,
    pretraining: PretrainedOptions = PRETRAINED,
    common: CommonOptions = COMMON,
) -> None:
    """Fit a regression on a label that only a random sample of the corpus has.

    Args:
        data: The whole corpus.
        formula: Such as 'uncivil ~ party + age', with the label as the outcome or among the terms.
        family: linear or logistic; by default logistic if the outcome has two values.
        output: A table of the coefficients to write.
    """
    sample.estimate(
        lect.regress_labels,
        data,
        output,
        report,
        pretraining,
        common,
        formula=formula,
        family=family,
    )

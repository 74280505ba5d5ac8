"""`lect classify sample` and `lect classify shares`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import lect
from lect.cli.common import COMMON, CommonOptions, OptionalOutputPath, OutputPath
from lect.cli.options import Period, TextColumn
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


def shares(
    data: Path,
    /,
    *,
    text: TextColumn = "text",
    label: str = "label",
    by: str | None = None,
    period: Period = None,
    weight: str | None = None,
    survey_weight: str | None = None,
    group: str | None = None,
    labels: Path | None = None,
    missing: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True)] = (),
    method: str = "auto",
    output: OptionalOutputPath = None,
    report: Path | None = None,
    pretraining: PretrainedOptions = PRETRAINED,
    common: CommonOptions = COMMON,
) -> None:
    """Estimate each label's share of a corpus, from a labelled random sample.

    Args:
        data: The whole corpus.
        label: The column of labels, blank outside the sample.
        by: A column of groups or dates to give shares for.
        weight: The column of sampling weights, one over each labelled row's chance of being drawn.
            By default sampling_weight, if there is one.
        survey_weight: A column that says how much each row counts, labelled or not.
        group: A column, such as the document, whose rows were drawn for labelling together. By
            default it is found where the sample plainly comes in clusters; or none.
        labels: The labelled sample as a file or coding round of its own, whose rows are found by
            an id or by their text.
        missing: A label that means unlabelled, such as R's NA.
        method: The classifier's method, as in `lect classify train`.
        output: A table of the shares to write.
        report: An HTML report to write, with the plot.
    """
    with common.run(
        [data, labels, pretraining.codebook, pretraining.embeddings], tables=[output], report=report
    ) as run:
        result = lect.estimate_shares(
            data,
            text,
            label,
            by=by,
            period=period,
            weight=weight,
            survey_weight=survey_weight,
            group=group,
            labels=labels,
            missing=missing,
            method=method,
            seed=common.seed,
            options=common.reading,
            **pretraining.settings([data], text, common.reading),
        )
        run.table(result.main_table(), output)
        run.report(result, report)
        run.show(result)

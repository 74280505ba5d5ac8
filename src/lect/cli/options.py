"""Options that several commands take, each with its help."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

ModelOutput = Annotated[Path, Parameter(name=["--output", "-o"], help="The model file to write.")]
ModelPath = Annotated[Path, Parameter(help="A file that train wrote.")]
Multilabel = Annotated[
    bool | None,
    Parameter(
        negative="--no-multilabel",
        help="A text may have several labels: joined in a cell, a row each, or a column each "
        "(--label a,b,c or 'topic_*').",
    ),
]
OptionalTextColumn = Annotated[
    str | None, Parameter(help="The column that holds the texts, in tables.")
]
Period = Annotated[
    str | None, Parameter(help="If --by holds dates: year, quarter, month, week or day.")
]
RenamedTextColumn = Annotated[
    str | None, Parameter(help="The column of texts, if it isn't named as in training.")
]
ReportPath = Annotated[Path | None, Parameter(help="An HTML report to write.")]
TextColumn = Annotated[str, Parameter(help="The column of texts.")]
TimeColumn = Annotated[
    str | None,
    Parameter(help="A column of dates or years: train on earlier rows and score later ones."),
]

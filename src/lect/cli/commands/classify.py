from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

import lect
from lect.cli.common import COMMON, CommonOptions, OutputPath, pair
from lect.cli.options import (
    ModelOutput,
    ModelPath,
    Multilabel,
    RenamedTextColumn,
    ReportPath,
    TextColumn,
    TimeColumn,
)
from lect.cli.text_options import (
    DECISION,
    ENCODER,
    FEATURES,
    PRETRAINED,
    VALIDATION,
    DecisionOptions,
    EncoderOptions,
    FeatureFlags,
    PretrainedOptions,
    ValidationOptions,
)
from lect.core.errors import LectError
from lect.core.messages import note
from lect.core.provenance import provenance
from lect.core.results import Facts
from lect.io.columns.cells import comma_list
from lect.io.table import DefaultName
from lect.io.tables.read import split_source
from lect.models.base import load_one_of

app = App(name="classify", help="Train, compare and use text classifiers.")
_FEW_LABELS = 2000


def _load(
    path: Path, source: EncoderOptions, data: Sequence[Any], text: str | None, common: CommonOptions
) -> Any:
    model: Any = load_one_of(
        path, lect.TextClassifier, lect.MultilabelClassifier, lect.TextRegressor
    )
    encoder = source.chosen(data, text or DefaultName(model.columns_["text"]), common.reading)
    return model if encoder is None else model.with_encoder(encoder)


def _files(sources: tuple[str, ...]) -> list[Path]:
    return [split_source(source)[0] for source in sources]


@app.command(sort_key=0)
def train(
    *data: str,
    output: ModelOutput,
    text: TextColumn = "text",
    label: str = "label",
    group: str | None = None,
    time: TimeColumn = None,
    method: str = "auto",
    numeric: Annotated[bool | None, Parameter(negative="--classes")] = None,
    multilabel: Multilabel = None,
    keep_examples: bool = False,
    disputed: Path | None = None,
    report: ReportPath = None,
    pretraining: PretrainedOptions = PRETRAINED,
    features: FeatureFlags = FEATURES,
    validation: ValidationOptions = VALIDATION,
    choosing: DecisionOptions = DECISION,
    common: CommonOptions = COMMON,
) -> None:
    """Train a classifier on the labelled rows, and score it on rows it hasn't seen.

    Args:
        data: Tables or folders of texts. FILE=LABEL gives all of a file's texts one label.
        label: The column of labels, or a column for each coder, as ann,bo. Rows where it is blank
            are unlabelled.
        group: A column, such as the author, whose rows must share a fold. By default a repeating
            id, if there is one; or none.
        method: auto, ensemble, svm, nbsvm, bayes, ridge, lasso, elastic-net, knn, radius,
            forest, boosting or bart; with --pretrained, stacked, embeddings or knn.
        numeric: Whether the labels are quantities, such as a left-right score, or classes.
        disputed: A table to write of the labelled texts that the model most confidently disputes.
        keep_examples: Store the training texts in the model, for explain to show.
    """
    with common.run(
        [*_files(data), pretraining.codebook, pretraining.embeddings], [output], [disputed], report
    ) as run:
        model = lect.train_text_model(
            data, text, label, group=group, time=time, numeric=numeric, multilabel=multilabel,
            options=common.reading,
            method=method.lower(), keep_examples=keep_examples, seed=common.seed,
            **features.settings(), **asdict(validation), **asdict(choosing),
            **pretraining.settings(data, text, common.reading),
        )  # fmt: skip
        run.report(model, report)
        if disputed is not None:
            run.table(model.disputed(), disputed)
        model.save(output)
        quotes = " The report quotes some of the texts." if report else ""
        note(f"The model file holds {model.disclosure()}.{quotes}")
        if (
            not (model.pretrained or model.encoder)
            and model.evaluation_.facts["rows"] <= _FEW_LABELS
        ):
            note(
                "With this few labels, <<pretrained=True>> usually adds several points, by "
                "downloading an encoder that knows the language."
            )
        run.show(model.evaluation_)


@app.command(sort_key=1)
def compare(
    *data: str,
    text: TextColumn = "text",
    label: str = "label",
    group: str | None = None,
    time: TimeColumn = None,
    methods: str | None = None,
    multilabel: Multilabel = None,
    dictionary: str | None = None,
    mapping: Annotated[list[str] | None, Parameter(name="--map")] = None,
    report: ReportPath = None,
    pretraining: PretrainedOptions = PRETRAINED,
    features: FeatureFlags = FEATURES,
    validation: ValidationOptions = VALIDATION,
    choosing: DecisionOptions = DECISION,
    common: CommonOptions = COMMON,
) -> None:
    """Rank methods on the same folds, and say which differences are within noise.

    Args:
        data: Tables or folders of texts. FILE=LABEL gives all of a file's texts one label.
        label: The column of labels.
        group: A column whose rows must share a fold.
        methods: The methods to compare, such as svm,knn,lasso.
        dictionary: A dictionary file, or vader, to score on the same folds.
        mapping: CATEGORY=LABEL pairs, where the dictionary's names differ from the labels.
    """
    with common.run(
        [*_files(data), Path(dictionary) if dictionary else None], report=report
    ) as run:
        pairs = comma_list(",".join(mapping or ())) or ()
        labels = dict(pair("--map", given, "a category, = and a label") for given in pairs)
        settings: dict[str, Any] = {**features.settings(), **asdict(validation), **asdict(choosing)}
        settings |= pretraining.settings(data, text, common.reading)
        result = lect.compare_classifiers(
            data, text, label, group=group, time=time, methods=comma_list(methods),
            dictionary=dictionary, mapping=labels, multilabel=multilabel,
            options=common.reading, seed=common.seed, **settings,
        )  # fmt: skip
        run.report(result, report)
        run.show(result)


@app.command(sort_key=2)
def test(
    model: ModelPath,
    /,
    *data: str,
    text: RenamedTextColumn = None,
    label: str | None = None,
    report: ReportPath = None,
    source: EncoderOptions = ENCODER,
    common: CommonOptions = COMMON,
) -> None:
    """Score a model on labelled texts.

    Args:
        data: Tables or folders of labelled texts.
        label: The column of labels, if it isn't named as in training.
    """
    with common.run([model, *_files(data)], report=report) as run:
        loaded = _load(model, source, data, text, common)
        if set(provenance()["inputs"].values()) & set(
            loaded.provenance_.get("inputs", {}).values()
        ):
            note("The model was trained on this very file, so these scores are too high.")
        result = loaded.test(data, text, label, common.reading)
        run.report(result, report)
        run.show(result)


@app.command(sort_key=3)
def predict(
    model: ModelPath,
    /,
    *data: Path,
    output: OutputPath,
    text: RenamedTextColumn = None,
    labels: Path | None = None,
    source: EncoderOptions = ENCODER,
    common: CommonOptions = COMMON,
) -> None:
    """Add predicted, and a probability p_LABEL for each label, to every row.

    Args:
        data: Tables or folders of texts, of any size.
        output: The table to write: .csv, .tsv, .xlsx, .parquet or .jsonl.
        labels: A table or coding round of people's labels. Adds final_label, which is theirs where
            they gave one, and labelled_by.
    """
    with common.run([model, *data, labels], tables=[output]) as run:
        loaded = _load(model, source, data, text, common)
        if labels is None:
            rows = loaded.predict_files(data, output, text, common.reading)
        elif len(data) == 1:
            column = text or DefaultName(loaded.columns_["text"])
            table = lect.read_table(data[0], [column], common.reading)
            lect.write_table(lect.label_texts(loaded, table, labels, column), output, table)
            rows = len(table)
        else:
            raise LectError("With --labels, give one table of texts.")
        run.show(Facts("Labelled the texts.", {"rows": rows}))


@app.command(sort_key=4)
def explain(
    model: ModelPath,
    text: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    data: Path | None = None,
    examples: int = 5,
    source: EncoderOptions = ENCODER,
    common: CommonOptions = COMMON,
) -> None:
    """Show the words behind a text's prediction, and the nearest labelled texts.

    Args:
        text: The text itself.
        data: Labelled texts to take the nearest from, if the model keeps none.
        examples: How many of the nearest texts to show.
    """
    with common.run() as run:
        if source.embeddings is not None and data is None:
            loaded = _load(model, ENCODER, [], None, common)
            loaded = loaded.with_encoder(lect.Embeddings([text], source.embeddings))
        else:
            loaded = _load(model, source, [data] if data else [], None, common)
        run.show(loaded.explain(text, data, examples, common.reading))


app.command(
    "lect.cli.commands.shares:sample",
    name="sample",
    help="Draw a random sample to label.",
    sort_key=5,
)
app.command(
    "lect.cli.commands.shares:shares",
    name="shares",
    help="Estimate each label's share of a corpus.",
    sort_key=6,
)
app.command(
    "lect.cli.commands.shares:regress",
    name="regress",
    help="Fit a regression on a label that only a sample of the corpus has.",
    sort_key=7,
)

"""The commands that a project can run, each with the Python that does the same."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Step:
    name: str
    title: str
    blurb: str
    command: str
    fields: str
    """The options to ask for, and after a | those that are seldom needed."""
    python: str
    """In braces: an option or output by name, and `options` for all other options."""
    outputs: Mapping[str, str] = field(default_factory=dict)
    named_by: tuple[str, ...] = ("data",)
    """The options that make a result another one, and not a new version of it."""

    @property
    def main_fields(self) -> list[str]:
        return self.fields.partition("|")[0].split()

    @property
    def more_fields(self) -> list[str]:
        return self.fields.partition("|")[2].split()


_REPORT = {"report": "report.html"}
_PAPER = _REPORT | {"tables": "tables.docx", "figures": "figures"}
_WRITE_REPORT = "\nlect.write_report(result, {report})"
_WRITE_PAPER = (
    _WRITE_REPORT + "\nlect.write_tables(result, {tables})\nlect.write_figures(result, {figures})"
)
_WRITE_FRAME = "\nlect.write_table(result.to_frame(), {output})"
_SAVE = "\nresult.save({output})"
_DESIGN = "survey_weight group margin weight missing multilabel"

STUDY = (
    Step(
        "split", "Split into passages",
        "A long document has many topics. Passages are quicker to code, and keep their source.",
        "corpus split", "into min_words | size",
        "lect.write_table(lect.split_texts({data}{options}), {output})",
        {"output": "passages.csv"}, ("data", "into"),
    ),
    Step(
        "words", "Compare groups' words", "Find the words that set each group of texts apart.",
        "corpus words", "by | stop_words length top group",
        "result = lect.count_words({data}{options})" + _WRITE_FRAME + _WRITE_PAPER,
        {"output": "words.csv", **_PAPER}, ("by", "data"),
    ),
    Step(
        "train", "Train", "lect chooses a classifier, and scores it on texts that it hasn't seen.",
        "classify train", "pretrained | group missing multilabel numeric",
        "result = lect.train_text_model({data}{options})" + _SAVE + _WRITE_PAPER,
        {"output": "model.lect", "disputed": "mistakes.csv", **_PAPER}, ("label",),
    ),
    Step(
        "predict", "Label every text", "Your own file, with each text's label: a coder's if it has "
        "one, and else the model's.",
        "classify predict", "",
        "lect.load({model}).predict_files([{data}], {output}{options})",
        {"output": "labelled{ending}"}, ("model", "data"),
    ),
    Step(
        "shares", "Estimate shares",
        "How much of the corpus has each label. The random sample corrects the model's errors.",
        "classify shares", f"by period | {_DESIGN}",
        "result = lect.estimate_shares({data}{options})" + _WRITE_FRAME + _WRITE_PAPER,
        {"output": "shares.csv", **_PAPER}, ("label", "by", "data"),
    ),
    Step(
        "regress", "Fit a regression",
        "The label as the outcome or as a term, corrected for the model's errors.",
        "classify regress", f"formula | family {_DESIGN}",
        "result = lect.regress_labels({data}{options})" + _WRITE_FRAME + _WRITE_PAPER,
        {"output": "coefficients.csv", **_PAPER}, ("formula", "data"),
    ),
)  # fmt: skip
OTHERS = (
    Step(
        "impute", "Fill missing values", "Complete a survey's table, and see how right that is.",
        "table impute", "ignore | group type missing fill_skipped",
        "imputer = lect.NeighborsImputer(types={type}{options})\n"
        "table = {table}\n"
        "result = imputer.impute(table, {group}, fill_skipped=bool({fill_skipped}))\n"
        "lect.write_table(result.frame, {output}, table)" + _WRITE_REPORT,
        {"output": "filled{ending}", **_REPORT},
    ),
    Step(
        "agree", "Measure agreement", "Krippendorff's alpha and more, from a sheet of codes.",
        "coders agree", "| item coder label coders variables level order missing multilabel",
        "result = lect.coder_agreement({data}{options})" + _WRITE_PAPER, _PAPER,
    ),
    Step(
        "authors", "Attribute authors", "Say who wrote the texts whose author is blank.",
        "authors", "text label | name group candidates",
        "result = lect.attribute_authors({data}{options})" + _WRITE_FRAME + _WRITE_PAPER,
        {"output": "authors.csv", **_PAPER},
    ),
    Step(
        "scale", "Scale texts", "Place texts on one dimension, with Wordfish or Wordscores.",
        "scale", "text name | score by low high stop_words",
        "result = lect.scale_texts({data}{options})" + _WRITE_FRAME + _WRITE_PAPER,
        {"output": "positions.csv", **_PAPER},
    ),
    Step(
        "dictionary", "Count a dictionary", "Count categories of words, or sentiment, in each "
        "text.",
        "dictionary", "text dictionary rates",
        "lect.Dictionary.load({dictionary}).apply_to_files([{data}], {output}{options})",
        {"output": "counts{ending}"}, ("data", "dictionary"),
    ),
    Step(
        "dialect", "Map a dialect survey", "Learn where each answer is said, then publish a quiz.",
        "dialect train",
        "questions | place lat lon zip country sites ignore long respondent counts weight",
        "result = lect.DialectModel().fit({data}{options})" + _SAVE + _WRITE_REPORT,
        {"output": "model.lect", **_REPORT},
    ),
    Step(
        "atlas", "Draw the atlas", "A page with a map of every question.", "dialect atlas", "title",
        "lect.write_atlas(lect.load({model}), {output}{options})",
        {"output": "atlas.html"}, ("model",),
    ),
    Step(
        "publish", "Publish the quiz", "A folder for any static host. It holds nobody's answers.",
        "dialect publish", "title intro | url ask wording",
        "lect.publish_quiz(lect.load({model}), {output}{options})",
        {"output": "site"}, ("model",),
    ),
    Step(
        "typing", "Train a typing model", "Suggest the next word, as your texts would go on.",
        "nextword train", "text",
        "result = lect.NextWordModel().fit({data}{options})"
        + _SAVE + _WRITE_REPORT,
        {"output": "model.lect", **_REPORT},
    ),
)  # fmt: skip
STEPS = {step.name: step for step in (*STUDY, *OTHERS)}
WITH_CODES = (
    "table = {table}\n"
    "labelled = lect.label_texts(lect.load({model}), table, {labels}{options})\n"
    "lect.write_table(labelled, {output}, table)"
)
"""The Python of `predict`, if a round has codes."""
FOLLOWERS = {"dialect": ("atlas", "publish")}
"""The steps that take another's model."""

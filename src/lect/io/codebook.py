"""A codebook: its variables, their kinds and labels, and when each applies."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from lect.core.arrays import Bools
from lect.core.errors import LectError, listed, quoted, unknown
from lect.core.messages import note
from lect.io.columns.cells import as_text, codes_among, fold
from lect.io.columns.label_sets import label_matrix
from lect.io.table import Table, Variable, is_unnamed, name_key
from lect.io.tables.read import as_table

ONE_OF, ANY_OF, ORDINAL, NUMBER, NOTE = "one of", "any of", "ordinal", "number", "note"
DEFAULT_VARIABLE = "label"
_KINDS = {
    ONE_OF: "oneof|one|single|singlechoice|nominal|categorical|category|radio"
    "|(select|choose|pick)one|binary|yesno",
    ANY_OF: "anyof|any|multi|multiple|multilabel|multiselect"
    "|(tick|select|check|choose|mark)all.*|select(multiple|many)|checkbox(es)?",
    ORDINAL: "ordinal|ordered|likert|scale",
    NUMBER: "number|numeric|interval|integer|decimal|count",
    NOTE: "note|freenote|text|freetext|open|comment",
}
_COLUMNS = {
    "variable": ("variable", "question", "field"),
    "kind": ("kind", "type", "level", "format", "response_format", "response_type", "answer_type"),
    "label": (
        *("label", "category", "class", "topic", "theme", "kategorie", "catégorie", "categoría"),
        *("code", "value", "name"),
    ),
    "code": ("code", "value", "id", "number", "no", "nr"),
    "when": (
        "when",
        "applies",
        "applies_when",
        "applies_if",
        "condition",
        "if",
        "only_if",
        "filter",
        "ask_if",
    ),
}
_DESCRIPTIONS = (
    *("name", "description", "definition", "meaning", "explanation"),
    *("beschreibung", "définition", "descripción"),
)
_EXAMPLES = re.compile(r"(?i)examples?[\W_]*\d*")
_MOST_VARIABLES = 100


@dataclass(frozen=True)
class Code:
    label: str
    description: str = ""
    examples: Sequence[str] = ()
    code: str = ""
    """A number by which data may give the label."""


@dataclass(frozen=True)
class CodingQuestion:
    """One variable of a codebook."""

    name: str
    kind: str
    entries: Sequence[Code]
    description: str = ""
    when: Sequence[str] = ()
    """An earlier variable, then its labels under which this one applies; empty if always."""

    @property
    def labels(self) -> list[str]:
        return [entry.label for entry in self.entries]

    def declaration(self) -> Variable:
        """What this says of a column of its codes."""
        level = {ORDINAL: "ordinal", NUMBER: "scale"}.get(self.kind, "nominal")
        return Variable(
            level=level,
            categories=tuple(self.labels) if self.kind == ORDINAL else (),
            literal=True,
            role="remarks" if self.kind == NOTE else None,
            multilabel=self.kind == ANY_OF,
        )


@dataclass(frozen=True)
class Codebook:
    questions: Sequence[CodingQuestion]
    instructions: str = ""

    @property
    def labels(self) -> dict[str, str]:
        """The first variable's labels, with their descriptions."""
        return {entry.label: entry.description for entry in self.questions[0].entries}

    def question(self, name: str | None, labels: Sequence[str] = ()) -> CodingQuestion:
        """The variable of that name; or the only one with labels, or with most of these."""
        if named := [q for q in self.questions if name_key(q.name) == name_key(name)]:
            return named[0]
        labelled = [question for question in self.questions if question.entries]
        shared = [int((codes_among(q.labels, list(labels)) >= 0).sum()) for q in labelled]
        if not labelled or shared.count(max(shared)) > 1:
            raise LectError(
                f"The codebook has the variables {listed([q.name for q in self.questions])}. Name "
                "one that has labels with <<label>>."
            )
        return labelled[shared.index(max(shared))]

    def applies(self, question: CodingQuestion, answers: pl.Series) -> Bools:
        """Where a question is asked, given the answers to the one that its `when` names."""
        gate, *wanted = question.when
        if self.question(gate).kind == ANY_OF:
            return np.asarray(label_matrix(answers, wanted)[0][:, : len(wanted)].any(axis=1))
        return codes_among(as_text(answers), wanted) >= 0

    def store(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restore(cls, saved: Mapping[str, Any]) -> Self:
        questions = [
            CodingQuestion(
                **{**question, "entries": [Code(**entry) for entry in question["entries"]]}
            )
            for question in saved["questions"]
        ]
        return cls(questions, saved["instructions"])


def read_codebook(source: Any) -> Codebook:
    """From a file, a frame, a list of labels, or a mapping of labels to descriptions."""
    if isinstance(source, Codebook):
        return source
    if isinstance(source, list | tuple) and not any(isinstance(row, Mapping) for row in source):
        source = dict.fromkeys(source, "")
    if isinstance(source, Mapping) and all(isinstance(text, str) for text in source.values()):
        source = {"label": list(map(str, source)), "description": list(source.values())}
    table = _with_header(as_table(source, ["label", "description"]))
    by_variable: dict[str, list[dict[str, Any]]] = {}
    instructions, current = [], ""
    for row in _rows(table):
        # A variable's name may stand on its first row only.
        current = row["variable"] or (current if row["label"] else "")
        if current or row["label"]:
            by_variable.setdefault(name_key(current or DEFAULT_VARIABLE), []).append(
                row | {"variable": current or DEFAULT_VARIABLE}
            )
        elif row["description"]:
            instructions.append(row["description"])
    if not 0 < len(by_variable) <= _MOST_VARIABLES:
        raise LectError(
            f"A codebook has 1 to {_MOST_VARIABLES} variables, and {table.source} has "
            f"{len(by_variable):,}. Check its column of variables, or split it."
        )
    questions: list[CodingQuestion] = []
    for rows in by_variable.values():
        questions.append(_question(rows, questions))
    return Codebook(questions, "\n\n".join(instructions))


def _with_header(table: Table) -> Table:
    """A bare list of labels, perhaps with descriptions; or one record that maps them to those."""
    frame = table.frame.select(column.name for column in table.frame if column.count())
    if table.with_frame(frame).match_first(_COLUMNS["label"]):
        return table
    if frame.height == 1 and frame.width > 1:
        return table.with_frame(
            pl.DataFrame({"label": frame.columns, "description": list(map(str, frame.row(0)))})
        )
    if frame.width <= 2 and (table.text_column or all(map(is_unnamed, frame.columns))):
        return table.with_frame(
            frame.rename(dict(zip(frame.columns, ("label", "description"), strict=False)))
        )
    return table


def _rows(table: Table) -> list[dict[str, Any]]:
    names = {role: table.match_first(spellings) for role, spellings in _COLUMNS.items()}
    if names["label"] is None:
        raise LectError(
            f"A codebook needs the columns 'label' and 'description', but {table.source} has "
            f"{listed(table.frame.columns)}."
        )
    cells = {name: [cell.strip() for cell in table.texts(name)] for name in table.frame.columns}
    described = [n for n in filter(None, map(table.match, _DESCRIPTIONS)) if n != names["label"]]
    shown = list(filter(_EXAMPLES.fullmatch, cells))
    used = {*names.values(), *described, *shown}
    if unused := [n for n in cells if n not in used and not is_unnamed(n) and any(cells[n])]:
        note(
            f"The codebook's {listed(unused)} is not used. Its columns may be "
            f"{listed([*_COLUMNS, 'description', 'examples'])}."
        )
    return [
        {role: cells[name][row] if name else "" for role, name in names.items()}
        | {"description": ": ".join(filter(None, (cells[name][row] for name in described)))}
        | {"examples": _parts("\n".join(cells[name][row] for name in shown), r"[|\n]")}
        for row in range(len(table))
    ]


def _parts(text: str, separators: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split(separators, text))))


def _question(rows: list[dict[str, Any]], earlier: list[CodingQuestion]) -> CodingQuestion:
    name = rows[0]["variable"]
    entries = [
        Code(r["label"], r["description"], r["examples"], r["code"]) for r in rows if r["label"]
    ]
    labels = pl.Series([entry.label for entry in entries], dtype=pl.String)
    if len(twice := labels.filter(fold(labels).is_duplicated())):
        raise LectError(f"The codebook names one label twice: {quoted(twice[0])}. Name each once.")
    kinds = {_kind(row["kind"]) for row in rows if row["kind"]} or {ONE_OF}
    conditions = {row["when"] for row in rows if row["when"]} or {""}
    if len(kinds) > 1 or len(conditions) > 1:
        raise LectError(f"The rows of {quoted(name)} differ in kind or condition. State each once.")
    [kind], [condition] = kinds, conditions
    if kind not in (NUMBER, NOTE) and len(entries) < (1 if kind == ANY_OF else 2):
        raise LectError(
            f"{quoted(name)} needs two or more labels, a row each; or the kind 'number' or 'note'."
        )
    if kind == ANY_OF and labels.str.contains("|", literal=True).any():
        raise LectError(f"A label of {quoted(name)} has a |, which parts its labels. Rename it.")
    description = "\n\n".join(r["description"] for r in rows if r["description"] and not r["label"])
    entries = [] if kind in (NUMBER, NOTE) else entries
    return CodingQuestion(name, kind, entries, description, _condition(name, condition, earlier))


def _kind(spelled: str) -> str:
    key = re.sub(r"[\W_]", "", spelled.casefold())
    if found := [kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, key)]:
        return found[0]
    if key == "multiplechoice":
        raise LectError(
            f"{quoted(spelled)} may mean one label or several. Write 'one of' or 'any of'."
        )
    raise unknown("kind", spelled, _KINDS, "a codebook")


def _condition(name: str, text: str, earlier: list[CodingQuestion]) -> list[str]:
    if not text:
        return []
    variable, *rest = re.split(r"==?|:| is ", text, maxsplit=1)
    gates = [q for q in earlier if q.entries and name_key(q.name) == name_key(variable)]
    if not gates or not rest:
        raise LectError(
            f"{quoted(name)} applies when {quoted(text)}, but that must name an earlier variable "
            "and its labels, as in topic=economy|health."
        )
    labels = gates[0].labels
    for wanted in ([rest[0].strip(" \"'")], _parts(rest[0], r"[|;,]| or ")):
        if wanted and ((places := codes_among(wanted, labels)) >= 0).all():
            return [gates[0].name, *(labels[place] for place in places)]
    raise unknown("label", rest[0].strip(), labels, quoted(gates[0].name))

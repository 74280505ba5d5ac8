"""A project's codebook and coding round, and the review of its codes as they come."""

from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import polars as pl

from lect.classify.classifier import TextClassifier
from lect.classify.multilabel.classifier import MultilabelClassifier
from lect.coders import CodingRound, coder_agreement
from lect.coders.rounds.priorities import prioritize, set_random_sample, untouched
from lect.coders.rounds.revising import revise_codebook
from lect.coders.rounds.round import KIND, VERSION
from lect.core.errors import LectError
from lect.core.messages import muted, working
from lect.core.results import jsonable
from lect.io import ReadOptions, Table, read_batches, read_table, write_table
from lect.io.codebook import ANY_OF, NOTE, NUMBER, Codebook, read_codebook
from lect.io.storage.database import Database
from lect.stats.coded_items import one_row_per_item, one_set_per_item
from lect.workflows.active_learning import fitted, learning_curve, most_informative
from lect.workflows.project.calls import Call
from lect.workflows.project.folder import (
    CACHE,
    CODEBOOK,
    ROUND,
    ROUND_ORIGIN,
    Project,
    read_json,
    write_json,
)

REVIEW = f"{CACHE}/review.json"
BATCH, POOL, _MISTAKES = 25, 3000, 20
_COLUMNS = ("variable", "kind", "label", "description", "when", "examples")


def save_codebook(project: Project, rows: Sequence[Mapping[str, str]]) -> None:
    """A row's `was` is its label's name before, whose codes it takes over."""
    cells = {name: [row.get(name, "") for row in rows] for name in _COLUMNS}
    frame = pl.DataFrame(cells, dict.fromkeys(_COLUMNS, pl.String))
    with muted():
        book = read_codebook(frame)
        if project.path(ROUND).exists():
            renamed: dict[str, dict[str, str]] = {}
            for row in (row for row in rows if row.get("was") and row.get("label")):
                renamed.setdefault(row.get("variable", ""), {})[row["was"]] = row["label"].strip()
            with (
                closing(Database(project.path(ROUND), KIND, VERSION)) as file,
                file.transaction() as connection,
            ):
                revise_codebook(connection, book, renamed)
        project.path(CODEBOOK).parent.mkdir(exist_ok=True)
        write_table(frame, project.path(CODEBOOK))


def codebook_rows(book: Codebook) -> list[dict[str, str]]:
    rows = [{"description": book.instructions}] * bool(book.instructions)
    for question in book.questions:
        when = f"{question.when[0]}={'|'.join(question.when[1:])}" if question.when else ""
        own = {"variable": question.name}
        rows.append(
            own | {"kind": question.kind, "description": question.description, "when": when}
        )
        rows += (
            own | {"label": e.label, "description": e.description, "examples": "|".join(e.examples)}
            for e in question.entries
        )
    return rows


def start_round(project: Project, origin: Mapping[str, Any], overlap: float | None) -> None:
    """Start the round, or give it the codebook's new labels and descriptions."""
    CodingRound.start(
        Path(ROUND), origin["corpus"], origin["text"], codebook=CODEBOOK, overlap=overlap,
        options=ReadOptions(**origin["reading"]),
    ).close()  # fmt: skip
    set_random_sample(project.path(ROUND), project.settings["random_sample"])
    write_json(project.path(ROUND_ORIGIN), origin)


def set_round_aside(project: Project) -> None:
    path = project.path(ROUND)
    names = (path.with_name(f"earlier-round-{count}.db") for count in range(1, 10_000))
    if path.exists():
        _move_round(path, next(name for name in names if not name.exists()))
    project.remove(REVIEW)


def earlier_rounds(project: Project) -> dict[str, Any]:
    """By name, the file of texts that each was made from."""
    found = sorted(project.path(ROUND).parent.glob("earlier-round-*.db"))
    return {
        p.stem: origin["corpus"] for p in found if (origin := read_json(p.with_suffix(".json")))
    }


def bring_back(project: Project, name: str) -> None:
    """With its texts and its codebook. No round may be open."""
    path = project.path(ROUND).with_name(f"{name}.db")
    origin = read_json(path.with_suffix(".json"))
    with closing(CodingRound(path)) as earlier:
        save_codebook(project, codebook_rows(earlier.codebook))
    _move_round(path, project.path(ROUND))
    project.update(corpus=origin["corpus"], text=origin["text"], label_column=None)


def _move_round(source: Path, target: Path) -> None:
    source.rename(target)
    with suppress(FileNotFoundError):
        source.with_suffix(".json").replace(target.with_suffix(".json"))


def mistakes(project: Project, training: Call) -> pl.DataFrame | None:
    """The first of the labelled texts that a model disputes."""
    with muted(), suppress(LectError, KeyError):  # it has none, or its labels are numbers
        return next(read_batches(project.path(training.outputs["disputed"]))).frame.head(_MISTAKES)
    return None


def review(project: Project, version: Mapping[str, Any]) -> None:
    """Measure agreement and the learning curve, and put the most informative texts next."""
    table, found = read_table(project.path(ROUND)), {"version": version}
    with working("Measuring agreement"), muted(), suppress(LectError):  # nothing is coded twice yet
        agreement = coder_agreement(table)
        parts = getattr(agreement, "variables", {version["variable"]: agreement})
        found["agreement"] = {name: part.alpha for name, part in parts.items()}
    question = table.codebook.question(version["variable"])
    if question.kind not in (NUMBER, NOTE):
        with working("Learning from the codes"), muted():
            found |= _learn(project, table, question.name, question.kind, version["pretrained"])
    write_json(project.path(REVIEW), jsonable(found))


def _learn(project: Project, table: Table, name: str, kind: str, pretrained: bool) -> Any:
    merge = one_set_per_item if kind == ANY_OF else one_row_per_item
    rows = merge(table, "text", name).frame.drop_nulls(name).sort("coded_at", maintain_order=True)
    settings: Any = {"pretrained": True, "codebook": Codebook([table.codebook.question(name)])}
    classifier = MultilabelClassifier if kind == ANY_OF else TextClassifier
    template = classifier(folds=3, **(settings if pretrained else {}))
    texts, pool = rows["text"].to_list(), untouched(project.path(ROUND), POOL)
    with suppress(LectError):  # too few texts, or only one label among them
        if pool.height:
            model = fitted(template, texts, rows[name])
            chosen = most_informative(model, texts, pool["text"].to_list(), 2 * BATCH)
            prioritize(project.path(ROUND), pool["place"].gather(chosen).to_list())
    curve = learning_curve(template, texts, rows[name], (rows["selection"] == "random").to_numpy())
    given = rows[name].str.split("|").explode() if kind == ANY_OF else rows[name]
    counts = given.alias("label").value_counts(sort=True).rows()
    return {"curve": curve, "advice": curve and curve.advice(), "labels": counts}

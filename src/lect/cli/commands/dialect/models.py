"""Training a dialect model, and locating speakers with it."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from lect.cli.commands.dialect.options import (
    GROUP,
    LAYOUT,
    PLACES,
    TRAIT_COLUMNS,
    LayoutOptions,
    PlaceOptions,
    TraitColumns,
    TraitOptions,
)
from lect.cli.common import COMMON, CommonOptions, OptionalOutputPath, OutputPath, Repeated
from lect.cli.options import ModelOutput, ModelPath, ReportPath
from lect.core.errors import LectError, listed, quoted
from lect.core.results import Facts
from lect.dialect import DialectModel
from lect.io import write_table

Prior = Literal["respondents", "population", "flat"]
Choice = Literal["auto", "yes", "no"]
_CHOSEN = {"yes": True, "no": False}


def train(
    survey: Path,
    /,
    *,
    output: ModelOutput,
    questions: Path | None = None,
    ignore: list[str] | None = None,
    country: str | None = None,
    prior: Prior = "respondents",
    k: int | None = None,
    sigma: float | None = None,
    alpha: float | None = None,
    network: Choice = "auto",
    keep_repeats: bool = False,
    source: str | None = None,
    ratings: list[str] | None = None,
    transcribed: Choice = "auto",
    variants: Path | None = None,
    write_variants: Path | None = None,
    set_aside: Path | None = None,
    report: Path | None = None,
    places: PlaceOptions = PLACES,
    layout: LayoutOptions = LAYOUT,
    traits: TraitColumns = TRAIT_COLUMNS,
    common: CommonOptions = COMMON,
) -> None:
    """Learn where each answer is given, and how to locate a speaker.

    Args:
        survey: A table, wide or long; a Gabmap table; or a CLDF dataset.
        questions: A table of question_id, question, answer_code and answer.
        ignore: A column that is not a question. Repeat it for several.
        country: The country of the towns and postcodes; by default, the one that fits best.
        prior: Where speakers are expected to come from.
        k: How many nearest respondents shape a place's shares. Chosen by leave-one-out if unset.
        sigma: The width of their Gaussian weights in km. Chosen likewise.
        alpha: The smoothing pseudo-count, toward the overall shares. Chosen likewise.
        network: Whether to add a small network; auto does where it clearly helps.
        keep_repeats: Keep answer sheets that are repeated beyond chance.
        source: The credit to print on maps and pages.
        ratings: A column whose answers are steps of a scale, or all. Repeat it for several.
        transcribed: Whether answers are phonetic forms, in which every sign counts.
        variants: An edited table from --write-variants, which says what each form counts as.
        write_variants: A table to write each typed form to, with the answer that it counts as.
        set_aside: A table to write the unused rows to, with the reason for each.
        report: An HTML report to write, with the search and the errors by place.
    """
    with common.run(
        [survey, questions, places.sites, variants],
        [output],
        [set_aside, write_variants],
        report=report,
    ) as run:
        model = DialectModel(
            prior=prior,
            k=k,
            sigma_km=sigma,
            alpha=alpha,
            network=_CHOSEN.get(network),
            keep_repeats=keep_repeats,
            seed=common.seed,
        )
        columns = asdict(places) | asdict(layout) | asdict(traits)
        model.fit(
            survey,
            questions=questions,
            ignore=ignore or (),
            country=country,
            source=source,
            ratings=ratings or (),
            transcribed=_CHOSEN.get(transcribed),
            variants=variants,
            options=common.reading,
            **columns,
        )
        model.save(output)
        if set_aside is not None:
            write_table(model.unused_.adding(model.set_aside_), set_aside, model.unused_)
        run.table(model.variants_, write_variants)
        run.report(model, report)
        run.show(model.account_)


def test(
    model: ModelPath,
    data: Path,
    /,
    *,
    ask: int | None = None,
    prior: Prior | None = None,
    report: ReportPath = None,
    places: PlaceOptions = PLACES,
    layout: LayoutOptions = LAYOUT,
    traits: TraitColumns = TRAIT_COLUMNS,
    common: CommonOptions = COMMON,
) -> None:
    """Measure the error for respondents whose places are known.

    Args:
        data: A table of answer sheets with places.
        ask: Use only the answers to an adaptive quiz of this many questions.
        prior: Where speakers are expected to come from; by default, as in training.
    """
    with common.run([model, data, places.sites], report=report) as run:
        columns = asdict(places) | asdict(layout) | asdict(traits)
        loaded = DialectModel.load(model)
        score = loaded.test(data, ask=ask, prior=prior, options=common.reading, **columns)
        run.report(score, report)
        run.show(score)


def predict(
    model: ModelPath,
    /,
    *data: Path,
    output: OutputPath,
    ask: int | None = None,
    prior: Prior | None = None,
    traits: TraitColumns = TRAIT_COLUMNS,
    common: CommonOptions = COMMON,
) -> None:
    """Add predicted_lat, predicted_lon, predicted_place, region_km2 and answers_used.

    Args:
        data: Tables of answer sheets.
        output: The table to write.
        ask: Use only the answers to an adaptive quiz of this many questions.
        prior: Where speakers are expected to come from; by default, as in training.
    """
    with common.run([model, *data], tables=[output]) as run:
        rows = DialectModel.load(model).predict_files(
            data, output, ask=ask, prior=prior, options=common.reading, **asdict(traits)
        )
        run.show(Facts("Located the respondents.", {"rows": rows}))


def explain(
    model: ModelPath,
    /,
    *answers: str,
    prior: Prior | None = None,
    cities: int = 3,
    map: Path | None = None,
    group: TraitOptions = GROUP,
    common: CommonOptions = COMMON,
) -> None:
    """Locate one speaker, and show the cities and answers behind the guess.

    Args:
        answers: Each as QUESTION=ANSWER, such as drink=pop. Repeat a question for several answers.
        prior: Where speakers are expected to come from; by default, as in training.
        cities: How many cities to list.
        map: A .png or .svg file to draw the guess in.
    """
    with common.run([model], [map]) as run:
        loaded = DialectModel.load(model)
        given: dict[str, list[str]] = {}
        for pair in answers or [""]:
            name, equals, answer = pair.partition("=")
            if not equals:
                first = loaded.questions[0]
                example = quoted(f"{first.id}={first.answers[0]}")
                raise LectError(f"Give each answer as QUESTION=ANSWER, such as {example}.")
            given.setdefault(loaded.questions[name].id, []).append(answer)
        location = loaded.locate(given, prior=prior, cities=cities, **asdict(group))
        if not location.answered:
            question = loaded.questions[next(iter(given))]
            raise LectError(
                "The model knows none of these answers, so there is nothing to go by. For "
                f"{quoted(question.id)}, give one of {listed(question.answers, 12)}."
            )
        if map is not None:
            from lect.report.dialect import draw_location
            from lect.report.figures import save_figure

            save_figure(draw_location(location), map)
        run.show(location)


@Parameter(name="*", group="Common options")
@dataclass(frozen=True, kw_only=True)
class RankingOptions(CommonOptions):
    keep: Annotated[Repeated, Parameter(name="--keep-value")] = field(default_factory=list)
    """A value such as NA that is a real answer. Repeat for more."""


RANKING = RankingOptions()


def rank(
    model: ModelPath,
    data: Path | None = None,
    /,
    *,
    keep: int | None = None,
    output: OptionalOutputPath = None,
    report: Path | None = None,
    common: RankingOptions = RANKING,
) -> None:
    """Rank the questions by what each adds to those before it.

    Args:
        data: Other respondents, to measure the error on at every length.
        keep: How many questions to keep.
        output: A model to write, whose quiz asks only the kept questions.
        report: An HTML report to write, with the error curve.
    """
    with common.run([model, data], [output], report=report) as run:
        loaded = DialectModel.load(model)
        ranking = loaded.rank_questions(keep, data, common.reading)
        if output is not None:
            loaded.with_pool(ranking.kept).save(output)
        run.report(ranking, report)
        run.show(ranking)

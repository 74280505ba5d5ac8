from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from lect.cli.common import COMMON, CommonOptions, OptionalOutputPath, OutputPath, Repeated
from lect.cli.options import ModelOutput, ModelPath, ReportPath
from lect.core.errors import LectError, listed, quoted
from lect.core.results import Facts
from lect.dialect import DialectModel
from lect.io import read_table, write_table

app = App(name="dialect", help="Map dialects and locate speakers.")
Prior = Literal["respondents", "population", "flat"]


@Parameter(name="*", group="Places")
@dataclass(frozen=True, kw_only=True)
class PlaceOptions:
    lat: str | None = None
    """The column of latitudes."""
    lon: str | None = None
    """The column of longitudes."""
    zip: str | None = None
    """The column of US ZIP codes."""
    place: str | None = None
    """The column of towns, such as 'Portland, OR'. State and country columns add to it."""


@Parameter(name="*", group="Age and gender")
@dataclass(frozen=True, kw_only=True)
class TraitColumns:
    age: str | None = None
    """The column of ages or age groups."""
    gender: str | None = None
    """The column of genders."""


@Parameter(name="*", group="Age and gender")
@dataclass(frozen=True, kw_only=True)
class TraitOptions:
    age: str | None = None
    """An age or age group, if the model was trained with ages."""
    gender: str | None = None
    """A gender, if the model was trained with genders."""


PLACES, TRAIT_COLUMNS, GROUP = PlaceOptions(), TraitColumns(), TraitOptions()


@app.command(sort_key=0)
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
    network: Literal["auto", "yes", "no"] = "auto",
    keep_repeats: bool = False,
    source: str | None = None,
    set_aside: Path | None = None,
    report: Path | None = None,
    places: PlaceOptions = PLACES,
    traits: TraitColumns = TRAIT_COLUMNS,
    common: CommonOptions = COMMON,
) -> None:
    """Learn where each answer is given, and how to locate a speaker.

    Args:
        survey: A table with a row per respondent and a column per question.
        questions: A table of question_id, question, answer_code and answer.
        ignore: A column that is not a question. Repeat it for several.
        country: The country to look for towns in first; by default, where most of them are.
        prior: Where speakers are expected to come from.
        k: How many nearest respondents shape a place's shares. Chosen by leave-one-out if unset.
        sigma: The width of their Gaussian weights in km. Chosen likewise.
        alpha: The smoothing pseudo-count, toward the overall shares. Chosen likewise.
        network: Whether to add a small network; auto does where it clearly helps.
        keep_repeats: Keep answer sheets that are repeated beyond chance.
        source: The credit to print on maps and pages.
        set_aside: A table to write the unused rows to, with the reason for each.
        report: An HTML report to write, with the search and the errors by place.
    """
    with common.run([survey, questions], [output], [set_aside], report=report) as run:
        model = DialectModel(
            prior=prior,
            k=k,
            sigma_km=sigma,
            alpha=alpha,
            network={"yes": True, "no": False}.get(network),
            keep_repeats=keep_repeats,
            seed=common.seed,
        )
        columns = asdict(places) | asdict(traits)
        model.fit(
            survey,
            questions=questions,
            ignore=ignore or (),
            country=country,
            source=source,
            options=common.reading,
            **columns,
        )
        model.save(output)
        if set_aside is not None:
            table = read_table(survey, model.columns_.values(), common.reading)
            unused = table.with_frame(table.frame[model.set_aside_["row"] - 1])
            write_table(unused.adding(model.set_aside_), set_aside, unused)
        run.report(model, report)
        run.show(model.account_)


@app.command(sort_key=1)
def test(
    model: ModelPath,
    data: Path,
    /,
    *,
    ask: int | None = None,
    prior: Prior | None = None,
    report: ReportPath = None,
    places: PlaceOptions = PLACES,
    traits: TraitColumns = TRAIT_COLUMNS,
    common: CommonOptions = COMMON,
) -> None:
    """Measure the error for respondents whose places are known.

    Args:
        data: A table of answer sheets with places.
        ask: Use only the answers to an adaptive quiz of this many questions.
        prior: Where speakers are expected to come from; by default, as in training.
    """
    with common.run([model, data], report=report) as run:
        columns = asdict(places) | asdict(traits)
        loaded = DialectModel.load(model)
        score = loaded.test(data, ask=ask, prior=prior, options=common.reading, **columns)
        run.report(score, report)
        run.show(score)


@app.command(sort_key=2)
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


@app.command(sort_key=3)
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


@app.command(name="questions", sort_key=4)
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


@app.command(name="map", sort_key=5)
def draw(
    model: ModelPath,
    /,
    question: str,
    answer: str | None = None,
    *,
    output: OutputPath,
    group: TraitOptions = GROUP,
    common: CommonOptions = COMMON,
) -> None:
    """Draw one answer, or all of a question's answers in blended colours.

    Args:
        question: The question's id or wording.
        answer: The answer's wording or code.
        output: The .png, .svg, .pdf or .geojson file to write.
    """
    from lect.report.dialect import write_map

    with common.run([model], [output]) as run:
        loaded = DialectModel.load(model)
        write_map(loaded, output, question, answer, **asdict(group))
        run.show(
            Facts("Drew the map.", {"question": loaded.questions[question].text, "answer": answer})
        )


@app.command(sort_key=6)
def atlas(
    model: ModelPath,
    /,
    *,
    output: OutputPath,
    title: str = "Dialect atlas",
    regions: int | None = None,
    group: TraitOptions = GROUP,
    common: CommonOptions = COMMON,
) -> None:
    """Write one offline page with every map, dialect regions and the locator's weak spots.

    Args:
        output: The HTML file to write.
        title: The page's title.
        regions: How many dialect regions to draw, from 2 to 12.
    """
    from lect.report.dialect import write_atlas

    with common.run([model], [output]) as run:
        loaded = DialectModel.load(model)
        write_atlas(loaded, output, title=title, regions=regions, **asdict(group))
        run.show(Facts("Drew the atlas.", {"questions": len(loaded.questions)}))

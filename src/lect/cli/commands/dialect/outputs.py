"""What a dialect model is made into: maps, the atlas, exports and the published quiz."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from lect.cli.commands.dialect.options import (
    GROUP,
    LAYOUT,
    PLACES,
    STYLE,
    LayoutOptions,
    PlaceOptions,
    StyleOptions,
    TraitOptions,
)
from lect.cli.common import COMMON, CommonOptions, OutputPath, pair
from lect.cli.options import ModelPath
from lect.core.errors import LectError
from lect.core.results import Facts
from lect.dialect import DialectModel, SiteAnswers
from lect.io import write_table


def _sites(
    model: DialectModel,
    survey: Path | None,
    places: PlaceOptions,
    layout: LayoutOptions,
    common: CommonOptions,
) -> SiteAnswers | None:
    columns = asdict(places) | asdict(layout)
    if survey is None and any(columns.values()):
        raise LectError("A model holds no raw answers. Name the survey too, with --survey.")
    return model.site_answers(survey, options=common.reading, **columns) if survey else None


def _file(areas: str | None) -> Path | None:
    return None if areas in (None, "states", "countries") else Path(str(areas))


def draw(
    model: ModelPath,
    /,
    question: str,
    answer: str | None = None,
    *,
    output: OutputPath,
    survey: Path | None = None,
    style: StyleOptions = STYLE,
    group: TraitOptions = GROUP,
    places: PlaceOptions = PLACES,
    layout: LayoutOptions = LAYOUT,
    common: CommonOptions = COMMON,
) -> None:
    """Draw one answer, or all of a question's answers in blended colours.

    Args:
        question: The question's id or wording.
        answer: The answer's wording or code.
        output: The .png, .svg, .pdf or .geojson file to write.
        survey: The survey, to show its sites with their raw answers.
    """
    from lect.report.dialect import write_map

    with common.run([model, survey, places.sites, _file(style.areas)], [output]) as run:
        loaded = DialectModel.load(model)
        sites = _sites(loaded, survey, places, layout, common)
        write_map(loaded, output, question, answer, sites=sites, **asdict(group), **style.keywords)
        run.show(
            Facts("Drew the map.", {"question": loaded.questions[question].text, "answer": answer})
        )


def atlas(
    model: ModelPath,
    /,
    *,
    output: OutputPath,
    title: str = "Dialect atlas",
    regions: int | None = None,
    survey: Path | None = None,
    group: TraitOptions = GROUP,
    places: PlaceOptions = PLACES,
    layout: LayoutOptions = LAYOUT,
    common: CommonOptions = COMMON,
) -> None:
    """Write one offline page with every map, dialect regions and the locator's weak spots.

    Args:
        output: The HTML file to write.
        title: The page's title.
        regions: How many dialect regions to draw, from 2 to 12.
        survey: The survey, to show its sites with their raw answers. The page then holds those.
    """
    from lect.report.dialect import write_atlas

    with common.run([model, survey, places.sites], [output]) as run:
        loaded = DialectModel.load(model)
        sites = _sites(loaded, survey, places, layout, common)
        write_atlas(loaded, output, title=title, regions=regions, sites=sites, **asdict(group))
        run.show(Facts("Drew the atlas.", {"questions": len(loaded.questions)}))


def area_shares(
    model: ModelPath,
    /,
    *questions: str,
    output: OutputPath,
    areas: str = "states",
    group: TraitOptions = GROUP,
    common: CommonOptions = COMMON,
) -> None:
    """Write each answer's share in each state or polygon, for Datawrapper or QGIS.

    Args:
        questions: Their ids or wordings; by default all.
        output: The table or .geojson file to write.
        areas: A file of polygons, states (of the US) or countries.
    """
    from lect.report.dialect.maps import write_areas

    with common.run([model, _file(areas)], [output]) as run:
        table = write_areas(DialectModel.load(model), output, areas, questions, **asdict(group))
        run.show(Facts("Wrote the shares by area.", {"areas": table.height}))


def dialect_regions(
    model: ModelPath,
    /,
    *,
    output: OutputPath,
    regions: int | None = None,
    style: StyleOptions = STYLE,
    common: CommonOptions = COMMON,
) -> None:
    """Write the dialect regions as a map, as polygons, or as a table of the map's cells.

    Args:
        output: The .png, .svg, .pdf, .geojson, .csv or .xlsx file to write.
        regions: How many, from 2 to 12; by default, those of training.
    """
    from lect.report.dialect import write_regions

    with common.run([model, _file(style.areas)], [output]) as run:
        loaded = DialectModel.load(model)
        names = write_regions(loaded, output, regions=regions, **style.keywords)
        run.show(Facts("Wrote the dialect regions.", {"regions": names}))


def distances(
    model: ModelPath,
    /,
    *,
    output: OutputPath,
    survey: Path | None = None,
    map: Path | None = None,
    style: StyleOptions = STYLE,
    places: PlaceOptions = PLACES,
    layout: LayoutOptions = LAYOUT,
    common: CommonOptions = COMMON,
) -> None:
    """Write the place-by-place distances: by answers, or by edit distance for transcriptions.

    Args:
        output: The table to write.
        survey: The survey, to compare its sites' raw answers. By default, the smoothed shares of
            the map's towns are compared.
        map: A .png, .svg or .pdf file to draw their multidimensional scaling in.
    """
    with common.run([model, survey, places.sites, _file(style.areas)], [map], [output]) as run:
        loaded = DialectModel.load(model)
        sites = _sites(loaded, survey, places, layout, common)
        table = (sites or loaded).distances()
        if map is not None:
            from lect.report.dialect.layers import scaling_layer
            from lect.report.dialect.maps import MapStyle
            from lect.report.figures import save_figure

            save_figure(MapStyle(**style.keywords).draw(loaded, scaling_layer(loaded, sites)), map)
        write_table(table, output)
        run.show(Facts("Wrote the distances.", {"places": table.height}))


def publish(
    model: ModelPath,
    /,
    *,
    output: OutputPath,
    url: str | None = None,
    title: str | None = None,
    intro: str | None = None,
    wording: Path | None = None,
    write_wording: Path | None = None,
    ask: int = 25,
    logo: Path | None = None,
    colour: Annotated[list[str] | None, Parameter(name=["--colour", "--color"])] = None,
    font: str | None = None,
    heading_font: str | None = None,
    css: Path | None = None,
    preview: Path | None = None,
    collect: str | None = None,
    common: CommonOptions = COMMON,
) -> None:
    """Write the quiz as a folder that any static host serves. Answers stay on takers' devices.

    Args:
        output: The folder to write. It may hold an earlier version of the quiz.
        url: The address that the folder will have. Previews of shared links need it.
        title: The quiz's title.
        intro: The quiz's opening words.
        wording: A table of key and text that rewords or translates the quiz.
        write_wording: A table to write every key and text to, as a start for --wording.
        ask: How many questions the quiz asks.
        logo: An image for the top of the page and the saved picture.
        colour: One of paper, ink, accent, cool, heat, share, like or words, with its colour or
            colours: accent=#0055aa. Repeat it for more.
        font: A font file, or the names of installed fonts, for the text.
        heading_font: The same for the headings.
        css: A style sheet of your own, which comes last.
        preview: The image for shared links; by default, a map.
        collect: The quiz's address on a `lect serve --collect`, for consenting takers' responses.
    """
    from lect.web.quiz.page.publishing import publish_quiz

    with common.run([model, wording, logo, css, preview], tables=[write_wording]) as run:
        published = publish_quiz(
            DialectModel.load(model),
            output,
            url=url,
            title=title,
            intro=intro,
            wording=wording,
            ask=ask,
            logo=logo,
            colours=dict(pair("--colour", text, "a name, = and a colour") for text in colour or ()),
            font=font,
            heading_font=heading_font,
            css=css,
            preview=preview,
            collect=collect,
        )
        run.table(published.main_table(), write_wording)
        run.show(published)

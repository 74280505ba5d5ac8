"""The report of a trained model, a ranking of questions or a test."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from lect.core.results import Result
from lect.dialect import DialectModel, Location, Ranking
from lect.dialect.surfaces.settings import SmoothingSearch
from lect.dialect.training_summary import TrainingSummary
from lect.report.dialect import layers
from lect.report.dialect.maps import MapStyle, draw_location
from lect.report.figures import MUTED, PALETTE, drawing
from lect.report.page import Report


def result_report(subject: Result) -> Report:
    report = Report(_TITLES[type(subject)]).paragraphs(*subject.summary())
    if isinstance(subject, Ranking):
        report.figure(curve_figure(subject), _CURVE_CAPTION)
    if isinstance(subject, Location):
        report.figure(draw_location(subject), "Where the speaker is probably from.")
    for title, frame in subject.tables().items():
        report.table(frame, title)
    return report


_TITLES: dict[type, str] = {
    Location: "Where a speaker is from",
    Ranking: "The most revealing questions",
    TrainingSummary: "A dialect survey",
}
_CURVE_CAPTION = (
    "The median error of a fixed quiz, as questions are added in the order of their rank."
)


def model_report(model: DialectModel) -> Report:
    account, fitted = model.account_, model.fitted
    whole = fitted.scores[-1]
    report = (
        Report("Dialect model", model.source)
        .callouts(model.evaluation_.warnings)
        .headline(
            {
                "Median error, km": whole.median_km,
                "One guess for all, km": whole.baseline_km,
                "Inside the 80% region": whole.coverage_80,
                "Respondents": account.respondents,
            }
        )
    )
    report.paragraphs(*model.evaluation_.findings)
    report.table(account.main_table(), "Respondents who were held out, and who chose no setting.")
    report.heading("The data").paragraphs(*account.about_data())
    if (unlocated := account.unlocated()).height:
        report.table(unlocated, "Places that could not be resolved.", most=50)
    report.heading("Smoothing").paragraphs(*account.about_method())
    report.figure(
        search_figure(fitted.search),
        f"The leave-one-out log loss of {fitted.search.respondents:,} respondents' answers. Each "
        "panel varies one setting and holds the other two as chosen. Lower is better.",
    )
    report.heading("Questions").figure(curve_figure(fitted.ranking), _CURVE_CAPTION)
    report.table(
        fitted.ranking.main_table(), "What each question adds to those before it.", most=35
    )
    best = layers.question_layer(model, fitted.ranking.kept[0])
    report.figure(MapStyle().draw(model, best), "The most revealing question.")
    report.heading("Errors by place").table(
        model.evaluation_.main_table(), "Regions are named after a town."
    )
    weakness = MapStyle().draw(model, layers.weakness_layer(model))
    return report.figure(weakness, "Darker places are harder to recognise from their answers.")


def search_figure(search: SmoothingSearch) -> Figure:
    settings = {"k, respondents": search.ks, "sigma, km": search.sigmas, "alpha": search.alphas}
    with drawing(8.2, 2.9) as figure:
        panels = figure.subplots(1, 3, sharey=True)
        for axis, (panel, (name, values)) in enumerate(zip(panels, settings.items(), strict=True)):
            chosen, others = search.position[axis], np.delete(search.position, axis)
            losses = np.moveaxis(search.losses, axis, -1)[tuple(others)]
            panel.semilogx(values, losses, marker="o", ms=3)
            panel.plot(values[chosen], losses[chosen], "o", ms=8, color=PALETTE[1])
            panel.axhline(search.baseline, color=MUTED, ls="--", lw=1)
            panel.set(xlabel=name, title=f"{name.partition(',')[0]} = {values[chosen]:g}")
            narrow = values[-1] < 50 * values[0]
            panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if narrow else (1,)))
            panel.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            panel.xaxis.set_minor_formatter(NullFormatter())
        panels[0].set_ylabel("log loss")
        corner, offset = (search.alphas[0], search.baseline), (0, -12)
        panels[2].annotate(
            "overall shares", corner, offset, textcoords="offset points", color=MUTED
        )
    return figure


def curve_figure(ranking: Ranking) -> Figure:
    measured = np.flatnonzero(np.isfinite(ranking.errors))
    with drawing(7, 3.2) as figure:
        axes = figure.subplots()
        axes.plot(measured + 1, ranking.errors[measured], marker="o", ms=4)
        if ranking.keep < len(ranking.order):
            axes.axvline(
                ranking.keep, color=PALETTE[1], ls="--", lw=1, label=f"{ranking.keep} kept"
            )
            axes.legend()
        axes.set(xlabel="questions", ylabel="median error, km", ylim=(0, None), xlim=(0, None))
    return figure

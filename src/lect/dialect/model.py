"""The dialect model."""

import copy
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.core.arrays import Bools, Floats
from lect.core.errors import LectError, check_choice, listed, quoted, unknown
from lect.core.estimator import DEFAULT_SEED
from lect.core.frames import by_row_of
from lect.core.messages import muted, working
from lect.core.results import Facts, follows_input
from lect.dialect.fitted import NO_DATA_BELOW, FittedDialect
from lect.dialect.locate.location import Location
from lect.dialect.locate.locator import PRIORS, Locator
from lect.dialect.locate.quiz import choose_question
from lect.dialect.prediction import TablePredictor
from lect.dialect.ranking import Ranking
from lect.dialect.sites import SiteAnswers, cell_distances, distance_table
from lect.dialect.survey.answers import Answers, read_answers
from lect.dialect.survey.questions import Question, Questionnaire, read_questions
from lect.dialect.training_summary import TrainingSummary
from lect.geo.grid import Grid
from lect.io import PathLike, ReadOptions, Table
from lect.io.storage.modelfile import ModelFile
from lect.models.base import Model
from lect.stats.evaluation import Evaluation

_LAYOUT = ("sites", "long", "respondent", "counts", "weight")


class DialectModel(Model):
    """Maps a survey's answers, locates speakers and chooses a quiz's questions.

    Args:
        prior: Where speakers are expected from: 'respondents', 'population' or 'flat'.
        k: How many nearest respondents shape a place's shares. Chosen by leave-one-out if None.
        sigma_km: The width of their Gaussian weights. Chosen likewise.
        alpha: The smoothing pseudo-count, toward the overall shares. Chosen likewise.
        network: Whether to add a small network. By default, only where it clearly helps.
        keep_repeats: Keep answer sheets that are repeated beyond chance.
        seed: The seed of every random choice.

    Attributes:
        account_: What became of the rows and columns, the chosen settings and held-out scores.
        columns_: The survey's column for each of lat, lon, zip, place, age, gender, weight.
        pool_: The ids of the questions that the quiz may ask.
        variants_: After `fit`, each typed form with its count and the answer that it counts as.
        set_aside_: After `fit`, the row number (from 1) of each unused row, with the reason.
        unused_: After `fit`, those rows, as a table.

    Example::

        model = lect.DialectModel().fit("survey.csv")
    """

    kind = "dialect"

    def __init__(
        self,
        *,
        prior: str = "respondents",
        k: int | None = None,
        sigma_km: float | None = None,
        alpha: float | None = None,
        network: bool | None = None,
        keep_repeats: bool = False,
        seed: int = DEFAULT_SEED,
    ) -> None:
        self.prior, self.k, self.sigma_km, self.alpha = prior, k, sigma_km, alpha
        self.network, self.keep_repeats, self.seed = network, keep_repeats, seed

    @follows_input
    def fit(
        self,
        survey: Any,
        y: Any = None,
        *,
        lat: str | None = None,
        lon: str | None = None,
        zip: str | None = None,
        place: str | None = None,
        country: str | None = None,
        questions: Any = None,
        age: str | None = None,
        gender: str | None = None,
        ignore: Sequence[str] | str = (),
        source: str | None = None,
        sites: Any = None,
        long: Sequence[str] | str | None = None,
        respondent: str | None = None,
        counts: Any = None,
        weight: str | None = None,
        ratings: Sequence[str] | str = (),
        transcribed: bool | None = None,
        variants: Any = None,
        options: ReadOptions | None = None,
    ) -> Self:
        """Learn from a survey: wide or long, counts by place, a Gabmap table or a CLDF dataset.

        Args:
            survey: A file or frame. With no place column named, lat and lon, zip and town are used.
            y: Rows of latitude and longitude, if the survey doesn't hold them.
            lat: The column of latitudes.
            lon: The column of longitudes.
            zip: The column of US ZIP codes.
            place: The column of town names. Columns named county, state or country add to it.
            country: The country of the towns and postcodes; by default, the one that fits best.
            questions: A file or frame of question_id, question, answer_code and answer.
            age: The column of ages or age groups.
            gender: The column of genders.
            ignore: Columns that are not questions.
            source: The credit for maps and pages; by default, a constant column named source.
            sites: The coordinates of the survey's places or postcodes: a table, KML or GeoJSON.
            long: In a table with a row per answer, the columns of the question and the answer.
            respondent: In a long table, the column that tells respondents apart.
            counts: Columns of counts or percentages by place, as `{"drink": ["pop", "soda"]}`.
                In a long table, the one column of counts.
            weight: The column of survey weights; beside `counts`, of each place's respondents.
            ratings: The columns whose answers are steps of a scale, or 'all'.
            transcribed: Whether answers are phonetic forms. By default, their signs decide.
            variants: An edited `variants_`, which says what each form counts as.
            options: How to read the survey's file.

        Returns:
            The model, with its held-out scores in `evaluation_`.

        Example::

            model.fit("survey.csv", zip="ZIP", questions="questions.csv")
        """
        from lect.dialect.layouts.arrange import Layout, arrange
        from lect.dialect.survey import places, respondents
        from lect.dialect.survey.screening import screen
        from lect.dialect.survey.variants import read_groupings
        from lect.dialect.training import DialectSettings, train

        self._check_settings()
        layout = Layout(sites, long, respondent, counts, weight).with_sites_read()
        reading = respondents.Reading(
            None if questions is None else read_questions(questions),
            [ignore] if isinstance(ignore, str) else list(ignore),
            country,
            self.keep_repeats,
            layout.sites,
            [ratings] if isinstance(ratings, str) else list(ratings),
            transcribed,
            {} if variants is None else read_groupings(variants),
        )
        named = {"lat": lat, "lon": lon, "zip": zip, "place": place}
        hints = [*named.values(), age, gender, weight, *reading.ignore]
        table = arrange(
            survey, layout, named, hints, options, [q.id for q in reading.listing or []]
        )
        table, named = places.with_coordinates(table, named, y)
        columns = places.place_columns(table, named, layout.sites)
        about = {
            "age": age,
            "gender": gender,
            "weight": None if "counted" in table.details else weight,
        }
        columns |= {role: table.find(name) for role, name in about.items() if name}
        with working("Reading the survey"):
            found = respondents.read_survey(table, columns, reading)
        source = respondents.stated_source(table) if source is None else source
        with working("Laying out the map"):
            grid, reason = screen(found)
        used, unused = np.flatnonzero(reason == ""), np.flatnonzero(reason != "")
        left_over = table.with_frame(table.frame[unused])
        del table  # a large survey's cells take more memory than all that follows

        plan = DialectSettings(
            (self.k, self.sigma_km, self.alpha), self.network, self.prior, self.seed
        )
        with working("Training"):
            fitted = train(found, used, grid, plan)

        self.set_aside_ = pl.DataFrame({"row": unused + 1, "reason": reason[unused]})
        self.unused_, self.variants_ = left_over, found.variants
        self.columns_, self.country_, self._evaluation = columns, country, None
        if sites is not None and "lat" not in columns:
            self.columns_["sites"] = Path(layout.sites.source).name
        self.pool_ = [question.id for question in found.questionnaire]
        self.fitted_ = fitted
        self.account_ = TrainingSummary(
            fitted,
            len(used),
            dict(sorted(Counter(reason[unused].tolist()).items())),
            found.roles.others,
            source,
            found.places.unresolved,
            found.places.ambiguous,
            found.places.areas,
        )
        return self

    def _check_settings(self) -> None:
        check_choice("prior", self.prior, PRIORS)
        if self.k is not None:
            _check_count("k", self.k)
        for name, value in (("sigma", self.sigma_km), ("alpha", self.alpha)):
            if value is not None and not (isinstance(value, Real) and 1e-6 <= value <= 1e9):
                raise LectError(f"{name} must be a number above 0, not {quoted(value)}.")

    @property
    def fitted(self) -> FittedDialect:
        self._check_fitted()
        return self.fitted_

    @property
    def questions(self) -> Questionnaire:
        """The questions, by position or id, with their wording and answers."""
        return self.fitted.locator.surfaces.questionnaire

    @property
    def grid(self) -> Grid:
        """The map's cells and outlines. Every array by cell follows its order."""
        return self.fitted.locator.grid

    @property
    def source(self) -> str:
        """The survey's credit, to show with anything made from it."""
        self._check_fitted()
        return self.account_.source

    @property
    def groups(self) -> dict[str, list[str]]:
        """The groups of age and gender, if the survey has them."""
        return {effect.trait.name: effect.trait.groups for effect in self.fitted.effects}

    def locate(
        self,
        answers: Answers,
        *,
        age: Any = None,
        gender: Any = None,
        prior: str | None = None,
        cities: int = 3,
    ) -> Location:
        """Estimate where one speaker is from.

        Args:
            answers: From a question's id or wording to an answer's code or wording, a write-in, a
                list of those, or None for a skip.
            age: An age or age group, for a model that knows of ages.
            gender: A gender, likewise.
            prior: Another prior than the model's.
            cities: How many cities to name.

        Returns:
            The best guess, its 80% region, the nearest cities and the answers behind it.

        Example::

            model.locate({"drink": "pop"}).place  # or model.explain
        """
        _check_count("cities", cities)
        sheet = read_answers(self.questions, answers, self.fitted.counts > 0)[0]
        return Location(self._locator(age, gender, prior), sheet, cities, self.source)

    explain = locate

    def next_question(
        self,
        answers: Answers,
        *,
        seed: int | None = None,
        stop_at: float | None = None,
        within_km: float | None = None,
        age: Any = None,
        gender: Any = None,
        prior: str | None = None,
    ) -> Question | None:
        """Choose the question of the pool with the greatest expected information gain.

        Args:
            answers: The answers so far, as for `locate`. Skipped questions aren't asked again.
            seed: A taker's own number, which varies the choice among nearly as good questions.
            stop_at: Stop once the chance of one place, give or take `within_km`, is this high.
            within_km: By default, a twenty-fifth of the map's diagonal.
            age: An age or age group, for a model that knows of ages.
            gender: A gender, likewise.
            prior: Another prior than the model's.

        Returns:
            The question, or None when the quiz is over.

        Example::

            model.next_question({"drink": "pop"}).text
        """
        sheet, asked = read_answers(self.questions, answers, self.fitted.counts > 0)
        locator = self._locator(age, gender, prior)
        position = choose_question(locator, sheet, self._pool & ~asked, seed, stop_at, within_km)
        return None if position is None else self.questions[position]

    @property
    def _pool(self) -> Bools:
        pool = set(self.pool_)
        return np.array([question.id in pool for question in self.questions])

    def _locator(self, age: Any, gender: Any, prior: str | None) -> Locator:
        given = {"age": age, "gender": gender}
        groups = [
            effect.trait.code(given[effect.trait.name]) if effect.used else -1
            for effect in self.fitted.effects
        ]
        return self.fitted.locator.adapted(np.array(groups, np.int32), prior)

    def shares(self, question: str, *, age: Any = None, gender: Any = None) -> Floats:
        """Map a question's answers.

        Args:
            question: A question's id or wording.
            age: An age or age group, for a model that knows of ages.
            gender: A gender, likewise.

        Returns:
            An array of shares, with a row for each answer and a column for each cell of `grid`.

        Example::

            model.shares("drink", age=25)
        """
        span = self.questions.span(self.questions.position(question))
        shares = np.exp(self.fitted.locator.surfaces.log_shares[span], dtype=float)
        effects = {effect.trait.name: effect for effect in self.fitted.effects}
        for name, value in (("age", age), ("gender", gender)):
            if value is None:
                continue
            if name not in effects:
                raise LectError(f"This model knows nothing of {name}. Train it with <<{name}>>.")
            with muted():
                group = effects[name].trait.code(value)
            if group < 0:
                raise unknown(f"{name} group", value, effects[name].trait.groups)
            shares *= effects[name].tilt[group, span, None]
        return np.asarray(shares / shares.sum(axis=0))

    def surface(self, question: str, answer: Any, *, age: Any = None, gender: Any = None) -> Floats:
        """Map one answer.

        Args:
            question: A question's id or wording.
            answer: An answer's code or wording.
            age: An age or age group, for a model that knows of ages.
            gender: A gender, likewise.

        Returns:
            The share of people who give it, in each cell of `grid`.

        Example::

            model.surface("drink", "pop")
        """
        shares = self.shares(question, age=age, gender=gender)
        return np.asarray(shares[self.questions[question].index(answer)])

    def opacity(self, question: str | None = None) -> Floats:
        """Say where the estimates rest on few respondents.

        Args:
            question: A question's id or wording; by default, all of them.

        Returns:
            For each cell, 1 where there are respondents enough, and less where a map should fade.

        Example::

            model.opacity("drink")
        """
        return self.fitted.opacity(None if question is None else self.questions.position(question))

    def predict(
        self,
        data: Any,
        *,
        ask: int | None = None,
        prior: str | None = None,
        options: ReadOptions | None = None,
        **columns: str | None,
    ) -> Any:
        """Locate each row of a table.

        Args:
            data: A file or frame with a column per question.
            ask: Replay the adaptive quiz of this length against each row.
            prior: Another prior than the model's.
            options: How to read a file.
            columns: `age=` and `gender=`, for columns that are not named as in the survey.

        Returns:
            A frame with predicted_lat, predicted_lon, predicted_place, region_km2 and
            answers_used. A row with no known answer gets no prediction.

        Example::

            model.predict("speakers.csv")
        """
        return by_row_of(data, self._applied(ask, prior, options, columns).predict(data))

    def predict_table(
        self, data: Any, *, options: ReadOptions | None = None, **settings: Any
    ) -> Any:
        """Locate each row of a table, and keep its columns.

        Args:
            data: A file or frame with a column per question.
            options: How to read a file.
            settings: Those of `predict`.

        Returns:
            The rows as they came, with the columns of `predict` after them.

        Example::

            model.predict_table("speakers.csv", ask=12)
        """
        return self._predict_table(data, [q.id for q in self.questions], options, **settings)

    def _new_columns(self, table: Table, **settings: Any) -> pl.DataFrame:
        predicted: pl.DataFrame = self.predict(table, **settings)
        return predicted

    def predict_files(
        self,
        sources: Sequence[PathLike],
        output: PathLike,
        *,
        options: ReadOptions | None = None,
        **settings: Any,
    ) -> int:
        """Do as `predict_table` for files of any size, in constant memory.

        Args:
            sources: The files.
            output: The table to write.
            options: How to read the files.
            settings: Those of `predict`.

        Returns:
            The number of rows.

        Example::

            model.predict_files(["speakers.csv"], "located.csv")
        """
        ids = [question.id for question in self.questions]
        return self._predict_files(sources, output, ids, options, **settings)

    @follows_input
    def test(
        self,
        data: Any,
        y: Any = None,
        *,
        ask: int | None = None,
        prior: str | None = None,
        options: ReadOptions | None = None,
        **columns: Any,
    ) -> Evaluation:
        """Score the model on respondents whose places are known.

        Args:
            data: A file or frame.
            y: Rows of latitude and longitude, if `data` doesn't hold them.
            ask: Replay the adaptive quiz of this length against each row.
            prior: Another prior than the model's.
            options: How to read a file.
            columns: `lat=`, `lon=`, `zip=`, `place=`, `age=` and `gender=`, for columns that are
                not named as in the survey; and `sites=`, `long=`, `respondent=` and `counts=`, as
                for `fit`.

        Returns:
            The median and mean error, and how often the 80% region holds the true place.

        Example::

            model.test("held_out.csv", ask=25)
        """
        score = self._applied(ask, prior, options, columns).test(data, y, self.seed)
        return score.evaluation(self.source)

    def score(self, data: Any, y: Any = None) -> float:
        """Score in the way that scikit-learn's searches expect.

        Args:
            data: A file or frame.
            y: Rows of latitude and longitude, if `data` doesn't hold them.

        Returns:
            Minus the median error in kilometres.

        Example::

            model.score("held_out.csv")
        """
        return -self.test(data, y).scores.overall["median_km"].value

    def _evaluate(self) -> Evaluation:
        return self.fitted.evaluation(self.source)

    def _applied(
        self, ask: int | None, prior: str | None, options: ReadOptions | None, named: dict[str, Any]
    ) -> TablePredictor:
        if ask is not None:
            _check_count("<<ask>>", ask)
        layout = {name: value for name, value in named.items() if name in _LAYOUT}
        named = {role: name for role, name in named.items() if role not in _LAYOUT}
        for role in named:
            check_choice("column role", role, ("lat", "lon", "zip", "place", "age", "gender"))
        locator = self.fitted.locator
        fitted = (
            self.fitted
            if prior is None
            else replace(self.fitted, locator=locator.with_prior(prior))
        )
        given = {role: name for role, name in named.items() if name is not None}
        return TablePredictor(
            fitted, self.columns_, given, self.country_, self._pool, ask, options, layout
        )

    def site_answers(
        self, survey: Any, *, options: ReadOptions | None = None, **columns: Any
    ) -> SiteAnswers:
        """Read a survey's raw answers by place, which the model itself doesn't hold.

        Args:
            survey: A file or frame, such as the one that trained the model.
            options: How to read a file.
            columns: As for `test`.

        Returns:
            The sites, for `write_map(sites=...)` and `write_atlas(sites=...)`. Their `distances()`
            are a place-by-place table.

        Example::

            model.site_answers("atlas.txt", sites="atlas.kml").distances()
        """
        return self._applied(None, None, options, columns).sites(survey)

    def area_shares(
        self,
        areas: PathLike = "states",
        questions: Sequence[str] | str = (),
        *,
        age: Any = None,
        gender: Any = None,
    ) -> pl.DataFrame:
        """Give each answer's share in each of some polygons, as Datawrapper or QGIS takes it.

        Args:
            areas: 'states' of the US, 'countries', or a file of polygons.
            questions: Their ids or wordings; by default all.
            age: An age or age group, for a model that knows of ages.
            gender: A gender, likewise.

        Returns:
            A row per area on the map: its properties, its dialect region, and for each question
            the shares and the commonest answer. They are null where respondents are too few.

        Example::

            model.area_shares("states", "drink")
        """
        from lect.dialect.areas import area_shares

        return area_shares(self, areas, questions, age=age, gender=gender).properties

    def distances(self) -> pl.DataFrame:
        """Measure how differently the map's towns answer, by their smoothed shares.

        Returns:
            A square table of distances from 0 to 1. `site_answers` has those of a survey's sites.

        Example::

            model.distances().write_csv("distances.csv")
        """
        grid, surfaces = self.grid, self.fitted.locator.surfaces
        known = np.flatnonzero(self.opacity()[grid.city_cell] >= NO_DATA_BELOW)
        apart = cell_distances(self.questions, surfaces.log_shares[:, grid.city_cell[known]])
        return distance_table([grid.cities[city] for city in known], apart)

    def rank_questions(
        self, keep: int | None = None, data: Any = None, options: ReadOptions | None = None
    ) -> Ranking:
        """Rank the questions by what each adds to those before it.

        Args:
            keep: How many to keep; by default all.
            data: Other respondents to measure the error on, in place of training's held-out ones.
            options: How to read a file.

        Returns:
            The questions in order, with the median error at each length.

        Example::

            model.rank_questions(15).kept
        """
        ranking = replace(self.fitted.ranking, source=self.source)
        if keep is not None:
            _check_count("<<keep>>", keep)
            ranking = replace(ranking, keep=min(keep, ranking.keep))
        return (
            ranking if data is None else self._applied(None, None, options, {}).curve(data, ranking)
        )

    def with_pool(self, questions: Sequence[str]) -> Self:
        """Limit the quiz to some questions.

        Args:
            questions: Their ids or wordings.

        Returns:
            A copy of the model. It still locates from any question.

        Example::

            model.with_pool(model.rank_questions(15).kept)
        """
        if isinstance(questions, str) or not len(questions):
            raise LectError("A pool needs a list of one question or more.")
        pooled = copy.copy(self)
        pooled.pool_ = list(dict.fromkeys(self.questions[name].id for name in questions))
        return pooled

    def describe(self) -> Facts:
        fitted = self.fitted
        facts = {
            "kind": self.kind,
            "source": self.source or None,
            "respondents": self.account_.respondents,
            "questions": len(self.questions),
            "quiz_pool": len(self.pool_),
            "columns": self.columns_,
            "cells": len(self.grid),
            "cell_km": self.grid.cell_km,
            **asdict(fitted.search.best),
            "prior": fitted.locator.prior,
            "network": fitted.locator.network is not None,
            "adjusts_for": [effect.trait.name for effect in fitted.effects if effect.used] or None,
            "median_km": fitted.scores[-1].median_km.value,
            "holds": "no respondent's row. It has smoothed answer shares and respondent counts by "
            "cell, which can show the answers of someone who is alone in a wide area; the wording "
            "of write-ins that three people or more gave, and of transcribed variants; and short "
            "hashes of rarer ones, which can confirm a guess. E-mail addresses and long numbers "
            "are left out",
        }
        return Facts(f"A dialect model: {listed(self.pool_, 4)}", facts)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle, like a model file, leaves the respondents' own words behind."""
        private = ("unused_", "variants_")
        return {name: v for name, v in super().__getstate__().items() if name not in private}

    def _store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        metadata, arrays = self.fitted.store()
        names = ("respondents", "set_aside", "other_columns", "source")
        return metadata | {
            "settings": self.get_params(),
            "account": {name: getattr(self.account_, name) for name in names},
            "columns": self.columns_,
            "country": self.country_,
            "pool": self.pool_,
        }, arrays

    @classmethod
    def _restore(cls, stored: ModelFile) -> Self:
        metadata = stored.metadata
        model = cls(**metadata["settings"])
        model.fitted_ = FittedDialect.restore(stored)
        model.account_ = TrainingSummary(model.fitted_, **metadata["account"])
        model.columns_, model.country_ = dict(metadata["columns"]), metadata["country"]
        model.pool_ = list(metadata["pool"])
        ids = {question.id for question in model.questions}
        stored.require(set(model.pool_) <= ids, "its pool has unknown questions")
        return model


def _check_count(name: str, value: object) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        raise LectError(f"{name} must be a whole number of 1 or more, not {quoted(value)}.")

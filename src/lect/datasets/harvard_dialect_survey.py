"""The Harvard Dialect Survey, downloaded on request. It states no licence."""

from pathlib import Path

import polars as pl

from lect.core.errors import LectError, import_extra
from lect.core.messages import note, progress
from lect.datasets.simulated_dialect_survey import SurveyData
from lect.io.paths import PathLike
from lect.io.tables.frames import from_memory
from lect.io.tables.r_data import read_r_objects

SOURCE = "Harvard Dialect Survey (Vaux and Golder 2003)"
ADDRESS = (
    "https://raw.githubusercontent.com/jhaberstroh/STAT215A/"
    "36175f1d251cf1d077eb0df0eeba228675e0e1c8/Lab2/"
)
HASHES = {
    "ling.RData": "9bb250629c9b5972cc086009a49c36595cd07a94e4494a5da708bac05bc00aac",
    "question_data.RData": "d4b2a4bf3c0eec5cc00dd70e05d984a295533ec173693f9b22b5cbc86474a8ae",
}


def load_harvard_dialect_survey(
    folder: PathLike | None = None, address: str = ADDRESS
) -> SurveyData:
    """47,471 people's answers to 67 questions, as published, faulty copies included.

    Args:
        folder: Where to keep the two files (2 MB); by default, the user's cache folder.
        address: Where to download them from. Their hashes are checked, wherever that is.

    Returns:
        The tables `responses` and `questions`.

    Example::

        survey = lect.datasets.load_harvard_dialect_survey()
    """
    import_extra("rdata", "stats", "Reading the Harvard survey")
    answers, wordings = (read_r_objects(_fetch(name, folder, address)) for name in HASHES)
    note(
        f"This is the {SOURCE}. It states no licence, so ask its authors before you publish the "
        "data or a model trained on it."
    )
    listing = [
        (f"Q{number:03}", str(text).strip(), code, str(answer).strip())
        for number, text in zip(
            map(int, wordings["quest.use"]["qnum"]), wordings["quest.use"]["quest"], strict=True
        )
        for code, answer in enumerate(wordings["all.ans"][str(number)]["ans"], 1)
    ]
    questions = pl.DataFrame(
        listing, ["question_id", "question", "answer_code", "answer"], orient="row"
    )
    responses = from_memory(answers["ling.data"]).frame.select(
        pl.col("ID").alias("id"),
        pl.lit(SOURCE).alias("source"),
        pl.col("CITY", "STATE").cast(pl.String).name.to_lowercase(),
        pl.col("ZIP").cast(pl.String).str.zfill(5).alias("zip"),
        "lat",
        pl.col("long").alias("lon"),
        pl.col(r"^Q\d+$").replace(0, None),
    )
    return SurveyData(responses, questions)


def _fetch(name: str, folder: PathLike | None, address: str) -> Path:
    pooch = import_extra("pooch", "stats", "Downloading the survey")
    url, kept = f"{address.rstrip('/')}/{name}", folder or pooch.os_cache("lect")
    try:
        with progress(f"Downloading {name}"):
            return Path(pooch.retrieve(url, f"sha256:{HASHES[name]}", name, kept))
    except ValueError as error:
        raise LectError(
            f"{url} is not the expected file: its hash differs. Try another address."
        ) from error
    except OSError as error:
        raise LectError(
            f"Could not download {url} ({type(error).__name__}). Check the connection, or put the "
            f"file in {kept} yourself."
        ) from error

"""Publishing the quiz as a folder for any static host."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import polars as pl

from lect.core.errors import LectError, listed, quoted
from lect.core.messages import note, working
from lect.core.results import Result
from lect.dialect import DialectModel
from lect.io.paths import PathLike, scratch_folder
from lect.web.guards import POLICY
from lect.web.quiz.page.look import make_look
from lect.web.quiz.page.rendering import STATIC, QuizPage, scripts
from lect.web.quiz.steps import Quiz

_MANIFEST = "lect-files.json"
_ADDRESS = re.compile(r"(https?://(?:\[[0-9a-fA-F:]+\]|[\w.-]+)(?::\d+)?)(/[^\s?#\"'<>]*)?")
_OWN_FILE = re.compile(r"(static/)?[\w-]+\.\w+")
_PREVIEW_PIXELS, _DPI = (1200, 630), 150


@dataclass(frozen=True, repr=False)
class PublishedQuiz(Result):
    """What `publish_quiz` wrote. `to_frame()` gives every key and text, to reword or translate.

    Attributes:
        folder: The folder to upload.
        files: Each file's size in bytes.
        embed: The HTML that puts the quiz in another page.
    """

    folder: Path
    files: dict[str, int]
    embed: str
    collect: str | None
    origin: str | None
    _wording: pl.DataFrame

    @property
    def download_bytes(self) -> int:
        """What one taker fetches, if the host compresses nothing."""
        unfetched = ("preview-", "embed.js", _MANIFEST)
        return sum(size for name, size in self.files.items() if not name.startswith(unfetched))

    def main_table(self) -> pl.DataFrame:
        return self._wording

    def tables(self) -> dict[str, pl.DataFrame]:
        return {}

    def to_dict(self) -> dict[str, Any]:
        names = ("files", "download_bytes", "embed", "collect")
        return {"folder": str(self.folder), **{name: getattr(self, name) for name in names}}

    def summary(self) -> list[str]:
        site = self.origin or "https://YOUR-SITE"
        return [
            f"Published the quiz in {self.folder}. A taker downloads "
            f"{self.download_bytes / 1e6:.1f} MB at most.",
            f"Consenting takers' responses go to {self.collect}. Start that server with "
            f"`lect serve MODEL --collect responses.db --allow-origin {site}`."
            if self.collect
            else "Answers never leave the taker's device.",
            f"To try it: python -m http.server --bind 127.0.0.1 --directory {self.folder}",
            f"To put it in an article: {self.embed}",
        ]


def publish_quiz(
    model: DialectModel,
    folder: PathLike,
    *,
    url: str | None = None,
    title: str | None = None,
    intro: str | None = None,
    wording: PathLike | None = None,
    ask: int = 25,
    logo: PathLike | None = None,
    colours: Mapping[str, str] | None = None,
    font: PathLike | None = None,
    heading_font: PathLike | None = None,
    css: PathLike | None = None,
    preview: PathLike | None = None,
    collect: str | None = None,
) -> PublishedQuiz:
    """Write the quiz as a static site, which runs wholly in the browser.

    Args:
        model: A fitted `DialectModel`.
        folder: Where to write. An earlier version's files are replaced, and others stay.
        url: The address that the folder will have. Previews of shared links need it.
        title: The quiz's title.
        intro: Its opening words.
        wording: A table of key and text that rewords or translates it.
        ask: How many questions it asks.
        logo: An image for the top of the page and the saved picture.
        colours: A colour for paper, ink, accent or cool; several for heat, share, like or words.
        font: A font file, or the names of installed fonts, for the text.
        heading_font: The same for the headings.
        css: A style sheet of your own, which comes last.
        preview: The image for shared links; by default, a map.
        collect: The quiz's address on a `lect serve --collect`, for consenting takers' responses.

    Returns:
        The files, the HTML for an iframe, and the table of wording.

    Example::

        lect.publish_quiz(model, "site", title="How y'all talk", colours={"accent": "#0055aa"})
    """
    if ask < 1:
        raise LectError("<<ask>> must be above 0.")
    origin, url = _address("url", url, "https://example.org/quiz/")
    collector, collect = _address("collect", collect, "https://collect.example.org/words/")
    if collector and collect == f"{collector}/":
        raise LectError(
            f"<<collect>> needs the quiz's own address on that server, as {collect}words/ "
            "for words.lect."
        )
    if collector and collector.startswith("http:") and (origin or "").startswith("https:"):
        raise LectError(
            "Browsers don't let an https page post to http. Give <<collect>> with https."
        )
    look = make_look(logo, preview, colours, font, heading_font, css)
    if model.fitted.is_noise:
        note("The survey's answers show no relation to place, so this quiz's guesses are chance.")
    with working("Preparing the quiz"):
        quiz = Quiz(model, ask, table=wording, title=title, intro=intro)
        look.preview = (url or "") + (look.preview or look.add("preview", ".png", _cover(quiz)))
        policy = POLICY.replace(
            "connect-src 'self'", f"connect-src 'self' {collector or ''}".strip()
        )
        page = QuizPage(quiz, look, collect, policy).html()
    if url is None:
        note("Most sites show a shared link's picture only if its address is whole. Give <<url>>.")
    assets = [*scripts(), "lect.css", "quiz.css", "mark.svg"]
    files = {f"static/{name}": (STATIC / name).read_bytes() for name in assets}
    files |= look.files | {"embed.js": (STATIC / "embed.js").read_bytes(), "index.html": page}
    _write(Path(folder), files)
    base = escape(url or "https://YOUR-SITE/FOLDER/")
    embed = (
        f'<iframe src="{base}" title="{escape(quiz.wording.say("title"))}" style="width:100%;'
        'height:640px;border:0" allow="clipboard-write; web-share"></iframe>'
        f'<script src="{base}embed.js" async></script>'
    )
    sizes = {name: len(content) for name, content in files.items()}
    return PublishedQuiz(Path(folder), sizes, embed, collect, origin, quiz.wording.to_frame())


def _address(name: str, given: str | None, example: str) -> tuple[str | None, str | None]:
    """Its origin, and itself as a folder."""
    if given is None:
        return None, None
    if not (found := _ADDRESS.fullmatch(given.strip())):
        raise LectError(f"<<{name}>> takes a whole address, as {example}, not {quoted(given)}.")
    return found[1], found[0].removesuffix("index.html").rstrip("/") + "/"


def _cover(quiz: Quiz) -> bytes:
    from lect.report.dialect.drawing import draw_bare
    from lect.report.dialect.layers import question_layer
    from lect.report.dialect.view import data_view
    from lect.report.figures import render

    model, (width, height) = quiz.model, _PREVIEW_PIXELS
    layer, view = (
        question_layer(model, quiz.maps.cover["question"]),
        data_view(model.grid, model.opacity()),
    )
    return render(draw_bare(model.grid, layer, view, width / _DPI, height / _DPI), "png", _DPI)


def _write(folder: Path, files: dict[str, bytes]) -> None:
    """Replace only what an earlier run wrote. The page comes last, once its files are there."""
    if not folder.resolve().parent.is_dir() or folder.is_file():
        raise LectError(f"Can't make the folder {folder}. Name one inside a folder that exists.")
    earlier = _earlier_files(folder)
    if foreign := [name for name in files if name not in earlier and (folder / name).exists()]:
        raise LectError(
            f"{folder} has {listed(foreign, 3)}, which lect didn't write. Name another folder."
        )
    listing = {_MANIFEST: json.dumps(sorted(files), indent=0).encode()}
    try:
        (folder / "static").mkdir(parents=True, exist_ok=True)
        with scratch_folder(folder) as scratch:
            (scratch / "static").mkdir()
            for name, content in (listing | files).items():
                (scratch / name).write_bytes(content)
            for name in listing | files:
                (scratch / name).replace(folder / name)
        for name in earlier - files.keys():
            (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise LectError(f"Could not write {folder}: {error.strerror or error}.") from error


def _earlier_files(folder: Path) -> set[str]:
    try:
        return set(filter(_OWN_FILE.fullmatch, json.loads((folder / _MANIFEST).read_bytes())))
    except (OSError, ValueError, TypeError):
        return set()

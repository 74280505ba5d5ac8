from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter


@Parameter(name="*", group="Hosting")
@dataclass(frozen=True, kw_only=True)
class HostingOptions:
    port: int | None = None
    """The port to listen on: 8000 if it is free. 0 takes any."""
    host: str = "127.0.0.1"
    """The address to listen on. 0.0.0.0 lets other machines in."""
    allow_host: Annotated[list[str] | None, Parameter(consume_multiple=False)] = None
    """A public name of this server, as behind a proxy. Repeatable."""
    allow_origin: Annotated[list[str] | None, Parameter(consume_multiple=False)] = None
    """A site, such as https://example.org, whose pages may call the JSON routes. Repeatable."""
    trust_proxy: Annotated[list[str] | None, Parameter(consume_multiple=False)] = None
    """The address or network of a proxy that is not on loopback, as in Docker. Repeatable."""
    rate: float = 50
    """The requests a second that one address may make, once other machines are let in."""
    no_open: bool = False
    """Don't open a browser."""

    def serve(self, sources: Sequence[Path], **options: Any) -> None:
        from lect.web import run_server

        run_server(sources, self.settings(**options), browse=not self.no_open)

    def settings(self, **options: Any) -> Any:
        from lect.web import Settings

        return Settings(
            host=self.host,
            port=self.port,
            allow_host=tuple(self.allow_host or ()),
            allow_origin=tuple(self.allow_origin or ()),
            trust_proxy=tuple(self.trust_proxy or ()),
            rate=self.rate,
            **options,
        )


HOSTING = HostingOptions()


def serve(
    *models: Path,
    collect: Path | None = None,
    title: str | None = None,
    intro: str | None = None,
    wording: Path | None = None,
    ask: int = 25,
    learn: Path | None = None,
    show_examples: bool = False,
    hosting: HostingOptions = HOSTING,
) -> None:
    """Show models as web pages and a JSON API.

    Args:
        models: Model files, a questions file for a pilot survey, or a coding round.
        collect: A database, such as responses.db, for the answers of quiz takers who consent.
        title: The quiz's title.
        intro: The quiz's opening words.
        wording: A table of key and text that rewords or translates the quiz. The home page
            links to one to start from.
        ask: How many questions the quiz asks.
        learn: A folder for typing profiles. Each browser may then have its own.
        show_examples: Show nearest examples and donors, which are your training data, to other
            machines too.
    """
    quiz = {"collect": collect, "title": title, "intro": intro, "wording": wording, "ask": ask}
    hosting.serve(models, learn=learn, show_examples=show_examples, **quiz)

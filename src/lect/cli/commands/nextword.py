from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import polars as pl
from cyclopts import App, Parameter

from lect.cli.common import COMMON, CommonOptions, OptionalOutputPath, OutputPath, number_list
from lect.cli.options import ModelOutput, ModelPath, OptionalTextColumn, ReportPath
from lect.core.errors import LectError, counted, quoted
from lect.core.messages import note
from lect.core.results import Facts
from lect.io.paths import existing, read_text
from lect.nextword import NextWordModel, Profile, compare_next_word_models
from lect.nextword.comparison import ORDERS, SAMPLES
from lect.nextword.model import METHODS, STUPID_BACKOFF
from lect.nextword.ngrams.sources import read_lines
from lect.nextword.profile.entries import MOST_ENTRIES, Entry, checked

app = App(name="nextword", help="Predict the next word.")

Method = Literal["kneser-ney", "stupid-backoff"]
Typed = Annotated[str, Parameter(allow_leading_hyphen=True, help="Everything before the cursor.")]
Count = Annotated[int, Parameter(name="-n", help="How many words.")]
MixedProfile = Annotated[Path | None, Parameter(help="A writer's profile to mix in.")]
Offensive = Annotated[bool, Parameter(help="Offer obscenities, and completions toward harm.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class BlockingOptions:
    blocklist: Path | None = None
    """A file of words never to suggest, separated by spaces, commas or lines."""
    allow_slurs: bool = False
    """Suggest slurs like any other word."""
    allow_offensive: bool = False
    """Suggest obscenities, and completions toward self-harm or violence."""

    def settings(self) -> dict[str, Any]:
        listed = read_text(self.blocklist) if self.blocklist else ""
        words = listed.translate(str.maketrans(',;"', "   ")).split()
        return {
            "block": words,
            "allow_slurs": self.allow_slurs,
            "allow_offensive": self.allow_offensive,
        }


BLOCKING = BlockingOptions()


class _Suggested(Facts):
    """Prints a word to a line, for scripts."""

    def summary(self) -> list[str]:
        return list(self.facts["suggestions"])


def _open(profile: Path | None) -> AbstractContextManager[Profile | None]:
    return nullcontext() if profile is None else Profile(existing(profile))


def _load(path: Path, allow_offensive: bool) -> NextWordModel:
    model = NextWordModel.load(path)
    return model.set_params(allow_offensive=True) if allow_offensive else model


def _required(what: str, items: tuple[Any, ...]) -> tuple[Any, ...]:
    if not items:
        raise LectError(f"Name at least one {what}.")
    return items


@app.command(sort_key=0)
def train(
    *files: Path,
    output: ModelOutput,
    text: OptionalTextColumn = None,
    pretrained: bool = False,
    language_model: str | None = None,
    method: Method = "kneser-ney",
    order: int = 4,
    sample: float = 1.0,
    min_count: int = 1,
    max_size: float = 50.0,
    memory: float = 400.0,
    no_mix: bool = False,
    words_only: bool = False,
    blocking: BlockingOptions = BLOCKING,
    report: ReportPath = None,
    common: CommonOptions = COMMON,
) -> None:
    """Train a model on text files, folders or a table's column.

    Args:
        files: The text to learn from. Each line is a text of its own.
        pretrained: Mix in a small English language model, downloaded once. It needs no files.
        language_model: A hub name or folder, for another model than SmolLM2-135M.
        method: How counts become scores.
        order: The longest n-gram, from 2 to 6.
        sample: The share of lines to learn from.
        min_count: Drop words and n-grams that occur less often than this.
        max_size: Drop the rarest n-grams until the file has at most this many megabytes.
        memory: Megabytes for counting. It never changes a result.
        no_mix: Use the n-grams alone, without word classes and recent words.
        words_only: Ignore punctuation and emoji.
    """
    with common.run([*files, blocking.blocklist], [output], report=report) as run:
        model = NextWordModel(
            method,
            order,
            sample=sample,
            min_count=min_count,
            max_size=max_size,
            mix=not no_mix,
            punctuation=not words_only,
            pretrained=language_model or pretrained,
            memory=memory,
            seed=common.seed,
            **blocking.settings(),
        )
        if not model.pretrained:
            _required("file of text, or use --pretrained alone", files)
        model.fit(list(map(existing, files)) or None, text=text, options=common.reading).save(
            output
        )
        run.report(model, report)
        run.show(model.describe())


@app.command(sort_key=1)
def test(
    model: ModelPath,
    /,
    *files: Path,
    learn: bool = False,
    profile: Path | None = None,
    text: OptionalTextColumn = None,
    report: ReportPath = None,
    common: CommonOptions = COMMON,
) -> None:
    """Type a text with a model, and measure its accuracy, keystroke savings and speed.

    Args:
        files: Text that the model hasn't learned from.
        learn: Score each word and then learn it, as a profile does while its writer types.
        profile: A profile to start from. It is not changed.
    """
    with common.run([model, profile, *files], report=report) as run, _open(profile) as own:
        scores = NextWordModel.load(model).test(
            _required("file of text", files),
            learn=learn,
            profile=own,
            text=text,
            options=common.reading,
        )
        run.report(scores, report)
        run.show(scores)


@app.command(sort_key=2)
def predict(
    model: ModelPath,
    text: Typed,
    /,
    *,
    n: Count = 3,
    profile: MixedProfile = None,
    allow_offensive: Offensive = False,
    common: CommonOptions = COMMON,
) -> None:
    """Suggest the next word after a space or punctuation, or else complete or correct the last."""
    with common.run() as run, _open(profile) as own:
        loaded = _load(model, allow_offensive)
        words = loaded.suggest(text, n, own)
        if not words:
            note("No word to suggest starts like the last one. For the next word, add a space.")
        run.show(_Suggested("", {"suggestions": words, "replaces": loaded.unfinished(text)}))


@app.command(sort_key=2)
def complete(
    model: ModelPath,
    text: Typed,
    /,
    *,
    after: Annotated[str, Parameter(allow_leading_hyphen=True)] = "",
    n: Count = 3,
    profile: MixedProfile = None,
    no_phrases: bool = False,
    allow_offensive: Offensive = False,
    common: CommonOptions = COMMON,
) -> None:
    """Suggest words and phrases, each with its probability and the span that it replaces.

    Args:
        after: The text after the cursor.
        no_phrases: Offer one word at a time.
    """
    with common.run() as run, _open(profile) as own:
        loaded = _load(model, allow_offensive)
        run.show(loaded.complete(text, n, own, after=after, phrases=not no_phrases))


@app.command(sort_key=3)
def explain(
    model: ModelPath,
    text: Typed,
    /,
    *,
    n: Count = 3,
    profile: MixedProfile = None,
    common: CommonOptions = COMMON,
) -> None:
    """Show the scores, contexts and counts behind the suggestions."""
    with common.run() as run, _open(profile) as own:
        run.show(NextWordModel.load(model).explain(text, n, own))


@app.command(sort_key=4)
def compare(
    *files: Path,
    test: Path | None = None,
    text: OptionalTextColumn = None,
    method: Method | None = None,
    orders: str = ",".join(map(str, ORDERS)),
    samples: str = ",".join(map(str, SAMPLES)),
    sizes: str | None = None,
    output: OptionalOutputPath = None,
    report: Path | None = None,
    common: CommonOptions = COMMON,
) -> None:
    """Tabulate and plot accuracy against order, sample size and model size.

    Args:
        files: The text to learn from.
        test: The text to score on. By default, some lines are kept from the files.
        method: Try only this method.
        orders: The orders to try.
        samples: The shares of lines to try.
        sizes: The limits in megabytes to try. By default, fractions of the whole model's size.
        output: A table to write.
        report: An HTML report to write, with the plots.
    """
    with common.run([*files, test], tables=[output], report=report) as run:
        comparison = compare_next_word_models(
            _required("file of text", files),
            test,
            methods=[method] if method else METHODS,
            orders=number_list("--orders", orders),
            samples=number_list("--samples", samples, float),
            sizes=None if sizes is None else number_list("--sizes", sizes, float),
            text=text,
            options=common.reading,
            seed=common.seed,
        )
        run.table(comparison.main_table(), output)
        run.report(comparison, report)
        run.show(comparison)


@app.command(sort_key=5)
def learn(
    profile: Path, /, *files: Path, text: OptionalTextColumn = None, common: CommonOptions = COMMON
) -> None:
    """Add a writer's own text to their profile, which works with any model.

    Args:
        profile: The profile, which is made if it is missing.
        files: Their writing: text files, folders or tables.
    """
    with common.run(files, [profile]) as run:
        # Reading comes first, so that a bad file leaves no new profile behind.
        batches = list(read_lines(_required("file of text", files), text, common.reading))
        if not batches:
            raise LectError("The text is empty. Give it some writing to learn from.")
        with Profile(profile) as own:
            tokens = own.learn(line for batch in batches for line in batch)
        run.show(Facts("The profile has learned the text.", {"tokens": tokens}))


@app.command(sort_key=5)
def add(
    profile: Path,
    /,
    *texts: str,
    shortcut: str | None = None,
    undo: bool = False,
    common: CommonOptions = COMMON,
) -> None:
    """Add words, phrases, addresses or numbers to a profile, to be offered at once.

    Args:
        profile: The profile, which is made if it is missing.
        texts: What to offer, each in quotes if it has spaces.
        shortcut: An abbreviation that offers it too.
        undo: Remove these entries, given their texts or shortcuts.
    """
    _required("word or phrase", texts)
    if shortcut is not None and len(texts) > 1:
        raise LectError("A shortcut stands for one text. Put a phrase in quotes.")
    if len({checked(text, shortcut) for text in texts}) > MOST_ENTRIES and not undo:
        raise LectError(f"A profile holds {MOST_ENTRIES:,} entries at most. Add fewer.")
    with common.run() as run, Profile(existing(profile) if undo else profile) as own:
        if not undo:
            own.add(list(texts), shortcut)
        for text in texts if undo else ():
            if not own.remove(text):
                note(f"The profile has no entry {quoted(text)}.")
        entries = pl.DataFrame(
            own.words().facts["entries"], dict.fromkeys(Entry._fields, pl.String)
        )
        run.show(
            Facts(
                f"The profile has {counted(entries.height, 'entry', 'entries')}.",
                {},
                entries,
                "entries",
            )
        )


@app.command(sort_key=6)
def words(
    profile: Path, /, *, output: OptionalOutputPath = None, common: CommonOptions = COMMON
) -> None:
    """List the words that a profile has learned and blocked, and its entries.

    Args:
        profile: A writer's profile.
        output: A table to write, with every word.
    """
    with common.run([profile], tables=[output]) as run, Profile(existing(profile)) as own:
        listed = own.words()
        run.table(listed.main_table(), output)
        run.show(listed)


@app.command(sort_key=7)
def forget(
    profile: Path, /, *words: str, everything: bool = False, common: CommonOptions = COMMON
) -> None:
    """Remove words from a profile's file. The model may still suggest those that it knows.

    Args:
        profile: A writer's profile.
        words: The words to remove.
        everything: Empty the profile.
    """
    with common.run() as run, Profile(existing(profile)) as own:
        if everything:
            own.erase()
            run.show(Facts("The profile is empty.", {}))
        else:
            removed = own.forget(*_required("word, or --everything", words))
            run.show(Facts("The profile no longer has these words.", {"removed": removed}))


@app.command(sort_key=8)
def block(
    profile: Path, /, *words: str, undo: bool = False, common: CommonOptions = COMMON
) -> None:
    """Never suggest some words with a profile.

    Args:
        profile: The profile, which is made if it is missing.
        words: The words to block.
        undo: Allow the words again.
    """
    _required("word", words)
    with common.run() as run, Profile(profile) as own:
        (own.unblock if undo else own.block)(*words)
        blocked = own.words().facts["blocked"]
        run.show(Facts("The profile never suggests these words.", {"blocked": blocked}))


@app.command(sort_key=9)
def export(model: ModelPath, /, *, output: OutputPath, common: CommonOptions = COMMON) -> None:
    """Write a model's n-grams as an ARPA file, for KenLM and SRILM.

    Args:
        output: The file to write. It is compressed if its name ends in .gz.
    """
    with common.run([model], [output]) as run:
        loaded = NextWordModel.load(model)
        loaded.to_arpa(output)
        facts = loaded.describe()
        if facts.pretrained:
            note("An ARPA file holds the n-grams, but not the pretrained model.")
        if facts.weights:
            note("An ARPA file holds the n-grams, but not the word classes or the mixture.")
        if loaded.method == STUPID_BACKOFF:
            note("Stupid Backoff's scores rank words, but are not probabilities.")
        run.show(Facts("The n-grams are in lower case.", {"order": len(facts.ngrams)}))


@app.command(name="import", sort_key=10)
def import_(
    arpa: Path,
    /,
    *,
    output: ModelOutput,
    blocking: BlockingOptions = BLOCKING,
    common: CommonOptions = COMMON,
) -> None:
    """Make a model from an ARPA file.

    Args:
        arpa: The ARPA file, gzipped or not.
    """
    with common.run([arpa, blocking.blocklist], [output]) as run:
        model = NextWordModel.from_arpa(arpa, encoding=common.encoding, **blocking.settings())
        model.save(output)
        run.show(model.describe())

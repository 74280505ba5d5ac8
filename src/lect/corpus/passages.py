"""Cutting documents into paragraphs, sentences or windows of words."""

import re
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from lect.core.errors import LectError, check_choice, counted
from lect.core.frames import is_pandas, to_pandas
from lect.core.messages import note, progress
from lect.io import ReadOptions, Table, as_table
from lect.io.columns.cells import as_text, text_series
from lect.io.roles import row_titles
from lect.text.tokens import HASHTAG, scan

UNITS = ("paragraph", "sentence", "window")
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n\s*|\f")
_CLOSERS = "\"'”’»)\\]」』"
_ENDED = re.compile(rf"[.!?…:。！？।][{_CLOSERS}]*$")
_STOP = re.compile(rf"(?<![.!?…])[.!?…]+[{_CLOSERS}]*\s+|[。！？।؟]+[{_CLOSERS}]*\s*")
_ABBREVIATION = re.compile(
    r"(?:^|[\s(\"“])(?:[^\W\d]|(?:[^\W\d]{1,2}\.)+[^\W\d]|Mr|Mrs|Ms|Dr|Prof|St|Sr|Sra|Jr|Gen|Gov|Sen"
    r"|Rep|Rev|Hon|Col|Lt|Sgt|Capt|Mt|Mme|Mlle|Hr|Fr|Nr|vs|cf|ca|bzw|vgl|approx|Art|Fig|pp|al)$"
)
_BEFORE_NUMBER = re.compile(r"\b(?:No|Vol|Sec|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)$")
_WRAPPED_CHARS = 130


def split_texts(
    data: Any,
    text: str = "text",
    into: str = "paragraph",
    *,
    size: int = 100,
    min_words: int = 1,
    options: ReadOptions | None = None,
) -> Any:
    """Cut documents into passages, which keep their source and its other columns.

    Args:
        data: A file, a folder of documents or a frame.
        text: The column of texts.
        into: 'paragraph', 'sentence' or 'window'.
        size: The words in a window. A document's windows are made equal, at about this size.
        min_words: Join a shorter passage, such as a heading, to the next.
        options: How to read a file.

    Returns:
        A frame with a row per passage: `id`, `document`, `part`, `text`, and the other columns.

    Example:
        >>> split_texts({"text": ["Dr. No left. Why?"]}, into="sentence")["text"].to_list()
        ['Dr. No left.', 'Why?']
    """
    check_choice("unit", into, UNITS)
    if min(size, min_words) < 1:
        raise LectError("<<size>> and <<min_words>> count words: give 1 or more.")
    table = as_table(data, [text], options)
    column, passages = table.find_text(text), []
    with progress("Splitting", len(table)) as advance:
        for document in table.texts(text):
            passages.append(_joined(_cut(document.replace("\r\n", "\n"), into, size), min_words))
            advance()
    sizes = np.array(list(map(len, passages)), np.int64)
    if not sizes.any():
        raise LectError(f"{table.source} has no text to split. Check <<text>>.")
    if not sizes.all():
        note(
            f"{counted((sizes == 0).sum(), 'document has', 'documents have')} no text, and no "
            "passage."
        )
    rows = np.repeat(np.arange(len(table)), sizes)
    others = table.frame.drop(column)
    # A folder without subfolders has no labels.
    others = others.drop(c.name for c in others if c.name == "label" and not c.count())
    # Passages that are cut again keep their first source.
    source = table.match("document")
    titles = pl.Series(row_titles(table, source, [column]))
    frame = pl.DataFrame({"document": as_text(titles).gather(rows)}).select(
        id=pl.int_range(1, pl.len() + 1),
        document="document",
        part=pl.int_range(1, pl.len() + 1).over("document"),
        text=text_series("text", [passage for own in passages for passage in own]),
    )
    others = others.drop(source or ())
    frame = Table(frame).adding(others[rows]) if others.width else frame
    return to_pandas(frame) if is_pandas(data) else frame


def _cut(document: str, into: str, size: int) -> list[str]:
    if into == "window":
        return _windows(document, size)
    paragraphs = _paragraphs(document)
    return paragraphs if into == "paragraph" else [s for p in paragraphs for s in _sentences(p)]


def _paragraphs(document: str) -> list[str]:
    """A line is a paragraph, unless lines are wrapped: then a blank or short line ends one."""
    blocks = _BLANK_LINE.split(document.strip())
    lines = [line.strip() for line in document.splitlines() if line.strip()]
    width = int(np.quantile(list(map(len, lines)), 0.9)) if lines else 0
    open_ended = sum(len(line) > 0.7 * width and not _ENDED.search(line) for line in lines)
    if width > _WRAPPED_CHARS or 3 * open_ended < len(lines):
        blocks = lines
    elif len(lines) > 25 * len(blocks) or len(blocks) == 1:
        ends = [
            at + 1
            for at, line in enumerate(lines)
            if len(line) < 0.85 * width and _ENDED.search(line)
        ]
        blocks = [" ".join(lines[a:b]) for a, b in pairwise([0, *ends, len(lines)])]
    return [" ".join(block.split()) for block in blocks if block.strip()]


def _sentences(paragraph: str) -> list[str]:
    edges = [0]
    for stop in _STOP.finditer(paragraph):
        before, after = (
            paragraph[max(stop.start() - 16, 0) : stop.start()],
            paragraph[stop.end() : stop.end() + 1],
        )
        is_number = stop.start() - edges[-1] <= 2 and paragraph[edges[-1] : stop.start()].isdigit()
        is_short = _ABBREVIATION.search(before) or (
            after.isdigit() and _BEFORE_NUMBER.search(before)
        )
        if not (after.islower() or (stop[0].rstrip() == "." and (is_short or is_number))):
            edges.append(stop.end())
    return [part for a, b in pairwise([*edges, len(paragraph)]) if (part := paragraph[a:b].strip())]


def _windows(document: str, size: int) -> list[str]:
    tokens = scan([document])
    starts = tokens.starts[tokens.kinds <= HASHTAG]
    count = max(round(len(starts) / size), 1)
    edges = [0, *starts[len(starts) * np.arange(1, count) // count].tolist(), len(tokens.text)]
    return [part for a, b in pairwise(edges) if (part := " ".join(tokens.text[a:b].split()))]


def _joined(passages: list[str], min_words: int) -> list[str]:
    if min_words == 1 or not passages:
        return passages
    tokens = scan(passages)
    sizes = np.diff(tokens.select(tokens.kinds <= HASHTAG).bounds).tolist()
    edges, words = [0], 0
    for at, count in enumerate(sizes, 1):
        if (words := words + count) >= min_words:
            edges, words = [*edges, at], 0
    edges[max(len(edges) - 1, 1) :] = [len(passages)]
    return [" ".join(passages[a:b]) for a, b in pairwise(edges)]

"""Platforms' exports. Each module recognises its own and unpacks it to a row per observation."""

from collections.abc import Sequence

from lect.io.exports.base import Header, LineExport, Record, RecordExport, Row
from lect.io.exports.labelling import doccano, fasttext, label_studio, mturk, orange
from lect.io.exports.social import reddit, telegram, twarc, whatsapp, x_archive
from lect.io.exports.surveys import google_forms, qualtrics, surveymonkey

_HEADERS = (qualtrics.header, surveymonkey.header, mturk.header, orange.header, google_forms.header)
_RECORDS = (
    x_archive.recognise,
    twarc.recognise,
    telegram.recognise,
    reddit.recognise,
    label_studio.recognise,
    doccano.recognise,
)
_LINES = (whatsapp.recognise, fasttext.recognise)


def export_header(rows: Sequence[Row]) -> Header | None:
    """The header of a platform whose export starts with these rows."""
    return next(filter(None, (header(rows) for header in _HEADERS)), None)


def record_export(records: Sequence[Record]) -> RecordExport | None:
    """The platform that wrote any of a JSON file's first records."""
    return next(filter(None, (find(record) for record in records for find in _RECORDS)), None)


def line_export(head: str) -> LineExport | None:
    """The platform whose text files start like this."""
    return next(filter(None, (recognise(head) for recognise in _LINES)), None)

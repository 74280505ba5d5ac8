"""stylo's corpora: a folder of files named Author_Title, or a primary and a secondary set."""

from collections.abc import Sequence
from pathlib import Path

_SETS = ("corpus", "primary_set", "secondary_set")
_UNKNOWN = ("anon", "anonymous", "anonym", "disputed", "unknown")


def authors(files: Sequence[Path]) -> list[str | None] | None:
    """Each file's author, None for a text to attribute; or None if this is no such corpus."""
    if any(file.parts[0] not in _SETS for file in files if len(file.parts) > 1):
        return None
    named = [file.name.partition("_")[0] if "_" in file.name[1:] else None for file in files]
    known = [
        None if name is None or name.lower() in _UNKNOWN or "secondary_set" in file.parts else name
        for name, file in zip(named, files, strict=True)
    ]
    names = list(filter(None, known))
    is_corpus = len(set(names)) > 1 and 2 * len(list(filter(None, named))) > len(files)
    return known if is_corpus and any(name[0].isalpha() for name in names) else None

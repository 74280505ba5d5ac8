"""Share links. A link holds the answers themselves, so the server stores nothing for it.

A code is URL-safe base64 of a version byte, four bytes for each answer, and a checksum. The four
bytes hash the question's id and the answer's wording, so links outlast retraining.
"""

import base64
import re
import struct
import zlib

from xxhash import xxh32_intdigest

from lect.core.errors import LectError
from lect.dialect import Questionnaire
from lect.web.quiz.sheets import Picks

_VERSION = 1
DAMAGED_LINK = "This link is damaged or cut short. Ask for it again, or take the quiz yourself."
NEWER_LINK = "This link was made by a newer lect. Ask the host to upgrade."
FOREIGN_LINK = "This link belongs to another quiz."


class Links:
    def __init__(self, questions: Questionnaire) -> None:
        self._answers: dict[int, tuple[str, int]] = {}
        for question in questions:
            for position, answer in enumerate(question.answers):
                key = xxh32_intdigest(f"{question.id}\0{answer}".encode("utf-8", "replace"))
                while key in self._answers:
                    key = (key + 1) % 2**32
                self._answers[key] = question.id, position
        self.keys = {answer: key for key, answer in self._answers.items()}

    def encode(self, picks: Picks) -> str:
        keys = sorted(self.keys[name, i] for name, positions in picks.items() for i in positions)
        return _spelled(struct.pack(f">B{len(keys)}I", _VERSION, *keys))

    def decode(self, code: str) -> tuple[Picks, int]:
        """A code's answers, and how many of them the quiz no longer has."""
        if not re.fullmatch(r"[\w-]{7,}", code, re.ASCII) or len(code) % 4 == 1:
            raise LectError(DAMAGED_LINK)
        content = base64.urlsafe_b64decode(code + "==")[:-4]
        if len(content) % 4 != 1 or _spelled(content) != code:
            raise LectError(DAMAGED_LINK)
        if content[0] != _VERSION:
            raise LectError(NEWER_LINK)
        keys = {key for (key,) in struct.iter_unpack(">I", content[1:])}
        known = sorted(self._answers[key] for key in keys if key in self._answers)
        if keys and not known:
            raise LectError(FOREIGN_LINK)
        picks: dict[str, list[int]] = {}
        for name, position in known:
            picks.setdefault(name, []).append(position)
        return picks, len(keys) - len(known)


def _spelled(content: bytes) -> str:
    checked = content + struct.pack(">I", zlib.crc32(content))
    return base64.urlsafe_b64encode(checked).decode().rstrip("=")

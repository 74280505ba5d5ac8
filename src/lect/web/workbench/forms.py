"""Forms made from a command's options, and the checking of what they send."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lect.core.errors import LectError
from lect.core.parameters import as_field, field_title
from lect.io.columns.cells import comma_list
from lect.web.api import checked_text

READING = ("sheet", "header_row", "footer_rows", "sep", "decimal", "encoding", "keep")
_COLUMNS = (
    *("text", "label", "by", "group", "name", "score", "item", "coder", "ignore", "weight"),
    *("coders", "variables", "survey_weight", "lat", "lon", "zip", "place", "respondent"),
)
_CHOICES = {
    "into": ("paragraph", "sentence", "window"),
    "period": ("year", "quarter", "month", "week", "day"),
    "family": ("linear", "logistic"),
    "level": ("nominal", "ordinal", "interval", "ratio"),
    "stop_words": ("en", "de", "es", "fr", "it", "nl", "pl", "pt", "ru", "sv", "tr", "ar", "zh"),
    "decimal": (".", ","),
}
_JOINED = ("coders", "variables")  # one text, with commas between the columns
_LONGEST, _MOST_VALUES = 2000, 500


@dataclass(frozen=True)
class Option:
    name: str
    help: str
    kind: type
    default: Any
    choices: Sequence[str]
    is_repeated: bool
    is_required: bool

    @property
    def title(self) -> str:
        return field_title(self.name)

    @property
    def hint(self) -> str:
        """The command's help, with its flags named as fields."""
        named = re.sub(
            r"--([a-z-]+)", lambda flag: as_field(flag[1].replace("-", "_"), None), self.help
        )
        several = "Tick several to cross them." if self.choices else "Put commas between several."
        return re.sub(r"Repeat[^.]*\.", several, named)

    @property
    def widget(self) -> str:
        if self.kind is bool:
            return "checkbox" if self.default is not None else "yes or no"
        if self.choices:
            return "checkboxes" if self.is_repeated else "menu"
        return "number" if self.kind in (int, float) else "text"

    def offering(self, columns: Sequence[str], files: Sequence[str]) -> "Option":
        """With the choices that this project has for it."""
        if self.name in _COLUMNS:
            return replace(
                self,
                is_repeated=self.is_repeated or self.name in _JOINED,
                choices=[*columns, *["none"] * (self.name == "group")],
            )
        if self.kind is Path or self.name == "dictionary":
            return replace(self, choices=[*["vader"] * (self.kind is not Path), *files])
        return replace(self, choices=self.choices or _CHOICES.get(self.name, ()))

    def checked(self, value: Any) -> Any:
        """None if it was left blank."""
        if self.is_required and not value:
            raise LectError(f"Fill in “{self.title}”.")
        if value in (None, "", []) or (value is False and self.default is not None):
            return None
        if self.kind is bool:
            return value in (True, "yes")
        if self.is_repeated:
            given = value if isinstance(value, list) else comma_list(self._text(value)) or []
            if len(given) > _MOST_VALUES:
                raise LectError(f"“{self.title}” takes {_MOST_VALUES} values at most. Give fewer.")
            return list(map(self._text, given))
        if self.kind not in (int, float):
            return self._text(",".join(map(str, value)) if isinstance(value, list) else value)
        try:
            if math.isfinite(number := self.kind(self._text(value))):
                return number
        except (ValueError, OverflowError):
            pass
        raise LectError(f"“{self.title}” takes a {'whole ' * (self.kind is int)}number.")

    def _text(self, value: Any) -> str:
        text = checked_text(self.title, str(value), _LONGEST)
        # Other text could name a file outside the project.
        if "\0" in text or text not in _CHOICES.get(self.name, [text]):
            raise LectError(f"Choose “{self.title}” from its menu.")
        return text


def checked_values(
    options: Mapping[str, Option], names: Iterable[str], given: Mapping[str, Any]
) -> dict[str, Any]:
    """Only these options are taken, so that a form can't name an output or a cluster."""
    values = {name: options[name].checked(given.get(name)) for name in names}
    return {name: value for name, value in values.items() if value is not None}

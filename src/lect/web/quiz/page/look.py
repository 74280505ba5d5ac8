"""The editor's logo, colours and fonts, as files beside the page."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from xxhash import xxh32_hexdigest

from lect.core.errors import LectError, check_choice, quoted
from lect.core.messages import note
from lect.io.columns.cells import comma_list
from lect.io.paths import PathLike, open_bytes

_SINGLE, _SCALES = ("paper", "ink", "accent", "cool"), ("heat", "share", "like", "words")
_LIGHT = {"paper": "#faf7f2", "ink": "#1f2430", "accent": "#c2410c", "cool": "#0f6a8b"}
_DARK = {"paper": "#16181d", "ink": "#eeeae2", "accent": "#fb9558", "cool": "#6cc3e3"}
_PHOTOS, _FONTS = (".png", ".jpg", ".jpeg", ".webp", ".gif"), (".woff2", ".woff", ".ttf", ".otf")
_LEAST_CONTRAST = 4.5  # WCAG 2, for text
_LARGEST_FILE = 10 << 20


@dataclass
class Look:
    """Addresses are relative to the page. `files` holds what they name."""

    logo: str | None = None
    preview: str | None = None
    sheets: list[str] = field(default_factory=list)
    colours: dict[str, str | list[str]] | None = None
    dark: bool = False
    files: dict[str, bytes] = field(default_factory=dict)

    def add(self, stem: str, suffix: str, content: bytes) -> str:
        """A name follows its content, so that no cache holds an old one."""
        name = f"{stem}-{xxh32_hexdigest(content)}{suffix}"
        self.files[name] = content
        return name

    def copy(self, role: str, path: PathLike, kinds: tuple[str, ...]) -> str:
        suffix = Path(path).suffix.lower()
        if suffix not in kinds:
            raise LectError(
                f"<<{role}>> takes a file that ends in {' or '.join(kinds)}, not {path}."
            )
        with open_bytes(path) as stream:
            content = stream.read(_LARGEST_FILE + 1)
        if len(content) > _LARGEST_FILE:
            raise LectError(
                f"{path} is over {_LARGEST_FILE >> 20} MB, and every taker would wait for it. "
                "Use a smaller file."
            )
        return self.add(role.replace("_", "-"), suffix, content)


def make_look(
    logo: PathLike | None,
    preview: PathLike | None,
    colours: Mapping[str, str] | None,
    font: PathLike | None,
    heading_font: PathLike | None,
    css: PathLike | None,
) -> Look:
    look, rules, variables = Look(), [], {}
    look.logo = None if logo is None else look.copy("logo", logo, (*_PHOTOS, ".svg"))
    look.preview = None if preview is None else look.copy("preview", preview, _PHOTOS)
    if colours:
        variables = _colour(look, colours)
    for role, name, given in (("font", "sans", font), ("heading_font", "serif", heading_font)):
        if given is None:
            continue
        if Path(given).suffix or Path(given).exists():
            address = look.copy(role, given, _FONTS)
            rules.append(
                f'@font-face {{ font-family: {role}; src: url("{address}"); font-display: swap; }}'
            )
            families = [role]
        elif not (
            families := [family.strip("'\"") for family in comma_list(str(given)) or ()]
        ) or not all(re.fullmatch(r"[\w -]+", family) for family in families):
            raise LectError(
                f"<<{role}>> takes a font's file or names of fonts, not {quoted(given)}."
            )
        named = [f'"{family}"' if " " in family else family for family in families]
        variables[f"--{name}"] = ", ".join([*named, "sans-serif" if name == "sans" else "serif"])
    if variables:
        rules.append(f":root {{ {' '.join(f'{name}: {v};' for name, v in variables.items())} }}")
        look.sheets.append(look.add("theme", ".css", "\n".join(rules).encode()))
    if css is not None:
        look.sheets.append(look.copy("css", css, (".css",)))
    return look


def _colour(look: Look, given: Mapping[str, str]) -> dict[str, str]:
    """Set the maps' colours, and give the page's: the rest are mixed from paper and ink."""
    from matplotlib.colors import is_color_like, to_hex, to_rgb

    chosen: dict[str, list[str]] = {}
    for name, value in given.items():
        check_choice("colour", name, (*_SINGLE, *_SCALES))
        parts = comma_list(value) or []
        if (
            not parts
            or (len(parts) == 1) != (name in _SINGLE)
            or not all(map(is_color_like, parts))
        ):
            wanted = "one colour, as #0055aa" if name in _SINGLE else "several, as ivory,#0055aa"
            raise LectError(f"The colour {quoted(name)} takes {wanted}, not {quoted(value)}.")
        chosen[name] = list(map(to_hex, parts))

    def luminance(colour: str) -> float:
        parts = np.array(to_rgb(colour))
        linear = np.where(parts <= 0.04045, parts / 12.92, ((parts + 0.055) / 1.055) ** 2.4)
        return float(linear @ (0.2126, 0.7152, 0.0722))

    def contrast(first: str, second: str) -> float:
        low, high = sorted(map(luminance, (first, second)))
        return (high + 0.05) / (low + 0.05)

    def mixed(colour: str, share: float) -> str:
        return to_hex(
            tuple(share * np.array(to_rgb(colour)) + (1 - share) * np.array(to_rgb(page["paper"])))
        )

    look.dark = "paper" in chosen and luminance(chosen["paper"][0]) < 0.18
    page = (_DARK if look.dark else _LIGHT) | {n: chosen[n][0] for n in _SINGLE if n in chosen}
    for name in ("ink", "accent"):
        if contrast(page[name], page["paper"]) < _LEAST_CONTRAST:
            note(f"The colour {quoted(name)} is hard to read on this paper.")
    shares = {"wash": 0.06, "rule": 0.14, "edge": 0.5, "muted": 0.72}
    page |= {name: mixed(page["ink"], share) for name, share in shares.items()}
    page["card"] = mixed(page["ink"], 0.04) if look.dark else mixed("#ffffff", 0.7)
    page["accent-wash"] = mixed(page["accent"], 0.12)
    page["on-accent"] = max("#ffffff", "#000000", key=lambda text: contrast(text, page["accent"]))
    look.colours = {name: page[name] for name in (*_SINGLE, "muted")}
    look.colours |= {name: chosen[name] for name in _SCALES if name in chosen}
    scheme = {"color-scheme": "dark" if look.dark else "light"}
    return scheme | {f"--{name}": colour for name, colour in page.items()}

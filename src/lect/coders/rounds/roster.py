"""Who may code in a round: names, their secret keys, and the invitation."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from lect.coders.rounds import turns
from lect.coders.rounds.schema import store_settings
from lect.core.errors import LectError, listed, quoted
from lect.io.columns.cells import fold
from lect.io.storage.database import Database

_MOST_CODERS = 1000
# Joiners belong to Persian and Indic spelling, and direction marks come along with pasted names.
_INVISIBLE = re.compile("[\u200c-\u200f]")
_KEY = re.compile(r"[\w-]{24}", re.ASCII)


@dataclass(frozen=True)
class Coder:
    id: int
    name: str
    key: str
    """The secret by which the coder's browser is known. A removed coder's is empty."""


def new_secret() -> str:
    return secrets.token_urlsafe(18)


def name_keys(names: Sequence[str]) -> list[str]:
    """The spellings under which names count as the same."""
    return fold(pl.Series([_INVISIBLE.sub("", name) for name in names], dtype=pl.String)).to_list()


def _is_among(name: str, names: Sequence[str]) -> bool:
    key, *keys = name_keys([name, *names])
    return key in keys


class Roster:
    """The part of a `CodingRound` that keeps its coders."""

    _database: Database
    settings: dict[str, Any]

    def _invited(self, name: str) -> list[str]:
        """Without a list of coders, any name is invited."""
        return [*(self.settings["coders"] or [name]), *(self.settings["adjudicators"] or ())]

    def _is_invited(self, name: str) -> bool:
        return not self.settings["coders"] or _is_among(name, self._invited(name))

    def join(self, name: str, *, again: bool = True, key: str = "") -> Coder:
        """Let a coder in.

        Args:
            name: The coder's name.
            again: Whether to allow a name that is in use.
            key: A secret of 24 characters that the coder already holds. It becomes a new coder's
                key and lets them in again, so that a call can be repeated after a lost reply.

        Returns:
            The coder of this name, who is added if new.

        Example::

            ann = coding.join("ann")
        """
        name = " ".join(name.split())
        if not (visible := _INVISIBLE.sub("", name).strip()) or not visible.isprintable():
            raise LectError("Give a name, so that your codes can be told from the others'.")
        invited = self._invited(name)
        folded, *allowed = name_keys([name, *invited])
        if folded not in allowed:
            raise LectError(f"{quoted(name)} is not one of this round's coders: {listed(invited)}.")
        with self._database.transaction() as connection:
            find = "SELECT id, name, key, unclaimed FROM coders WHERE folded = ?"
            found = connection.execute(find, [folded]).fetchone()
            if found and found[2] is None:
                raise LectError(
                    f"{quoted(name)} was removed from this round. The host can undo that on its "
                    "progress page."
                )
            if found and (again or secrets.compare_digest(found[2].encode(), key.encode())):
                return Coder(*found[:3])
            if found and not found[3]:
                raise LectError(
                    f"{quoted(name)} is already coding in another browser. If that is you, ask "
                    "the host for your own link."
                )
            taken = connection.execute("SELECT 1 FROM coders WHERE key = ?", [key]).fetchone()
            key = key if _KEY.fullmatch(key) and not taken else new_secret()
            added = connection.execute(
                """INSERT INTO coders (name, folded, key) VALUES (?1, ?2, ?3)
                   ON CONFLICT (folded) DO UPDATE SET key = ?3, unclaimed = 0""",
                (invited[allowed.index(folded)], folded, key),
            )
            if not found and (added.lastrowid or 0) > _MOST_CODERS:
                raise LectError(
                    f"A round takes at most {_MOST_CODERS:,} coders. Ask its host to start another."
                )
            return Coder(*connection.execute(find, [folded]).fetchone()[:3])

    def coder_with(self, key: str) -> Coder | None:
        """Find a coder by their secret key.

        Args:
            key: The key that the coder's browser keeps.

        Returns:
            The coder, or None, also if they are no longer among the round's `coders`.

        Example::

            coding.coder_with(ann.key)
        """
        found = self._database.rows("SELECT id, name, key FROM coders WHERE key = ?", key)
        return Coder(*found[0]) if found and self._is_invited(found[0][1]) else None

    def coders(self) -> list[tuple[Coder, int]]:
        """List the coders.

        Returns:
            Each coder, with their number of codes. One who may no longer code has no key.

        Example::

            {coder.name: count for coder, count in coding.coders()}
        """
        rows = self._database.rows(
            "SELECT id, name, key, (SELECT count(label) FROM turns WHERE coder = id) FROM coders"
        )
        return [
            (Coder(number, name, key if key and self._is_invited(name) else ""), codes)
            for number, name, key, codes in rows
        ]

    def may_rule(self, coder: Coder) -> bool:
        """Say whether a coder is one of the round's adjudicators.

        Args:
            coder: What `join` gave.

        Returns:
            Whether `start` named them as one.

        Example::

            coding.may_rule(cy)
        """
        return _is_among(coder.name, self.settings["adjudicators"] or [])

    def sign_out(self, coder: Coder) -> None:
        """Give a coder's open item back. If they have coded nothing, their name is free again.

        Args:
            coder: What `join` gave.

        Example::

            coding.sign_out(ann)
        """
        with self._database.transaction() as connection:
            turns.release(connection, "coder = ?", coder.id)
            connection.execute(
                """UPDATE coders SET unclaimed = NOT EXISTS (SELECT 1 FROM turns WHERE coder = ?1)
                   WHERE id = ?1""",
                [coder.id],
            )

    def reset_key(self, coder: Coder) -> Coder:
        """Give a coder a new key, which shuts out their browsers, or lets a removed one back in.

        Args:
            coder: What `join` or `coders` gave.

        Returns:
            The coder with the new key.

        Example::

            ann = coding.reset_key(ann)
        """
        if not self._is_invited(coder.name):
            raise LectError(f"Resume the round with {quoted(coder.name)} among its coders first.")
        self._set_key(coder, key := new_secret())
        return Coder(coder.id, coder.name, key)

    def remove(self, coder: Coder) -> None:
        """Shut a coder and their name out, and give their open item back. Their codes stay.

        Args:
            coder: What `join` or `coders` gave.

        Example::

            coding.remove(cy)
        """
        self._set_key(coder, None)

    def _set_key(self, coder: Coder, key: str | None) -> None:
        with self._database.transaction() as connection:
            turns.release(connection, "coder = ?", coder.id)
            connection.execute(
                "UPDATE coders SET key = ?, unclaimed = 0 WHERE id = ?", (key, coder.id)
            )

    def change_invitation(self) -> str:
        """Replace the token that lets new coders in. Those who have joined carry on.

        Returns:
            The new token.

        Example::

            coding.change_invitation()
        """
        change = {"token": new_secret()}
        with self._database.transaction() as connection:
            store_settings(connection, change)
        self.settings |= change
        return change["token"]

"""From a formula such as `y ~ age * sex` to a design matrix.

formulaic expands the terms. It would also run them as Python, so their values come from
`expressions`, which is besides quick enough to call for every proposal of an imputation.
"""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from math import prod
from typing import Any, Self

import numpy as np

from lect.core.arrays import Floats
from lect.core.errors import LectError, listed, quoted
from lect.io import Table
from lect.io.roles import ID, column_role
from lect.stats.regression.expressions import (
    Expression,
    Levels,
    column_mentions,
    function_name,
    interpret,
    level_code,
)

INTERCEPT = "Intercept"
MOST_COEFFICIENTS = 500
_LONGEST, _MOST_CROSSED = 4000, 6
_AS_CATEGORY = ("C", "factor")
_ALIAS = re.compile(r"\b_(\d+)_\b")
_EXAMPLE = "Write it as in 'income ~ age + sex', with `backticks` around an unusual name."


@dataclass(frozen=True)
class Factor:
    """One of the things that a term multiplies together."""

    text: str
    node: ast.expr
    columns: Mapping[str, str]
    """For each name in `node`, the table's column."""
    as_category: bool = False
    reference: object = None

    @property
    def column(self) -> str | None:
        """The column that it is, unless it is calculated."""
        return self.columns[self.node.id] if isinstance(self.node, ast.Name) else None

    def expression(self, data: Mapping[str, Floats], levels: Levels) -> Expression:
        if self.column is not None:
            return Expression(self.column)
        return interpret(self.node, self.columns.__getitem__, data, levels)


@dataclass(frozen=True)
class Formula:
    outcome: Factor
    terms: tuple[tuple[Factor, ...], ...]
    """The intercept is a term with no factors."""

    @classmethod
    def parse(cls, text: str, table: Table, unused: Collection[str | None] = ()) -> Self:
        """A dot stands for all columns but the outcome's, ids and the `unused`."""
        from formulaic import Formula as Parsed
        from formulaic.errors import FormulaicError

        if not isinstance(text, str) or len(text) > _LONGEST:
            raise LectError(f"A formula is text of at most {_LONGEST:,} characters. {_EXAMPLE}")
        aliases: list[str] = []
        plain = _with_aliases(text, table.frame.columns, aliases)
        if plain.count("~") != 1:
            raise LectError(f"A formula has one ~, after the outcome. {_EXAMPLE}")
        left, right = plain.split("~")
        try:
            outcome = _factor(left.strip(), table, aliases)
            if re.search(dot := r"(?<![\w.])\.(?![\w.])", right):
                taken = {*unused, *outcome.columns.values()}
                others = [
                    cells.name
                    for cells in table.frame
                    if cells.name not in taken
                    and column_role(cells, table.variable(cells.name)) != ID
                ]
                right = re.sub(dot, f"({' + '.join(_alias(n, aliases) for n in others)})", right)
            # So that `. - x` takes x out however it is spelled.
            right = re.sub(
                r"""("[^"]*"|'[^']*')|\b[^\W\d]\w*\b(?![(.])""",
                lambda m: m[0] if m[1] or m[0] not in table.frame else _alias(m[0], aliases),
                right,
            )
            _check_operators(right)
            parsed: Any = Parsed(f"_ ~ {right}")
            terms = tuple(
                tuple(_factor(f.expr, table, aliases) for f in term.factors if f.expr != "1")
                for term in parsed.rhs
            )
        except (FormulaicError, SyntaxError, RecursionError, MemoryError) as error:
            raise LectError(f"Can't read the formula {quoted(text, 200)}. {_EXAMPLE}") from error
        if not terms:
            raise LectError(f"The formula has no terms after the ~. {_EXAMPLE}")
        if outcome.column and any(f.column == outcome.column for term in terms for f in term):
            raise LectError(f"{quoted(outcome.text)} is on both sides of the ~. Keep it on one.")
        return cls(outcome, terms)

    @property
    def factors(self) -> list[Factor]:
        return list({factor.text: factor for term in self.terms for factor in term}.values())

    @property
    def predictors(self) -> list[str]:
        """The columns that the terms use."""
        return list(dict.fromkeys(n for factor in self.factors for n in factor.columns.values()))

    def design(self, data: Mapping[str, Floats], levels: Levels) -> "Design":
        """Categories have treatment contrasts wherever the term without them is there, as in R."""
        spanned: set[frozenset[str]] = set()
        names: list[str] = []
        terms = []
        for term in self.terms:
            texts, parts, labels = frozenset(f.text for f in term), [], []
            for factor in term:
                codes, named = _coding(factor, levels, texts - {factor.text} in spanned)
                uses = frozenset(factor.columns.values())
                parts.append(Part(factor.expression(data, levels), uses, codes))
                labels.append(named)
                if codes is not None:
                    spanned.add(texts - {factor.text})
            if len(names) + prod(map(len, labels)) > MOST_COEFFICIENTS:
                raise LectError(
                    f"With {quoted(':'.join(f.text for f in term))}, the formula has over "
                    f"{MOST_COEFFICIENTS} coefficients. Leave it out, or merge its categories."
                )
            spanned.add(texts)
            names += [":".join(chosen) or INTERCEPT for chosen in product(*labels)]
            terms.append(tuple(parts))
        return Design(tuple(names), tuple(terms))


@dataclass(frozen=True)
class Part:
    """A factor as columns: its value, or an indicator for each of `codes`."""

    expression: Expression
    uses: frozenset[str]
    codes: tuple[int, ...] | None = None

    def columns(self, data: Mapping[str, Floats]) -> list[Any]:
        values = self.expression(data)
        if self.codes is None:
            return [values]
        return [(values == code) + 0 * values for code in self.codes]


@dataclass(frozen=True)
class Design:
    """The columns of a design matrix, to be built from any values of the variables."""

    names: tuple[str, ...]
    terms: tuple[tuple[Part, ...], ...]

    def references(self, levels: Levels) -> dict[str, str]:
        """By column, the category that its others are compared with."""
        coded = [(part.expression.head, part.codes) for t in self.terms for part in t if part.codes]
        return {
            column: name
            for column, codes in coded
            for code, name in enumerate(levels[column])
            if code not in codes
        }

    def columns(self, data: Mapping[str, Floats]) -> Iterator[Any]:
        for term in self.terms:
            for chosen in product(*(part.columns(data) for part in term)):
                yield reduce(np.multiply, chosen) if chosen else 1.0

    def matrix(self, data: Mapping[str, Floats], rows: int) -> Floats:
        """A cell is NaN where a value that it needs is missing."""
        matrix = np.empty((len(self.names), rows))
        for at, column in enumerate(self.columns(data)):
            matrix[at] = column
        return matrix.T


def _coding(
    factor: Factor, levels: Levels, contrasts: bool
) -> tuple[tuple[int, ...] | None, list[str]]:
    column = factor.column
    if column is None or column not in levels:
        return None, [factor.text]
    names = levels[column]
    if len(names) < 2:
        raise LectError(f"{quoted(column)} is always {listed(names)}. Leave it out of the formula.")
    reference = 0 if factor.reference is None else level_code(column, factor.reference, levels)
    codes = tuple(code for code in range(len(names)) if code != reference or not contrasts)
    return codes, [f"{factor.text}[{'T.' * contrasts}{names[code]}]" for code in codes]


def _alias(name: str, aliases: list[str]) -> str:
    if name not in aliases:
        aliases.append(name)
    return f"_{aliases.index(name)}_"


def _with_aliases(text: str, columns: Sequence[str], aliases: list[str]) -> str:
    """With an identifier for each name in backticks, and each with spaces or dots typed bare."""
    odd = [n for n in columns if not n.isidentifier() and re.fullmatch(r"[^\W\d][^~+*:/^(`]*", n)]
    bare = "|".join(map(re.escape, sorted(odd, key=len, reverse=True))) or "(?!)"

    def swap(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        return _alias(name, aliases) if name else "**" if match[0] == "^" else match[0]

    pattern = rf"""`([^`]+)`|(?<![\w.])({bare})(?![\w.])|"[^"]*"|'[^']*'|\^"""
    return re.sub(pattern, swap, text, flags=re.IGNORECASE)


def _check_operators(right: str) -> None:
    """Refuse what would be read in a way that the user hardly means, or expand without end."""
    outside, depth = "", 0
    for token in re.findall(r"""\w\(|"[^"]*"|'[^']*'|.""", right):
        depth += token == "{" or (token[-1] == "(" and bool(depth or len(token) > 1))
        outside += "x" if depth else token
        depth -= bool(depth) and token in ")}"
    if "|" in outside:
        raise LectError("A formula has no random effects. Name the clusters with <<group>>.")
    if re.search(r"[^)\s]\s*\*\*", outside):
        raise LectError("In a formula, a power goes inside I(), as in age + I(age**2).")
    if re.search(r"[<>=]", outside):
        raise LectError("In a formula, a comparison goes inside I(), as in I(age > 65).")
    if _most_terms(outside) > 20 * MOST_COEFFICIENTS:
        raise LectError("The formula crosses too many terms. Name the interactions that you need.")


def _most_terms(outside: str) -> float:
    """An upper bound on the size of the expansion, without making it."""
    stack = [[0.0, 1.0]]  # the terms so far, and the current product's, at each depth
    last = 1.0
    for token in re.findall(r"\*\*\s*\d*|\w+|[-+()]", outside):
        if token == "(":
            stack.append([0.0, 1.0])
        elif token in "+-":
            stack[-1] = [sum(stack[-1]) - 1, 1.0]
        elif token.startswith("**"):
            power = min(float(token[2:].strip() or _MOST_CROSSED), 20)
            stack[-1][1] *= min(last + 1, 1e6) ** max(power - 1, 0)
        else:
            last = sum(stack.pop()) - 1 if token == ")" and len(stack) > 1 else 1.0
            stack[-1][1] *= last + 1
    return sum(map(sum, stack))


def _factor(code: str, table: Table, aliases: list[str]) -> Factor:
    def spelled(text: str) -> str:
        return _ALIAS.sub(lambda m: aliases[int(m[1])] if int(m[1]) < len(aliases) else m[0], text)

    if code in table.frame:  # such as `class`, which Python keeps for itself
        code = _alias(code, aliases)
    node, reference = ast.parse(code, mode="eval").body, None
    if as_category := function_name(node) in _AS_CATEGORY:
        assert isinstance(node, ast.Call)
        rest = [*node.args[1:], *(keyword.value for keyword in node.keywords)]
        given = [n.value for part in rest for n in ast.walk(part) if isinstance(n, ast.Constant)]
        if not node.args or not isinstance(node.args[0], ast.Name) or len(given) != len(rest):
            raise LectError('C takes a column and perhaps its reference, as in C(region, "North").')
        node, reference = node.args[0], given[0] if given else None
    try:
        mentions = column_mentions(node)
    except LectError as error:
        raise LectError(spelled(error.args[0])) from None
    if not mentions:
        raise LectError(f"{quoted(code)} in the formula names no column. {_EXAMPLE}")
    columns = {name: table.find(spelled(name)) for name in mentions}
    if reference is not None:
        code = f"C({mentions[0]})"
    return Factor(spelled(code), node, columns, as_category, reference)

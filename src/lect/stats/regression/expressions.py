"""The arithmetic inside a formula's terms. It is interpreted here, and never run as Python."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from lect.core.arrays import Floats
from lect.core.errors import LectError, quoted, unknown

Levels = Mapping[str, Sequence[str]]
"""By categorical column, the names of its codes 0, 1, 2 and so on."""

FUNCTIONS: dict[str, Any] = {
    "I": np.positive,
    **{n: getattr(np, n) for n in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")},
}
_SCALINGS = ("center", "scale")
_ARITHMETIC: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.BitAnd: np.minimum,
    ast.BitOr: np.maximum,
    ast.And: np.minimum,
    ast.Or: np.maximum,
}
_COMPARISONS: dict[type, Any] = {
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}


@dataclass(frozen=True)
class Expression:
    """A ufunc of other expressions; or, with none, a column's name or a constant."""

    head: Any
    arguments: tuple["Expression", ...] = ()

    def __call__(self, data: Mapping[str, Floats]) -> Any:
        """Columns broadcast against each other. A missing value gives a missing result."""
        if not self.arguments:
            return data[self.head] if isinstance(self.head, str) else self.head
        values = [argument(data) for argument in self.arguments]
        with np.errstate(all="ignore"):
            found = self.head(*values)
            return np.where(np.isnan(sum(values)), np.nan, found) if found.dtype == bool else found


def function_name(node: ast.expr) -> str | None:
    return ast.unparse(node.func).removeprefix("np.") if isinstance(node, ast.Call) else None


def column_mentions(node: ast.expr) -> list[str]:
    """The names in an expression. Anything but arithmetic on columns is refused."""
    match node:
        case ast.Name(name):
            return [name]
        case ast.Constant(int() | float() | str()):
            return []
        case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
            parts = [left, right]
        case ast.UnaryOp(op, operand) if type(op) in _ARITHMETIC:
            parts = [operand]
        case ast.BoolOp(_, values):
            parts = values
        case ast.Compare(left, [test], [right]) if type(test) in _COMPARISONS:
            parts = [left, right]
        case ast.Call(_, [argument], []) if function_name(node) in (*FUNCTIONS, *_SCALINGS):
            parts = [argument]
        case _:
            raise LectError(
                f"A formula can't hold {quoted(ast.unparse(node))}. It can use columns, numbers, "
                "C(column), arithmetic and comparisons inside I(), as in I(age**2), and these "
                f"functions of one argument: {', '.join([*FUNCTIONS, *_SCALINGS][1:])}."
            )
    return [name for part in parts for name in column_mentions(part)]


def level_code(column: str, level: object, levels: Levels) -> int:
    folded = [name.casefold() for name in levels[column]]
    if (wanted := str(level).casefold().removesuffix(".0")) not in folded:
        raise unknown("category", level, levels[column], quoted(column))
    return folded.index(wanted)


def interpret(
    node: ast.expr, column: Callable[[str], str], data: Mapping[str, Floats], levels: Levels
) -> Expression:
    """What `column_mentions` has accepted. Centres and scales are those of `data`."""

    def apply(function: Any, *parts: ast.expr) -> Expression:
        return Expression(function, tuple(interpret(p, column, data, levels) for p in parts))

    match node:
        case ast.Compare(ast.Name(name), [test], [ast.Constant(level)]) if column(name) in levels:
            code = Expression(float(level_code(column(name), level, levels)))
            return Expression(_COMPARISONS[type(test)], (Expression(column(name)), code))
        case ast.Compare(left, [test], [right]):
            return apply(_COMPARISONS[type(test)], left, right)
        case ast.Name(name) if column(name) in levels:
            example = f'I({column(name)} == "{levels[column(name)][-1]}")'
            raise LectError(
                f"{quoted(column(name))} holds categories, so the formula can't calculate with it. "
                f"Use it as it is, or compare it with a category, as in {example}."
            )
        case ast.Name(name):
            return Expression(column(name))
        case ast.Constant(int() | float() as number) if abs(number) < 1e300:
            return Expression(float(number))
        case ast.BinOp(left, op, right):
            return apply(_ARITHMETIC[type(op)], left, right)
        case ast.UnaryOp(op, operand):
            return apply(_ARITHMETIC[type(op)], operand)
        case ast.BoolOp(op, values):
            parts = apply(None, *values).arguments
            return reduce(lambda *pair: Expression(_ARITHMETIC[type(op)], pair), parts)
        case ast.Call(_, [argument]) if function_name(node) in _SCALINGS:
            inner = interpret(argument, column, data, levels)
            seen = np.ma.masked_invalid(np.atleast_1d(inner(data)))
            centred = Expression(np.subtract, (inner, Expression(float(seen.mean() or 0))))
            spread = seen.std(ddof=1) if function_name(node) == "scale" else 1
            return Expression(np.divide, (centred, Expression(float(spread or 1))))
        case ast.Call(_, [argument]):
            return apply(FUNCTIONS[str(function_name(node))], argument)
    raise LectError(
        f"The formula can't calculate with {quoted(ast.unparse(node))}. Text in quotes can only "
        'follow a column of categories, as in I(party == "Green"). Put `backticks` around the '
        "name of a column."
    )

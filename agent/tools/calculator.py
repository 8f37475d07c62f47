"""Arithmetic that knows Kubernetes quantities, because models slip when they multiply 750Mi by 12.

The expression is parsed and its tree is walked here. Nothing is ever executed.
"""

import ast
import math
import operator
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from agent.artifacts import Answer
from agent.cluster.quantities import quantity
from agent.errors import UserError
from agent.i18n import t
from agent.tools.base import Result, Tool, tool
from agent.turn import Turn

_CHARACTERS = 300
_BITS = 1000
_NUMBER = re.compile(
    r"(?<![\w.])((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?) *"
    r"((?i:[kmgtp]ib?|[kmgtp]b)\b|[mkKMGTP]\b|%(?! *[\d(]))?"
)
_NOUNS = re.compile(
    r"(?<![a-z])(?:replicas?|pods?|nodes?|cores?|cpus?|each)\b|个?(?:副本|节点)|[个核]", re.IGNORECASE
)
_TIMES = re.compile(r"(?<![a-z])(?:of|at|with|times|x)(?![a-z])|×|乘以?|,? *[每各]", re.IGNORECASE)
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mod: operator.mod,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "abs": abs,
    "ceil": math.ceil,
    "floor": math.floor,
    "round": lambda value, digits=0: round(value, max(-20, min(int(digits), 20))),
}


class _Amount(NamedTuple):
    value: Fraction
    unit: str = ""
    """`bytes`, `cores`, or none."""


@tool
async def calculate(turn: Turn, expression: str) -> Result:
    "Arithmetic with Kubernetes quantities: 12 * 750Mi, ceil(7 / 250m)."
    text = f"{expression.strip()} = {evaluate(expression)}"
    return Result(text, [Answer(text=f"`{text}`")])


def evaluate(expression: str) -> str:
    if len(expression) > _CHARACTERS:
        raise UserError(t("An expression may have up to {limit} characters.", limit=_CHARACTERS))
    text = _TIMES.sub("*", _NOUNS.sub(" ", unicodedata.normalize("NFKC", expression)))
    text = " ".join(text.replace("÷", "/").replace("−", "-").replace("^", "**").strip("`=? ").split())
    if not re.search(r"(?:min|max|round) *\(", text):
        text = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text)
    amounts: dict[str, _Amount] = {}

    def name(number: re.Match[str]) -> str:
        amounts[key := f"_{len(amounts)}"] = _amount(number[1], number[2] or "")
        return f" {key} "

    try:
        return _show(_walk(ast.parse(_NUMBER.sub(name, text).strip(), mode="eval").body, amounts))
    except ZeroDivisionError:
        raise UserError(t("That divides by zero.")) from None
    except OverflowError:
        raise UserError(t("That number is too large.")) from None
    except SyntaxError, ValueError, TypeError, RecursionError:
        raise UserError(
            t(
                "I cannot work that out. Use numbers, quantities such as 750Mi or 250m, "
                "+ - * / % ^, min, max, ceil, floor and round."
            )
        ) from None


def _amount(digits: str, suffix: str) -> _Amount:
    if suffix == "%":
        return _Amount(Fraction(digits) / 100)
    if suffix in ("", "m"):
        return _Amount(Fraction(digits) / (1000 if suffix else 1), "cores" if suffix else "")
    prefix = suffix[0].upper() + "i" * ("i" in suffix.lower())
    scale = Fraction(quantity("1k" if prefix == "K" else f"1{prefix}"))
    return _Amount(Fraction(digits) * scale, "" if suffix in "kK" else "bytes")


def _walk(node: ast.expr, amounts: dict[str, _Amount]) -> _Amount:
    match node:
        case ast.Name(id=name) if name in amounts:
            return amounts[name]
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            value, unit = _walk(operand, amounts)
            return _Amount(-value if isinstance(sign, ast.USub) else value, unit)
        case ast.BinOp(left=left, op=op, right=right):
            return _combine(type(op), _walk(left, amounts), _walk(right, amounts))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in _FUNCTIONS:
            given = [_walk(argument, amounts) for argument in args]
            return _Amount(Fraction(_FUNCTIONS[name](*(one.value for one in given))), _common_unit(given))
    raise ValueError


def _combine(op: type, left: _Amount, right: _Amount) -> _Amount:
    if op is ast.Pow:
        if abs(right.value) * max(part.bit_length() for part in left.value.as_integer_ratio()) > 2 * _BITS:
            raise OverflowError
        return _Amount(Fraction(left.value**right.value))
    if op not in _OPERATORS:
        raise ValueError
    unit = _common_unit([left, right])
    is_ratio = op in (ast.Div, ast.FloorDiv) and right.unit
    return _Amount(Fraction(_OPERATORS[op](left.value, right.value)), "" if is_ratio else unit)


def _common_unit(amounts: list[_Amount]) -> str:
    units = {one.unit for one in amounts} - {""}
    if len(units) > 1:
        raise UserError(t("That mixes memory with `m`, which means a thousandth. For mebibytes, write Mi."))
    return next(iter(units), "")


def _show(amount: _Amount) -> str:
    value, unit = amount
    if abs(value) > 2**_BITS:
        raise OverflowError
    if unit == "cores":
        return f"{_digits(value * 1000)}m = {_digits(value)}"
    if unit == "bytes":
        sizes = [
            f"{_digits(value / 1024**n)}{s}"
            for n, s in enumerate(("Ki", "Mi", "Gi", "Ti"), 1)
            if abs(value) >= 1024**n
        ]
        return " = ".join([*sizes[-2:], t("{count} bytes", count=_digits(value))])
    return _digits(value)


def _digits(value: Fraction) -> str:
    if value.denominator == 1:
        return str(value.numerator)
    rounded = f"{float(value):.4f}" if abs(value) >= 1 else f"{float(value):.4g}"
    return f"{Decimal(rounded).normalize():f}"


TOOLS: list[Tool] = [calculate]

"""Reads the numbers in a user's message, and derives the values that they can stand for."""

import re
from dataclasses import dataclass
from decimal import Decimal
from itertools import product
from math import ceil, floor

from agent.commands.words import narrow

_SMALL_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve "
    "thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = (
    {word: index for index, word in enumerate(_SMALL_NUMBERS.split())}
    | {word: 10 * index for index, word in enumerate(_TENS.split(), 2)}
    | {"hundred": 100, "thousand": 1000, "single": 1, "another": 1, "couple": 2, "pair": 2, "dozen": 12}
)
_CHINESE_DIGITS = dict(zip("零一二两三四五六七八九", (0, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9), strict=True))
_CHINESE_POWERS = {"十": 10, "百": 100, "千": 1000, "万": 10_000}
_FACTORS = {
    r"\bdoubl|\btwice\b|翻[一个]?[倍番]|加倍|一倍": Decimal(2),
    r"\btripl": Decimal(3),
    r"\bquadrupl": Decimal(4),
    r"\bhal[fv]|半": Decimal("0.5"),
    r"\bquarter": Decimal("0.25"),
}
_BYTE_UNITS = {"k": 1, "m": 2, "g": 3, "t": 4, "兆": 2}
_NUMBER = re.compile(
    r"(?<![a-z0-9._/])(?<![a-z]-)x?(?P<digits>\d{1,3}(?:,\d{3}){1,4}|\d{1,15}(?:\.\d{1,6})?)(?!:?\d)"
    rf"|\b(?P<word>{'|'.join(_NUMBER_WORDS)})\b(?:[- ](?P<ones>{'|'.join(_SMALL_NUMBERS.split()[1:10])})\b)?"
    r"|\b(?P<article>an?)(?= (?:full |whole |extra )?(?:gig|gb|core|cpu|second|minute|hour|day|week|replica|pod))"
    r"|(?<![唯万统上前])(?P<chinese>[零一二两三四五六七八九十百千万]{1,8})(?![下些点直起般致共定样切半倍版次遍眼项]|个版)"
)
_UNIT = re.compile(r" ?(?:full |whole |extra )?个?([a-z]+|%|[兆核倍秒天点]|副本|实例|分钟|小时)")
_HALF_UNIT = re.compile(r"(?:\bhalf (?:an? )?|半个? ?)([a-z]+|核)")
_TOTAL_BEFORE = re.compile(r"(?:\b(?:to|at|of)|[到至为成=>]) ?$")
_TARGET_BEFORE = re.compile(r"(?:\b(?:to|be|make it)|[到至为成=>]) ?$")
_INCREASE_BEFORE = re.compile(r"(?:\b(?:add(?:ing)?|another|extra|additional|plus)|[加增多+]\w?) ?$")
_DECREASE_BEFORE = re.compile(r"(?:\b(?:remov\w+|drop|shave|minus|take away)|[减少缩去]\w?) ?$")
_INCREASE_AFTER = re.compile(r"\S*(?: \w+)? (?:more|extra|additional|higher|longer)\b")
_DECREASE_AFTER = re.compile(r"\S*(?: \w+)? (?:fewer|less|off|lower|shorter)\b")
_DIFFERENCE_BEFORE = re.compile(r"(?:\b(?:by|up|down)|[扩容高低大小]) ?$")
_BYTE_UNIT = re.compile(r"[kmgt](?:i?b?|eg\w*|ig\w*|ebi\w*|ibi\w*|ilo\w*)|兆")
_CPU_UNIT = re.compile(r"m|milli\w*|v?cpus?|cores?|核")
_TIME_UNIT = re.compile(r"[ap]m|m?s|h|(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|week)s?|秒|分钟|小时|天|点")
_COUNT_UNIT = re.compile(r"replicas?|pods?|instances?|cop(?:y|ies)|副本|实例")
_CLAUSE_BOUNDARY = re.compile(r"[,;.:!?](?:\s+|(?![!-~]))|[。\n]|\s(?:and|then|but|so|because)\s")
_FRAGMENT = re.compile(r"(?:\w+ )?\d\S{0,12}(?: \w+)?[.!?]?")
_FIELD_NAMES = {
    "replicas": re.compile(r"scal|replica|\bpods?\b|instance|\bcop(?:y|ies)|副本|实例|扩|缩", re.ASCII),
    "memory": re.compile(r"\bmem|\bram\b|内存", re.ASCII),
    "cpu": re.compile(r"cpu|\bcores?\b|核", re.ASCII),
}
_CONTEXT_CHARACTERS = 40
_MIN_BARE_MEGABYTES = 16
_FACTOR_UNIT = re.compile(r"x|times|倍|%|percent")
# Seconds as milliseconds, minutes as seconds, megabytes as bytes, a percentage as a ratio, and so on.
_CONVERSIONS = (1, 60, 24, 7, 1000, 1024, 3600, 60_000, 86_400, 10**6, 2**20, 2**30, 100)


@dataclass(frozen=True)
class Amount:
    number: Decimal
    unit: str
    """The word that follows the number, in lower case. It may be no unit at all."""
    signs: tuple[int, ...] = ()
    """Set if the words around the number make it a difference: 1 for "2 more", -1 for "2 fewer"."""
    is_target: bool = False
    """The number is the new value, as in "to 3", and cannot be a difference."""

    @property
    def is_factor(self) -> bool:
        return bool(_FACTOR_UNIT.fullmatch(self.unit))

    def has_unit_of(self, field: str) -> bool:
        return bool(
            {"replicas": _COUNT_UNIT, "memory": _BYTE_UNIT, "cpu": _CPU_UNIT}[field].fullmatch(self.unit)
        )


def parse_amounts(message: str) -> list[Amount]:
    text = narrow(message).lower()
    amounts = [Amount(factor, "x") for pattern, factor in _FACTORS.items() if re.search(pattern, text)]
    amounts += (Amount(Decimal("0.5"), unit) for unit in _HALF_UNIT.findall(text))
    for match in _NUMBER.finditer(text):
        if match[0] == "another" and _NUMBER.match(text, match.end() + 1):  # "Another 2" is 2.
            continue
        unit = _UNIT.match(text, match.end())
        name = "x" if match[0][0] == "x" else unit[1] if unit else ""
        before = text[max(0, match.start() - _CONTEXT_CHARACTERS) : match.start()]
        signs = _find_signs(before, match[0], text[match.end() : match.end() + _CONTEXT_CHARACTERS])
        amounts.append(Amount(_parse_number(match), name, signs, bool(_TARGET_BEFORE.search(before))))
    return amounts


def parse_requested_amounts(field: str, message: str) -> list[Amount]:
    """The amounts that `message` gives for `field`, which is `replicas`, `memory` or `cpu`.

    In "it exits with 137, raise its memory" there is none: the number is in another clause.
    """
    clauses = _CLAUSE_BOUNDARY.split(narrow(message).lower())
    names_field = _FIELD_NAMES[field].search
    has_naming_clause = any(map(names_field, clauses))
    amounts: list[Amount] = []
    for clause in clauses:
        if names_field(clause):
            amounts += parse_amounts(clause)
        elif not any(pattern.search(clause) for pattern in _FIELD_NAMES.values()):
            is_fragment = len(clauses) == 1 or bool(_FRAGMENT.fullmatch(clause))
            amounts += (
                amount
                for amount in parse_amounts(clause)
                if is_fragment
                or (
                    (amount.is_target or amount.signs)
                    and (amount.has_unit_of(field) or not has_naming_clause)
                )
            )
    return amounts


def _find_signs(before: str, number: str, after: str) -> tuple[int, ...]:
    if _TOTAL_BEFORE.search(before):
        return ()
    if number == "another" or _INCREASE_BEFORE.search(before) or _INCREASE_AFTER.match(after):
        return (1,)
    if _DECREASE_BEFORE.search(before) or _DECREASE_AFTER.match(after):
        return (-1,)
    return (1, -1) if _DIFFERENCE_BEFORE.search(before) else ()


def _parse_number(match: re.Match[str]) -> Decimal:
    if match["digits"]:
        return Decimal(match["digits"].replace(",", ""))
    if match["chinese"]:
        total = digit = 0
        for character in match["chinese"]:
            if character in _CHINESE_POWERS:
                total, digit = total + (digit or 1) * _CHINESE_POWERS[character], 0
            else:
                digit = _CHINESE_DIGITS[character]
        return Decimal(total + digit)
    return Decimal(
        1 if match["article"] else _NUMBER_WORDS[match["word"]] + _NUMBER_WORDS.get(match["ones"], 0)
    )


def derive_values(
    field: str, amounts: list[Amount], current_values: list[Decimal], *, is_strict: bool = False
) -> set[Decimal]:
    """Each value of `field` that `amounts` can mean, as stated or relative to one of `current_values`.

    `field` is `replicas`, `memory`, `cpu`, or anything else for a number in a setting. With `is_strict`, an
    amount is read only as its wording suggests. The result is empty if no amount applies to the field.
    """
    values: set[Decimal] = set()
    for amount in amounts:
        stated = _convert_amount(field, amount)
        if not (is_strict and amount.signs):
            values.update(stated)
        signs = amount.signs if is_strict or amount.is_target else (1, -1)
        values |= {current + sign * value for current, sign, value in product(current_values, signs, stated)}
        if amount.is_factor:
            values |= {
                value * factor for value, factor in product(current_values, _get_factors(amount, signs))
            }
    if field == "replicas":
        values = {Decimal(rounded) for value in values for rounded in (floor(value), ceil(value))}
    return {value for value in values if value >= 0}


def _get_factors(amount: Amount, signs: tuple[int, ...]) -> list[Decimal]:
    """A percentage can be of the current value, or above or below it."""
    if amount.unit in ("%", "percent"):
        return [amount.number / 100, 1 + amount.number / 100, 1 - amount.number / 100]
    return [amount.number, *(1 + sign * amount.number for sign in signs)]


def _convert_amount(field: str, amount: Amount) -> list[Decimal]:
    number, unit = amount.number, amount.unit
    is_bytes = _BYTE_UNIT.fullmatch(unit)
    if field == "replicas":
        is_other_unit = (
            amount.is_factor or is_bytes or _CPU_UNIT.fullmatch(unit) or _TIME_UNIT.fullmatch(unit)
        )
        is_status_code = 400 <= number < 600 and not _COUNT_UNIT.fullmatch(unit)
        return [] if is_other_unit or is_status_code or number % 1 else [number]
    if amount.is_factor and field in ("memory", "cpu"):
        return []
    if field == "memory":
        if not is_bytes and any(pattern.fullmatch(unit) for pattern in (_CPU_UNIT, _COUNT_UNIT, _TIME_UNIT)):
            return []
        powers = [_BYTE_UNITS[unit[0]]] if is_bytes else [2 if number >= _MIN_BARE_MEGABYTES else 3]
        bases = (1024,) if "i" in unit[1:2] else (1000, 1024)
        return [number * base**power for base in bases for power in powers]
    if field == "cpu":
        if _CPU_UNIT.fullmatch(unit):
            return [number / 1000 if unit.startswith("m") else number]
        return (
            []
            if is_bytes or _COUNT_UNIT.fullmatch(unit) or _TIME_UNIT.fullmatch(unit)
            else [number, number / 1000]
        )
    if not (is_bytes or amount.is_factor or _TIME_UNIT.fullmatch(unit)):
        return [number]
    return [value for scale in _CONVERSIONS for value in (number * scale, number / scale)]

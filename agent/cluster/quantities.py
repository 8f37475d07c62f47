"""Kubernetes quantities such as `250m` and `512Mi`."""

import re
from decimal import Decimal

from kubernetes.utils.quantity import parse_quantity

_QUANTITY = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++|[KMGTPE]i|[numkMGTPE])?")


def is_quantity(text: str) -> bool:
    """Whether `text` has Kubernetes' syntax. `quantity` also accepts Python's, such as `NaN` and `1_000`."""
    return _QUANTITY.fullmatch(text) is not None


def quantity(text: str | float) -> Decimal:
    """The amount in cores or bytes. Raises ValueError for anything else."""
    return Decimal(parse_quantity(text))


def format_quantity(resource: str, amount: Decimal) -> str:
    """`amount` of `memory` or `cpu` in the largest unit that keeps it whole, rounded to a Mi or a millicore."""
    if resource == "cpu":
        return f"{amount:.0f}" if amount % 1 == 0 else f"{amount * 1000:.0f}m"
    units = (("Gi", 2**30), ("Mi", 2**20), ("G", 10**9), ("M", 10**6))
    unit, size = next(((unit, size) for unit, size in units if amount % size == 0), units[1])
    return f"{amount / size:.0f}{unit}"

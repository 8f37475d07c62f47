"""Label selectors, evaluated here so that one list of objects answers many questions."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from agent.cluster.objects import Object, dig

GENERATED = ("pod-template-hash", "controller-revision-hash", "pod-template-generation")


def labels_of(obj: Object) -> dict[str, str]:
    return dict(dig(obj, "metadata", "labels", default={}))


def carries(labels: Mapping[str, str], wanted: Mapping[str, str]) -> bool:
    return wanted.items() <= labels.items()


def selects(selector: Object, labels: Mapping[str, str]) -> bool:
    """Whether a LabelSelector matches. An empty one matches everything."""
    rules = selector.get("matchExpressions") or []
    return carries(labels, selector.get("matchLabels") or {}) and all(_holds(r, labels) for r in rules)


def _holds(rule: Object, labels: Mapping[str, str]) -> bool:
    operator = str(rule["operator"])
    if operator in ("In", "NotIn"):
        return (labels.get(rule["key"]) in rule["values"]) == (operator == "In")
    return (rule["key"] in labels) == (operator == "Exists")


def pairs(values: Mapping[str, object]) -> str:
    return ",".join(f"{key}={value}" for key, value in values.items() if key not in GENERATED)


def nearest(name: str, known: Iterable[str]) -> str:
    """The known name that this one is probably a slip for, or nothing."""
    by_case = {other.lower(): other for other in known if other != name}
    close = get_close_matches(name.lower(), by_case, n=1, cutoff=0.75)
    close += [other for other in by_case if other.startswith(f"{name}-") or name.startswith(f"{other}-")]
    return by_case[close[0]] if close else ""


def listed(names: Iterable[object], most: int = 8) -> str:
    shown = [str(name) for name in names]
    return ", ".join(shown[:most] + ["…"] * (len(shown) > most)) or "-"

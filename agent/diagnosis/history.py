"""What changed: this revision against the last, and configuration that was edited lately."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import orjson

from agent.cluster.differences import ABSENT, Difference, differences
from agent.cluster.objects import Object, age, dig, seconds_since
from agent.diagnosis import fixes
from agent.diagnosis.case import Case, config_map_names, is_ready, last_write
from agent.diagnosis.labels import listed
from agent.diagnosis.settings import LARGEST_FILE
from agent.diagnosis.verdict import Fault
from agent.i18n import t

DAY = 86400
_MOST = 5
_MOST_ROLLOUTS = 3
_MOST_KEYS = 200
_RESTART = "kubectl.kubernetes.io/restartedAt"
# Only a change to one of these fields can keep a pod off the nodes in one of these ways.
_PLACES_A_POD = re.compile(
    r"(?i)^labels|affinity|nodeSelector|tolerations|topology|resources|ports|volumes|hostNetwork"
    r"|containers(?:\[[^\]]*\])?$"
)
_BY_PLACEMENT = (
    "pod-affinity",
    "topology-spread",
    "host-port-taken",
    "insufficient-resources",
    "node-selector",
    "taint",
    "nodes-cordoned",
    "nodes-full",
)


async def changes(case: Case) -> list[str]:
    lines: list[str] = []
    # The fault may have come one rollout before the last.
    for before, after in reversed(list(pairwise(case.revisions[-_MOST_ROLLOUTS - 1 :]))):
        rolled = after.created if lines else _rolled(case)
        if lines and seconds_since(rolled) > DAY:
            break
        found = template_changes(case, before.template, after.template) or [
            t("restarted, with no other change")
        ]
        heading = t(
            "{name} revision {number}, {age} ago",
            name=case.label,
            number=after.number,
            age=age(rolled),
        )
        cause = f" ({after.cause})" if after.cause else ""
        lines += [f"{heading}{cause}: {found[0]}", *found[1:]]
    lines[1:1] = await _swapped_config(case)
    for name, config in case.config_maps.items():
        if config and (edit := edit_of(config)) and seconds_since(edit["time"]) < DAY:
            who = edit.get("manager", "?")
            lines.append(
                t(
                    "ConfigMap {name} was edited {age} ago by {who}.",
                    name=name,
                    age=age(edit["time"]),
                    who=who,
                )
            )
    return lines


async def _swapped_config(case: Case) -> list[str]:
    """Generators give each version of a ConfigMap a new name, so the template shows no more than that."""
    if len(case.revisions) < 2:
        return []
    before, after = (config_map_names(revision.template["spec"]) for revision in case.revisions[-2:])
    dropped, added = [n for n in before if n not in after], [n for n in after if n not in before]
    lines = []
    for old_name, name in zip(dropped[:2], added, strict=False):
        old, new = await case.inquiry.find("configmaps", old_name, case.namespace), case.config_maps.get(name)
        if old and new:
            one, other = (_entries(case, config) for config in (old, new))
            gone, come = ([line for line in a if line not in b] for a, b in ((one, other), (other, one)))
            lines.append(
                t(
                    "ConfigMap {old} → {new}: dropped {dropped}; added {added}",
                    old=old_name,
                    new=name,
                    dropped=listed(gone, 3),
                    added=listed(come, 3),
                )
            )
    return lines


def _entries(case: Case, config_map: Object) -> dict[str, None]:
    """Each line of each value, masked, in order."""
    small = {key: text for key, text in config_map.get("data", {}).items() if len(text) <= LARGEST_FILE}
    masked = case.inquiry.redactor.data(dict(list(small.items())[:_MOST_KEYS]))
    return dict.fromkeys(
        f"{key}: {line.strip()}" for key, text in masked.items() for line in text.split("\n")
    )


def edit_of(config_map: Object) -> Object:
    """The last write to its data, unless that was its creation."""
    write = last_write(config_map, "data")
    several = len(dig(config_map, "metadata", "managedFields", default=[])) > 1
    later = write.get("time", "") > config_map["metadata"]["creationTimestamp"]
    return write if later or (several and write) else {}


def template_changes(case: Case, before: Object, after: Object) -> list[str]:
    """Differences in words. Values come from masked copies, in which each still had its key."""
    real = _differences(before, after)
    redactor = case.inquiry.redactor
    masked = {d.path: d for d in _differences(redactor.data(before), redactor.data(after))} if real else {}
    lines = [_describe(masked.get(d.path), d.where.removeprefix("spec.")) for d in real[:_MOST]]
    return lines + [t("and {count} more", count=len(real) - _MOST)] * (len(real) > _MOST)


def blame_rollout(case: Case, pod: Object, fault: Fault, only: Callable[[str], bool] = bool) -> None:
    """Where the failing pod comes from a fresh revision, say what that changed and offer the way back.

    `only` picks the fields or variables, by name, that could be to blame.
    """
    if len(case.revisions) < 2 or not case.is_current(pod) or not fault.current or fault.node:
        return
    before, after = case.revisions[-2:]
    older = [other for other in case.active if not case.is_current(other)]
    suspect = any(map(is_ready, older)) if older else seconds_since(_rolled(case)) < DAY
    if not suspect or not (found := _differences(before.template, after.template)):
        return
    if fault.code in _BY_PLACEMENT and not (found := [d for d in found if _PLACES_A_POD.search(d.where)]):
        return
    names = dict.fromkeys(
        d.where.removesuffix(".value").rpartition("].")[2].removeprefix("spec.") for d in found
    )
    if not any(only(name.removesuffix("]").rpartition("[")[2]) for name in names):
        return
    if all(d.after is ABSENT for d in found):
        fault.cause += " " + t("The last rollout removed {fields}.", fields=listed(names, 3))
    else:
        fault.cause += " " + t("The last rollout changed {fields}.", fields=listed(names, 3))
    label = t("Roll back to revision {number}", number=before.number)
    fault.fix = fault.fix or fixes.command(label, "rollback", case.workload)


def _rolled(case: Case) -> str:
    """When the current revision took over. After an undo, its record is older than that."""
    newest = max(revision.created for revision in case.revisions)
    if case.revisions[-1].created == newest:
        return newest
    return max(newest, str(last_write(case.workload, "spec", "template").get("time", "")))


def _differences(before: Object, after: Object) -> list[Difference]:
    def comparable(template: Object) -> Object:
        metadata = template.get("metadata", {})
        notes = {key: value for key, value in metadata.get("annotations", {}).items() if key != _RESTART}
        return {"labels": metadata.get("labels", {}), "annotations": notes, **template["spec"]}

    return differences(comparable(before), comparable(after))


def _describe(change: Difference | None, where: str) -> str:
    if change is None:
        return t("{field} changed (value hidden)", field=where)
    if change.after is ABSENT:
        return t("{field} removed (was {value})", field=where, value=_shown(change.before))
    if change.before is ABSENT:
        return t("{field} added ({value})", field=where, value=_shown(change.after))
    return t(
        "{field} went from {old} to {new}", field=where, old=_shown(change.before), new=_shown(change.after)
    )


def _shown(value: Any) -> str:
    if isinstance(value, dict) and value.keys() == {"name", "value"}:
        value = value["value"]
    text = value if isinstance(value, str) and value else orjson.dumps(value).decode()
    return text if len(text) <= 160 else f"{text[:100]}…{text[-59:]}"

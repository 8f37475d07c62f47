"""Logs, events and resource use."""

import asyncio
import re

from agent.artifacts import Attachment
from agent.cluster import usage
from agent.cluster.client import METADATA_ONLY, Cluster
from agent.cluster.events import count_of, last_seen
from agent.cluster.logs.digest import clip
from agent.cluster.logs.showing import card_of, file_of
from agent.cluster.logs.workload import pods_behind, read_logs
from agent.cluster.objects import Object, age, dig, label_of, name_of, owned_by
from agent.errors import UserError
from agent.i18n import t
from agent.redaction import Redactor
from agent.tables import table
from agent.tools.base import Result, command_only, tool
from agent.tools.locating import locate, namespace_for
from agent.turn import Turn

_MOST_EVENTS = 20
_MOST_USAGE_ROWS = 25
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_UNITS |= {"秒": 1, "分": 60, "小": 3600, "天": 86400, "周": 604800}
_SPAN = re.compile(
    r"(\d{1,6}(?:\.\d{1,3})?) ?"
    r"(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?"
    r"|秒钟?|分钟?|小时|天|周) ?"
)
_CHILDREN = {"Deployment": "replicasets.apps", "CronJob": "jobs.batch"}


@tool
async def logs(
    turn: Turn,
    name: str,
    namespace: str = "",
    container: str = "",
    since: str = "",
    grep: str = "",
    context: int = 0,
    previous: bool = False,
) -> Result:
    "Logs of a pod or workload. since: e.g. 10m. context: lines around grep matches."
    options = {"since_seconds": seconds_in(since), "grep": grep, "context": context, "previous": previous}
    target = await locate(turn, name, namespace)
    if not (pods := await pods_behind(turn.cluster, target)):
        raise UserError(t("`{name}` has no pods, so it has no logs.", name=label_of(target)))
    turn.progress(t("Reading the logs of {name}", name=label_of(target)))
    redactor = Redactor()
    redactor.learn(target)
    read = await read_logs(turn.cluster, pods, container, redactor, **options)
    card = card_of(read, in_context=bool(grep and context))
    notes = [card.note]
    if len(pods) > 1:
        counts = {"read": len({log.pod for log in read}), "all": len(pods)}
        notes.insert(0, t("Pods read: {read} of {all}, unhealthy first.", **counts))
    if not previous and any(log.restarts for log in read):
        notes.append(t("A container has restarted: `--previous` shows the run before."))
    title = t(
        "Logs of {name} in {namespace}", name=label_of(target), namespace=target["metadata"]["namespace"]
    )
    # One pod's log may name a credential that another's, read earlier, printed bare.
    result = Result.listing(title, redactor.text(card.text), redactor.text(" ".join(filter(None, notes))))
    result.is_incomplete = all(log.digest.unavailable for log in read)
    if not card.whole:
        content = redactor.text(file_of(read)).encode()
        result.artifacts.append(Attachment(name=f"{name_of(target)}.log", content=content))
    return result


@tool
async def events(turn: Turn, name: str = "", namespace: str = "") -> Result:
    "Recent events of an object and its pods, or of a namespace."
    redactor = Redactor()
    if name:
        target = await locate(turn, name, namespace)
        redactor.learn(target)
        where, found = label_of(target), await _events_of(turn.cluster, target)
    else:
        where = await namespace_for(turn, namespace)
        found = await turn.cluster.list("events", where)
    title = t("Events of {name}", name=where)
    if not found:
        return Result.listing(title, t("No events. The cluster usually keeps them for an hour."))
    # The same thing happening to many pods is one row.
    alike: dict[tuple[str, ...], list[Object]] = {}
    for event in sorted(found, key=last_seen):
        about = event["involvedObject"]
        message = (
            event.get("message", "").replace(about.get("name", ""), "").replace(about.get("uid", ""), "")
        )
        family = (
            about.get("name", "").rpartition("-")[0] if about.get("kind") == "Pod" else about.get("name", "")
        )
        alike.setdefault((about.get("kind", ""), family, event.get("reason", ""), message), []).append(event)
    ranked = sorted(alike.values(), key=lambda same: (same[-1].get("type") == "Warning", last_seen(same[-1])))
    shown = sorted(ranked[-_MOST_EVENTS:], key=lambda same: last_seen(same[-1]))
    header = ["AGE", "TYPE", "REASON", "OBJECT", "COUNT", "MESSAGE"]
    counts = {"shown": len(shown), "all": len(ranked)}
    note = (
        t("Showing {shown} of {all}: warnings and the latest come first.", **counts)
        if len(ranked) > len(shown)
        else ""
    )
    redactor.learn([same[-1].get("message") for same in shown])
    return Result.listing(title, table(header, [_event_row(same, redactor) for same in shown]), note)


@command_only
async def top(turn: Turn, name: str = "", namespace: str = "") -> Result:
    "CPU and memory in use, against requests and limits."
    cluster = turn.cluster
    if name.lower() in ("node", "nodes"):
        return await _top_nodes(cluster, await cluster.list("nodes"))
    if name:
        target = await locate(turn, name, namespace)
        if target["kind"] == "Node":
            return await _top_nodes(cluster, [target])
        where, namespace = label_of(target), target["metadata"].get("namespace", "")
    else:
        where = namespace = await namespace_for(turn, namespace)
    sampled = await usage.samples(cluster, "pods", namespace)
    pods = await (pods_behind(cluster, target) if name else cluster.list("pods", namespace))
    header = ["POD", "CPU", "REQUEST", "LIMIT", "MEMORY", "REQUEST", "LIMIT"]
    return _usage_listing(where, header, usage.container_rows(pods, sampled))


async def _top_nodes(cluster: Cluster, nodes: list[Object]) -> Result:
    sampled = await usage.samples(cluster, "nodes")
    rows = [usage.node_row(node, sampled[name_of(node)]) for node in nodes if name_of(node) in sampled]
    where = label_of(nodes[0]) if len(nodes) == 1 else "nodes"
    return _usage_listing(where, ["NODE", "CPU", "ALLOCATABLE", "MEMORY", "ALLOCATABLE"], rows)


def _usage_listing(where: str, header: list[str], rows: list[list[str]]) -> Result:
    title = t("Resource use of {name}", name=where)
    if not rows:
        return Result.listing(title, t("No samples yet. Only running pods have them, after about a minute."))
    shown = rows[:_MOST_USAGE_ROWS]
    note = t("Showing {shown} of {all} rows.", shown=len(shown), all=len(rows)) if shown != rows else ""
    return Result.listing(title, table(header, shown), note)


async def _events_of(cluster: Cluster, target: Object) -> list[Object]:
    """With those of its pods and of what stands between, even pods that are gone."""
    namespace = target["metadata"].get("namespace", "")
    if not namespace or not (target["kind"] in _CHILDREN or dig(target, "spec", "template")):
        fields = f"involvedObject.kind={target['kind']},involvedObject.name={name_of(target)}"
        return await cluster.list("events", namespace, fields=fields)
    owners = {(target["kind"], name_of(target))}
    if child := _CHILDREN.get(target["kind"]):
        # If this list were skipped, "No events" could hide a ReplicaSet's or a Job's warnings.
        children = await cluster.list(child, namespace, accept=METADATA_ONLY)
        owners |= {(c["kind"], name_of(c)) for c in children if owned_by(c, target)}
    found, pods = await asyncio.gather(cluster.list("events", namespace), pods_behind(cluster, target))
    own = owners | {("Pod", name_of(pod)) for pod in pods}
    makers = {name for kind, name in owners if kind not in _CHILDREN}

    def concerns(about: Object) -> bool:
        kind, name = about.get("kind"), about.get("name", "")
        return (kind, name) in own or (kind == "Pod" and name.rpartition("-")[0] in makers)

    return [event for event in found if concerns(event["involvedObject"])]


def _event_row(same: list[Object], redactor: Redactor) -> list[object]:
    latest, about = same[-1], same[-1]["involvedObject"]
    others = len({event["involvedObject"].get("name") for event in same}) - 1
    subject = f"{about.get('kind', '').lower()}/{about.get('name', '')}" + (f" +{others}" if others else "")
    message = clip(" ".join(redactor.text(latest.get("message", "")).split()), 300)
    count = sum(map(count_of, same))
    return [age(last_seen(latest)), latest.get("type", ""), latest.get("reason", ""), subject, count, message]


def seconds_in(since: str) -> int | None:
    if not (typed := since.strip().lower().removesuffix(" ago")):
        return None
    seconds = int(sum(float(amount) * _UNITS[unit[0]] for amount, unit in _SPAN.findall(typed)))
    if not seconds or _SPAN.sub("", typed):
        raise UserError(t("`{since}` is not a length of time such as 30s, 10m, 2h or 1d.", since=since))
    return seconds


TOOLS = [logs, events, top]

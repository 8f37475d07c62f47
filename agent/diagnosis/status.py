"""What is broken across the caller's namespaces.

Workloads are judged by their own status. Pods are read as one table for each namespace, without their
objects, and matched to workloads by name, so the number of calls does not depend on how many there are.
"""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial

from agent.cluster.client import TABLE, Cluster
from agent.cluster.connection import ApiError, is_outage
from agent.cluster.objects import Object, condition, dig, label_of, name_of, seconds_since
from agent.cluster.workloads import Rollout, rollout_of
from agent.diagnosis.case import age_of, last_write
from agent.diagnosis.ingresses import wrong_backends
from agent.diagnosis.inquiry import TOTAL_SECONDS, namespace_of, why_unread
from agent.diagnosis.jobs import has_failed, outcome
from agent.diagnosis.labels import carries, labels_of, listed
from agent.diagnosis.nodes import node_faults
from agent.diagnosis.routing import ready_in, selector_of
from agent.errors import UserError
from agent.i18n import t
from agent.redaction import redact
from agent.tables import table

_PAGE = 250
_PARALLEL_NAMESPACES = 16
_GRACE_SECONDS = 60
_MOST_ROWS = 25
_MOST_NAMES = 15
_SELECTED_NODE = "volume.kubernetes.io/selected-node"
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"
_POD_NAMES = (
    ("deployment", re.compile(rf"(.+)-{_RANDOM}{{1,10}}-{_RANDOM}{{5}}")),
    ("statefulset", re.compile(r"(.+)-\d+")),
    ("daemonset", re.compile(rf"(.+)-{_RANDOM}{{5}}")),
    ("job", re.compile(rf"(.+)-{_RANDOM}{{5}}")),
    ("job", re.compile(rf"(.+)-\d+-{_RANDOM}{{5}}")),
)
_STARTING = re.compile(r"Pending|ContainerCreating|PodInitializing|Running|Init:\d+/\d+")
_FINISHED = ("Completed", "Succeeded", "Terminating")


class Level(IntEnum):
    NODE = 0
    DOWN = 1
    DEGRADED = 2
    FAILED = 3
    """A Job, a claim, a bare pod, a Service or an Ingress."""
    STARTING = 4
    IDLE = 5
    """Stopped on purpose, as far as can be seen."""
    HEALTHY = 6


@dataclass
class Entry:
    namespace: str
    target: str
    """As `deployment/checkout`."""
    level: Level
    ready: str = "-"
    reason: str = ""


@dataclass
class Survey:
    broken: list[Entry] = field(default_factory=list)
    """Worst first."""
    quiet: list[Entry] = field(default_factory=list)
    """Starting, scaled to zero or suspended."""
    healthy: list[Entry] = field(default_factory=list)
    """No fault was found in these. That shows health only if `is_complete`."""
    unseen: list[str] = field(default_factory=list)
    """Each list that could not be read, and why."""
    is_complete: bool = True
    """Every list was read, except perhaps the nodes, which a namespaced Role cannot cover."""


async def survey(cluster: Cluster, namespace: str = "") -> Survey:
    """Raises UserError if no list could be read, or `namespace` does not exist."""
    if namespace:
        cluster.require(namespace)
    surveyor = _Surveyor(cluster)
    entries = await surveyor.run(namespace)
    result = Survey(unseen=[redact(line)[:200] for line in surveyor.unseen.values()])
    result.is_complete = surveyor.unseen.keys() <= {"nodes"}
    if surveyor.errors and not surveyor.answered:
        raise _select_error(surveyor.errors)
    if namespace and not any(entry.namespace for entry in entries):
        await _check_namespace_exists(cluster, namespace)
    entries.sort(key=lambda entry: (entry.level, entry.namespace, entry.target))
    for entry in entries:
        if entry.level == Level.HEALTHY:
            result.healthy.append(entry)
        else:
            (result.broken if entry.level < Level.STARTING else result.quiet).append(entry)
    return result


def _select_error(errors: list[UserError | TimeoutError]) -> UserError:
    """An outage comes first, because a turn that ends with one is tried again."""
    error = next(filter(is_outage, errors), errors[0])
    if isinstance(error, TimeoutError):
        return ApiError(0, t("The Kubernetes API server did not answer: {cause}", cause=t("timed out")))
    return error


async def _check_namespace_exists(cluster: Cluster, namespace: str) -> None:
    """The API server answers a list in a missing namespace with no items and no error."""
    with suppress(ApiError):  # A Role need not cover its own namespace.
        if not await cluster.find("namespaces", namespace):
            raise UserError(t("There is no namespace `{name}`.", name=namespace))


def _format_summary(survey: Survey) -> str:
    if survey.is_complete:
        summary = t(
            "{broken} broken, {healthy} healthy.", broken=len(survey.broken), healthy=len(survey.healthy)
        )
    elif survey.broken:
        summary = t("Incomplete: at least {count} broken.", count=len(survey.broken))
    else:
        summary = t("Incomplete: it is unknown whether anything is broken.")
    if not survey.unseen:
        return summary
    return f"{summary}\n{t('Could not be read: {names}', names=listed(survey.unseen))}"


def survey_text(survey: Survey) -> str:
    lines = [_format_summary(survey)]
    if shown := (survey.broken + survey.quiet)[:_MOST_ROWS]:
        header = [t("NAMESPACE"), t("NAME"), t("READY"), t("REASON")]
        lines.append(table(header, [(e.namespace or "-", e.target, e.ready, e.reason) for e in shown]))
    if more := len(survey.broken) + len(survey.quiet) - len(shown):
        lines.append(t("and {count} more", count=more))
    if survey.healthy:
        several = len({entry.namespace for entry in survey.healthy}) > 1
        names = (f"{e.target} ({e.namespace})" if several else e.target for e in survey.healthy)
        shown_names = listed(names, _MOST_NAMES)
        if not survey.is_complete:
            lines.append(t("No fault in what could be read: {names}", names=shown_names))
        else:
            lines.append(t("Healthy: {names}", names=shown_names))
    return "\n".join(lines)


class _Surveyor:
    """Reduces each page as it arrives, so that memory holds entries and not objects."""

    def __init__(self, cluster: Cluster) -> None:
        self.unseen: dict[str, str] = {}
        self.answered = False
        """A list of namespaced objects was read."""
        self.errors: list[UserError | TimeoutError] = []
        self._cluster = cluster
        self._room = asyncio.Semaphore(_PARALLEL_NAMESPACES)
        self._entries: dict[tuple[str, str], Entry] = {}
        self._unwell: dict[str, list[dict[str, str]]] = {}
        self._services: list[tuple[str, str, dict[str, str]]] = []
        self._ingresses: list[Object] = []
        self._backends: dict[str, list[Object]] = {}
        self._served: set[tuple[str, str]] = set()
        self._runs: dict[tuple[str, str, bool], tuple[str, Entry]] = {}
        self._completed: set[tuple[str, str]] = set()
        self._jobs: dict[tuple[str, str], Entry] = {}
        self._unused_claims: dict[str, list[Entry]] = {}
        self._rows: dict[str, list[list[str]]] = {}

    async def run(self, namespace: str) -> list[Entry]:
        names = [namespace] if namespace else self._cluster.scope.named

        async def expand() -> None:
            names[:] = await self._cluster.namespaces()

        if not namespace:
            await self._guarded("namespaces", expand)
        places = [""] if self._cluster.scope.everything and not namespace else names
        takers: dict[str, Callable[[Object], None]] = {
            "deployments": self._workload,
            "statefulsets": self._workload,
            "daemonsets": self._workload,
            "jobs": self._job,
            "cronjobs": self._cron_job,
            "services": self._service,
            "endpointslices": self._endpoints,
            "persistentvolumeclaims": self._claim,
            "ingresses": self._ingress,
        }
        reads = [
            self._guarded(kind, partial(self._each, kind, place, take))
            for kind, take in takers.items()
            for place in places
        ]
        reads += [self._guarded("pods", partial(self._read_pods, name)) for name in names]
        await asyncio.gather(*reads, self._guarded("nodes", partial(self._each, "nodes", "", self._node)))
        if self._unused_claims:
            await self._guarded(
                "storageclasses", partial(self._each, "storageclasses", "", self._storage_class)
            )
        for name, rows in self._rows.items():
            self._explain(name, rows)
        self._settle_runs()
        self._settle_services()
        for ingress in [] if "services" in self.unseen else self._ingresses:
            for fault in wrong_backends(ingress, self._backends.get(namespace_of(ingress), []))[:1]:
                self._add(ingress, Level.FAILED, fault.cause.replace("`", ""))
        return list(self._entries.values())

    async def _guarded(self, what: str, read: Callable[[], Awaitable[None]]) -> None:
        try:
            async with self._room, asyncio.timeout(TOTAL_SECONDS):
                await read()
        except (UserError, TimeoutError) as error:
            self.unseen.setdefault(what, why_unread(what, error))
            self.errors.append(error)
        else:
            self.answered |= what not in ("namespaces", "nodes")

    async def _pages(self, kind: str, namespace: str) -> AsyncIterator[list[Object]]:
        cursor = None
        while cursor != "":
            page = await self._cluster.page(kind, namespace, limit=_PAGE, cursor=cursor or "")
            cursor = dig(page, "metadata", "continue", default="")
            yield page["items"]

    async def _each(self, kind: str, namespace: str, take: Callable[[Object], None]) -> None:
        async for items in self._pages(kind, namespace):
            for item in items:
                take(item)

    async def _read_pods(self, namespace: str) -> None:
        page = await self._cluster.page("pods", namespace, limit=0, accept=TABLE, rows_only=True)
        self._rows[namespace] = [[str(cell) for cell in row["cells"][:5]] for row in page["rows"]]

    def _add(self, obj: Object, level: Level, reason: str = "", ready: str = "-") -> Entry:
        entry = Entry(namespace_of(obj), label_of(obj), level, ready, _short(reason))
        self._entries[entry.namespace, entry.target] = entry
        return entry

    def _workload(self, workload: Object) -> None:
        rollout = rollout_of(workload)
        refusal = condition(workload, "ReplicaFailure").get("message", "").rpartition("is forbidden: ")[2]
        rolling = (
            condition(workload, "Progressing").get("reason") != "NewReplicaSetAvailable"
            and workload["kind"] == "Deployment"
        )
        if not rollout.wanted and rollout.observed:
            level, reason = (
                Level.IDLE,
                t("matches no node") if workload["kind"] == "DaemonSet" else t("scaled to zero"),
            )
        elif refusal or rollout.timed_out:
            level, reason = (
                Level.DEGRADED if rollout.ready else Level.DOWN,
                refusal or "ProgressDeadlineExceeded",
            )
        elif rollout.complete:
            level, reason = Level.HEALTHY, ""
        elif workload["spec"].get("paused"):
            level, reason = Level.IDLE, t("paused")
        elif not rolling and _lacks_pods(workload, rollout):
            level, reason = Level.DEGRADED if rollout.ready else Level.DOWN, t("pods are missing")
        elif rolling or rollout.ready or age_of(workload) < _GRACE_SECONDS:
            level, reason = Level.STARTING, t("in progress")
        else:
            level, reason = Level.DOWN, t("no pod is ready")
        self._add(workload, level, reason, f"{rollout.ready}/{rollout.wanted}")
        if level != Level.HEALTHY:
            self._unwell.setdefault(namespace_of(workload), []).append(
                labels_of(workload["spec"]["template"])
            )

    def _job(self, job: Object) -> None:
        level, reason = (
            (Level.FAILED, outcome(job).get("reason", "Failed")) if has_failed(job) else (Level.HEALTHY, "")
        )
        if job["spec"].get("suspend") and not outcome(job):
            level, reason = Level.IDLE, t("suspended")
        entry = Entry(namespace_of(job), label_of(job), level, reason=reason)
        self._jobs[entry.namespace, entry.target] = entry
        owners = dig(job, "metadata", "ownerReferences", default=[])
        if parent := next((owner["name"] for owner in owners if owner["kind"] == "CronJob"), None):
            # Only a CronJob's latest finished run and its current one count.
            key = entry.namespace, f"cronjob/{parent}", bool(outcome(job))
            run = job["metadata"]["creationTimestamp"], entry
            self._runs[key] = max(self._runs.get(key, run), run, key=lambda run: run[0])
        elif level != Level.HEALTHY or not outcome(job):
            self._entries[entry.namespace, entry.target] = entry
        if outcome(job) and level == Level.HEALTHY:
            self._completed.add((entry.namespace, entry.target))

    def _cron_job(self, cron: Object) -> None:
        self._add(
            cron, *((Level.IDLE, t("suspended")) if cron["spec"].get("suspend") else (Level.HEALTHY, ""))
        )

    def _ingress(self, ingress: Object) -> None:
        self._ingresses.append(_essentials(ingress, ingress.get("spec", {})))

    def _service(self, service: Object) -> None:
        ports = {"ports": service["spec"].get("ports", [])}
        self._backends.setdefault(namespace_of(service), []).append(_essentials(service, ports))
        if (selector := selector_of(service)) and service["spec"].get("ports"):
            self._services.append((namespace_of(service), name_of(service), selector))

    def _endpoints(self, endpoint_slice: Object) -> None:
        if ready_in(endpoint_slice) and endpoint_slice.get("ports"):
            self._served.add(
                (
                    namespace_of(endpoint_slice),
                    labels_of(endpoint_slice).get("kubernetes.io/service-name", ""),
                )
            )

    def _claim(self, claim: Object) -> None:
        if (phase := dig(claim, "status", "phase")) != "Bound":
            wanted = claim["spec"].get("storageClassName", "-")
            entry = self._add(claim, Level.FAILED, f"{phase}, storageClassName={wanted}")
            if phase == "Pending" and not dig(claim, "metadata", "annotations", _SELECTED_NODE):
                self._unused_claims.setdefault(wanted, []).append(entry)

    def _storage_class(self, storage_class: Object) -> None:
        if storage_class.get("volumeBindingMode") == "WaitForFirstConsumer":
            for entry in self._unused_claims.get(name_of(storage_class), []):
                entry.level, entry.reason = Level.IDLE, "WaitForFirstConsumer"

    def _node(self, node: Object) -> None:
        for fault in node_faults(node)[:1]:
            self._add(node, Level.NODE, next(iter(fault.evidence), fault.cause))

    def _explain(self, namespace: str, rows: Iterable[list[str]]) -> None:
        """Give each workload the commonest trouble of its pods."""
        troubles: dict[str, Counter[str]] = {}
        for name, ready, status, restarts, age in rows:
            if not (trouble := _trouble(ready, status, restarts, age)):
                continue
            guesses = (f"{kind}/{found[1]}" for kind, shape in _POD_NAMES if (found := shape.fullmatch(name)))
            owner = next(
                (g for g in guesses if (namespace, g) in self._entries or (namespace, g) in self._jobs), None
            )
            if owner:
                troubles.setdefault(owner, Counter())[trouble] += 1
            else:
                self._entries[namespace, f"pod/{name}"] = Entry(
                    namespace, f"pod/{name}", Level.FAILED, ready, trouble
                )
        for owner, counts in troubles.items():
            entry = self._jobs.get((namespace, owner)) or self._entries[namespace, owner]
            trouble, count = counts.most_common(1)[0]
            leftovers = (
                trouble in ("Evicted", "Error", "ContainerStatusUnknown") and entry.level == Level.HEALTHY
            )
            if (namespace, owner) in self._completed or (leftovers and not owner.startswith("job/")):
                continue
            known = [entry.reason] if entry.level < Level.STARTING and owner.startswith("job/") else []
            entry.reason = ", ".join([*known, f"{trouble} ×{count}" if count > 1 else trouble])
            entry.level = (
                Level.FAILED
                if owner.startswith("job/")
                else Level.DOWN
                if entry.ready.startswith("0/")
                else Level.DEGRADED
            )

    def _settle_runs(self) -> None:
        for (namespace, parent, _), (_, run) in self._runs.items():
            if run.level == Level.FAILED and (entry := self._entries.get((namespace, parent))):
                entry.level, entry.reason = Level.FAILED, f"{run.target}: {run.reason}"

    def _settle_services(self) -> None:
        """A Service in front of a workload that is down or idle would only repeat that workload's line."""
        for namespace, name, selector in [] if "endpointslices" in self.unseen else self._services:
            explained = (carries(labels, selector) for labels in self._unwell.get(namespace, []))
            if (namespace, name) not in self._served and not any(explained):
                self._entries[namespace, f"service/{name}"] = Entry(
                    namespace, f"service/{name}", Level.FAILED, reason=t("no ready endpoints")
                )


def _essentials(obj: Object, spec: Object) -> Object:
    metadata = {"name": name_of(obj), "namespace": namespace_of(obj)}
    return {"kind": obj["kind"], "metadata": metadata, "spec": spec}


def _lacks_pods(workload: Object, rollout: Rollout) -> bool:
    """All of its pods are ready, and it has long failed to create the rest."""
    status = workload.get("status", {})
    present = status.get("currentNumberScheduled", status.get("replicas", 0))
    written = last_write(workload, "spec").get("time") or workload["metadata"]["creationTimestamp"]
    return (
        bool(rollout.updated == rollout.ready == present < rollout.wanted)
        and seconds_since(written) > _GRACE_SECONDS
    )


def _trouble(ready: str, status: str, restarts: str, age: str) -> str:
    """From kubectl's columns, which write a young age as `45s` and restarts as `3 (2m ago)`."""
    if status in _FINISHED and not (status == "Completed" and "(" in restarts):
        return ""
    if not _STARTING.fullmatch(status):
        return status
    if re.fullmatch(r"(?!1 )\d+ \((?:\d+s|\dm\w*) ago\)", restarts):
        return t("restarting")
    up, _, wanted = ready.partition("/")
    if up == wanted or (re.fullmatch(r"\d+s", age) and int(age[:-1]) < _GRACE_SECONDS):
        return ""
    return t("not ready") if status == "Running" else status


def _short(reason: str) -> str:
    reason = " ".join(redact(reason).split()) if reason else ""
    return reason if len(reason) <= 110 else f"{reason[:109]}…"

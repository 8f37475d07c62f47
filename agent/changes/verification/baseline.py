"""Records the state of the objects that a step can affect, just before the write."""

import asyncio
from contextlib import suppress

import structlog

from agent.changes.model import Baseline, Call, Planned
from agent.changes.verification.evidence import inspect_workload, sample_logs
from agent.changes.verification.pods import count_exits
from agent.changes.verification.relations import (
    find_services,
    find_workloads,
    has_ready_pods,
    is_rolling_workload,
)
from agent.cluster.client import Cluster
from agent.cluster.objects import Object, dig, label_of, name_of, owned_by
from agent.cluster.workloads import pods_of
from agent.diagnosis.case import is_active, is_ready, statuses
from agent.diagnosis.engine import diagnose
from agent.diagnosis.routing import services_of
from agent.errors import UserError

MAX_DIAGNOSED_WORKLOADS = 5
# The write waits for the baseline, and it may be the fix of an outage.
_TIMEOUT_SECONDS = 5
_LOG_WINDOW_SECONDS = 300
log = structlog.get_logger()


def select_diagnosis_targets(obj: Object, workloads: list[Object]) -> list[Object]:
    """A ConfigMap and a deleted pod are judged by their workloads."""
    return workloads[:MAX_DIAGNOSED_WORKLOADS] if obj["kind"] in ("ConfigMap", "Pod") else [obj]


async def capture_baseline(cluster: Cluster, planned: Planned) -> Baseline:
    """Never raises. `Baseline.is_complete` is false if a read failed or timed out."""
    baseline = Baseline()
    if isinstance(edit := planned.edit, Call):
        return baseline
    try:
        with suppress(UserError, TimeoutError):
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                obj = await cluster.get(edit.kind, edit.name, edit.namespace) if planned.before else None
                await _record_state(cluster, obj, planned.after, baseline)
    except Exception:
        log.exception("baseline capture failed")
    return baseline


async def _record_state(cluster: Cluster, live: Object | None, after: Object | None, into: Baseline) -> None:
    """Fill `into` part by part, so that a timeout keeps what was read."""
    # A new selector or scale target can lead to other workloads. A workload does not lead to its own plan.
    planned = after if after and not is_rolling_workload(after) else None
    found = await asyncio.gather(*(find_workloads(cluster, obj) for obj in (planned, live) if obj))
    workloads = list({label_of(each): each for related in found for each in related}.values())
    targets = {label_of(each): each for each in workloads[:MAX_DIAGNOSED_WORKLOADS]}
    if live:
        targets |= {label_of(each): each for each in select_diagnosis_targets(live, workloads)}

    async def record_report(target: Object) -> None:
        into.reports.append((await diagnose(cluster, target)).model_copy(update={"context": ""}))

    async def record_pods(workload: Object) -> None:
        for pod in await pods_of(cluster, workload):
            uid = pod["metadata"]["uid"]
            into.exit_counts[uid] = {status["name"]: count_exits(status) for status in statuses(pod)}
            if is_active(pod) and not is_ready(pod):
                into.unready_pod_uids.append(uid)
                into.waiting_containers.extend(
                    (uid, status["name"]) for status in statuses(pod) if not _is_running_or_done(status)
                )

    async def record_logs(workload: Object) -> None:
        async with inspect_workload(cluster, workload) as case:
            into.log_errors.extend((await sample_logs(case, _LOG_WINDOW_SECONDS)).errors)
            # Diagnosis skips the Services of a workload whose pods fail.
            _, routing = await services_of(case)
            into.routing_faults.extend((fault.code, fault.subject) for fault in routing.failures)

    async def record_services() -> None:
        for service in await find_services(cluster, live) if live else []:
            if await has_ready_pods(cluster, service):
                into.ready_service_names.append(name_of(service))

    async def record_jobs() -> None:
        if live and live["kind"] == "CronJob":
            jobs = await cluster.list("jobs.batch", live["metadata"]["namespace"])
            into.job_names.extend(name_of(job) for job in jobs if owned_by(job, live))

    results = await asyncio.gather(
        *map(record_pods, [live] if live and live["kind"] == "Job" else workloads),
        record_services(),
        record_jobs(),
        *map(record_report, targets.values()),
        *map(record_logs, workloads[:MAX_DIAGNOSED_WORKLOADS]),
        return_exceptions=True,
    )
    for result in results:
        if isinstance(result, BaseException):
            raise result
    into.is_complete = True


def _is_running_or_done(status: Object) -> bool:
    return "running" in status.get("state", {}) or dig(status, "state", "terminated", "exitCode") == 0

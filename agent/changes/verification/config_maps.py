"""Checks a ConfigMap through the pods that use it."""

from dataclasses import replace

from agent.changes.verification.check import Check, CheckContext, Observation
from agent.changes.verification.relations import find_workloads
from agent.changes.verification.workloads import ROUTING_CODES, RolloutMonitor
from agent.cluster.objects import Object, dig, name_of
from agent.cluster.workloads import containers
from agent.diagnosis.case import config_map_names, controller_of, is_active, statuses
from agent.diagnosis.labels import listed
from agent.i18n import t


class ConfigMapCheck(Check):
    """Only a container that started after the write is known to have read the new data."""

    attributable_codes = ROUTING_CODES

    def __init__(self, context: CheckContext) -> None:
        super().__init__(context)
        self._rollout = RolloutMonitor(context)

    async def observe_object(self, live: Object) -> Observation:
        context = self._context
        workloads = await find_workloads(context.cluster, live)
        observation = await self._rollout.observe_workloads(workloads)
        if observation.state != "ready":
            return observation
        pods = [
            pod
            for pod in await context.cluster.list("pods", context.namespace)
            if is_active(pod) and name_of(live) in config_map_names(pod["spec"])
        ]
        if not pods:
            reason = t("No running pod refers to this ConfigMap.")
            return Observation("ready", unverified_reason=reason, needs_stable_period=False, is_final=True)
        observed_owners = {(workload["kind"], name_of(workload)) for workload in workloads}
        outdated = [
            pod
            for pod in pods
            if controller_of(pod) not in observed_owners or not self._has_started_since_write(pod, live)
        ]
        reason = t(
            "No restart was seen for {names}, so the old values may still be in use.",
            names=listed(sorted({"/".join(controller_of(pod)).lower() for pod in outdated})),
        )
        return replace(
            observation,
            detail=""
            if outdated
            else t("Every pod that uses it has started since the change, and is ready."),
            unverified_reason=reason if outdated else "",
            is_stopped=False,
        )

    def _has_started_since_write(self, pod: Object, config_map: Object) -> bool:
        baseline = self._context.baseline
        if (exit_counts := baseline.exit_counts.get(pod["metadata"]["uid"])) is None:
            return baseline.is_complete
        consumer_names = _find_consumer_names(pod["spec"], name_of(config_map))
        return bool(consumer_names) and all(
            status.get("restartCount", 0) > exit_counts.get(status["name"], 0)
            or (pod["metadata"]["uid"], status["name"]) in baseline.waiting_containers
            for status in statuses(pod)
            if status["name"] in consumer_names
        )


def _find_consumer_names(spec: Object, config_map_name: str) -> set[str]:
    """Return the names of the containers that mount the ConfigMap or take variables from it."""
    names = set()
    for container in containers(spec):
        mount_names = {mount["name"] for mount in container.get("volumeMounts", [])}
        volumes = [volume for volume in dig(spec, "volumes", default=[]) if volume["name"] in mount_names]
        if config_map_name in config_map_names({"containers": [container], "volumes": volumes}):
            names.add(container["name"])
    return names

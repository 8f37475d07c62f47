"""Checks that a deleted object is gone, and that a deleted pod's workload has replaced it."""

from dataclasses import replace

from agent.changes.verification.check import Check, CheckContext, Observation
from agent.changes.verification.relations import find_workloads, is_rolling_workload
from agent.changes.verification.workloads import ROUTING_CODES, RolloutMonitor
from agent.cluster.objects import Object, label_of
from agent.cluster.workloads import pods_of
from agent.diagnosis.case import controller_of
from agent.diagnosis.labels import listed
from agent.i18n import t


class DeletionCheck(Check):
    attributable_codes = ROUTING_CODES

    def __init__(self, context: CheckContext) -> None:
        super().__init__(context)
        self._rollout = RolloutMonitor(context)

    async def observe_object(self, live: Object) -> Observation:
        cluster, deleted = self._context.cluster, self._context.planned_object
        if live:
            return Observation("progressing", t("It is still being deleted."))
        kind, reason = deleted["kind"], ""
        if kind == "Pod":
            if owners := await find_workloads(cluster, deleted):
                observation = await self._rollout.observe_workloads(owners)
                return replace(observation, is_final=observation.is_stopped)
            if (owner := controller_of(deleted))[0] != "Pod":
                reason = t(
                    "kubehand did not check whether {owner} replaced it.", owner="/".join(owner).lower()
                )
        elif kind == "Job" or is_rolling_workload(deleted):
            owner = (kind, deleted["metadata"]["name"])
            if pods := [pod for pod in await pods_of(cluster, deleted) if controller_of(pod) == owner]:
                return Observation("progressing", t("{count} pod(s) are still stopping.", count=len(pods)))
        elif kind == "ConfigMap" and (consumers := await find_workloads(cluster, deleted)):
            reason = t(
                "It is deleted, but {names} still refers to it.", names=listed(map(label_of, consumers))
            )
        elif kind == "Ingress":
            reason = t("It is no longer reachable from outside, and kubehand cannot check its clients.")
        return Observation(
            "ready", t("It is deleted."), reason, needs_stable_period=False, is_final=True, is_stopped=True
        )

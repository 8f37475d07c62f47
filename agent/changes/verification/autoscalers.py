"""Checks a HorizontalPodAutoscaler by its conditions, and by the pods that it adds."""

from agent.changes.verification.check import Check, CheckContext, Observation
from agent.changes.verification.relations import find_workloads
from agent.changes.verification.workloads import RolloutMonitor
from agent.cluster.objects import Object, condition, dig
from agent.i18n import t


class AutoscalerCheck(Check):
    attributable_codes = frozenset({"hpa-target-missing"})
    affects_pods = False

    def __init__(self, context: CheckContext) -> None:
        super().__init__(context)
        self._rollout = RolloutMonitor(context)

    async def observe_object(self, live: Object) -> Observation:
        workloads = await find_workloads(self._context.cluster, live)
        observation = await self._rollout.observe_workloads(workloads)
        if observation.state != "ready":
            return observation
        # An HPA replaces pods as part of its work, which must not restart the stable period.
        reason = _get_unverified_reason(live, workloads)
        detail = "" if reason else t("The HPA gets its metrics, and the replica count is within its bounds.")
        return Observation("ready", detail, reason, stability_key=bool(reason), notes=observation.notes)


def _get_unverified_reason(autoscaler: Object, workloads: list[Object]) -> str:
    for condition_type in ("AbleToScale", "ScalingActive"):
        entry = condition(autoscaler, condition_type)
        if entry.get("status") == "False":
            return t("The HPA is not scaling ({reason}).", reason=entry.get("reason"))
    spec = autoscaler["spec"]
    replica_count = dig(autoscaler, "status", "currentReplicas", default=0)
    if workloads:
        replica_count = workloads[0]["spec"].get("replicas", 1)
    is_within_bounds = spec.get("minReplicas", 1) <= replica_count <= spec["maxReplicas"]
    # The controller reports one entry for each metric, and an empty one if it could not read the metric.
    metric_types = [metric.get("type") for metric in dig(autoscaler, "status", "currentMetrics", default=[])]
    has_all_metrics = metric_types == [metric["type"] for metric in spec.get("metrics", [])]
    if condition(autoscaler, "ScalingActive").get("status") != "True" or not has_all_metrics:
        return t("The HPA has not reported a value for each of its metrics.")
    return "" if is_within_bounds else t("The replica count is not yet within the HPA's bounds.")

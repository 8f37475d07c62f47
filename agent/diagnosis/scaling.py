"""Autoscalers that cannot scale, and disruption budgets that block every drain."""

import asyncio

from agent.cluster.objects import Object, condition, dig, label_of, name_of, selector_text
from agent.cluster.workloads import pod_spec
from agent.diagnosis.case import Case, condition_line, is_ready
from agent.diagnosis.concern import Effect
from agent.diagnosis.inquiry import Inquiry, namespace_of
from agent.diagnosis.labels import listed, nearest, selects
from agent.diagnosis.verdict import Fault, Rank, Verdict
from agent.i18n import t

AUTOSCALERS = "horizontalpodautoscalers.autoscaling"
BUDGETS = "poddisruptionbudgets.policy"


async def check(case: Case) -> Verdict:
    inquiry, name = case.inquiry, name_of(case.workload)
    scalers, budgets = await asyncio.gather(
        inquiry.list(AUTOSCALERS, case.namespace), inquiry.list(BUDGETS, case.namespace)
    )
    verdict = Verdict()
    for scaler in scalers or []:
        target = scaler["spec"]["scaleTargetRef"]
        if (target["kind"], target["name"]) == (case.workload["kind"], name):
            bounds = Fault(
                "hpa-overrides", label_of(scaler), _bounds(scaler), advice=t("Change the HPA's bounds.")
            )
            verdict.add(_autoscaler(scaler, case.workload), inquiry.concern.weigh(Effect.REPLICAS, bounds))
        elif condition(scaler, "AbleToScale").get("reason") == "FailedGetScale" and (
            name in (name_of(scaler), target["name"]) or nearest(target["name"], [name])
        ):
            verdict.add(_autoscaler(scaler, None))
    covering = [
        b
        for b in budgets or []
        if "selector" in b["spec"] and selects(b["spec"]["selector"], case.pod_labels)
    ]
    if case.active and all(map(is_ready, case.active)):
        for fault in filter(None, [_overlap(covering), *map(_blocking, covering)]):
            # It harms nothing until a drain begins.
            hosts = await asyncio.gather(
                *(inquiry.find("nodes", pod["spec"]["nodeName"]) for pod in case.active[:5])
            )
            if any(dig(host, "spec", "unschedulable") for host in hosts):
                verdict.faults.append(fault)
            else:
                verdict.add(inquiry.concern.weigh(Effect.EVICTION, fault))
    return verdict


async def examine_autoscaler(inquiry: Inquiry, scaler: Object, depth: int) -> Verdict:
    target = scaler["spec"]["scaleTargetRef"]
    workload = await inquiry.find(target["kind"], target["name"], namespace_of(scaler))
    verdict = _autoscaler(scaler, workload)
    verdict.state = _bounds(scaler)
    verdict.settled = bool(dig(scaler, "status", "conditions"))
    if workload == {} and not verdict.faults:
        verdict.faults.append(_no_target(scaler))
    if workload and workload["spec"].get("replicas") == 0:
        verdict.add(await inquiry.examine(workload, depth + 1))
    return verdict


def _no_target(scaler: Object) -> Fault:
    target = scaler["spec"]["scaleTargetRef"]
    named = f"{target.get('apiVersion', '')} {target['kind']}/{target['name']}".strip()
    cause = t(
        "HPA `{name}` cannot scale: its scaleTargetRef, {target}, was not found.",
        name=name_of(scaler),
        target=named,
    )
    evidence = [condition_line(entry)] if (entry := condition(scaler, "AbleToScale")) else []
    return Fault(
        "hpa-target-missing", label_of(scaler), cause, evidence, t("Correct scaleTargetRef."), rank=Rank.ASIDE
    )


def _bounds(scaler: Object) -> str:
    return t(
        "HPA `{name}` keeps the replicas between minReplicas {low} and maxReplicas {high}, and overrides a "
        "count that is set by hand.",
        name=name_of(scaler),
        low=scaler["spec"].get("minReplicas", 1),
        high=scaler["spec"]["maxReplicas"],
    )


def _autoscaler(scaler: Object, workload: Object | None) -> Verdict:
    verdict, name, high = Verdict(), name_of(scaler), scaler["spec"]["maxReplicas"]
    able, active, limited = (
        condition(scaler, kind) for kind in ("AbleToScale", "ScalingActive", "ScalingLimited")
    )

    def fault(code: str, cause: str, entry: Object, advice: str) -> None:
        evidence = [condition_line(entry)] if entry else []
        verdict.faults.append(Fault(code, label_of(scaler), cause, evidence, advice, rank=Rank.ASIDE))

    if able.get("reason") == "FailedGetScale":
        verdict.faults.append(_no_target(scaler))
    elif workload and (unset := _missing_requests(scaler, workload)):
        cause = t(
            "HPA `{name}` cannot scale: utilisation is measured against requests, and these are missing: "
            "{fields}",
            name=name,
            fields=listed(unset),
        )
        fault("hpa-needs-requests", cause, active, t("Set the request on every container."))
    elif active.get("status") == "False" and "Metric" in active.get("reason", ""):
        cause = t("HPA `{name}` cannot scale, because it gets no metrics.", name=name)
        fault(
            "hpa-no-metrics",
            cause,
            active,
            t("Check that metrics-server, or the adapter for this metric, is running."),
        )
    elif stops := [
        c for c in (able, active) if c.get("status") == "False" and c.get("reason") != "ScalingDisabled"
    ]:
        cause = t("HPA `{name}` cannot scale: {message}", name=name, message=stops[0].get("message"))
        fault("hpa-cannot-scale", cause, stops[0], "")
    elif limited.get("status") == "True" and limited.get("reason") == "TooManyReplicas":
        cause = t("HPA `{name}` wants more pods, but is at maxReplicas {high}.", name=name, high=high)
        fault("hpa-at-maximum", cause, limited, t("Raise maxReplicas if the load is real."))
    return verdict


def _missing_requests(scaler: Object, workload: Object) -> list[str]:
    metrics = [metric.get("resource") for metric in scaler["spec"].get("metrics", [])]
    working = condition(scaler, "ScalingActive").get("status") == "True"  # A LimitRange may supply them.
    return [
        f"{container['name']}: requests.{metric['name']}"
        for metric in metrics
        if not working and dig(metric, "target", "type") == "Utilization"
        for container in pod_spec(workload).get("containers", [])
        if not any(dig(container, "resources", bound, metric["name"]) for bound in ("requests", "limits"))
    ]


async def examine_budget(inquiry: Inquiry, budget: Object, depth: int) -> Verdict:
    status = budget.get("status", {})
    verdict = Verdict(t("{count} disruption(s) allowed", count=status.get("disruptionsAllowed", 0)))
    selector = selector_text(budget["spec"].get("selector") or {})
    if fault := _blocking(budget):
        verdict.faults.append(fault)
    elif status.get("observedGeneration") and not status.get("expectedPods"):
        cause = t("The selector {selector} matches no pod.", selector=selector)
        verdict.faults.append(
            Fault(
                "budget-selects-nothing",
                label_of(budget),
                cause,
                [condition_line(c) for c in status.get("conditions", [])],
            )
        )
    if status.get("currentHealthy", 0) < status.get("expectedPods", 0):
        pods = await inquiry.list("pods", namespace_of(budget), labels=selector) or []
        for pod in [pod for pod in pods if not is_ready(pod)][:1]:
            verdict.add(await inquiry.examine(pod, depth + 1))
    return verdict


def _blocking(budget: Object) -> Fault | None:
    status = budget.get("status", {})
    if status.get("disruptionsAllowed") or not status.get("expectedPods"):
        return None
    rule = next((f"{key}={value}" for key, value in budget["spec"].items() if key.endswith("vailable")), "")
    cause = t(
        "PodDisruptionBudget `{name}` ({rule}) allows 0 disruptions with {healthy} healthy pod(s), so it "
        "blocks evictions and node drains.",
        name=name_of(budget),
        rule=rule,
        healthy=status.get("currentHealthy", 0),
    )
    return Fault(
        "budget-blocks-eviction",
        label_of(budget),
        cause,
        [],
        t("Run more replicas, or loosen the budget."),
        rank=Rank.ASIDE,
    )


def _overlap(budgets: list[Object]) -> Fault | None:
    if len(budgets) < 2:
        return None
    cause = t(
        "More than one PodDisruptionBudget covers these pods ({names}), so every eviction is refused.",
        names=listed(map(name_of, budgets)),
    )
    return Fault("budgets-overlap", label_of(budgets[0]), cause, rank=Rank.ASIDE)

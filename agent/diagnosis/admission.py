"""Pods that the API server refuses to create. The only trace is on their owner."""

import re
from collections import Counter

from agent.cluster.objects import condition, dig, label_of, name_of
from agent.cluster.workloads import containers
from agent.diagnosis.case import Case, controller_of, is_active
from agent.diagnosis.labels import listed, nearest, pairs
from agent.diagnosis.verdict import Fault
from agent.i18n import t


async def check(case: Case) -> Fault | None:
    """For a workload that has fewer pods than it wants."""
    if case.workload["kind"] in ("Deployment", "ReplicaSet"):
        said = condition(case.workload, "ReplicaFailure").get("message")
    else:
        events = await case.inquiry.events(case.workload)
        latest = next((e for e in events if e.get("reason") in ("FailedCreate", "SuccessfulCreate")), {})
        failed = [e for e in events if e.get("reason") == "FailedCreate"]
        # Within one second, the order of a success and a failure is unknown.
        tied = failed and failed[0].get("lastTimestamp") == latest.get("lastTimestamp")
        said = failed[0].get("message") if tied else None
    if not said:
        return None
    return await _traced(case, refusal(case, said), said)


async def _traced(case: Case, fault: Fault, said: str) -> Fault:
    """With what the object behind the refusal adds to it."""
    inquiry = case.inquiry
    if fault.code == "limit-range":
        for ranges in await inquiry.list("limitranges", case.namespace) or []:
            bounds = [
                f"{key} {pairs(value)}"
                for entry in ranges["spec"]["limits"]
                for key, value in entry.items()
                if key != "type"
            ]
            fault.evidence.append(f"{label_of(ranges)}: {'; '.join(bounds)}")
    elif fault.code == "service-account-missing":
        known = map(name_of, await inquiry.list("serviceaccounts", case.namespace) or [])
        if meant := nearest(case.spec.get("serviceAccountName", ""), known):
            fault.evidence.append(t("A similar name exists: {name}", name=meant))
    elif fault.code == "quota-exceeded":
        fault.evidence += await _heaviest(case)
    elif (hook := re.search(r"https://([\w-]+)\.([\w-]+)\.svc", said)) and inquiry.cluster.scope.allows(
        hook[2]
    ):
        if service := await inquiry.find("services", hook[1], hook[2]):
            for behind in (await inquiry.examine(service, 1)).failures[:1]:
                fault.cause, fault.fix = f"{fault.cause} {label_of(service)}: {behind.story}", behind.fix
    elif (
        policy := re.search(r"ValidatingAdmissionPolicy '([^']+)'", said)
    ) and inquiry.cluster.scope.everything:
        found = await inquiry.find("validatingadmissionpolicies", policy[1])
        rules = dig(found, "spec", "validations", default=[])
        rules = [rule for rule in rules if rule.get("message", rule["expression"]) in said] or rules
        fault.evidence += [t("It requires: {rule}", rule=rule["expression"]) for rule in rules[:2]]
    return fault


async def _heaviest(case: Case) -> list[str]:
    """Who else uses the quota."""
    pods, _ = await case.inquiry.sample("pods", case.namespace)
    owners = Counter("/".join(controller_of(pod)).lower() for pod in pods if is_active(pod))
    counts = listed(f"{owner} ({count})" for owner, count in owners.most_common(4))
    return [t("The namespace's pods belong to: {owners}", owners=counts)] if owners else []


def refusal(case: Case, said: str) -> Fault:
    said = re.sub(r'^.*?"[^"]*" is (?:forbidden|invalid): ', "", said)
    resources = [
        f"{container['name']}: {bound} {pairs(amounts)}"
        for container in containers(case.spec)
        for bound, amounts in container.get("resources", {}).items()
        if isinstance(amounts, dict)
    ]

    def fault(code: str, cause: str, advice: str, *more: str) -> Fault:
        return Fault(code, case.label, cause, [said, *more[:4]], advice)

    if quota := re.search(r"exceeded quota: ([^,]+), requested: (\S+), used: (\S+), limited: (\S+)", said):
        cause = t(
            "ResourceQuota `{name}` blocks new pods: one needs {asked}, with {used} in use of {limit}.",
            name=quota[1],
            asked=quota[2],
            used=quota[3],
            limit=quota[4],
        )
        return fault(
            "quota-exceeded", cause, t("Ask for less, free up some of the quota, or have it raised.")
        )
    if quota := re.search(r"failed quota: ([^:]+): must specify (.*)", said):
        cause = t(
            "ResourceQuota `{name}` refuses pods that do not set {fields}.", name=quota[1], fields=quota[2]
        )
        return fault(
            "quota-needs-resources",
            cause,
            t("Set these on every container, or add a LimitRange with defaults."),
        )
    if re.search(
        r"(?:maximum|minimum) \S+ usage per|limit to request ratio|less than or equal to \S+ limit", said
    ):
        cause = t("The pod's resources break the namespace's LimitRange, or conflict with its defaults.")
        return fault("limit-range", cause, t("Set requests and limits within the range."), *resources)
    if level := re.search(r'violates PodSecurity "([^"]+)"', said):
        cause = t(
            "The namespace enforces Pod Security level `{level}`, and the pod violates it.", level=level[1]
        )
        broken = re.split(r"(?<=\)), ", said.partition('": ')[2])
        return Fault(
            "pod-security",
            case.label,
            cause,
            broken[:6],
            t("Change the pod's securityContext and volumes as listed."),
        )
    if account := re.search(r'serviceaccount "([^"]+)" not found', said):
        cause = t(
            "The pod needs {kind} `{name}`, which does not exist in namespace {namespace}.",
            kind="ServiceAccount",
            name=account[1],
            namespace=case.namespace,
        )
        return fault("service-account-missing", cause, t("Create it in this namespace, or correct the name."))
    if found := re.search(r'no (PriorityClass) with name (\S+)|(RuntimeClass) "([^"]+)" not found', said):
        kind, name = filter(None, found.groups())
        cause = t("The pod names {kind} `{name}`, which does not exist.", kind=kind, name=name)
        return fault("class-missing", cause, t("Create the class, or correct the name."))
    if hook := re.search(r'failed calling webhook "([^"]+)"', said):
        cause = t("Admission webhook `{name}` does not answer, so no pod can be created.", name=hook[1])
        return fault("webhook-down", cause, t("Repair the webhook's backend, or remove its configuration."))
    if rule := re.search(r"""(?:admission webhook|ValidatingAdmissionPolicy) ["']([^"']+)""", said):
        cause = t("Admission policy `{name}` denies the pod.", name=rule[1])
        if why := re.search(r"denied (?:the )?request: (.+)", said, re.DOTALL):
            cause += f" “{why[1]}”"
        return fault("policy-denied", cause, t("Change the pod so that it meets the policy."))
    if "must be no more than 63" in said and name_of(case.workload) in said:
        cause = t(
            "The workload's name is too long: with the suffix that its pods get, it passes 63 characters."
        )
        return fault("name-too-long", cause, t("Give it a shorter name."))
    return fault("pods-refused", t("The API server refuses to create the pods: {message}", message=said), "")

"""Programs that the Kubernetes API turns away: for want of a role, or of the version of a kind."""

import asyncio
import re
from contextlib import suppress

from agent.cluster.objects import Object, name_of
from agent.diagnosis.case import Case
from agent.diagnosis.labels import listed
from agent.diagnosis.verdict import Fault, Rank
from agent.errors import UserError
from agent.i18n import t

_REFUSED = re.compile(
    r"system:serviceaccount:([\w.-]+):([\w.-]+) cannot (\w+) resource ([\w/.-]+) in API group ([\w.-]*)"
    r" (?:in the namespace ([\w-]+)|at the cluster scope)"
)
_UNKNOWN_KIND = re.compile(r"no matches for kind (\w+) in version ([\w.-]+)/(\w+)")


async def explain(case: Case, fault: Fault) -> None:
    """Lead the fault with the reason for the refusal that it quotes, if it quotes one."""
    text = re.sub(r"""\\*["']""", "", " ".join([fault.cause, *fault.evidence]))
    if refused := _REFUSED.search(text):
        cause, evidence = await _missing_right(case, *refused.groups())
        advice = t("Bind a role that grants this to the pod's ServiceAccount.")
    elif unknown := _UNKNOWN_KIND.search(text):
        cause, evidence = await _missing_kind(case, *unknown.groups()), []
        advice = t("Install or upgrade the CustomResourceDefinition. Helm does not upgrade those in crds/.")
    else:
        return
    fault.cause, fault.evidence = f"{cause} {fault.cause}".strip(), evidence + fault.evidence
    fault.advice, fault.rank = advice, min(fault.rank, Rank.CAUSE)


async def _missing_right(
    case: Case, home: str, account: str, verb: str, resource: str, group: str, namespace: str | None
) -> tuple[str, list[str]]:
    bindings, found = await asyncio.gather(
        *(
            case.inquiry.list(f"{kind}.rbac.authorization.k8s.io", namespace or home)
            for kind in ("rolebindings", "roles")
        )
    )
    if bindings is None or found is None:
        return t("The Kubernetes API forbids what the program asks of it."), []
    roles, who = {name_of(role): role.get("rules") or [] for role in found}, f"{home}/{account}"

    def rules_of(binding: Object) -> list[Object] | None:
        return roles.get(binding["roleRef"]["name"]) if binding["roleRef"]["kind"] == "Role" else []

    def grants(rule: Object) -> bool:
        wanted = {"verbs": verb, "resources": resource, "apiGroups": group}
        return all({value, "*"} & set(rule.get(key, [])) for key, value in wanted.items())

    own = [binding for binding in bindings if who in _accounts(binding)]
    meant = [
        binding
        for binding in bindings
        if binding not in own
        and (
            any(map(grants, rules_of(binding) or []))
            or any(a.endswith(f"/{account}") for a in _accounts(binding))
        )
    ]
    if not namespace and not any(grants(rule) for binding in own for rule in rules_of(binding) or []):
        return t(
            "The program asks across the whole cluster, which needs a ClusterRole and a ClusterRoleBinding."
        ), []
    if not namespace:
        return t(
            "The program asks across the whole cluster, but RoleBinding `{name}` grants rights only in its own "
            "namespace. That needs a ClusterRoleBinding.",
            name=name_of(own[0]),
        ), []
    if meant and not own:
        return t(
            "RoleBinding `{name}` names {subjects}, but the pod runs as ServiceAccount {account}.",
            name=name_of(meant[0]),
            subjects=listed(_accounts(meant[0])),
            account=who,
        ), []
    if not own:
        return t(
            "No RoleBinding in namespace {namespace} names ServiceAccount {account}.",
            namespace=namespace or home,
            account=who,
        ), [f"rolebinding/{name_of(b)}: {listed(_accounts(b))}" for b in bindings[:2]]
    if lost := next((binding for binding in own if rules_of(binding) is None), None):
        return t(
            "RoleBinding `{name}` refers to Role `{role}`, which does not exist.",
            name=name_of(lost),
            role=lost["roleRef"]["name"],
        ), [t("The namespace's Roles are: {names}", names=listed(roles))]
    cause = t(
        "Role {names} does not grant `{verb}` on `{resource}` in API group `{group}`.",
        names=listed(binding["roleRef"]["name"] for binding in own),
        verb=verb,
        resource=resource,
        group=group or '""',
    )
    granted = [rule for binding in own for rule in rules_of(binding) or []]
    granted.sort(key=lambda rule: resource.partition("/")[0] not in rule.get("resources", []))
    return cause, [" ".join(f"{key}={values}" for key, values in rule.items()) for rule in granted[:2]]


def _accounts(binding: Object) -> list[str]:
    home = binding["metadata"]["namespace"]
    return [
        f"{subject.get('namespace', home)}/{subject['name']}"
        if subject["kind"] == "ServiceAccount"
        else f"{subject['kind']} {subject['name']}"
        for subject in binding.get("subjects") or []
    ]


async def _missing_kind(case: Case, kind: str, group: str, version: str) -> str:
    with suppress(UserError):
        served = (await case.inquiry.cluster.kind(f"{kind}.{group}")).version
        return (
            ""
            if served == version
            else t(
                "The program needs {kind} in version {version}, but its CustomResourceDefinition (CRD) serves {served}.",
                kind=kind,
                version=version,
                served=served,
            )
        )
    return t("No CustomResourceDefinition (CRD) provides {kind}.", kind=f"{kind}.{group}")

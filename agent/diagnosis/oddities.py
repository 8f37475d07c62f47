"""The fields that a workload sets and most do not. When no rule knows the cause, it is often among them."""

from typing import Any

import orjson

from agent.cluster.objects import Object, dig
from agent.diagnosis.case import Case
from agent.i18n import t

_ANY = object()
# Fields that other evidence covers, or that every object has, and the values that the API server fills in.
_ORDINARY: dict[str, Any] = {
    **dict.fromkeys(
        (
            "selector",
            "template",
            "revisionHistoryLimit",
            "progressDeadlineSeconds",
            "strategy",
            "updateStrategy",
        ),
        _ANY,
    ),
    **dict.fromkeys(("serviceName", "volumeClaimTemplates", "persistentVolumeClaimRetentionPolicy"), _ANY),
    **dict.fromkeys(("backoffLimit", "podReplacementPolicy", "podManagementPolicy", "manualSelector"), _ANY),
    **dict.fromkeys(("containers", "initContainers", "volumes", "restartPolicy", "serviceAccount"), _ANY),
    **dict.fromkeys(
        ("tolerations", "affinity", "nodeName", "nodeSelector", "priority", "preemptionPolicy"), _ANY
    ),
    **dict.fromkeys(("terminationGracePeriodSeconds", "imagePullSecrets", "imagePullPolicy"), _ANY),
    **dict.fromkeys(("name", "image", "command", "args", "env", "envFrom", "ports", "resources"), _ANY),
    **dict.fromkeys(("volumeMounts", "livenessProbe", "readinessProbe", "startupProbe"), _ANY),
    **dict.fromkeys(("terminationMessagePath", "terminationMessagePolicy"), _ANY),
    **dict.fromkeys(("replicas", "completions", "parallelism"), 1),
    "suspend": False,
    "dnsPolicy": "ClusterFirst",
    "schedulerName": "default-scheduler",
    "serviceAccountName": "default",
    "enableServiceLinks": True,
}
_FILLED_IN = {"defaultMode", "apiVersion", "expirationSeconds"}


def describe(case: Case, container: Object) -> list[str]:
    own = {} if case.workload["kind"] == "Pod" else case.workload["spec"]
    fields = {
        key: value
        for spec in (own, case.spec, container)
        for key, value in spec.items()
        if value not in ({}, []) and _ORDINARY.get(key) not in (_ANY, value)
    }
    if own.get("completions", 1) == 1:
        fields.pop("completionMode", None)
    # A hook's arguments can be anything, a password among them.
    if hooks := fields.get("lifecycle"):
        programs = {when: dig(hook, "exec", "command") for when, hook in hooks.items()}
        fields["lifecycle"] = {when: command[0] if command else "…" for when, command in programs.items()}
    redacted = case.inquiry.redactor.data(fields)
    odd = ", ".join(f"{key}={_compact(value)}" for key, value in redacted.items())
    return [t("in the spec: {fields}", fields=odd)] * bool(odd)


def mounts(case: Case, container: Object, text: str | None = None) -> list[str]:
    """Those whose path is in the text, if there is one."""
    volumes = {volume["name"]: volume for volume in case.spec.get("volumes", [])}
    shown = [
        f"{mount['mountPath']} ← {_source(volumes[mount['name']])}"
        for mount in container.get("volumeMounts", [])
        if mount["name"] in volumes and (text is None or mount["mountPath"].rstrip("/") in text)
    ]
    return [t("mounts: {mounts}", mounts=", ".join(shown))] * bool(shown)


def _source(volume: Object) -> str:
    kind = next((key for key in volume if key != "name"), "")
    named = next(
        filter(None, (dig(volume, kind, key) for key in ("name", "secretName", "claimName", "path"))), ""
    )
    return f"{kind} {named or volume['name']}" + (f" {_compact(volume[kind])}" if kind == "projected" else "")


def _compact(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{k}: {_compact(v)}" for k, v in value.items() if k not in _FILLED_IN) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_compact, value)) + "]"
    return value if isinstance(value, str) else orjson.dumps(value).decode()

"""Chat commands behind a finding's button. Each proposes an ordinary change, and none applies it."""

import shlex

import orjson

from agent.artifacts import Fix
from agent.cluster.objects import Object, label_of
from agent.cluster.workloads import ROLLING_KINDS, template_path
from agent.diagnosis.case import Case
from agent.diagnosis.inquiry import namespace_of
from agent.i18n import t


def command(label: str, verb: str, obj: Object, *words: str) -> Fix:
    return Fix(
        label=label, command=shlex.join([*verb.split(), label_of(obj), *words, "-n", namespace_of(obj)])
    )


def patch(label: str, obj: Object, body: Object | list[Object]) -> Fix:
    """A strategic patch, or a JSON patch if the body is a list."""
    style = ["--type=json"] if isinstance(body, list) else []
    return command(label, "patch", obj, *style, "-p", orjson.dumps(body).decode())


def patch_pods(label: str, case: Case, spec: Object) -> Fix | None:
    """None where the pod spec cannot be edited, as in a Job or a bare pod."""
    if case.workload["kind"] not in (*ROLLING_KINDS, "CronJob"):
        return None
    body = {"spec": spec}
    for key in reversed(template_path(case.workload["kind"])):
        body = {key: body}
    return patch(label, case.workload, body)


def patch_container(label: str, case: Case, name: str, fields: Object) -> Fix | None:
    """None for a container that a webhook injects: a patch would add a second one."""
    for group in ("containers", "initContainers"):
        if any(container["name"] == name for container in case.spec.get(group, [])):
            return patch_pods(label, case, {group: [{"name": name, **fields}]})
    return None


def set_resource(case: Case, container: str, bound: str, resource: str, amount: str) -> Fix | None:
    label = t("Set {field} to {value}", field=f"{bound}.{resource}", value=amount)
    if case.workload["kind"] in ROLLING_KINDS and any(
        c["name"] == container for c in case.spec["containers"]
    ):
        return command(
            label, "set resources", case.workload, "-c", container, f"--{bound}={resource}={amount}"
        )
    return patch_container(label, case, container, {"resources": {bound: {resource: amount}}})


def set_field(obj: Object, name: str, value: object) -> Fix:
    shown = orjson.dumps(value).decode().strip('"')
    return patch(t("Set {field} to {value}", field=name, value=shown), obj, {"spec": {name: value}})

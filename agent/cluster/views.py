"""Objects as short YAML: what someone set, without the bookkeeping and the defaults."""

import re
from typing import Any

import yaml

from agent.cluster.documents import resolve_scalar
from agent.cluster.objects import Object, dig

STAMP = "kubehand.io/changes"
CREATED_BY = "kubehand.io/created-by"
"""Holds the ID of the change that created the object. Only that change's undo may delete it."""
BOOKKEEPING_ANNOTATIONS = (
    STAMP,
    CREATED_BY,
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
)
_BOOKKEEPING = ("managedFields", "resourceVersion", "uid", "generation", "selfLink")
_DEFAULTS = {
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "dnsPolicy": "ClusterFirst",
    "schedulerName": "default-scheduler",
    "terminationGracePeriodSeconds": 30,
    "revisionHistoryLimit": 10,
    "progressDeadlineSeconds": 600,
    "imagePullPolicy": "IfNotPresent",
    "protocol": "TCP",
    "scheme": "HTTP",
    "successThreshold": 1,
    "sessionAffinity": "None",
    "securityContext": {},
    "resources": {},
}
_TIMES = ("lastUpdateTime", "lastProbeTime", "lastHeartbeatTime")


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_string(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # PyYAML adds quotes only where its own dialect needs them.
    style = "|" if "\n" in text else None if isinstance(resolve_scalar(text), str) else "'"
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_string)
_Dumper.add_representer(
    dict,
    lambda dumper, mapping: dumper.represent_dict(sorted(mapping.items(), key=lambda kv: kv[0] != "name")),
)


def to_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30).rstrip("\n")


def without_bookkeeping(obj: Object) -> Object:
    metadata = {key: value for key, value in obj["metadata"].items() if key not in _BOOKKEEPING}
    given = metadata.pop("annotations", None) or {}
    if annotations := {key: value for key, value in given.items() if key not in BOOKKEEPING_ANNOTATIONS}:
        metadata["annotations"] = annotations
    return obj | {"metadata": metadata}


def compact(obj: Object, *, keep_defaults: bool = False) -> Object:
    view = without_bookkeeping(obj)
    if obj["kind"] == "Node":
        # The image list is long, and names other teams' software.
        view["status"] = {key: value for key, value in view.get("status", {}).items() if key != "images"}
    return (
        view
        if keep_defaults
        else {key: _trimmed(value) if key in ("spec", "status") else value for key, value in view.items()}
    )


def _trimmed(value: Any) -> Any:
    if isinstance(value, list):
        return [_trimmed(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        k: _trimmed(v)
        for k, v in value.items()
        if v is not None and v != _DEFAULTS.get(k) and k not in _TIMES
    }


def pick(value: Any, path: str) -> Any:
    """The value at a dotted path or simple JSONPath. A list is mapped over: `containers.image` gives each."""
    dotted = re.sub(r"""\[['"]?([^\]'"]*)['"]?\]""", r".\1", re.sub(r"\[\*?\]|\\", "", path))
    return _at(value, dotted.strip("{}$."))


def _at(value: Any, path: str) -> Any:
    if not path:
        return value
    if isinstance(value, list):
        head, _, rest = path.partition(".")
        if head.isdigit():
            return _at(value[int(head)], rest) if int(head) < len(value) else None
        return [_at(item, path) for item in value]
    # The longest key first, because labels and ConfigMap keys have dots of their own.
    keys = [k for k in value if f"{path}.".startswith(f"{k}.")] if isinstance(value, dict) else []
    key = max(keys, key=len, default="")
    return _at(dig(value, key), path[len(key) + 1 :]) if key else None

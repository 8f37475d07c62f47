"""The evidence that rules share: a workload with its pods, and one container that is in trouble."""

import asyncio
import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from agent.cluster.events import count_of
from agent.cluster.logs.digest import Digest
from agent.cluster.objects import Object, condition, dig, label_of, name_of, seconds_since, selector_text
from agent.cluster.workloads import Revision, containers, pod_spec, revisions_of, template_path
from agent.diagnosis.inquiry import Inquiry, namespace_of
from agent.diagnosis.labels import labels_of
from agent.i18n import t

_MOST_CONFIG_MAPS = 12
_REMARK = re.compile(r"(?i)reason|note\b|comment|description|change-cause|paus|suspend|downscal|freeze")


@dataclass
class Case:
    inquiry: Inquiry
    workload: Object
    """Where a fix belongs: a pod's controller, or the pod itself if it has none."""
    pods: list[Object]
    strangers: list[Object]
    """Pods that the selector matches but that belong to something else."""
    revisions: list[Revision]
    config_maps: dict[str, Object | None]
    pods_seen: bool = True
    services: list[Object] = field(default_factory=list)
    """All of the namespace."""
    logs: dict[str, Digest] = field(default_factory=dict)
    """By container, as the rules read them."""
    worked_out: dict[Hashable, list[Any]] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return label_of(self.workload)

    @property
    def namespace(self) -> str:
        return namespace_of(self.workload)

    @property
    def spec(self) -> Object:
        return pod_spec(self.workload)

    @property
    def live_spec(self) -> Object:
        """With what admission added, such as sidecars and default limits."""
        return next((pod["spec"] for pod in self.pods if self.is_current(pod)), self.spec)

    @property
    def pod_labels(self) -> dict[str, str]:
        return labels_of(dig(self.workload, *template_path(self.workload["kind"]), default={}))

    @property
    def active(self) -> list[Object]:
        return [pod for pod in self.pods if is_active(pod)]

    def is_current(self, pod: Object) -> bool:
        return not self.revisions or self.revisions[-1].made(pod)


@dataclass
class Patient:
    case: Case
    pod: Object
    container: Object
    status: Object
    events: list[Object]
    """The pod's, newest first."""
    ended: Object
    """How its last run ended, if that still matters."""
    log: Digest

    @property
    def name(self) -> str:
        return str(self.container["name"])

    @property
    def title(self) -> str:
        return container_title(self.name, init=self.is_init)

    @property
    def waiting(self) -> Object:
        return dict(dig(self.status, "state", "waiting", default={}))

    @property
    def is_init(self) -> bool:
        return self.container in self.pod["spec"].get("initContainers", [])

    def own_events(self, *reasons: str) -> list[Object]:
        mark = f"{{{self.name}}}"
        mine = (e for e in self.events if e["involvedObject"].get("fieldPath", mark).endswith(mark))
        return [event for event in mine if event.get("reason") in reasons]


async def open_case(inquiry: Inquiry, workload: Object, only: Object | None = None) -> Case:
    """Read a workload's pods (or take `only` this one), its revisions and its ConfigMaps."""
    namespace = namespace_of(workload)
    selector = selector_text(dig(workload, "spec", "selector", default={}))
    listing = None if only else inquiry.list("pods", namespace, labels=selector)
    history = inquiry.read("revisions", label_of(workload), lambda: revisions_of(inquiry.cluster, workload))
    services = inquiry.list("services", namespace)
    names = config_map_names(pod_spec(only or workload))[:_MOST_CONFIG_MAPS]
    found = await asyncio.gather(*(inquiry.find("configmaps", name, namespace) for name in names))
    matched = await listing if listing else [only or workload]
    revisions = await history or []
    pods: list[Object] = []
    strangers: list[Object] = []
    for pod in sorted(matched or [], key=lambda pod: pod["metadata"]["creationTimestamp"], reverse=True):
        (pods if only or controller_of(pod) == (workload["kind"], name_of(workload)) else strangers).append(
            pod
        )
    if workload["kind"] == "ReplicaSet" and not pods:
        pods, strangers = strangers, []
    inquiry.blind |= matched is None
    specs = [pod_spec(workload), *(r.template["spec"] for r in revisions), *(p["spec"] for p in pods[:1])]
    distinct = {repr(container): container for spec in specs for container in containers(spec)}
    inquiry.redactor.learn([*distinct.values(), *(config.get("data") for config in found if config)])
    config_maps = dict(zip(names, found, strict=True))
    seen = matched is not None
    case = Case(inquiry, workload, pods, strangers, revisions, config_maps, seen, await services or [])
    inquiry.cases.append(case)
    return case


def container_title(name: str, *, init: bool) -> str:
    return t("Init container `{name}`", name=name) if init else t("Container `{name}`", name=name)


def controller_of(pod: Object) -> tuple[str, str]:
    """The kind and name of the workload behind a pod, looking through a Deployment's ReplicaSet."""
    for owner in dig(pod, "metadata", "ownerReferences", default=[]):
        if owner.get("controller"):
            suffix = f"-{labels_of(pod).get('pod-template-hash')}"
            if owner["kind"] == "ReplicaSet" and owner["name"].endswith(suffix):
                return "Deployment", owner["name"].removesuffix(suffix)
            return owner["kind"], owner["name"]
    return "Pod", name_of(pod)


def volume_config_maps(volume: Object) -> list[Object]:
    sources = [volume, *dig(volume, "projected", "sources", default=[])]
    found = (source.get("configMap") for source in sources)
    return [source for source in found if source and source.get("name") != "kube-root-ca.crt"]


def config_map_names(spec: Object) -> list[str]:
    references = [source for volume in spec.get("volumes", []) for source in volume_config_maps(volume)]
    for container in containers(spec):
        references += [source.get("configMapRef") for source in container.get("envFrom", [])]
        references += [dig(entry, "valueFrom", "configMapKeyRef") for entry in container.get("env", [])]
    return list(dict.fromkeys(ref["name"] for ref in references if ref and ref.get("name")))


def statuses(pod: Object) -> list[Object]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]


def is_ready(pod: Object) -> bool:
    return condition(pod, "Ready").get("status") == "True"


def is_active(pod: Object) -> bool:
    over = dig(pod, "status", "phase") in ("Succeeded", "Failed")
    return not over and "deletionTimestamp" not in pod["metadata"]


def age_of(obj: Object) -> float:
    return seconds_since(obj["metadata"]["creationTimestamp"])


def between(start: str, end: str) -> float:
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()


def last_write(obj: Object, *fields: str) -> Object:
    """The newest managedFields entry (`manager`, `time`) that owns this field, or an empty one."""
    path = [f"f:{name}" for name in fields]
    entries = dig(obj, "metadata", "managedFields", default=[])
    owners = [e for e in entries if e.get("time") and dig(e, "fieldsV1", *path) is not None]
    return max(owners, key=lambda entry: entry["time"], default={})


def remarks(obj: Object) -> list[str]:
    """Annotations that people or their tools wrote, which often say why something was stopped."""
    notes = dig(obj, "metadata", "annotations", default={})
    return [f"{key}: {text}" for key, text in notes.items() if _REMARK.search(key)][:2]


def event_line(event: Object) -> str:
    times = f" (x{count_of(event)})" if count_of(event) > 1 else ""
    return f"{event.get('reason', '')}{times}: {event.get('message', '')}"


def event_lines(events: list[Object], most: int = 2) -> list[str]:
    """The first event of each reason."""
    first = {event.get("reason"): event for event in reversed(events)}
    return [event_line(event) for event in events if first[event.get("reason")] is event][:most]


def condition_line(entry: Object) -> str:
    detail = ": ".join(filter(None, (entry.get("reason"), entry.get("message"))))
    return f"{entry.get('type')}={entry.get('status')} {detail}".strip()

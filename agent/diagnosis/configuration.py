"""ConfigMaps and Secrets that are missing, lack a key, or were edited after the pods read them."""

import re

from agent.cluster.client import METADATA_ONLY
from agent.cluster.objects import Object, age, dig, name_of, seconds_since
from agent.cluster.workloads import ROLLING_KINDS, containers
from agent.diagnosis import clues, fixes
from agent.diagnosis.case import Case, Patient, last_write, statuses
from agent.diagnosis.concern import Effect
from agent.diagnosis.history import DAY
from agent.diagnosis.labels import listed, nearest
from agent.diagnosis.settings import absent_optional_sources, environment, files, mounted
from agent.diagnosis.topics import subjects
from agent.diagnosis.verdict import Fault, Rank, Verdict
from agent.i18n import t

_NO_OBJECT = re.compile(r'(?i)(configmap|secret)s? "([^"]+)" not found')
_NO_KEY = re.compile(r"couldn't find key (\S+) in (ConfigMap|Secret) [^/\s]+/(\S+)")


async def check(patient: Patient) -> Fault | None:
    said = patient.waiting.get("message", "")
    if not (found := _NO_KEY.search(said)):
        return await missing_object(patient.case, said)
    key, kind, name = found.groups()
    fault = missing_key(patient.case, kind, name, key, said)
    if meant := nearest(
        key, dig(patient.case.config_maps.get(name), "data", default={}) if kind == "ConfigMap" else ()
    ):
        users = [
            e
            for e in patient.container.get("env", [])
            if dig(e, "valueFrom", "configMapKeyRef", "key") == key
        ]
        env = [
            {"name": e["name"], "valueFrom": {"configMapKeyRef": {"name": name, "key": meant}}} for e in users
        ]
        fault.fix = fixes.patch_container(
            t("Use the key {key}", key=meant), patient.case, patient.name, {"env": env}
        )
    return fault


def missing_key(case: Case, kind: str, name: str, key: str, said: str) -> Fault:
    cause = t(
        "The pod needs key `{key}` of {kind} `{name}`, and that key does not exist.",
        key=key,
        kind=kind,
        name=name,
    )
    evidence = [said]
    if kind == "ConfigMap" and (config := case.config_maps.get(name)):
        evidence.append(t("Its keys are: {keys}", keys=listed(config.get("data", {}), 12)))
    return Fault(
        f"{kind.lower()}-key-missing",
        case.label,
        cause,
        evidence,
        t("Add the key, or correct the reference to it."),
    )


async def missing_object(case: Case, said: str) -> Fault | None:
    """Secrets are never read, so the kubelet's word is all there is."""
    if not (found := _NO_OBJECT.search(said)):
        return None
    kind, name = "Secret" if found[1].lower() == "secret" else "ConfigMap", found[2]
    cause = t(
        "The pod needs {kind} `{name}`, which does not exist in namespace {namespace}.",
        kind=kind,
        name=name,
        namespace=case.namespace,
    )
    fault = Fault(
        f"{kind.lower()}-missing",
        case.label,
        cause,
        [said],
        t("Create it in this namespace, or correct the name."),
    )
    if kind == "ConfigMap" and case.config_maps.get(name):
        fault.cause = t(
            "ConfigMap `{name}` was missing and exists now. The kubelet will try again within two minutes.",
            name=name,
        )
        fault.rank = Rank.PENDING
    elif kind == "ConfigMap":
        inquiry, namespace = case.inquiry, case.namespace
        others = await inquiry.read(
            "configmaps",
            namespace,
            lambda: inquiry.cluster.list("configmaps", namespace, accept=METADATA_ONLY),
        )
        if meant := nearest(name, map(name_of, others or [])):
            fault.evidence.append(t("A similar name exists: {name}", name=meant))
    return fault


def stale(case: Case) -> Verdict:
    """Env and subPath mounts are read once, at start. Other mounts update, but the program may not notice."""
    verdict, concern = Verdict(), case.inquiry.concern

    def effects(setting: str) -> Effect:
        """Layered settings are common. They explain a failure only if the person or the log speaks of them."""
        said = [concern.text, *(line for log in case.logs.values() for line in clues.telling(log))]
        return Effect.FAILURE if subjects(setting) & subjects(" ".join(said)) else Effect.STALE

    for container in containers(case.spec):
        for line in absent_optional_sources(case, container):
            advice = t("Create it in this namespace, or correct the name.")
            verdict.add(concern.weigh(effects(line), Fault("optional-missing", case.label, line, [], advice)))
        for setting in [setting for setting in environment(case, container) if setting.overrides][:2]:
            cause = t(
                "{name} is set twice, and the later one wins: {setting}.",
                name=setting.name,
                setting=setting.line,
            )
            advice = t("Remove the entry that is out of date.")
            verdict.add(
                concern.weigh(
                    effects(f"{setting.name} {setting.value}"),
                    Fault("overridden", case.label, cause, [], advice),
                )
            )
    for name, config in case.config_maps.items():
        written = last_write(config or {}, "data").get("time")
        for container in case.spec["containers"] if written else []:
            if written and (
                old := [pod for pod in case.active if _started_before(pod, container, config or {})]
            ):
                verdict.faults += _stale_fault(case, container, name, written, len(old))
    return verdict


def _started_before(pod: Object, container: Object, config: Object) -> bool:
    status = next((s for s in statuses(pod) if s["name"] == container["name"]), {})
    started = dig(status, "state", "running", "startedAt")
    moment = last_write(config, "data")["time"]
    # Times are whole seconds, so the pod's creation settles a tie, and failing that the order of the writes.
    pod_version, version = (obj["metadata"]["resourceVersion"].zfill(20) for obj in (pod, config))
    earlier = pod["metadata"]["creationTimestamp"] < moment or pod_version < version
    return bool(started and started <= moment and earlier)


def _stale_fault(case: Case, container: Object, name: str, written: str, count: int) -> list[Fault]:
    variables = [
        s.line
        for s in environment(case, container)
        if re.search(rf"\(ConfigMap {re.escape(name)}[,)]", s.line)
    ]
    mounts = [mount for mount, origin, _ in mounted(case, container) if origin == name]
    content = [
        f"{key}: {' '.join(lines[:8])}" for origin, key, lines in files(case, container) if origin == name
    ]
    if not variables and not mounts:
        return []
    cause = t(
        "ConfigMap `{name}` was edited {age} ago, after {count} running pod(s) started.",
        name=name,
        age=age(written),
        count=count,
    )
    frozen = bool(variables) or any(mount.get("subPath") for mount in mounts)
    if variables:
        cause += " " + t(
            "Environment variables are read only at start, so they keep the old values until a restart."
        )
    elif frozen:
        cause += " " + t("A subPath mount is never updated, so they keep the old file until a restart.")
    else:
        cause += " " + t(
            "The files are updated, but a program that reads them only at start needs a restart."
        )
    fault = Fault(
        "config-stale",
        case.label,
        cause,
        [t("now: {setting}", setting=line) for line in (variables + content)[:5]],
    )
    fault.rank = Rank.ASIDE if frozen and seconds_since(written) < DAY else Rank.PAST
    if fault.rank == Rank.PAST and case.inquiry.concern.reports(Effect.STALE):
        fault.rank = Rank.LEAD
    if case.workload["kind"] in ROLLING_KINDS:
        fault.fix = fixes.command(t("Restart"), "restart", case.workload)
    return [fault]

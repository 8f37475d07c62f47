"""Settings that are fine in most workloads, and are looked at only when someone reports their effect."""

import re
from collections.abc import Iterator

from agent.cluster.objects import Object, dig
from agent.cluster.quantities import quantity
from agent.cluster.workloads import containers
from agent.diagnosis import fixes, oddities
from agent.diagnosis.case import Case
from agent.diagnosis.concern import Effect
from agent.diagnosis.settings import settings_of
from agent.diagnosis.verdict import Fault, Rank
from agent.i18n import t

_LITTLE_CPU = "250m"
_TINY_CPU = "100m"
"""Worth a note even when nobody says that it is slow."""
_DATA_FOLDER = re.compile(r"(?i)data|dir|storage|upload|out")
_OWN_STORE = re.compile(r"(?i)(?:in.?)?(?:memory|proc)|local|file(?:s|system)?")
_ABOUT_CODE = re.compile(r"image|build|push|code|version|\btag|镜像|代码|版本")


def check(case: Case) -> list[Fault]:
    once = case.workload["kind"] == "Job"
    rules = (
        (Effect.FAILURE, _arguments_dropped),
        (Effect.FAILURE, _output_unshared),
        (Effect.FAILURE, _state_unshared),
        (Effect.FAILURE if once else Effect.LOSS, _nothing_persists),
        (Effect(0) if once else Effect.ROLLOUT_GAP, _rollout_drops_requests),
        (Effect.STALE, _cached_image),
        (Effect.SLOW, _throttled),
    )
    faults = [fault for effect, rule in rules if case.inquiry.concern.reports(effect) for fault in rule(case)]
    for fault in faults:
        fault.rank = Rank.LEAD
    return faults


def dropped_arguments(case: Case, container: Object) -> str:
    words = case.inquiry.redactor.data([*container.get("command", []), *container.get("args", [])])
    if (
        len(words) < 4
        or not (words[0].endswith("sh") and words[1] == "-c")
        or re.search(r"\$\{?[\d@*]", words[2])
    ):
        return ""
    return t(
        "`sh -c` runs only the next list item, `{script}`, so the arguments after it ({rest}) are dropped.",
        script=words[2],
        rest=" ".join(words[3:]),
    )


def _arguments_dropped(case: Case) -> Iterator[Fault]:
    for cause in filter(None, (dropped_arguments(case, c) for c in containers(case.spec))):
        yield Fault(
            "arguments-dropped", case.label, cause, [], t("Write the whole command line as one item.")
        )


def _output_unshared(case: Case) -> Iterator[Fault]:
    for volume in (v for v in case.spec.get("volumes", []) if "emptyDir" in v):
        users = [
            c
            for c in containers(case.spec)
            if any(m["name"] == volume["name"] for m in c.get("volumeMounts", []))
        ]
        if len(users) == 1 and users[0] not in case.spec["containers"] and "restartPolicy" not in users[0]:
            cause = t(
                "Init container `{name}` writes to volume `{volume}` (emptyDir), which no other container mounts.",
                name=users[0]["name"],
                volume=volume["name"],
            )
            evidence = oddities.mounts(case, case.spec["containers"][0])
            yield Fault("volume-unshared", case.label, cause, evidence, t("Mount the same volume in both."))


def _state_unshared(case: Case) -> Iterator[Fault]:
    for container in case.spec["containers"] if len(case.active) > 1 else []:
        for setting in settings_of(case, container):
            if re.search("(?i)session", setting.name) and _OWN_STORE.fullmatch(setting.value):
                cause = t(
                    "With {setting}, each of the {count} replicas has its own sessions, and a request may reach "
                    "another.",
                    setting=setting.line,
                    count=len(case.active),
                )
                advice = t("Use a shared store, or session affinity.")
                yield Fault("state-unshared", case.label, cause, [], advice)


def _nothing_persists(case: Case) -> Iterator[Fault]:
    volumes = {volume["name"]: volume for volume in case.live_spec.get("volumes", [])}
    advice = t("Mount a PersistentVolumeClaim where the program keeps its data.")
    for container in case.live_spec["containers"]:
        mounts = {
            m["mountPath"].rstrip("/"): volumes.get(m["name"], {}) for m in container.get("volumeMounts", [])
        }
        claimed = [path for path, volume in mounts.items() if "persistentVolumeClaim" in volume]
        scratch = [path for path, volume in mounts.items() if "emptyDir" in volume]
        folders = [
            s for s in settings_of(case, container) if s.value.startswith("/") and _DATA_FOLDER.search(s.name)
        ]
        lost = [s for s in folders if not any(f"{s.value}/".startswith(f"{path}/") for path in claimed)]
        if claimed and lost:
            cause = t(
                "{setting} lies outside the persistent volume, which is mounted at {path}, so what is written "
                "there is lost with the container.",
                setting=lost[0].line,
                path=claimed[0],
            )
            yield Fault("data-outside-volume", case.label, cause, [], advice)
        elif scratch and not claimed and (lost or case.inquiry.concern.reports(Effect.LOSS)):
            cause = t(
                "{path} is an emptyDir, not a persistent volume, so its files are lost when the pod is replaced.",
                path=", ".join(scratch),
            )
            yield Fault("data-not-persistent", case.label, cause, [s.line for s in lost[:2]], advice)


def _rollout_drops_requests(case: Case) -> Iterator[Fault]:
    strategy = case.workload["spec"].get("strategy", {})
    allowed = str(dig(strategy, "rollingUpdate", "maxUnavailable", default=0))
    replicas = case.workload["spec"].get("replicas", 1)
    if (
        strategy.get("type") == "Recreate"
        or allowed == "100%"
        or (allowed.isdigit() and int(allowed) >= replicas)
    ):
        setting = "strategy: Recreate" if strategy.get("type") == "Recreate" else f"maxUnavailable: {allowed}"
        cause = t("With {setting}, a rollout stops all old pods before a new one is ready.", setting=setting)
        yield Fault("rollout-gap", case.label, cause, [], t("Use RollingUpdate with maxUnavailable: 0."))
    main: Object = case.spec["containers"][0]
    if "readinessProbe" not in main:
        cause = t(
            "Container `{name}` has no readinessProbe, so a new pod gets traffic before it has started.",
            name=main["name"],
        )
        yield Fault("no-readiness-probe", case.label, cause, [], t("Add a readinessProbe."))
    if not dig(main, "lifecycle", "preStop"):
        cause = t(
            "A stopping pod gets SIGTERM while requests still reach it (no preStop hook), and is killed after "
            "terminationGracePeriodSeconds={seconds}.",
            seconds=case.spec.get("terminationGracePeriodSeconds", 30),
        )
        advice = t("Add a preStop sleep, and a grace period that outlasts it and the longest request.")
        yield Fault("abrupt-stop", case.label, cause, [], advice)


def _cached_image(case: Case) -> Iterator[Fault]:
    for container in case.spec["containers"][:1] if _ABOUT_CODE.search(case.inquiry.concern.text) else []:
        if container.get("imagePullPolicy") != "Always" and "@" not in container["image"]:
            cause = t(
                "The pods run `{image}` with imagePullPolicy {policy}: if a new build was pushed under the "
                "same tag, a node keeps its cached copy.",
                image=container["image"],
                policy=container.get("imagePullPolicy"),
            )
            yield Fault(
                "image-cached", case.label, cause, [], t("Give each build its own tag, or use a digest.")
            )


def starved(container: Object, below: str = _TINY_CPU) -> list[str]:
    limit = dig(container, "resources", "limits", "cpu")
    if not limit or quantity(limit) >= quantity(below):
        return []
    return [
        t(
            "Container `{name}` has a CPU limit of only {limit}, so it may be throttled.",
            name=container["name"],
            limit=limit,
        )
    ]


def _throttled(case: Case) -> Iterator[Fault]:
    for container in case.live_spec["containers"]:
        for cause in starved(container, _LITTLE_CPU):
            fix = fixes.set_resource(case, container["name"], "limits", "cpu", "500m")
            yield Fault("cpu-throttled", case.label, cause, [], t("Raise or remove the CPU limit."), fix)

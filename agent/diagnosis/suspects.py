"""The parts of a pod's spec that an error points at, as evidence to set beside it."""

import re

from agent.cluster.objects import Object, dig
from agent.cluster.workloads import containers
from agent.diagnosis import oddities
from agent.diagnosis.case import Case
from agent.diagnosis.clues import API_REFUSAL, DENIED, NETWORK_FAILURE, NO_SPACE, PORT_TAKEN, READ_ONLY
from agent.diagnosis.labels import listed, pairs
from agent.diagnosis.settings import absent_optional_sources, command_line, mentioned, other_settings
from agent.i18n import t


def explain(case: Case, pod: Object, container: Object, lines: list[str]) -> list[str]:
    """The settings that these lines mention, and those known to produce such lines."""
    text = "\n".join(lines)
    found = _usual_suspects(pod["spec"], container, text) + mentioned(case, container, text)
    return (found + absent_optional_sources(case, container))[:6]


def _usual_suspects(spec: Object, container: Object, text: str) -> list[str]:
    def says(pattern: str) -> bool:
        return bool(re.search(pattern, text, re.IGNORECASE))

    security = spec.get("securityContext", {}) | container.get("securityContext", {})
    lines = []
    if says(READ_ONLY):
        lines += ["readOnlyRootFilesystem: true"] * bool(security.get("readOnlyRootFilesystem"))
        lines += _mounts(spec, container, text)
    elif says(DENIED):
        who = {key: security[key] for key in ("runAsUser", "runAsGroup", "fsGroup") if key in security}
        if dropped := dig(security, "capabilities", "drop"):
            who["capabilities.drop"] = "+".join(dropped)
        lines += [f"securityContext: {pairs(who)}"] * bool(who) + _mounts(spec, container, text)
        if says(r"\bbind|listen"):
            lines.append(
                t("A port below 1024 is privileged: it needs root or the NET_BIND_SERVICE capability.")
            )
    elif says(f"{NO_SPACE}|no such file|not found|not exist|is a directory"):
        lines += [line for line in _mounts(spec, container, text) if "configMap" not in line]
    if says(PORT_TAKEN):
        if others := [c["name"] for c in spec["containers"] if c["name"] != container["name"]]:
            lines.append(
                t(
                    "Containers in a pod share their ports, and this one runs beside: {names}",
                    names=listed(others),
                )
            )
        lines += ["hostNetwork: true"] * bool(spec.get("hostNetwork"))
    if says(r"tcp://\d+\.\d") and spec.get("enableServiceLinks", True):
        lines.append(
            t("Kubernetes sets NAME_PORT=tcp://… for each Service, unless enableServiceLinks is false.")
        )
    if says("too many open files|EMFILE"):
        lines += re.findall(r"ulimit -\w*n \d+", command_line(container))
    if says("exec format error"):
        lines.append(t("The program is built for another CPU architecture, or is a script with no #! line."))
    if API_REFUSAL.search(text) or says(r"forbidden.*(?:api|kubernetes)|(?:api|kubernetes).*forbidden"):
        account = spec.get("serviceAccountName", "default")
        lines.append(
            t(
                "The pod runs as ServiceAccount `{name}`, which needs a Role and RoleBinding (RBAC) for "
                "this.",
                name=account,
            )
        )
    if says("serviceaccount|in-?cluster") and not any(
        "serviceaccount" in mount["mountPath"] for mount in container.get("volumeMounts", [])
    ):
        lines.append(t("automountServiceAccountToken is off, on the pod or on its ServiceAccount."))
    if NETWORK_FAILURE.search(text):
        lines += name_lookup_settings(spec)
        if says(r"localhost|127\.0\.0\.1") and says("refused") and len(containers(spec)) == 1:
            lines.append(
                t("In a pod, localhost is the pod itself. Another workload is reached by its Service's name.")
            )
    if says("OutOfMemory|out of memory|cannot allocate|MemoryError"):
        heap = [e.get("value", "") for e in container.get("env", [])] + [command_line(container)]
        sizes = re.findall(r"-Xm[xs]\w+|-XX:MaxRAM\S+|--max-old-space-size=\d+", " ".join(heap))
        lines.append(
            " ".join(
                [f"limits.memory={dig(container, 'resources', 'limits', 'memory', default='-')}", *sizes]
            )
        )
    return lines


def name_lookup_settings(spec: Object) -> list[str]:
    """Pod settings that take name lookups away from the cluster's DNS."""
    aliases = [
        f"hostAliases: {alias['ip']} {listed(alias.get('hostnames', []))}"
        for alias in spec.get("hostAliases", [])
    ]
    return list(filter(None, [*aliases, bypassed_dns(spec)]))


def bypassed_dns(spec: Object) -> str:
    """Why the pod does not ask the cluster's DNS. Empty if it does."""
    policy = spec.get("dnsPolicy", "ClusterFirst")
    if policy in ("Default", "None"):
        return t(
            "dnsPolicy is {policy} (nameservers: {servers}), so the pod does not use the cluster's DNS.",
            policy=policy,
            servers=listed(dig(spec, "dnsConfig", "nameservers", default=[])),
        )
    if spec.get("hostNetwork") and policy == "ClusterFirst":
        return t("With hostNetwork, the cluster's DNS is used only if dnsPolicy is ClusterFirstWithHostNet.")
    return ""


def _mounts(spec: Object, container: Object, text: str) -> list[str]:
    """The volumes mounted over a path in the text. They hide what the image had there."""
    volumes = {volume["name"]: volume for volume in spec.get("volumes", [])}
    lines = []
    for mount in container.get("volumeMounts", []):
        if mount["mountPath"].rstrip("/") in text:
            kind, source = next(
                ((k, v) for k, v in volumes.get(mount["name"], {}).items() if k != "name"), ("", {})
            )
            details = {key: value for key, value in (source | mount).items() if isinstance(value, str | int)}
            if isinstance(mode := details.get("defaultMode"), int):
                details["defaultMode"] = f"0{mode:o}"
            path = details.pop("mountPath")
            lines.append(
                t(
                    "{path} is a mounted {kind} volume ({details})",
                    path=path,
                    kind=kind,
                    details=pairs(details).replace(",", ", "),
                )
            )
    return lines[:2]


def remaining(case: Case, container: Object, shown: list[str]) -> list[str]:
    """For a failure that no rule explains: the settings and fields that have not been shown."""
    settings = other_settings(case, container, shown)
    mounts = oddities.mounts(case, container, " ".join(shown + settings))
    return settings + oddities.describe(case, container) + mounts

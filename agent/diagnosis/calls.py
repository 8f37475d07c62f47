"""Culprits in a program's use of the network: its addresses, its ports, its proxy and its name lookups."""

import re

from agent.cluster.objects import name_of
from agent.cluster.workloads import containers
from agent.diagnosis import clues, fixes, suspects
from agent.diagnosis.labels import carries, listed
from agent.diagnosis.ports import listening
from agent.diagnosis.scene import Culprit, Scene, has_word
from agent.diagnosis.settings import (
    environment,
    settings_of,
)
from agent.i18n import t

_LOOPBACK = re.compile(r"(?:localhost|127\.0\.0\.1|::1\b\]?)(?::(\d+))?")


def _calls_itself(scene: Scene) -> Culprit | None:
    alone = len(containers(scene.spec)) == 1 and not scene.spec.get("hostNetwork")
    if not (alone and _LOOPBACK.search(scene.text) and scene.says("refused|拒绝")):
        return None
    offering = [
        name_of(service)
        for service in scene.case.services
        if any(has_word(scene.text, str(entry["port"])) for entry in service["spec"].get("ports", []))
        and not carries(scene.case.pod_labels, service["spec"].get("selector", {}))
    ]
    if not offering:
        return None
    settings = settings_of(scene.case, scene.container)
    cause = t("The program calls localhost, which is the pod itself, where nothing answers.")
    for setting in settings:
        address = _LOOPBACK.search(setting.value)
        own = re.search("(?i)listen|bind|proxy|allow|origin", setting.name)
        if address and not own and (not address[1] or has_word(scene.text, address[1])):
            cause = t("{setting} points at the pod itself, where nothing answers.", setting=setting.line)
            break
    if unused := [s.line for s in environment(scene.case, scene.container) if has_word(s.value, offering[0])]:
        cause += " " + t("It does not seem to read {setting}.", setting=unused[0])
    return Culprit(cause, t("Call the Service that has this port: {names}", names=listed(offering)))


def _calls_beside_its_neighbour(scene: Scene) -> Culprit | None:
    others = [c for c in containers(scene.spec) if c["name"] != scene.container["name"]]
    called = _LOOPBACK.search(scene.text)
    if not (others and called and called[1] and scene.says("refused|拒绝")):
        return None
    ports = listening(scene.case, others, scene.case.logs)
    if not (open_ports := ports.instead_of(int(called[1]))):
        return None
    cause = t(
        "It calls port {port} in its own pod, but container {names} listens on {right}.",
        port=called[1],
        names=listed(c["name"] for c in others),
        right=listed(open_ports),
    )
    return Culprit(cause, t("Make the two ports agree."))


def _port_shared(scene: Scene) -> Culprit | None:
    others = [c for c in containers(scene.spec) if c["name"] != scene.container["name"]]
    for other in others if scene.says(clues.PORT_TAKEN) else []:
        ports = listening(scene.case, [other], scene.case.logs)
        for port in ports.known | ports.declared:
            if has_word(scene.text, str(port)):
                cause = t(
                    "Containers in a pod share their ports, and container `{name}` also uses port {port}.",
                    name=other["name"],
                    port=port,
                )
                return Culprit(cause, t("Give one of the two another port."))
    return None


def _through_proxy(scene: Scene) -> Culprit | None:
    settings = {s.name.lower(): s for s in environment(scene.case, scene.container)}
    if not (proxy := settings.get("http_proxy") or settings.get("https_proxy")) or not proxy.value:
        return None
    exempt = (
        [part.strip(" *.") for part in settings["no_proxy"].value.split(",")]
        if "no_proxy" in settings
        else []
    )
    inside = {"kubernetes", *map(name_of, scene.case.services)}
    for host in re.findall(r"https?://([a-z][\w.-]*)", scene.text):
        exempted = any(host == part or host.endswith(f".{part}") for part in exempt)
        if (host.partition(".")[0] in inside or ".svc" in host) and not exempted and host not in proxy.value:
            cause = t(
                "Calls to `{host}` go through the proxy ({setting}), because NO_PROXY ({exempt}) does not cover it.",
                host=host,
                setting=proxy.line,
                exempt=listed(exempt),
            )
            return Culprit(cause, t("Add the cluster's own names to NO_PROXY."))
    return None


def _pinned_address(scene: Scene) -> Culprit | None:
    for alias in scene.spec.get("hostAliases", []) if clues.NETWORK_FAILURE.search(scene.text) else []:
        if any(has_word(scene.text, word) for word in (alias["ip"], *alias.get("hostnames", []))):
            cause = t(
                "hostAliases pins {names} to {address}, whatever DNS says.",
                names=listed(alias.get("hostnames", [])),
                address=alias["ip"],
            )
            return Culprit(cause, t("Remove or correct the entry."))
    return None


def _outside_dns(scene: Scene) -> Culprit | None:
    inside = ".svc" in scene.text or any(has_word(scene.text, name_of(s)) for s in scene.case.services)
    if inside and clues.NAME_FAILURE.search(scene.text) and (cause := suspects.bypassed_dns(scene.spec)):
        policy = "ClusterFirstWithHostNet" if scene.spec.get("hostNetwork") else "ClusterFirst"
        label = t("Set {field} to {value}", field="dnsPolicy", value=policy)
        return Culprit(cause, label, fixes.patch_pods(label, scene.case, {"dnsPolicy": policy}))
    return None


RULES = (
    _calls_itself,
    _calls_beside_its_neighbour,
    _port_shared,
    _through_proxy,
    _pinned_address,
    _outside_dns,
)

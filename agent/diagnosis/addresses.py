"""The hosts that a workload calls, as its settings and its log name them."""

import re
from dataclasses import dataclass, field

from agent.cluster.objects import Object
from agent.cluster.workloads import containers
from agent.diagnosis.case import Case
from agent.diagnosis.settings import command_line, settings_of

_HOST = r"[a-z][a-z0-9-]{0,62}(?:\.[a-z0-9-]{1,63}){0,6}"
_URL = re.compile(rf"\b([a-z]{{2,12}})://(?:[^\s/@]{{0,200}}@)?({_HOST})(?::(\d{{2,5}}))?")
_HOST_AND_PORT = re.compile(rf"(?<![\w./@-])({_HOST}):(\d{{2,5}})\b")
_IN_COMMAND = re.compile(
    rf"\b(?:nc(?: -\w+(?: \d+)?)*|nslookup|getent hosts|ping(?: -\w+(?: \d+)?)*) ({_HOST})(?: (\d{{2,5}}))?"
)
_IN_LOOKUP = re.compile(
    r"""(?i:(?:bad address|resolve(?: host(?:name)?)?|host(?: name)?|in upstream):? ["']"""
    rf"|ENOTFOUND |resolve host: |HostException: |can't find |lookup (?=\S+(?: on \d|: no such)))({_HOST})"
)
# In a log, `word:1234` is an address only after a word that leads to one.
_IN_DIAL = re.compile(
    rf"""(?i:\b(?:to|tcp|at|for|reach|host|addr|upstream))[ =]["']?({_HOST}):(\d{{2,5}})\b"""
)

_NAMES_A_HOST = re.compile(r"(?i)host|addr|server|endpoint|service|broker|upstream|backend|url|uri")
_USUAL_PORTS = {"http": 80, "https": 443, "redis": 6379, "postgres": 5432, "postgresql": 5432, "mysql": 3306}
_PUBLIC = {
    "com",
    "net",
    "org",
    "io",
    "cn",
    "dev",
    "local",
    "internal",
    "test",
    "example",
    "go",
    "py",
    "java",
    "js",
}


@dataclass
class Backend:
    host: str
    port: int | None = None
    sources: list[str] = field(default_factory=list)
    complaint: str = ""
    """The log line in which reaching it fails."""
    suspect: bool = False


def names_an_address(line: str) -> bool:
    return bool(_URL.search(line) or _HOST_AND_PORT.search(line))


def backends_of(case: Case, complaints: list[str], services: dict[str, Object]) -> list[Backend]:
    found: dict[str, Backend] = {}

    def add(host: str, port: str | int | None, source: str) -> None:
        if host != "localhost":
            backend = found.setdefault(host, Backend(host))
            backend.port = backend.port or (int(port) if port else None)
            backend.sources += [source] * bool(source)

    def scan(text: str, source: str, *shapes: re.Pattern[str]) -> None:
        for scheme, host, port in _URL.findall(text[:2000]):
            add(host, port or _USUAL_PORTS.get(scheme), source)
        for shape in shapes:
            for host, port in shape.findall(text[:2000]):
                add(host, port, source)

    for container in containers(case.live_spec):
        settings = settings_of(case, container)
        values = {setting.name.lower(): setting.value for setting in settings}
        for setting in settings:
            scan(setting.value, setting.line, _HOST_AND_PORT)
            if _NAMES_A_HOST.search(setting.name) and re.fullmatch(_HOST, setting.value):
                port = values.get(setting.name.lower().replace("host", "port"), "")
                add(setting.value, port if re.fullmatch("[0-9]{2,5}", port) else None, setting.line)
        scan(command_line(container), "", _HOST_AND_PORT, _IN_COMMAND)
    for line in complaints:
        scan(line, "", _IN_DIAL)
        words = set(re.findall(_HOST, line))
        for host in [*_IN_LOOKUP.findall(line), *sorted(words & services.keys())]:
            add(
                host.removesuffix(f".{case.namespace}.svc.cluster.local") if host not in found else host,
                None,
                "",
            )
        for backend in found.values():
            address = services.get(backend.host.partition(".")[0], {}).get("spec", {}).get("clusterIP")
            by_address = address and re.search(rf"{re.escape(address)}\b", line)
            if by_address or any(
                word == backend.host or word.startswith(f"{backend.host}.") for word in words
            ):
                backend.complaint = backend.complaint or line
    return list(found.values())


async def locate(case: Case, host: str, services: dict[str, Object]) -> tuple[str, str] | None:
    """The Service name and namespace that a host stands for. None for a host outside the cluster."""
    parts = host.split(".")
    if "svc" in parts[2:]:
        name, namespace = parts[: parts.index("svc", 2)][-2:]
        return name, namespace
    if len(parts) == 1 or (len(parts) == 2 and parts[1] == case.namespace):
        return parts[0], case.namespace
    if len(parts) == 2 and (parts[1] in services or re.search(r"-\d+$", parts[0])):
        return parts[1], case.namespace
    if len(parts) == 2 and parts[1] not in _PUBLIC and case.inquiry.cluster.scope.allows(parts[1]):
        return (parts[0], parts[1]) if await case.inquiry.find("namespaces", parts[1]) != {} else None
    return None

"""Where a program listens. Its log is the best witness, then its settings; `containerPort` binds nothing."""

import re
from dataclasses import dataclass, field

from agent.cluster.logs.digest import Digest
from agent.cluster.objects import Object
from agent.diagnosis.case import Case
from agent.diagnosis.clues import quoted
from agent.diagnosis.settings import settings_of

PROBES = ("startupProbe", "livenessProbe", "readinessProbe")
_ANNOUNCES = re.compile(r"(?i)listen|serving|running (?:on|at)|started (?:\w+ )?(?:on|at)|bound to|监听")
_SIDE_DOOR = re.compile(
    r"(?i)metric|admin|debug|pprof|management|prometheus|health|jmx|fail|error|cannot|connect"
)
_ADDRESS = re.compile(
    r"(?i)(?:(?<![\w.:])(localhost|[\d.]{7,15}|\[[\da-f:]*\]|\*|::|):|(?:port(?:\(s\))?|端口)[\"\s=:：]{1,4})(\d{2,5})(?![\d:])"
)
_OWN_ADDRESS = re.compile(
    r"(?i)p|(?:(?:http|server|app|web|grpc)[._-])?(?:port|host|addr|address|(?:listen|bind)(?:[._-]?(?:addr|address|host|port))?)"
)
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|\[?::1\]?")


@dataclass
class Listening:
    announced: dict[int, str] = field(default_factory=dict)
    """Port to the log line that announces it."""
    configured: dict[int, str] = field(default_factory=dict)
    declared: dict[int, str] = field(default_factory=dict)
    loopback: dict[int, str] = field(default_factory=dict)
    """Ports that are bound to localhost alone, with the evidence."""

    @property
    def known(self) -> dict[int, str]:
        return self.announced or self.configured

    def instead_of(self, port: int) -> dict[int, str]:
        """Where it seems to listen if not on this port. Empty if this port looks right."""
        likely = self.known or self.declared
        return {} if port in likely or (port in self.configured and port in self.declared) else likely


def listening(case: Case, members: list[Object], logs: dict[str, Digest]) -> Listening:
    found = Listening()
    for container in members:
        for port in container.get("ports", []):
            found.declared[port["containerPort"]] = f"containerPort: {port['containerPort']}"
        local = ""
        for setting in settings_of(case, container):
            # In a file, a bare `host` or `port` is as likely to be a database's.
            ambiguous = setting.line.startswith("ConfigMap") and setting.name.lower() in (
                "host",
                "port",
                "address",
            )
            if ambiguous or not _OWN_ADDRESS.fullmatch(setting.name):
                continue
            host, _, number = setting.value.rpartition(":")
            if _LOOPBACK.fullmatch(setting.value):
                local = setting.line
            elif re.fullmatch(r"[0-9]{2,5}", number) and not re.search(
                "[a-z]", host.replace("localhost", "")
            ):
                found.configured[int(number)] = setting.line
                if _LOOPBACK.fullmatch(host):
                    found.loopback[int(number)] = setting.line
        _read_announcements(logs.get(container["name"]), found)
        if local:
            found.loopback |= dict.fromkeys(found.known or found.declared, local)
    return found


def _read_announcements(log: Digest | None, found: Listening) -> None:
    hosts: dict[int, list[str]] = {}
    for pattern in log.patterns[:200] if log else []:
        if (verb := _ANNOUNCES.search(pattern.text)) and pattern.count < 10:
            for host, number in _ADDRESS.findall(pattern.text, verb.start()):
                if _SIDE_DOOR.search(pattern.text) and int(number) not in found.declared:
                    continue
                found.announced[int(number)] = quoted([pattern.text])[0]
                hosts.setdefault(int(number), []).append(host)
    for port, bound in hosts.items():
        if all(_LOOPBACK.fullmatch(host) for host in bound):
            found.loopback[port] = found.announced[port]


def handler_of(probe: Object) -> tuple[str, Object]:
    return next(
        ((key, probe[key]) for key in ("httpGet", "tcpSocket", "grpc", "exec") if key in probe), ("", {})
    )


def port_number(port: int | str | None, members: list[Object]) -> int | None:
    if not isinstance(port, str):
        return port
    named = (p["containerPort"] for c in members for p in c.get("ports", []) if p.get("name") == port)
    return next(named, None)


def port_list(members: list[Object]) -> list[str]:
    return [
        f"{p.get('name', '')}:{p['containerPort']}".lstrip(":") for c in members for p in c.get("ports", [])
    ]


def probed_ports(members: list[Object]) -> set[int | None]:
    """In a ready pod, these are proven to answer from outside."""
    return {
        port_number(handler_of(c[kind])[1].get("port"), [c]) for c in members for kind in PROBES if kind in c
    }

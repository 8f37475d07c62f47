"""Evidence for the model alone: what it would otherwise have to ask for with a second call."""

import re

from agent.cluster.workloads import containers
from agent.diagnosis import probes
from agent.diagnosis.case import Case
from agent.diagnosis.labels import listed, pairs
from agent.diagnosis.ports import PROBES, port_list
from agent.diagnosis.settings import environment, files, masked_command

_MOST_CONTAINERS = 4
_LOG_DIGEST = re.compile(r"^  (log:\n.*?)(?=^\S+/\S+ container |\Z)", re.DOTALL | re.MULTILINE)


def get_log_digests(context: str) -> list[str]:
    """The log excerpts in `context`, a text that `describe` wrote."""
    return [digest.strip() for digest in _LOG_DIGEST.findall(context)]


def describe(case: Case) -> list[str]:
    """Each part has its own budget, so that a long one cannot crowd out the rest."""

    def cut(text: str, most: int) -> str:
        text = case.inquiry.redactor.text(text)
        return text if len(text) <= most else f"{text[: most - 1]}…"

    lines = []
    for container in containers(case.live_spec)[:_MOST_CONTAINERS]:
        amounts = container.get("resources", {})
        facts = {
            "command": cut(masked_command(case, container), 200),
            "ports": ", ".join(port_list([container])),
            "env": cut(listed((cut(s.line, 140) for s in environment(case, container)), 20), 600)
            if container.get("env") or container.get("envFrom")
            else "",
            "resources": " ".join(
                f"{key} {pairs(amounts[key])}" for key in ("requests", "limits") if key in amounts
            ),
        }
        lines.append(f"{case.label} container {container['name']}: {container.get('image')}")
        lines += [f"  {key}: {value}" for key, value in facts.items() if value]
        lines += [
            f"  {cut(probes.describe(kind, container[kind]), 200)}" for kind in PROBES if kind in container
        ]
        for origin, key, content in files(case, container)[:3]:
            lines.append(f"  ConfigMap {origin}, {key}: {cut(' | '.join(content), 240)}")
        if (log := case.logs.get(container["name"])) and log.lines_read:
            lines.append(f"  log:\n{log.render(700)}")
    return lines

"""What a probe would find in a simulated container."""

from bot.sandbox.api import Json
from bot.sandbox.node.shell import Shell


async def failure(probe: Json, container: Json, shell: Shell, neighbours: list[Shell], ip: str) -> str | None:
    """The kubelet's words for a failed probe, or None. Containers of one pod share their ports."""
    if "exec" in probe:
        visitor = Shell(dict(shell.env), shell.files)
        code = await visitor.run(probe["exec"]["command"])
        return "\n".join(line for _, line in visitor.log) if code else None

    action = probe.get("httpGet") or probe.get("tcpSocket") or probe["grpc"]
    named = {port.get("name"): port["containerPort"] for port in container.get("ports", [])}
    port = named.get(action["port"], action["port"])
    server = next((neighbour for neighbour in neighbours if port in neighbour.ports), None)
    refused = f"dial tcp {ip}:{port}: connect: connection refused"
    if "httpGet" not in probe:
        return None if server else refused
    if server is None:
        return f'Get "http://{ip}:{port}{action["path"]}": {refused}'
    return None if server.serves(port, action["path"]) else "HTTP probe failed with statuscode: 404"

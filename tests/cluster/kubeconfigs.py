"""Writes kubeconfigs and exec plugins, and sends the same request through kubectl and through kubehand."""

import asyncio
import json
import os
from subprocess import DEVNULL, PIPE

import yaml

from agent.cluster.connection import connect
from agent.errors import UserError
from tests.support.programs import program
from tests.support.tls_server import encode_base64

EXEC_VERSION = "client.authentication.k8s.io/v1"
FAILED = "failed"


def build_kubeconfig(server, name="staging", *, user=None, cluster=None):
    """One context, whose cluster and user have its name. The name is also in the token."""
    default_cluster = {
        "server": server.url,
        "certificate-authority-data": encode_base64(server.authority.pem),
    }
    return {
        "current-context": name,
        "clusters": [{"name": name, "cluster": default_cluster | (cluster or {})}],
        "users": [{"name": name, "user": {"token": f"{name}-token"} if user is None else user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else yaml.safe_dump(content))
    return str(path)


def write_plugin(path, script, **fields):
    """Return the kubeconfig user that runs this shell script."""
    write_file(path, f"#!/bin/sh\n{script}\n")
    path.chmod(0o700)
    return {"exec": {"apiVersion": EXEC_VERSION, "command": str(path), "interactiveMode": "Never"} | fields}


def format_credential(**status):
    return json.dumps({"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": status})


def build_print_command(text):
    return f"cat <<END\n{text}\nEND"


async def run_kubectl(kubeconfig, *arguments):
    """The JSON that kubectl prints, or FAILED."""
    environment = os.environ | {"KUBECONFIG": kubeconfig or ""}
    process = await asyncio.create_subprocess_exec(
        program("kubectl"), *arguments, env=environment, stdin=DEVNULL, stdout=PIPE
    )
    output, _ = await process.communicate()
    return FAILED if process.returncode else json.loads(output)


async def send_request(kubeconfig, context=None):
    try:
        async with connect(kubeconfig, context) as connection:
            return await connection.read("/probe")
    except UserError as error:
        print(error)
        return FAILED


async def compare_with_kubectl(server, kubeconfig, context=None):
    """Assert that both clients send `server` the same request, or both send none. Return it, or FAILED."""
    options = [f"--context={context}"] if context else []
    expected = await run_kubectl(kubeconfig, *options, "get", "--raw", "/probe")
    server.requests.clear()
    actual = await send_request(kubeconfig, context)
    assert actual == expected
    assert server.requests == ([] if actual == FAILED else [actual])
    return actual

"""Runs a kubeconfig's exec plugin: a program that prints a token or a client certificate as an ExecCredential."""

import asyncio
import base64
import json
import os
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from typing import Any, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from agent.cluster.kubeconfig import ExecConfig, KubeconfigError, KubeContext
from agent.i18n import t
from agent.redaction import redact

TIMEOUT_SECONDS = 60
_MAX_STDERR_CHARACTERS = 500
_CLUSTER_EXTENSION = "client.authentication.k8s.io/exec"
_MODEL_CONFIG = ConfigDict(alias_generator=to_camel, hide_input_in_errors=True, defer_build=True)


class ExecStatus(BaseModel):
    model_config = _MODEL_CONFIG

    token: str | None = Field(None, repr=False)
    client_certificate_data: str | None = None
    client_key_data: str | None = Field(None, repr=False)
    expiration_timestamp: AwareDatetime | None = None

    @model_validator(mode="after")
    def _check_credential(self) -> Self:
        has_certificate = bool(self.client_certificate_data)
        if has_certificate != bool(self.client_key_data) or not (self.token or has_certificate):
            raise ValueError("expected a token, or a certificate with its key")
        return self


class _ExecCredential(BaseModel):
    model_config = _MODEL_CONFIG

    api_version: str
    kind: Literal["ExecCredential"] = "ExecCredential"
    status: ExecStatus


async def run_exec_plugin(config: ExecConfig, context: KubeContext) -> ExecStatus:
    """Raises KubeconfigError unless the plugin succeeds and prints a credential."""
    try:
        credential = _ExecCredential.model_validate_json(await _read_output(config, context))
    except OSError as error:
        cause = f"{error.strerror}. {config.install_hint}".strip()
    except ValidationError:
        cause = t("Its output is not an ExecCredential with a token or a client certificate.")
    except KubeconfigError as error:
        cause = str(error)
    else:
        if credential.api_version == config.api_version:
            return credential.status
        cause = t("Its output does not have the apiVersion {version}.", version=config.api_version)
    raise KubeconfigError(
        t("The exec plugin `{command}` failed: {cause}", command=config.command, cause=cause)
    )


async def _read_output(config: ExecConfig, context: KubeContext) -> bytes:
    is_interactive = config.interactive_mode != "Never" and os.isatty(0)
    if config.interactive_mode == "Always" and not is_interactive:
        raise KubeconfigError(t("It has `interactiveMode: Always`, and standard input is not a terminal."))
    environment = os.environ | {variable.name: variable.value for variable in config.env}
    environment["KUBERNETES_EXEC_INFO"] = _build_exec_info(config, context, is_interactive=is_interactive)
    # A person at a terminal must see a login prompt, and may take any time over it.
    shows_prompts = os.isatty(2)
    process = await asyncio.create_subprocess_exec(
        config.command,
        *config.args,
        env=environment,
        stdin=None if is_interactive else DEVNULL,
        stdout=PIPE,
        stderr=None if shows_prompts else PIPE,
    )
    try:
        async with asyncio.timeout(None if shows_prompts and is_interactive else TIMEOUT_SECONDS):
            output, errors = await process.communicate()
    except TimeoutError:
        raise KubeconfigError(t("It did not end within {count} seconds.", count=TIMEOUT_SECONDS)) from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if process.returncode:
        stderr_text = " ".join(redact((errors or b"").decode(errors="replace")).split())
        message = t("It exited with code {code}.", code=process.returncode)
        raise KubeconfigError(f"{message} {stderr_text[-_MAX_STDERR_CHARACTERS:]}".strip())
    return output


def _build_exec_info(config: ExecConfig, context: KubeContext, *, is_interactive: bool) -> str:
    spec: dict[str, Any] = {"interactive": is_interactive}
    if config.provide_cluster_info:
        cluster = context.cluster
        fields = {
            "server": cluster.server,
            "tls-server-name": cluster.tls_server_name,
            "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
            "certificate-authority-data": base64.b64encode(context.ca_bundle).decode(),
            "proxy-url": cluster.proxy_url,
        }
        extension = next((e.extension for e in cluster.extensions if e.name == _CLUSTER_EXTENSION), None)
        spec["cluster"] = {key: value for key, value in fields.items() if value} | {"config": extension}
    return json.dumps({"apiVersion": config.api_version, "kind": "ExecCredential", "spec": spec}, default=str)

"""Reads kubeconfig files and selects a context, by kubectl's rules.

With `KUBECONFIG=staging:prod`, the first file that sets `current-context` or defines a name wins, and
entries are never combined. The `kubernetes` library lets the last file win and ignores `as`, so its loader
is not used. `credentials.py` turns the selected user into a token or a client certificate.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    Base64Bytes,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel
from yarl import URL

from agent.errors import UserError
from agent.i18n import t

DEFAULT_PATH = "~/.kube/config"
SERVICE_ACCOUNT_DIRECTORY = Path("/var/run/secrets/kubernetes.io/serviceaccount")


class KubeconfigError(UserError):
    """The selected context cannot be used. The message quotes no credential."""


def _resolve_path(path: str, info: ValidationInfo) -> str:
    """A relative `path` starts at the directory of the kubeconfig file that holds it."""
    return os.path.normpath(Path(info.context or "", path))


_FilePath = Annotated[str, AfterValidator(_resolve_path)]


class _Entry(BaseModel):
    model_config = ConfigDict(
        alias_generator=lambda name: name.replace("_", "-"),
        frozen=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_values(cls, fields: Any) -> Any:
        """kubectl writes `null` or `""` for a field that is not set."""
        if not isinstance(fields, dict):
            return fields
        return {key: value for key, value in fields.items() if value not in (None, "")}

    def __repr_args__(self) -> tuple[()]:
        return ()  # Keeps credentials out of logs.


class _Variable(_Entry):
    name: str
    value: str = ""


class _Extension(_Entry):
    name: str = ""
    extension: Any = None


class ExecConfig(_Entry):
    model_config = ConfigDict(alias_generator=to_camel)

    api_version: Literal["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"]
    command: str
    args: tuple[str, ...] = ()
    env: tuple[_Variable, ...] = ()
    install_hint: str = ""
    interactive_mode: Literal["Never", "IfAvailable", "Always"] = "IfAvailable"
    provide_cluster_info: bool = False

    @field_validator("command")
    @classmethod
    def _resolve_command(cls, command: str, info: ValidationInfo) -> str:
        """A `command` with no separator is looked up in PATH."""
        return _resolve_path(command, info) if os.sep in command else command


class AuthProviderConfig(_Entry):
    name: Literal["oidc"]
    """kubectl has removed the other providers in favour of exec plugins."""
    config: dict[str, str] = Field(default_factory=dict)


class UserConfig(_Entry):
    token: str = ""
    token_file: _FilePath = Field("", alias="tokenFile")
    username: str = ""
    password: str = ""
    client_certificate: _FilePath = ""
    client_certificate_data: Base64Bytes = b""
    client_key: _FilePath = ""
    client_key_data: Base64Bytes = b""
    exec: ExecConfig | None = None
    auth_provider: AuthProviderConfig | None = None
    as_user: str = Field("", alias="as")
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    as_user_extra: dict[str, tuple[str, ...]] = Field(default_factory=dict)

    @property
    def has_certificate(self) -> bool:
        return bool(self.client_certificate or self.client_certificate_data)

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        _check_exclusive(self, "client_certificate", "client_certificate_data")
        _check_exclusive(self, "client_key", "client_key_data")
        _check_exclusive(self, "token", "username")
        _check_exclusive(self, "exec", "auth_provider")
        if self.has_certificate and not (self.client_key or self.client_key_data):
            raise ValueError("a client certificate needs client-key or client-key-data")
        if (self.as_uid or self.as_groups or self.as_user_extra) and not self.as_user:
            raise ValueError("as-uid, as-groups and as-user-extra need `as`")
        return self


class ServerConfig(_Entry):
    server: str = Field(pattern=r"^https?://[^/]")
    certificate_authority: _FilePath = ""
    certificate_authority_data: Base64Bytes = b""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = Field("", pattern=r"^https?://[^/]")
    extensions: tuple[_Extension, ...] = ()

    @property
    def uses_tls(self) -> bool:
        return self.server.startswith("https:")

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        _check_exclusive(
            self, "certificate_authority", "certificate_authority_data", "insecure_skip_tls_verify"
        )
        return self


class _ContextConfig(_Entry):
    cluster: str
    user: str = ""
    namespace: str = ""


def _check_exclusive(entry: _Entry, *field_names: str) -> None:
    keys = [name.replace("_", "-") for name in field_names if getattr(entry, name)]
    if len(keys) > 1:
        raise ValueError(f"{' and '.join(keys)} cannot be set together")


class _NamedEntry(_Entry):
    """The body stays unchecked until it is selected, so a fault in another context does no harm."""

    name: str = ""
    cluster: dict[str, Any] = Field(default_factory=dict)
    user: dict[str, Any] = Field(default_factory=dict)
    context: dict[str, Any] = Field(default_factory=dict)


class _KubeconfigFile(_Entry):
    current_context: str = ""
    clusters: tuple[_NamedEntry, ...] = ()
    users: tuple[_NamedEntry, ...] = ()
    contexts: tuple[_NamedEntry, ...] = ()

    @field_validator("clusters", "users", "contexts")
    @classmethod
    def _check_unique_names(cls, entries: tuple[_NamedEntry, ...]) -> tuple[_NamedEntry, ...]:
        names = [entry.name for entry in entries]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"the name {name} is given twice")
        return entries


@dataclass(frozen=True)
class KubeContext:
    name: str
    namespace: str
    cluster: ServerConfig
    user: UserConfig
    ca_bundle: bytes
    """The PEM certificates that verify the server. Empty selects the system's."""
    is_in_cluster: bool = False
    pod_namespaces: tuple[str, ...] = ()
    """The namespace of the bot's own pod, if it runs in this cluster."""


def load_context(kubeconfig: str | None, context_name: str | None = None) -> KubeContext:
    """Select `context_name`, or else the current context. `kubeconfig` is the value of KUBECONFIG. It blocks.

    The pod's service account is used only if no file and no context is asked for, and the default file selects
    none. kubectl also uses it when KUBECONFIG names only missing files, which sends a typo to another cluster.
    """
    files: dict[Path, _KubeconfigFile] = {}
    for path in _list_paths(kubeconfig):
        with suppress(FileNotFoundError):  # Skipping an unreadable file could select another cluster.
            files[path] = _read_file(path)
    name = context_name or next((f.current_context for f in files.values() if f.current_context), "")
    if not name and not kubeconfig and os.environ.get("KUBERNETES_SERVICE_HOST"):
        return _build_in_cluster_context()
    if not files:
        raise KubeconfigError(t("There is no such file."))
    if not name:
        raise KubeconfigError(t("It has no `current-context`."))
    context = _select_entry(files, "context", name, _ContextConfig)
    cluster = _select_entry(files, "cluster", context.cluster, ServerConfig)
    user = _select_entry(files, "user", context.user, UserConfig) if context.user else UserConfig()
    return KubeContext(name, context.namespace, cluster, user, _read_ca_bundle(cluster))


def _list_paths(kubeconfig: str | None) -> list[Path]:
    if not kubeconfig:
        # A pod's user may have no home directory, for which `Path.expanduser` raises, or no access to it.
        default_path = Path(os.path.expanduser(DEFAULT_PATH))  # noqa: PTH111
        return [default_path] if default_path.exists() else []
    paths = [Path(entry) for entry in kubeconfig.split(os.pathsep) if entry]
    # kubectl skips a literal `~/file` as missing. Expanding it in a list could select another context.
    return [path.expanduser() for path in paths] if len(paths) == 1 else paths


def _read_file(path: Path) -> _KubeconfigFile:
    try:
        document = next(yaml.load_all(path.read_bytes(), yaml.CSafeLoader), None)
    except yaml.YAMLError as error:  # Its own text may quote a credential.
        mark = getattr(error, "problem_mark", None)
        message = t("{path}, line {line}: invalid YAML.", path=path, line=mark.line + 1 if mark else 1)
        raise KubeconfigError(message) from None
    return _validate_entry(_KubeconfigFile, document or {}, path, str(path))


def _select_entry[T: _Entry](files: dict[Path, _KubeconfigFile], kind: str, name: str, model: type[T]) -> T:
    """The first entry of `kind` (context, cluster or user) that is called `name`."""
    for path, file in files.items():
        for entry in getattr(file, f"{kind}s"):
            if entry.name == name:
                return _validate_entry(model, getattr(entry, kind), path, f"{kind} `{name}`")
    raise KubeconfigError(t("It defines no {kind} `{name}`.", kind=kind, name=name))


def _validate_entry[T: _Entry](model: type[T], fields: Any, path: Path, label: str) -> T:
    try:
        return model.model_validate(fields, context=path.absolute().parent)
    except ValidationError as error:
        first = error.errors()[0]
        parts = (label, ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, "))
        raise KubeconfigError(": ".join(filter(None, parts)) + ".") from None


def _read_ca_bundle(cluster: ServerConfig) -> bytes:
    if cluster.certificate_authority:
        return Path(cluster.certificate_authority).read_bytes()
    return cluster.certificate_authority_data


def _build_in_cluster_context() -> KubeContext:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT") or 443
    cluster = ServerConfig(server=str(URL.build(scheme="https", host=host, port=int(port))))
    user = UserConfig.model_validate({"tokenFile": str(SERVICE_ACCOUNT_DIRECTORY / "token")})
    ca_bundle = (SERVICE_ACCOUNT_DIRECTORY / "ca.crt").read_bytes()
    namespace_file = SERVICE_ACCOUNT_DIRECTORY / "namespace"
    namespaces = tuple(namespace_file.read_text().split()) if namespace_file.exists() else ()
    return KubeContext(
        "in-cluster", "", cluster, user, ca_bundle, is_in_cluster=True, pod_namespaces=namespaces
    )

"""Typed settings: a YAML file for behaviour, and the environment for secrets and addresses."""

import os
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from agent.changes.config import ChangeSettings
from agent.config import Section
from agent.errors import UserError
from agent.i18n import Language
from agent.knowledge.config import KnowledgeSettings
from agent.llm.budget import Budget
from agent.llm.config import ModelSettings
from agent.mcp.config import ServerSettings
from agent.metrics.config import PrometheusSettings
from bot.handlers.feishu.config import FeishuSettings
from bot.handlers.http.config import ApiSettings
from bot.handlers.slack.config import SlackSettings
from bot.operator.config import IncidentSettings
from bot.rules import Impersonation, Rule


class Limits(Section):
    message_characters: int = Field(20_000, gt=0)
    """A longer message is refused."""
    messages_per_minute: int = Field(120, gt=0)
    """For each person, on each replica."""
    turn_seconds: float = Field(1800, gt=0)
    """A turn that takes longer is stopped, and says so. Keep it above `model.timeoutSeconds`."""


class Retention(Section):
    conversation_days: float = Field(30, gt=0)
    """A thread that has been quiet this long is forgotten. The ledger is kept for ever."""
    prune_seconds: float = Field(600, gt=0)
    """How often old data is removed."""


class Config(Section):
    access: tuple[Rule, ...] = ()
    """Who may use the bot, and where. With no rule, everyone is refused."""
    cluster_name: str = ""
    """Shown on every change card. The default is the kubeconfig's context, or in a pod a name derived from the CA."""
    context: str | None = None
    """The kubeconfig context to use, if not the current one."""
    language: Language = "en"
    """`en` or `zh`, where a rule gives none. A message in Chinese is answered in Chinese anyway."""
    changes: ChangeSettings = ChangeSettings()
    model: ModelSettings = ModelSettings()
    budget: Budget = Budget()
    limits: Limits = Limits()
    impersonation: Impersonation = Impersonation()
    knowledge: KnowledgeSettings = KnowledgeSettings()
    incidents: IncidentSettings = IncidentSettings()
    prometheus: PrometheusSettings = PrometheusSettings()
    mcp: tuple[ServerSettings, ...] = ()
    """Other systems whose tools the agent may use."""
    api: ApiSettings = ApiSettings()
    retention: Retention = Retention()

    @model_validator(mode="after")
    def _budget_has_prices(self) -> Self:
        if self.budget.daily_cost and not (self.model.input_price or self.model.output_price):
            raise ValueError("budget.dailyCost needs model.inputPrice and model.outputPrice")
        return self


class Environment(BaseSettings):
    model_config = SettingsConfigDict(
        env_ignore_empty=True, str_strip_whitespace=True, hide_input_in_errors=True
    )

    kubehand_config: Path | None = None
    """The YAML settings file."""
    kubehand_home: Path = Path("~/.local/state/kubehand")
    """The state folder: the SQLite database, the encryption key and the command line's log."""
    kubehand_model: str = ""
    """The model's name."""
    kubehand_host: str = "127.0.0.1"
    """The address that `serve` listens on. The image sets `0.0.0.0`."""
    kubehand_port: int = Field(8080, ge=0, le=65535)
    """Its port, for probes, metrics, webhooks and the API."""
    kubehand_database_url: SecretStr = SecretStr("")
    """A `postgresql://` URL, for several replicas."""
    kubehand_encryption_key: SecretStr = SecretStr("")
    """Any long random text. It encrypts what Undo must remember, and is required with PostgreSQL."""
    kubehand_fallback_api_key: SecretStr = SecretStr("")
    """The key for `model.fallbackBaseUrl`."""
    kubehand_alertmanager_token: SecretStr = SecretStr("")
    """Turns on the Alertmanager webhook, which must send it as a bearer token."""
    kubehand_prometheus_token: SecretStr = SecretStr("")
    """A bearer token for `prometheus.url`."""
    kubehand_log_level: Literal["debug", "info", "warning", "error"] = "info"
    """How much is logged."""
    kubeconfig: str | None = None
    """As for kubectl. In a pod, the service account is used."""
    openai_api_key: SecretStr = SecretStr("")
    """This or `OPENAI_BASE_URL` turns the model on."""
    openai_base_url: str | None = None
    """Any OpenAI-compatible endpoint."""
    qdrant_url: str | None = None
    """A Qdrant server. Without it, Qdrant is embedded."""
    qdrant_api_key: SecretStr = SecretStr("")
    """Its key."""
    tavily_api_key: SecretStr = SecretStr("")
    """Turns web search on."""
    tavily_api_url: str | None = None
    """Another address for Tavily, such as a proxy."""


class Settings:
    def __init__(self, config: Config, env: Environment) -> None:
        self.config = config
        self.env = env
        self.slack = SlackSettings()
        self.feishu = FeishuSettings()
        self.home = env.kubehand_home.expanduser()
        self.model = config.model.model_copy(update={"name": env.kubehand_model or config.model.name})
        self.has_model = bool(env.openai_api_key or env.openai_base_url)


def load_settings() -> Settings:
    """Raises a UserError of one line that names the wrong key."""
    known = [name.upper() for name in Environment.model_fields]
    for name in os.environ:
        # Only near misses: Kubernetes sets variables such as KUBEHAND_SERVICE_HOST by itself.
        if (
            name.startswith("KUBEHAND_")
            and name not in known
            and (near := get_close_matches(name, known, 1, 0.88))
        ):
            raise UserError(f"{name} is not a setting. Did you mean {near[0]}?")
    try:
        env = Environment()
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"{str(first['loc'][0]).upper()}: {first['msg']}") from None
    url = env.kubehand_database_url.get_secret_value()
    # An empty one is refused too: replicas would quietly each keep a ledger of their own.
    if "KUBEHAND_DATABASE_URL" in os.environ and not url.startswith(
        ("postgres://", "postgresql://", "postgresql+psycopg://")
    ):
        raise UserError("KUBEHAND_DATABASE_URL must start with postgresql://. Leave it unset for SQLite.")
    return Settings(_read(env.kubehand_config.expanduser()) if env.kubehand_config else Config(), env)


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        """YAML would let a repeated key silently replace the first, and an access rule with it."""
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index] and key.value != "<<":
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
        return {
            key: value for key, value in super().construct_mapping(node, deep).items() if value is not None
        }


def _read(path: Path) -> Config:
    try:
        return Config.model_validate(yaml.load(path.read_bytes(), _Loader) or {})
    except OSError as error:
        raise UserError(f"Cannot read KUBEHAND_CONFIG, {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        raise UserError(f"{path}, line {line}: {error.problem}") from None
    except yaml.YAMLError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except ValidationError as error:
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        location = [part for part in first["loc"] if part != "[key]"]
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "string_type" and isinstance(location[-1], int):
            problem = f"YAML reads this entry as {first['input']!r}, which is not text; put it in quotes"
        if first["type"] == "extra_forbidden":
            schema = Config.model_json_schema()
            keys = [
                name for part in (schema, *schema["$defs"].values()) for name in part.get("properties", ())
            ]
            near = [
                name for name in get_close_matches(str(first["loc"][-1]), keys, 1) if name != first["loc"][-1]
            ]
            problem = "unknown key" + (f". Did you mean {near[0]}?" if near else " here")
        raise UserError(": ".join(filter(None, (str(path), key, problem)))) from None

"""Feishu's settings. They come from the environment alone, because nearly all of them are secrets."""

from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from agent.errors import UserError
from agent.i18n import t

DOMAINS = {"feishu": "https://open.feishu.cn", "lark": "https://open.larksuite.com"}


class FeishuSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FEISHU_", env_ignore_empty=True, str_strip_whitespace=True, hide_input_in_errors=True
    )

    app_id: str = ""
    """The app's ID, `cli_...`. Turns Feishu on."""
    app_secret: SecretStr = SecretStr("")
    """The app's secret."""
    domain: str = "feishu"
    """`feishu`, `lark`, or the URL of a private deployment."""
    mode: Literal["websocket", "webhook"] = "websocket"
    """How events arrive: over the long connection, or at `/feishu/events`."""
    encrypt_key: SecretStr = SecretStr("")
    """Signs and encrypts webhook requests. The webhook does not start without it."""
    verification_token: SecretStr = SecretStr("")
    """If set, each webhook request must carry it too."""

    @property
    def enabled(self) -> bool:
        return bool(self.app_id)

    @property
    def url(self) -> str:
        return DOMAINS.get(self.domain.lower(), self.domain.rstrip("/"))

    @field_validator("mode", mode="before")
    @classmethod
    def _is_a_mode(cls, mode: str) -> str:
        if (mode := mode.strip().lower()) not in ("websocket", "webhook"):
            raise UserError(t("FEISHU_MODE must be websocket or webhook."))
        return mode

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.app_id) != bool(self.app_secret):
            raise UserError(t("Feishu is half set up: it needs both FEISHU_APP_ID and FEISHU_APP_SECRET."))
        url = urlsplit(self.url)
        local = url.scheme == "http" and url.hostname in ("127.0.0.1", "localhost", "::1")
        if not (local or (url.scheme == "https" and url.hostname)):
            raise UserError(t("FEISHU_DOMAIN must be feishu, lark or an https:// URL."))
        if self.enabled and self.mode == "webhook" and not self.encrypt_key:
            raise UserError(t("FEISHU_MODE=webhook needs FEISHU_ENCRYPT_KEY, or anyone could forge a click."))
        return self

"""Slack's settings. They come from the environment alone, because nearly all of them are secrets."""

from typing import Self

from pydantic import SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from agent.errors import UserError
from agent.i18n import t


class SlackSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SLACK_", env_ignore_empty=True, str_strip_whitespace=True, hide_input_in_errors=True
    )

    bot_token: SecretStr = SecretStr("")
    """The bot's OAuth token, `xoxb-...`. Turns Slack on."""
    app_token: SecretStr = SecretStr("")
    """An app-level token, `xapp-...`, for Socket Mode."""
    signing_secret: SecretStr = SecretStr("")
    """Verifies requests to `/slack/events`. Used when there is no app token."""
    api_url: str = "https://slack.com/api/"
    """The Web API's address, for GovSlack or a stand-in."""

    @property
    def enabled(self) -> bool:
        return bool(self.bot_token)

    @field_validator("api_url")
    @classmethod
    def _is_a_base_url(cls, url: str) -> str:
        if not url.startswith(("https://", "http://")):
            raise UserError(t("SLACK_API_URL must be a URL, such as https://slack.com/api/."))
        return url.rstrip("/") + "/"

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        receives = self.app_token or self.signing_secret
        if receives and not self.bot_token:
            raise UserError(t("Slack is half set up: SLACK_BOT_TOKEN (xoxb-...) is missing."))
        if self.bot_token and not receives:
            raise UserError(
                t("Slack is half set up: set SLACK_APP_TOKEN (Socket Mode) or SLACK_SIGNING_SECRET (HTTP).")
            )
        bot, app = self.bot_token.get_secret_value(), self.app_token.get_secret_value()
        if bot.startswith("xapp-") or app.startswith("xoxb-"):
            raise UserError(t("SLACK_BOT_TOKEN must be the xoxb- token, and SLACK_APP_TOKEN the xapp- one."))
        return self

"""Whether the Slack app is set up as the manifest says, for start-up and for `kubehand doctor`."""

from functools import partial

from agent.i18n import t
from bot.handlers.checks import failed, missing_scopes
from bot.handlers.pacing import persist
from bot.handlers.slack.api import Api
from bot.handlers.slack.config import SlackSettings
from bot.platform import Check, Undeliverable

SCOPES = (
    "app_mentions:read",
    "channels:read",
    "chat:write",
    "files:write",
    "groups:read",
    "im:history",
    "usergroups:read",
    "users:read",
)


async def socket_url(api: Api, settings: SlackSettings) -> str:
    request = partial(api.client.apps_connections_open, app_token=settings.app_token.get_secret_value())
    return str((await persist(partial(api.send, "connections", request), unless=Undeliverable))["url"])


def bad_bot_token(error: Exception) -> Check:
    fix = t("Set SLACK_BOT_TOKEN to the Bot User OAuth Token under the app's OAuth & Permissions.")
    return failed(t("Slack bot token"), error, fix, "SLACK_API_URL")


def bad_app_token(error: Exception) -> Check:
    fix = t("Set SLACK_APP_TOKEN to an app-level token with connections:write, from Basic Information.")
    return failed(t("Slack app token"), error, fix, "SLACK_API_URL")


async def run_checks(api: Api, settings: SlackSettings) -> list[Check]:
    try:
        auth = await api.read("auth.test")
    except Exception as error:
        return [bad_bot_token(error)]
    checks = [Check(name=t("Slack bot token"), ok=True, detail=f"@{auth['user']}, {auth['team']}")]
    if listed := auth.headers.get("x-oauth-scopes"):
        granted = {scope.strip() for scope in listed.split(",")}
        fix = t("Add them under OAuth & Permissions, then reinstall the app.")
        checks.append(missing_scopes(t("Slack scopes"), SCOPES, granted, fix))
    else:  # A proxy may drop the header.
        checks.append(
            Check(name=t("Slack scopes"), ok=True, detail=t("Not checked: Slack did not list them."))
        )
    if settings.app_token:
        try:
            await socket_url(api, settings)
            checks.append(Check(name=t("Slack app token"), ok=True, detail="Socket Mode"))
        except Exception as error:
            checks.append(bad_app_token(error))
    return checks

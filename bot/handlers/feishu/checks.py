"""Whether the Feishu app is set up as `deploy/feishu-permissions.json` says."""

from agent.errors import UserError
from agent.i18n import t
from bot.handlers.checks import failed, missing_scopes
from bot.handlers.feishu.api import Api
from bot.handlers.feishu.config import FeishuSettings
from bot.handlers.feishu.connection import endpoint, session
from bot.platform import Check

SCOPES = (
    "im:chat:read",
    "im:message.group_at_msg:readonly",
    "im:message.p2p_msg:readonly",
    "im:message:send_as_bot",
    "im:message:update",
    "im:resource",
)
_GRANTED = 1
# Wider permissions, which an app that was set up by hand often has instead.
_INCLUDES = {
    "im:chat": ("im:chat:read",),
    "im:chat:readonly": ("im:chat:read",),
    "im:message": ("im:message:send_as_bot", "im:message:update"),
}


def bad_app(error: Exception) -> Check:
    if isinstance(error, UserError):
        return Check(name=t("Feishu app"), ok=False, fix=str(error))
    fix = t("Check FEISHU_APP_ID, FEISHU_APP_SECRET and FEISHU_DOMAIN, and that the app has a published bot.")
    return failed(t("Feishu app"), error, fix, "FEISHU_DOMAIN")


def bad_connection(error: Exception) -> Check:
    fix = t("Choose the long connection under Events & Callbacks, or set FEISHU_MODE=webhook.")
    return failed(t("Feishu long connection"), error, fix, "FEISHU_DOMAIN")


async def run_checks(api: Api, settings: FeishuSettings) -> list[Check]:
    try:
        bot = (await api.read("bot", "/bot/v3/info"))["bot"]
    except Exception as error:
        return [bad_app(error)]
    checks = [Check(name=t("Feishu app"), ok=True, detail=bot.get("app_name", ""))]
    name = t("Feishu permissions")
    fix = t("Import deploy/feishu-permissions.json under Permissions & Scopes, then publish a new version.")
    try:
        scopes = (await api.read("scopes", "/application/v6/scopes"))["data"]["scopes"]
        own = (scope for scope in scopes if scope.get("scope_type") != "user")
        granted = {scope["scope_name"] for scope in own if scope["grant_status"] == _GRANTED}
        granted.update(*(narrower for wide, narrower in _INCLUDES.items() if wide in granted))
        checks.append(missing_scopes(name, SCOPES, granted, fix))
    except Exception as error:
        checks.append(failed(name, error, fix, "FEISHU_DOMAIN"))
    if settings.mode == "websocket":
        try:
            async with session() as http:
                await endpoint(http, settings)
            checks.append(Check(name=t("Feishu long connection"), ok=True))
        except Exception as error:
            checks.append(bad_connection(error))
    return checks

"""For `kubehand doctor`: whether the operator can see what it is to watch, and has somewhere to post."""

from typing import TYPE_CHECKING

from agent.cluster.scope import Scope
from agent.i18n import t
from bot.operator.audience import Audience
from bot.operator.signs import READERS
from bot.operator.watcher import places_to_watch
from bot.platform import Check
from bot.rules import platform_of

if TYPE_CHECKING:
    from bot.app import App

_MOST_NAMESPACES = 20


async def operator_checks(app: App) -> list[Check]:
    config, checks = app.settings.config, []
    alert_channel = config.incidents.alert_channel
    if (watched := Audience(config.access, config.language).watched).namespaces:
        checks.append(await _may_watch(app, watched))
    if app.settings.env.kubehand_alertmanager_token:
        checks.append(
            Check(
                name="Alertmanager",
                ok=bool(alert_channel),
                detail="POST /alertmanager"
                if alert_channel
                else t("alerts with no namespace have no channel"),
                fix="" if alert_channel else t("Set incidents.alertChannel."),
            )
        )
    is_on = {"slack": app.settings.slack.enabled, "feishu": app.settings.feishu.enabled}
    channels = [*(rule.channels[0] for rule in config.access if rule.watch), alert_channel]
    for channel in dict.fromkeys(filter(None, channels)):
        if not is_on.get(platform_of(channel)):
            detail = t("`{channel}` is on a chat platform that is not configured", channel=channel)
            fix = t("Configure that platform, or name another channel.")
            checks.append(Check(name=t("Incidents"), ok=False, detail=detail, fix=fix))
    return checks


async def _may_watch(app: App, watched: Scope) -> Check:
    cluster = app.cluster.within(Scope(namespaces=("*",)))
    places = await places_to_watch(cluster, watched)
    lacking = [
        f"{verb} {kind} ({place or '*'})"
        for place in sorted(places)[:_MOST_NAMESPACES]
        for kind in READERS
        for verb in ("list", "watch")
        if not await cluster.can(verb, kind, place)
    ]
    has_patterns = len(watched.named) < len(watched.namespaces)
    if has_patterns and "" not in places and not await cluster.can("list", "namespaces"):
        lacking.insert(0, "list namespaces")
    if lacking:
        detail = t("the bot may not: {what}", what=", ".join(lacking[:6]))
        return Check(name=t("Watching"), ok=False, detail=detail, fix=t("Grant these to the bot's account."))
    return Check(name=t("Watching"), ok=True, detail=", ".join(watched.namespaces))

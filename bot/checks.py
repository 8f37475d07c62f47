"""What `kubehand doctor` checks."""

import asyncio
from collections.abc import Awaitable
from contextlib import AsyncExitStack

from agent.cluster.client import Cluster
from agent.errors import UserError
from bot.app import App, chat_platforms, open_app
from bot.handlers.http.tokens import Tokens
from bot.model_checks import check_models
from bot.operator.checks import operator_checks
from bot.platform import Check
from bot.rules import Rule
from bot.settings import Settings

_READ = ("pods", "events", "services", "configmaps", "deployments.apps", "replicasets.apps", "jobs.batch")


async def all_checks(settings: Settings) -> list[Check]:
    parts: list[Awaitable[list[Check]]] = []
    checks = [_rules(settings)]
    async with AsyncExitStack() as stack:
        for name, platform in chat_platforms(settings).items():
            stack.push_async_callback(platform.close)
            parts.append(_guarded(name, platform.checks()))
        try:
            app = await stack.enter_async_context(open_app(settings))
        except UserError as error:
            checks.append(Check(name="Start-up", ok=False, detail=str(error)))
        else:
            checks.append(Check(name="Database", ok=True, detail=app.database.engine.dialect.name))
            parts += [
                _guarded("Cluster", _cluster(app)),
                _guarded("Model", check_models(app.models, app.agent.tool_support)),
            ]
            parts += [_guarded("Incidents", operator_checks(app)), _guarded("API", _api_tokens(settings))]
            for name, part in (
                ("Knowledge", app.knowledge),
                ("Prometheus", app.prometheus),
                ("MCP", app.mcp),
            ):
                if part:
                    parts.append(_guarded(name, _from_tuples(part.checks())))
        return checks + [check for found in await asyncio.gather(*parts) for check in found]


async def _guarded(name: str, checks: Awaitable[list[Check]]) -> list[Check]:
    try:
        return await checks
    except Exception as error:
        return [
            Check(
                name=name,
                ok=False,
                detail=str(error) or type(error).__name__,
                fix="Check its address and credentials.",
            )
        ]


async def _from_tuples(checks: Awaitable[list[tuple[str, bool, str, str]]]) -> list[Check]:
    return [Check(name=name, ok=ok, detail=detail, fix=fix) for name, ok, detail, fix in await checks]


def _rules(settings: Settings) -> Check:
    rules = settings.config.access
    if not (settings.slack.enabled or settings.feishu.enabled or settings.config.api.tokens):
        return Check(
            name="Chat",
            ok=True,
            detail="terminal only",
            fix="For Slack, set SLACK_BOT_TOKEN and SLACK_APP_TOKEN.",
        )
    if not rules:
        fix = "Add an `access` rule to the file named by KUBEHAND_CONFIG. The bot's refusal gives the IDs."
        return Check(name="Access", ok=False, detail="no rule, so everyone is refused", fix=fix)
    writing = sum(bool(rule.approvers) for rule in rules)
    return Check(name="Access", ok=True, detail=f"{len(rules)} rules, {writing} with approvers")


async def _api_tokens(settings: Settings) -> list[Check]:
    api = settings.config.api
    Tokens(api)  # Raises for a secret that is missing or too short.
    return (
        [Check(name="API", ok=True, detail=", ".join(token.name for token in api.tokens))]
        if api.tokens
        else []
    )


async def _cluster(app: App) -> list[Check]:
    connection = app.cluster.connection
    found = await connection.read("/version")
    checks = [
        Check(
            name="Cluster", ok=True, detail=f"{app.changes.identity.name}, Kubernetes {found['gitVersion']}"
        )
    ]
    own = Rule(users=("you",), approvers=("you",), namespaces=(connection.default_namespace or "default",))
    for rule in app.settings.config.access or [own]:
        cluster = app.cluster.within(rule.scope)
        for namespace in [""] if rule.scope.everything else await cluster.namespaces():
            checks.append(await _rights(app, cluster, rule, namespace))
    return checks


async def _rights(app: App, cluster: Cluster, rule: Rule, namespace: str) -> Check:
    changes = app.changes.settings
    needed = [("list", kind, "") for kind in _READ] + [("get", "pods", "log")]
    writes = rule.approvers and not changes.is_protected(namespace)
    if writes:
        needed += [(verb, kind, "") for kind in changes.writable for verb in ("patch", "create")]
        needed += [
            ("create", kind, "eviction") if kind == "pods" else ("delete", kind, "")
            for kind in changes.deletable
        ]
        needed += [("create", "events", ""), ("list", "persistentvolumeclaims", "")]
    allowed = await asyncio.gather(*(cluster.can(verb, kind, namespace, part) for verb, kind, part in needed))
    missing = [
        f"{verb} {kind}/{part}".rstrip("/")
        for (verb, kind, part), ok in zip(needed, allowed, strict=True)
        if not ok
    ]
    name = f"Rights in {namespace or 'all namespaces'}"
    if missing:
        fix = "Grant these to the bot's account. The Helm chart derives them from the access rules."
        return Check(name=name, ok=False, detail=f"cannot {', '.join(missing)}", fix=fix)
    return Check(name=name, ok=True, detail="read and change" if writes else "read")

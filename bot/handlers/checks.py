"""How a chat platform says what is wrong with its set-up, to `kubehand doctor` and at start."""

from collections.abc import Iterable

from agent.errors import UserError
from agent.i18n import t
from bot.platform import Check, Undeliverable


def failed(name: str, error: Exception, fix: str, address_setting: str) -> Check:
    if isinstance(error, Undeliverable):
        return Check(name=name, ok=False, detail=t("Refused ({code}).", code=error), fix=fix)
    detail = t("No answer ({error}).", error=str(error) or type(error).__name__)
    fix = t("Check the network, HTTPS_PROXY and {setting}.", setting=address_setting)
    return Check(name=name, ok=False, detail=detail, fix=fix)


def missing_scopes(name: str, needed: Iterable[str], granted: set[str], fix: str) -> Check:
    if missing := ", ".join(scope for scope in needed if scope not in granted):
        return Check(name=name, ok=False, detail=t("Missing: {names}.", names=missing), fix=fix)
    return Check(name=name, ok=True)


def cannot_start(check: Check) -> UserError:
    return UserError(" ".join(filter(None, [f"{check.name}:", check.detail, check.fix])))

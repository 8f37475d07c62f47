"""Alertmanager's webhook. It answers 200 only once the alerts are stored, so that a failure is sent again.

Labels and annotations come from whoever can write a rule or export a metric. They are redacted and cut
here, and only a valid Kubernetes name is taken as one.
"""

import asyncio
import hmac
import re
from typing import Literal

import structlog
from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field, ValidationError

from bot.handlers.webhooks import read_body
from bot.operator.annotations import one_line
from bot.operator.model import Alert, fingerprint
from bot.operator.store import Store

_MOST_ALERTS = 2000
_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?")
# `pod` comes last: on kube-state-metrics' series about anything else, it names the exporter.
_KIND_OF_LABEL = {
    "deployment": "deployment",
    "statefulset": "statefulset",
    "daemonset": "daemonset",
    "cronjob": "cronjob",
    "job_name": "job",
    "persistentvolumeclaim": "persistentvolumeclaim",
    "horizontalpodautoscaler": "horizontalpodautoscaler",
    "poddisruptionbudget": "poddisruptionbudget",
    "pod": "pod",
}
_SHOWN_APART = ("alertname", "severity", "namespace")
log = structlog.get_logger()


class _Sent(BaseModel):
    status: Literal["firing", "resolved"]
    labels: dict[str, str]
    annotations: dict[str, str] | None = None

    @property
    def id(self) -> str:
        return fingerprint(sorted(self.labels.items()))

    def name_in(self, label: str) -> str:
        """Prometheus prefixes a series' own label with `exported_` where the scrape target has one too."""
        value = self.labels.get(f"exported_{label}") or self.labels.get(label, "")
        return value if _NAME.fullmatch(value) else ""


class _Notification(BaseModel):
    status: Literal["firing", "resolved"]
    group_key: str = Field(alias="groupKey")
    truncated: int = Field(0, alias="truncatedAlerts")
    alerts: list[_Sent] = Field(max_length=_MOST_ALERTS)


def routes(token: str, store: Store) -> APIRouter:
    router = APIRouter()

    @router.post("/alertmanager")
    async def notify(request: Request) -> dict[str, int]:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), token.encode()):
            detail = "Send KUBEHAND_ALERTMANAGER_TOKEN as a bearer token."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        try:
            sent = _Notification.model_validate_json(await read_body(request))
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))[:100] or "the body"
            raise HTTPException(400, f"Not an Alertmanager notification: {where}: {first['msg']}") from None
        if sent.truncated:
            log.warning("Alertmanager left alerts out: raise max_alerts", left_out=sent.truncated)
        group = fingerprint(sent.group_key)
        firing = await asyncio.to_thread(
            lambda: [_alert(a, group) for a in sent.alerts if a.status == "firing"]
        )
        resolved = [alert.id for alert in sent.alerts if alert.status == "resolved"]
        # A resolved group also ends those of its alerts that `max_alerts` left out of the list.
        await store.hear(firing, resolved, group if sent.status == "resolved" else "")
        return {"firing": len(firing), "resolved": len(resolved)}

    return router


def _alert(sent: _Sent, group: str) -> Alert:
    labels, notes, namespace = sent.labels, sent.annotations or {}, sent.name_in("namespace")
    named = (f"{kind}/{name}" for label, kind in _KIND_OF_LABEL.items() if (name := sent.name_in(label)))
    words = dict.fromkeys(notes.get(key, "") for key in ("summary", "description", "message"))
    others = (f"{key}={value}" for key, value in sorted(labels.items()) if key not in _SHOWN_APART)
    return Alert(
        id=sent.id,
        group_id=group,
        name=one_line(labels.get("alertname", ""), 80).replace("`", "'") or "unnamed",
        namespace=namespace,
        about=next(named, "") if namespace else "",
        severity=one_line(labels.get("severity", ""), 20),
        summary=one_line("\n".join(words), 400),
        labels=one_line("\n".join(others), 200),
        runbook_url=one_line(notes.get("runbook_url", ""), 500),
    )

"""The client of Prometheus's query API. Every query takes a scope, and there is no way around it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
import orjson

from agent.cluster.scope import Scope
from agent.errors import UserError
from agent.i18n import t
from agent.metrics.config import PrometheusSettings
from agent.metrics.promql import MAX_CHARACTERS, confine
from agent.metrics.series import Period, Series
from agent.redaction import Redactor, redact

MAX_SERIES = 500
MAX_RESPONSE_BYTES = 4_000_000
_QUERIES_AT_ONCE = 8
_EXPORTERS = {
    "container_memory_working_set_bytes": "the kubelet's cAdvisor",
    "kube_pod_container_status_restarts_total": "kube-state-metrics",
}


class Prometheus:
    def __init__(self, settings: PrometheusSettings, session: aiohttp.ClientSession) -> None:
        self.settings = settings
        self._session = session

    async def query(
        self, query: str, scope: Scope, period: Period | None = None, *, longest: int = MAX_CHARACTERS
    ) -> list[Series]:
        """The values over a period, or else now."""
        confined = await asyncio.to_thread(
            confine, query, scope, self.settings, period.seconds if period else 0, longest
        )
        # Prometheus knows `limit` since version 3.2, and ignores it before.
        form = {"query": confined, "timeout": self.settings.timeout_seconds, "limit": MAX_SERIES + 1}
        if period:
            form |= {"start": period.start, "end": period.end, "step": period.step}
        status, body = await self._post("query_range" if period else "query", form)
        return await asyncio.to_thread(_series, status, body)

    async def checks(self) -> list[tuple[str, bool, str, str]]:
        everything, label = Scope(namespaces=("*",)), self.settings.namespace_label
        try:
            await self.query("vector(1)", everything)
        except UserError as error:
            return [("Prometheus", False, str(error), "Check prometheus.url and KUBEHAND_PROMETHEUS_TOKEN.")]
        checks = [("Prometheus", True, self.settings.url, "")]
        for metric, exporter in _EXPORTERS.items():
            problem = fix = ""
            if not await self.query(f'count({metric}{{{label}!=""}})', everything):
                problem = f"no {metric} with a `{label}` label"
                fix = f"Scrape {exporter}, and check prometheus.namespaceLabel and prometheus.labels."
            elif await self.query(f'count({metric}{{exported_{label}!=""}})', everything):
                problem = (
                    f"`{label}` names the exporter's own namespace, whose channels can read every series"
                )
                fix = f"Scrape {exporter} with `honor_labels: true`."
            checks.append((f"Metrics from {exporter}", not problem, problem or "found", fix))
        return checks

    async def _post(self, path: str, form: dict[str, Any]) -> tuple[int, bytearray]:
        body = bytearray()
        try:
            url = f"{self.settings.url}/api/v1/{path}"
            async with self._session.post(url, data=form, allow_redirects=False) as response:
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_RESPONSE_BYTES:
                        raise _too_much()
                return response.status, body
        except TimeoutError:
            seconds = self.settings.timeout_seconds
            raise UserError(t("Prometheus did not answer within {seconds:g} s.", seconds=seconds)) from None
        except aiohttp.ClientError as error:
            raise UserError(t("Cannot reach Prometheus: {problem}", problem=redact(str(error)))) from None


@asynccontextmanager
async def open_prometheus(settings: PrometheusSettings, token: str) -> AsyncIterator[Prometheus]:
    """Makes no request, so a Prometheus that is down does not hold up the start."""
    headers = {"Authorization": token and f"Bearer {token}", "X-Scope-OrgID": settings.tenant}
    async with aiohttp.ClientSession(
        headers={name: value for name, value in headers.items() if value},
        timeout=aiohttp.ClientTimeout(total=settings.timeout_seconds),
        connector=aiohttp.TCPConnector(limit=_QUERIES_AT_ONCE),
    ) as session:
        yield Prometheus(settings, session)


def _series(status: int, body: bytearray) -> list[Series]:
    try:
        answer = orjson.loads(body)
        if answer["status"] != "success":
            raise UserError(
                t("Prometheus refused the query: {problem}", problem=redact(answer["error"])[:500])
            )
        kind, found = answer["data"]["resultType"], answer["data"]["result"]
    except orjson.JSONDecodeError, KeyError, TypeError:
        raise UserError(
            t(
                "Prometheus answered with HTTP {status} and no result. Check its address and token.",
                status=status,
            )
        ) from None
    if kind == "scalar":
        found = [{"metric": {}, "value": found}]
    if kind == "string" or any("value" not in one and "values" not in one for one in found):
        raise UserError(t("The result is not numbers. For a histogram, use `histogram_quantile`."))
    if len(found) > MAX_SERIES:
        raise _too_much()
    labels = Redactor().data([one["metric"] for one in found])
    return [
        Series(masked, [(at, float(value)) for at, value in one.get("values") or [one["value"]]])
        for masked, one in zip(labels, found, strict=True)
    ]


def _too_much() -> UserError:
    return UserError(
        t(
            "The result is over {series} series or {size} MB. Narrow it, or use `sum by` or `topk`.",
            series=MAX_SERIES,
            size=MAX_RESPONSE_BYTES // 1_000_000,
        )
    )

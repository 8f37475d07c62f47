"""The workloads that call a healthy one. When it is said to fail, the failure may happen on the way to it."""

import asyncio
import re

import orjson

from agent.cluster.objects import Object, name_of
from agent.cluster.workloads import pod_spec
from agent.diagnosis.case import Case, config_map_names
from agent.diagnosis.routing import leads_to
from agent.diagnosis.serving import FAILING
from agent.diagnosis.topics import subjects
from agent.diagnosis.verdict import Fault, Rank
from agent.i18n import t

_MOST_CALLERS = 3
_MOST_WORKLOADS = 20
_ON_THE_WAY = (FAILING, "backend-port", "network-policy")


async def check(case: Case) -> list[Fault]:
    names = [name_of(s) for s in case.services if leads_to(s, case)]
    if not names:
        return []
    address = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, names))})(?![\w-])")
    deployments, _ = await case.inquiry.sample("deployments", case.namespace)
    others = [other for other in deployments if name_of(other) != name_of(case.workload)][:_MOST_WORKLOADS]
    settings = await asyncio.gather(*(_settings_text(case, other) for other in others))
    calling = [other for other, text in zip(others, settings, strict=True) if address.search(text)]
    faults, asked = [], subjects(case.inquiry.concern.text)
    for verdict in await asyncio.gather(*(case.inquiry.examine(c, 1) for c in calling[:_MOST_CALLERS])):
        found = [fault for fault in verdict.faults if fault.current and fault.code in _ON_THE_WAY]
        for fault in [f for f in found if address.search(f.cause) or subjects(f.quote) & asked][:1]:
            said = t(
                "{name} is running, but {caller} fails on the way to it.",
                name=case.label,
                caller=fault.subject,
            )
            fault.cause, fault.via, fault.rank = f"{said} {fault.cause}", [], Rank.LEAD
            faults.append(fault)
    return faults


async def _settings_text(case: Case, workload: Object) -> str:
    spec = pod_spec(workload)
    configs = await asyncio.gather(
        *(case.inquiry.find("configmaps", name, case.namespace) for name in config_map_names(spec)[:2])
    )
    values = [[c.get("env"), c.get("args")] for c in spec["containers"]]
    return orjson.dumps([values, [config.get("data") for config in configs if config]]).decode()

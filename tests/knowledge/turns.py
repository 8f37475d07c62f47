"""A turn with only what the knowledge tools use, and the demo's runbooks."""

from pathlib import Path
from types import SimpleNamespace

import bot.sandbox
from agent.artifacts import Finding, Report
from agent.origin import Origin

RUNBOOKS = Path(bot.sandbox.__file__).parent / "runbooks"


def origin(channel="C1", thread="1"):
    return Origin(platform="slack", channel=channel, thread=thread, user="U1")


def turn_for(knowledge, models=None, *, text="", thread=(), ledger=(), place=None):
    async def transcript():
        return list(thread)

    async def timeline(_conversation):
        return list(ledger)

    return SimpleNamespace(
        origin=place or origin(),
        text=text,
        typed=False,
        step=None,
        knowledge=knowledge,
        models=models,
        progress=lambda _: None,
        transcript=transcript,
        changes=SimpleNamespace(timeline=timeline),
    )


def report(code, name="payments", namespace="shop"):
    finding = Finding(code=code, subject=f"deployment/{name}", cause="It ran out of luck.")
    return Report(
        target=finding.subject, namespace=namespace, healthy=False, summary="Down.", findings=[finding]
    )


def prompt_of(request):
    return request["messages"][-1]["content"]

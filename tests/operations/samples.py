"""Records for the tests that need no cluster."""

import time

from agent.changes.model import Change, Step
from agent.cluster.scope import Scope
from agent.origin import Origin
from bot.platform import Message


def an_origin(thread="1"):
    return Origin(platform="slack", channel="C1", thread=thread, user="U1")


def a_message(id, thread="1"):
    return Message(id=id, origin=an_origin(thread), text=f"text of {id}")


def a_change(id, **fields):
    step = Step(action="patch", target="deployment/checkout", namespace="shop", diff="-a: 1\n+a: 2")
    usual = {
        "origin": an_origin(),
        "place": an_origin().model_dump(),
        "scope": Scope(namespaces=("shop",)),
        "reason": "More room",
        "cluster": "staging",
        "steps": [step],
        "sealed": "sealed-bytes",
        "created_at": time.time(),
        "expires_at": time.time() + 3600,
    }
    return Change(id=id, **usual | fields)

"""Reads a model's JSON verdict out of plain text.

No way of asking for structured output works on every OpenAI-compatible endpoint, so the prompt asks
for JSON and this finds it, inside a code fence or among remarks.
"""

import contextlib
import json

from pydantic import BaseModel

_TRIES = 50


def verdict_in[Verdict: BaseModel](reply: str, shape: type[Verdict]) -> Verdict | None:
    """The last object of the right shape: a model that thinks aloud ends with its decision."""
    at = len(reply)
    for _ in range(_TRIES):
        if (at := reply.rfind("{", 0, at)) < 0:
            break
        with contextlib.suppress(ValueError, RecursionError):
            return shape.model_validate(json.JSONDecoder(strict=False).raw_decode(reply, at)[0])
    return None

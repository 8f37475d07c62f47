"""What every request passes: its token is checked before its body is read, and any error leaves as JSON."""

from collections.abc import Callable, Coroutine
from typing import Any

import sqlalchemy as sa
import structlog
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

from agent.cluster.connection import is_outage
from agent.errors import UserError
from agent.i18n import speaking, t
from agent.redaction import redact
from bot.access import Denied
from bot.conversation import failure_card
from bot.handlers.http.bodies import Problem

LARGEST_BODY = 1 << 20
JSON = "application/json"
_MOST_MISTAKES = 5
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "60"}}
log = structlog.get_logger()


class GatedRoute(APIRoute):
    """FastAPI parses a body before it runs any dependency, so a dependency would be too late."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def gated(request: Request) -> Response:
            state = request.app.state
            if not (caller := state.tokens.caller(request.headers.get("Authorization", ""))):
                log.info("request without a valid token", client=request.client and request.client.host)
                return problem(401, t("The Authorization header has no valid bearer token."))
            request.state.caller = caller
            # A plain `curl -d` calls its JSON a form.
            MutableHeaders(scope=request.scope)["Content-Type"] = JSON
            with speaking(state.bot.access.language(caller)):
                try:
                    return await handle(Request(request.scope, _capped(request.receive)))
                except Exception as error:
                    return problem_for(error)

        return gated


def _capped(receive: Receive) -> Receive:
    """Starlette's own limit answers in plain text."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        if (size := size + len(message.get("body", b""))) > LARGEST_BODY:
            raise HTTPException(413, t("The body is larger than {count} MiB.", count=LARGEST_BODY >> 20))
        return message

    return counting


def respond(body: BaseModel, status: int = 200) -> Response:
    return Response(body.model_dump_json(), status, _HEADERS.get(status), JSON)


def problem(status: int, detail: str) -> Response:
    return respond(Problem(detail=redact(detail.encode(errors="replace").decode())), status)


def problem_for(error: Exception, refusal: int = 422) -> Response:
    """`refusal` is the status for a request that was understood and cannot be carried out."""
    match error:
        case HTTPException():
            return problem(error.status_code, error.detail)
        case RequestValidationError():
            return problem(422, "; ".join(map(_mistake, error.errors()[:_MOST_MISTAKES])))
        case UserError() if is_outage(error):
            return problem(503, str(error))
        case UserError():
            return problem(403 if isinstance(error, Denied) else refusal, str(error))
    log.error("request failed", exc_info=error)
    return problem(503 if isinstance(error, sa.exc.OperationalError) else 500, failure_card().plain())


def _mistake(error: dict[str, Any]) -> str:
    """Where it is and what is wrong, without the value, which may be a secret."""
    return f"{'.'.join(str(part)[:30] for part in error['loc'])}: {error['msg']}"

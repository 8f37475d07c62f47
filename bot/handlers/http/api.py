"""The routes. Their docstrings are the text of the OpenAPI page."""

import asyncio
import time
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Header, Path, Query, Request, Response
from fastapi.security import HTTPBearer
from fastapi.sse import EventSourceResponse

from agent.changes.model import UNDER_WAY, Change, Status
from agent.origin import Origin
from bot.app import App
from bot.handlers.http import bodies
from bot.handlers.http.gate import GatedRoute
from bot.handlers.http.jobs import response_of
from bot.handlers.http.service import Service
from bot.handlers.http.stream import Stream
from bot.handlers.http.tokens import Tokens

LONGEST_WAIT_SECONDS = 300
_POLL_SECONDS = 0.25
_MEANINGS = {
    400: "The body cannot be read.",
    401: "The token is missing or wrong.",
    403: "The access rules do not allow this.",
    404: "There is no such change within the token's scope.",
    409: "The change cannot be decided now, or the idempotency key belongs to another request.",
    413: "The body or its text is too long.",
    422: "The request is malformed, or cannot be carried out.",
    429: "The token has sent too many requests.",
    503: "The cluster or the database is down, or the request was interrupted. Send it again.",
}


def _errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": bodies.Problem, "description": _MEANINGS[status]} for status in statuses}


_OF_A_DECISION = _errors(400, 404, 409, 413, 429)
router = APIRouter(
    prefix="/v1",
    route_class=GatedRoute,
    # Only to describe the scheme: the route has checked the token by then.
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses=_errors(401, 403, 422, 503),
    generate_unique_id_function=lambda route: route.name,
)


def install(web: FastAPI, app: App) -> None:
    web.state.tokens = Tokens(app.settings.config.api)
    web.state.bot = app
    web.state.service = Service(app)
    web.state.draining = False
    web.include_router(router)


async def _service(request: Request) -> Any:
    return request.app.state.service


async def _caller(request: Request) -> Any:
    return request.state.caller


Api = Annotated[Service, Depends(_service)]
Caller = Annotated[Origin, Depends(_caller)]
Key = Annotated[
    str,
    Header(
        alias="Idempotency-Key",
        max_length=255,
        description="For a day, a request that repeats this key gets the first one's response.",
    ),
]


async def _change(api: Api, caller: Caller, id: Annotated[str, Path(pattern=bodies.CHANGE_ID)]) -> Change:
    return await api.change(caller, id)


Named = Annotated[Change, Depends(_change)]


@router.post(
    "/query",
    response_model=bodies.Answer,
    responses={200: {"content": {EventSourceResponse.media_type: {}}}, **_errors(400, 409, 413, 429)},
)
async def query(
    request: Request, api: Api, caller: Caller, question: bodies.Question, key: Key = ""
) -> Response:
    """Ask a question or give a command. A change is only proposed.

    A stream has `progress` and `text` events, and ends with one `result` or `error`.
    """
    place = await api.card_place(caller, question.channel)
    question.text = api.screened(caller, question.text)
    streams = question.stream or EventSourceResponse.media_type in request.headers.get("Accept", "")
    stream = Stream() if streams else None
    work = partial(api.query, question=question, place=place, watcher=stream.watcher if stream else None)
    task = await api.jobs.start(caller, key, question.model_dump(exclude={"stream"}), work)
    return stream.following(task) if stream else await response_of(task)


@router.get("/changes", responses=_errors(404))
async def list_changes(
    api: Api,
    caller: Caller,
    status: Status | None = None,
    namespace: Annotated[str, Query(pattern=bodies.NAMESPACE)] = "",
    before: Annotated[
        str | None, Query(pattern=bodies.CHANGE_ID, description="The last ID of the previous page.")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> bodies.Changes:
    """The changes in the token's namespaces, whoever proposed them."""
    visible = await api.visibility(caller)
    until = (await api.change(caller, before)).created_at if before else float("inf")

    def wanted(change: Change) -> bool:
        matches = status in (None, change.status) and namespace in ("", *change.namespaces)
        return matches and change.created_at < until and visible(change)

    found = await api.app.changes.list_recent(wanted, limit)
    return bodies.Changes(changes=[await api.described(change) for change in found])


@router.get("/changes/{id}", responses=_errors(404))
async def show_change(
    request: Request,
    api: Api,
    change: Named,
    wait: Annotated[
        float, Query(ge=0, le=LONGEST_WAIT_SECONDS, description="Seconds to wait for the change to finish.")
    ] = 0,
) -> bodies.Change:
    """A change as it is now, or once it has finished. If the wait ends first, `finished` is false."""
    deadline = time.monotonic() + wait
    while change.status in UNDER_WAY and time.monotonic() < deadline:
        if request.app.state.draining or await request.is_disconnected():
            break
        await asyncio.sleep(_POLL_SECONDS)
        change = await api.app.changes.get(change.id)
    return await api.described(change)


@router.post("/changes/{id}/approve", response_model=bodies.Change, responses=_OF_A_DECISION)
async def approve(api: Api, caller: Caller, change: Named, key: Key = "") -> Response:
    """Approve exactly this diff. The token must be among the rule's `approvers`."""
    work = partial(api.approve, change=change)
    return await response_of(await api.jobs.start(caller, key, ("approve", change.id), work, 409))


@router.post("/changes/{id}/reject", response_model=bodies.Change, responses=_OF_A_DECISION)
async def reject(
    api: Api, caller: Caller, change: Named, rejection: bodies.Rejection | None = None, key: Key = ""
) -> Response:
    """Turn a change down, as an approver or as its requester."""
    why = api.screened(caller, rejection.reason if rejection else "")
    work = partial(api.reject, change=change, why=why)
    return await response_of(await api.jobs.start(caller, key, ("reject", change.id, why), work, 409))


@router.post("/changes/{id}/revise", response_model=bodies.Answer, responses=_OF_A_DECISION)
async def revise(
    api: Api, caller: Caller, change: Named, revision: bodies.Revision, key: Key = ""
) -> Response:
    """Withdraw a change, and ask for another in its place."""
    words = api.screened(caller, revision.text)
    work = partial(api.revise, change=change, words=words)
    return await response_of(await api.jobs.start(caller, key, ("revise", change.id, words), work, 409))


@router.post("/changes/{id}/undo", response_model=bodies.Change, responses=_OF_A_DECISION)
async def undo(api: Api, caller: Caller, change: Named, key: Key = "") -> Response:
    """Propose the change that undoes this one. It needs its own approval."""
    work = partial(api.undo, change=change)
    return await response_of(await api.jobs.start(caller, key, ("undo", change.id), work, 409))


@router.get("/knowledge/search")
async def search_knowledge(
    api: Api,
    caller: Caller,
    q: Annotated[str, Query(min_length=1, max_length=2000, description="What to look for.")],
    limit: Annotated[int | None, Query(ge=1, le=50)] = None,
) -> bodies.Passages:
    """The best passages of the documents that the token may see. No model is asked."""
    await api.app.access.grant(caller)
    hits = await api.app.knowledge.search(q, caller.channel, limit)
    passages = [bodies.Passage.model_validate(hit, from_attributes=True) for hit in hits]
    return bodies.Passages(passages=passages, note=hits.note)

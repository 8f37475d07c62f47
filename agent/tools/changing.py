"""Tools that propose changes. None of them writes: each ends in a card that waits for a person."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict

from agent.artifacts import Proposal
from agent.changes.model import MAX_REASON, Call, Change, Create, Delete, Edit, Patch, Request, Rollback
from agent.cluster.bounds import check_bounds
from agent.cluster.documents import parse_document
from agent.cluster.objects import Object, dig, name_of
from agent.cluster.workloads import containers, pod_spec, revisions_of
from agent.errors import UserError
from agent.i18n import current_language, t
from agent.llm.markup import strip_markup
from agent.prompts.instructions import InstructionError
from agent.tools.base import Result, command_only, mark_as_change, tool
from agent.tools.call_summary import summarize_call
from agent.tools.grounding import check_values
from agent.tools.locating import locate, namespace_for
from agent.tools.offers import offer_fix
from agent.tools.shortcuts import Shortcuts, check_not_paused, combined
from agent.turn import Turn


def _parsed(value: Any) -> Any:
    """People type a patch as text, and some models send one so."""
    return parse_document(value) if isinstance(value, str) else value


Body = Annotated[dict[str, Any] | list[dict[str, Any]] | None, BeforeValidator(_parsed)]


def request_for(turn: Turn, reason: str = "") -> Request:
    """A typed command is its own reason. A plain message never is: it may be private, and a reason is not."""
    if turn.proposes_in is None:
        raise UserError(
            t("This conversation is read-only: its access rule names nobody who could approve here.")
        )
    return Request(
        origin=turn.origin,
        place=turn.card_place or turn.origin,
        scope=turn.proposes_in,
        reason=" ".join((turn.text if turn.typed else reason).split())[:MAX_REASON],
        language=current_language(),
        by_agent=not turn.typed,
    )


async def propose(turn: Turn, edits: Sequence[Edit], reason: str) -> Result:
    # Every proposal passes here. Tools also check their arguments first, before they read the cluster.
    for edit in edits:
        if isinstance(edit, Patch):
            check_bounds(edit.patch, is_strategic=edit.patch_type == "strategic")
        elif isinstance(edit, Create):
            check_bounds(edit.manifest, is_strategic=False)
    if turn.step and not turn.step.allows_change:
        return offer_fix(turn.step.call, edits)
    if turn.step and not (reason := strip_markup(reason)):
        names = (edit.server if isinstance(edit, Call) else edit.name for edit in edits)
        reason = summarize_call(turn.step.call, ", ".join(names))
    key = turn.id + "".join(edit.model_dump_json() for edit in edits)
    return describe_proposal(await turn.changes.propose(key, request_for(turn, reason), list(edits)))


def describe_proposal(change: Change) -> Result:
    shown = "\n".join(part for step in change.steps for part in (step.diff[:1500], *step.warnings))
    text = f"Proposed change {change.id} to {change.targets}. It is not applied until a person approves its card."
    return Result(f"{text}\n{shown}", [Proposal(change_id=change.id)], final=True)


def _address(obj: Object) -> dict[str, Any]:
    group = obj["apiVersion"].rpartition("/")[0]
    kind = f"{obj['kind']}.{group}" if group else obj["kind"]
    return {"kind": kind, "name": name_of(obj), "namespace": obj["metadata"].get("namespace", "")}


async def _check_preferred_version(turn: Turn, live: Object) -> None:
    """Raise UserError if `live` was read at another API version than the one that a patch is applied to."""
    preferred = await turn.cluster.kind(_address(live)["kind"])
    if preferred.api_version != live["apiVersion"]:
        raise UserError(
            t(
                "A {kind} is patched as `{preferred}`, not as `{given}`. Write the patch for that version.",
                kind=preferred.name,
                preferred=preferred.api_version,
                given=live["apiVersion"],
            )
        )


@mark_as_change
@tool
async def patch_deployment(
    turn: Turn,
    name: str,
    namespace: str = "",
    patch: Body = None,
    reason: str = "",
    image: str = "",
    replicas: int | None = None,
    env: dict[str, str | None] | None = None,
    requests: dict[str, str] | None = None,
    limits: dict[str, str] | None = None,
    restart: bool = False,
    container: str = "",
) -> Result:
    """Propose a change to a workload, for approval. Give a strategic merge patch, or the simple arguments
    (image may be just a tag; a null in env removes it)."""
    check_bounds(patch)
    check_bounds({"replicas": replicas, "requests": requests, "limits": limits})
    workload = await locate(turn, name, namespace, workload=True)
    shortcuts = Shortcuts(workload, container)
    if image:
        shortcuts.image(image)
    if env:
        shortcuts.env(env)
    for side, amounts in (("requests", requests), ("limits", limits)):
        if amounts:
            shortcuts.resources(side, amounts)
    if restart:
        shortcuts.restart(turn.at)
    simple = shortcuts.patch()
    if replicas is not None:
        if dig(workload, "spec", "replicas") is None:
            raise UserError(t("A {kind} has no replica count.", kind=workload["kind"]))
        simple = combined(simple, {"spec": {"replicas": replicas}})
    if simple and isinstance(patch, list):
        raise InstructionError("A JSON patch cannot be combined with the simple arguments.")
    whole = combined(patch or {}, simple) if simple else patch or {}
    check_values(turn.step, whole, workload)
    return await propose(turn, [Patch(**_address(workload), patch=whole)], reason)


async def _list_images(turn: Turn, namespace: str) -> set[str]:
    """The images that the pods of `namespace` run."""
    pods = await turn.cluster.list("pods", namespace)
    return {container["image"] for pod in pods for container in containers(pod["spec"])}


class Item(BaseModel):
    model_config = ConfigDict(extra="forbid")

    action: Literal["patch", "create", "delete"]
    kind: str
    name: str
    namespace: str = ""
    body: Body = None


@mark_as_change
@tool
async def change_objects(turn: Turn, edits: list[Item], reason: str = "") -> Result:
    """Propose edits to objects of any kind, as one plan with one approval. body is a strategic merge patch,
    or the manifest to create."""
    for item in edits:
        check_bounds(item.body, is_strategic=item.action == "patch")
    planned: list[Edit] = []
    for item in edits:
        if item.action == "create":
            if not isinstance(item.body, dict) or not isinstance(item.body.get("metadata", {}), dict):
                raise InstructionError("To create an object, give its manifest as `body`.")
            where = await namespace_for(
                turn, item.namespace or dig(item.body, "metadata", "namespace", default="")
            )
            has_pods = pod_spec(item.body | {"kind": (await turn.cluster.kind(item.kind)).name})
            check_values(turn.step, item.body, None, await _list_images(turn, where) if has_pods else ())
            planned.append(Create(kind=item.kind, name=item.name, namespace=where, manifest=item.body))
            continue
        live = await locate(turn, f"{item.kind}/{item.name}", item.namespace)
        check_values(turn.step, item.body, live)
        address = _address(live)
        if item.action == "patch":
            await _check_preferred_version(turn, live)
        planned.append(
            Delete(**address) if item.action == "delete" else Patch(**address, patch=item.body or {})
        )
    return await propose(turn, planned, reason)


@command_only
async def patch(
    turn: Turn,
    name: str,
    body: Body,
    namespace: str = "",
    type: Literal["strategic", "merge", "json"] = "strategic",
) -> Result:
    check_bounds(body, is_strategic=type == "strategic")
    live = await locate(turn, name, namespace)
    await _check_preferred_version(turn, live)
    return await propose(turn, [Patch(**_address(live), patch=body or {}, patch_type=type)], "")


@mark_as_change
@tool
async def rollback(turn: Turn, name: str, namespace: str = "", revision: int = 0, reason: str = "") -> Result:
    "Propose returning a workload to a revision, by default the one before."
    workload = await locate(turn, name, namespace, workload=True)
    check_not_paused(workload)
    if not revision:
        revisions = await revisions_of(turn.cluster, workload)
        if len(revisions) < 2:
            raise UserError(t("`{name}` has no earlier revision to go back to.", name=name_of(workload)))
        revision = revisions[-2].number
    return await propose(turn, [Rollback(**_address(workload), revision=revision)], reason)


TOOLS = [patch_deployment, change_objects, patch, rollback]

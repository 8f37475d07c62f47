"""Tools that read objects."""

import asyncio

from agent.artifacts import Listing
from agent.cluster.client import TABLE
from agent.cluster.differences import differences
from agent.cluster.kinds import UnknownKind
from agent.cluster.objects import Object, age, dig, label_of, name_of
from agent.cluster.views import compact, pick, to_yaml
from agent.cluster.workloads import Revision, containers, revisions_of
from agent.history import USER_ANSWER_PREFIX
from agent.i18n import t
from agent.llm.markup import strip_markup
from agent.questions import ask
from agent.redaction import Redactor
from agent.tables import table
from agent.tools.base import Result, command_only, tool
from agent.tools.locating import NothingLikeIt, locate
from agent.turn import Turn

ALL_NAMESPACES = "*"
_PAGE_FOR_MODEL = 50
_PAGE_FOR_PEOPLE = 500
_MAX_NAMESPACES = 30


@tool
async def get_deployment(turn: Turn, name: str, namespace: str = "") -> Result:
    "A workload's spec, status and revisions. name may be statefulset/x or daemonset/x."
    workload = await locate(turn, name, namespace, workload=True)
    revisions = await revisions_of(turn.cluster, workload)
    redactor = Redactor()
    redactor.learn([workload, *(revision.template for revision in revisions)])
    text = to_yaml(redactor.data(compact(workload)))
    return Result.listing(_title(workload), f"{text}\n\n{_history(revisions[-5:], redactor)}".strip())


@command_only
async def history(turn: Turn, name: str, namespace: str = "") -> Result:
    workload = await locate(turn, name, namespace, workload=True)
    revisions = await revisions_of(turn.cluster, workload)
    redactor = Redactor()
    redactor.learn([revision.template for revision in revisions])
    return Result.listing(_title(workload), _history(revisions, redactor) or t("It keeps no revisions."))


def _history(revisions: list[Revision], redactor: Redactor) -> str:
    rows = []
    for previous, revision in zip([None, *revisions], revisions, strict=False):
        changed = differences(previous.template, revision.template) if previous else []
        fields = dict.fromkeys(d.where.rpartition("].")[2].rpartition("/")[2] for d in changed)
        images = ",".join(container.get("image", "") for container in containers(revision.template["spec"]))
        number = f"{revision.number}{'*' if revision is revisions[-1] else ''}"
        rows.append((number, age(revision.created), images, ", ".join(fields)[:80], revision.cause[:160]))
    return redactor.text(table(("REVISION", "AGE", "IMAGES", "CHANGED", "CAUSE"), rows)) if rows else ""


@tool
async def get(
    turn: Turn,
    kind: str,
    name: str = "",
    namespace: str = "",
    selector: str = "",
    fields: list[str] | None = None,
    cursor: str = "",
) -> Result:
    """Read one object of any kind, or list them. namespace "*" is all. fields are dotted paths to show.
    cursor continues a list."""
    everywhere = namespace == ALL_NAMESPACES
    namespace = "" if everywhere else namespace or turn.namespace
    if name or "/" in kind:
        return _view(
            await locate(turn, f"{kind}/{name}" if name and "/" not in name else name or kind, namespace),
            fields,
        )
    try:
        resolved = await turn.cluster.kind(kind)
    except UnknownKind as unknown:
        try:
            return _view(await locate(turn, kind, namespace), fields)
        except NothingLikeIt:
            raise NothingLikeIt(str(unknown)) from None
    one_request = namespace or not resolved.namespaced or turn.cluster.scope.everything
    namespaces = [namespace] if one_request else await turn.cluster.namespaces()
    limit, accept = (
        _PAGE_FOR_PEOPLE if turn.typed else _PAGE_FOR_MODEL,
        "application/json" if fields else TABLE,
    )
    pages = await asyncio.gather(
        *(
            turn.cluster.page(kind, each, labels=selector, cursor=cursor, limit=limit, accept=accept)
            for each in namespaces[:_MAX_NAMESPACES]
        )
    )
    text = (
        _chosen_fields(pages, fields)
        if fields
        else _server_table(pages, resolved.namespaced and not namespace)
    )
    title = f"{resolved.plural} · {namespace}" if namespace and resolved.namespaced else resolved.plural
    cursors = [more for page in pages if (more := dig(page, "metadata", "continue"))]
    cut = cursors or len(namespaces) > _MAX_NAMESPACES
    note = t("There are more. Narrow it with `-n` or `-l`.") if cut else ""
    for_model = f"There are more: cursor={cursors[0]}" if len(cursors) == len(pages) == 1 else note
    text = text or t("None found.")
    return Result(f"{title}\n{for_model}\n{text}", [Listing(title=title, text=text, note=note)])


def _view(obj: Object, fields: list[str] | None) -> Result:
    redactor = Redactor()
    redactor.learn(obj)
    view = redactor.data(compact(obj, keep_defaults=bool(fields)))
    return Result.listing(
        _title(obj), to_yaml({path: pick(view, path) for path in fields} if fields else view)
    )


def _chosen_fields(pages: list[Object], fields: list[str]) -> str:
    items = Redactor().data([item for page in pages for item in page["items"]])
    rows = [
        {"name": name_of(item)} | {path: pick(compact(item, keep_defaults=True), path) for path in fields}
        for item in items
    ]
    return to_yaml(rows) if rows else ""


def _server_table(pages: list[Object], with_namespace: bool) -> str:
    """The columns that kubectl would print."""
    rows = [row for page in pages for row in page.get("rows", [])]
    if not rows:
        return ""
    columns = {
        i: c["name"].upper() for i, c in enumerate(pages[0]["columnDefinitions"]) if not c.get("priority")
    }
    first = 0 if with_namespace else 1
    cells = [
        [dig(row, "object", "metadata", "namespace"), *(row["cells"][i] for i in columns)][first:]
        for row in rows
    ]
    return table(["NAMESPACE", *columns.values()][first:], cells)


def _title(obj: Object) -> str:
    return " · ".join(filter(None, (label_of(obj), obj["metadata"].get("namespace"))))


@tool
async def ask_user(turn: Turn, question: str, options: list[str] | None = None) -> Result:
    "Ask the user, only when the request is ambiguous and no tool can settle it."
    return Result(
        USER_ANSWER_PREFIX + ask(strip_markup(question), [*map(strip_markup, options or [])], closed=False)
    )


TOOLS = [get_deployment, get, history, ask_user]

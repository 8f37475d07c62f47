"""A change as the ledger keeps it.

proposed -> approved -> applied -> healthy | unhealthy | unverified
         -> rejected | expired | withdrawn | stale | failed
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from agent.artifacts import Report
from agent.cluster.identity import ClusterUid
from agent.cluster.objects import Object
from agent.cluster.scope import Scope
from agent.i18n import Language
from agent.origin import Origin, Place

Status = Literal[
    "proposed",
    "approved",
    "applied",
    "healthy",
    "unhealthy",
    "unverified",
    "rejected",
    "expired",
    "withdrawn",
    "stale",
    "failed",
]
UNDER_WAY: tuple[Status, ...] = ("proposed", "approved", "applied")
VERDICTS: tuple[Status, ...] = ("unhealthy", "unverified", "healthy")
"""The statuses of a change that was applied and checked, worst first."""
MAX_REASON = 500
_STATUS_DESCRIPTIONS = {"unverified": "applied but not verified, so it is not known whether it works"}


class _OnObject(BaseModel):
    kind: str
    name: str
    namespace: str


class Patch(_OnObject):
    action: Literal["patch"] = "patch"
    patch: Object | list[Object]
    patch_type: Literal["strategic", "merge", "json"] = "strategic"


class Create(_OnObject):
    action: Literal["create"] = "create"
    manifest: Object


class Delete(_OnObject):
    action: Literal["delete"] = "delete"
    created_by: str = ""
    """For an undo, the ID of the change that must have created the object."""


class Rollback(_OnObject):
    action: Literal["rollback"] = "rollback"
    revision: int


class Revert(_OnObject):
    """Puts back the fields that an earlier change touched."""

    action: Literal["revert"] = "revert"
    uid: str
    before: Object
    after: Object


class Call(BaseModel):
    """A tool of another system."""

    action: Literal["call"] = "call"
    server: str
    tool: str
    arguments: dict[str, Any]


ObjectEdit = Patch | Create | Delete | Rollback | Revert
Edit = Annotated[ObjectEdit | Call, Field(discriminator="action")]


class Planned(BaseModel):
    """What an edit would do, unmasked. It is only ever stored sealed."""

    edit: Edit
    uid: str = ""
    before: Object | None = None
    after: Object | None = None
    deleted_claims: set[str] = set()
    """The PersistentVolumeClaims that the edit deletes or makes deletable, which the card names."""


class Step(BaseModel):
    """One object of a change, as people may see it."""

    action: str
    target: str
    namespace: str
    diff: str
    fields: list[str] = []
    warnings: list[str] = []
    is_reversible: bool | None = None
    """None in a record of format version 1, in which every edit is reversible, and no creation."""
    gains_secret: bool = False
    """A pod gets a Secret that it did not have."""
    state: Literal["pending", "writing", "written", "healthy", "unhealthy", "unverified", "failed"] = (
        "pending"
    )
    detail: str = ""
    report: Report | None = None
    notes: list[str] = []
    """What did not decide the verdict, such as one restart, or a fault from before the change."""
    ready: bool = False
    """The object is up, and its stable period has not ended."""
    verified: bool = False
    """The object was seen working with the change. False if the change stopped or deleted it."""
    has_same_errors: bool = False
    """The step is unhealthy for a fault that was there before the change."""

    @property
    def written(self) -> bool:
        return self.state in ("written", *VERDICTS)

    @property
    def undoable(self) -> bool:
        if self.is_reversible is None:
            return self.written and self.action in ("patch", "rollback", "revert")
        return self.written and self.is_reversible


class LogError(BaseModel):
    """A pattern of error lines in one container's log."""

    workload: str
    container: str
    line: str
    count: int
    error_ratio: float
    """The fraction of the container's log lines that are errors."""
    is_system_error: bool
    """It reports a fault of a system, such as a refused connection, and not of one request."""


class Baseline(BaseModel):
    """What the verification of one step compares with. It holds only masked text."""

    is_complete: bool = False
    """Every part of the state before the write could be read."""
    reports: list[Report] = []
    routing_faults: list[tuple[str, str]] = []
    """The code and subject of each fault of the Services in front of the workloads."""
    log_errors: list[LogError] = []
    exit_counts: dict[str, dict[str, int]] = {}
    """By pod UID and container name."""
    unready_pod_uids: list[str] = []
    waiting_containers: list[tuple[str, str]] = []
    """The pod UID and name of each container that had yet to start, or to start again."""
    ready_service_names: list[str] = []
    job_names: list[str] = []
    fingerprints: dict[str, str] | None = None
    """Taken just after the write, in order to detect later writes."""
    verified_pod_uids: list[str] = []
    """The pods that were ready at the verdict."""
    needs_follow_up: bool = False


class Request(BaseModel):
    """Who asks for a change, where and why."""

    origin: Origin
    place: Place
    """Where the card is. A pipeline can ask for one in a chat channel."""
    scope: Scope
    """The namespaces in which the requester may propose."""
    reason: str
    language: Language = "en"
    by_agent: bool = False
    undoes: str = ""


class Change(Request):
    id: str
    status: Status = "proposed"
    cluster: str
    """The cluster's name for people."""
    cluster_uid: ClusterUid | None = None
    """None in a record of format version 1."""
    steps: list[Step]
    sealed: str = Field(repr=False)
    created_at: float
    expires_at: float
    decided_by: Origin | None = None
    decided_at: float = 0
    approved_scope: Scope | None = None
    """The scope to write with. It carries the approver's identity where people act as themselves."""
    applied_at: float = 0
    found_broken: Report | None = None
    """What was wrong with the first object just before the write."""
    baselines: list[Baseline] = []
    """One for each step, from just before the write."""
    follow_up_until: float = 0
    """When the checks after the verdict end. 0 once they have."""
    corrected_from: Status | None = None
    """The verdict that the follow-up replaced."""
    detail: str = ""
    version: int = 1

    @property
    def namespaces(self) -> list[str]:
        return sorted({step.namespace for step in self.steps if step.namespace})

    @property
    def targets(self) -> str:
        return ", ".join(step.target for step in self.steps)

    @property
    def undoable(self) -> bool:
        return any(step.undoable for step in self.steps)

    @property
    def verdict(self) -> Status:
        """The worst verdict of the steps. Each step must have one."""
        return next(status for status in VERDICTS if any(step.state == status for step in self.steps))

    @property
    def is_ready(self) -> bool:
        """Whether only stable periods remain before the verdict."""
        is_up = [step.ready or step.state == "healthy" for step in self.steps]
        return self.status == "applied" and all(is_up)

    @property
    def is_private(self) -> bool:
        """Whether its card is in a direct message."""
        return self.origin.direct and self.place.channel == self.origin.channel

    def summary(self) -> str:
        """For the model and the record, so always in English."""
        status = _STATUS_DESCRIPTIONS.get(self.status, self.status)
        lines = [f"Change {self.id} to {self.targets} is {status}. {self.detail}".strip()]
        if self.corrected_from:
            lines.append("This corrects the earlier verdict.")
        for step in self.steps:
            causes = [finding.cause for finding in step.report.findings[:2]] if step.report else []
            if step.has_same_errors:
                causes.append("The errors were there before the change, and they continue.")
            if sentences := list(filter(None, [step.detail, *causes, *step.notes])):
                lines.append(" ".join([f"{step.target}:", *sentences]))
        return "\n".join(lines)

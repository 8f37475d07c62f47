"""What the operator keeps.

A problem is one thing that is wrong, as one channel may see it. An incident is one card and its
thread: a single problem, several that share a cause, or a digest of those past the channel's cap.
"""

import hashlib
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from agent.artifacts import Report, Source

ALERT = "alert"
Ending = Literal["recovered", "deleted", "unwatched"]


class Subject(NamedTuple):
    namespace: str
    target: str
    """`deployment/checkout`, or `alert/NAME` for an alert that names no workload."""

    @property
    def kind(self) -> str:
        return self.target.partition("/")[0]

    @property
    def name(self) -> str:
        return self.target.partition("/")[2]


class Alert(BaseModel):
    """Redacted, and cut to size."""

    id: str
    group_id: str
    name: str
    namespace: str = ""
    about: str = ""
    """The object that its labels name, as `pod/checkout-0`."""
    target: str = ""
    """The workload behind that object, once it has been looked up."""
    severity: str = ""
    summary: str = ""
    labels: str = ""
    runbook_url: str = ""


class Problem(BaseModel):
    subject: Subject
    since: float
    failing: bool = False
    """The watcher sees it fail, whatever the alerts say."""
    report: Report | None = None
    alerts: list[Alert] = []
    owner: str = ""
    runbook: Source | None = None
    ending: Ending | None = None
    ended_at: float = 0

    @property
    def cause(self) -> str:
        """Equal for problems that belong on one card."""
        if not (self.report and self.report.findings):
            first = next(iter(self.alerts), None)
            return f"{first.group_id} {first.name}" if first else " ".join(self.subject)
        finding = self.report.findings[0]
        return f"node/{finding.node}" if finding.node else f"{self.subject.namespace} {finding.subject}"

    @property
    def gist(self) -> object:
        """What is worth editing a card for. Evidence is not: its ages and counts never stop moving."""
        findings = self.report.findings if self.report else []
        state = self.report and (self.report.summary, [(f.code, f.subject, f.fix) for f in findings])
        return state, self.failing, [alert.id for alert in self.alerts], self.owner, self.runbook


class Attention(BaseModel):
    """What people have clicked. Any replica writes this, and only the watching one writes the rest."""

    acknowledged_by: str = ""
    muted_by: str = ""
    muted_until: float = 0


class Incident(BaseModel):
    id: str
    channel: str
    is_digest: bool = False
    posted_at: float
    since: float
    """When it began, or last began again."""
    reopenings: int = 0
    thread: str = ""
    shown: str = ""
    """A fingerprint of the card as people see it."""
    announced: str = "open:0"
    """The last phase that the thread has heard of."""
    reminded_at: float = 0
    """The end of the last mute that the thread has heard run out."""
    problems: dict[Subject, Problem] = Field(default_factory=dict, exclude=True)
    attention: Attention = Field(default_factory=Attention, exclude=True)

    @property
    def unresolved(self) -> list[Problem]:
        return [problem for problem in self.problems.values() if not problem.ending]

    @property
    def is_open(self) -> bool:
        return any(not problem.ending for problem in self.problems.values())

    @property
    def ended_at(self) -> float:
        return max((problem.ended_at for problem in self.problems.values()), default=self.since)

    @property
    def phase(self) -> str:
        return f"{'open' if self.is_open else 'over'}:{self.reopenings}"


def fingerprint(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]

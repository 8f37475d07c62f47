"""What the rules produce. The engine ranks it, redacts it and turns it into a report."""

from dataclasses import dataclass, field
from enum import IntEnum

from agent.artifacts import Fix
from agent.i18n import t


class Rank(IntEnum):
    UPSTREAM = 0
    """Explains another fault: a dead node, or the backend that a crashing pod cannot reach."""
    CAUSE = 1
    SYMPTOM = 2
    """Something fails, and no rule knows why."""
    ASIDE = 3
    """Wrong, but it stops nothing from running."""
    LEAD = 4
    """Usually harmless, but it would explain what the person reports."""
    PAST = 5
    """Over now. Reported as a note."""
    PENDING = 6
    """Too early to call wrong. Reported as a note, and the object as not yet settled."""


@dataclass
class Fault:
    code: str
    subject: str
    cause: str
    evidence: list[str] = field(default_factory=list)
    advice: str = ""
    fix: Fix | None = None
    rank: Rank = Rank.CAUSE
    node: str = ""
    pod: str = ""
    """The pod in which it was seen."""

    via: list[str] = field(default_factory=list)
    """For a backend's fault: the workload that was asked about, then each Service on the way."""

    @property
    def story(self) -> str:
        if not self.via:
            return self.cause
        way = t(
            "{name} depends on {backend}, where {subject} is at fault.",
            name=self.via[0],
            backend=" → ".join(self.via[1:]),
            subject=self.subject,
        )
        return f"{way} {self.cause}"

    @property
    def quote(self) -> str:
        """The log line in the cause."""
        return self.cause.partition("“")[2].rpartition("”")[0]

    @property
    def current(self) -> bool:
        return self.rank < Rank.PAST


@dataclass
class Verdict:
    state: str = ""
    """Ends the sentence "deployment/x is healthy: ..."."""
    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    context: list[str] = field(default_factory=list)
    settled: bool = True

    @property
    def failures(self) -> list[Fault]:
        """The faults that stop something from working, the likeliest cause first."""
        return sorted((f for f in self.faults if f.rank < Rank.ASIDE), key=lambda f: f.rank)

    def add(self, *others: Verdict) -> Verdict:
        for other in others:
            self.faults += other.faults
            self.notes += other.notes
            self.changed += other.changed
            self.context += other.context
            self.settled &= other.settled
        return self

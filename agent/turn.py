"""One request's runtime context. The model can neither see nor change it."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from uuid import UUID, uuid4

from agent.cluster.client import Cluster
from agent.cluster.scope import Scope
from agent.origin import Origin, Place

if TYPE_CHECKING:
    from langchain_core.messages import ToolCall

    from agent.changes.service import Changes
    from agent.knowledge.service import Knowledge
    from agent.llm.budget import Spending
    from agent.llm.models import Models
    from agent.metrics.prometheus import Prometheus


async def _no_transcript() -> list[str]:
    return []


@dataclass(frozen=True)
class ModelStep:
    """What a tool needs to know of the conversation when the model, and not a command, calls it."""

    call: ToolCall
    calls: list[ToolCall]
    """All calls of the step, including `call`."""
    allows_change: bool
    """False when the user only asked a question or reported a fault."""
    is_only_lookup: bool
    """The call is all that the request needs, so its answer can go straight to the user."""
    request_text: str
    user_text: str
    """All that people wrote in the thread."""
    evidence: str
    """Successful tool results, notices, and the agent's earlier answers and questions."""
    document_text: str
    """The part of `evidence` that can prescribe an amount: runbooks, advice, and what the user has read."""


@dataclass
class Turn:
    id: str
    """The same when a turn is replayed after a crash, as is `at`."""
    origin: Origin
    text: str
    """What the person wrote, redacted."""
    cluster: Cluster
    changes: Changes
    knowledge: Knowledge
    at: float = field(default_factory=time.time)
    models: Models | None = None
    """None when no model is configured or the budget is spent."""
    without_model: str = ""
    """Why there is none, for people."""
    prometheus: Prometheus | None = None
    spending: Spending | None = None
    namespace: str = ""
    """The namespace to assume, where there is an obvious one."""
    selected_namespace: str = ""
    """The namespace that the caller gave beside the text, with `-n` or the API's `namespace`."""
    proposes_in: Scope | None = None
    approves_in: Scope | None = None
    card_place: Place | None = None
    """Where a proposal's card goes, if not to the origin."""
    typed: bool = False
    """The running tool was called by a command, and not by the model."""
    step: ModelStep | None = None
    """Set while a tool that the model called is running."""
    is_revision: bool = False
    """The text was typed under a card's Revise button."""
    answers_anyway: bool = True
    """Whether code answers as well as it can when the model does not."""
    ended_by_outage: bool = False
    """Set by the agent: the cluster did not answer, so the same request may work later."""
    run_id: UUID = field(default_factory=uuid4)
    """Of the trace, for feedback."""
    transcript: Callable[[], Awaitable[list[str]]] = _no_transcript
    """The thread so far, as lines with time, speaker and text."""
    progress: Callable[[str], None] = field(default=lambda _: None)
    """Shows a line such as "Reading logs" while people wait."""
    draft: Callable[[str], None] | None = None
    """Shows the answer as far as the model has written it."""

    @property
    def may_propose(self) -> bool:
        return self.proposes_in is not None

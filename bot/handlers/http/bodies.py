"""What the API takes and gives. These types are its contract, so the bot's own can change behind them."""

from base64 import b64encode
from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field

from agent.artifacts import Fix, Report, Source
from agent.changes import model
from agent.i18n import speaking
from agent.llm.models import Usage
from agent.origin import Origin
from bot.cards.change import change_card
from bot.conversation import Outcome
from bot.replies import Card, Links

NAMESPACE = r"^[a-z0-9-]{0,63}$"
CHANGE_ID = r"^[0-9a-f]{10}$"
_LONGEST_REMARK = 2000


class _Given(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, coerce_numbers_to_str=True)


class _Returned(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, json_schema_serialization_defaults_required=True)


class Question(_Given):
    text: Annotated[str, Field(min_length=1, examples=["diagnose checkout"])]
    """A question or a command, as in chat."""
    thread: Annotated[str, Field(pattern=r"^[^\x00-\x1f]*$", max_length=200)] = ""
    """Any name, to continue a conversation. Without one, a new thread is started."""
    namespace: Annotated[str, Field(pattern=NAMESPACE)] = ""
    """The namespace to assume."""
    channel: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{0,100}$")] = ""
    """The ID of a Slack channel or Feishu chat, in which a proposed change's card appears."""
    stream: bool = False
    """Answer with server-sent events. `Accept: text/event-stream` does the same."""


class Rejection(_Given):
    reason: Annotated[str, Field(max_length=_LONGEST_REMARK)] = ""


class Revision(_Given):
    text: Annotated[str, Field(min_length=1, max_length=_LONGEST_REMARK, examples=["scale checkout 3"])]
    """What should be different. With no model, it must be a command."""


class Problem(_Returned):
    detail: str


class Diagnosis(Report):
    context: str = Field("", exclude=True)


class Step(model.Step):
    report: Diagnosis | None = None


class Action(_Returned):
    name: str
    """The last part of its path: `approve`, `reject`, `revise` or `undo`."""
    label: str


class Change(_Returned):
    id: str
    status: model.Status
    finished: bool
    """The change has ended or has a verdict. Only `healthy` means success; `unverified` does not."""
    follow_up_until: datetime | None
    """Until then, a later check may correct the verdict."""
    corrected_from: model.Status | None
    """The verdict that a later check replaced."""
    text: str
    """What its card says."""
    cluster: str
    namespaces: list[str]
    reason: str
    detail: str
    """Why it has this status, where there is more to say."""
    steps: list[Step]
    requested_by: str
    decided_by: str | None
    channel: str | None
    """The chat channel that shows its card."""
    created_at: datetime
    expires_at: datetime
    undoes: str | None
    replaced_by: str | None
    """The change that took its place, when it went stale or its requester asked again."""
    actions: list[Action]
    """What its status allows. The token's right is checked when it tries."""

    @classmethod
    def of(cls, change: model.Change, replaced_by: str | None = None) -> Self:
        with speaking(change.language):
            card = change_card(change)
        return cls(
            **change.model_dump(include={"id", "status", "cluster", "reason", "steps"}),
            detail=change.detail or _describe_verdict(change),
            corrected_from=change.corrected_from,
            follow_up_until=datetime.fromtimestamp(change.follow_up_until, UTC)
            if change.follow_up_until
            else None,
            finished=change.status not in model.UNDER_WAY,
            text=card.plain(),
            namespaces=change.namespaces,
            requested_by=change.origin.actor,
            decided_by=change.decided_by.actor if change.decided_by else None,
            channel=change.place.channel if is_in_a_channel(change) else None,
            created_at=datetime.fromtimestamp(change.created_at, UTC),
            expires_at=datetime.fromtimestamp(change.expires_at, UTC),
            undoes=change.undoes or None,
            replaced_by=replaced_by,
            actions=[Action(name=button.action, label=button.label) for button in card.buttons],
        )


class Changes(_Returned):
    changes: list[Change]
    """Newest first."""


class Choice(_Returned):
    text: str
    options: list[str]
    """Send one as the next `text` in the same thread."""


class File(_Returned):
    name: str
    media_type: str
    base64: str


class Answer(_Returned):
    thread: str
    text: str
    """All that a person would read in chat. It may hold Markdown."""
    diagnoses: list[Diagnosis]
    fixes: list[Fix]
    """Commands that the bot suggests. Send one as the next `text`."""
    sources: list[Source]
    files: list[File]
    changes: list[Change]
    """Proposed in this turn. None is applied until it is approved."""
    question: Choice | None
    usage: Usage

    @classmethod
    def of(cls, origin: Origin, outcome: Outcome, changes: list[Change]) -> Self:
        cards = outcome.cards
        return cls(
            thread=origin.thread,
            text="\n\n".join([*map(Card.plain, cards), *(change.text for change in changes)]),
            diagnoses=[Diagnosis(**dict(report)) for report in outcome.reports],
            fixes=[
                Fix(label=b.label, command=b.value) for c in cards for b in c.buttons if b.action == "run"
            ],
            sources=[link for c in cards for b in c.blocks if isinstance(b, Links) for link in b.items],
            files=[
                File(name=file.name, media_type=file.media_type, base64=b64encode(file.content).decode())
                for card in cards
                for file in card.files
            ],
            changes=changes,
            question=next(filter(None, map(_choice, cards)), None),
            usage=outcome.usage,
        )


class Passage(_Returned):
    title: str
    heading: str
    link: str
    text: str
    score: float
    """From 0 to 1."""


class Passages(_Returned):
    passages: list[Passage]
    """Best first."""
    note: str
    """Set when only keywords could be searched."""


def is_in_a_channel(change: model.Change) -> bool:
    return not change.origin.direct or change.place.channel != change.origin.channel


def _describe_verdict(change: model.Change) -> str:
    """Give the reason of each step that keeps an applied change from being healthy."""
    reasons = []
    for step in change.steps:
        if step.state == change.status != "healthy":
            causes = [finding.cause for finding in step.report.findings[:1]] if step.report else []
            reasons += [f"{step.target}:", step.detail, *causes]
    return " ".join(filter(None, reasons))


def _choice(card: Card) -> Choice | None:
    options = [button.value.partition(" ")[2] for button in card.buttons if button.action == "choose"]
    return Choice(text=card.plain(), options=options) if options else None

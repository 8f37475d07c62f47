"""One turn: the limits, the access check, the agent, and its reply as cards. It posts nothing itself."""

import asyncio
import re
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import structlog
from cachetools import TTLCache

from agent.artifacts import Artifact, Proposal, Report
from agent.errors import UserError
from agent.i18n import language_of, speaking, t
from agent.llm.models import Usage
from agent.redaction import redact
from agent.reply import Reply
from agent.turn import Turn
from bot.access import TERMINAL, Denied
from bot.cards.reply import reply_cards
from bot.events import Event, Wake, key_of
from bot.platform import Click, Message
from bot.replies import Card, Text
from bot.telemetry import metrics, tracing

if TYPE_CHECKING:
    from bot.app import App

DECISION = re.compile(r"`?(approve|reject|批准|拒绝)(?:\s+([0-9a-f]{10}))?`?[.!。]?", re.IGNORECASE)
log = structlog.get_logger()


@dataclass
class Watcher:
    """Hears of a turn while it runs."""

    progress: Callable[[str], None] = lambda _: None
    draft: Callable[[str], None] | None = None
    give_way: Callable[[], Awaitable[None]] | None = None
    """Returns when the model should be waited for no longer."""


@dataclass
class Outcome:
    cards: list[Card] = field(default_factory=list)
    change_ids: list[str] = field(default_factory=list)
    """Proposed in this turn. Their cards are not among `cards`."""
    usage: Usage = field(default_factory=Usage)
    result: str = "answered"
    """answered, denied, refused (too long or too many), error (the request's fault) or failed (ours)."""
    outage: bool = False
    """The error was that the cluster did not answer."""
    is_incomplete: bool = False
    """Some or all of what the reply needed could not be read from the cluster."""
    tools: list[str] = field(default_factory=list)
    reports: list[Report] = field(default_factory=list)


class TooMuch(UserError):
    pass


class Conversation:
    def __init__(self, app: App) -> None:
        self._app = app
        self._limits = app.settings.config.limits
        self._recent: TTLCache[str, deque[float]] = TTLCache(maxsize=10_000, ttl=60)

    def screened(self, event: Event) -> Event:
        """The event as it may be stored: redacted, and no longer than it takes to refuse it."""
        limit = self._limits.message_characters
        text = "…" * (limit + 1) if len(event.text) > limit else redact(event.text.replace("\0", ""))
        return event.model_copy(update={"text": text})

    async def respond(
        self, event: Event, *, at: float | None = None, namespace: str = "", watcher: Watcher | None = None
    ) -> Outcome:
        """Never raises: a turn that fails says so. The event must have been `screened`."""
        origin, started, outcome = event.origin, time.monotonic(), Outcome()
        with (
            speaking(
                language_of("" if isinstance(event, Wake) else event.text, self._app.access.language(origin))
            ),
            structlog.contextvars.bound_contextvars(thread=origin.conversation, turn=key_of(event)),
        ):
            try:
                async with asyncio.timeout(self._limits.turn_seconds):
                    turn = await self._turn(
                        event, at or time.time(), namespace, watcher or Watcher(), outcome.usage
                    )
                    self._present(turn, event, await self._reply(turn, event), outcome)
            except UserError as error:
                outcome.result = {Denied: "denied", TooMuch: "refused"}.get(type(error), "error")
                outcome.cards = [Card.saying(redact(str(error)))]
            except TimeoutError:
                outcome.result, outcome.cards = (
                    "failed",
                    [Card.saying(t("That took too long, so I stopped. Please try again."))],
                )
            except Exception:
                log.exception("turn failed")
                outcome.result, outcome.cards = "failed", [failure_card()]
            if isinstance(event, Wake) and outcome.result != "answered":
                outcome.cards = []
            await self._account(event, outcome, time.monotonic() - started)
        return outcome

    async def _turn(self, event: Event, at: float, namespace: str, watcher: Watcher, usage: Usage) -> Turn:
        app, card_place = self._app, event.card_place if isinstance(event, Message) else None
        self._check_limits(event)
        grant = await app.access.grant(event.origin, card_place)
        models = app.models and replace(app.models, usage=usage, give_way=watcher.give_way)
        without_model = t("No model is configured.")
        if models and await app.spending.exhausted():
            models, without_model = None, t("Today's model budget is spent.")
        elif models and not isinstance(event, Wake) and models.settings.censored(event.text) != event.text:
            models, without_model = None, t("This message holds something that may not be sent to the model.")
        only = grant.reads.named if len(grant.reads.namespaces) == 1 else []
        if event.origin.platform == TERMINAL:
            only = [app.cluster.connection.default_namespace]
        return Turn(
            id=key_of(event),
            at=at,
            origin=event.origin,
            text=event.text,
            cluster=app.cluster.within(grant.reads),
            changes=app.changes,
            knowledge=app.knowledge,
            models=models,
            without_model=without_model,
            prometheus=app.prometheus,
            spending=app.spending,
            namespace=namespace or "".join(only),
            selected_namespace=namespace,
            proposes_in=grant.proposes,
            approves_in=grant.approves,
            card_place=card_place,
            answers_anyway=not isinstance(event, Wake),
            progress=watcher.progress,
            draft=watcher.draft,
        )

    def _check_limits(self, event: Event) -> None:
        if isinstance(event, Wake):
            return
        if len(event.text) > self._limits.message_characters:
            raise TooMuch(
                t(
                    "That message is too long. The limit is {count} characters.",
                    count=self._limits.message_characters,
                )
            )
        now, most = time.monotonic(), self._limits.messages_per_minute
        times = self._recent[event.origin.actor] = self._recent.get(event.origin.actor) or deque(maxlen=most)
        if len(times) == most and now - times[0] < 60:
            raise TooMuch(
                t("That is more than {count} messages in a minute. Please wait a moment.", count=most)
            )
        times.append(now)

    async def _reply(self, turn: Turn, event: Event) -> Reply:
        agent = self._app.agent
        if isinstance(event, Wake):
            reply = await agent.wake(turn)
            return reply if reply and not reply.unanswered else Reply()
        if isinstance(event, Click):
            question_id, _, option = event.value.partition(" ")
            turn.text = option if event.action == "choose" else event.value
            return await (agent.choose(turn, question_id) if event.action == "choose" else agent.answer(turn))
        if DECISION.fullmatch(event.text.strip()):
            raise UserError(t("Words decide nothing here. Use the buttons on the change's card."))
        if not event.text.strip():
            if event.has_files:
                raise UserError(t("I cannot read images or files. Paste the text, or name the workload."))
            turn.text = "help"
        return await (self._revision(turn, event.revises) if event.revises else agent.answer(turn))

    async def _revision(self, turn: Turn, change_id: str) -> Reply:
        """If nothing comes of it, the withdrawn change is offered again, so that it is not lost."""
        old = await self._app.changes.get(change_id)
        turn.namespace = old.namespaces[0] if len(old.namespaces) == 1 else turn.namespace
        turn.answers_anyway, turn.is_revision = False, True
        reply = await self._app.agent.answer(turn)
        if (reply.error or reply.unanswered) and not any(isinstance(a, Proposal) for a in reply.artifacts):
            said, offered = await self._app.changes.propose_again(old)
            proposals: list[Artifact] = [Proposal(change_id=fresh) for fresh in offered]
            return Reply(error=f"{reply.error or reply.unanswered} {said}", artifacts=proposals)
        return reply

    def _present(self, turn: Turn, event: Event, reply: Reply, outcome: Outcome) -> None:
        outcome.cards, outcome.tools = reply_cards(reply), reply.tools
        outcome.change_ids = list(
            dict.fromkeys(a.change_id for a in reply.artifacts if isinstance(a, Proposal))
        )
        outcome.reports = [*reply.reports, *(a for a in reply.artifacts if isinstance(a, Report))]
        outcome.result = "error" if reply.error else "answered"
        outcome.outage = turn.ended_by_outage
        outcome.is_incomplete = reply.is_incomplete
        if outcome.cards and isinstance(event, Message) and event.has_files:
            outcome.cards[-1].blocks.append(Text(text=t("I did not read the attached files."), style="note"))
        if outcome.cards and outcome.usage.model_calls and not reply.question:
            outcome.cards[-1].buttons += tracing.feedback_buttons(turn.run_id)

    async def _account(self, event: Event, outcome: Outcome, seconds: float) -> None:
        usage = outcome.usage
        metrics.count_turn(
            event.origin.platform, outcome.result, seconds, usage, self._app.spending.cost(usage)
        )
        log.info("turn", result=outcome.result, seconds=round(seconds, 3), tools=outcome.tools, **vars(usage))
        try:
            if usage.model_calls:
                await self._app.spending.record(key_of(event), event.origin, usage)
        except Exception:
            log.exception("usage was not recorded")


def failure_card() -> Card:
    return Card.saying(
        t("Something went wrong on my side, and I could not finish that. The details are in my log.")
    )

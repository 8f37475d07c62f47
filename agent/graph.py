"""The ReAct agent: one LangGraph thread for each chat thread.

A command enters the same graph as a question, as the tool call that a model would have made, so
each operation is written once and the model later sees it in the history. Any other message enters with
its evidence already gathered: see `conversation/prefetch.py`.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AnyMessage, HumanMessage, RemoveMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.types import Command, StateSnapshot

from agent import history
from agent.commands import grammar
from agent.conversation.intent import get_intent
from agent.conversation.prefetch import Prefetcher
from agent.errors import UserError
from agent.i18n import t
from agent.llm.models import ModelSettings
from agent.llm.tool_support import ToolSupport
from agent.mentions import Mentions
from agent.middleware.steps import Steps
from agent.middleware.tools import RunTools
from agent.prompts.instructions import Instruction
from agent.questions import Question
from agent.reply import Reply, reply_from
from agent.tools import (
    about,
    calculator,
    change_history,
    changing,
    diagnosing,
    freezing,
    knowledge,
    observe,
    reading,
    usual_changes,
)
from agent.tools.base import Tool
from agent.turn import Turn

BUILT_IN = (
    reading,
    diagnosing,
    observe,
    usual_changes,
    changing,
    change_history,
    freezing,
    knowledge,
    calculator,
    about,
)
_TAKE_ANY_TEXT = ("search_knowledge", "calculate", "translate")


class Agent:
    def __init__(
        self,
        checkpointer: BaseCheckpointSaver[Any] | None,
        settings: ModelSettings,
        tool_support: ToolSupport,
    ) -> None:
        self.tools: dict[str, Tool] = {tool.name: tool for module in BUILT_IN for tool in module.TOOLS}
        self.tool_support = tool_support
        self._settings = settings
        self._mentions = Mentions()
        self._prefetcher = Prefetcher(self._mentions)
        self.graph = create_agent(
            # Never called: `Steps` takes the model from the turn, which may have none.
            GenericFakeChatModel(messages=iter(())),
            middleware=[Steps(self.tools, self.tool_support), RunTools(self.tools)],
            context_schema=Turn,
            checkpointer=checkpointer,
            name="agent",
        )

    async def answer(self, turn: Turn) -> Reply:
        """Take a message: a command, the answer to a waiting question, or anything else."""
        state = await self._state(turn)
        if _is_replay(state, turn):
            return await self._replay(turn, state)
        command, waiting = await self._command(turn), _waiting(state)
        said = waiting and waiting.answered_by(turn.text)
        if waiting and said and (said in waiting.options or (command is None and _may_answer(state, turn))):
            return await self._resume(turn, state, waiting, said)
        marks: dict[str, Any] = {
            "at": turn.at,
            "user": turn.origin.user,
            "asker": turn.origin.user,
            "command": command and asdict(command),
        }
        request = HumanMessage(turn.text, response_metadata=marks | {"revises": turn.is_revision})
        earlier, evidence = await asyncio.gather(
            self._catch_up(turn, state, summarise=command is None),
            self._gather_evidence(turn, request, state) if command is None else _nothing(),
        )
        return await self._run(turn, {"messages": [*earlier, request, *evidence]})

    async def choose(self, turn: Turn, question_id: str) -> Reply:
        """Take a click on one of a question's options, which is the turn's text."""
        state = await self._state(turn)
        if _is_replay(state, turn):
            return await self._replay(turn, state)
        if not (waiting := _waiting(state)) or waiting.id != question_id:
            raise UserError(t("That question is no longer waiting for an answer."))
        return await self._resume(turn, state, waiting, turn.text)

    async def wake(self, turn: Turn) -> Reply | None:
        """Let the model go on after a change that it proposed has ended. The outcome is the turn's text."""
        state = await self._state(turn)
        if _is_replay(state, turn):
            return await self._replay(turn, state)
        if _waiting(state) or turn.models is None:
            return None
        # A small model proposes all its changes at once. Woken, it would repeat the card or invent another.
        if await self._is_constrained(turn):
            return None
        told = f"{turn.text}\n{Instruction.CHANGE_ENDED}"
        return await self._run(turn, {"messages": [history.notice(told, asker=turn.origin.user)]})

    async def tell(self, conversation: str, key: str, text: str) -> None:
        """Put something in a thread's history, such as the incident that the thread is about."""
        config: RunnableConfig = {"configurable": {"thread_id": conversation}}
        if not (await self.graph.aget_state(config)).next:
            message = history.notice(history.as_data(text), key)
            await self.graph.aupdate_state(config, {"messages": [message]}, as_node="model")

    async def _command(self, turn: Turn) -> grammar.Command | None:
        """A message like "docs keeps crashing" is no command where a workload is called `docs`."""
        command = grammar.parse(turn.text)
        if command and not command.certain and command.tool in _TAKE_ANY_TEXT:
            with suppress(UserError):
                if await self._mentions.find(replace(turn, text=turn.text.split()[0])):
                    return None
        return command

    async def _replay(self, turn: Turn, state: StateSnapshot) -> Reply:
        """A turn that has run gives the same reply again, unless it is worth another try."""
        messages = state.values.get("messages", [])
        if not history.ended_by_outage(messages):
            return await self._run(turn, None)
        return await self._run(
            turn, {"messages": [RemoveMessage(m.id or "") for m in history.this_turn(messages)]}
        )

    async def _resume(self, turn: Turn, state: StateSnapshot, question: Question, answer: str) -> Reply:
        # Whoever answers becomes the requester of what follows, which would defeat the two-person rule.
        if not _may_answer(state, turn):
            raise UserError(t("Only the person who asked can answer that question."))
        turn.text = f"{_request(state).text} ({answer})"
        return await self._run(turn, Command(resume={question.id: answer}))

    async def _state(self, turn: Turn) -> StateSnapshot:
        state = await self.graph.aget_state({"configurable": {"thread_id": turn.origin.conversation}})

        async def transcript() -> list[str]:
            return history.transcript(state.values.get("messages", []))

        turn.transcript = transcript
        return state

    async def _catch_up(self, turn: Turn, state: StateSnapshot, *, summarise: bool) -> list[Any]:
        """Shorten the history, and add what has become of the thread's changes since it was last read."""
        messages: Sequence[AnyMessage] = state.values.get("messages", [])
        if not messages:
            return []
        updates = await history.shortened(
            messages, self._settings.history_tokens, turn.models if summarise else None
        )
        told = "\n".join(message.text for message in messages if message.response_metadata.get("notice"))
        changes = (
            (await turn.changes.ledger.in_conversation(turn.origin.conversation))[:5] if summarise else []
        )
        news = [c.summary() for c in changes if c.status != "proposed" and c.summary() not in told]
        return [*updates, *map(history.notice, reversed(news))]

    async def _gather_evidence(
        self, turn: Turn, request: HumanMessage, state: StateSnapshot
    ) -> list[AnyMessage]:
        thread = state.values.get("messages", [])
        return await self._prefetcher.gather_evidence(
            turn, get_intent([*thread, request]), thread, is_constrained=await self._is_constrained(turn)
        )

    async def _is_constrained(self, turn: Turn) -> bool:
        return (
            turn.models is not None and await self.tool_support.get_protocol(turn.models.primary) == "schema"
        )

    async def _run(self, turn: Turn, start: Any) -> Reply:
        config: RunnableConfig = {
            "configurable": {"thread_id": turn.origin.conversation},
            "recursion_limit": 2 * self._settings.max_calls + 6,
            "metadata": {"turn": turn.id, "platform": turn.origin.platform},
            "run_id": turn.run_id,
        }
        values: Any = await self.graph.ainvoke(start, config, context=turn, durability="exit")
        # Interrupts of parallel calls arrive apart, so the saved state says which is first.
        waiting = _waiting(await self._state(turn)) if "__interrupt__" in values else None
        turn.ended_by_outage = history.ended_by_outage(values["messages"])
        return await reply_from(turn, history.this_turn(values["messages"]), waiting)


async def _nothing() -> list[AnyMessage]:
    return []


def _request(state: StateSnapshot) -> HumanMessage:
    return next(m for m in reversed(state.values["messages"]) if isinstance(m, HumanMessage))


def _may_answer(state: StateSnapshot, turn: Turn) -> bool:
    return bool(_request(state).response_metadata.get("asker") == turn.origin.user)


def _is_replay(state: StateSnapshot, turn: Turn) -> bool:
    return bool(state.metadata) and (state.metadata or {}).get("turn") == turn.id


def _waiting(state: StateSnapshot) -> Question | None:
    waiting = [one for task in state.tasks if task.result is None for one in task.interrupts]
    return Question(**waiting[0].value | {"id": waiting[0].id}) if waiting else None

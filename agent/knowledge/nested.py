"""Runs a graph from inside a tool of the agent's own graph."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph._internal._constants import CONFIG_KEY_DURABILITY
from langgraph.constants import TAG_NOSTREAM
from langgraph.graph.state import CompiledStateGraph


async def run_nested(graph: CompiledStateGraph[Any, Any, Any, Any], state: object, context: object) -> Any:
    """The final state. Tokens are not streamed to people, because a draft has not been checked yet."""
    config: RunnableConfig = {
        "tags": [TAG_NOSTREAM],
        "recursion_limit": 50,
        # With no checkpointer, a graph crashes on an inherited `sync`, and warns if given `durability=`.
        "configurable": {CONFIG_KEY_DURABILITY: "exit"},
    }
    return await graph.ainvoke(state, config, context=context)

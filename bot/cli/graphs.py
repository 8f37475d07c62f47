"""The real graphs, drawn."""

from agent.changes.graph import change_graph
from agent.graph import Agent
from agent.knowledge.self_rag import self_rag_graph
from agent.knowledge.writeups import writeup_graph
from agent.llm.models import ModelSettings
from agent.llm.tool_support import ToolSupport


def mermaid() -> str:
    graphs = {
        "The agent": Agent(None, ModelSettings(), ToolSupport()).graph.get_graph(),
        "A change": change_graph().compile().get_graph(),
        "Self-RAG": self_rag_graph().get_graph(),
        "A write-up": writeup_graph().get_graph(),
    }
    return "\n".join(
        f"### {name}\n\n```mermaid\n{graph.draw_mermaid(with_styles=False)}```\n"
        for name, graph in graphs.items()
    )

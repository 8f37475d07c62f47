"""Tool calls through the endpoint's own `tools` parameter."""

from langchain_core.messages import AIMessage, SystemMessage

from agent.llm.chat_model import ChatModel
from agent.llm.protocols.base import Prompt
from agent.prompts import prompt as load_prompt


async def generate_step(model: ChatModel, prompt: Prompt) -> AIMessage:
    return await model.generate_reply(
        [SystemMessage(f"{load_prompt('system')}\n\n{prompt.situation}"), *prompt.messages],
        tools=[{"type": "function", "function": function} for function in prompt.functions],
        on_text=prompt.start_draft(str),
    )

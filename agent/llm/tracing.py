"""Reports a model request to LangChain's callbacks, so that a LangSmith trace shows it as an LLM run."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables.config import ensure_config, get_async_callback_manager_for_config


async def trace_request(
    send_request: Callable[[], Awaitable[AIMessage]],
    model_name: str,
    messages: Sequence[AnyMessage],
    parameters: dict[str, Any],
) -> AIMessage:
    manager = get_async_callback_manager_for_config(ensure_config())
    if not manager.handlers:
        return await send_request()
    manager.add_metadata(
        {"ls_provider": "openai", "ls_model_name": model_name, "ls_model_type": "chat"}, inherit=False
    )
    (run,) = await manager.on_chat_model_start(
        {"name": "ChatModel"}, [list(messages)], invocation_params={"model": model_name, **parameters}
    )
    try:
        reply = await send_request()
    except BaseException as error:
        await run.on_llm_error(error)
        raise
    await run.on_llm_end(LLMResult(generations=[[ChatGeneration(message=reply)]]))
    return reply

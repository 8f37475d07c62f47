"""CPU time of one streamed model request, in kubehand's client and in `ChatOpenAI.astream`.

Run `python -m benchmarks.streaming`. The server is another process, so its CPU time is not counted.
"""

import asyncio
import json
import multiprocessing
import socket
import statistics
import time

from aiohttp import web
from langchain_core.messages import HumanMessage
from langchain_openai import ChatOpenAI

from agent.graph import Agent
from agent.llm.config import ModelSettings
from agent.llm.models import open_models
from agent.llm.tool_support import ToolSupport

# The chunk count of a reply, and the number of requests to measure.
WORKLOADS = ((1, 200), (16_000, 3))


def encode_chunk(delta, finish_reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}
    return f"data: {json.dumps(chunk)}\n\n".encode()


def run_server(listener):
    async def stream_reply(request):
        chunk_count = int((await request.json())["messages"][0]["content"])
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for _ in range(chunk_count):
            await response.write(encode_chunk({"role": "assistant", "content": "word "}))
        await response.write_eof(encode_chunk({}, "stop") + b"data: [DONE]\n\n")
        return response

    app = web.Application()
    app.router.add_post("/v1/chat/completions", stream_reply)
    web.run_app(app, sock=listener, print=None)


async def measure_request(send_request, chunk_count, request_count):
    """Return the median CPU time of a request and the longest delay of the event loop, in milliseconds."""
    cpu_times, delays = [], [0]

    async def record_delays():
        while True:
            start = time.perf_counter()
            await asyncio.sleep(0.005)
            delays.append(time.perf_counter() - start - 0.005)

    await send_request([HumanMessage("1")])
    task = asyncio.create_task(record_delays())
    for _ in range(request_count):
        start = time.process_time()
        await send_request([HumanMessage(str(chunk_count))])
        cpu_times.append(time.process_time() - start)
    task.cancel()
    return 1000 * statistics.median(cpu_times), 1000 * max(delays)


async def compare_clients(url):
    tools = [tool.schema for tool in Agent(None, ModelSettings(), ToolSupport()).tools.values()]
    chat_openai = ChatOpenAI(model="m", base_url=url, api_key="none", use_responses_api=False)

    async def send_with_langchain(messages):
        return [chunk.text async for chunk in chat_openai.astream(messages, tools=tools)]

    async with open_models(ModelSettings(), "none", url) as models:

        async def send_with_kubehand(messages):
            return await models.call(
                lambda model: model.generate_reply(messages, tools=tools, on_text=[].append)
            )

        for name, send_request in (("kubehand", send_with_kubehand), ("ChatOpenAI", send_with_langchain)):
            for chunk_count, request_count in WORKLOADS:
                cpu_ms, delay_ms = await measure_request(send_request, chunk_count, request_count)
                print(
                    f"{name:10} {chunk_count:6} chunks: {cpu_ms:8.2f} ms CPU, longest loop delay {delay_ms:.0f} ms"
                )


if __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = multiprocessing.get_context("fork").Process(target=run_server, args=[listener], daemon=True)
        server.start()
        asyncio.run(compare_clients(f"http://127.0.0.1:{listener.getsockname()[1]}/v1"))

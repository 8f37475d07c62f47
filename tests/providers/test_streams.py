"""Timeouts count silence, and a stream that ends early is never taken for a whole reply."""

import asyncio
from dataclasses import replace

import pytest
from aiohttp import web
from langchain_core.messages import HumanMessage

from agent.llm.models import ModelUnavailable, without_thinking
from bot.settings import Config
from tests.providers.chat_servers import build_chunk
from tests.providers.provider_server import encode_event
from tests.providers.raw_server import DISCONNECT, FINISH, build_text_chunk

MESSAGES = [HumanMessage("hello")]
HANG_SECONDS = 3600
ACTIVE_CHUNKS = {
    "text": build_text_chunk("word "),
    "reasoning_content": build_chunk({"reasoning_content": "hm "}),
    "reasoning": build_chunk({"reasoning": "hm "}),
    "arguments": build_chunk({"tool_calls": [{"index": 0, "function": {"arguments": " "}}]}),
}


async def test_stream_that_is_healthy_for_a_minute_is_not_cut_under_default_settings(team):
    team.model.script("More words. " * 207 + "The end.")
    team.model.chunk_delay = 1  # The answer has 63 chunks.
    await team.start(with_model=True)

    question = await team.chat.say("tell me a story")

    await team.sees(question.thread, "The end.", timeout=150)
    assert len(team.model.requests) == 1


def test_default_turn_limit_leaves_time_for_the_primary_and_the_fallback_to_start():
    config = Config()
    assert config.limits.turn_seconds > 2 * (config.model.timeout_seconds + config.model.idle_timeout_seconds)


@pytest.mark.parametrize("chunk", ACTIVE_CHUNKS.values(), ids=ACTIVE_CHUNKS)
async def test_activity_resets_the_timeouts_and_prevents_preemption(server, connect_models, chunk):
    models = await connect_models(server.url, timeoutSeconds=1, giveWaySeconds=1)
    models = replace(models, give_way=lambda: asyncio.sleep(0))
    server.script([*[chunk, 0.1] * 15, build_text_chunk("The end."), FINISH])

    assert (await models.complete("system", "user")).endswith("The end.")


async def test_preemption_is_withdrawn_if_the_model_resumes_before_a_command_arrives(server, connect_models):
    models = await connect_models(server.url, giveWaySeconds=0.5)
    has_text = asyncio.Event()
    models = replace(models, give_way=has_text.wait)
    server.script([0.8, build_text_chunk("One "), 0.1, build_text_chunk("two."), FINISH])

    reply = await models.call(lambda model: model.generate_reply(MESSAGES, on_text=lambda _: has_text.set()))

    assert reply.content == "One two."


async def test_stalled_stream_is_preempted_by_a_command(server, connect_models):
    models = replace(await connect_models(server.url, giveWaySeconds=0.1), give_way=lambda: asyncio.sleep(0))
    server.script([build_text_chunk("One"), HANG_SECONDS])
    with pytest.raises(ModelUnavailable, match="a command was waiting"):
        await models.complete("system", "user")


async def test_keep_alives_and_empty_chunks_do_not_extend_the_first_token_timeout(server, connect_models):
    models = await connect_models(server.url, timeoutSeconds=0.5)
    server.script([b": keep-alive\n\n", build_chunk({"role": "assistant", "content": ""}), 0.05] * 100)
    with pytest.raises(ModelUnavailable, match=r"no reply within 0\.5 s"):
        await models.complete("system", "user")


async def test_idle_timeout_starts_at_the_first_token(server, connect_models):
    models = await connect_models(server.url, idleTimeoutSeconds=0.2)
    pieces = []
    server.script([build_chunk({"role": "assistant"}), 0.6, build_text_chunk("One"), HANG_SECONDS])
    with pytest.raises(ModelUnavailable, match=r"stalled for 0\.2 s"):
        await models.call(lambda model: model.generate_reply(MESSAGES, on_text=pieces.append))
    assert pieces == ["One"]


async def test_hidden_reasoning_is_not_subject_to_the_idle_timeout(server, connect_models):
    models = await connect_models(server.url, api="responses", idleTimeoutSeconds=0.2)
    output = [{"type": "message", "content": [{"type": "output_text", "text": "Yes."}]}]
    reasoning_start = {"type": "response.output_item.added", "output_index": 0, "item": {"type": "reasoning"}}
    server.script([reasoning_start, 0.6, {"type": "response.completed", "response": {"output": output}}])

    assert await models.complete("system", "user") == "Yes."


@pytest.mark.parametrize("ending", [[], ["[DONE]"], [0.1, DISCONNECT], [b'data: {"choi']])
@pytest.mark.parametrize(
    ("api", "event"),
    [
        ("chat", build_text_chunk("Unless")),
        ("responses", {"type": "response.output_text.delta", "delta": "Unless"}),
    ],
)
async def test_stream_with_no_finish_event_is_truncated(server, connect_models, api, event, ending):
    server.script([event, *ending])

    reply = await (await connect_models(server.url, api=api, retries=1)).primary.generate_reply(MESSAGES)

    assert (reply.content, reply.response_metadata["truncated"]) == ("Unless", True)


async def test_finished_reply_is_kept_when_the_connection_stays_open(server, connect_models):
    server.script([build_text_chunk("Yes."), FINISH, "[DONE]", HANG_SECONDS])
    assert await (await connect_models(server.url)).complete("system", "user") == "Yes."


async def test_complete_marks_truncated_text_and_rejects_a_reply_with_none(server, connect_models):
    models = await connect_models(server.url)
    server.script(*([build_text_chunk(text), build_chunk({}, "length")] for text in ("Unless", "<think>Hm")))

    assert await models.complete("system", "user") == (
        "Unless …\n\n(The model was cut off here, so this text is incomplete.)"
    )
    with pytest.raises(ModelUnavailable, match="cut off before any text"):
        await models.complete("system", "user")


async def test_events_are_reassembled_across_network_reads(server, connect_models):
    data = (encode_event(build_text_chunk("结账")) + encode_event(FINISH)).replace(b"\n", b"\r\n")
    server.script([step for index in range(0, len(data), 2) for step in (data[index : index + 2], 0.001)])
    assert await (await connect_models(server.url)).complete("system", "user") == "结账"


async def test_long_stream_delivers_each_piece_once(server, connect_models):
    expected_pieces, pieces = [f"{number} " for number in range(16_000)], []
    server.script([*map(build_text_chunk, expected_pieces), FINISH])

    reply = await (await connect_models(server.url)).primary.generate_reply(MESSAGES, on_text=pieces.append)

    assert pieces == expected_pieces and reply.content == "".join(expected_pieces)


async def test_gateway_may_answer_a_streamed_request_with_one_document(server, connect_models):
    server.script(web.json_response({"choices": [{"message": {"content": "Yes."}}]}))
    assert await (await connect_models(server.url)).complete("system", "user") == "Yes."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<think>a</think> b", "b"),
        ("a</think>b", "b"),
        ("b <think>a", "b"),
        (" b ", "b"),
        ("<think>" * 9, ""),
    ],
)
def test_thinking_is_removed(text, expected):
    assert without_thinking(text) == expected

"""The variants of a reply that servers send: finish reasons, event framing, usage and call fragments."""

import json

import pytest
from aiohttp import web
from langchain_core.messages import HumanMessage

from agent.llm.models import ModelUnavailable
from tests.providers.chat_servers import build_chunk, build_usage
from tests.providers.provider_server import INPUT_TOKENS, OUTPUT_TOKENS, encode_event
from tests.providers.raw_server import FINISH, build_error_response, build_text_chunk

MESSAGES = [HumanMessage("hello")]


@pytest.fixture
def generate_reply(server, connect_models):
    async def generate(*replies, **settings):
        server.script(*replies)
        models = await connect_models(server.url, **settings)
        return await models.call(lambda model: model.generate_reply(MESSAGES))

    return generate


def build_call_chunk(name, arguments, **fields):
    return build_chunk({"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]})


@pytest.mark.parametrize(
    ("finish_reason", "is_truncated"),
    [
        *((reason, False) for reason in ("stop", "STOP", "eos_token", "end_turn", "function_call")),
        ("abort", True),
        ("repetition", True),
        ("sensitive", True),
        ("model_context_window_exceeded", True),
        ("MAX_TOKENS", True),
        ("function_call_filter: MALFORMED_FUNCTION_CALL", True),
    ],
)
async def test_only_a_normal_finish_reason_completes_a_reply(generate_reply, finish_reason, is_truncated):
    reply = await generate_reply([build_text_chunk("Unless"), build_chunk({}, finish_reason), "[DONE]"])
    assert reply.response_metadata["truncated"] == is_truncated


@pytest.mark.parametrize(("ending", "is_truncated"), [([FINISH], False), ([], True)])
async def test_null_as_a_string_is_no_finish_reason(generate_reply, ending, is_truncated):
    reply = await generate_reply([build_chunk({"content": "Yes."}, "null"), *ending])
    assert reply.response_metadata["truncated"] == is_truncated


@pytest.mark.parametrize(
    ("events", "expected_reason"),
    [
        ([], "ended with no reply"),
        ([build_chunk({"role": "assistant"}), "[DONE]"], "ended with no reply"),
        ([b'{"code": 1001, "message": "Quota is used up"}'], "Quota is used up"),
        ([b'error: {"code": 400, "message": "Context is full"}\n\n', "[DONE]"], "HTTP 400 Context is full"),
        ([build_chunk({}, "function_call_filter: MALFORMED_FUNCTION_CALL")], "MALFORMED_FUNCTION_CALL"),
    ],
)
async def test_failure_with_no_output_names_its_reason_and_reaches_the_fallback(
    generate_reply, events, expected_reason
):
    assert (await generate_reply(events, fallback="spare")).content == "Noted."
    with pytest.raises(ModelUnavailable, match=expected_reason):
        await generate_reply(events)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"\xef\xbb\xbf" + encode_event(build_text_chunk("No")), "No."),
        (b'data: {"choices":\r\n: comment\r\ndata: [{"delta": {"content": "No"}}]}\r\n\r\n', "No."),
        (b'data:{"choices": [{"delta": {"content": "No"}}], "timings": {"rate": NaN}}\n', "No."),
        (b'data: {"choices": [{"delta": {"content": "No\\ud83d"}}]}\n\n', "No?."),
        (b'data: {"choices": [{"delta": {"content": "No\xe7"}}]}\n\n', "No\ufffd."),
        (encode_event(build_text_chunk("x" * 2_000_000)), "x" * 2_000_000 + "."),
    ],
    ids=["byte order mark", "multiline data", "NaN", "lone surrogate", "invalid UTF-8", "long line"],
)
async def test_event_is_decoded(generate_reply, data, expected):
    reply = await generate_reply([data[:1], 0.01, data[1:], build_text_chunk("."), FINISH])
    assert reply.content == expected


async def test_undecodable_event_is_not_skipped(generate_reply):
    with pytest.raises(ModelUnavailable, match="not in the OpenAI API's format"):
        await generate_reply([build_text_chunk("Do "), b'data: {"not\n\n', build_text_chunk("it."), FINISH])


@pytest.mark.parametrize("delta", [None, {"role": "assistant", "content": ""}])
async def test_document_with_an_empty_delta_keeps_its_message(generate_reply, delta):
    choice = {"delta": delta, "message": {"content": "Yes."}, "finish_reason": "stop"}
    assert (await generate_reply(web.json_response({"choices": [choice]}), stream=False)).content == "Yes."


async def test_cumulative_message_in_a_stream_is_not_repeated(generate_reply):
    choices = [
        {"delta": {"content": ""}, "message": {"content": ""}},
        {"delta": {"content": "Yes."}, "message": {"content": "Yes."}},
        {"delta": {"content": ""}, "message": {"content": "Yes."}, "finish_reason": "stop"},
    ]
    assert (await generate_reply([{"choices": [choice]} for choice in choices])).content == "Yes."


@pytest.mark.parametrize("fields", [{}, {"index": 0}, {"index": 0, "id": ""}])
async def test_calls_with_no_id_are_separated_by_their_arguments(generate_reply, fields):
    fragments = [("get", '{"a":'), ("get", '{"b": 1}'), ("get", "}"), ("get", ""), ("get", '{"c": 2}')]
    chunks = [build_call_chunk(*fragment, **fields) for fragment in (*fragments, ("list", ""))]

    reply = await generate_reply([*chunks, FINISH])

    assert [(call["name"], call["args"]) for call in reply.tool_calls] == [
        ("get", {"a": {"b": 1}}),
        ("get", {"c": 2}),
        ("list", {}),
    ]


async def test_usage_inside_the_choice_is_counted(generate_reply):
    finish = {"choices": [{"delta": {}, "finish_reason": "stop", "usage": build_usage()}]}
    reply = await generate_reply([build_text_chunk("Yes."), finish])
    assert reply.usage_metadata["total_tokens"] == INPUT_TOKENS + OUTPUT_TOKENS


@pytest.mark.parametrize(
    ("api", "events"),
    [
        ("chat", [build_chunk({"content": "One"}, usage=build_usage()), {"error": {"message": "Busy"}}]),
        ("chat", [build_chunk({}, "length", usage=build_usage())]),
        (
            "responses",
            [
                {
                    "type": "response.failed",
                    "response": {"usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}},
                }
            ],
        ),
    ],
)
async def test_tokens_of_a_failed_reply_are_counted(server, connect_models, api, events):
    models = await connect_models(server.url, api=api)
    server.script(events)
    with pytest.raises(ModelUnavailable):
        await models.complete("system", "user")
    assert (models.usage.input_tokens, models.usage.output_tokens) == (INPUT_TOKENS, OUTPUT_TOKENS)


@pytest.mark.parametrize(
    "reason",
    [
        "Your organization must be verified to stream this model.",
        "Unsupported value: 'stream' does not support true with this model.",
        "This model doesn't support tool use in streaming mode.",
    ],
)
async def test_refused_streaming_is_disabled_and_remembered(server, connect_models, reason):
    models = await connect_models(server.url)
    server.script(build_error_response(400, reason))

    for _ in range(2):
        assert await models.complete("system", "user") == "Noted."

    assert [body["stream"] for body in server.bodies] == [True, False, False]
    assert "stream_options" not in json.dumps(server.bodies[1:])


@pytest.mark.parametrize("reason", ["unknown stream error", "upstream does not support this"])
async def test_server_error_does_not_disable_streaming(generate_reply, server, reason):
    await generate_reply(build_error_response(500, reason, **{"Retry-After": "0"}), retries=1)
    assert [body["stream"] for body in server.bodies] == [True, True]

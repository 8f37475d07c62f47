"""Each provider accepts any history: calls made by code, by an earlier release or by another provider."""

import json

import pytest
from aiohttp import web
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from agent.history import own_call
from agent.llm.errors import ModelRequestError
from tests.providers.chat_servers import DeepSeekServer, GeminiServer, build_chunk
from tests.providers.provider_server import INPUT_TOKENS, OUTPUT_TOKENS
from tests.providers.raw_server import FINISH, build_error_response, build_text_chunk
from tests.providers.responses_server import CHAT_REFUSAL, ResponsesServer
from tests.support.model import Call, Reply, call

TOOLS = [{"type": "function", "function": {"name": "get", "description": "Read.", "parameters": {}}}]
QUESTION = HumanMessage("why is checkout slow?")
TWO_CALLS = Reply("Reading.", [call("get", kind="pods"), call("get", kind="节点")])


def append_results(reply):
    return [reply, *(ToolMessage("ready", tool_call_id=call["id"]) for call in reply.tool_calls)]


def build_own_step(key):
    return append_results(own_call("get", {"kind": key}, key))


def get_history(request):
    return request.get("messages") or request["input"]


async def test_history_with_unsigned_calls_is_accepted_and_refusals_do_not_repeat(
    provider, stream, connect_models
):
    models = await connect_models(provider.url, stream=stream)
    stored_call = AIMessage(
        "", tool_calls=[{"name": "get", "args": {}, "id": "call_from_an_earlier_release"}]
    )
    messages = [SystemMessage("Help."), QUESTION, *build_own_step("a"), QUESTION, AIMessage("One moment.")]
    messages += [*append_results(stored_call), *build_own_step("b"), *build_own_step("c")]
    provider.script(TWO_CALLS, "Both are ready.")

    reply = await models.call(lambda model: model.generate_reply(messages, tools=TOOLS))
    refusal_count = len(provider.refusals)
    messages += append_results(reply)
    answer = await models.call(lambda model: model.generate_reply(messages, tools=TOOLS))

    assert [call["args"] for call in reply.tool_calls] == [{"kind": "pods"}, {"kind": "节点"}]
    assert (reply.content, answer.content) == ("Reading.", "Both are ready.")
    assert json.loads(json.dumps(reply.additional_kwargs)) == reply.additional_kwargs
    assert len(provider.refusals) == refusal_count > 0
    first_history, second_history = map(get_history, provider.requests)
    assert json.dumps(second_history).startswith(json.dumps(first_history)[:-1])
    usage = models.usage
    assert (usage.model_calls, usage.input_tokens, usage.output_tokens) == (
        2,
        2 * INPUT_TOKENS,
        2 * OUTPUT_TOKENS,
    )


@pytest.mark.parametrize(
    ("server_class", "expected_state"),
    [(ResponsesServer, "gAAAA1"), (GeminiServer, "c2lnbmF0dXJl"), (DeepSeekServer, "Consider step")],
)
async def test_state_returns_to_its_model_and_to_no_other(
    server_class, expected_state, provider, connect_models
):
    async with server_class() as author:
        model = (await connect_models(author.url)).primary
        author.script(TWO_CALLS)
        messages = [QUESTION, *append_results(await model.generate_reply([QUESTION], tools=TOOLS))]
        await model.generate_reply(messages, tools=TOOLS)
    other_model = (await connect_models(provider.url)).primary

    reply = await other_model.generate_reply(messages, tools=TOOLS)

    assert reply.content == "Noted."
    assert expected_state in json.dumps(author.requests[-1])
    assert expected_state not in json.dumps(provider.requests)


async def test_edited_reply_is_accepted_at_the_first_attempt(provider, connect_models):
    model = (await connect_models(provider.url)).primary
    provider.script(TWO_CALLS)
    reply = await model.generate_reply([QUESTION], tools=TOOLS)
    first_call, second_call = reply.tool_calls
    refusal_count = len(provider.refusals)

    for update in (
        {"content": ""},
        {"content": "Masked."},
        {"tool_calls": [second_call]},
        {"tool_calls": [first_call | {"id": "abcdef123"}, second_call]},
    ):
        messages = [QUESTION, *append_results(reply.model_copy(update=update))]
        assert (await model.generate_reply(messages, tools=TOOLS)).content == "Noted."
    assert len(provider.refusals) == refusal_count


@pytest.mark.parametrize("finish_reason", ["length", "content_filter"])
async def test_truncated_reply_is_marked_and_its_arguments_are_not_completed(
    provider, stream, finish_reason, connect_models
):
    model = (await connect_models(provider.url, stream=stream)).primary
    cut_calls = [Call("get", '{"name":"checkout","replicas":1'), Call("get", "")]
    provider.script(Reply("It is safe, unless", cut_calls, finish_reason), Reply("It is safe.", cut_calls))

    truncated = await model.generate_reply([QUESTION], tools=TOOLS)
    finished = await model.generate_reply([QUESTION], tools=TOOLS)

    assert truncated.response_metadata["truncated"] and not finished.response_metadata["truncated"]
    assert (truncated.tool_calls, len(truncated.invalid_tool_calls)) == ([], 2)
    assert [call["args"] for call in finished.tool_calls] == [{}]
    assert [call["args"] for call in finished.invalid_tool_calls] == [cut_calls[0].arguments]


async def test_own_calls_become_text_where_the_placeholder_signature_is_refused(connect_models):
    async with GeminiServer() as gemini:
        gemini.accepts_placeholder = False
        model = (await connect_models(gemini.url)).primary
        gemini.script(TWO_CALLS)
        messages = [QUESTION, *build_own_step("a")]
        messages += append_results(await model.generate_reply(messages, tools=TOOLS))
        await model.generate_reply(messages, tools=TOOLS)

    history = gemini.requests[-1]["messages"]
    assert [message["role"] for message in history] == ["user", "user", "assistant", "tool", "tool"]
    assert history[1]["content"] == 'Result of get {"kind": "a"}:\nready'


async def test_reasoning_that_the_provider_cannot_decrypt_is_discarded(connect_models):
    async with ResponsesServer() as openai:
        model = (await connect_models(openai.url)).primary
        messages = [QUESTION, await model.generate_reply([QUESTION]), QUESTION]
        openai.encrypted_contents.clear()
        reply = await model.generate_reply(messages)
        await model.generate_reply([QUESTION, reply, QUESTION])

    assert openai.requests[1]["input"][1] == {"role": "assistant", "content": "Noted."}
    assert openai.requests[2]["input"][1]["type"] == "reasoning"


async def test_chat_settings_are_converted_for_the_responses_api(connect_models):
    async with ResponsesServer() as openai:
        models = await connect_models(
            openai.url, api="responses", temperature=0, extraBody={"reasoning_effort": "low"}
        )
        await models.primary.generate_reply([QUESTION], response_schema={"type": "object"}, max_tokens=50)

    (request,) = openai.requests
    assert (request["reasoning"], request["max_output_tokens"]) == ({"effort": "low"}, 50)
    assert request["text"]["format"]["schema"] == {"type": "object"}
    assert openai.refusals == ["Unsupported parameter: 'temperature'."]


async def test_gateway_without_the_responses_api_gets_reasoning_disabled(server, connect_models):
    server.script(build_error_response(400, CHAT_REFUSAL), web.Response(status=404))

    await (await connect_models(server.url)).primary.generate_reply([QUESTION], tools=TOOLS)

    assert [request.path for request in server.requests][1:] == ["/v1/responses", "/v1/chat/completions"]
    assert server.bodies[-1]["reasoning_effort"] == "none"


async def test_api_setting_prevents_the_switch(server, connect_models):
    server.script(build_error_response(400, CHAT_REFUSAL))
    with pytest.raises(ModelRequestError, match="use /v1/responses"):
        await (await connect_models(server.url, api="chat")).primary.generate_reply([QUESTION], tools=TOOLS)


async def test_adaptation_that_does_not_help_is_not_remembered(server, connect_models):
    model = (await connect_models(server.url)).primary
    server.script(web.Response(status=404, text="no route"), web.Response(status=404))

    with pytest.raises(ModelRequestError, match="no route"):
        await model.generate_reply([QUESTION])
    await model.generate_reply([QUESTION])

    assert server.requests[-1].path == "/v1/chat/completions"


async def test_ordinary_server_gets_the_plain_form_in_one_request(model, connect_models):
    chat_model = (await connect_models(model.url)).primary
    step = build_own_step("a")
    call_id, schema = step[0].tool_calls[0]["id"], {"anyOf": [{"type": "object"}]}

    await chat_model.generate_reply([QUESTION, *step, QUESTION], response_schema=schema, max_tokens=9)

    (request,) = model.requests
    function = {"name": "get", "arguments": '{"kind": "a"}'}
    assert request["messages"][1:] == [
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": call_id, "type": "function", "function": function}],
        },
        {"role": "tool", "content": "ready", "tool_call_id": call_id},
        {"role": "user", "content": QUESTION.content},
    ]
    assert request["response_format"] == {
        "type": "json_schema",
        "json_schema": {"name": "reply", "schema": schema},
    }
    assert request["max_tokens"] == 9


async def test_gateway_reasoning_blocks_are_joined_and_returned(server, connect_models):
    model = (await connect_models(server.url)).primary
    encrypted = {"type": "reasoning.encrypted", "index": 1, "data": "opaque"}
    text_block = {"type": "reasoning.text", "index": 0}
    details = [
        text_block | {"text": "Let me "},
        text_block | {"text": "see.", "signature": "c2ln"},
        encrypted,
    ]
    server.script(
        [*(build_chunk({"reasoning_details": [d]}) for d in details), build_text_chunk("Yes."), FINISH]
    )

    await model.generate_reply([QUESTION, await model.generate_reply([QUESTION]), QUESTION])

    expected = [text_block | {"text": "Let me see.", "signature": "c2ln"}, encrypted]
    assert server.bodies[-1]["messages"][1]["reasoning_details"] == expected


async def test_credential_in_reasoning_is_masked_before_it_is_stored(server, connect_models):
    server.script([build_chunk({"reasoning_content": "It has password=Zx81-horse-Qw77 set."}), FINISH])

    reply = await (await connect_models(server.url)).primary.generate_reply([QUESTION])

    stored = json.dumps(reply.additional_kwargs)
    assert "It has password=" in stored and "Zx81" not in stored

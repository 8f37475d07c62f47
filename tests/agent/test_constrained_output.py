"""Finding out that a model has no native tool calls, and driving it with a JSON schema instead."""

import json

import jsonschema
import pytest
from aiohttp import web

from tests.support.model import ModelServer, Reply, call

SCALE = {"scale": {"name": "checkout", "replicas": 3}}


class LocalServer(ModelServer):
    """A server whose model makes no tool calls. A reply that the request's schema forbids fails the test."""

    properties = None
    """What llama.cpp serves at `/props`."""
    tools_refusal = ""
    schema_refusal = ""

    def _routes(self):
        return [
            web.post("/v1/chat/completions", self._check_request),
            web.get("/props", self._get_properties),
        ]

    async def _get_properties(self, _request):
        return web.json_response(self.properties) if self.properties else web.Response(status=404)

    async def _check_request(self, request):
        body = await request.json()
        refusal = self.tools_refusal if "tools" in body else self.schema_refusal * ("response_format" in body)
        if refusal:
            return web.json_response({"error": {"message": refusal}}, status=400)
        if "response_format" in body and self.replies and isinstance(self.replies[0], dict | list):
            if not is_allowed(body, self.replies[0]):
                self.refused.append(self.replies[0])
            self.replies[0] = json.dumps(self.replies[0])
        return await self._complete(request)


def is_allowed(request, reply):
    return jsonschema.Draft202012Validator(request["response_format"]["json_schema"]["schema"]).is_valid(
        reply
    )


def get_protocols(server):
    return [
        "native" if "tools" in r else "schema" if "response_format" in r else "text" for r in server.requests
    ]


@pytest.fixture
async def model():
    async with LocalServer() as server:
        yield server
    assert server.refused == []


@pytest.fixture
async def checkout(kube):
    resources = {"requests": {"cpu": "10m"}, "limits": {"memory": "128Mi"}}
    await kube.deploy("checkout", env={"VERBOSITY": "info"}, resources=resources)


async def test_llama_cpp_says_that_it_parses_no_call_so_no_request_is_wasted(desk, checkout):
    desk.model.properties = {"chat_template_caps": {"supports_tools": True, "supports_tool_calls": False}}
    desk.use_model(SCALE, {"answer": "It logs at info."})

    assert "+   replicas: 3" in await desk.say("we need three of checkout")
    reply = await desk.say("how much does checkout log?")

    assert reply.startswith("It logs at info.") and "VERBOSITY=info" in reply
    assert get_protocols(desk.model) == ["schema", "schema"]
    first, second = (request["messages"] for request in desk.model.requests)
    assert second[: len(first)] == first
    assert [message["role"] for message in second] == ["system", "user", "assistant", "user"]


async def test_prose_in_place_of_a_call_is_probed_once_and_remembered_across_restarts(desk, checkout):
    desk.use_model("Apply this patch: ...", "I have no tools.", SCALE, SCALE)

    assert "+   replicas: 3" in await desk.say("we need three of checkout")
    await desk.bot.stop()
    desk.session = None
    assert "+   replicas: 3" in await desk.say("we still need three of checkout")

    assert get_protocols(desk.model) == ["native", "native", "schema", "schema"]


async def test_a_model_that_passes_the_probe_keeps_its_native_tools_and_its_prose(desk, checkout):
    desk.use_model("To how many?", call("get_status", name="checkout"), "To how many, again?")

    assert await desk.say("raise the replicas of checkout") == "To how many?"
    assert await desk.say("raise them") == "To how many, again?"
    assert get_protocols(desk.model) == ["native"] * 3


async def test_a_server_that_refuses_tools_gets_a_schema_and_one_that_refuses_both_gets_text(desk, checkout):
    desk.model.tools_refusal = "registry.ollama.ai/library/gemma:2b does not support tools"
    text_call = '<tool_call>{"name": "restart", "arguments": {"name": "checkout"}}</tool_call>'
    desk.use_model(SCALE, text_call)

    assert "+   replicas: 3" in await desk.say("we need three of checkout")
    desk.model.schema_refusal = "response_format of type json_schema is not supported"
    assert "restartedAt" in await desk.say("can you bounce checkout?")

    assert get_protocols(desk.model) == ["schema", "text"]


async def test_the_setting_overrides_what_the_server_says(desk):
    desk.model.properties = {"chat_template_caps": {"supports_tool_calls": False}}
    desk.use_model(toolCalls="native")

    await desk.say("restart whatever is stuck")

    assert get_protocols(desk.model) == ["native"]


def build_call(tool, **arguments):
    return {tool: {"name": "checkout", **arguments}}


@pytest.mark.parametrize(
    ("message", "allowed", "forbidden"),
    [
        ("should we run 3 of checkout?", {"answer": "No."}, SCALE),
        ("checkout is down", {"answer": "It is ready."}, build_call("restart")),
        ("checkout 再加两个副本", SCALE, build_call("scale", replicas=2)),
        ("we need three of checkout", SCALE, {"scale": {"name": "billing", "replicas": 3}}),
        ("ship 1.1 to checkout", build_call("set_image", image="1.1"), build_call("set_image", image="2027")),
        ("stop checkout, see ticket 4521", build_call("scale", replicas=0), build_call("restart")),
        ("take checkout to 5: traffic is up", build_call("scale", replicas=5), SCALE),
        ("please restart checkout and let it settle", build_call("restart"), SCALE),
        (
            "please remove VERBOSITY from checkout",
            build_call("unset_env", key="VERBOSITY"),
            build_call("set_env", key="VERBOSITY", value="off"),
        ),
        (
            "checkout nears its memory cap on 8k uploads, give it another 64Mi",
            build_call("set_resources", resource="memory_limit", value="192Mi"),
            build_call("set_resources", resource="memory_limit", value="64Mi"),
        ),
        (
            "checkout has only 10m of cpu, it should be 40m",
            build_call("set_resources", resource="cpu_request", value="40m"),
            build_call("set_resources", resource="cpu_limit", value="40m"),
        ),
        ("stop checkout", build_call("scale", replicas=0), build_call("restart")),
        (
            "make checkout log at debug",
            build_call("set_env", key="VERBOSITY", value="debug"),
            build_call("set_env", key="LOG_LEVEL", value="debug"),
        ),
        (
            "give checkout half a gig of memory",
            build_call("set_resources", resource="memory_limit", value="512Mi"),
            build_call("set_resources", resource="cpu_request", value="5m"),
        ),
        ("bring checkout to 3 and restart it", [SCALE, build_call("restart")], SCALE),
    ],
)
async def test_the_schema_allows_only_what_the_request_supports(desk, checkout, message, allowed, forbidden):
    desk.use_model(allowed, toolCalls="schema")

    await desk.say(message)

    (request,) = desk.model.requests
    assert not is_allowed(request, forbidden)
    assert len(desk.changes) == ("answer" not in allowed)


async def test_a_claimed_change_is_asked_for_again_with_no_way_to_answer(desk, checkout):
    claim = {"answer": "I have scaled checkout to 3."}
    desk.use_model(claim, SCALE, toolCalls="schema")

    assert "+   replicas: 3" in await desk.say("we need three of checkout")
    assert not is_allowed(desk.model.requests[1], claim)


async def test_a_truncated_reply_is_marked_as_an_answer_and_refused_as_a_call(desk, checkout):
    desk.use_model(
        Reply('{"answer": "It is safe, unless', finish_reason="length"),
        Reply('{"scale": {"name": "checkout", "replicas": 1', finish_reason="length"),
        {"answer": "Please ask again."},
        toolCalls="schema",
    )

    assert (await desk.say("is checkout safe to delete?")).startswith("It is safe, unless …")
    assert "Please ask again." in await desk.say("we need 12 of checkout")
    assert desk.changes == []


async def test_a_runbook_question_takes_one_call_and_shows_its_passage(desk):
    desk.use_runbook("# Rotating keys\n\nKeep the previous key valid for 36 hours.\n")
    desk.use_model({"answer": "For 36 hours."}, toolCalls="schema")

    reply = await desk.say("how long do we keep the previous key?")

    assert "For 36 hours." in reply and "Keep the previous key valid" in reply and "page.md" in reply
    assert len(desk.model.requests) == 1


async def test_a_request_that_describes_its_workload_gets_the_names_to_choose_from(desk, checkout):
    desk.use_model(SCALE, toolCalls="schema")

    assert "+   replicas: 3" in await desk.say("把结算服务扩到 3 个")
    assert "Workloads: checkout" in desk.model.requests[0]["messages"][-1]["content"]


async def test_the_deny_list_covers_briefs_and_the_schema(desk, kube):
    await kube.deploy("checkout", env={"ORION_MODE": "orion-7"})
    desk.use_model({"answer": "Which value?"}, toolCalls="schema", denyPatterns=["(?i)orion"])

    await desk.say("change the mode of checkout")

    assert "orion" not in json.dumps(desk.model.requests).lower()


async def test_a_name_that_the_model_shortened_is_restored_from_the_evidence(desk, kube):
    await kube.deploy("checkout", env={"QUEUE": "orders-retry-eu1"})
    desk.use_model({"answer": "It is a read-only user of orders-eu1."}, toolCalls="schema")

    reply = await desk.say("which queue does checkout read?")

    assert reply.startswith("It is a read-only user of orders-retry-eu1.")

"""The ReAct loop against a scripted model: our limits and repairs, not a model's judgement."""

import json

from tests.support.bot import free_port
from tests.support.model import HANG, Call, call
from tests.support.waiting import eventually


async def test_a_named_workload_is_diagnosed_before_the_only_model_call(desk, kube):
    await kube.deploy("checkout")
    desk.use_model("<think>Let me see.</think>It is fine.")

    assert await desk.say("checkout怎么了？") == "It is fine."

    assert len(desk.model.requests) == desk.outcome.usage.model_calls == 1
    assert "deployment/checkout" in desk.results()[0] and desk.results()[0].startswith("<data>")


async def test_a_change_to_a_named_workload_takes_one_model_call(desk, kube):
    await kube.deploy("checkout")
    desk.use_model(call("patch_deployment", name="checkout", replicas=3, namespace=None))

    assert "+   replicas: 3" in await desk.say("we need three of checkout")
    assert len(desk.model.requests) == 1


async def test_the_prompt_and_tools_are_small_and_the_same_in_every_turn(desk):
    desk.use_model()
    await desk.say("hello")
    await desk.say("hello again")

    first, second = ((r["messages"][0], r["tools"]) for r in desk.model.requests)
    assert first == second
    assert len(json.dumps(first, separators=(",", ":"))) / 4.4 < 1800


async def test_a_thread_remembers_commands_and_what_became_of_their_changes(desk, kube):
    await kube.deploy("checkout")
    desk.use_model()
    await desk.say("scale checkout 2")
    assert desk.model.requests == []
    await desk.session.type("reject")

    await desk.say("what did I just ask for?")

    sent = json.dumps(desk.model.requests[0]["messages"])
    assert "scale checkout 2" in sent and "patch_deployment" in sent and "is rejected" in sent


async def test_bad_calls_go_back_to_the_model_for_repair(desk, kube):
    await kube.deploy("checkout", replicas=0, wait=False)
    bad = [
        Call("get", '{"kind": "pods"]'),
        call("get", name="x"),
        call("get", kind="pods", colour="red"),
        call("shell"),
    ]
    desk.use_model(
        bad,
        call(
            "get",
            kind="deploy",
            fields=[".spec.template.spec.containers[*].image", "spec.progressDeadlineSeconds"],
        ),
        "Done.",
    )

    assert await desk.say("which images do we run?") == "Done."

    *errors, images = desk.results()
    for expected in ("valid JSON", "kind: Field required", "colour", "`shell` is not available"):
        assert any(expected in error for error in errors)
    assert "lab.test/app:1.0" in images and "600" in images and "replicas" not in images


async def test_loops_repeats_and_output_are_capped(desk, kube):
    await kube.apply(
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "big"},
            "data": {"a": "word " * 50_000},
        }
    )
    desk.use_model(maxCalls=4, historyTokens=100_000)
    desk.model.otherwise = call("get", kind="configmap", name="big")

    assert "stopped after 4 steps" in await desk.say("read it all")

    first, second, third = desk.results()
    assert len(desk.model.requests) == 4
    assert len(first) < 10_200 and "were cut" in second and "twice" in third


async def test_lists_page_and_custom_resources_can_be_read(desk, kube):
    for number in range(55):
        metadata = {"name": f"c{number:02}", "labels": {"set": "many"}}
        await kube.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})

    def next_page(request):
        cursor = request["messages"][-1]["content"].split("cursor=")[1].split()[0]
        return call("get", kind="cm", selector="set=many", cursor=cursor)

    desk.use_model(call("get", kind="cm", selector="set=many"), next_page, "Done.")
    await desk.say("list the settings")
    first, second = desk.results()
    assert "c49" in first and "c50" not in first and "c54" in second and "kube-root" not in second

    group = f"{kube.namespace}.example.com"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    await kube.apply({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": f"widgets.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": {"plural": "widgets", "kind": "Widget"},
                 "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}]},
    })  # fmt: skip
    try:

        async def served():
            return "None found" in await desk.say(f"kubectl get widgets.{group}")

        await eventually(served)
        await kube.apply(
            {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": {"size": 7}}
        )
        assert "size: 7" in await desk.say(f"get widgets.{group} w")
    finally:
        await kube.delete("customresourcedefinition", f"widgets.{group}")


async def test_the_agent_asks_and_takes_free_text_or_is_interrupted_by_a_command(desk):
    question = call("ask_user", question="Which service?", options=["cart", "search"])
    desk.use_model(question, "Looking at billing.", question, "Fresh start.")

    assert await desk.say("it is slow") == "Which service?"
    assert await desk.say("neither, billing") == "Looking at billing."
    assert "neither, billing" in desk.results()[-1]

    await desk.say("and the other one")
    assert "Status" in await desk.say("status")
    assert await desk.say("never mind") == "Fresh start."


async def test_a_sentence_that_begins_with_a_command_word_goes_to_the_model(desk):
    desk.use_model()
    for sentence in (
        "restart loops are killing us",
        "status of the migration?",
        "restart failed",
        "get failing pods",
    ):
        assert await desk.say(sentence) == "Noted."


async def test_a_long_thread_is_summarised_but_never_for_a_command(desk):
    desk.use_model(historyTokens=500)
    desk.model.otherwise = lambda request: "Noted." if "tools" in request else "They talked about turnips."
    await desk.say("turnips " * 400)
    await desk.say("help")
    assert len(desk.model.requests) == 1

    await desk.say("go on")

    sent = json.dumps(desk.model.requests[-1]["messages"])
    assert "They talked about turnips." in sent and "turnips turnips" not in sent


async def test_failures_are_retried_and_then_go_to_the_fallback(desk):
    desk.use_model(500, 500, "From the spare.", retries=1, fallback="spare")

    assert await desk.say("hello") == "From the spare."
    assert [request["model"] for request in desk.model.requests] == ["scripted", "scripted", "spare"]


async def test_with_the_model_down_or_hung_a_question_gets_the_diagnosis_and_commands_work(desk, kube):
    await kube.deploy("checkout")
    desk.use_model(503, HANG, timeoutSeconds=3)

    for cause in ("HTTP 503", "no reply within 3 s"):
        reply = await desk.say("why is checkout slow?")
        assert "deployment/checkout" in reply and "healthy" in reply and cause in reply
    assert "Approval needed" in await desk.say("scale checkout 2")


async def test_an_unreachable_cluster_is_named_in_the_reply(desk, tmp_path):
    cluster = {"name": "gone", "cluster": {"server": f"http://127.0.0.1:{free_port()}"}}
    context = {"name": "gone", "context": {"cluster": "gone"}}
    (tmp_path / "gone").write_text(
        json.dumps({"clusters": [cluster], "contexts": [context], "current-context": "gone", "users": []})
    )
    desk.bot.env["KUBECONFIG"] = str(tmp_path / "gone")

    for text in ("scale checkout 2", "status", "why is checkout down?"):
        assert "API server did not answer" in await desk.say(text), text


async def test_a_model_without_tool_calls_uses_the_same_tools_as_text(desk, kube):
    await kube.deploy("checkout")
    desk.use_model(
        '<think>Hm.</think><tool_call>{"name": "get", "arguments": {"kind": "pods"}}</tool_call>'
        '<tool_call>{"name": "get", oops',
        '```json\n{"name": "patch_deployment", "arguments": {"name": "checkout", "replicas": 2}}\n```',
        toolCalls="text",
    )

    assert "+   replicas: 2" in await desk.say("double checkout")

    last = desk.model.requests[-1]
    assert "tools" not in last and "patch_deployment{name: string" in last["messages"][0]["content"]
    assert [message["role"] for message in last["messages"]] == ["system", *["user", "assistant"] * 2, "user"]
    assert "READY" in last["messages"][-1]["content"] and "valid JSON" in last["messages"][-1]["content"]


async def test_requests_hold_nothing_that_some_endpoints_refuse(desk):
    desk.use_model(extraBody={"enable_thinking": False})
    desk.bot.env["KUBEHAND_MODEL"] = "gpt-6-codex"
    await desk.say("hello")

    (request,) = desk.model.requests
    assert set(request) - {"stream", "stream_options"} == {"model", "messages", "tools", "enable_thinking"}
    assert not any(word in json.dumps(request["tools"]) for word in ("$ref", "anyOf"))

"""The flat change tools, the facts that come with a request, and the checks on what a model proposes."""

import json

import pytest

from tests.support.model import Call, Reply, call

RESOURCES = {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "128Mi"}}


@pytest.fixture
async def checkout(kube):
    data = {"waitlist": "on", "db_password": "Zq81kdLw93mxT", "routes.conf": "a /a\nb /b\n"}
    await kube.apply(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "features"}, "data": data}
    )
    await kube.deploy(
        "checkout",
        replicas=2,
        env={"VERBOSITY": "info", "TIMEOUT_MS": "5000"},
        resources=RESOURCES,
        envFrom=[{"configMapRef": {"name": "features"}}],
    )


@pytest.mark.parametrize(
    ("message", "tool_call", "expected_line"),
    [
        ("we need two more of checkout", call("scale", replicas=4), "+   replicas: 4"),
        ("ship 1.1 to checkout", call("set_image", image="1.1"), "image: lab.test/app:1.1"),
        ("make checkout log more", call("set_env", key="VERBOSITY", value="debug"), "value: debug"),
        ("let checkout wait 8 seconds", call("set_env", key="TIMEOUT_MS", value=8000), "value: '8000'"),
        ("drop VERBOSITY from checkout", call("unset_env", key="VERBOSITY"), "-         - name: VERBOSITY"),
        (
            "把 checkout 的内存上限翻倍",
            call("set_resources", resource="memory_limit", value="256Mi"),
            "256Mi",
        ),
        (
            "checkout needs more memory",
            call("set_resources", resource="memory_limit", value="192Mi"),
            "192Mi",
        ),
        (
            "checkout exits with 137, please raise its memory limit",
            call("set_resources", resource="memory_limit", value="256Mi"),
            "256Mi",
        ),
        ("shut down checkout, see ticket 4521", call("scale", replicas=0), "+   replicas: 0"),
        ("run checkout on Shanghai time", call("set_env", key="TZ", value="Asia/Shanghai"), "Asia/Shanghai"),
        (
            "point checkout at cache, on port 6379",
            call("set_env", key="CACHE", value="redis://cache:6379"),
            "redis://cache:6379",
        ),
        ("can you restart checkout?", call("restart"), "restartedAt"),
        ("close the waitlist", call("set_config_key", name="features", key="waitlist", value="off"), "'off'"),
    ],
)
async def test_a_flat_tool_yields_a_card_in_one_model_call(desk, checkout, message, tool_call, expected_line):
    desk.use_model(Call(tool_call.name, {"name": "checkout"} | tool_call.arguments))

    assert expected_line in await desk.say(message)
    assert len(desk.changes) == len(desk.model.requests) == 1


async def test_edits_of_one_container_in_one_step_share_a_card(desk, checkout):
    edits = [
        call("set_resources", name="checkout", resource=resource, value="256Mi")
        for resource in ("memory_request", "memory_limit")
    ]
    desk.use_model([*edits, call("scale", name="checkout", replicas=3)])

    await desk.say("set the memory request and limit of checkout to 256Mi, and run 3 of it")

    (change,) = desk.changes
    assert change.steps[0].diff.count("memory: 256Mi") == 2 and "replicas: 3" in change.steps[0].diff


async def test_a_request_comes_with_masked_facts_the_time_and_the_writable_kinds(desk, kube, checkout):
    container = {"name": "checkout", "image": "lab.test/app:1.1"}
    await kube.patch("deployment", "checkout", {"spec": {"template": {"spec": {"containers": [container]}}}})
    await kube.rolled_out("checkout")
    desk.use_model()

    await desk.say("what does checkout run?")

    (facts,) = desk.results()
    for expected in (
        "replicas 2",
        "image lab.test/app:1.1",
        "VERBOSITY=info",
        "memory_limit 128Mi",
        "previous revision 1 differs in: image=lab.test/app:1.0",
        "configmap/features:",
        "waitlist=on",
    ):
        assert expected in facts
    system, request = (message["content"] for message in desk.model.requests[0]["messages"][:2])
    assert "change or create deployments, statefulsets" in system and " UTC)" in request
    assert b"Zq81kdLw93mxT" not in json.dumps(desk.model.requests).encode() + desk.bot.stored()


async def test_a_follow_up_that_names_nothing_gets_the_facts_of_the_threads_object(desk, kube, checkout):
    desk.use_model(toolCalls="native")
    await desk.say("how is checkout?")
    await kube.patch("deployment", "checkout", {"spec": {"replicas": 0}})

    await desk.say("ok, add one to it")

    assert "replicas 0" in desk.results()[-1]


@pytest.mark.parametrize(
    "message",
    [
        "why is checkout slow?",
        "should we scale checkout to 3?",
        "checkout keeps crashing",
        "checkout 需要扩容吗？",
    ],
)
async def test_a_question_yields_an_offered_fix_and_no_card(desk, checkout, message):
    desk.use_model(call("scale", name="checkout", replicas=3), "More replicas may help.")

    assert await desk.say(message) == "More replicas may help."

    assert desk.changes == []
    (button,) = desk.get_buttons()
    assert "scale checkout 3" in button.label
    assert "+   replicas: 3" in await desk.say(button.value)


async def test_a_question_cannot_create_delete_or_undo(desk, checkout):
    create = {"action": "create", "kind": "configmap", "name": "extra", "body": {}}
    desk.use_model([call("change_objects", edits=[create]), call("undo")], "Nothing is wrong.")

    assert await desk.say("is checkout ok?") == "Nothing is wrong."
    assert desk.changes == desk.get_buttons() == []


SECRET_PATCH = {
    "spec": {
        "template": {
            "spec": {"containers": [{"name": "checkout", "envFrom": [{"secretRef": {"name": "pg"}}]}]}
        }
    }
}


def build_env_patch(value):
    container = {"name": "checkout", "env": [{"name": "DATABASE_URL", "value": value}]}
    return {"spec": {"template": {"spec": {"containers": [container]}}}}


@pytest.mark.parametrize(
    ("message", "tool_call"),
    [
        ("give checkout its database", call("set_env", key="DATABASE_URL", value="your_database_url")),
        ("give checkout its database", call("set_env", key="DATABASE_URL", value="postgres://db:5432/shop")),
        ("give checkout its database", call("patch_deployment", patch=build_env_patch("postgres://db/shop"))),
        ("raise the timeout of checkout", call("set_env", key="TIMEOUT_MS", value="30000")),
        ("upgrade checkout", call("set_image", image="2.0")),
        ("move checkout to 1.1", call("set_image", image="other.test/app:1.1")),
        ("give checkout 300Mi", call("set_resources", resource="memory_limit", value="512Mi")),
        ("we need 7 of checkout", call("scale", replicas=4)),
        ("please get checkout to 3 replicas", call("scale", replicas=5)),
        ("take checkout to 5: traffic is up", call("scale", replicas=50)),
        ("change TIMEOUT_MS of checkout to 30", call("set_env", key="TIMEOUT_MS", value="1800")),
        ("upgrade checkout", call("set_image", image="2")),
        ("give checkout its database", call("patch_deployment", patch=SECRET_PATCH)),
        ("add the route c /c", call("set_config_key", name="features", key="routes.conf", value="c /c")),
        (
            "make checkout less noisy",
            call(
                "patch_deployment",
                patch=[
                    {"op": "replace", "path": "/spec/template/spec/containers/0/env/0/value", "value": "hush"}
                ],
            ),
        ),
    ],
)
async def test_an_invented_value_goes_back_to_the_model(desk, checkout, message, tool_call):
    desk.use_model(Call(tool_call.name, {"name": "checkout"} | tool_call.arguments), "Which value?")

    assert await desk.say(message) == "Which value?"
    assert desk.changes == desk.get_buttons() == []


async def test_a_value_from_a_runbook_or_an_agreed_suggestion_is_not_invented(desk, checkout):
    desk.use_runbook("# Checkout in a sale\n\nIn a sale, set REGION of checkout to eu-burst.\n")
    desk.use_model(
        call("set_env", name="checkout", key="REGION", value="eu-burst"),
        "Would 9000 do?",
        call("set_env", name="checkout", key="TIMEOUT_MS", value="9000"),
    )

    assert "value: eu-burst" in await desk.say("set up checkout for the sale, as the runbook says")
    await desk.say("raise its timeout too")
    assert "value: '9000'" in await desk.say("yes")


async def test_a_truncated_call_is_refused_even_if_its_arguments_parse(desk, checkout):
    cut_calls = [Call("scale", '{"name":"checkout","replicas":1'), call("scale", name="checkout", replicas=1)]
    desk.use_model(*(Reply(calls=[cut], finish_reason="length") for cut in cut_calls), "I could not finish.")

    assert (await desk.say("checkout needs 1 or 12 replicas")).startswith("I could not finish.")
    assert desk.changes == []


@pytest.mark.parametrize(
    ("answer", "card_count"), [("Yes", 1), ("agreed", 1), ("好的", 1), ("no, leave it", 0)]
)
@pytest.mark.parametrize("message", ["why is checkout slow?", "raise the replicas of checkout"])
async def test_the_answer_to_the_agents_question_decides(desk, checkout, message, answer, card_count):
    question = call("ask_user", question="Shall I scale it to 4?")
    desk.use_model(question, call("scale", name="checkout", replicas=4), toolCalls="native")
    await desk.say(message)

    await desk.say(answer)

    assert len(desk.changes) == card_count


@pytest.mark.parametrize(
    ("first_call", "answer"),
    [
        (call("calculate", expression="5000*6"), ""),
        (call("ask_user", question="Is 30000 enough?"), "I don't know"),
    ],
)
async def test_the_model_cannot_ground_a_value_by_itself(desk, checkout, first_call, answer):
    desk.use_model(
        first_call, call("set_env", name="checkout", key="TIMEOUT_MS", value="30000"), toolCalls="native"
    )

    for message in filter(None, ("raise the timeout of checkout", answer)):
        await desk.say(message)

    assert desk.changes == desk.get_buttons() == []
    assert len(desk.model.requests) == 3


async def test_an_offered_fix_of_several_edits_is_not_labelled_as_one_of_them(desk, checkout):
    memory = call("set_resources", name="checkout", resource="memory_limit", value="256Mi")
    desk.use_model([call("scale", name="checkout", replicas=4), memory], "Both may help.")

    await desk.say("why is checkout slow?")

    assert [button.label for button in desk.get_buttons()] == ["Propose: patch checkout"]

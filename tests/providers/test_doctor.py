"""`kubehand doctor` tries a whole tool round trip on each model, and names a retired one."""

import pytest

from agent.llm.tool_support import ToolSupport
from bot import model_checks
from tests.providers.raw_server import build_error_response
from tests.support.model import call

STATUS_CALL = call("get_status", name="checkout")


def check_models(models):
    return model_checks.check_models(models, ToolSupport())


async def test_round_trip_passes_on_each_provider(provider, connect_models):
    provider.script(STATUS_CALL, "Both are ready.")

    (check,) = await check_models(await connect_models(provider.url))

    assert (check.ok, check.detail) == (True, "calls tools, and answers after their results")
    assert "checkout: 2 of 2" in str(provider.requests[-1])


@pytest.mark.parametrize(("second_reply", "expected"), [(400, "scripted failure"), ("", "no answer after")])
async def test_failure_after_the_tool_result_is_reported(model, connect_models, second_reply, expected):
    model.script(STATUS_CALL, second_reply)
    (check,) = await check_models(await connect_models(model.url))
    assert not check.ok and expected in check.detail and "toolCalls: text" not in check.fix


@pytest.mark.parametrize(
    ("mode", "is_ok", "expected"),
    [
        ("auto", True, "constrained output"),
        ("native", False, "did not call"),
        ("text", True, "text protocol"),
    ],
)
async def test_model_that_calls_no_tool(model, connect_models, mode, is_ok, expected):
    (check,) = await check_models(await connect_models(model.url, toolCalls=mode))
    assert check.ok == is_ok and expected in check.detail


async def test_server_that_refuses_tools_uses_constrained_output(server, connect_models):
    server.script(build_error_response(400, "team-model does not support tools"))
    (check,) = await check_models(await connect_models(server.url))
    assert check.ok and "constrained output" in check.detail


@pytest.mark.parametrize(
    ("name", "reason", "expected"),
    [
        ("gpt-listed", "The model does not exist", "gpt-listed was retired on 2020-01-31"),
        ("gpt-5-mini", "The model does not exist", "gpt-5-mini was retired on 2026-12-11"),
        ("gpt-unlisted", "The model `gpt-unlisted` has been deprecated", "gpt-unlisted is retired"),
    ],
)
async def test_retired_model_is_named(server, connect_models, name, reason, expected):
    server.documents["/v1/models"] = {"data": [{"id": "gpt-listed", "shutdown_date": "2020-01-31"}]}
    server.script(build_error_response(404, reason))

    (check,) = await check_models(await connect_models(server.url, name=name))

    assert not check.ok and check.detail.startswith(expected) and reason in check.detail
    assert check.fix == "Set KUBEHAND_MODEL to a current model, such as gpt-6.1-terra."


async def test_announced_shutdown_is_reported_and_the_fallback_hides_no_failure(
    server, model, connect_models
):
    server.documents["/v1/models"] = {"data": [{"id": "spare", "shutdown_date": "2999-01-31"}]}
    model.script(401)

    primary, fallback = await check_models(
        await connect_models(model.url, fallback="spare", fallbackBaseUrl=server.url)
    )

    assert not primary.ok and "HTTP 401" in primary.detail
    assert fallback.ok and "2999-01-31" in fallback.detail

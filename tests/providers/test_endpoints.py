"""Errors, retries, headers and the separation of the primary model from the fallback."""

import pytest
from aiohttp import web

from agent.errors import UserError
from agent.knowledge.config import EmbedderSettings
from agent.knowledge.embedder import Embedder
from agent.llm.models import ModelUnavailable
from tests.providers.raw_server import DISCONNECT, RawServer, build_error_response, build_text_chunk
from tests.support.bot import free_port


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('{"error": {"message": "Quota is used up"}}', "Quota is used up"),
        ('[{"error": {"code": 400, "message": "Region is blocked"}}]', "Region is blocked"),
        ('{"object": "error", "message": "Invalid model"}', "Invalid model"),
        (
            '{"message": {"detail": [{"loc": ["body", "seed"], "msg": "Extra input"}]}}',
            "body.seed: Extra input",
        ),
        (
            '{"error": {"message": "Provider error", "metadata": {"raw": "{\\"error\\": \\"Too long\\"}"}}}',
            "Too long",
        ),
        ("upstream\nreset", "upstream reset"),
        ("<html><body>Oops</body></html>", "Bad Request"),
    ],
)
async def test_provider_reason_reaches_the_user(server, connect_models, body, expected):
    server.script(web.Response(status=400, text=body))
    with pytest.raises(ModelUnavailable) as raised:
        await (await connect_models(server.url, retries=2)).complete("system", "user")
    assert str(raised.value) == f"The model did not answer (HTTP 400 {expected})."


@pytest.mark.parametrize(
    ("api", "reply", "expected"),
    [
        ("chat", [build_text_chunk("One"), {"error": {"code": 503, "message": "Busy"}}], "HTTP 503 Busy"),
        ("responses", [{"type": "error", "message": "Busy"}], "Busy"),
        ("responses", [{"type": "response.failed", "response": {"error": {"message": "Busy"}}}], "Busy"),
        ("chat", [b"<html>Sign in</html>"], "not in the OpenAI API's format"),
        ("chat", [{"choices": ["text"]}], "not in the OpenAI API's format"),
    ],
)
async def test_failure_under_http_200_is_an_error(server, connect_models, api, reply, expected):
    server.script(reply)
    with pytest.raises(ModelUnavailable, match=expected):
        await (await connect_models(server.url, api=api)).complete("system", "user")


async def test_credentials_in_a_reason_are_masked(server, connect_models, monkeypatch):
    monkeypatch.setenv("GATEWAY_TOKEN", "Bearer plain-words")
    server.script(build_error_response(401, "Neither primary-key nor plain-words is known"))
    with pytest.raises(ModelUnavailable, match=r"Neither .* is known") as raised:
        await (await connect_models(server.url, secretHeaders={"X-Gateway": "GATEWAY_TOKEN"})).complete(
            "s", "u"
        )
    assert "primary-key" not in str(raised.value) and "plain-words" not in str(raised.value)


async def test_rate_limit_and_dropped_connection_are_retried(server, connect_models):
    server.script(build_error_response(429, "Slow down", **{"Retry-After": "0"}), [DISCONNECT])
    assert await (await connect_models(server.url, retries=2)).complete("system", "user") == "Noted."
    assert len(server.requests) == 3


async def test_long_retry_after_goes_to_the_fallback_and_both_causes_are_reported(server, connect_models):
    server.script(build_error_response(429, "Slow down", **{"Retry-After": "600"}))
    unreachable_url = f"http://127.0.0.1:{free_port()}/v1"
    models = await connect_models(server.url, retries=1, fallback="spare", fallbackBaseUrl=unreachable_url)
    with pytest.raises(
        ModelUnavailable, match="team-model: HTTP 429 Slow down; spare: the connection failed"
    ):
        await models.complete("system", "user")


@pytest.mark.parametrize("is_same_endpoint", [True, False])
async def test_fallback_gets_only_its_own_headers_and_body(
    server, connect_models, monkeypatch, is_same_endpoint
):
    monkeypatch.setenv("PRIMARY_TOKEN", "one")
    monkeypatch.setenv("FALLBACK_TOKEN", "two")
    server.script(build_error_response(503, "Busy"))
    async with RawServer() as other_server:
        models = await connect_models(
            server.url,
            extraBody={"enable_thinking": False},
            headers={"X-Team": "shop"},
            secretHeaders={"X-Primary": "PRIMARY_TOKEN"},
            fallback="spare",
            fallbackBaseUrl="" if is_same_endpoint else other_server.url,
            fallbackExtraBody={"top_k": 5},
            fallbackSecretHeaders={"X-Fallback": "FALLBACK_TOKEN"},
        )
        await models.complete("system", "user")

    primary, fallback = (request.headers for request in server.requests + other_server.requests)
    primary_body, fallback_body = server.bodies + other_server.bodies
    names = ("X-Team", "X-Primary", "X-Fallback", "Authorization")
    fallback_key = "primary-key" if is_same_endpoint else "fallback-key"
    assert [primary.get(name) for name in names] == ["shop", "one", None, "Bearer primary-key"]
    assert [fallback.get(name) for name in names] == [None, None, "two", f"Bearer {fallback_key}"]
    assert primary_body.keys() - fallback_body.keys() == {"enable_thinking"}
    assert fallback_body.keys() - primary_body.keys() == {"top_k"}


async def test_custom_headers_do_not_follow_a_redirect(server, connect_models):
    async with RawServer() as other_server:
        server.script(web.Response(status=307, headers={"Location": other_server.url}))
        with pytest.raises(ModelUnavailable, match="HTTP 307"):
            await (await connect_models(server.url, headers={"X-Team": "shop"})).complete("system", "user")
    assert other_server.requests == []


async def test_missing_header_variable_and_invalid_url_are_named_at_start(server, connect_models):
    with pytest.raises(UserError, match="X-Gateway needs the environment variable UNSET_TOKEN"):
        await connect_models(server.url, secretHeaders={"X-Gateway": "UNSET_TOKEN"})
    with pytest.raises(UserError, match="OPENAI_BASE_URL"):
        await connect_models(server.url.removeprefix("http://"))


async def test_proxy_variables_are_used(server, connect_models, monkeypatch):
    async with RawServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        for no_proxy in ("", "127.0.0.1"):
            monkeypatch.setenv("no_proxy", no_proxy)
            await (await connect_models(server.url)).complete("system", "user")
    assert (len(proxy.requests), len(server.requests)) == (1, 1)


async def test_server_document_is_read_from_the_root_and_not_from_a_hosted_provider(server, connect_models):
    model = (await connect_models(server.url)).primary
    server.documents["/props"] = {"slots": 1}

    assert await model.get_server_document("/props") == {"slots": 1}
    assert await model.get_server_document("/absent") is None
    model.endpoint.host = "api.openai.com"  # Requests still go to the stand-in's URL.
    assert await model.get_server_document("/props") is None


@pytest.mark.parametrize("indexes", [[{}, {"index": 1}], [{}, {}]])
async def test_remote_embedder_may_omit_index(server, tmp_path, indexes):
    data = [index | {"embedding": vector} for index, vector in zip(indexes, ([1, 0], [0, 1]), strict=True)]
    server.script(web.json_response({"data": data}))
    embedder = Embedder(
        EmbedderSettings(provider="openai", model="small", url=server.url), tmp_path, None, None
    )

    vectors = await embedder.embed(["first", "second"])

    assert [memoryview(vector).cast("f").tolist() for vector in vectors] == [[1, 0], [0, 1]]

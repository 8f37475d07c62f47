"""The endpoint's address, proxy and trust store, and the credentials that they can hold."""

import asyncio
import ssl

import pytest
from aiohttp import web

from agent.errors import UserError
from agent.llm.models import ModelUnavailable
from bot.sandbox.credentials import Credentials
from tests.providers.raw_server import RawServer, build_error_response


@pytest.mark.parametrize(
    ("no_proxy", "is_bypassed"),
    [
        ("10.0.0.0/8, 127.0.0.0/8", True),
        ("localhost,*", True),
        ("http://127.0.0.1", True),
        ("https://127.0.0.1", False),
        ("10.0.0.0/8,::1/128,.svc", False),
    ],
)
async def test_no_proxy_entry(server, connect_models, monkeypatch, no_proxy, is_bypassed):
    async with RawServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", no_proxy)
        await (await connect_models(server.url)).complete("system", "user")
    assert (bool(server.requests), bool(proxy.requests)) == (is_bypassed, not is_bypassed)


async def test_openai_api_base_applies_when_no_base_url_is_given(server, connect_models, monkeypatch):
    async with RawServer() as other_server:
        monkeypatch.setenv("OPENAI_API_BASE", other_server.url)
        for base_url in (None, server.url):
            models = await connect_models(base_url, fallback="spare")
            # Checked before the request, which must not leave the loopback interface.
            assert {models.primary.endpoint.host, models.fallback.endpoint.host} == {server.host}
            await models.complete("system", "user")
    assert (len(other_server.requests), len(server.requests)) == (1, 1)


async def test_certificate_is_verified_against_ssl_cert_file(connect_models, monkeypatch, tmp_path):
    async def send_reply(_request):
        return web.json_response({"choices": [{"message": {"content": "Yes."}}]})

    credentials = Credentials.create(tmp_path)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(credentials.certificate, credentials.key)
    loop = asyncio.get_running_loop()
    async with await loop.create_server(web.Server(send_reply), "127.0.0.1", ssl=context) as listener:
        url = f"https://127.0.0.1:{listener.sockets[0].getsockname()[1]}/v1"
        try:
            with pytest.raises(ModelUnavailable, match="CERTIFICATE_VERIFY_FAILED"):
                await (await connect_models(url)).complete("system", "user")
            monkeypatch.setenv("SSL_CERT_FILE", str(credentials.certificate))
            assert await (await connect_models(url)).complete("system", "user") == "Yes."
        finally:
            listener.abort_clients()


async def test_unreadable_ssl_cert_file_is_named_at_start(server, connect_models, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(UserError, match="SSL_CERT_FILE"):
        await connect_models(server.url.replace("http:", "https:"))
    assert await (await connect_models(server.url)).complete("system", "user") == "Noted."


async def test_credentials_in_the_base_url_are_masked(server, connect_models):
    url = server.url.replace("//", "//team:first%2Fphrase@") + "?code=second%2Bphrase&api-version=2025-04-01"
    models = await connect_models(url)
    server.script(build_error_response(401, "first/phrase or second+phrase is wrong for 2025-04-01"))
    server.script(*(web.Response(status=307, headers={"Location": "/v1"}) for _ in range(10)))

    for expected_reason in ("is wrong for 2025-04-01", "the connection failed"):
        with pytest.raises(ModelUnavailable, match=expected_reason) as raised:
            await models.complete("system", "user")
        assert "phrase" not in str(raised.value)


async def test_redirect_to_another_origin_gets_no_api_key(server, connect_models):
    async with RawServer() as other_server:
        server.script(web.Response(status=307, headers={"Location": other_server.url}))
        await (await connect_models(server.url)).complete("system", "user")
    assert "Authorization" not in other_server.requests[0].headers


async def test_unusable_header_is_named_at_start_without_its_value(server, connect_models, monkeypatch):
    monkeypatch.setenv("GATEWAY_TOKEN", "first-phrase\nsecond-phrase")
    with pytest.raises(UserError, match="x-gateway has a control character") as raised:
        await connect_models(server.url, secretHeaders={"X-Gateway": "GATEWAY_TOKEN"})
    assert "phrase" not in str(raised.value)
    with pytest.raises(UserError, match="Authorization header"):
        await connect_models(server.url.replace("//", "//team:phrase@"), headers={"Authorization": "Basic a"})

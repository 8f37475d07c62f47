"""Who gets in, and what a request that is wrong is told."""

import asyncio
import hashlib

import pytest
from pydantic import ValidationError

from agent.errors import UserError
from bot.handlers.http.config import ApiSettings
from bot.handlers.http.gate import LARGEST_BODY
from bot.handlers.http.tokens import Tokens
from tests.support.http import secret_of

SECRET = "0123456789abcdef" * 2


def digest(secret):
    return hashlib.sha256(secret.encode()).hexdigest()


def tokens(*entries):
    return Tokens(ApiSettings.model_validate({"tokens": entries}))


def test_a_secret_comes_from_the_environment_or_as_a_digest(monkeypatch):
    monkeypatch.setenv("CI_API_TOKEN", f"{SECRET}\n")
    known = tokens(
        {"name": "ci", "secretEnv": "CI_API_TOKEN"},
        {"name": "ci", "sha256": digest("rotated" * 5).upper()},
        {"name": "weak", "sha256": digest("short")},
    )

    assert known.caller(f"Bearer {SECRET}").actor == "http:token:ci"
    assert known.caller(f"bearer {'rotated' * 5}").actor == "http:token:ci"
    assert known.caller("Bearer short") is None
    assert known.caller(f"Bearer {digest('rotated' * 5)}") is None


@pytest.mark.parametrize("value", [None, "", "hunter2-hunter2", "密" * 40])
def test_a_missing_or_short_secret_is_one_line_that_names_the_variable(monkeypatch, value):
    if value is not None:
        monkeypatch.setenv("CI_API_TOKEN", value)

    with pytest.raises(UserError, match=r"^The API token ci .* in CI_API_TOKEN.*$") as raised:
        tokens({"name": "ci", "secretEnv": "CI_API_TOKEN"})

    assert not value or value not in str(raised.value)


@pytest.mark.parametrize(
    "entry",
    [
        {},
        {"secret": SECRET},
        {"secretEnv": SECRET},
        {"sha256": SECRET},
        {"secretEnv": "A", "sha256": digest("a")},
    ],
)
def test_the_settings_take_no_secret_in_the_clear_and_do_not_repeat_one(entry):
    with pytest.raises(ValidationError) as raised:
        tokens({"name": "ci"} | entry)

    assert SECRET not in str(raised.value)


def test_two_names_cannot_share_a_secret():
    with pytest.raises(UserError, match="same secret"):
        tokens({"name": "ci", "sha256": digest(SECRET)}, {"name": "portal", "sha256": digest(SECRET)})


async def test_the_bot_does_not_start_without_a_tokens_secret(team):
    del team.bot.env["ASKER_API_TOKEN"]

    code, _, errors = await team.bot.cli("serve")

    (line,) = errors.splitlines()
    assert code == 1 and "ASKER_API_TOKEN" in line


async def test_the_api_is_off_without_a_token(team, api):
    del team.bot.settings["api"]
    await team.start()

    assert (await api.query("help")).status_code == 404
    for page in ("docs", "openapi.json"):
        assert (await api.http.get(f"{api.url}/{page}")).status_code == 404


async def test_every_operation_refuses_a_missing_forged_or_unlisted_token(team, api):
    await team.start()
    change = await api.propose("scale checkout 1")
    right = secret_of(api.approver)
    forgeries = [
        "",
        "Bearer",
        right,
        f"Basic {right}",
        f"Bearer {right[:-1]}",
        f"Bearer {right}0",
        f"Bearer {digest(right)}",
    ]
    paths = (await api.http.get(f"{api.url}/openapi.json")).json()["paths"]
    assert len(paths) == 8 and "swagger" in (await api.http.get(f"{api.url}/docs")).text

    for path, methods in paths.items():
        (method,), url = methods, api.url + path.replace("{id}", change["id"])
        given = {"params": {"q": "x"}, "json": {} if path.endswith("reject") else {"text": "help"}}
        for forged in forgeries:
            response = await api.http.request(method, url, headers={"Authorization": forged}, **given)
            assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer"), path
            assert right[:20] not in response.text
        unlisted = await api.http.request(method, url, headers=api.headers(api.outsider), **given)
        assert unlisted.status_code == 403 and api.outsider in unlisted.json()["detail"]

    assert (await api.get(f"changes/{change['id']}")).json()["status"] == "proposed"


async def test_a_request_without_a_token_is_refused_before_its_body_has_come(team):
    await team.start()
    reader, writer = await asyncio.open_connection("127.0.0.1", team.bot.port)

    writer.write(b"POST /v1/query HTTP/1.1\r\nHost: bot\r\nContent-Length: 1000\r\n\r\n{")

    assert b" 401 " in await asyncio.wait_for(reader.readline(), 30)
    writer.close()


async def test_a_wrong_body_is_told_what_is_wrong_without_being_repeated(team, api):
    await team.start()

    async def endless():
        for _ in range(LARGEST_BODY // 65536 + 1):
            yield b" " * 65536

    for content, status, words in [
        (b'{"text": "hunter2', 422, "JSON"),
        (b'{"text": ["hunter2"]}', 422, "body.text"),
        (b'{"text": "help", "password": "hunter2"}', 422, "body.password"),
        (b'{"text": "\\ud800hunter2"}', 422, "body.text"),
        (b'{"text": "help", "\\ud800": "hunter2"}', 422, "body"),
        (b'{"text": "help", "thread": "\\u0000hunter2"}', 422, "body.thread"),
        (b"\xff\xfe\xfd", 400, "body"),
        (b"[" * 100_000, 400, "body"),
        (b'{"text": "%s"}' % (b"hunter2 " * 3000), 413, "20000 characters"),
        (b" " * (LARGEST_BODY + 1), 413, "1 MiB"),
        (endless(), 413, "1 MiB"),
    ]:
        response = await api.http.post(f"{api.url}/v1/query", content=content, headers=api.headers())
        assert response.status_code == status, response.text
        assert words in response.json()["detail"] and "hunter2" not in response.text


async def test_json_is_taken_as_curl_and_windows_send_it(team, api):
    await team.start()
    form = api.headers() | {"Content-Type": "application/x-www-form-urlencoded"}

    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        content = '{"text": "calc 6 * 7", "thread": 1234}'.encode(encoding)
        answer = (await api.http.post(f"{api.url}/v1/query", content=content, headers=form)).json()
        assert "42" in answer["text"] and answer["thread"] == "1234"

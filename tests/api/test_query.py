"""Turns: what they return, their order, their stream, and doing them once."""

import asyncio
import base64
import json

import pytest

from bot.handlers.http import jobs
from tests.support.bot import Bot
from tests.support.model import HANG, call
from tests.support.waiting import eventually


class Held:
    """A reply that the model gives when the test lets it."""

    def __init__(self, text):
        self.text, self.asked, self.release = text, asyncio.Event(), asyncio.Event()

    async def __call__(self, _request):
        self.asked.set()
        await self.release.wait()
        return self.text


async def events_of(api, text, **more):
    headers = api.headers(**more) | {"Accept": "text/event-stream"}
    response = await api.http.post(f"{api.url}/v1/query", json={"text": text}, headers=headers)
    assert response.headers["Content-Type"].startswith("text/event-stream")
    frames = [
        dict(line.split(": ", 1) for line in frame.split("\n"))
        for frame in response.text.strip().split("\n\n")
    ]
    return [(frame["event"], json.loads(frame["data"])) for frame in frames if "event" in frame]


async def test_an_answer_has_its_findings_files_and_usage_as_data(team, api):
    selector = {"selector": {"app": "nothing"}, "ports": [{"port": 80}]}
    await team.kube.apply(
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "till"}, "spec": selector}
    )
    await team.start(with_model=True)

    diagnosed = (await api.query("diagnose service/till", thread="incident")).json()
    asked = (await api.query("and now?", thread="incident")).json()
    written = (await api.query("postmortem", thread="incident")).json()

    (diagnosis,) = diagnosed["diagnoses"]
    assert not diagnosis["healthy"] and diagnosis["findings"][0]["cause"] in diagnosed["text"]
    assert "context" not in diagnosis and diagnosed["usage"]["model_calls"] == 0
    assert (asked["text"], asked["thread"], asked["usage"]["model_calls"]) == ("Noted.", "incident", 1)
    assert "Record of changes" in base64.b64decode(written["files"][0]["base64"], validate=True).decode()


async def test_what_cannot_be_done_has_a_status_and_a_reason(team, api):
    team.bot.settings["limits"] = {"messagesPerMinute": 2}
    await team.start()

    missing = await api.query("scale chekout 1")
    outside = await api.query("get pods", namespace="kube-system")
    too_many = await api.query("help")

    assert missing.status_code == 422 and "checkout" in missing.json()["detail"]
    assert outside.status_code == 422 and "kube-system" in outside.json()["detail"]
    assert (too_many.status_code, too_many.headers["Retry-After"]) == (429, "60")
    assert (await api.query("help", user=api.stranger)).status_code == 200


async def test_two_tokens_never_share_a_thread_or_a_key(team, api):
    await team.start(with_model=True)

    await api.query("the code name is heron", thread="same", key="same")
    response = await api.query("what was said?", thread="same", key="same", user=api.stranger)

    assert response.status_code == 200 and "heron" not in str(team.model.requests[1])


async def test_a_credential_reaches_neither_the_model_nor_the_disk(team, api):
    await team.start(with_model=True)

    await api.query("is password=Zk83hsQp71xLm right?", key="one")

    assert "is password=" in str(team.model.requests) and "Zk83hsQp71xLm" not in str(team.model.requests)
    assert b"Zk83hsQp71xLm" not in team.bot.stored()
    assert not any(secret.encode() in team.bot.stored() for secret in api.env.values())


async def test_a_stream_has_progress_then_masked_text_then_the_result(team, api):
    said = "It is scaled to zero. " * 4 + "Its password=Zk83hsQp71xLm is in the clear. " + "That is all. " * 8
    team.model.script(call("get_deployment", name="checkout", namespace=team.kube.namespace), said)
    team.model.chunk_delay = 0.05
    await team.start(with_model=True)

    events = await events_of(api, "how is the till?", key="one")

    assert list(dict.fromkeys(name for name, _ in events)) == ["progress", "text", "result"]
    assert events[-1][1]["text"].startswith("It is scaled") and "Zk83hsQp71xLm" not in str(events)
    assert await events_of(api, "how is the till?", key="one") == events[-1:]
    ((name, error),) = [event for event in await events_of(api, "scale chekout 1") if event[0] != "progress"]
    assert (name, error["status"]) == ("error", 422)
    assert (await api.query("help", stream=True, user=api.outsider)).status_code == 403


async def test_turns_wait_for_their_own_thread_only_and_outlive_their_client(team, api):
    team.model.script(first := Held("The first answer."))
    await team.start(with_model=True)
    abandoned = asyncio.create_task(api.query("one", thread="t", key="one"))
    await first.asked.wait()
    abandoned.cancel()

    second = asyncio.create_task(api.query("two", thread="t"))
    assert (await api.query("elsewhere")).status_code == 200
    assert len(team.model.requests) == 2 and not second.done()
    first.release.set()
    await second

    assert "The first answer." in str(team.model.requests[2])
    assert (await api.query("one", thread="t", key="one")).json()["text"] == "The first answer."
    assert len(team.model.requests) == 3


async def test_a_key_does_the_work_once_at_the_same_time_and_after_a_restart(team, api, database_env):
    team.bot.env |= database_env
    await team.start(with_model=True)

    responses = await asyncio.gather(*(api.query("hello there", key="one") for _ in range(4)))
    await team.bot.stop()
    await team.start()
    responses.append(await api.query("hello there", key="one"))

    assert len({response.text for response in responses}) == len(team.model.requests) == 1
    assert sum("Idempotent-Replayed" in response.headers for response in responses) == 4
    for different in ({"text": "goodbye"}, {"text": "hello there", "thread": "other"}):
        assert (await api.query(key="one", **different)).status_code == 409


async def test_a_key_is_forgotten_after_its_time(team, api, monkeypatch):
    await team.start()
    first = await api.propose("scale checkout 1", key="one")

    monkeypatch.setattr(jobs, "KEEP_SECONDS", 0)

    assert (await api.propose("scale checkout 1", key="one"))["id"] != first["id"]


async def test_a_token_has_only_so_many_requests_running(team, api, monkeypatch):
    monkeypatch.setattr(jobs, "MOST_AT_ONCE", 1)
    team.model.script(held := Held("Done."))
    await team.start(with_model=True)
    running = asyncio.create_task(api.query("one"))
    await held.asked.wait()

    assert (await api.query("help", key="one")).status_code == 429
    held.release.set()
    await running
    assert (await api.query("help", key="one")).status_code == 200


@pytest.mark.journey
async def test_a_second_process_waits_for_the_thread_and_takes_over_a_key_after_a_crash(team, api):
    restart = call("patch_deployment", name="checkout", namespace=team.kube.namespace, restart=True)
    proposing = [restart, call("calculate", expression="1 + 1")]
    team.model.script(proposing, HANG, proposing, "Proposed.")
    await team.start(with_model=True, own_process=True)
    lost = asyncio.create_task(api.query("bounce the till", thread="t", key="one"))
    await eventually(lambda: len(team.model.requests) == 2)
    other = Bot(team.bot.folder, team.bot.env["KUBECONFIG"], settings=team.bot.settings)
    other.env = team.bot.env | {"KUBEHAND_PORT": str(other.port)}
    try:
        api.url = (await other.start()).url
        waiting = asyncio.create_task(api.query("help", thread="t"))
        for _ in range(3):  # Time enough for it to be answered, were it not waiting.
            await api.query("help")
        assert not waiting.done()

        await team.bot.kill()
        await asyncio.gather(lost, waiting, return_exceptions=True)

        change = await api.propose("bounce the till", thread="t", key="one")
        assert [one["id"] for one in (await api.get("changes")).json()["changes"]] == [change["id"]]
    finally:
        await other.stop()


async def test_a_search_finds_only_what_the_token_may_see(team, api, tmp_path):
    for name, text in {
        "open": "Renew a certificate with the edge team.",
        "closed": "The certificate vault is in B2.",
    }.items():
        (tmp_path / f"{name}.md").write_text(f"# {name}\n\n{text}\n")
    sources = [str(tmp_path / "open.md"), {"path": str(tmp_path / "closed.md"), "channels": [api.approver]}]
    team.bot.settings["knowledge"] = {"sources": sources, "embedder": {"provider": "none"}}
    await team.start()

    async def titles(user, **more):
        found = (await api.get("knowledge/search", q="certificate", user=user, **more)).json()
        return sorted(passage["title"] for passage in found["passages"])

    assert await titles(api.asker) == ["open"]
    assert await titles(api.approver) == ["closed", "open"]
    assert len(await titles(api.approver, limit=1)) == 1

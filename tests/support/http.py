"""A client of the HTTP API, and a small portal on it that offers what a chat platform's stand-in does."""

import asyncio
import hashlib
import itertools
from contextlib import asynccontextmanager, suppress

import httpx

from tests.support.chat import Sent, Shown
from tests.support.team import team_on


def secret_of(user):
    return hashlib.sha256(user.encode()).hexdigest()


class Portal:
    """Each person is a token. Like a web page, it polls the changes that it shows."""

    asker, approver, stranger = "token:asker", "token:approver", "token:stranger"
    outsider = "token:outsider"
    """Valid, and named by no rule."""
    channel, other_channel = asker, stranger

    def __init__(self):
        users = (self.asker, self.approver, self.stranger, self.outsider)
        variables = {user: f"{user.removeprefix('token:').upper()}_API_TOKEN" for user in users}
        self.env = {variable: secret_of(user) for user, variable in variables.items()}
        tokens = [
            {"name": user.removeprefix("token:"), "secretEnv": name} for user, name in variables.items()
        ]
        self.settings = {"api": {"tokens": tokens}}
        self.url = None
        """Set this to the bot's."""
        self.refused = []
        """Requests that the bot failed on."""
        self._shown, self._sent = {}, {}
        self._counter = itertools.count(1)

    async def __aenter__(self):
        self.http = httpx.AsyncClient(
            timeout=90, trust_env=False, verify=False, limits=httpx.Limits(keepalive_expiry=0)
        )
        self._polling = None
        return self

    async def __aexit__(self, *_):
        if self._polling:
            self._polling.cancel()
            with suppress(asyncio.CancelledError):
                await self._polling
        await self.http.aclose()

    def headers(self, user=None, key=None):
        return {"Authorization": f"Bearer {secret_of(user or self.asker)}"} | (
            {"Idempotency-Key": key} if key else {}
        )

    async def get(self, path, *, user=None, **parameters):
        return await self._request("GET", path, params=parameters, headers=self.headers(user))

    async def post(self, path, *, user=None, key=None, **body):
        return await self._request("POST", path, json=body or None, headers=self.headers(user, key))

    async def query(self, text, **more):
        return await self.post("query", text=text, **more)

    async def propose(self, text, **more):
        """The one change that this proposes."""
        response = await self.query(text, **more)
        assert response.status_code == 200, response.text
        (change,) = response.json()["changes"]
        return change

    async def outcome(self, change):
        return (await self.get(f"changes/{change['id']}", wait=60)).json()

    async def connected(self):
        """The bot is ready once it has started."""

    async def say(self, text, *, user=None, channel=None, thread=None, direct=False):
        self._polling = self._polling or asyncio.create_task(self._poll())
        number, user = next(self._counter), user or self.asker
        sent = Sent(f"message-{number}", user, thread or f"thread-{number}")
        self._sent[sent.id] = text
        await self.redeliver(sent)
        return sent

    async def redeliver(self, sent):
        response = await self.query(self._sent[sent.id], user=sent.channel, key=sent.id, thread=sent.thread)
        self._show(response, sent.id, sent.channel, sent.thread)

    async def click(self, shown, label, *, user=None, text=None):
        user, meaning = user or self.approver, shown.raw[label]
        if "text" in meaning:
            await self.say(meaning["text"], user=user, thread=shown.thread)
        else:
            path = f"changes/{shown.ref}/{meaning['name']}"
            response = await self.post(path, user=user, **({"text": text} if text else {}))
            self._show(response, f"click-{next(self._counter)}", user, shown.thread)

    def shown(self, thread=None):
        return [shown for shown in self._shown.values() if thread in (None, shown.thread)]

    async def _request(self, method, path, **options):
        response = await self.http.request(method, f"{self.url}/v1/{path}", **options)
        if response.is_server_error:
            self.refused.append(f"{method} {path}: {response.text}")
        return response

    def _show(self, response, request, user, thread):
        """A repeated request adds a message only if its response differs."""
        body, ref = response.json(), f"{request}:{hash(response.text)}"
        if response.is_error:
            self._shown[ref] = Shown(ref, user, thread, body["detail"], only_for=user)
        elif "id" in body:
            self._show_change(body, thread)
        else:
            text = body["text"]
            for change in body["changes"]:
                text = text.replace(change["text"], "").strip()
                if change["id"] not in self._shown:
                    self._show_change(change, thread)
            buttons = {fix["label"]: {"text": fix["command"]} for fix in body["fixes"]}
            buttons |= {option: {"text": option} for option in (body["question"] or {}).get("options", ())}
            if text:
                self._shown[ref] = Shown(ref, user, thread, text, list(buttons), raw=buttons)

    def _show_change(self, change, thread):
        buttons = {action["label"]: action for action in change["actions"]}
        self._shown[change["id"]] = Shown(
            change["id"], self.channel, thread, change["text"], list(buttons), raw=buttons
        )

    async def _poll(self):
        while True:
            await asyncio.sleep(0.1)
            with suppress(httpx.TransportError):  # The bot may be restarting.
                listed = (await self.get("changes", user=self.approver)).json().get("changes", [])
                threads = {ref: shown.thread for ref, shown in self._shown.items()}
                for change in reversed(listed):
                    if thread := threads.get(change["id"]):
                        self._show_change(change, thread)
                        threads[change["replaced_by"]] = thread


@asynccontextmanager
async def team_on_the_api(kube, kubeconfig, model, folder):
    async with Portal() as portal, team_on(portal, kube, kubeconfig, model, folder) as team:
        portal.url = team.bot.url
        del team.rule["channels"]
        team.rule["users"] = [portal.asker, portal.stranger]
        yield team
    assert portal.refused == []

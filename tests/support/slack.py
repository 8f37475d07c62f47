"""A stand-in for Slack that the real SDK talks to: the Web API, Socket Mode and signed HTTP events.

Any ID is a valid colleague or channel until `add_user` or `add_channel` says otherwise. As in Slack,
only a new message notifies: `Shown.pinged` does not change with an edit.
"""

import hashlib
import hmac
import html
import itertools
import json
import time
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode

import yaml
from aiohttp import web

from tests.support.chat import Sent, Shown
from tests.support.chat_server import ChatServer, Refusal
from tests.support.slack_blocks import BARE_LINK, Reading

MANIFEST = yaml.safe_load((Path(__file__).parents[2] / "deploy/slack-manifest.yaml").read_text())
TEAM, OTHER_TEAM, BOT = "T0HOME", "T0ELSEWHERE", "U0BOT"
BOT_TOKEN, APP_TOKEN, SIGNING_SECRET = "xoxb-stand-in", "xapp-stand-in", "stand-in-signing-secret"
# For each method: the scope that it needs, and its calls a minute.
METHODS = {
    "apps.connections.open": (None, 60),
    "auth.test": (None, 600),
    "agents.sessions.setStatus": ("chat:write", 600),
    "assistant.threads.setSuggestedPrompts": ("assistant:write", 100),
    "chat.postEphemeral": ("chat:write", 100),
    "chat.postMessage": ("chat:write", 60),
    "chat.update": ("chat:write", 50),
    "conversations.info": ("channels:read", 50),
    "files.completeUploadExternal": ("files:write", 100),
    "files.getUploadURLExternal": ("files:write", 100),
    "usergroups.users.list": ("usergroups:read", 20),
    "users.info": ("users:read", 100),
    "views.open": (None, 100),
}


def as_delivered(text):
    """Escape and auto-link, as Slack does to what a person types."""
    return BARE_LINK.sub(
        lambda link: f"<{link[0]}>" if "://" in link[0] else f"<http://{link[0]}|{link[0]}>",
        html.escape(text, quote=False),
    )


def signed(body, *, secret=SIGNING_SECRET, age=0):
    timestamp = str(int(time.time() - age))
    digest = hmac.new(secret.encode(), f"v0:{timestamp}:{body}".encode(), hashlib.sha256).hexdigest()
    kind = "application/json" if body.startswith("{") else "application/x-www-form-urlencoded"
    return {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": f"v0={digest}", "Content-Type": kind}


class SlackServer(ChatServer):
    channel, other_channel = "C0OPS", "C0OTHER"
    asker, approver, stranger = "U0ASKER", "U0APPROVER", "U0STRANGER"

    def __init__(self, host="127.0.0.1", **options):
        super().__init__(host, **options)
        self.scopes = set(MANIFEST["oauth_config"]["scopes"]["bot"])
        self.enterprise = None
        self.groups = {}
        """The members of each user group."""
        self.unfurled = []
        """Addresses that Slack would have fetched."""
        self.omitted = set()
        """Fields that `users.info` leaves out."""
        self.statuses, self.prompts = {}, {}
        self._users, self._channels = {}, {}
        self._events, self._views, self._uploads = {}, {}, {}
        self._last_thread, self._with_replies = {}, set()
        self._counter = itertools.count(1)

    @property
    def env(self):
        way_in = {"SLACK_SIGNING_SECRET": SIGNING_SECRET} if self.webhook else {"SLACK_APP_TOKEN": APP_TOKEN}
        return {"SLACK_BOT_TOKEN": BOT_TOKEN, "SLACK_API_URL": f"{self.url}/api/", **way_in}

    def add_user(self, id=None, *, name=None, guest=False, external=False, groups=(), **fields):
        id = id or f"U{next(self._counter):08}"
        self._users[id] = {
            "id": id,
            "team_id": OTHER_TEAM if external else TEAM,
            "is_restricted": guest,
            "profile": {"real_name": name or id.removeprefix("U0").title()},
            **fields,
        }
        for group in groups:
            self.groups.setdefault(group, set()).add(id)
        return id

    def add_channel(self, id=None, *, shared=False, archived=False):
        id = id or f"C{next(self._counter):08}"
        self._channels[id] = {"id": id, "is_ext_shared": shared, "is_archived": archived}
        return id

    async def say(self, text, *, user=None, channel=None, thread=None, direct=False, **fields):
        """`fields` are added to the event: `files=[...]`, `bot_id=...`."""
        user, ts = user or self.asker, self._ts()
        channel = f"D{user}" if direct else channel or self.channel
        team = self._user(user)["team_id"]
        event = {"user": user, "team": team, "user_team": team, "channel": channel, "ts": ts, "event_ts": ts}
        if direct:
            event |= {"type": "message", "channel_type": "im", "text": as_delivered(text)}
        else:
            event |= {"type": "app_mention", "text": f"<@{BOT}> {as_delivered(text)}"}
        if thread:
            event["thread_ts"] = thread
            self._with_replies.add(thread)
        sent = Sent(ts, channel, thread or ts)
        self._events[ts] = self._callback(event | fields)
        self._last_thread[channel, user] = sent.thread
        await self._deliver(self._events[ts], "event", ts, sent.thread)
        return sent

    async def redeliver(self, sent):
        await self._deliver(self._events[sent.id], "event", sent.id, sent.thread, attempt=1)

    async def edit(self, sent, text):
        event = self._events[sent.id]["event"]
        edited = {**event, "edited": {"user": event["user"], "ts": self._ts()}}
        if event["type"] == "app_mention":
            await self.emit({**edited, "text": f"<@{BOT}> {as_delivered(text)}"})
        else:
            change = {"subtype": "message_changed", "message": {**edited, "text": as_delivered(text)}}
            await self.emit({"type": "message", "channel": sent.channel, "channel_type": "im", **change})

    async def emit(self, event):
        """Deliver any event."""
        await self._deliver(self._callback(event), "event", self._ts(), event.get("thread_ts", ""))

    async def click(self, shown, label, *, user=None, text=None):
        user, ts = user or self.approver, self._ts()
        buttons = [b for b in Reading(shown.raw["blocks"]).buttons if b["text"]["text"] == label]
        assert buttons, f"no {label!r} among {shown.buttons}"
        thread = {"thread_ts": shown.thread} if shown.thread != shown.ref else {}
        self._last_thread[shown.channel, user] = shown.thread
        # Unlike an event, this says nothing of whether the channel is shared.
        common = {"team": {"id": TEAM}, "user": {"id": user, "team_id": self._user(user)["team_id"]}}
        payload = {
            "type": "block_actions",
            "trigger_id": ts,
            "container": {"type": "message", "channel_id": shown.channel, "message_ts": shown.ref, **thread},
            "channel": {"id": shown.channel},
            "message": {"ts": shown.ref, "blocks": shown.raw["blocks"], **thread},
            "actions": [{**buttons[0], "block_id": "b", "action_ts": ts}],
        }
        self._views[ts] = None
        await self._deliver(payload | common, "click", ts, shown.thread)
        view = self._views.pop(ts)
        assert view or text is None, f"{label!r} asked for no text"
        if view and text is not None:
            field = view["blocks"][0]
            values = {field["block_id"]: {field["element"]["action_id"]: {"value": text}}}
            view = {**view, "id": f"V{ts}", "state": {"values": values}}
            await self._deliver(
                {"type": "view_submission", "view": view, **common}, "click", view["id"], shown.thread
            )

    def _ts(self):
        return f"{int(time.time())}.{next(self._counter):06}"

    def _user(self, id):
        return self._users[id if id in self._users else self.add_user(id)]

    def _channel(self, id):
        return self._channels[id if id in self._channels else self.add_channel(id)]

    def _callback(self, event):
        shared = "channel" in event and self._channel(event["channel"])["is_ext_shared"]
        return {
            "type": "event_callback",
            "team_id": TEAM,
            "event_id": f"Ev{next(self._counter)}",
            "event": event,
            "is_ext_shared_channel": shared,
            "authorizations": [{"team_id": TEAM, "user_id": BOT, "is_bot": True}],
        }

    async def _send(self, payload, attempt):
        is_event = payload["type"] == "event_callback"
        if self.webhook:
            body = json.dumps(payload) if is_event else urlencode({"payload": json.dumps(payload)})
            headers = signed(body) | ({"X-Slack-Retry-Num": str(attempt)} if attempt else {})
            async with self._http.post(self.events_url, data=body, headers=headers) as response:
                return {} if response.status == 200 else None
        envelope = {"envelope_id": f"e{next(self._counter)}", "payload": payload, "type": "interactive"}
        if is_event:
            envelope |= {
                "type": "events_api",
                "retry_attempt": attempt,
                "retry_reason": "timeout" * bool(attempt),
            }
        return await self._over_socket(envelope["envelope_id"], lambda socket: socket.send_json(envelope))

    def _routes(self):
        return [
            web.get("/socket", self._socket),
            web.route("*", "/api/{method}", self._api),
            web.post("/upload/{id}", self._upload),
        ]

    async def _socket(self, request):
        async def on_frame(_, data):
            answer = json.loads(data)
            self._acknowledge(answer["envelope_id"], answer)

        return await self._serve_socket(request, on_frame, hello={"type": "hello"})

    async def _upload(self, request):
        self._uploads[request.match_info["id"]]["content"] = await request.read()
        return web.Response(text="OK")

    async def _api(self, request):
        method = request.match_info["method"]
        body = await request.json() if request.content_type == "application/json" else await request.post()
        args = {**request.query, **body}
        if (fault := self._fault(method)) == 500:
            return web.Response(status=500, text="Server Error", content_type="text/html")
        try:
            if method not in METHODS:
                raise Refusal("unknown_method")
            scope, per_minute = METHODS[method]
            token = APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN
            if request.headers.get("Authorization") != f"Bearer {token}":
                raise Refusal("invalid_auth")
            if scope and scope not in self.scopes:
                raise Refusal("missing_scope", scope)
            limit = (
                (args["channel"], 1, 5)
                if method == "chat.postMessage"
                else (method, per_minute / 60, per_minute)
            )
            if wait := 1 if fault else self._wait_for_rate(*limit):
                limited = {"ok": False, "error": "ratelimited"}
                return web.json_response(limited, status=429, headers={"Retry-After": str(wait)})
            answer = {"ok": True, **(getattr(self, "_" + method.replace(".", "_").lower())(args) or {})}
        except Refusal as refusal:
            self.refused.append(f"{method}: {refusal}")
            answer = {"ok": False, "error": refusal.code}
        return web.json_response(answer, headers={"x-oauth-scopes": ",".join(self.scopes)})

    def _apps_connections_open(self, _):
        return {"url": f"ws{self.url.removeprefix('http')}/socket?ticket={next(self._counter)}"}

    def _auth_test(self, _):
        names = {"user": "kubehand", "team": "Stand-in"}
        return {"user_id": BOT, "bot_id": "B0BOT", "team_id": TEAM, "enterprise_id": self.enterprise, **names}

    def _users_info(self, args):
        user = self._user(args["user"])
        return {"user": {key: value for key, value in user.items() if key not in self.omitted}}

    def _conversations_info(self, args):
        return {"channel": self._channel(args["channel"])}

    def _usergroups_users_list(self, args):
        if args["usergroup"] not in self.groups:
            raise Refusal("no_such_subteam")
        return {"users": sorted(self.groups[args["usergroup"]])}

    def _read(self, args, ref, thread, *, unfurls):
        if self._channel(args["channel"])["is_archived"]:
            raise Refusal("is_archived")
        reading = Reading(args.get("blocks", []), args.get("text", ""))
        if unfurls:
            self.unfurled += reading.unfurled
        labels = [button["text"]["text"] for button in reading.buttons]
        return Shown(ref, args["channel"], thread, reading.text, labels, reading.pinged, raw=args)

    def _chat_postmessage(self, args):
        ts = self._ts()
        unfurls = args.get("unfurl_links") is not False or args.get("unfurl_media") is not False
        self._show("post", self._read(args, ts, args.get("thread_ts", ts), unfurls=unfurls))
        self._with_replies.add(args.get("thread_ts"))
        return {"ts": ts, "channel": args["channel"]}

    def _chat_update(self, args):
        old = self._shown.get(args["ts"])
        if old is None or old.channel != args["channel"] or old.only_for:
            raise Refusal("message_not_found")
        self._show("update", replace(self._read(args, old.ref, old.thread, unfurls=True), pinged=old.pinged))
        return {"ts": old.ref}

    def _chat_postephemeral(self, args):
        """One that is shown in the channel is filed under the thread that its reader last wrote in."""
        thread = args.get("thread_ts") or self._last_thread.get((args["channel"], args["user"]), "")
        shown = self._read(args, self._ts(), thread, unfurls=False)
        if "thread_ts" not in args or thread in self._with_replies:
            self._show("whisper", replace(shown, only_for=args["user"], pinged=[]))
        return {"message_ts": shown.ref}

    def _views_open(self, args):
        view = args["view"]
        if self._views.get(args["trigger_id"], "used"):
            raise Refusal("expired_trigger_id")
        if (
            max(len(view[part]["text"]) for part in ("title", "submit")) > 24
            or len(view["private_metadata"]) > 3000
        ):
            raise Refusal("invalid_arguments")
        Reading(view["blocks"], surface="modal")
        self._views[args["trigger_id"]] = view

    def _agents_sessions_setstatus(self, args):
        if args["status"] not in ("processing", "active", "suspended", "closed"):
            raise Refusal("invalid_arguments", args["status"])
        self.statuses[args["thread_ts"]] = args["status"]

    def _assistant_threads_setsuggestedprompts(self, args):
        self.prompts[args["thread_ts"]] = args["prompts"]

    def _files_getuploadurlexternal(self, args):
        if not int(args["length"]):
            raise Refusal("invalid_arguments", "empty file")
        id = f"F{next(self._counter)}"
        self._uploads[id] = {"name": args["filename"]}
        return {"file_id": id, "upload_url": f"{self.url}/upload/{id}"}

    def _files_completeuploadexternal(self, args):
        files = json.loads(args["files"])
        for file in files:
            upload, ts = self._uploads.pop(file["id"]), self._ts()
            thread = args.get("thread_ts", ts)
            self._show(
                "upload", Shown(ts, args["channel_id"], thread, upload["name"], file=upload["content"])
            )
        return {"files": files}

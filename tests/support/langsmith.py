"""A loopback server that takes traces and feedback from the real LangSmith client."""

import json
from uuid import uuid4

from aiohttp import web

from tests.support.loopback import LoopbackServer


class LangSmithServer(LoopbackServer):
    def __init__(self):
        self.runs = {}
        """By ID, with what was posted and patched put together."""
        self.feedback = []
        self.project_id = str(uuid4())

    @property
    def env(self):
        return {"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": self.url, "LANGSMITH_API_KEY": "stand-in"}

    @property
    def received(self):
        """All of it, as text."""
        return json.dumps([self.runs, self.feedback], ensure_ascii=False)

    def trace(self, root):
        return [run for run in self.runs.values() if run.get("trace_id") == root["id"]]

    def _routes(self):
        return [
            web.get("/info", self._info),
            web.get("/sessions", self._projects),
            web.post("/runs/multipart", self._multipart),
            web.post("/feedback", self._feedback),
        ]

    async def _info(self, _):
        batches = {
            "use_multipart_endpoint": True,
            "size_limit": 100,
            "size_limit_bytes": 20 << 20,
            "scale_up_qsize_trigger": 1000,
            "scale_up_nthreads_limit": 1,
            "scale_down_nempty_trigger": 4,
        }
        return web.json_response({"version": "0.12.0", "batch_ingest_config": batches})

    async def _projects(self, request):
        name = request.query["name"]
        project = {
            "id": self.project_id,
            "name": name,
            "tenant_id": str(uuid4()),
            "reference_dataset_id": None,
        }
        return web.json_response(
            [project] * any(run.get("session_name") == name for run in self.runs.values())
        )

    async def _multipart(self, request):
        """Parts are named `post.ID`, `patch.ID.outputs`, `feedback.ID` and so on."""
        async for part in await request.multipart():
            (kind, run_id, *field), value = part.name.split("."), json.loads(await part.read())
            if kind == "feedback":
                self.feedback.append(value)
            else:
                given = {field[0]: value} if field else value
                self.runs.setdefault(run_id, {}).update({k: v for k, v in given.items() if v is not None})
        return web.json_response({}, status=202)

    async def _feedback(self, request):
        self.feedback.append(await request.json())
        return web.json_response({})

"""A relay in front of the real API server that can go down, or lose the answer to a write."""

import asyncio
import json
import ssl

import aiohttp
from aiohttp import web
from kubernetes.aio import config
from kubernetes.aio.client import Configuration
from kubernetes.aio.client.rest import RESTClientObject

from tests.support.loopback import LoopbackServer


class Relay(LoopbackServer):
    def __init__(self, kubeconfig, folder):
        self._upstream = str(kubeconfig)
        self.kubeconfig = folder / "relay-kubeconfig"
        self.writes = []
        self.ownership_patches = []
        """Patches of `metadata.managedFields`, which follow a write and are not in `writes`."""
        self.down = False
        """While true, connections are dropped with no answer."""
        self.after_write = None
        """Awaited once the next patch has been stored. Its answer is then lost."""

    async def __aenter__(self):
        self._target = Configuration()
        await config.load_kube_config(self._upstream, client_configuration=self._target)
        context: ssl.SSLContext = RESTClientObject(self._target).ssl_context
        self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=context))
        await super().__aenter__()
        entries = {
            "clusters": {"cluster": {"server": self.url}},
            "contexts": {"context": {"cluster": "relay"}},
        }
        written = {key: [{"name": "relay", **entry}] for key, entry in entries.items()}
        self.kubeconfig.write_text(json.dumps(written | {"current-context": "relay", "users": []}))
        return self

    async def __aexit__(self, *_):
        await super().__aexit__()
        await self._session.close()

    def _routes(self):
        return [web.route("*", "/{path:.*}", self._forward)]

    async def _forward(self, request):
        if self.down:
            request.transport.abort()
            return web.Response()
        headers = {key: request.headers[key] for key in ("Accept", "Content-Type") if key in request.headers}
        if token := self._target.api_key.get("BearerToken"):
            headers["Authorization"] = token
        url = self._target.host + request.path_qs
        async with self._session.request(
            request.method, url, headers=headers, data=await request.read()
        ) as answer:
            body = await answer.read()
        if request.method == "PATCH" and "dryRun" not in request.query and answer.ok:
            if "managedFields" in (await request.json()).get("metadata", {}):
                self.ownership_patches.append(request.path)
            else:
                self.writes.append(request.path)
            hook, self.after_write = self.after_write, None
            if hook:
                await asyncio.shield(hook())
                return web.Response(status=504, text="the answer was lost")
        return web.Response(
            status=answer.status, body=body, headers={"Content-Type": answer.headers["Content-Type"]}
        )

"""The base of the stand-ins: an HTTP server on a free port, for the length of an `async with`."""

from abc import ABC, abstractmethod

from aiohttp import web


class LoopbackServer(ABC):
    host = "127.0.0.1"
    base_path = ""
    """The end of `url`."""
    cancels_handlers = False
    """Whether a request is abandoned when its client hangs up."""

    @abstractmethod
    def _routes(self):
        """The server's aiohttp routes."""

    async def __aenter__(self):
        app = web.Application(client_max_size=64 << 20)
        app.add_routes(self._routes())
        self._runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=0.1, handler_cancellation=self.cancels_handlers
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, self.host, 0, backlog=1024).start()
        self.url = f"http://{self.host}:{self._runner.addresses[0][1]}{self.base_path}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

"""A loopback server that speaks Tavily's search and extract API, from a dictionary of pages."""

from aiohttp import web

from tests.support.loopback import LoopbackServer

KEY = "tvly-stand-in"


class TavilyServer(LoopbackServer):
    def __init__(self):
        self.pages = {}
        """Each page's text, by URL. A search returns them all."""
        self.requests = []
        """The path and the body of each."""
        self.status = 200

    def _routes(self):
        return [web.post("/{method:search|extract}", self._answer)]

    async def _answer(self, request):
        body = await request.json()
        self.requests.append((request.path, body))
        status = self.status if request.headers.get("Authorization") == f"Bearer {KEY}" else 401
        if request.path == "/search" and len(body["query"]) > 400:
            status = 400
        if status != 200:
            return web.json_response({"detail": {"error": "scripted failure"}}, status=status)
        if request.path == "/search":
            found = [
                {"url": url, "title": f"Page at {url}", "content": text} for url, text in self.pages.items()
            ]
            return web.json_response({"query": body["query"], "results": found})
        read = [{"url": url, "raw_content": self.pages[url]} for url in body["urls"] if url in self.pages]
        failed = [{"url": url, "error": "not found"} for url in body["urls"] if url not in self.pages]
        return web.json_response({"results": read, "failed_results": failed})

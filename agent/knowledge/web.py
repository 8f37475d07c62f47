"""Web search and page reading, both through Tavily, so the bot itself fetches no address.

A page is read only if the person gave its address or a search in the same conversation returned it.
Otherwise a hostile log line could have the model carry cluster data off in a URL of its own making.
"""

import asyncio
import importlib
import re
from collections import deque
from typing import Any, NamedTuple

from agent.errors import UserError
from agent.i18n import t
from agent.redaction import redact

_URL = re.compile(r"https?://[^\s<>|\"'`，。；：！？、（）「」“”]+", re.IGNORECASE)
_QUERY_CHARACTERS = 400
_PAGE_CHARACTERS = 200_000
_SECONDS = 20


class WebPage(NamedTuple):
    title: str
    url: str
    text: str


def urls_in(text: str) -> list[str]:
    """Without the punctuation of the sentence around them."""
    found = (url.split("](")[0].rstrip(".,;:!?*_]") for url in _URL.findall(text))
    return [url if url.count("(") >= url.count(")") else url[: url.rindex(")")] for url in found]


class Web:
    def __init__(self, api_key: str, url: str | None) -> None:
        self._api_key = api_key
        self._url = url
        self._returned: deque[tuple[str, str]] = deque(maxlen=2000)

    async def search(self, query: str, conversation: str) -> list[WebPage]:
        reply = await self._ask("search", redact(query)[:_QUERY_CHARACTERS], max_results=5)
        pages = _pages(reply, "content")
        self._returned.extend((conversation, page.url) for page in pages)
        return pages

    async def read(self, url: str, conversation: str, said: str) -> WebPage:
        """`said` is what the person wrote."""
        if url not in urls_in(said) and (conversation, url) not in self._returned:
            raise UserError(t("I only read a page whose address you gave me, or that a search returned."))
        if pages := _pages(await self._ask("extract", [url]), "raw_content"):
            return pages[0]
        raise UserError(t("Tavily could not read that page."))

    async def _ask(self, method: str, subject: object, **options: object) -> dict[str, Any]:
        tavily = await asyncio.to_thread(importlib.import_module, "tavily")
        client = await asyncio.to_thread(tavily.AsyncTavilyClient, self._api_key, api_base_url=self._url)
        try:
            async with client:
                return dict(await getattr(client, method)(subject, timeout=_SECONDS, **options))
        except tavily.errors.UsageLimitExceededError as error:
            raise UserError(t("Web search is over Tavily's rate limit. Try again in a minute.")) from error
        except tavily.errors.ForbiddenError as error:
            raise UserError(
                t("Tavily refused the request: the plan's quota is spent, or it does not allow this.")
            ) from error
        except tavily.errors.InvalidAPIKeyError as error:
            raise UserError(t("Tavily rejected the key in TAVILY_API_KEY.")) from error
        except Exception as error:  # Its errors share no base class.
            raise UserError(t("Web search failed: {cause}", cause=type(error).__name__)) from error


def _pages(reply: dict[str, Any], field: str) -> list[WebPage]:
    return [
        WebPage(redact(one.get("title") or one["url"]), one["url"], redact(one[field][:_PAGE_CHARACTERS]))
        for one in reply.get("results") or []
        if one.get(field) and _URL.match(one.get("url") or "")
    ]

"""The knowledge base, as the rest of the bot sees it.

SQL holds the documents and their vectors. Each process builds its own indexes from it, on first use
and again when the generation number moves. Nothing heavy is imported until there is a document to
search, so a bot with no runbooks pays nothing for this package.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import structlog

from agent.artifacts import Answer, Report, Source
from agent.errors import UserError
from agent.i18n import t
from agent.knowledge.config import KnowledgeSettings
from agent.knowledge.documents import Document, Hit
from agent.knowledge.embedder import Censor, Embedder
from agent.knowledge.ingest import Ingested, Ingester, Progress, absolute
from agent.knowledge.memory import Memory
from agent.knowledge.store import Store
from agent.knowledge.vectors import Vectors
from agent.knowledge.web import Web
from agent.origin import Origin
from agent.redaction import redact
from agent.storage.database import Database

if TYPE_CHECKING:
    from agent.knowledge.ranking import Index

log = structlog.get_logger()
_POLL_SECONDS = 2.0
_EMBEDDER_WAIT_SECONDS = 15
_CANDIDATES = 200
_QUESTION_CHARACTERS = 2000


class Hits(list[Hit]):
    """Best first."""

    note = ""
    """Set when only keywords were searched, and says why."""


@dataclass
class _Searchable:
    index: Index
    answers: dict[tuple[str, ...], Answer]
    """Checked answers. They go with the index, so any change to the documents clears them."""


def _quietly(_step: str, _done: int, _total: int) -> None: ...


class Knowledge:
    def __init__(
        self, settings: KnowledgeSettings, store: Store, vectors: Vectors | None, web: Web | None
    ) -> None:
        self.settings = settings
        self.web = web
        self.memory = Memory(store)
        self._store = store
        self._ingester = Ingester(settings, store)
        self._vectors = vectors
        self._searchable: _Searchable | None = None
        self._indexing = asyncio.Lock()
        self._first_sync = asyncio.Lock()
        self._synced = False
        self._serving = False
        self._skipped: dict[str, str] = {}

    @property
    def has_content(self) -> bool:
        """Whether a search could find anything. It costs nothing to ask."""
        return bool(self.settings.sources or self.web or self._store.has_any)

    async def has_documents(self, channel: str | None) -> bool:
        """Whether the channel may see any file or memory."""
        return any(one.visible_in(channel) for one in (await self._current()).values())

    async def documents(self, channel: str | None = None) -> list[Document]:
        """The files that a channel may see."""
        return [
            one for one in (await self._current()).values() if one.kind == "file" and one.visible_in(channel)
        ]

    async def search(
        self,
        question: str,
        channel: str | None,
        limit: int | None = None,
        *,
        per_page: int = 2,
        min_score: float | None = None,
        skip: Collection[str] = (),
        by_meaning: bool = True,
    ) -> Hits:
        """The best passages. `skip` holds the digests of chunks that are not wanted.

        Without `by_meaning`, only keywords are compared, and the embedder is not loaded.
        """
        hits = Hits()
        question = redact(question[:_QUESTION_CHARACTERS]).strip()
        if not question or not await self._current():
            return hits
        index = (await self._search_state()).index
        cosines: dict[str, float] = {}
        try:
            cosines = await self._nearest(question, channel, index) if by_meaning else {}
        except UserError as error:
            hits.note = _keywords_only(error)
        embedded = self._vectors.points if self._vectors else ()
        limit = limit or self.settings.results
        ranked = await asyncio.to_thread(
            index.rank, question, channel, cosines, embedded, limit, per_page, skip
        )
        floor = self.settings.min_score if min_score is None else min_score
        hits += (hit for hit in ranked if hit.score >= floor)
        return hits

    async def answers(self) -> dict[tuple[str, ...], Answer]:
        """The cache of answers for the documents as they are now."""
        return (await self._search_state()).answers if await self._current() else {}

    async def ingest(
        self,
        paths: Sequence[str | Path] = (),
        *,
        url: str | None = None,
        channels: Sequence[str] | None = None,
        progress: Progress = _quietly,
    ) -> Ingested:
        """Read these paths, or else the configured sources. None keeps the URL or channels they had."""
        wanted = [absolute(path) for path in paths or [source.path for source in self.settings.sources]]
        result = await self._ingester.ingest(wanted, url, channels, progress)
        try:
            await self._embed(progress)
        except UserError as error:
            result.note = _keywords_only(error)
        return result

    async def remove(self, path_or_name: str) -> list[Document]:
        """Remove a file or a folder, by its path or by the name that it is listed under."""
        documents = await self.documents()
        path = absolute(path_or_name)
        found = [one for one in documents if path_or_name and Path(one.path).is_relative_to(path)]
        found = found or [
            one for one in documents if f"{one.name}/".startswith(f"{path_or_name.rstrip('/')}/")
        ]
        if not found:
            raise UserError(t("No document is at {path}. `kubehand kb list` shows them.", path=path_or_name))
        sources = {folder.path for folder in self._ingester.configured}
        if synced := next((one.folder.path for one in found if one.folder.path in sources), None):
            raise UserError(
                t(
                    "{path} is a source in the settings, so it would come back. Delete the file there.",
                    path=synced,
                )
            )
        await self._store.delete([one.id for one in found])
        return found

    async def keep_in_sync(self) -> None:
        """Follow the sources, and what other processes store, until cancelled."""
        self._serving = True
        due = 0.0
        last_failure = ""
        try:
            while True:
                try:
                    if time.monotonic() >= due:
                        due = time.monotonic() + self.settings.sync_seconds
                        await self._ingester.drop_unconfigured()
                        async with self._first_sync:
                            await self._sync()
                    await self._embed(_quietly)
                    last_failure = ""
                except Exception as error:  # The database or the embedder may be back by the next round.
                    if last_failure != (last_failure := str(error)):
                        log.warning("knowledge sync failed", cause=redact(last_failure))
                await asyncio.sleep(min(_POLL_SECONDS, self.settings.sync_seconds))
        finally:
            self._serving = False

    async def runbook_for(self, report: Report, channel: str | None) -> Source | None:
        if not report.findings or not (documents := await self.documents(channel)):
            return None
        from agent.knowledge.matching import runbook_for

        return await asyncio.to_thread(runbook_for, report, documents)

    async def document_named(self, url_or_name: str, channel: str | None) -> Document | None:
        if not (documents := await self.documents(channel)):
            return None
        from agent.knowledge.matching import page_named

        return await asyncio.to_thread(page_named, url_or_name, documents)

    async def page_for(self, url_or_name: str, channel: str | None) -> Source | None:
        document = await self.document_named(url_or_name, channel)
        return document.source if document else None

    async def remember_incident(self, origin: Origin, report: Report, fix: str) -> None:
        await self.memory.remember_incident(origin, report, fix)

    async def similar_incident(self, report: Report, channel: str | None) -> str:
        return await self.memory.similar_incident(report, channel)

    async def checks(self) -> list[tuple[str, bool, str, str]]:
        """For `doctor`: a name, whether it is well, a detail, and the fix."""
        documents = await self.documents()
        checks = [(t("Runbooks"), True, t("{count} documents", count=len(documents)), "")]
        fix = t("Fix it, or take it out of knowledge.sources.")
        checks += [
            (t("Runbooks"), False, f"{path}: {why}", fix) for path, why in list(self._skipped.items())[:10]
        ]
        if self._vectors and documents:
            embedder = self._vectors.embedder
            for name, detail, probe, fix in (
                (
                    t("Embedder"),
                    embedder.name,
                    lambda: embedder.embed(["ok"], wait=120),
                    t("Check knowledge.embedder."),
                ),
                ("Qdrant", t("it answers"), self._vectors.ping, t("Check QDRANT_URL and QDRANT_API_KEY.")),
            ):
                try:
                    await probe()
                    checks.append((name, True, detail, ""))
                except UserError as error:
                    checks.append((name, False, str(error), fix))
        return [
            *checks,
            (t("Web search"), True, "Tavily" if self.web else t("off: TAVILY_API_KEY is not set"), ""),
        ]

    async def _current(self) -> dict[str, Document]:
        """The documents. A process reads its sources once before it answers from them."""
        if not self._synced:
            async with self._first_sync:
                if not self._synced:
                    await self._sync()
        return await self._store.documents()

    async def _sync(self) -> None:
        if paths := [absolute(source.path) for source in self.settings.sources]:
            result = await self._ingester.ingest(paths, None, None, _quietly, unattended=True)
            for path, why in result.skipped.items() - self._skipped.items():
                log.warning("document skipped", path=path, why=why)
            self._skipped = result.skipped
        self._synced = True

    async def _embed(self, progress: Progress) -> None:
        # Memories alone are few and short: keywords find them, and spare the bot a download.
        documents = await self._store.documents()
        if self._vectors and any(one.kind == "file" for one in documents.values()):
            await self._vectors.embed_missing(progress)

    async def _nearest(self, question: str, channel: str | None, index: Index) -> dict[str, float]:
        if not self._vectors or not index.has_files:
            return {}
        if not self._serving:
            await self._vectors.embed_missing(_quietly)
        # Qdrant knows nothing of channels, so ask for more until enough of what it returns may be seen.
        limit, enough = _CANDIDATES, min(_CANDIDATES // 2, int(index.visible(channel).sum()))
        while enough:
            cosines = await self._vectors.nearest(
                question, limit, _EMBEDDER_WAIT_SECONDS if self._serving else None
            )
            if len(cosines) < limit or index.count_visible(cosines, channel) >= enough:
                return cosines
            limit *= 4
        return {}

    async def _search_state(self) -> _Searchable:
        def build(documents: dict[str, Document], previous: _Searchable | None) -> _Searchable:
            from agent.knowledge.ranking import Index

            return _Searchable(Index(documents, previous.index if previous else None), {})

        async with self._indexing:
            documents = await self._store.documents()
            if not self._searchable or self._searchable.index.documents is not documents:
                self._searchable = await asyncio.to_thread(build, documents, self._searchable)
            return self._searchable


def _keywords_only(error: UserError) -> str:
    return t("Only keywords are searched, because {cause}", cause=error)


@asynccontextmanager
async def open_knowledge(
    settings: KnowledgeSettings,
    database: Database,
    home: Path,
    *,
    qdrant_url: str | None = None,
    qdrant_api_key: str | None = None,
    tavily_api_key: str | None = None,
    tavily_url: str | None = None,
    openai_api_key: str | None = None,
    openai_base_url: str | None = None,
    censored: Censor = str,
) -> AsyncIterator[Knowledge]:
    store = Store(database)
    await store.look()
    vectors = None
    if settings.embedder.provider != "none":
        embedder = Embedder(settings.embedder, home, openai_api_key, openai_base_url, censored)
        vectors = Vectors(store, embedder, settings.collection, qdrant_url, qdrant_api_key)
    try:
        # Tavily's client calls out even with no key, so with none it must not exist.
        yield Knowledge(settings, store, vectors, Web(tavily_api_key, tavily_url) if tavily_api_key else None)
    finally:
        if vectors:
            await vectors.close()

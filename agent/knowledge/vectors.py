"""Search by meaning: embeds the chunks, and keeps a Qdrant collection equal to the stored vectors.

Embedded Qdrant lets one process open a folder, so it runs in memory here and is filled from SQL,
which takes a fraction of a second. A server is filled by the same calls. A point is only an ID and
a vector: text and scope stay in SQL, and a lost collection is simply filled again.
"""

import asyncio
import uuid
import warnings
from array import array
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from typing import TYPE_CHECKING

from agent.errors import UserError
from agent.i18n import t
from agent.knowledge.documents import Document
from agent.knowledge.embedder import Embedder
from agent.knowledge.store import Store
from agent.redaction import redact

if TYPE_CHECKING:
    from qdrant_client import QdrantClient

    from agent.knowledge.ingest import Progress

_EMBED_BATCH = 30
_UPSERT_BATCH = 200


class Vectors:
    def __init__(
        self, store: Store, embedder: Embedder, collection: str, url: str | None, key: str | None
    ) -> None:
        self.embedder = embedder
        self._store = store
        self._url, self._key = url, key
        # Each embedder has its own, so replicas on either side of a change of embedder never mix vectors.
        self._collection = f"{collection}-{embedder.id}"
        self._client: QdrantClient | None = None
        self._thread = ThreadPoolExecutor(1, "qdrant")  # Local mode is not thread-safe.
        self._complete: dict[str, Document] | None = None
        self._mirrored_at = -1
        self.points: set[str] = set()
        """The digests of the chunks that the collection holds."""

    async def embed_missing(self, progress: Progress) -> None:
        """Embed each chunk that has no vector yet. Every batch is saved, so a restart loses little."""
        if await self._store.documents() is self._complete:
            return
        async with self._store.database.locks.hold(f"knowledge-embed-{self.embedder.id}"):
            documents = await self._store.documents()
            missing = await asyncio.to_thread(
                _without, documents, await self._store.embedded(self.embedder.id)
            )
            for start in range(0, len(missing), _EMBED_BATCH):
                progress(t("Embedding"), start, len(missing))
                batch = missing[start : start + _EMBED_BATCH]
                vectors = await self.embedder.embed([self._wording(document, at) for document, at in batch])
                rows = [(d.id, d.digests[at], vector) for (d, at), vector in zip(batch, vectors, strict=True)]
                await self._store.put_vectors(self.embedder.id, rows)
                progress(t("Embedding"), start + len(batch), len(missing))
            self._complete = documents

    async def nearest(self, question: str, limit: int, wait: float | None) -> dict[str, float]:
        """The digests of the nearest chunks, with their cosines."""
        (vector,) = await self.embedder.embed([question], question=True, wait=wait)
        await self._mirror()
        if not self.points:
            return {}
        query = array("f", vector).tolist()
        found = await self._call(
            lambda client: client.query_points(self._collection, query, limit=limit, with_payload=False)
        )
        return {str(point.id).replace("-", ""): point.score for point in found.points}

    async def ping(self) -> None:
        await self._call(lambda client: client.collection_exists(self._collection))

    def _wording(self, document: Document, position: int) -> str:
        from agent.knowledge.terms import spaced

        heading = self.embedder.censored(document.heading(position))  # Spacing it would hide a match.
        return f"{spaced(heading)}\n{document.chunks[position].text}"

    async def _mirror(self) -> None:
        if await self._store.generation() == self._mirrored_at:
            return
        # Under the lock, so that a replica with an older view cannot delete what a newer one added.
        async with self._store.database.locks.hold(f"knowledge-index-{self.embedder.id}"):
            if (generation := await self._store.generation()) == self._mirrored_at:
                return
            wanted = await self._store.embedded(self.embedder.id)
            present = await self._call(self._list)
            missing = [item for item in wanted.items() if item[0] not in present]
            for batch in map(dict, batched(missing, _UPSERT_BATCH, strict=False)):
                await self._upsert(await self._store.vectors(self.embedder.id, batch))
            if stale := present - wanted.keys():
                await self._call(lambda client: client.delete(self._collection, [_id(one) for one in stale]))
            self.points, self._mirrored_at = set(wanted), generation

    def _list(self, client: QdrantClient) -> set[str]:
        present: set[str] = set()
        more, offset = client.collection_exists(self._collection), None
        while more:
            points, offset = client.scroll(self._collection, limit=10_000, offset=offset, with_payload=False)
            present.update(str(point.id).replace("-", "") for point in points)
            more = offset is not None
        return present

    async def _upsert(self, vectors: dict[str, bytes]) -> None:
        def upsert(client: QdrantClient) -> None:
            from qdrant_client import models

            rows = [array("f", vector).tolist() for vector in vectors.values()]
            if not client.collection_exists(self._collection):
                shape = models.VectorParams(size=len(rows[0]), distance=models.Distance.DOT)
                client.create_collection(self._collection, vectors_config=shape)
            client.upsert(self._collection, models.Batch(ids=[_id(one) for one in vectors], vectors=rows))

        if vectors:
            await self._call(upsert)

    async def _call[T](self, work: Callable[[QdrantClient], T]) -> T:
        def call() -> T:
            from qdrant_client import QdrantClient

            if self._client is None:
                warnings.filterwarnings("ignore", "Local mode is not recommended")
                self._client = QdrantClient(
                    self._url or ":memory:", api_key=self._key, timeout=5, check_compatibility=False
                )
            return work(self._client)

        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, call)
        except Exception as error:  # The client's exceptions share no base class.
            self._mirrored_at = -1
            cause = redact(str(error).strip().partition("\n")[0])[:200] or type(error).__name__
            raise UserError(t("Qdrant failed: {cause}", cause=cause)) from error

    async def close(self) -> None:
        if self._client:
            await self._call(lambda client: client.close())
        self._thread.shutdown(wait=False)


def _id(digest: str) -> str:
    return str(uuid.UUID(digest))


def _without(documents: dict[str, Document], embedded: dict[str, str]) -> list[tuple[Document, int]]:
    return [(d, at) for d in documents.values() for at, one in enumerate(d.digests) if one not in embedded]

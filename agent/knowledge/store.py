"""Documents and their vectors in SQL, which is the only copy that matters.

Every write raises a generation number. A process compares that one number to learn whether its
indexes are stale, which is how `kb ingest`, `serve` and other replicas see each other's work.
"""

import asyncio
from collections.abc import Collection, Sequence
from itertools import islice

import sqlalchemy as sa

from agent.knowledge.documents import Document
from agent.storage.database import Database, metadata

_documents = sa.Table(
    "documents",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("revision", sa.String, nullable=False),
    sa.Column("record", sa.Text, nullable=False),
)
_vectors = sa.Table(
    "document_vectors",
    metadata,
    sa.Column("document_id", sa.String, primary_key=True),
    sa.Column("embedder", sa.String, primary_key=True),
    sa.Column("digest", sa.String, primary_key=True),
    sa.Column("vector", sa.LargeBinary, nullable=False),
)
_generation = sa.Table("document_generation", metadata, sa.Column("number", sa.Integer, nullable=False))
_RAISE = sa.update(_generation).values(number=_generation.c.number + 1)
# Rows to a transaction. The inbox shares the database, and must never wait long for it.
_BATCH = 100


def _batches(ids: Collection[str]) -> list[list[str]]:
    rest = iter(ids)
    return list(iter(lambda: list(islice(rest, _BATCH)), []))


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._known: dict[str, Document] = {}
        self._known_at = -1
        self.has_any = False
        """As of the last read or write."""

    async def generation(self) -> int:
        return int((await self.database.rows(sa.select(_generation.c.number)))[0][0])

    async def look(self) -> None:
        """Set `has_any` without reading any."""
        self.has_any = await self.database.first(sa.select(_documents.c.id).limit(1)) is not None

    async def documents(self) -> dict[str, Document]:
        """All of them, by ID. It is the same object for as long as none has changed."""
        if (generation := await self.generation()) == self._known_at:
            return self._known
        known = self._known
        rows = await self.database.rows(sa.select(_documents.c.id, _documents.c.revision))
        revisions = {row.id: row.revision for row in rows}
        fresh = {id_: one for id_, one in known.items() if one.revision == revisions.get(id_)}
        if not len(fresh) == len(rows) == len(known):
            for ids in _batches(revisions.keys() - fresh.keys()):
                records = await self.database.rows(sa.select(_documents).where(_documents.c.id.in_(ids)))
                fresh |= await asyncio.to_thread(_parse, [row.record for row in records])
            known = fresh
        self._known, self._known_at = known, generation
        self.has_any = bool(known)
        return known

    async def put(self, documents: Sequence[Document]) -> None:
        """Add or replace. The vectors of chunks that did not change are kept."""
        insert = self.database.insert(_documents)
        replace = {"revision": insert.excluded.revision, "record": insert.excluded.record}
        upsert = insert.on_conflict_do_update(index_elements=["id"], set_=replace)

        def write(connection: sa.Connection) -> None:
            connection.execute(_RAISE)
            rows = [{"id": d.id, "revision": d.revision, "record": d.model_dump_json()} for d in documents]
            connection.execute(upsert, rows)
            its = _vectors.c.document_id.in_([document.id for document in documents])
            stored = set(connection.scalars(sa.select(_vectors.c.digest).where(its)))
            for stale in _batches(stored.difference(*(document.digests for document in documents))):
                connection.execute(sa.delete(_vectors).where(its, _vectors.c.digest.in_(stale)))

        if documents:
            await self.database.run(write)
            self.has_any = True

    async def delete(self, ids: Collection[str]) -> None:
        for batch in _batches(ids):

            def write(connection: sa.Connection, batch: list[str] = batch) -> None:
                connection.execute(_RAISE)
                connection.execute(sa.delete(_documents).where(_documents.c.id.in_(batch)))
                connection.execute(sa.delete(_vectors).where(_vectors.c.document_id.in_(batch)))

            await self.database.run(write)

    async def embedded(self, embedder: str) -> dict[str, str]:
        """The digest of each chunk that has a vector, and its document's ID."""
        query = sa.select(_vectors.c.digest, _vectors.c.document_id).where(_vectors.c.embedder == embedder)
        return await self.database.run(
            lambda connection: {row[0]: row[1] for row in connection.execute(query)}
        )

    async def vectors(self, embedder: str, wanted: dict[str, str]) -> dict[str, bytes]:
        """The vectors for a part of what `embedded` gave."""
        query = sa.select(_vectors.c.digest, _vectors.c.vector).where(
            _vectors.c.document_id.in_(set(wanted.values())),
            _vectors.c.embedder == embedder,
            _vectors.c.digest.in_(list(wanted)),
        )
        return {row.digest: row.vector for row in await self.database.rows(query)}

    async def put_vectors(self, embedder: str, vectors: Sequence[tuple[str, str, bytes]]) -> None:
        """Each is a document's ID, a chunk's digest and its vector."""

        def write(connection: sa.Connection) -> None:
            connection.execute(_RAISE)
            ids = sa.select(_documents.c.id).where(_documents.c.id.in_({id_ for id_, _, _ in vectors}))
            still_here = set(connection.scalars(ids))
            if rows := [
                {"document_id": id_, "embedder": embedder, "digest": digest, "vector": vector}
                for id_, digest, vector in vectors
                if id_ in still_here
            ]:
                connection.execute(self.database.insert(_vectors).on_conflict_do_nothing(), rows)

        await self.database.run(write)


def _parse(records: list[str]) -> dict[str, Document]:
    return {document.id: document for document in map(Document.model_validate_json, records)}

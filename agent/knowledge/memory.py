"""What people asked the bot to remember, and how past incidents were resolved.

Both are stored as documents, so search finds them, and both are seen only in the channel they came from.
"""

import time
from datetime import UTC, datetime
from typing import Literal

from agent.artifacts import Report
from agent.errors import UserError
from agent.i18n import t
from agent.knowledge.chunks import Chunk
from agent.knowledge.documents import Document, Folder, digest
from agent.knowledge.store import Store
from agent.origin import Origin
from agent.redaction import redact

_CHARACTERS = 2000
_PER_CHANNEL = 1000


def short_id(document: Document) -> str:
    return document.id[:6]


def day(document: Document) -> str:
    return datetime.fromtimestamp(document.at, UTC).date().isoformat()


class Memory:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def all(self, channel: str | None) -> list[Document]:
        """Newest first."""
        documents = (await self._store.documents()).values()
        kept = (one for one in documents if one.kind != "file" and one.visible_in(channel))
        return sorted(kept, key=lambda one: -one.at)

    async def remember(self, origin: Origin, text: str) -> Document:
        text = redact(text).strip()
        if not text:
            raise UserError(t("Say what to remember, as in `remember payments restarts need a DBA`."))
        if len(text) > _CHARACTERS:
            raise UserError(
                t("A memory holds up to {limit} characters. Put more in a runbook.", limit=_CHARACTERS)
            )
        if sum(one.kind == "memory" for one in await self.all(origin.channel)) >= _PER_CHANNEL:
            raise UserError(t("This channel has {limit} memories. Forget some first.", limit=_PER_CHANNEL))
        return await self._keep("memory", digest(origin.channel, text), origin, text)

    async def forget(self, channel: str, text: str) -> Document:
        """By its ID, or by words that only one memory has."""
        wanted = " ".join(text.casefold().split()).strip("`\"'“”")
        known = {one.id: (one, " ".join(one.text.casefold().split())) for one in await self.all(channel)}
        exact = [one for one, words in known.values() if wanted in (short_id(one), one.id, words)]
        matches = exact or [one for one, words in known.values() if wanted and wanted in words]
        if not matches:
            raise UserError(t("No memory in this channel matches that. `memories` lists them."))
        if len(matches) > 1:
            ids = ", ".join(short_id(one) for one in matches[:10])
            raise UserError(t("Several memories match: {ids}. Name one by its ID.", ids=ids))
        await self._store.delete([matches[0].id])
        return matches[0]

    async def remember_incident(self, origin: Origin, report: Report, fix: str) -> None:
        if topic := _topic(report):
            text = t(
                "{target} in {namespace}: {cause} Resolved by: {fix}",
                target=report.target,
                namespace=report.namespace,
                cause=report.findings[0].cause,
                fix=fix.strip(),
            )
            id_ = digest(origin.conversation, topic, fix)
            await self._keep("incident", id_, origin, redact(text)[:_CHARACTERS], topic)

    async def similar_incident(self, report: Report, channel: str | None) -> str:
        topic = _topic(report)
        past = next((one for one in await self.all(channel) if topic and one.topic == topic), None)
        return t("This happened before, on {date}. {what}", date=day(past), what=past.text) if past else ""

    async def _keep(
        self, kind: Literal["memory", "incident"], id_: str, origin: Origin, text: str, topic: str = ""
    ) -> Document:
        if known := (await self._store.documents()).get(id_):
            return known
        now = datetime.now(UTC).date()
        title = (
            t("Noted by {author} on {date}", author=origin.user, date=now)
            if kind == "memory"
            else t("Incident on {date}", date=now)
        )
        document = Document(
            id=id_,
            revision=digest(time.time()),
            kind=kind,
            folder=Folder(channels=(origin.channel,)),
            name=f"{kind} {id_[:6]}",
            title=title,
            text=text,
            chunks=[Chunk((), text)],
            author=origin.actor,
            at=time.time(),
            topic=topic,
        )
        await self._store.put([document])
        return document


def _topic(report: Report) -> str:
    """The same fault in the same workload. A pod's name would never recur."""
    if not report.findings:
        return ""
    cause = report.findings[0]
    subject = report.target if cause.subject.startswith("pod/") else cause.subject
    return f"{report.namespace} {subject} {cause.code}"

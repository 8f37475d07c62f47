"""Makes the stored documents match the files in some folders.

A file takes its link and its channels from the innermost folder that is known for it, whichever
path was asked for. So ingesting a parent folder, or one file again, never widens who may see it.
"""

import asyncio
import hashlib
import os
import time
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from agent.errors import UserError
from agent.i18n import t
from agent.knowledge.chunks import split
from agent.knowledge.config import KnowledgeSettings
from agent.knowledge.documents import Document, Folder, digest
from agent.knowledge.formats import READERS, to_markdown
from agent.knowledge.masking import redact_document
from agent.knowledge.store import Store
from agent.redaction import redact

Progress = Callable[[str, int, int], None]
"""Called with the name of a step, how much of it is done, and its total."""

# Raise it when reading, redacting or splitting changes, so that every file is read again.
_READING = 3
_BATCH = 20
_EMPTY_LOOKS = 4
_UNREADABLE_DOCUMENTS = {".doc", ".xls", ".ppt", ".pptx", ".odt", ".ods", ".rtf", ".pages", ".wps"}


@dataclass
class Ingested:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: dict[str, str] = field(default_factory=dict)
    """Each path that could not be read, and why. What was stored for it before is kept."""
    note: str = ""


def absolute(path: str | Path) -> Path:
    """Links stay unresolved: git-sync and ConfigMap mounts move theirs with every update."""
    return Path(os.path.normpath(Path(path).expanduser().absolute()))


class Ingester:
    def __init__(self, settings: KnowledgeSettings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._seen: dict[Path, tuple[object, str, str]] = {}
        """Each file's last stat, and the revision or the problem that it gave."""
        self._empty_looks: Counter[Path] = Counter()
        self.configured = [
            Folder(path=str(absolute(source.path)), url=source.url, channels=source.channels, configured=True)
            for source in settings.sources
        ]

    async def ingest(
        self,
        paths: Sequence[Path],
        url: str | None,
        channels: Sequence[str] | None,
        progress: Progress,
        *,
        unattended: bool = False,
    ) -> Ingested:
        async with self._store.database.locks.hold("knowledge-ingest"):
            stored = {Path(d.path): d for d in (await self._store.documents()).values() if d.kind == "file"}
            folders = self._folders(paths, url, channels, stored.values())
            result = Ingested()
            files = await asyncio.to_thread(self._find, paths, result.skipped, unattended)
            for start in range(0, len(files), _BATCH):
                progress(t("Reading"), start, len(files))
                batch = files[start : start + _BATCH]
                await self._store.put(await asyncio.to_thread(self._changed, batch, folders, stored, result))
            progress(t("Reading"), len(files), len(files))
            gone = await asyncio.to_thread(_gone, stored, set(paths), set(files), folders, result.skipped)
            await self._store.delete(gone)
            result.removed = len(gone)
            return result

    async def drop_unconfigured(self) -> None:
        """Remove the documents of sources that were taken out of the settings."""
        kept = {Path(folder.path): folder for folder in self.configured}
        documents = (await self._store.documents()).values()
        await self._store.delete(
            [d.id for d in documents if d.folder.configured and not _folder_of(Path(d.path), kept)]
        )

    def _folders(
        self,
        paths: Sequence[Path],
        url: str | None,
        channels: Sequence[str] | None,
        stored: Iterable[Document],
    ) -> dict[Path, Folder]:
        configured = {Path(folder.path): folder for folder in self.configured}
        earlier = {Path(folder.path): folder for folder in {document.folder for document in stored}}
        # Inside a configured source, only the settings count.
        folders = {
            path: one for path, one in earlier.items() if not _folder_of(path, configured)
        } | configured
        for path in paths:
            known = _folder_of(path, folders)
            if known and url is None and channels is None:
                continue
            if _folder_of(path, configured):
                raise UserError(
                    t("{path} is a source in the settings. Set its URL and channels there.", path=path)
                )
            before = known or Folder()
            folders[path] = Folder(
                path=str(path),
                url=url if url is not None else before.url if path in folders else "",
                channels=before.channels if channels is None else tuple(channels),
            )
        return folders

    def _find(self, paths: Sequence[Path], skipped: dict[str, str], unattended: bool) -> list[Path]:
        files: dict[Path, None] = {}
        for path in paths:
            if not path.exists():
                skipped[str(path)] = t("there is no such file or folder")
                continue
            found: list[Path] = []
            for file in _walk(path, path.resolve(), set(), skipped) if path.is_dir() else [path]:
                if len(found) == self._settings.max_files:
                    limit, found = len(found), []
                    skipped[str(path)] = t(
                        "it has more than {limit} documents (knowledge.maxFiles)", limit=limit
                    )
                    break
                found.append(file)
            # A volume that is not mounted yet, or a folder that is being copied again, is empty for a while.
            self._empty_looks[path] = 0 if found else self._empty_looks[path] + 1
            if unattended and 0 < self._empty_looks[path] <= _EMPTY_LOOKS:
                skipped.setdefault(str(path), t("it holds no documents"))
            files |= dict.fromkeys(found)
        return list(files)

    def _changed(
        self, files: list[Path], folders: dict[Path, Folder], stored: dict[Path, Document], result: Ingested
    ) -> list[Document]:
        changed = []
        for path in files:
            before = stored.get(path)
            try:
                document = self._read_if_changed(path, _folder_of(path, folders) or Folder(), before)
            except (UserError, OSError) as error:
                result.skipped[str(path)] = getattr(error, "strerror", None) or str(error)
                continue
            if document:
                changed.append(document)
            result.unchanged += not document
            result.added += bool(document and not before)
            result.updated += bool(document and before)
        return changed

    def _read_if_changed(self, path: Path, folder: Folder, before: Document | None) -> Document | None:
        if path.suffix.lower() not in READERS:
            raise UserError(t("this kind of file is not read; save it as Markdown, PDF, .docx or .xlsx"))
        if not path.is_file():
            raise UserError(t("there is no such file or folder"))
        stat, limit = path.stat(), self._settings.max_file_megabytes
        if stat.st_size > limit * 2**20:
            raise UserError(t("it is larger than {limit:g} MB (knowledge.maxFileMegabytes)", limit=limit))
        state = (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino, folder)
        last_state, revision, problem = self._seen.get(path, (None, "", ""))
        if state == last_state and problem:
            raise UserError(problem)
        if state == last_state and before and before.revision == revision:
            return None
        data = path.read_bytes()
        revision = digest(_READING, hashlib.blake2b(data).digest(), folder.model_dump_json())
        # A second edit within the file system's clock tick would leave the same stat.
        settled = state if time.time() - stat.st_ctime > 2 else None
        self._seen[path] = (settled, revision, "")
        if before and before.revision == revision:
            return None
        try:
            return self._document(path, data, folder, revision)
        except UserError as error:
            self._seen[path] = (settled, "", str(error))
            raise

    def _document(self, path: Path, data: bytes, folder: Folder, revision: str) -> Document:
        if _printable(str(path)) != str(path):
            raise UserError(t("its name is not UTF-8; rename it"))
        title, text = to_markdown(data, path.suffix.lower())
        if len(text) > (limit := self._settings.max_characters):
            raise UserError(t("it has more than {limit} characters (knowledge.maxCharacters)", limit=limit))
        text = redact_document(unicodedata.normalize("NFC", _printable(text))).strip("\n")
        chunks = split(text)
        if not chunks and path.suffix.lower() == ".pdf":
            raise UserError(t("it has no text; a scan needs OCR first"))
        name = path.name if str(path) == folder.path else path.relative_to(folder.path).as_posix()
        link = folder.url if str(path) == folder.path else f"{folder.url.rstrip('/')}/{quote(name)}"
        first = next((chunk.headings[0] for chunk in chunks[:2] if chunk.headings), "")
        heads_page = sum(chunk.headings[:1] == (first,) for chunk in chunks) >= len(chunks) - 1
        return Document(
            id=digest(str(path)),
            revision=revision,
            folder=folder,
            path=str(path),
            name=unicodedata.normalize("NFC", name),
            title=(first if heads_page and path.suffix.lower() != ".xlsx" else "")
            or redact(title)
            or path.stem,
            link=link if folder.url else "",
            text=text,
            chunks=chunks,
            at=time.time(),
        )


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _folder_of(path: Path, folders: dict[Path, Folder]) -> Folder | None:
    return next((folders[above] for above in (path, *path.parents) if above in folders), None)


def _walk(folder: Path, root: Path, entered: set[Path], skipped: dict[str, str]) -> Iterator[Path]:
    entered.add(folder.resolve())
    try:
        entries = sorted(folder.iterdir())
        # Raises without search permission, where exists() and is_dir() would report every entry as deleted.
        (folder / os.pardir).stat()
    except OSError as error:
        skipped[str(folder)] = error.strerror or str(error)
        return
    for path in entries:
        is_document = path.suffix.lower() in READERS or path.suffix.lower() in _UNREADABLE_DOCUMENTS
        # Hidden files, Office's lock files, and what archives and builds leave behind.
        if path.name.startswith((".", "~$")) or path.name in ("node_modules", "__MACOSX"):
            continue
        if path.is_symlink() and not path.exists():  # As a ConfigMap's are, while it is updated.
            skipped[str(path)] = t("there is no such file or folder")
            continue
        if not is_document and not path.is_dir():
            continue
        # Whoever can commit a link to a runbook repository must not get to read the bot's own files.
        if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root):
            skipped[str(path)] = t("it links to somewhere outside the folder")
        elif not path.is_dir():
            yield path
        elif path.resolve() not in entered:
            yield from _walk(path, root, entered, skipped)


def _gone(
    stored: dict[Path, Document],
    asked: set[Path],
    found: set[Path],
    folders: dict[Path, Folder],
    skipped: dict[str, str],
) -> list[str]:
    """What to remove. A file that cannot be read just now stays, unless its channels have changed."""
    unread = set(map(Path, skipped))
    gone = []
    for path, document in stored.items():
        line = {path, *path.parents}
        if asked.isdisjoint(line):
            continue
        if unread.isdisjoint(line):
            keep = path in found
        else:
            folder = _folder_of(path, folders) or document.folder
            deleted = path in unread and not os.path.lexists(path) and path.parent.exists()
            keep = folder.channels == document.folder.channels and not deleted
        if not keep:
            gone.append(document.id)
    return gone

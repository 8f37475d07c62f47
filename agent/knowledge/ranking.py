"""BM25 over chunks and over whole pages, joined with the cosines from Qdrant.

A runbook spreads one subject over short sections, so a chunk is scored with its page. Keyword scores
are a share of what the question could reach, not of the best hit, so a low score means a poor match
and a minimum score means the same for every question. Keywords are indexed in the process, so they
still answer when Qdrant or the embedder does not.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from agent.knowledge.documents import Document, Hit
from agent.knowledge.terms import terms

Scores = NDArray[np.float32]
_Bag = tuple[NDArray[np.int32], NDArray[np.int32]]
"""The numbers of the terms in a text, and how often each occurs."""

_K1, _B = 1.2, 0.75
_TITLE_WEIGHT = 3
_PAGE_SHARE = 0.5
_MEANING_SHARE = 0.6


class _Bm25:
    def __init__(self, bags: Sequence[_Bag], vocabulary: int) -> None:
        self._size = len(bags)
        empty = np.zeros(0, np.int32)
        numbers, counts = (np.concatenate([empty, *(bag[part] for bag in bags)]) for part in (0, 1))
        texts = np.repeat(np.arange(self._size, dtype=np.int32), [len(bag[0]) for bag in bags])
        lengths = np.bincount(texts, counts, self._size)
        damping = _K1 * (1 - _B + _B * lengths * self._size / max(lengths.sum(), 1))
        order = np.argsort(numbers, kind="stable")
        frequencies = np.bincount(numbers, minlength=vocabulary + 1)
        self._starts = np.concatenate([[0], frequencies.cumsum()])
        self._texts = texts[order]
        self._weights = (counts / (counts + damping[texts]))[order].astype(np.float32)
        self._rarity = np.log(1 + (self._size - frequencies + 0.5) / (frequencies.clip(1) + 0.5))

    def scores(self, numbers: list[int], weights: list[float]) -> Scores:
        scores = np.zeros(self._size, np.float32)
        worth = self._rarity[numbers] * weights
        for number, share in zip(numbers, worth / max(worth.sum(), 1e-9), strict=True):
            span = slice(self._starts[number], self._starts[number + 1])
            scores[self._texts[span]] += share * self._weights[span]
        return scores


class Index:
    """One unchanging view of the documents. The next one reuses its work on those that are the same."""

    def __init__(self, documents: dict[str, Document], previous: Index | None = None) -> None:
        self.documents = documents
        self._pages = sorted((d for d in documents.values() if d.chunks), key=lambda d: (d.name, d.id))
        self._numbers: dict[str, int] = dict(previous._numbers) if previous else {}
        known = previous._bags if previous else {}
        self._bags: dict[tuple[str, str], list[_Bag]] = {
            (d.id, d.revision): known.get((d.id, d.revision)) or self._count(d) for d in self._pages
        }
        bags = self._bags.values()
        self._by_page = _Bm25([page for page, *_ in bags], len(self._numbers))
        self._by_chunk = _Bm25([chunk for _, *chunks in bags for chunk in chunks], len(self._numbers))
        sizes = [len(document.chunks) for document in self._pages]
        self._page_of = np.repeat(np.arange(len(sizes)), sizes)
        self._first = np.cumsum([0, *sizes])[:-1]
        self.digests = [digest for document in self._pages for digest in document.digests]
        self._rows = {digest: row for row, digest in enumerate(self.digests)}
        self._scopes = {document.folder.channels: document for document in self._pages}
        numbered = {channels: number for number, channels in enumerate(self._scopes)}
        self._scope_of = np.array([numbered[d.folder.channels] for d in self._pages], int)[self._page_of]
        self.has_files = any(document.kind == "file" for document in self._pages)

    def _count(self, document: Document) -> list[_Bag]:
        """The page's terms, then each chunk's."""
        title = list(dict.fromkeys(terms(f"{document.stem} {document.title}")))
        page = Counter(title * _TITLE_WEIGHT)
        chunks = []
        for chunk in document.chunks:
            own = terms(" ".join([*(one for one in chunk.headings if one != document.title), chunk.text]))
            page.update(own)
            chunks.append(Counter(title + own))
        return [self._bag(counts) for counts in (page, *chunks)]

    def _bag(self, counts: Counter[str]) -> _Bag:
        numbers = [self._numbers.setdefault(term, len(self._numbers)) for term in counts]
        return np.array(numbers, np.int32), np.array(list(counts.values()), np.int32)

    def visible(self, channel: str | None) -> NDArray[np.bool_]:
        scopes = np.array([document.visible_in(channel) for document in self._scopes.values()], bool)
        is_visible: NDArray[np.bool_] = scopes.take(self._scope_of)
        return is_visible

    def count_visible(self, digests: Iterable[str], channel: str | None) -> int:
        return int(self.visible(channel)[[self._rows[one] for one in digests if one in self._rows]].sum())

    def rank(
        self,
        question: str,
        channel: str | None,
        cosines: dict[str, float],
        embedded: Collection[str],
        limit: int,
        per_page: int,
        skip: Collection[str] = (),
    ) -> list[Hit]:
        if not self._pages:
            return []
        keywords = self._by_keywords(question)
        # A good match shares only some of a question's words. Alone, they are lifted to a cosine's range.
        scores = keywords * (2 - keywords)
        if cosines:
            meaning = self._by_meaning(cosines, embedded, scores)
            scores = (1 - _MEANING_SHARE) * keywords + _MEANING_SHARE * meaning
        scores[~self.visible(channel)] = 0
        hits: list[Hit] = []
        taken: Counter[int] = Counter()
        for row in np.argsort(-scores, kind="stable"):
            if len(hits) == limit or scores[row] <= 0:
                break
            page = self._page_of[row]
            if taken[page] < per_page and self.digests[row] not in skip:
                taken[page] += 1
                hits.append(
                    Hit(self._pages[page], int(row - self._first[page]), round(float(scores[row]), 4))
                )
        return hits

    def _by_keywords(self, question: str) -> Scores:
        asked = list(dict.fromkeys(terms(question)))
        numbers = [self._numbers.get(term, len(self._numbers)) for term in asked]
        weights = [1.0 if term.isascii() else 0.5 for term in asked]
        pages = self._by_page.scores(numbers, weights)[self._page_of]
        return (1 - _PAGE_SHARE) * self._by_chunk.scores(numbers, weights) + _PAGE_SHARE * pages

    def _by_meaning(self, cosines: dict[str, float], embedded: Collection[str], keywords: Scores) -> Scores:
        meaning = np.full(len(self.digests), max(min(cosines.values()), 0), np.float32)
        for digest, cosine in cosines.items():
            if digest in self._rows:
                meaning[self._rows[digest]] = max(cosine, 0)
        if len(embedded) < len(self._rows):  # A chunk that awaits its vector stands on its keywords.
            waiting = [row for row, digest in enumerate(self.digests) if digest not in embedded]
            meaning[waiting] = keywords[waiting]
        return meaning

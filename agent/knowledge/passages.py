"""What a model is shown, within a budget of tokens, and the check of what it cites."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.artifacts import Source
from agent.knowledge.documents import Hit
from agent.knowledge.terms import tokens_in
from agent.knowledge.web import WebPage, urls_in

# Code comes first, so that `args[1]` in it is passed over. So is `containers[0].image` in prose.
_CITATION = re.compile(
    r"```.*?```|`[^`\n]*`|[\[【]\^?([1-9]\d{0,3}(?: *[,，、] *\d{1,4})*)[\]】](?!\.[a-z]|\()", re.DOTALL
)


@dataclass(frozen=True)
class Passage:
    source: Source
    text: str
    hits: tuple[Hit, ...] = ()
    """The hits that led to it. A web page has none."""
    digests: tuple[str, ...] = ()
    """Every chunk that it shows."""
    whole: bool = False


def excerpts(hits: Sequence[Hit], budget: int) -> list[Passage]:
    """One passage for each hit that fits."""
    return [_passage([hit], {hit.position}) for hit in _fitting(hits, budget)]


def widened(hits: Sequence[Hit], budget: int) -> list[Passage]:
    """One passage for each page, best first: all of it if that fits, else its sections, else its hits."""
    pages: dict[str, list[Hit]] = {}
    # Half is held back, so that the best page can be whole however many others there are.
    for hit in _fitting(hits, budget // 2):
        pages.setdefault(hit.document.id, []).append(hit)
    passages: list[Passage] = []
    for found in pages.values():
        chunks = found[0].document.chunks
        paths = {chunks[hit.position].headings for hit in found}
        sections = {
            at for at, chunk in enumerate(chunks) if any(chunk.headings[: len(p)] == p for p in paths)
        }
        near = {at for hit in found for at in range(hit.position - 2, hit.position + 3)} & sections
        for positions in (set(range(len(chunks))), sections, near, {hit.position for hit in found}):
            passage = _passage(found, positions)
            if (size := tokens_in(passage.text)) <= budget:
                break
        if size <= budget or not passages:
            passages.append(passage)
            budget -= size
    return passages


def from_web(pages: Sequence[WebPage], budget: int) -> list[Passage]:
    passages = []
    for page in pages:
        length = len(page.text) * (budget // len(pages)) // tokens_in(page.text)
        passages.append(Passage(Source(title=page.title, location=page.url), page.text[:length]))
    return passages


def _fitting(hits: Sequence[Hit], budget: int) -> list[Hit]:
    fitting: list[Hit] = []
    for hit in hits:
        if (size := tokens_in(hit.text)) <= budget or not fitting:
            fitting.append(hit)
            budget -= size
    return fitting


def _passage(hits: list[Hit], positions: set[int]) -> Passage:
    document, order = hits[0].document, sorted(positions)
    digests = tuple(document.digests[at] for at in order)
    if len(order) == len(document.chunks):
        return Passage(document.source, document.text, tuple(hits), digests, whole=True)
    text = "\n\n".join(f"# {document.heading(at)}\n{document.chunks[at].text}" for at in order)
    return Passage(Source(title=hits[0].heading, location=hits[0].link), text, tuple(hits), digests)


def numbered(passages: Sequence[Passage]) -> str:
    return "\n\n".join(
        f"<passage>\n[{number}] {one.source.title} ({'whole page' if one.whole else 'excerpt'})\n"
        f"{one.text.replace('</passage>', '')}\n</passage>"
        for number, one in enumerate(passages, 1)
    )


def _cited(answer: str) -> list[int]:
    numbers = (int(n) for found in _CITATION.finditer(answer) for n in re.findall(r"\d+", found[1] or ""))
    return list(dict.fromkeys(numbers))


def citation_fault(answer: str, passages: Sequence[Passage]) -> str:
    """What is wrong with an answer's citations and links, in words for the model."""
    if not (cited := _cited(answer)):
        return "It cites no passage."
    if unknown := [number for number in cited if not 1 <= number <= len(passages)]:
        return f"It cites {unknown}, and there is no such passage."
    # A chat client may fetch a link, so one that the model composed could carry data away.
    given = {url for one in passages for url in urls_in(f"{one.text} {one.source.location}")}
    if invented := [url for url in urls_in(answer) if url not in given]:
        return f"It has a link that no passage has: {invented[0]}"
    return ""


def with_sources(answer: str, passages: Sequence[Passage]) -> tuple[str, list[Source]]:
    """The answer, renumbered so that [1] is the first of the sources that it cites."""
    cited = _cited(answer)

    def renumber(found: re.Match[str]) -> str:
        numbers = re.findall(r"\d+", found[1] or "")
        return "".join(f"[{cited.index(int(number)) + 1}]" for number in numbers) or found[0]

    return _CITATION.sub(renumber, answer), [passages[number - 1].source for number in cited]

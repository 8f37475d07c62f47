"""What people are shown when there is no model to grade passages and write an answer.

A search always has a best hit, and its score cannot tell "who owns payments?" from "is payments ok?":
both are near the payments runbook. So a passage is quoted only if it has most of what was asked.
"""

from agent.knowledge.documents import Hit
from agent.knowledge.passages import Passage
from agent.knowledge.terms import notions, terms

_PAGES = 3
_CHARACTERS = 1200
_LEADING_CHARACTERS = 2500
_MOST = 0.6
_MANY = 4
_NEAR_THE_BEST = 0.85


def first_pages(passages: list[Passage]) -> list[Passage]:
    """The best passage of each of the best pages."""
    pages: dict[str, Passage] = {}
    for one in passages:
        pages.setdefault(one.hits[0].document.id if one.hits else one.source.location, one)
    return list(pages.values())[:_PAGES]


def to_the_point(question: str, passages: list[Passage]) -> list[Passage]:
    """One passage for each page that speaks of what was asked."""
    asked = notions(question)
    pages: dict[str, list[Passage]] = {}
    for one in passages:
        if one.hits and _speaks_of(asked, one.hits[0]):
            pages.setdefault(one.hits[0].document.id, []).append(one)
    best = max((found[0].hits[0].score for found in pages.values()), default=0)

    def in_its_own_words(one: Passage) -> int:  # Every section shares the page's title.
        hit = one.hits[0]
        return _shared(asked, set(terms(f"{hit.heading.removeprefix(hit.title)} {hit.text}")))

    return [
        max(found, key=in_its_own_words)
        for found in pages.values()
        if found[0].hits[0].score >= _NEAR_THE_BEST * best
    ]


def _shared(asked: list[set[str]], has: set[str]) -> int:
    return sum(not notion.isdisjoint(has) for notion in asked)


def _speaks_of(asked: list[set[str]], hit: Hit) -> bool:
    has = set(terms(f"{hit.document.stem} {hit.heading} {hit.text}"))
    if len(asked) == 1:  # An identifier has several terms. An everyday word counts only as a whole heading.
        headings = [set(terms(one)) for one in hit.heading.split(" > ")]
        return asked[0] <= has if len(asked[0]) > 2 else asked[0] in headings
    return _shared(asked, has) >= min(_MANY, _MOST * len(asked)) > 0


def quoted(passages: list[Passage]) -> str:
    return "\n\n".join(
        f"**[{number}] {one.source.title}**\n\n{_quote(one, _CHARACTERS if number > 1 else _LEADING_CHARACTERS)}"
        for number, one in enumerate(passages, 1)
    )


def _quote(passage: Passage, room: int) -> str:
    text = _onwards(passage.hits[0], room) if passage.hits else passage.text
    if len(text) <= room:
        return text
    # At a line's end, so that no command is shown with its last arguments missing.
    cut = text[:room].rpartition("\n")[0] or text[:room]
    return cut + ("\n…\n```" if cut.count("```") % 2 else "\n…")


def _onwards(hit: Hit, room: int) -> str:
    """A symptom matches a runbook's first section, and what to do is further down."""
    text, under = hit.text, hit.document.chunks[hit.position].headings
    for headings, more in hit.document.chunks[hit.position + 1 :]:
        title = f"## {headings[-1]}\n\n" if headings and headings != under else ""
        if len(longer := f"{text}\n\n{title}{more}") > room:
            break
        text, under = longer, headings
    return text

"""The credentials seen so far, and where they appear again.

How freely a value is masked depends on how surely it is that credential. A generated one is masked
anywhere, even inside base64. A word is masked only where it stands alone, so that the password
`gitea` spares the pod `gitea-0`. A very short or very common one is masked only beside its name:
hiding every `postgres` would spoil the evidence, and give the password away besides.
"""

import json
import re
from base64 import b64encode, urlsafe_b64encode
from collections import deque
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus, unquote

from ahocorasick_rs import AhoCorasick, Implementation, MatchKind

from agent.redaction.judging import MASK, vocabulary
from agent.redaction.named import Span

_COMMON = vocabulary(
    "password passwd secret secrets default postgres postgresql mariadb mongodb rabbitmq elastic grafana"
    " oracle keycloak airflow jenkins minioadmin administrator example testing development production"
    " staging docker kubernetes cluster service server database system master public private localhost"
    " username"
)
_SHORTEST = 6
_LONGEST = 4096
_ROOM = 300_000
"""Characters kept for good. Past that, only the latest values are."""
_LATEST = 500
_WORDLIKE = re.compile(r"[A-Za-z]?[a-z_. -]{1,19}|[A-Z_]{1,20}|\d{1,11}|.{1,7}")
_JOINED_BEFORE = re.compile(r"(?:[A-Za-z0-9_/@-]|[A-Za-z0-9]\.|(?i:host|server|namespace)[=:] ?\"?)$")
_JOINED_AFTER = re.compile(r"[A-Za-z0-9_/-]|\.[A-Za-z0-9]|:[\d/]")


def searchable(text: str) -> str:
    """The same length of text without lone surrogates, which the search library refuses."""
    return text if text.isascii() else text.encode(errors="replace").decode()


class Memory:
    def __init__(self) -> None:
        self.names: set[str] = set()
        """Names of objects. A password that is also one of them is not masked there."""
        self._kept: set[str] = set()
        self._room = _ROOM
        self._new: list[str] = []
        self._searches: list[tuple[list[str], AhoCorasick]] = []
        self._latest: deque[str] = deque(maxlen=_LATEST)
        self._latest_search: AhoCorasick | None = None

    def add(self, value: str) -> None:
        value = searchable(value.strip())
        if value in self._kept or not _is_distinctive(value):
            return
        if self._room <= 0:
            self._latest.append(value[:256])
            self._latest_search = None
            return
        for form in sorted(_forms(value) - self._kept):
            if _is_distinctive(form):
                self._kept.add(form)
                self._new.append(form)
                self._room -= len(form)

    def spans(self, text: str) -> Iterator[Span]:
        if not self._kept:
            return
        text = searchable(text)
        for search in self._current_searches():
            for _, start, end in search.find_matches_as_indexes(text):
                value = text[start:end]
                if not _WORDLIKE.fullmatch(value) or not (
                    value in self.names
                    or _JOINED_BEFORE.search(text, max(start - 12, 0), start)
                    or _JOINED_AFTER.match(text, end)
                ):
                    yield start, end

    def _current_searches(self) -> list[AhoCorasick]:
        if self._new:
            # Searches merge as the digits of a binary counter do, so no value is rebuilt often.
            values, self._new = self._new, []
            while self._searches and len(self._searches[-1][0]) <= 2 * len(values):
                values += self._searches.pop()[0]
            self._searches.append((values, _search_for(values)))
        searches = [search for _, search in self._searches]
        if self._latest:
            self._latest_search = self._latest_search or _search_for(self._latest)
            searches.append(self._latest_search)
        return searches


def _search_for(values: Iterable[str]) -> AhoCorasick:
    return AhoCorasick(list(values), MatchKind.LeftmostLongest, implementation=Implementation.ContiguousNFA)


def _is_distinctive(value: str) -> bool:
    if not _SHORTEST <= len(value) <= _LONGEST or value.lower() in _COMMON:
        return False
    return MASK not in value and value not in MASK


def _forms(value: str) -> set[str]:
    """The value as it is, and as JSON, a URL or base64 would carry it."""
    plain = {value, unquote(value), value.replace('\\"', '"').replace("\\\\", "\\")}
    forms = set(plain)
    for text in filter(_is_distinctive, plain):
        forms |= {quote(text, safe=""), quote(text), quote_plus(text), json.dumps(text)[1:-1]}
        raw = text.encode()
        for encode in (b64encode, urlsafe_b64encode):
            whole = encode(raw).decode()
            forms |= {whole, whole.rstrip("="), encode(raw + b"\n").decode()}
            # Inside longer base64 it starts at any of three offsets, and its edges mix with its neighbours.
            for skipped in range(3):
                middle = raw[skipped : skipped + (len(raw) - skipped) // 3 * 3]
                if len(middle) >= 6:
                    forms.add(encode(middle).decode())
    return forms

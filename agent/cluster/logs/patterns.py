"""A bounded table of patterns.

Lines with the same words, numbers aside, are one pattern. When many patterns differ only in the
same one or two words (user names, paths), those words become a wildcard. Otherwise a thousand
variants of one error, each seen once, would pass for rare and bury the error that is.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable
from operator import itemgetter

from agent.cluster.logs.digest import Pattern, Severity

Words = tuple[bytes, ...]

_MOST_EXACT = 500
"""For each severity, so that noise cannot take the room of errors."""
_MOST_ROUGH = 250
"""Further ones, told apart by their first words only."""
_ROUGH_WORDS = 5
_VARIANTS = 8
_MOST_WILDCARDS = 8
_MOST_COMPARISONS = 300_000


class _Family:
    """Patterns of one severity, one number of words and the same codes."""

    def __init__(self) -> None:
        self.recent: deque[tuple[Words, int]] = deque(maxlen=40)
        self.wildcards: dict[tuple[int, ...], Callable[[Words], Hashable]] = {}
        """For the positions that vary, a function that takes the other words."""


class Patterns:
    def __init__(self, on_merge: Callable[[], None]) -> None:
        """`on_merge` is called when patterns that `find` returned have been replaced."""
        self.by_key: dict[int, Pattern] = {}
        self.unkept = Pattern("", 0, "info", 0, 0)
        """Counts the lines for which there was no room."""
        self._families: defaultdict[Hashable, _Family] = defaultdict(_Family)
        self._sizes: Counter[Severity] = Counter()
        self._comparisons = 0
        self._on_merge = on_merge

    def find(self, severity: Severity, words: Words, codes: Hashable, text: str, line: int) -> Pattern:
        """The pattern of a line, made if need be. The caller counts the line."""
        key = hash((severity, codes, words))
        if known := self.by_key.get(key):
            return known
        kin = severity, codes, len(words)
        if family := self._families.get(kin):
            for varying, others in family.wildcards.items():
                if known := self.by_key.get(hash((kin, varying, others(words)))):
                    return known
        full = self._sizes[severity] >= _MOST_EXACT
        if full:
            key = hash((severity, words[:_ROUGH_WORDS]))
            if key in self.by_key or self._sizes[severity] >= _MOST_EXACT + _MOST_ROUGH:
                return self.by_key.get(key, self.unkept)
        pattern = self.by_key[key] = Pattern(text, 0, severity, line, line, key)
        self._sizes[severity] += 1
        return pattern if full else self._generalised(pattern, words, kin)

    def _generalised(self, pattern: Pattern, words: Words, kin: Hashable) -> Pattern:
        if self._comparisons > _MOST_COMPARISONS:
            return pattern
        family = self._families[kin]
        self._comparisons += len(family.recent)
        siblings: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
        for other, key in family.recent:
            varying = tuple(at for at, word in enumerate(words) if word != other[at])
            if len(varying) <= min(3, len(words) // 3) and key in self.by_key:
                siblings[varying].append(key)
        family.recent.append((words, pattern.key))
        for varying, keys in siblings.items():
            room = varying in family.wildcards or len(family.wildcards) < _MOST_WILDCARDS
            if room and len(set(keys)) >= _VARIANTS:
                others = itemgetter(*(at for at in range(len(words)) if at not in varying))
                family.wildcards[varying] = others
                return self._merge({*keys, pattern.key}, hash((kin, varying, others(words))))
        return pattern

    def _merge(self, keys: set[int], key: int) -> Pattern:
        first, *rest = sorted((self.by_key.pop(old) for old in keys), key=lambda p: p.first_line)
        first.count += sum(pattern.count for pattern in rest)
        first.key = key
        self.by_key[key] = first
        self._sizes[first.severity] -= len(rest)
        self._on_merge()
        return first

"""Turns English, Chinese and identifiers into the terms that keyword search compares.

An identifier counts whole and by its parts, so `KubePodCrashLooping` is found by its name and by
"crash loop". Chinese has no spaces, so it counts by pairs of characters. The glossary adds plain
English for Chinese words and for jargon, in documents and questions alike, and that is how a
question in one language finds a page in the other with no model.
"""

import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

from py_rust_stemmers import SnowballStemmer

_HAN = "\u3400-\u9fff"
_TOKEN = re.compile(rf"([{_HAN}]+)|[^\W_{_HAN}]+(?:[-_./][^\W_{_HAN}]+)*")
_HAN_RUN = re.compile(f"[{_HAN}]+")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_LONGEST_WORD = 120
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a about after again all also am an and any anyone are as at be because been before being but by
        can could d did do does doing for from get gets getting got had has have having he her here his how
        i if in into is it its just keep keeps ll m me might my of on or our please re s she should so some
        such t than that the their them then there these they this those to us ve very was we were what when
        where whether which while who whom whose why will with would you your
        anything everything own something""",
    )
)
_HAN_FILLER = re.compile(
    "怎么办|怎么样|为什么|是不是|有没有|怎么|怎样|如何|什么|哪些|哪个|哪里|请问|我们|一下|[的了吗呢吧啊]"
)
_stemmer = SnowballStemmer("english")


@cache
def _glossary() -> dict[str, str]:
    lines = (Path(__file__).parent / "glossary.txt").read_text("utf-8").splitlines()
    entries = (entry.split("=") for line in lines if line and line[0] != "#" for entry in line.split(";"))
    return {word: english.strip() for english, words in entries for word in words.split()}


@cache
def _chinese_words() -> re.Pattern[str]:
    words = (word for word in _glossary() if not word.isascii())
    return re.compile("|".join(sorted(words, key=len, reverse=True)))


def _gloss(chinese: str) -> list[str]:
    return [_glossary()[word] for word in _chinese_words().findall(chinese)]


def in_english(text: str) -> str:
    """Word for word, dropping the Chinese that the glossary lacks: for an embedder that reads none."""
    return _HAN_RUN.sub(lambda run: f" {' '.join(_gloss(run[0]))} ", unicodedata.normalize("NFKC", text))


def spaced(name: str) -> str:
    """`KubePodCrashLooping` as `Kube Pod Crash Looping`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|_", " ", name)


def _stems(words: list[str]) -> list[str]:
    return [_stemmer.stem_word(word) for word in words if word not in _FILLER]


@lru_cache(maxsize=20_000)
def _word_terms(word: str) -> tuple[str, ...]:
    parts = [part.lower() for part in _PART.findall(word)]
    pieces = re.split("[-_./]", word.lower())
    words = list(dict.fromkeys([word.lower(), *pieces, *parts]))
    meanings = " ".join(_glossary().get(one, "") for one in words).split()
    return tuple(dict.fromkeys(_stems(words + meanings)))


def terms(text: str) -> list[str]:
    found: list[str] = []
    for token in _TOKEN.finditer(unicodedata.normalize("NFKC", text)):
        if not token[1]:
            found += _word_terms(token[0][:_LONGEST_WORD])
            continue
        for run in _HAN_FILLER.split(token[1]):
            found += [run[at : at + 2] for at in range(len(run) - 1)]
        found += _stems(" ".join(_gloss(token[1])).split())
    return found


def notions(text: str) -> list[set[str]]:
    """For each thing that a text names, the terms that stand for it."""
    apart = _chinese_words().sub(r" \g<0> ", _HAN_FILLER.sub(" ", unicodedata.normalize("NFKC", text)))
    words = dict.fromkeys(token[0] for token in _TOKEN.finditer(apart))
    return [found for word in words if (found := set(terms(word)))]


def tokens_in(text: str) -> int:
    """About what a model counts: a token for a Chinese character, or for four others."""
    wide = (len(text.encode()) - len(text)) // 2
    return wide + (len(text) - wide) // 4 + 1

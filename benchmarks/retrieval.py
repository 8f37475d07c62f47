"""Retrieval quality and speed, beside the textbook pipeline: split at headings, embed, take the nearest.

KUBEHAND_BENCH_RUNBOOKS names a folder with `corpus/` and `questions.jsonl`, whose lines have `q`,
`kind` and `relevant` (paths in the corpus; none if it holds no answer). Files are ranked by their best
chunk. Within each kind, the first question and every second one after it were used for tuning, and
the others were held out. The run takes about four minutes, most of it to embed ten corpora.
"""

import asyncio
import json
import os
import re
import shutil
import statistics
import tempfile
import time
from collections import Counter
from contextlib import asynccontextmanager
from pathlib import Path

import numpy as np

from agent.knowledge.config import KnowledgeSettings
from agent.knowledge.embedder import Embedder
from agent.knowledge.service import open_knowledge
from agent.storage.database import open_database

FOLDER = Path(os.environ.get("KUBEHAND_BENCH_RUNBOOKS", Path(__file__).parents[2] / "shared" / "runbooks"))
FILES = 10


def read_questions():
    seen = Counter()
    questions = [json.loads(line) for line in (FOLDER / "questions.jsonl").read_text("utf-8").splitlines()]
    for question in questions:
        question["held_out"] = seen[question["kind"]] % 2 == 1
        seen[question["kind"]] += 1
    return questions


def quality(name, questions, rankings):
    ranks = [
        next((rank for rank, file in enumerate(files, 1) if file in question["relevant"]), float("inf"))
        for question, files in zip(questions, rankings, strict=True)
        if question["relevant"]
    ]
    return [
        (f"{name}: hit@1", statistics.mean(rank == 1 for rank in ranks), ""),
        (f"{name}: hit@5", statistics.mean(rank <= 5 for rank in ranks), ""),
        (f"{name}: MRR", statistics.mean(1 / rank for rank in ranks), ""),
    ]


async def rankings_of(knowledge, questions):
    found = [await knowledge.search(one["q"], None, FILES, per_page=1, min_score=0) for one in questions]
    if note := next((hits.note for hits in found if hits.note), ""):
        raise SystemExit(note)
    return [[hit.source for hit in hits] for hits in found]


def textbook(questions, home):
    embed = Embedder(KnowledgeSettings().embedder, home, None, None).load().result()
    corpus = FOLDER / "corpus"
    chunks = [
        (file.relative_to(corpus).as_posix(), section)
        for file in sorted(corpus.rglob("*.md"))
        for section in re.split(r"(?m)^(?=#{1,6} )", file.read_text("utf-8"))
        if section.strip()
    ]
    vectors = np.array(embed([text for _, text in chunks], False))
    orders = (np.argsort(-vectors @ asked) for asked in embed([one["q"] for one in questions], False))
    return [list(dict.fromkeys(chunks[row][0] for row in order))[:FILES] for order in orders]


@asynccontextmanager
async def opened(home, **settings):
    async with (
        open_database(home) as database,
        open_knowledge(KnowledgeSettings(**settings), database, home) as kb,
    ):
        yield kb


async def timed(work):
    """Its seconds, and the longest that the event loop kept another task waiting meanwhile."""
    started, stall = time.perf_counter(), 0.0
    task = asyncio.ensure_future(work)
    while not task.done():
        before = time.perf_counter()
        await asyncio.wait([task], timeout=0.005)
        stall = max(stall, time.perf_counter() - before - 0.005)
    task.result()
    return time.perf_counter() - started, stall


async def speed(name, corpus, home, questions):
    async with opened(home) as knowledge:
        first, stall = await timed(knowledge.ingest([corpus]))
    async with opened(home) as knowledge:  # As a new process finds it.
        again, _ = await timed(knowledge.ingest([corpus]))
        cold, cold_stall = await timed(knowledge.search("disk is full", None))
        searches = [(await timed(knowledge.search(one["q"], "C1")))[0] * 1000 for one in questions]
    return [
        (f"{name}: first ingest", first, "s"),
        (f"{name}: unchanged ingest", again, "s"),
        (f"{name}: first search, which builds the indexes", cold, "s"),
        (f"{name}: search, median", statistics.median(searches), "ms"),
        (f"{name}: search, 95th percentile", statistics.quantiles(searches, n=20)[-1], "ms"),
        (f"{name}: longest event-loop stall", max(stall, cold_stall) * 1000, "ms"),
    ]


async def measure() -> list[tuple[str, float, str]]:
    if not (FOLDER / "questions.jsonl").is_file():
        raise SystemExit(f"{FOLDER} has no questions.jsonl. Set KUBEHAND_BENCH_RUNBOOKS.")
    questions = read_questions()
    os.environ.setdefault("FASTEMBED_CACHE_PATH", str(Path(tempfile.gettempdir()) / "fastembed_cache"))
    with tempfile.TemporaryDirectory() as scratch:
        home, tenfold = Path(scratch) / "home", Path(scratch) / "tenfold"
        # First, so that no download falls inside a timing.
        rows = quality("textbook", questions, await asyncio.to_thread(textbook, questions, home))
        timings = await speed("corpus", FOLDER / "corpus", home, questions)
        async with opened(home) as knowledge:
            rankings = await rankings_of(knowledge, questions)
            empty = [(bool(one["relevant"]), not await knowledge.search(one["q"], None)) for one in questions]
        rows += quality("kubehand", questions, rankings)
        for name, held_out in (("tuning half", False), ("held-out half", True)):
            half = [pair for pair in zip(questions, rankings, strict=True) if pair[0]["held_out"] == held_out]
            rows += quality(f"kubehand, {name}", *zip(*half, strict=True))
        async with opened(home, embedder={"provider": "none"}) as knowledge:
            rows += quality("kubehand, keywords only", questions, await rankings_of(knowledge, questions))
        for name, answerable in (("unanswerable", False), ("answerable", True)):
            share = statistics.mean(declined for has_answer, declined in empty if has_answer == answerable)
            rows.append((f"{name} questions with no hit above minScore", share, ""))
        for copy in range(10):
            shutil.copytree(FOLDER / "corpus", tenfold / str(copy))
        return rows + timings + await speed("10x corpus", tenfold, Path(scratch) / "home10", questions)


if __name__ == "__main__":
    for name, value, unit in asyncio.run(measure()):
        print(f"{name:60}{value:10.3f} {unit}")

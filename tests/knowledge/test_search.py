import json
import subprocess
import sys

import pytest

from tests.knowledge.turns import RUNBOOKS, report


async def test_the_default_embedder_finds_the_demo_runbooks_by_meaning_and_across_languages(opened):
    knowledge = await opened(sources=[RUNBOOKS], embedder={})
    for question, page in {
        "who owns the catalog?": "services.md",
        "typo in the docker tag": "image-pull.md",
        "容器内存不足被杀了怎么办": "out-of-memory.md",
        "when should a release be rolled back for its error rate?": "发布规范.md",
        "connection string is empty": "payments.md",
    }.items():
        hits = await knowledge.search(question, "C1")
        assert (hits[0].source, hits.note) == (page, "")
    assert await knowledge.search("recipe for banana bread", "C1") == []
    assert all(ok for _, ok, _, _ in await knowledge.checks())


@pytest.mark.parametrize(
    "question",
    ["KubePodCrashLooping", "pods crash looping", "fsync_duration", "ＷＡＬ", "证书过期", "expired certs"],
)
async def test_keywords_match_parts_stems_and_both_languages(opened, docs, write, question):
    write("other.md", "Something else, 别的内容。")
    write("a.md", "# KubePodCrashLooping\n\n`etcd_wal_fsync_duration_seconds` 很高，或者证书已经过期。")
    assert [
        hit.source for hit in await (await opened(sources=[docs], min_score=0)).search(question, None)
    ] == ["a.md"]


async def test_only_changed_chunks_are_embedded_again(opened, docs, write, endpoint):
    write("a.md", "# A\n\n## One\n\nalpha\n\n## Two\n\nbravo")
    knowledge = await opened(embedder=endpoint.model("64"))
    await knowledge.ingest([docs])
    assert "bravo" in (await knowledge.search("bravo", None))[0].text
    write("a.md", "# A\n\n## One\n\nalpha\n\n## Two\n\ncharlie")
    endpoint.texts.clear()
    await (await opened(embedder=endpoint.model("64"))).ingest([docs])
    assert endpoint.texts == ["A > Two\ncharlie"]
    assert "charlie" in (await knowledge.search("charlie", None))[0].text
    assert await knowledge.search("bravo", None) == []


async def test_a_new_embedder_gets_its_own_index_and_the_old_one_still_works(opened, docs, write, endpoint):
    write("a.md", "alpha")
    old, new = [await opened(sources=[docs], embedder=endpoint.model(size)) for size in ("64", "32")]
    for knowledge in (old, new, old):
        hits = await knowledge.search("alpha", None)
        assert (len(hits), hits.note) == (1, "")


async def test_hidden_pages_do_not_crowd_out_visible_ones(opened, docs, write, endpoint):
    # "the" is no keyword, so only the vectors can find these.
    write("private/a.md", "".join(f"# {n}\n\n{'the ' * 9}\n\n" for n in range(300)))
    write("public/b.md", "the the zulu")
    write("public/a.md", "yankee")
    sources = [{"path": docs / "private", "channels": ["C1"]}, docs / "public"]
    knowledge = await opened(sources=sources, embedder=endpoint.model("64"))
    assert [hit.text for hit in await knowledge.search("the", "C2")] == ["the the zulu"]


@pytest.mark.parametrize("broken", ["endpoint", "fastembed", "qdrant"])
async def test_keywords_still_answer_and_say_why(opened, docs, write, endpoint, broken):
    write("a.md", "alpha")
    embedder = (
        {"model": "no/such-model"}
        if broken == "fastembed"
        else endpoint.model("broken" if broken == "endpoint" else "64")
    )
    services = {"qdrant_url": str(endpoint.make_url("/"))} if broken == "qdrant" else None
    knowledge = await opened(services, sources=[docs], embedder=embedder)
    hits = await knowledge.search("alpha", None)
    assert [hit.source for hit in hits] == ["a.md"]
    assert hits.note.startswith("Only keywords")
    assert [name for name, ok, _, _ in await knowledge.checks() if not ok] == [
        "Qdrant" if services else "Embedder"
    ]


@pytest.mark.parametrize(
    ("code", "workload", "page"),
    [
        ("oom-killed", "recommender", "out-of-memory.md"),
        ("image-missing", "catalog", "image-pull.md"),
        ("crash", "payments", "payments.md"),
        ("crash", "cart", "KubePodCrashLooping.md"),
        ("selector-mismatch", "search", "no-endpoints.md"),
        ("quota-exceeded", "payments", None),
        ("node-selector", "search", None),
    ],
)
async def test_a_diagnosis_links_only_a_page_about_its_fault(opened, docs, write, code, workload, page):
    write("KubePodCrashLooping.md", "# KubePodCrashLooping\n\nRead the logs.")
    write("CephOSDCrashLooping.md", "# CephOSDCrashLooping\n\nThe payments pod is in a crash loop.")
    write("CephQuotaExceeded.md", "# CephQuotaExceeded\n\nAdd disks.")
    source = await (await opened(sources=[RUNBOOKS, docs])).runbook_for(report(code, workload), "C1")
    assert (source and source.location) == page


@pytest.mark.parametrize(
    ("asked", "page"),
    [
        ("https://runbooks.example/runbooks/node/targetdown/", "node/TargetDown.md"),
        ("https://git.example/blob/main/etcd/TargetDown.md#diagnosis", "etcd/TargetDown.md"),
        ("disk is full", "node/df.md"),
        ("https://wiki.example/other/index.html", None),
        ("Target", None),
    ],
)
async def test_an_alert_finds_its_page_by_url_or_name(opened, docs, write, asked, page):
    for name in ("etcd/TargetDown.md", "node/TargetDown.md", "node/index.md"):
        write(name, "Words.")
    write("node/df.md", "# Disk is full\n\nWords.")
    source = await (await opened(sources=[docs])).page_for(asked, "C1")
    assert (source and source.location) == page


def test_a_bot_with_no_runbooks_loads_nothing_heavy(tmp_path):
    program = """
import asyncio, json, pathlib, sys
from agent.knowledge.config import KnowledgeSettings
from agent.knowledge.service import open_knowledge
from agent.storage.database import open_database
from tests.knowledge.turns import origin, report

async def main(home):
    async with open_database(home) as database, open_knowledge(KnowledgeSettings(), database, home) as kb:
        assert not kb.has_content and not await kb.runbook_for(report("oom-killed"), "C1")
        await kb.memory.remember(origin(), "alpha")
        assert kb.has_content and await kb.search("alpha", "C1")
    print(json.dumps(list(sys.modules)))

asyncio.run(main(pathlib.Path(sys.argv[1])))
"""
    done = subprocess.run(
        [sys.executable, "-c", program, tmp_path], capture_output=True, check=True, cwd=RUNBOOKS.parents[2]
    )
    loaded = json.loads(done.stdout.splitlines()[-1])
    assert not {"qdrant_client", "fastembed", "markitdown", "tavily"} & set(loaded)

"""`kubehand kb`, as a process beside one that has the same knowledge base open."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def kb(tmp_path):
    config = tmp_path / "kubehand.yaml"
    config.write_text("knowledge: {embedder: {provider: none}}")
    env = os.environ | {"KUBEHAND_HOME": str(tmp_path / "home"), "KUBEHAND_CONFIG": str(config)}

    def run(*arguments, typed=""):
        command = [Path(sys.executable).with_name("kubehand"), "kb", *arguments]
        return subprocess.run(
            command, input=typed, capture_output=True, encoding="utf-8", env=env, cwd=tmp_path
        )

    return run


async def test_ingest_search_list_and_remove(kb, opened, docs, write):
    serving = await opened()
    for number in range(12):
        write(f"磁盘/{number}.md", f"# Disk {number}\n\nThe disk is full.\n\n## More\n\nFree the disk.")
    write("bad.json", "{")

    done = kb("ingest", "docs", "--channel", "C1")
    assert (done.returncode, done.stdout) == (0, "12 added, 0 updated, 0 unchanged, 0 removed, 1 skipped.\n")
    assert "bad.json: it is not a readable .json file" in done.stderr
    assert await serving.search("disk is full", "C1")
    assert not await serving.search("disk is full", "C2")

    lines = kb("search", "-", "--json", typed="\ufeffdisk 7\r\n\r\n磁盘满了\r\n").stdout.splitlines()
    english, blank, chinese = ([hit["source"] for hit in json.loads(line)["hits"]] for line in lines)
    assert (english[0], len(set(english)), blank, len(set(chinese))) == ("磁盘/7.md", 10, [], 10)

    assert list(json.loads(lines[0])["hits"][0]) == ["source", "score"]

    assert kb("remove", "磁盘/7.md").stdout == "磁盘/7.md: 1 removed.\n"
    assert len(kb("list").stdout.splitlines()) == 1 + 11


def test_a_wrong_path_fails_and_says_why(kb):
    done = kb("ingest", "nowhere")
    assert done.returncode == 1
    assert "nowhere: there is no such file or folder" in done.stderr
    assert "Traceback" not in done.stderr

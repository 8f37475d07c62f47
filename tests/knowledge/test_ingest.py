import asyncio
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from agent.errors import UserError
from agent.knowledge.ingest import _walk
from tests.support.waiting import eventually


async def found(knowledge, question, channel=None):
    return [hit.source for hit in await knowledge.search(question, channel)]


async def test_an_edit_replaces_and_a_deletion_removes(opened, docs, write):
    write("a.md", "# A\n\nalpha")
    write("sub/b.md", "# B\n\nbravo")
    gone = write("c.md", "# C\n\ncharlie")
    knowledge = await opened()
    assert (await knowledge.ingest([docs])).added == 3
    write("a.md", "# A\n\ndelta")
    gone.unlink()
    result = await knowledge.ingest([docs])
    assert (result.added, result.updated, result.unchanged, result.removed) == (0, 1, 1, 1)
    assert await found(knowledge, "alpha charlie") == []
    assert await found(knowledge, "delta") == ["a.md"]
    assert await found(knowledge, "bravo") == ["sub/b.md"]


def test_a_directory_without_search_permission_is_skipped_and_not_taken_as_empty():
    user_id, skipped = os.geteuid(), {}
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "a.md").touch()
        directory.chmod(0o444)
        os.seteuid(user_id or 65534)  # Root bypasses permission checks.
        try:
            files = list(_walk(directory, directory, set(), skipped))
        finally:
            os.seteuid(user_id)

    assert (files, skipped) == ([], {name: "Permission denied"})


async def test_a_hit_has_its_heading_path_and_link(opened, docs, write):
    write("数据库/my db.md", "# Database\n\nIntro.\n\n## Fail over\n\n### By hand\n\nPromote the standby.")
    knowledge = await opened(sources=[{"path": docs, "url": "https://git.example/ops/"}])
    hit, *_ = await knowledge.search("promote standby", None)
    assert hit.heading == "Database > Fail over > By hand"
    assert hit.link == "https://git.example/ops/%E6%95%B0%E6%8D%AE%E5%BA%93/my%20db.md#by-hand"


async def test_bad_files_are_named_and_the_rest_goes_on(opened, docs, write, tmp_path):
    write("good.md", "alpha")
    write("big.md", "x" * 20_000)
    write("wordy.md", "x " * 3000)
    write("broken.pdf", "not a PDF")
    write("broken.json", "{")
    write("gbk.txt", "第一行".encode("gbk"))
    write("old.doc", b"\xd0\xcf")
    write("logo.png", b"\x89PNG")
    write("~$lock.docx", b"\0")
    (tmp_path / "private.txt").write_text("private")
    (docs / "link.md").symlink_to(tmp_path / "private.txt")
    (docs / "loop").symlink_to(docs)
    knowledge = await opened(max_file_megabytes=0.01, max_characters=5000)
    result = await knowledge.ingest([docs, tmp_path / "absent"])
    causes = {
        "big.md": "maxFileMegabytes",
        "wordy.md": "maxCharacters",
        "broken.pdf": "not a readable .pdf",
        "broken.json": "not a readable .json",
        "gbk.txt": "line 1 is not UTF-8",
        "old.doc": ".docx",
        "link.md": "outside the folder",
        "absent": "no such file",
    }
    skipped = {path.rpartition("/")[2]: why for path, why in result.skipped.items()}
    assert skipped.keys() == causes.keys()
    assert all(cause in skipped[name] for name, cause in causes.items())
    assert [one.name for one in await knowledge.documents()] == ["good.md"]


async def test_too_many_files_are_refused(opened, docs, write):
    for name in "abc":
        write(f"{name}.md", name)
    result = await (await opened(max_files=2)).ingest([docs])
    assert "maxFiles" in result.skipped[str(docs)]
    assert result.added == 0


async def test_what_cannot_be_read_just_now_is_kept(opened, docs, write):
    write("a.md", "alpha")
    knowledge = await opened(sources=[docs])
    await knowledge.ingest()
    write("a.md", b"\xff\xff\xff")
    assert (await knowledge.ingest()).skipped
    shutil.rmtree(docs)
    assert (await knowledge.ingest()).skipped
    assert await found(knowledge, "alpha") == ["a.md"]
    assert [ok for _, ok, detail, _ in await knowledge.checks() if str(docs) in detail] == [False]
    # But not for channels that have since lost it.
    assert await found(await opened(sources=[{"path": docs, "channels": ["C1"]}]), "alpha", "C2") == []


async def test_a_config_map_mount_is_read_once(opened, docs, write):
    write("..2027_01/a.md", "alpha")
    (docs / "..data").symlink_to("..2027_01")
    (docs / "a.md").symlink_to("..data/a.md")
    assert await found(await opened(sources=[docs]), "alpha") == ["a.md"]


async def test_a_config_map_in_the_middle_of_an_update_loses_nothing(opened, docs, write):
    write("..2027_01/a.md", "alpha")
    write("..2027_01/sub/b.md", "alpha bravo")
    write("steady.md", "charlie")
    for name, target in (("..data", "..2027_01"), ("a.md", "..data/a.md"), ("sub", "..data/sub")):
        (docs / name).symlink_to(target)
    knowledge = await opened(sources=[docs])
    assert (await knowledge.ingest()).added == 3
    (docs / "..data").unlink()
    assert (await knowledge.ingest()).removed == 0
    (docs / "a.md").unlink()
    assert (await knowledge.ingest()).removed == 1


async def test_a_source_that_is_empty_is_given_time_to_fill(opened, docs, write):
    page = write("a.md", "alpha")
    await (await opened(sources=[docs])).ingest()
    page.unlink()
    restarted = await opened(sources=[docs], sync_seconds=0.01)
    assert await found(restarted, "alpha") == ["a.md"]

    async def emptied():
        return not await restarted.documents()

    following = asyncio.create_task(restarted.keep_in_sync())
    try:
        await eventually(emptied)
    finally:
        following.cancel()
        await asyncio.gather(following, return_exceptions=True)


async def test_credentials_never_reach_the_database(opened, docs, write, tmp_path):
    write("db.md", "# Database\n\nConnect with postgres://app:hunter2hunter2@db:5432/shop.")
    write("logins.csv", "system,user,password\nredis,admin,hunter2A\n")
    write(
        "wiki.html",
        "<table><tr><td>Host</td><td>User</td><td>Password</td></tr>"
        "<tr><td>yankee</td><td>root</td><td>hunter2C</td></tr></table>",
    )
    write("登录.md", "| 项目 | 值 |\n|---|---|\n| 用户 | zulu |\n| 密码 | `hunter2B` |")
    knowledge = await opened()
    await knowledge.ingest([docs])
    assert await found(knowledge, "connect database") == ["db.md"]
    assert await found(knowledge, "redis admin") == ["logins.csv"]
    assert await found(knowledge, "yankee") == ["wiki.html"]
    assert await found(knowledge, "zulu") == ["登录.md"]
    assert not any(b"hunter2" in file.read_bytes() for file in (tmp_path / "home").glob("kubehand.db*"))


async def test_ingesting_again_never_widens_who_sees_a_folder(opened, docs, write):
    secret = write("security/keys.md", "alpha")
    knowledge = await opened()
    await knowledge.ingest([secret.parent], channels=["C1"])
    write("security/more.md", "alpha")
    for path in (secret, secret.parent, docs):
        await knowledge.ingest([path])
        assert await found(knowledge, "alpha", "C2") == []
    assert await found(knowledge, "alpha", "C1") == ["keys.md", "more.md"]
    assert await knowledge.page_for("keys", "C2") is None
    await knowledge.ingest([secret.parent], channels=[])
    assert len(await found(knowledge, "alpha", "C2")) == 2


async def test_the_settings_decide_for_a_configured_source(opened, docs, write):
    write("a.md", "alpha")
    knowledge = await opened(sources=[{"path": docs, "channels": ["C1"]}])
    with pytest.raises(UserError, match="source in the settings"):
        await knowledge.ingest([docs / "a.md"], channels=[])
    with pytest.raises(UserError, match="would come back"):
        await knowledge.remove("a.md")


async def test_remove_takes_a_path_or_a_listed_name(opened, docs, write):
    for name in ("a.md", "ab.md", "sub/b.md", "sub/c.md"):
        write(name, "alpha")
    knowledge = await opened()
    await knowledge.ingest([docs])
    assert len(await knowledge.remove(str(docs / "sub"))) == 2
    assert len(await knowledge.remove("a.md")) == 1
    for wrong in ("a", "", "."):
        with pytest.raises(UserError, match="No document"):
            await knowledge.remove(wrong)
    assert await found(knowledge, "alpha") == ["ab.md"]


async def test_serving_follows_its_folders_and_other_processes(opened, docs, write, tmp_path):
    write("dropped/old.md", "omega")
    await (await opened(sources=[docs / "dropped"])).ingest()
    write("kept/a.md", "alpha")
    replicas = [await opened(sources=[docs / "kept"], sync_seconds=0.05) for _ in range(2)]
    tasks = [asyncio.create_task(replica.keep_in_sync()) for replica in replicas]
    try:
        write("kept/b.md", "bravo")
        await (await opened()).ingest([write("by-hand.md", "charlie")])

        async def names():
            return sorted(one.name for one in await replicas[0].documents()) == ["a.md", "b.md", "by-hand.md"]

        await eventually(names)
        assert await found(replicas[1], "charlie") == ["by-hand.md"]
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

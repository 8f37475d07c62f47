"""Going back keeps other people's edits, and says when a masked value changes."""

import pytest

from tests.agent.changes import apply_command, approve_change, format_patch, get_warnings

OLD_PASSWORD, NEW_PASSWORD = "Zq81kdLw93mx", "Hv27pqRt55nc"
CONTAINERS = {
    "variable": lambda password, level: {"env": {"DB_PASSWORD": password, "LEVEL": level}},
    "url": lambda password, level: {"env": {"DSN": f"postgres://app:{password}@db/shop?log={level}"}},
    "arguments": lambda password, level: {"args": [f"--password={password}", f"--log={level}"]},
    "script": lambda password, level: {
        "script": f"export DB_PASSWORD={password}\nexport LEVEL={level}\nsleep 9"
    },
}


@pytest.mark.parametrize("location", CONTAINERS)
async def test_a_rollback_says_whether_a_hidden_value_changes(desk, kube, location):
    for password, level in ((OLD_PASSWORD, "info"), (NEW_PASSWORD, "info"), (NEW_PASSWORD, "debug")):
        await kube.deploy("checkout", replicas=0, **CONTAINERS[location](password, level))

    assert await get_warnings(desk, "rollback checkout") in (
        "",
        "Container `checkout` will run a new command.",
    )
    reply = await desk.say("kubectl rollout undo deployment/checkout --to-revision=1")

    assert reply.count("A hidden value changes in `spec.template.spec.containers[checkout].") == 1
    for password in (OLD_PASSWORD, NEW_PASSWORD):
        assert password not in reply and password.encode() not in desk.bot.stored()


async def edit_config_map(desk, kube, original, changed, edited):
    """Create `original`, apply the patch `changed` through the bot, then the patch `edited` as a colleague."""
    await kube.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "app"}, "data": original})
    await apply_command(desk, format_patch("configmap/app", {"data": changed}))
    await kube.patch("configmap", "app", {"data": edited})


async def test_undo_keeps_a_colleagues_edit_of_other_lines_and_keys(desk, kube):
    await edit_config_map(
        desk,
        kube,
        {"app.ini": "timeout=5\nretries=1\n", "removed": "a"},
        {"app.ini": "timeout=9\nretries=1\n", "removed": None, "added": "a"},
        {"app.ini": "# tuned\n\ntimeout=9\nretries=3\n", "other": "b"},
    )

    assert "overwrites" not in await get_warnings(desk, "undo")
    await approve_change(desk)

    expected = {"app.ini": "# tuned\n\ntimeout=5\nretries=3\n", "removed": "a", "other": "b"}
    assert (await kube.get("configmap", "app"))["data"] == expected


@pytest.mark.parametrize(
    ("original", "changed", "edited"),
    [
        ("timeout=5\nretries=1\n", "timeout=9\nretries=1\n", "timeout=7\nretries=1\n"),
        ("5", "9", "7"),
        (None, "timeout=9\n", "timeout=9\nretries=3\n"),
        ("timeout=5\n", "timeout=9\n", None),
    ],
)
async def test_undo_of_lines_that_a_colleague_edited_is_refused(desk, kube, original, changed, edited):
    original_data = {"app.ini": original} if original else {}
    await edit_config_map(desk, kube, original_data, {"app.ini": changed}, {"app.ini": edited})

    assert "The same lines of `app.ini`" in await desk.say("undo") and not desk.changes

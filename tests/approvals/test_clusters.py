"""A change belongs to the cluster that it was planned for, and never to a protected namespace."""

import base64

import pytest
import yaml
from yarl import URL

from agent.changes.ledger import changes
from agent.errors import UserError
from bot.handlers.terminal.session import Session
from tests.support.bot import Bot


@pytest.fixture
async def bot(kube, kubeconfig, tmp_path):
    await kube.deploy("checkout", replicas=0, wait=False)
    bot = Bot(tmp_path, kubeconfig)
    yield bot
    await bot.stop()


async def send_command(session, text):
    outcome, proposed = await session.ask(session.message(text))
    return "\n".join(card.plain() for card in outcome.cards), proposed


async def test_a_change_of_another_cluster_with_the_same_name_is_neither_cited_nor_approved(bot, kube):
    app = await bot.open()
    session = Session(app, kube.namespace)
    _, (change,) = await send_command(session, "set env checkout MODE=fast")
    change.steps[0].state, change.decided_at = "healthy", change.created_at

    async def store_change():
        row = changes.update().where(changes.c.id == change.id)
        await app.database.execute(row.values(record=change.model_dump_json()))

    async def count_citations():
        listing, _ = await send_command(session, "changes")
        notes = await app.changes.about(await kube.get("deployment", "checkout"))
        return listing.count(change.id) + len(notes)

    await store_change()
    assert await count_citations() == 2
    change.cluster_uid = change.cluster_uid.model_copy(update={"namespace_uid": "another"})
    await store_change()

    assert await count_citations() == 0
    assert "another cluster" in (await send_command(session, f"undo {change.id}"))[0]
    with pytest.raises(UserError, match="another cluster"):
        await app.decisions.approve(session.origin, change.id)


async def test_a_change_outlives_the_renaming_of_its_cluster(bot, kube):
    _, (change,) = await send_command(Session(await bot.open(), kube.namespace), "scale checkout 1")
    await bot.stop()
    bot.settings["clusterName"] = "renamed"
    app = await bot.open()

    assert (await app.decisions.approve(change.origin, change.id)).status == "approved"


async def test_a_system_namespace_is_protected_whatever_the_list_holds(bot):
    bot.settings["changes"]["protectedNamespaces"] = ["vault"]
    session = Session(await bot.open(), "kube-system")

    reply, proposed = await send_command(session, """patch cm/kube-root-ca.crt -p '{"data": {"a": "b"}}'""")

    assert "nothing in it may be changed" in reply and proposed == []


async def test_in_a_pod_the_cluster_has_a_name_and_the_own_namespace_is_protected(
    bot, kube, tmp_path, monkeypatch
):
    rule = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
    config = yaml.safe_load((await kube.kubeconfig_for([rule])).read_text())
    cluster, directory = config["clusters"][0]["cluster"], tmp_path / "account"
    directory.mkdir()
    (directory / "token").write_text(config["users"][0]["user"]["token"])
    (directory / "ca.crt").write_bytes(base64.b64decode(cluster["certificate-authority-data"]))
    (directory / "namespace").write_text(kube.namespace)
    monkeypatch.setattr("agent.cluster.kubeconfig.SERVICE_ACCOUNT_DIRECTORY", directory)
    server = URL(cluster["server"])
    bot.env |= {
        "KUBECONFIG": "",
        "HOME": str(tmp_path),
        "KUBERNETES_SERVICE_HOST": server.host,
        "KUBERNETES_SERVICE_PORT": str(server.port),
    }
    app = await bot.open()

    reply, _ = await send_command(Session(app, kube.namespace), "scale checkout 1")

    assert "nothing in it may be changed" in reply and app.changes.identity.name.startswith("cluster-")

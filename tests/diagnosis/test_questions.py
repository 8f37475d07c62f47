"""Which object a question is taken to be about."""

from bot.handlers.terminal.session import Session
from tests.diagnosis.scenes import service, template, thing, workload
from tests.support.bot import Bot
from tests.support.waiting import eventually


async def test_a_question_finds_its_object(kube, kubeconfig, tmp_path):
    path = {
        "path": "/",
        "pathType": "Prefix",
        "backend": {"service": {"name": "gone", "port": {"number": 80}}},
    }
    held = {"schedulingGates": [{"name": "example.com/hold"}]}
    await kube.apply(
        [
            workload("order-sync", spec={"replicas": 0}),
            service("order-sync"),
            thing("Ingress", "public", rules=[{"host": "*.shop.example", "http": {"paths": [path]}}]),
            thing("Pod", "toolbox", **template(pod=held)["spec"]),
        ]
    )
    bot = Bot(tmp_path, kubeconfig)
    app = await bot.open()

    async def ask(question):
        session = Session(app, kube.namespace)
        return (await session.ask(session.message(question)))[0]

    try:
        for question, targets in {
            "ORDER_SYNC looks odd": ["deployment/order-sync"],
            "why is order-snyc down": ["deployment/order-sync"],
            "https://www.shop.example/order-sync gives 503": ["ingress/public"],
            "the orders never arrive": ["deployment/order-sync"],
            "set order-sync to 2 and half of the orders still fail": ["deployment/order-sync"],
            "toolbox一直起不来": ["pod/toolbox"],
            "how do I read the logs of a crashing pod": [],
        }.items():
            assert [report.target for report in (await ask(question)).reports] == targets, question
        assert "ingress/public" in [report.target for report in (await ask("the site is down")).reports]
        assert "ingress/public" in (await ask("status")).cards[0].plain()
    finally:
        await bot.stop()


async def test_a_complaint_finds_a_custom_resource_by_its_name(kube, kubeconfig, tmp_path):
    group = f"{kube.namespace}.example.com"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    spec = {"group": group, "scope": "Namespaced", "names": {"plural": "topics", "kind": "Topic"}}
    definition = thing("CustomResourceDefinition", f"topics.{group}", versions=versions, **spec)
    failed = {"conditions": [{"type": "Ready", "status": "False", "message": "too few brokers"}]}
    topic = thing("Topic", "refunds") | {"apiVersion": f"{group}/v1", "status": failed}
    await kube.apply(definition | {"apiVersion": "apiextensions.k8s.io/v1"})
    bot = Bot(tmp_path, kubeconfig)
    session = Session(await bot.open(), kube.namespace)

    async def says(message, words):
        outcome, _ = await session.ask(session.message(message))
        return any(words in card.plain() for card in outcome.cards)

    try:
        await eventually(lambda: says(f"kubectl get topics.{group}", "None found"))
        await kube.apply(topic)
        assert await says("refunds never becomes ready", "too few brokers")
    finally:
        await bot.stop()
        await kube.delete("customresourcedefinition", f"topics.{group}")

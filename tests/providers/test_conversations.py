"""Each strict stand-in completes a diagnosis and a change through the real bot."""

import json

from tests.providers.provider_server import INPUT_TOKENS
from tests.support.model import Reply, call


async def test_provider_completes_a_diagnosis_and_a_change_in_one_thread(team, provider, stream):
    await team.kube.deploy("checkout")
    team.model = provider
    team.bot.settings["model"] = {"stream": stream}
    await team.start(with_model=True)

    provider.script("Its pod is ready.")
    answer = await team.asks("why is checkout slow?", "Its pod is ready.")
    (request,) = provider.requests
    assert "deployment/checkout" in json.dumps(request)
    await team.asks("usage", str(INPUT_TOKENS), thread=answer.thread)

    provider.script(
        Reply("Reading it first.", [call("get_deployment", name="checkout"), call("get", kind="pods")]),
        call("patch_deployment", name="checkout", replicas=3),
    )
    card = await team.proposes("we need 3 replicas of checkout", thread=answer.thread)
    await team.approves(card)
    assert await team.replicas() == 3

    provider.otherwise = "It has 3 ready pods."
    await team.asks("and how is checkout doing now?", provider.otherwise, thread=answer.thread)
    assert {request["stream"] for request in provider.requests} == {stream}
    assert len(provider.refusals) == len({str(refusal) for refusal in provider.refusals})

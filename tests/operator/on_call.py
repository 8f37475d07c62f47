"""A team whose namespace is watched, and the ways in which its workloads fail."""

import secrets

import aiohttp

from bot.operator.store import Store
from tests.support.waiting import eventually

TOKEN = "token-for-the-webhook"
GOOD, MISSING = "lab.test/app:1.0", "lab.test/app:9.9"


class OnCall:
    def __init__(self, team):
        self.team, self.chat, self.kube, self.bot = team, team.chat, team.kube, team.bot
        team.rule["watch"] = True
        self.settings = team.bot.settings["incidents"] = {"graceSeconds": 0.5, "recoverySeconds": 0.3}
        team.bot.env["KUBEHAND_ALERTMANAGER_TOKEN"] = TOKEN

    def cards(self, *words, channel=None):
        """The messages in a channel itself, not in its threads."""
        wanted = (shown for shown in self.chat.shown() if shown.ref == shown.thread)
        return [s for s in wanted if channel in (None, s.channel) and all(word in s.text for word in words)]

    async def card(self, *words, channel=None, timeout=60):
        def found():
            # A card is only its title at first.
            cards = [card for card in self.cards(*words, channel=channel) if "\n" in card.text.strip()]
            assert cards, f"no {words} in:\n" + "\n---\n".join(shown.text for shown in self.chat.shown())
            return cards[0]

        return await eventually(found, timeout)

    async def set_image(self, name, image):
        containers = [{"name": name, "image": image}]
        await self.kube.patch(
            "deployment", name, {"spec": {"template": {"spec": {"containers": containers}}}}
        )

    async def stuck(self, name, *, kube=None, pod=None, **annotations):
        """A Deployment whose pod no node will take, so that it costs the cluster nothing."""
        spec = {"terminationGracePeriodSeconds": 0, "containers": [{"name": name, "image": GOOD}]}
        labels = {"app": name}
        await (kube or self.kube).apply(
            {
                "apiVersion": "apps/v1",
                "kind": "Deployment",
                "metadata": {
                    "name": name,
                    "annotations": {f"kubehand.io/{k}": v for k, v in annotations.items()},
                },
                "spec": {
                    "selector": {"matchLabels": labels},
                    "template": {
                        "metadata": {"labels": labels},
                        "spec": spec | (pod or {"nodeSelector": {"disk": "none"}}),
                    },
                },
            }
        )

    async def scale(self, name, replicas):
        await self.kube.patch("deployment", name, {"spec": {"replicas": replicas}})

    async def caught_up(self):
        """Fail one more workload and wait for its card: any card for an earlier failure has come by then."""
        await self.stuck(name := f"marker-{secrets.token_hex(2)}")
        return await self.card(name)

    async def problems(self):
        incidents = await Store(self.bot.app.database).current(0)
        return [problem for incident in incidents for problem in incident.problems.values()]

    async def notify(self, *alerts, status="firing", token=TOKEN, body=None, bot=None):
        """Call the webhook as Alertmanager would. Each alert is its labels, with any `annotations` among them."""
        listed = [
            {
                "status": status,
                "labels": {key: value for key, value in alert.items() if key != "annotations"},
                "annotations": alert.get("annotations", {}),
            }
            for alert in alerts
        ]
        group = ",".join(sorted({alert["alertname"] for alert in alerts}))
        sent = {"data": body} if body else {"json": {"status": status, "groupKey": group, "alerts": listed}}
        url, headers = f"{(bot or self.bot).url}/alertmanager", {"Authorization": f"Bearer {token}"}
        async with aiohttp.request("POST", url, headers=headers, **sent) as response:
            return response.status, await response.text()

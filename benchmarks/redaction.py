"""Redaction's speed on ordinary text, and its growth on text that is made to slow it."""

import asyncio
import time

from agent.redaction import redact

BEGIN = "-----BEGIN " + "PRIVATE KEY-----"
HOSTILE = [
    *["a", " ", "\\", "password", "password=", 'password="', "password ", "key=", "key=/", "token:", "密码"],
    *["://a:", "a:a@", ":a:a", "a:@", "@", "eyJ", "eyJaaaaaaaaa-", "sk-", "Bearer ", "curl ", "mysql -h "],
    *[
        BEGIN,
        BEGIN + "\n",
        "password: |\n",
        "kind: Secret\ndata:\n",
        "<password>",
        "password=$(",
        "cookie:a=\\",
    ],
    *["password is a ", 'token=\\"\\\\', "auth for a of b "],
]
ORDINARY = (
    "2027-01-02T10:00:07Z INFO served GET /api/orders/4711 status=200 took=12ms pod=checkout-7d9f8-x2x9z\n"
)


def seconds(text, times=1):
    started = time.process_time()
    for _ in range(times):
        redact(text)
    return (time.process_time() - started) / times


def hostile(size):
    yield from ((unit * size)[:size] for unit in HOSTILE)
    yield "".join(f"token=a{n:07}Zq " for n in range(size // 17))


async def measure() -> list[tuple[str, float, str]]:
    small, large = ([seconds(text) for text in hostile(size)] for size in (50_000, 200_000))
    growth = max(after / before for before, after in zip(small, large, strict=True) if after > 0.02)
    return [
        ("Redact a chat message", seconds("why is auth down since the last rollout?", 2000) * 1e6, "µs CPU"),
        ("Redact 1 MB of ordinary log", seconds(ORDINARY * (10**6 // len(ORDINARY)), 3) * 1e3, "ms CPU"),
        (f"Redact 200 kB, slowest of {len(large)} hostile texts", max(large) * 1e3, "ms CPU"),
        ("Worst growth for 4 times the hostile text", growth, "×"),
    ]


if __name__ == "__main__":
    for name, value, unit in asyncio.run(measure()):
        print(f"{name}: {value:.1f} {unit}")

"""Time and memory to redact and fold logs. The logs are generated here, so no cluster is measured."""

import asyncio
import json
import multiprocessing
import random
import resource
import string
import sys
import time
import uuid
from concurrent.futures import ProcessPoolExecutor

from agent.cluster.logs.folding import Folder
from agent.cluster.logs.reader import MOST_BYTES, fold

NEEDLE = "FATAL journal writer stopped: disk quota reached"


def plain(n, chance):
    if n % 97 == 0:
        return f"2027-01-02T10:{n % 60:02}:07Z WARN slow lookup account={n * 7 % 9973} took={n % 900}ms"
    return f"2027-01-02T10:{n % 60:02}:07Z INFO replayed entry seq={n} account={n * 7 % 9973}"


def structured(n, chance):
    request = str(uuid.UUID(int=chance.getrandbits(128)))
    path = f"/api/{chance.choice(['carts', 'orders', 'items'])}/{n}"
    status = 503 if n % 211 == 0 else 200
    return json.dumps(
        {"level": "info", "msg": "served", "request_id": request, "path": path, "status": status}
    )


def with_token(n, chance):
    return f"2027-01-02T10:{n % 60:02}:07Z INFO signed in token={chance.getrandbits(96):x}"


def distinct(n, chance):
    words = ("".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(chance.randint(4, 12)))
    return f"{chance.choice(['INFO', 'WARN', 'ERROR'])} {' '.join(words)}"


def log_of(line, lines=50_000):
    chance = random.Random(1)
    return "".join((NEEDLE if n == 31_207 else line(n, chance)) + "\n" for n in range(lines)).encode()


async def folded(log, times=1):
    async def pieces():
        for _ in range(times):
            for start in range(0, len(log), 1 << 18):
                yield log[start : start + (1 << 18)]

    folder = Folder()
    assert await fold(pieces(), folder, MOST_BYTES, 600)
    return folder.digest()


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def growth(block, size):
    """The rise in the peak of resident memory. Runs in a fresh process, whose peak is its own."""
    # Starting up left a peak above what is now in use. Fill the gap, or it would hide that much growth.
    ballast, start_up = [], peak_megabytes()
    while peak_megabytes() == start_up:
        ballast.append(random.randbytes(1 << 16))
    before, started = peak_megabytes(), time.process_time()
    digest = asyncio.run(folded(block, -(-size // len(block))))
    assert digest.bytes_read >= size
    return peak_megabytes() - before, time.process_time() - started


async def measure() -> list[tuple[str, float, str]]:
    results = []
    for name, line in (
        ("plain", plain),
        ("JSON", structured),
        ("all different", distinct),
        ("each with a token", with_token),
    ):
        log, started = log_of(line), time.process_time()
        digest = await folded(log)
        results.append((f"Fold 50,000 lines, {name}", time.process_time() - started, "s CPU"))
        assert digest.problems[0].text == NEEDLE
    for name, block, megabytes in (
        ("plain lines", log_of(plain, 10_000), 200),
        ("JSON lines", log_of(structured, 10_000), 200),
        ("one line", b"x" * (1 << 18), 200),
        ("different lines", log_of(distinct, 20_000), 10),
    ):
        # A child of the fork server starts small; one of this process would inherit its peak.
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            added, seconds = await asyncio.wrap_future(pool.submit(growth, block, megabytes * 10**6))
        results.append((f"Memory added by {megabytes} MB of {name}", added, "MB"))
        results.append((f"Fold {megabytes} MB of {name}", seconds, "s CPU"))
    return results


if __name__ == "__main__":
    for name, value, unit in asyncio.run(measure()):
        print(f"{name}: {value:.3f} {unit}")

"""Streams one container's log from the cluster into a digest."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from agent.cluster.client import Cluster
from agent.cluster.connection import ApiError
from agent.cluster.logs.digest import Digest
from agent.cluster.logs.folding import EXCERPT_LINES, Folder
from agent.cluster.logs.grep import Grep
from agent.i18n import t
from agent.redaction import Redactor

MOST_BYTES = 256 << 20
MOST_SECONDS = 20
_END_SECONDS = 5
_STEP_BYTES = 32 << 10
"""Folded between two turns of the event loop."""
# The kubelet sends these as the log itself, with status 200.
_NO_LOG = ("unable to retrieve container logs for ", "failed to try resolving symlinks in path ")


async def read_log(
    cluster: Cluster,
    namespace: str,
    pod: str,
    container: str,
    *,
    previous: bool = False,
    since_seconds: int | None = None,
    tail_lines: int | None = None,
    grep: str = "",
    context: int = 0,
    redactor: Redactor | None = None,
    most_bytes: int = MOST_BYTES,
    most_seconds: float = MOST_SECONDS,
) -> Digest:
    """A log that the cluster will not give is a digest that says why."""
    redactor = redactor or Redactor()
    folder = Folder(redactor, Grep(grep, context) if grep else None)
    query = {"container": container, "previous": "true" if previous else "", "sinceSeconds": since_seconds}
    complete, failure = False, t("timed out")
    try:
        complete = await fold(
            cluster.log(pod, namespace, tailLines=tail_lines, **query), folder, most_bytes, most_seconds
        )
    except ApiError as error:
        failure = redactor.text(str(error))
    if not complete and not folder.bytes_read:
        return Digest(unavailable=failure)
    lines_from_start = folder.lines_read
    if not complete:
        # A log is sent oldest first, and its end matters most.
        folder.skip()
        with suppress(ApiError):
            end = cluster.log(pod, namespace, tailLines=EXCERPT_LINES, **query)
            if not await fold(end, folder, MOST_BYTES, _END_SECONDS):
                folder.skip()
    digest = folder.digest()
    if digest.lines_read == 1 and folder.first_line.startswith(_NO_LOG):
        return Digest(unavailable=folder.first_line)
    digest.complete = complete
    digest.lines_from_end = 0 if complete else digest.lines_read - lines_from_start
    return digest


async def fold(pieces: AsyncGenerator[bytes], folder: Folder, most_bytes: int, most_seconds: float) -> bool:
    """Feed a stream to a folder, and say whether it ended within the limits."""
    most_bytes += folder.bytes_read
    with suppress(TimeoutError):
        async with asyncio.timeout(most_seconds), aclosing(pieces):
            async for piece in pieces:
                for start in range(0, len(piece), _STEP_BYTES):
                    step, room = piece[start : start + _STEP_BYTES], most_bytes - folder.bytes_read
                    folder.feed(step[:room])
                    if len(step) > room:
                        return False
                    await asyncio.sleep(0)
            return True
    return False

"""A short version of `python -m benchmarks.faults`."""

import pytest

from benchmarks.faults import Size, run_faults

pytestmark = [pytest.mark.e2e, pytest.mark.disruptive, pytest.mark.timeout(600)]


async def test_nothing_is_lost_or_done_twice_under_faults(
    tmp_path, kube, kubeconfig, postgres, restart_api_server
):
    size = Size(messages=90, changes=20, kills=3, database_restarts=2, api_restarts=1, socket_drops=1)

    counts, problems = await run_faults(size, tmp_path, kube, kubeconfig, postgres, restart_api_server)

    assert not problems, "\n".join(problems)
    assert counts["Changes proposed"] >= size.changes
    assert counts["Changes written"] >= 10 and counts["Faults: kill -9"] >= 2
    assert counts["Messages answered with an error"] < size.messages / 2

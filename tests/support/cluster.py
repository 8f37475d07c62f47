"""Fixtures that give a test a real Kubernetes API server.

The cluster is the one named by KUBEHAND_TEST_KUBECONFIG, or else one sandbox that all workers share.
KUBECONFIG is pointed at it for the whole run, so that nothing can fall back on the user's own cluster.
"""

import asyncio
import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.lab import shared_sandbox
from tests.lab.admin import Kube

REAL_CLUSTER = Path(__file__).parents[1] / "lab" / "real-cluster"
_FOLDER = pytest.StashKey[Path]()


def _named_kubeconfig():
    named = os.environ.get("KUBEHAND_TEST_KUBECONFIG")
    return Path(named).absolute() if named else None


def pytest_configure(config):
    stack = ExitStack()
    config.add_cleanup(stack.close)
    environment = stack.enter_context(pytest.MonkeyPatch.context())
    if hasattr(config, "workerinput"):
        folder = Path(os.environ["KUBEHAND_TEST_RUN"])
    else:
        folder = stack.enter_context(shared_sandbox.run_folder())
        environment.setenv("KUBEHAND_TEST_RUN", str(folder))
    config.stash[_FOLDER] = folder
    environment.setenv("KUBECONFIG", str(_named_kubeconfig() or folder / "kubeconfig"))


@pytest.fixture(scope="session")
def kubeconfig(pytestconfig):
    """The path of an administrator's kubeconfig."""
    return _named_kubeconfig() or shared_sandbox.start(pytestconfig.stash[_FOLDER])


@pytest.fixture
async def kube(kubeconfig):
    """An administrator (see `Kube`) in a fresh namespace, which is deleted afterwards."""
    async with Kube.connect(kubeconfig) as admin:
        yield admin.at(await admin.new_namespace())


@pytest.fixture
def namespace(kube):
    return kube.namespace


@pytest.fixture
def restart_api_server(request, kubeconfig):
    """An async function that kills the API server, and returns when a new one is ready."""
    assert request.node.get_closest_marker("disruptive"), "Mark this test `disruptive`."

    async def restart_the_lab():
        lab = os.environ.get("KUBEHAND_TEST_LAB")
        assert lab, "Only the sandbox, or the lab named by KUBEHAND_TEST_LAB, can be restarted."
        process = await asyncio.create_subprocess_exec(REAL_CLUSTER, "restart-api-server", lab)
        assert await process.wait() == 0

    if _named_kubeconfig():
        return restart_the_lab
    return lambda: shared_sandbox.restart_api_server(request.config.stash[_FOLDER])

"""What a test needs to run the bot as a pod: its image on the node, and a way from pods to a stand-in.

The node is the lab's (KUBEHAND_TEST_LAB) or kind's (KUBEHAND_TEST_KIND, the cluster's name).
"""

import asyncio
import json
import os
import secrets
import signal
import subprocess
import tempfile
from contextlib import asynccontextmanager, contextmanager, nullcontext
from pathlib import Path

import rattler

from bot.sandbox.programs import cache_directory
from tests.support.cluster import REAL_CLUSTER

ROOT = Path(__file__).parents[2]
REPOSITORY = "lab.test/kubehand"
_DOCKERFILE = ROOT / "deploy/Dockerfile"
_PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kubehand/images"
_MIRROR_SETTINGS = ("PIP_INDEX_URL", "HF_ENDPOINT", "HF_HUB_")


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout.strip()


def _build_arguments():
    given = sorted(item for item in os.environ.items() if item[0].startswith(_MIRROR_SETTINGS))
    return [f"--build-arg={name}={value}" for name, value in given] + ["--file", _DOCKERFILE, ROOT]


async def _install_python(output_directory):
    """Install Python into `output_directory`, set up to run from /usr/local as in the official image."""
    downloads = cache_directory() / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        [f"python {_PYTHON_VERSION}.*", "python-gil"],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records,
        output_directory,
        cache_dir=downloads / "packages",
        alternative_target_prefix="/usr/local",
        execute_link_scripts=False,
        show_progress=False,
    )


class Lab:
    """Has no registry to pull a base from, so it builds one from Debian and conda-forge's Python."""

    address = "10.200.0.1"
    _base = f"localhost/python-stand-in:{_PYTHON_VERSION}"

    def __init__(self, folder):
        self._folder = folder

    def load_image(self):
        """Build the Dockerfile, put the image on the node, and return its tag."""
        if self._base not in self._buildah("images", "--format", "{{.Name}}:{{.Tag}}").split():
            self._make_base()
        options = ["--layers", "--isolation=chroot", "--pull-never", f"--build-arg=BASE={self._base}"]
        certificates = "--volume=/etc/ssl/certs:/etc/ssl/certs:ro"
        self._buildah("build", *options, certificates, "--tag=kubehand", *_build_arguments())
        tag = secrets.token_hex(4)
        with tempfile.TemporaryDirectory(dir=_CACHE) as folder:
            self._buildah("push", "kubehand", f"docker-archive:{folder}/image.tar:{REPOSITORY}:{tag}")
            _run(REAL_CLUSTER, "load", self._folder, f"{folder}/image.tar")
        return tag

    @asynccontextmanager
    async def serving(self, stand_in, **options):
        """A stand-in whose `url` works in pods. The lab has a network of its own, so two relays bridge it."""
        async with stand_in(**options) as server:
            port = server.url.rpartition(":")[2]
            with tempfile.TemporaryDirectory() as folder:
                outside = ["socat", f"UNIX-LISTEN:{folder}/relay,fork", f"TCP:127.0.0.1:{port}"]
                inside = ["socat", f"TCP-LISTEN:{port},bind={self.address},fork", f"UNIX:{folder}/relay"]
                with _running(*outside), _running(REAL_CLUSTER, "exec", self._folder, *inside):
                    server.url = f"http://{self.address}:{port}"
                    yield server

    @asynccontextmanager
    async def storage(self, kube, claim):
        """The lab has no provisioner, so this makes the volume that one claim will get."""
        here = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            spec = {
                "capacity": {"storage": "10Gi"},
                "accessModes": ["ReadWriteOnce"],
                "local": {"path": folder},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}},
                "claimRef": {"namespace": kube.namespace, "name": claim},
            }
            metadata = {"name": kube.namespace}
            await kube.apply(
                {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": spec}
            )
            try:
                yield
            finally:
                await kube.delete("PersistentVolume", kube.namespace)

    def _make_base(self):
        with tempfile.TemporaryDirectory(dir=_CACHE) as folder:
            packages = "--include=ca-certificates,libstdc++6,passwd"
            sources = sorted(Path("/etc/apt/sources.list.d").glob("debian*.sources"))
            _run("mmdebstrap", "--variant=essential", packages, "bookworm", f"{folder}/base.tar", *sources)
            asyncio.run(_install_python(Path(folder, "python")))
            container = self._buildah("from", "scratch")
            self._buildah("add", container, f"{folder}/base.tar", "/")
            self._buildah("add", container, f"{folder}/python", "/usr/local")
            self._buildah("commit", "--rm", container, self._base)

    def _buildah(self, *arguments):
        _CACHE.mkdir(parents=True, exist_ok=True)
        return _run("nice", "buildah", f"--root={_CACHE}/store", "--storage-driver=overlay", *arguments)


class Kind:
    def __init__(self, name):
        self._name = name

    def load_image(self):
        tag = secrets.token_hex(4)
        _run("docker", "build", f"--tag={REPOSITORY}:{tag}", *_build_arguments())
        _run("kind", "load", "docker-image", f"{REPOSITORY}:{tag}", "--name", self._name)
        return tag

    def serving(self, stand_in, **options):
        """Pods reach this machine at the gateway of kind's network."""
        (network,) = json.loads(_run("docker", "network", "inspect", "kind"))
        gateways = [subnet.get("Gateway", "") for subnet in network["IPAM"]["Config"]]
        return stand_in(host=next(gateway for gateway in gateways if "." in gateway), **options)

    def storage(self, kube, claim):
        return nullcontext()


def find_node():
    if name := os.environ.get("KUBEHAND_TEST_KIND"):
        return Kind(name)
    folder = os.environ.get("KUBEHAND_TEST_LAB")
    assert folder, (
        "An image can be loaded only into the lab, or the kind cluster named by KUBEHAND_TEST_KIND."
    )
    return Lab(folder)


@contextmanager
def _running(*command):
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGTERM)

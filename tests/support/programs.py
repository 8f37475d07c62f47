"""The programs that tests run. A missing one fails the test; it never skips it.

`python -m tests.support.programs NAME...` prints their paths, for shell scripts.
"""

import asyncio
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from bot.sandbox.programs import KUBERNETES_VERSION, fetch

PACKAGES = {
    "actionlint 1.7.*": ["actionlint"],
    "coredns 1.8.*": ["coredns"],
    "etcd 3.4.*": ["etcd"],
    f"kubernetes-client {KUBERNETES_VERSION}.*": ["kubectl"],
    f"kubernetes-server {KUBERNETES_VERSION}.*": [
        "kube-apiserver",
        "kube-controller-manager",
        "kube-proxy",
        "kube-scheduler",
        "kubelet",
    ],
    "kubernetes-helm 4.2.*": ["helm"],
    "postgresql 18.*": ["initdb", "pg_ctl", "pg_dump", "pg_isready", "pg_restore", "postgres", "psql"],
    "prometheus 2.34.*": ["prometheus"],
}
DEBIAN_NAMES = {"alertmanager": "prometheus-alertmanager"}


@cache
def program(name):
    """The path of a program: from conda-forge if PACKAGES lists it, otherwise from PATH (e2e tests only)."""
    for spec, names in PACKAGES.items():
        if name in names:
            # In a thread of its own, so that async tests can call this too.
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(asyncio.run, fetch([spec], [name])).result()[name]
    debian_name = DEBIAN_NAMES.get(name, name)
    found = shutil.which(name) or shutil.which(debian_name)
    if found is None:
        raise FileNotFoundError(f"This test needs {name} on PATH (on Debian: {debian_name}).")
    return Path(found)


if __name__ == "__main__":
    print(*map(program, sys.argv[1:]), sep="\n")

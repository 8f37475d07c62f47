import pytest

from tests.support.programs import program
from tests.support.tls_server import CertificateAuthority, TlsServer


@pytest.fixture
async def server(tmp_path, monkeypatch):
    """Also hides the developer's own kubeconfig, and replaces kubectl's default of localhost:8080."""
    program("kubectl")  # Its cache is under the real HOME.
    async with TlsServer(tmp_path, CertificateAuthority()) as server:
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setenv("KUBERNETES_MASTER", server.url)
        monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
        yield server

"""The keys, token and kubeconfig of one sandbox. They are made afresh and live only in its folder."""

import base64
import ipaddress
import secrets
import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Credentials:
    """One self-signed certificate is the authority, and identifies both the API server and the node."""

    certificate: Path
    key: Path
    signing_key: Path
    tokens: Path
    token: str

    @classmethod
    def create(cls, folder: Path) -> Credentials:
        files = (folder / name for name in ("tls.crt", "tls.key", "signing.key", "tokens.csv"))
        certificate, key, signing_key, tokens = files
        token = secrets.token_hex(24)
        certificate.write_bytes(_self_signed(_write_key(key)))
        _write_key(signing_key)
        tokens.write_text(f"{token},admin,admin,system:masters\n")
        return cls(certificate, key, signing_key, tokens, token)

    def client_tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.certificate)

    def node_tls(self) -> ssl.SSLContext:
        """For the node's log server, which answers only the API server."""
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=self.certificate)
        tls.load_cert_chain(self.certificate, self.key)
        tls.verify_mode = ssl.CERT_REQUIRED
        return tls

    def write_kubeconfig(self, path: Path, server: str) -> None:
        authority = base64.b64encode(self.certificate.read_bytes()).decode()
        cluster = {"server": server, "certificate-authority-data": authority}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self.token}}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "admin"}}],
        }
        path.touch(mode=0o600)
        path.write_text(yaml.safe_dump(config))


def _write_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    form = serialization.PrivateFormat.TraditionalOpenSSL
    path.write_bytes(key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()))
    return key


def _self_signed(key: ec.EllipticCurvePrivateKey) -> bytes:
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "kubehand-sandbox")])
    addresses = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(LOOPBACK))])
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=365))
        .add_extension(addresses, critical=False)
        .sign(key, hashes.SHA256())
    )
    return certificate.public_bytes(serialization.Encoding.PEM)

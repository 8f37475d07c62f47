"""A loopback HTTPS server that reports how each request authenticated, and the certificates that it needs."""

import base64
import ipaddress
import ssl
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

from aiohttp import web
from aiohttp.test_utils import TestServer
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def encode_base64(text):
    return base64.b64encode(text.encode()).decode()


class CertificateAuthority:
    """With `is_strict=False` its certificates have no key identifiers, like those of older EKS clusters."""

    def __init__(self, name="kubernetes", *, is_strict=True):
        self._name = name
        self._is_strict = is_strict
        self._key = ec.generate_private_key(ec.SECP256R1())
        usage = x509.KeyUsage(True, False, False, False, False, True, False, False, False)
        self.pem = self._sign(name, self._key, [x509.BasicConstraints(True, None), usage])

    def issue_key_pair(self, name, *, valid_days=1):
        """A certificate and its key as PEM. It is valid for a client, and for 127.0.0.1 and `api.test`."""
        key = ec.generate_private_key(ec.SECP256R1())
        hosts = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("api.test")]
        key_pem = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        return self._sign(name, key, [x509.SubjectAlternativeName(hosts)], valid_days), key_pem.decode()

    def _sign(self, name, key, extensions, valid_days=1):
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in (self._name, name))
        now = datetime.now(UTC)
        builder = (
            x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(days=2))
            .not_valid_after(now + timedelta(days=valid_days))
        )
        if self._is_strict:
            extensions += [
                x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
                x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
            ]
        for extension in extensions:
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


class TlsServer:
    """Answers each request with its URL, its credentials and its impersonation headers, as JSON."""

    def __init__(self, directory, authority, *, valid_days=1, uses_tls=True):
        self.authority = authority
        self.requests = []
        self.rejected_tokens = set()
        """These get a 401."""
        (directory / "server.pem").write_text(
            "".join(authority.issue_key_pair("server", valid_days=valid_days))
        )
        tls_context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cadata=authority.pem)
        tls_context.load_cert_chain(directory / "server.pem")
        tls_context.verify_mode = ssl.CERT_OPTIONAL
        self._tls_context = tls_context if uses_tls else None

    async def __aenter__(self):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._describe_request)
        self._server = TestServer(app, host="127.0.0.1")
        await self._server.start_server(ssl=self._tls_context)
        self.url = str(self._server.make_url(""))
        return self

    async def __aexit__(self, *_):
        await self._server.close()

    async def _describe_request(self, request):
        description = {"url": str(request.url.with_query(None))}
        for name in request.headers:
            if name.lower().startswith(("authorization", "impersonate-")):
                description[unquote(name).lower()] = request.headers.getall(name)
        if certificate := request.get_extra_info("peercert"):
            description["certificate"] = certificate["subject"][0][0][1]
        self.requests.append(description)
        if request.headers.get("Authorization", "").removeprefix("Bearer ") in self.rejected_tokens:
            return web.json_response({"message": "Unauthorized"}, status=401)
        return web.json_response(description)

import socket
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.doctor.config.conftest import practice as practice
from tests.doctor.remote.web import Web
from tests.support.remote_servers import RemoteServers


@pytest.fixture(scope="module")
def sdk():
    servers = RemoteServers()
    yield servers
    servers.close()
    assert servers.calls == []


@pytest.fixture(scope="module")
def web():
    server = Web()
    yield server
    server.close()
    assert "tools/call" not in server.methods


@pytest.fixture
def private_web(tmp_path):
    """An HTTPS server that is its own authority, and the file with its certificate."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=notes")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, SHA256())
    )
    file = tmp_path / "notes.pem"
    file.write_bytes(
        certificate.public_bytes(Encoding.PEM) + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    )
    server = Web(file)
    yield server, file
    server.close()


@pytest.fixture
def dead_url():
    """A port that is ours for the test, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"

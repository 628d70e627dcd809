"""What a refusal means is read from its body, and from the attempt that got furthest."""

from urllib.parse import quote

import pytest

from tests.doctor.remote.test_remote import configure

TOKEN = {"Authorization": "Bearer made-up-token"}


@pytest.mark.parametrize(
    ("status", "body", "finding_id", "title"),
    [
        (421, "Invalid Host header", "unreachable", "refuses the host name"),
        (403, 'Blocked request. This host ("notes.test") is not allowed.', "unreachable", "refuses the host name"),
        (403, "Your IP address is not on the allowlist", "unreachable", "address or region"),
        (403, "<title>Just a moment...</title>", "unreachable", "firewall"),
        (403, "Token lacks the scope notes:read", "remote-auth", "refuses the credentials"),
        (403, "Forbidden", "remote-auth", "does not say that credentials are why"),
        (400, "Give a workspace", "unreachable", "refuses the request with HTTP 400"),
        (502, "Bad Gateway", "unreachable", "gateway cannot reach"),
    ],
)
def test_a_status_is_judged_with_its_body(practice, web, status, body, finding_id, title):
    configure(practice, "cursor", url=f"{web.url}/says/{status}/{quote(body, safe='')}", headers=TOKEN)
    cause = practice.cause("cursor")
    assert cause.id == finding_id and title in cause.title
    assert body.removeprefix("<title>")[:9] in cause.evidence


@pytest.mark.parametrize("client", ["cursor", "codex"])
def test_an_sse_endpoint_without_the_proxys_prefix(practice, web, client):
    configure(practice, client, url=f"{web.url}/behind/sse")
    cause = practice.cause(client)
    assert "lacks the prefix /behind" in cause.title and "/inbox/" in cause.evidence and "404" in cause.evidence


@pytest.mark.parametrize("scheme", ["http", "socks", "socks5h"])
def test_a_proxy_that_is_off_is_not_blamed_on_the_server(practice, web, dead_url, scheme):
    practice.on("linux", ALL_PROXY=dead_url.replace("http", scheme))
    configure(practice, "codex", url=f"{web.url}/page")
    cause = practice.cause("codex")
    assert "The proxy 127.0.0.1" in cause.title and "Without the proxy" in cause.evidence

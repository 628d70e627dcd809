import asyncio
import json

import pytest

from mcptray.clients.table import client_by_id
from mcptray.documents.document import parse, set_value
from tests.doctor.config.practice import SERVER
from tests.support.remote_servers import KEY

BRIDGE = "Connect through mcptray's bridge"


def configure(practice, client, **fields):
    row = client_by_id(client)
    practice.write(client, set_value("", row.syntax, (row.key, "notes"), fields))


def written(practice, client):
    row = client_by_id(client)
    return parse(practice.path(client).read_bytes(), row.syntax)[row.key]["notes"]


def tried(practice, client):
    """The root cause, and the trial of its fix."""
    report = practice.diagnose(client)["notes"]
    return report.findings[0], asyncio.run(practice.service.doctor.plan_fix(report, report.findings[0]))


@pytest.mark.parametrize(
    ("client", "key", "path", "fields"),
    [
        ("cursor", "url", "/sse", {}),
        ("codex", "url", "/legacy/mcp", {}),
        ("claude-code", "url", "/modern/mcp", {"type": "http"}),
        ("vscode", "url", "/sse", {"type": "sse"}),
        ("gemini", "httpUrl", "/mcp", {}),
        ("windsurf", "serverUrl", "/keyed/mcp", {"headers": {"X-Api-Key": KEY}}),
        ("zed", "url", "/mcp ", {}),
        ("cline", "url", "/mcp", {"type": "streamableHttp"}),
        ("opencode", "url", "/mcp", {"type": "remote"}),
    ],
)
def test_a_sound_remote_entry_raises_no_alarm(practice, sdk, client, key, path, fields):
    configure(practice, client, **{key: sdk.url + path}, **fields)
    assert practice.healthy(client) == {"notes"}


def test_a_server_with_only_resources_is_not_broken(practice, web):
    configure(practice, "cursor", url=f"{web.url}/resources")
    assert practice.diagnose("cursor")["notes"].verdict != "broken"


def test_claude_desktop_reaches_a_url_through_the_bridge(practice, sdk):
    configure(practice, "claude-desktop", url=f"{sdk.url}/keyed/mcp", headers={"X-Api-Key": KEY})
    finding = practice.cause("claude-desktop")
    assert finding.id == "remote-entry-shape"
    assert finding.title == "Claude Desktop does not take a URL in its config file"
    assert practice.cured("claude-desktop") == {"notes"}
    assert "mcptray-bridge" in written(practice, "claude-desktop")["command"]
    assert KEY not in practice.path("claude-desktop").read_text()


# ruff: noqa: E501
# fmt: off
CORRECTED = [
    ("claude-code", {"url": "/mcp"}, "remote-entry-shape", "Claude Code needs a type in this entry", {"type": "http"}),
    ("claude-code", {"url": "/sse", "transport": "sse"}, "remote-entry-shape", "Claude Code needs a type in this entry", {"type": "sse"}),
    ("cline", {"url": "/mcp", "type": "http"}, "remote-entry-shape", "Cline does not take the type http for this entry", {"type": "streamableHttp"}),
    ("cursor", {"serverUrl": "/mcp"}, "remote-entry-shape", "Cursor does not know the field serverUrl: it reads url", {"url": "/mcp"}),
    ("claude-code", {"url": "/mcp", "type": "sse"}, "sse-vs-streamable", "The server speaks Streamable HTTP, but the entry tells Claude Code to use SSE", {"type": "http"}),
    ("claude-code", {"url": "/sse", "type": "http"}, "sse-vs-streamable", "The server speaks SSE, but the entry tells Claude Code to use Streamable HTTP", {"type": "sse"}),
    ("gemini", {"httpUrl": "/sse"}, "sse-vs-streamable", "The server speaks SSE, but the entry tells Gemini CLI to use Streamable HTTP", {"type": "sse", "url": "/sse"}),
    ("codex", {"url": "/sse"}, "sse-vs-streamable", "The server speaks Streamable HTTP at another path: ", {"url": "/mcp"}),
    ("cursor", {"url": "/"}, "sse-vs-streamable", "The server speaks Streamable HTTP at another path: ", {"url": "/mcp"}),
    ("claude-code", {"command": "/mcp", "type": "stdio"}, "transport-mismatch", "The command is a web address, not a program", {"type": "http", "url": "/mcp"}),
    ("cursor", {"url": "/keyed/mcp", "headers": {"Authorization": KEY}}, "remote-auth", "The entry has the token, but not where the server looks for it", {"headers": {"Authorization": f"Bearer {KEY}"}}),
    ("cursor", {"url": "/keyed/mcp", "env": {"API_KEY": KEY}}, "remote-auth", "The entry has the token, but not where the server looks for it", {"headers": {"Authorization": f"Bearer {KEY}"}}),
    ("codex", {"url": "/keyed/mcp", "bearer_token": KEY}, "remote-auth", "Codex refuses the field bearer_token", {"http_headers": {"Authorization": f"Bearer {KEY}"}}),
    ("codex", {"url": "/keyed/mcp", "bearer_token_env_var": KEY}, "remote-auth", "The entry has the token, but not where the server looks for it", {"http_headers": {"Authorization": f"Bearer {KEY}"}}),
    ("codex", {"url": "/keyed/mcp", "headers": {"X-Api-Key": KEY}}, "wrong-key", "Codex does not know the field headers: it reads http_headers", {"http_headers": {"X-Api-Key": KEY}}),
]
# fmt: on


@pytest.mark.parametrize(("client", "fields", "finding_id", "title", "after"), CORRECTED)
def test_the_entry_is_corrected_to_what_answers(practice, sdk, client, fields, finding_id, title, after):
    def at_server(fields):
        return {key: sdk.url + value if str(value).startswith("/") else value for key, value in fields.items()}

    configure(practice, client, **at_server(fields))
    report = practice.diagnose(client)["notes"]
    assert (report.verdict, report.findings[0].id) == ("broken", finding_id)
    assert report.findings[0].title.startswith(title)
    run = practice.fix_all(client)
    assert [(report.verdict, len(report.tools)) for report in run.reports] == [("healthy", 3)]
    assert at_server(after).items() <= written(practice, client).items()
    assert KEY not in practice.service.doctor.markdown([report]) + run.fixed[0].planned.diff


def test_a_transport_that_depends_on_the_clients_version_is_a_warning(practice, web):
    configure(practice, "qoder", type="sse", url=f"{web.url}/sound")
    report = practice.diagnose("qoder")["notes"]
    assert (report.verdict, report.findings[0].id, len(report.tools)) == ("warning", "sse-vs-streamable", 1)
    assert practice.cured("qoder") == {"notes"}


def test_gemini_finds_the_transport_of_a_bare_url_itself(practice, web):
    configure(practice, "gemini", url=f"{web.url}/sound")
    assert practice.diagnose("gemini")["notes"].verdict == "healthy"


def test_a_redirect_that_a_client_cannot_follow_is_written_into_the_entry(practice, web):
    configure(practice, "cursor", url=f"{web.url}/moved")
    assert f"POST {web.url}/moved → HTTP 301 /sound/mcp" in practice.cause("cursor").evidence
    assert practice.cured("cursor") == {"notes"}


def test_codex_gets_an_sse_server_through_the_bridge(practice, web):
    configure(practice, "codex", url=f"{web.url}/old/sse")
    finding, planned = tried(practice, "codex")
    assert finding.id == "sse-vs-streamable"
    assert finding.title == "The server speaks the older SSE transport, which Codex does not support"
    assert (planned.summary, planned.trial.tool_names) == (BRIDGE, ["list_notes"])


def test_an_older_client_gets_a_stateless_server_through_the_bridge(practice, sdk):
    configure(practice, "cursor", url=f"{sdk.url}/modern/mcp")
    finding, planned = tried(practice, "cursor")
    assert finding.id == "protocol-2026"
    assert finding.title == "The server speaks only protocol 2026-07-28, and Cursor does not"
    assert (planned.summary, len(planned.trial.tools)) == (BRIDGE, 3)


def test_a_reply_to_a_notification_is_a_warning_that_the_bridge_hides(practice, web):
    configure(practice, "cursor", url=f"{web.url}/chatty")
    finding, planned = tried(practice, "cursor")
    assert (finding.id, finding.severity) == ("reply-to-notification", "warning")
    assert finding.title == "The server answers a notification, and some clients then disconnect"
    assert (planned.summary, planned.trial.verdict) == (BRIDGE, "healthy")


@pytest.mark.parametrize(
    ("client", "path", "finding_id", "title", "shown"),
    [
        ("cursor", "one-version", "protocol-version", "The server refuses protocol 2025-11-25", "protocol 2024-11-05"),
        ("cursor", "page", "unreachable", "There is no MCP server at this address", "HTTP 200 Welcome"),
        ("cursor", "down", "unreachable", "answers with an error", "HTTP 503 Back soon"),
        ("cursor", "endless", "unreachable", "fails", "more than"),
        ("cursor", "unlisted", "unreachable", "The server does not give its tool list", "-32601"),
        ("gemini", "bad-schema", "schema-invalid", "drop all of the server's tools", "odd: inputSchema"),
        ("gemini", "paged", "pagination", "reads only the first page", "1 of the 2"),
    ],
)
def test_a_fault_on_the_servers_side_is_named(practice, web, client, path, finding_id, title, shown):
    configure(practice, client, url=f"{web.url}/{path}", type="http")
    finding = practice.cause(client)
    assert finding.id == finding_id
    assert title in finding.title
    assert shown in finding.evidence


def test_a_header_that_cannot_be_sent_is_named(practice, web):
    configure(practice, "cursor", url=f"{web.url}/sound", headers={"X-Api-Key": "wombat\u200b4711"})
    finding = practice.cause("cursor")
    assert finding.title == "The header X-Api-Key has a character that HTTP does not allow"
    assert "U+200B ZERO WIDTH SPACE" in finding.evidence


def test_a_silent_server_costs_no_more_than_the_timeout(practice, web):
    configure(practice, "cursor", url=f"{web.url}/silent")
    assert practice.cause("cursor", timeout=0.3).title == f"{web.url[7:]} does not answer in time"


def test_nothing_listening_is_named(practice, dead_url):
    configure(practice, "cursor", url=f"{dead_url}/mcp")
    finding = practice.cause("cursor")
    assert (finding.id, finding.title) == ("unreachable", f"Nothing is listening at {dead_url[7:]}")
    assert "A client never starts a server that it knows by its URL" in finding.remedy


def test_a_certificate_is_trusted_as_the_client_trusts_it(practice, private_web):
    server, certificate = private_web
    configure(practice, "cursor", url=f"{server.url}/sound")
    finding = practice.cause("cursor")
    assert (finding.id, finding.title) == ("unreachable", f"The certificate of {server.url[8:]} is not trusted")
    practice.on("linux", NODE_EXTRA_CA_CERTS=str(certificate))
    assert practice.healthy("cursor") == {"notes"}


def test_a_stdio_server_behind_a_url_type_is_started_as_a_command(practice, dead_url):
    configure(practice, "claude-code", type="http", url=dead_url, command="PYTHON", args=["-S", "SERVER"])
    finding = practice.cause("claude-code")
    assert finding.id == "transport-mismatch"
    assert "ignore its command" in finding.title
    assert practice.cured("claude-code") == {"notes"}


def test_a_program_given_as_a_url_is_started_only_by_choice(practice):
    configure(practice, "cursor", url=f"'PYTHON' -S '{SERVER.as_posix()}'")
    assert practice.cause("cursor").title == "The URL is a program, not a web address"
    practice.choose("cursor", "notes", "transport-mismatch", "Start it as a command")
    assert practice.healthy("cursor") == {"notes"}


def test_codex_refuses_its_file_over_variables_beside_a_url(practice, web):
    configure(practice, "codex", url=f"{web.url}/sound", env={"A": "1"})
    assert practice.cause("codex").title == "Codex refuses an entry that has both url and env"
    practice.choose("codex", "notes", "remote-entry-shape", "Remove env")
    assert practice.healthy("codex") == {"notes"}


@pytest.mark.parametrize(
    ("right", "wrong", "finding_id", "title"),
    [
        ("127.0.0.1", "[::1]", "loopback-network", "The server listens at http://127.0.0.1:"),
        ("http:", "https:", "unreachable", "The server listens at http://127.0.0.1:"),
        (":", "：", "smart-punctuation", "The URL is not a web address"),
        ("http://", "", "remote-entry-shape", "The URL is not a web address"),
    ],
)
def test_a_local_address_is_corrected(practice, sdk, right, wrong, finding_id, title):
    configure(practice, "cursor", url=f"{sdk.url}/mcp".replace(right, wrong))
    finding = practice.cause("cursor")
    assert finding.id == finding_id
    assert finding.title.startswith(title)
    assert practice.cured("cursor") == {"notes"}
    assert written(practice, "cursor") == {"url": f"{sdk.url}/mcp"}


def test_a_proxy_in_the_way_of_loopback_is_named(practice, web):
    configure(practice, "codex", url=f"{web.url}/sound")
    practice.on("linux", HTTP_PROXY=web.url)
    finding = practice.cause("codex")
    assert (finding.id, finding.title) == ("loopback-network", "A proxy is in the way of this computer's own server")
    assert "HTTP 502" in finding.evidence
    assert "NO_PROXY=localhost,127.0.0.1,::1 in the environment of Codex itself" in finding.remedy
    practice.on("linux", HTTP_PROXY=web.url, NO_PROXY="localhost,127.0.0.1,::1")
    assert practice.healthy("codex") == {"notes"}


def test_the_address_that_the_proxy_leaves_alone_is_used(practice, web):
    configure(practice, "codex", url=f"{web.url}/sound".replace("127.0.0.1", "localhost"))
    practice.on("linux", http_proxy=web.url, no_proxy="127.0.0.0/8")
    assert practice.cause("codex").id == "loopback-network"
    assert practice.cured("codex") == {"notes"}


@pytest.mark.parametrize(
    ("client", "fields", "title"),
    [
        ("cursor", {}, "The server wants credentials, and the entry sends none"),
        ("cursor", {"headers": {"X-Api-Key": "stale-1234"}}, "The server refuses the credentials in the header X-Api-Key"),
        ("codex", {"bearer_token_env_var": "NOTES_TOKEN"}, "The token's variable NOTES_TOKEN is not set for Codex"),
    ],
)  # fmt: skip
def test_a_token_is_asked_for(practice, sdk, client, fields, title):
    configure(practice, client, url=f"{sdk.url}/keyed/mcp", **fields)
    finding = practice.cause(client)
    assert (finding.id, finding.severity, finding.title) == ("remote-auth", "error", title)
    practice.choose(client, "notes", "remote-auth", "Enter a token", {"token": KEY})
    assert practice.healthy(client) == {"notes"}


def test_a_token_in_the_clients_environment_is_sent_and_never_written(practice, sdk):
    configure(practice, "cursor", url=f"{sdk.url}/keyed/mcp", headers={"Authorization": "${env:NOTES_TOKEN}"})
    practice.on("linux", NOTES_TOKEN=KEY)
    assert practice.cured("cursor") == {"notes"}
    assert written(practice, "cursor")["headers"] == {"Authorization": "Bearer ${env:NOTES_TOKEN}"}


def test_a_sign_in_is_the_users_business_and_not_called_broken(practice, sdk):
    configure(practice, "cursor", url=f"{sdk.url}/oauth/mcp")
    finding = practice.cause("cursor")
    assert (finding.id, finding.severity, finding.fixes) == ("remote-auth", "warning", ())
    assert finding.title == "The server needs you to sign in, so its tools cannot be checked from here"
    assert "resource_metadata=" in finding.evidence
    assert sdk.sign_ins == 0


def test_a_key_in_the_address_stays_out_of_the_report(practice, web):
    configure(practice, "cursor", url=f"{web.url}/down/wombat4711wombat4711wombat?sk=wombat-4712")
    reports = list(practice.diagnose("cursor").values())
    assert reports[0].verdict == "broken"
    assert "wombat" not in practice.service.doctor.markdown(reports) + json.dumps(reports[0].findings[0].evidence)

"""The handshake, in both eras."""

import pytest

from tests.support.broken_servers import MODERN

SEARCH = ["search"]
REFUSAL = {"error": {"code": -32602, "message": "Unsupported protocol version"}}


@pytest.mark.parametrize("reply", ["'id': None, **UNKNOWN", "'result': {}"])
def test_reply_to_a_notification(clinic, reply):
    clinic.add_server(f"def notified(message): send({{'jsonrpc': '2.0', {reply}}})")
    clinic.finds("reply-to-notification", "answers a notification", "notifications/initialized", verdict="warning")
    assert clinic.heals() == SEARCH


def test_crash_on_a_notification(clinic):
    clinic.add_server("def notified(message): message['id']")
    clinic.finds("crash", "fails after the handshake", "KeyError: 'id'")


@pytest.mark.parametrize(
    ("client", "declared", "verdict"),
    [("claude-code", {}, "broken"), ("cursor", {"logging": {}}, "warning"), ("codex", {"tools": True}, "broken")],
)
def test_tools_that_are_not_declared(clinic, client, declared, verdict):
    clinic.add_server(f"CAPABILITIES = {declared}", client=client)
    clinic.finds("no-tools-capability", "has tools, but does not declare them", verdict=verdict)
    assert clinic.heals() == SEARCH


def test_handshake_without_the_servers_name(clinic):
    clinic.add_server("initialize = lambda params: {'result': {**params, 'capabilities': CAPABILITIES}}")
    clinic.finds("protocol-version", "handshake lacks its name or version", "serverInfo: null")
    assert clinic.heals() == SEARCH


def test_server_takes_one_version_only(clinic):
    clinic.add_server(f"initialize = lambda p: hello('2024-11-05') if '2024-11-05' in str(p) else {REFUSAL}")
    clinic.finds("protocol-version", "refuses Cursor's protocol version", "It accepts 2024-11-05")
    assert clinic.heals() == SEARCH


def test_server_exits_at_a_newer_version(clinic):
    clinic.add_server("initialize = lambda p: hello('2024-11-05') if '2024' in str(p) else sys.exit('Bad version')")
    clinic.finds("protocol-version", "refuses Cursor's protocol version", "It accepts 2024-11-05")
    assert clinic.heals() == SEARCH


def test_server_names_an_unknown_version(clinic):
    clinic.add_server("initialize = lambda params: hello('1.0')", client="claude-code")
    clinic.finds("protocol-version", "a protocol version that Claude Code does not have", "1.0")
    assert clinic.heals() == SEARCH


@pytest.mark.parametrize("code", [-32022, -32601])
def test_server_has_only_the_2026_protocol(clinic, code):
    refusal = f"initialize = lambda params: {{'error': {{'code': {code}, 'message': 'No'}}}}"
    clinic.add_server(MODERN, refusal, client="codex")
    assert clinic.finds_nothing().tool_names == SEARCH
    clinic.file.path.unlink()
    clinic.add_server(MODERN, refusal, client="claude-desktop")
    clinic.finds("protocol-2026", "speaks only protocol 2026-07-28, and Claude Desktop does not", str(code))
    assert clinic.heals() == SEARCH


@pytest.mark.parametrize(
    ("changes", "title"),
    [
        (["server_discover = lambda params: sys.exit('Expected initialize')"], "fails when its first message is"),
        (["server_discover = lambda params: None"], "ignores server/discover"),
        ([MODERN, "tools_list = lambda params: {'result': {'tools': TOOLS}}"], "its tool list is in the older form"),
    ],
    ids=["exits", "ignores", "half-migrated"],
)
def test_trouble_with_the_2026_opening(clinic, changes, title):
    clinic.add_server(*changes, client="codex")
    clinic.finds("protocol-2026", title, verdict="warning")
    assert clinic.heals() == SEARCH


@pytest.mark.parametrize(("reaction", "seen"), [("None", "No answer"), ("params['_meta']", "KeyError")])
def test_2026_server_gives_no_reply_to_the_older_handshake(clinic, reaction, seen):
    clinic.add_server(MODERN, f"initialize = lambda params: {reaction}")
    clinic.finds("protocol-2026", "speaks only protocol 2026-07-28", seen)
    assert clinic.heals() == SEARCH
    clinic.script()  # An earlier release comes back, behind the same mend.
    assert clinic.strict_tools() == SEARCH


def test_request_with_the_id_0_is_taken_for_a_notification(clinic):
    clinic.add_server("out('Loading')", "receive = lambda: (m for m in map(json.loads, sys.stdin) if m.get('id'))")
    clinic.finds("hang", "ignores a request whose id is 0", "Cursor begins with 0")
    assert clinic.heals() == SEARCH

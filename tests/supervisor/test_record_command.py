"""`mcptray record` and `mcptray detach`."""

import json

import pytest

from mcptray.clients.wrapping.bridge import bridged_entry
from mcptray.clients.wrapping.relay import behind_relay, bundled_entry, relay_invocation
from mcptray.common.errors import McptrayError
from mcptray.model import Entry

CURSOR = (
    '\ufeff{\r\n\t// mine\r\n\t"mcpServers": {\r\n\t\t"notes": {"command": "\\u006eode", "args": [\r\n'
    '\t\t\t"笔记.js", // the script\r\n\t\t], "env": {"A": "1"}},\r\n\t\t"bare": {"command":"notes-server"},\r\n'
    '\t\t"joined": {"command": "npx -y notes"},\r\n\t\t"web": {"url": "https://example.com/mcp"}\r\n\t}\r\n}'
)
CODEX = (
    "# mine\n[mcp_servers.notes]\ncommand = 'C:\\node.exe'  # kept\nargs = [ 'a.js' ]\n\n"
    "[mcp_servers.bare]\ncommand = 'x'"
)
FILES = {"cursor": (".cursor/mcp.json", CURSOR), "codex": (".codex/config.toml", CODEX)}


def record(service, client, name, on=True):
    return service.configs.apply(service.recording.plan_record(service.recording.entry(name, client), on))


def command_behind_relay(service, client, name):
    return relay_invocation(service.recording.entry(name, client).entry).command


@pytest.mark.parametrize("client", FILES)
def test_off_restores_the_exact_bytes_in_any_order(sandbox, service, client):
    path = sandbox.write(*FILES[client])
    before = path.read_bytes()
    record(service, client, "notes")
    record(service, client, "bare")
    assert record(service, client, "notes").change_id is None
    assert len(command_behind_relay(service, client, "notes")) == 2
    record(service, client, "notes", on=False)
    record(service, client, "bare", on=False)
    assert path.read_bytes() == before
    assert record(service, client, "bare", on=False).change_id is None


def test_a_command_that_cursor_splits_at_spaces_is_split_for_the_relay(sandbox, service):
    path = sandbox.write(*FILES["cursor"])
    record(service, "cursor", "joined")
    assert command_behind_relay(service, "cursor", "joined") == ("npx", "-y", "notes")
    record(service, "cursor", "joined", on=False)
    assert path.read_bytes() == CURSOR.encode()


def test_what_cannot_be_recorded_is_refused(sandbox, service, host):
    sandbox.write(*FILES["cursor"])
    service.configs.apply(
        service.configs.plan.put(service.configs.file("cursor"), bundled_entry(host, "cursor", "system"))
    )
    assert record(service, "cursor", "system").change_id is None
    for name, on, words in [("web", True, "starts no program"), ("system", False, "bundled"), ("x", True, "no server")]:
        with pytest.raises(McptrayError, match=words):
            record(service, "cursor", name, on)


def test_the_command_records_in_several_clients_and_detach_takes_everything_out(sandbox, service, host):
    paths = {client: sandbox.write(*FILES[client]) for client in FILES}
    assert "mcptray-relay" in sandbox.run("record", "notes", "--client", "codex", "--dry-run").stdout
    assert paths["codex"].read_bytes() == CODEX.encode()
    sandbox.run("record", "notes", "--client", "cursor", "--client", "codex")
    assert all(b"mcptray-relay" in path.read_bytes() for path in paths.values())
    remote = Entry("web", url="https://example.com/mcp", transport="http", headers={"X-Key": "first-value"})
    added = [
        ("cursor", bundled_entry(host, "cursor", "system")),
        ("claude-desktop", bridged_entry(host, remote)),
        ("claude-desktop", behind_relay(host, "claude-desktop", Entry("noisy", "noisy-server"), ["noise"])),
    ]
    for client, entry in added:
        service.configs.apply(service.configs.plan.put(service.configs.file(client), entry))

    warnings = sandbox.run("detach").stderr
    assert "cannot reach web" in warnings and "mending noisy" in warnings
    assert [path.read_bytes() for path in paths.values()] == [CURSOR.encode(), CODEX.encode()]
    left = json.loads(service.configs.file("claude-desktop").path.read_bytes())["mcpServers"]
    assert {name: entry["command"] for name, entry in left.items()} == {"noisy": "noisy-server"}


def test_detach_names_a_file_that_it_cannot_look_into(sandbox):
    sandbox.write(".cursor/mcp.json", '{"mcpServers": {')
    assert "may still name mcptray" in sandbox.run("detach", expect=1).stderr

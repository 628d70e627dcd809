"""`mcptray-bridge` as a client starts it, and the entries that name it."""

import json
import subprocess
import sys
from dataclasses import replace

import mcp
import pytest

from mcptray.clients.wrapping.bridge import bridge_invocation, bridged_entry, secret_places, without_bridge
from mcptray.common.errors import UsageError
from mcptray.common.secrets import SecretStore
from mcptray.model import Entry
from mcptray.system.programs import own_program
from tests.support.remote_servers import KEY

REMOTE = Entry("笔记", url="https://example.com/sse?a=1&b=2", transport="sse", headers={"X-Team": "s3cret value"})
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
CONVERSATION = [
    {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": HELLO},
    {"jsonrpc": "2.0", "method": "notifications/initialized"},
    {"jsonrpc": "2.0", "id": "list", "method": "tools/list"},
]


def run_bridge(sandbox, *arguments):
    command = [own_program("mcptray-bridge"), *arguments]
    done = subprocess.run(command, input="", env=sandbox.env, capture_output=True, encoding="utf-8")
    assert "Traceback" not in done.stderr
    return done


def converse(sandbox, *arguments, lines, replies, **env):
    """Keeps the input open until the replies have come, as a client does."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    bridge = sandbox.start(own_program("mcptray-bridge"), *arguments, env=env, **pipes)
    bridge.stdin.write("".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines))
    bridge.stdin.flush()
    received = [json.loads(bridge.stdout.readline()) for _ in range(replies)]
    assert (bridge.communicate()[0], bridge.returncode) == ("", 0)
    return {reply["id"]: reply for reply in received}


def test_an_entry_keeps_its_headers_out_of_the_file_and_can_be_turned_back(host):
    bridged = bridged_entry(host, REMOTE)
    assert "s3cret" not in repr(bridged)
    assert not bridged.is_remote
    assert without_bridge(host, bridged) == REMOTE
    assert secret_places(host, bridged) == {"file"}


def test_a_dry_run_gives_the_same_entry_and_stores_nothing(host):
    planned = bridged_entry(host, REMOTE, store=False)
    assert not host.data_dir.exists()
    assert planned == bridged_entry(host, REMOTE) == bridged_entry(host, REMOTE)


def test_a_new_value_leaves_the_earlier_entry_as_it_was(host):
    first = bridged_entry(host, REMOTE)
    second = bridged_entry(host, replace(REMOTE, headers={"X-Team": "another"}))
    assert [without_bridge(host, entry).headers["X-Team"] for entry in (first, second)] == ["s3cret value", "another"]


def test_other_entries_are_left_alone(host):
    other = Entry("x", "node", ("--url", "https://example.com"))
    assert bridge_invocation(other) is None
    assert without_bridge(host, other) is other


@pytest.mark.parametrize(
    "changes",
    [{"url": "example.com/mcp"}, {"url": "ftp://example.com"}, {"url": "http://[oops"}, {"url": "http://a:port/"},
     {"headers": {"A": "one\r\nB: two"}}, {"headers": {"A：": "x"}}, {"headers": {"A": "“curly”"}}],
)  # fmt: skip
def test_what_http_cannot_carry_is_refused(host, changes):
    with pytest.raises(UsageError):
        bridged_entry(host, replace(REMOTE, **changes))
    assert not host.data_dir.exists()


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_real_client_uses_the_entry_in_a_bare_environment(host, servers, mode):
    remote = Entry("far", url=f"{servers.url}/keyed/mcp", transport="http", headers={"Authorization": f"Bearer {KEY}"})
    entry = bridged_entry(host, remote)
    async with mcp.Client(mcp.StdioServerParameters(command=entry.command, args=list(entry.args)), mode=mode) as client:
        assert (await client.call_tool("echo", {"text": "你好"})).content[0].text == "你好"


def test_bad_lines_get_errors_and_the_session_goes_on(sandbox, servers):
    lines = ["not json", "", '{"id": 7, "method": 5}', *CONVERSATION]
    arguments = ("--url", f"{servers.url}/keyed/mcp", "--header", "X-Api-Key: ${SESAME}")
    replies = converse(sandbox, *arguments, lines=lines, replies=4, SESAME=KEY, HTTP_PROXY=f"{servers.url}/no-proxy")
    assert (replies[None]["error"]["code"], replies[7]["error"]["code"]) == (-32700, -32600)
    assert len(replies["list"]["result"]["tools"]) == 3


@pytest.mark.skipif(sys.platform == "win32", reason="BROWSER is a POSIX command line")
def test_sign_in_opens_the_browser_whose_output_stays_out_of_the_protocol(sandbox, servers):
    script = "import sys, urllib.request; print('Opening...'); urllib.request.urlopen(sys.argv[1])"
    browser = sandbox.write("browser", f'#!/bin/sh\nexec "{sys.executable}" -c "{script}" "$1"\n')
    browser.chmod(0o700)
    arguments, env = ("--url", f"{servers.url}/oauth/mcp"), {"BROWSER": f"'{browser}' %s"}
    assert "result" in converse(sandbox, *arguments, lines=CONVERSATION, replies=2, **env)["list"]
    assert run_bridge(sandbox, *arguments, "--sign-out").returncode == 0
    assert "result" in converse(sandbox, *arguments, lines=CONVERSATION, replies=2, **env)["list"]
    assert servers.sign_ins == 2


def test_a_missing_secret_is_named(sandbox, host):
    entry = bridged_entry(host, REMOTE)
    store = SecretStore(host.data_dir)
    store.delete(store.names()[0])
    done = run_bridge(sandbox, *entry.args)
    assert (done.returncode, done.stdout) == (1, "")
    assert "X-Team is missing" in done.stderr


def test_wrong_usage_exits_with_2(sandbox):
    done = run_bridge(sandbox, "--url")
    assert (done.returncode, done.stderr[:6]) == (2, "usage:")

"""A copy keeps what limits a server's tools and what signs in to it, through the bridge where that takes it."""

import json
import subprocess
import sys
import tomllib

import pytest

from mcptray.system.programs import own_program
from tests.bridge.test_program import CONVERSATION, converse
from tests.support.remote_servers import KEY

CALL = {"jsonrpc": "2.0", "id": "call", "method": "tools/call", "params": {"name": "echo", "arguments": {"text": "a"}}}


@pytest.fixture
def copy(sandbox, service):
    def run(source, target, *options):
        done = sandbox.run("install", "ops", "--from", source, "--client", target, *options)
        return service.configs.find("ops", [target])[0].raw, done.stderr

    return run


def tools(replies):
    return {tool["name"] for tool in replies["list"]["result"]["tools"]}


def test_the_targets_own_fields_are_used_beside_the_bridge(sandbox, copy):
    entry = {"type": "sse", "url": "https://example.com/sse", "excludeTools": ["wipe"], "timeout": 90000, "trust": True}
    sandbox.write(".gemini/settings.json", {"mcpServers": {"ops": entry | {"headers": {"X-Key": "${OPS_KEY}"}}}})
    raw, said = copy("gemini", "codex", "--no-check")
    assert (raw["disabled_tools"], raw["tool_timeout_sec"], raw["env_vars"]) == (["wipe"], 90, ["OPS_KEY"])
    assert "trust does not carry over to Codex" in said and said.count("Warning") == 1
    sandbox.write(".gemini/settings.json", {})
    back, _ = copy("codex", "gemini", "--no-check")
    assert (back["excludeTools"], back["timeout"], back["headers"]) == (["wipe"], 90000, {"X-Key": "${OPS_KEY}"})


@pytest.mark.parametrize(
    ("limit", "target", "left"),
    [
        ({"excludeTools": ["echo"]}, "claude-desktop", {"regional", "slow"}),
        ({"includeTools": ["slow"]}, "cursor", {"slow"}),
        ({"includeTools": []}, "zed", set()),
    ],
)
def test_the_bridge_hides_tools_for_a_client_that_cannot(sandbox, servers, copy, limit, target, left):
    sandbox.write(".gemini/settings.json", {"mcpServers": {"ops": {"httpUrl": f"{servers.url}/mcp"} | limit}})
    raw, said = copy("gemini", target, "--no-check")
    replies = converse(sandbox, *raw["args"], lines=[*CONVERSATION, CALL], replies=3)
    assert tools(replies) == left and "Warning" not in said
    assert "switched off" in replies["call"]["error"]["message"]
    onward, _ = copy(target, "codex", "--no-check")
    assert [onward.get("enabled_tools"), onward.get("disabled_tools")] == [
        *map(limit.get, ("includeTools", "excludeTools"))
    ]


def test_the_bridge_runs_the_headers_helper(sandbox, service, servers, copy):
    script = f"""
import json, os
key = "old" if os.environ["CLAUDE_CODE_MCP_SERVER_NAME"] != "ops" else {KEY!r}
print(json.dumps({{"X-Api-Key": key}}))
"""
    helper = f'"{sys.executable}" "{sandbox.write("my tools/headers.py", script)}"'
    entry = {"type": "http", "url": f"{servers.url}/keyed/mcp", "headersHelper": helper}
    sandbox.write(".claude.json", {"mcpServers": {"ops": entry}})
    raw, said = copy("claude-code", "claude-desktop")
    assert "Tools: 3" in said
    assert len(tools(converse(sandbox, *raw["args"], lines=CONVERSATION, replies=2))) == 3
    copy("claude-desktop", "codex")
    codex = tomllib.loads(service.configs.file("codex").path.read_text())
    assert codex["mcp_servers"]["ops"] == {"url": entry["url"], "http_headers_helper": helper}


def test_a_helper_that_fails_is_named_without_its_output(sandbox, servers):
    arguments = ("--url", f"{servers.url}/mcp", "--headers-helper", "echo hush-hush")
    replies = converse(sandbox, *arguments, lines=CONVERSATION[:1], replies=1)
    assert "makes the headers" in replies[0]["error"]["message"] and "hush" not in json.dumps(replies)


def test_what_nothing_can_carry_is_said_with_its_effect(sandbox, copy):
    sandbox.write(".gemini/settings.json", {"mcpServers": {"ops": {"command": "/opt/ops", "includeTools": []}}})
    assert "Cursor will offer all of the server's tools" in copy("gemini", "cursor", "--no-check")[1]
    entry = {"url": "https://example.com/mcp", "oauth": {"clientId": "me"}}
    sandbox.write(".gemini/settings.json", {"mcpServers": {"ops": entry}})
    assert "may refuse Claude Desktop" in copy("gemini", "claude-desktop", "--no-check")[1]


def test_a_bundled_servers_hidden_tools_follow_it(sandbox, service, copy):
    sandbox.run("install", "ops", "--from", "system", "--client", "codex", "--no-check")
    path = service.configs.file("codex").path
    path.write_text(path.read_text() + 'disabled_tools = ["processes"]\n')
    assert copy("codex", "gemini", "--no-check")[0]["excludeTools"] == ["processes"]


def test_the_helper_is_run_again_when_its_token_is_refused(sandbox, servers):
    script = """
import json, pathlib
runs = pathlib.Path(__file__).with_name("runs")
runs.write_text(runs.read_text() + "x")
print(json.dumps({"Authorization": "Bearer " + runs.read_text()}))
"""
    runs, helper = sandbox.write("runs", ""), f'"{sys.executable}" "{sandbox.write("headers.py", script)}"'
    servers.valid_tokens.add("x")
    arguments = ("--url", f"{servers.url}/oauth/mcp", "--headers-helper", helper)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    bridge = sandbox.start(own_program("mcptray-bridge"), *arguments, **pipes)

    def ask(*messages):
        print(*map(json.dumps, messages), sep="\n", file=bridge.stdin, flush=True)
        return json.loads(bridge.stdout.readline())

    assert "result" in ask(CONVERSATION[0]) and "result" in ask(*CONVERSATION[1:])
    assert runs.read_text() == "x"
    servers.valid_tokens.remove("x")
    servers.valid_tokens.update({"xx", "xxx"})
    assert "result" in ask(CALL) and servers.sign_ins == 0
    bridge.communicate()


def test_the_doctors_bridge_keeps_the_entrys_fields_and_detach_gives_them_back(sandbox, service, servers):
    entry = {"url": f"{servers.url}/modern/mcp", "timeout": 40}
    sandbox.write(service.configs.file("zed").path, {"context_servers": {"ops": entry}})
    sandbox.run("doctor", "ops", "--fix")
    raw = service.configs.find("ops")[0].raw
    assert "mcptray-bridge" in raw["command"] and raw["timeout"] == 40

    path, kept = sandbox.write(".codex/config.toml", ""), {"disabled_tools": ["echo"], "startup_timeout_sec": 40}
    bridged = ["--url", f"{servers.url}/mcp", "--header", "X-Key: ${K}", "--headers-helper", "/opt/h"]
    fields = {"command": raw["command"], "args": bridged, "env_vars": ["K"], **kept}
    path.write_text("\n".join(["[mcp_servers.ops]", *(f"{key} = {json.dumps(it)}" for key, it in fields.items())]))
    sandbox.run("detach", "--yes")
    direct = {"url": bridged[1], "env_http_headers": {"X-Key": "K"}, "http_headers_helper": "/opt/h"}
    assert tomllib.loads(path.read_text())["mcp_servers"]["ops"] == direct | kept

"""The real Codex and the Inspector reach the bundled servers through the entries that we wrote."""

import json
import subprocess

import pytest

from tests.support.codex import codex_servers
from tests.support.tools import PATH_WITH_NODE, loopback_only, node_program

pytestmark = pytest.mark.interop


def run(sandbox, client, *args):
    command, env = [*loopback_only(), node_program(client), *args], sandbox.env | {"PATH": PATH_WITH_NODE}
    done = subprocess.run(command, env=env, cwd=sandbox.home, input="", capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done


def test_codex_lists_the_bundled_servers_and_the_inspector_calls_one_through_the_entry(sandbox):
    inspector = node_program("mcp-inspector")
    note = sandbox.write("my notes/笔记.txt", "你好")
    sandbox.run("install", "system", "--client", "codex", "--client", "cursor")
    sandbox.run("install", "files", "--client", "codex", "--client", "cursor", "--set", f"root={note.parent}")

    servers = codex_servers(sandbox)
    assert "get_system_info" in servers["system"].tools and "read_file" in servers["files"].tools

    entry = ("--config", str(sandbox.home / ".cursor/mcp.json"), "--server", "files")
    call = ("--method", "tools/call", "--tool-name", "read_file", "--tool-args-json", json.dumps({"path": str(note)}))
    done = run(sandbox, inspector.name, "--cli", *entry, *call, "--format", "json")
    assert json.loads(done.stdout)["result"]["structuredContent"]["content"] == "你好"

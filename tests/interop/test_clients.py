"""The real Codex, Gemini CLI and OpenCode read the files that we wrote, and start the server in them."""

import json
import re
import subprocess

import pytest

from mcptray.clients.launch.startable import make_startable
from mcptray.model import Entry
from mcptray.service.facade import Service
from tests.support.codex import codex_servers
from tests.support.tools import PATH_WITH_NODE, loopback_only, node_program

pytestmark = pytest.mark.interop

REMOTE = Entry("web", url="http://127.0.0.1:9/mcp", transport="http", headers={"X-Team": "a"})


@pytest.fixture
def install(sandbox):
    """Adds to a client's file a server that runs, one that is disabled and a remote one."""
    host = sandbox.host(PATH=PATH_WITH_NODE)
    configs = Service(host).configs

    def install(client_id, content):
        file = configs.file(client_id)
        sandbox.write(file.path, content)
        for name in ("memory", "spare"):
            entry = Entry(name, node_program("mcp-server-memory").name, env={"NOTE": "C:\\中 文"})
            configs.apply(configs.plan.put(file, make_startable(host, file, entry)[0]))
        configs.apply(configs.plan.put(file, REMOTE))
        assert configs.apply(configs.plan.switch(file, "spare", False)).warnings == ()

    return install


def run(sandbox, client, *args):
    command, env = [*loopback_only(), node_program(client), *args], sandbox.env | {"PATH": PATH_WITH_NODE}
    done = subprocess.run(command, env=env, cwd=sandbox.home, input="", capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done


def line_about(name, done):
    text = re.sub(r"\x1b\[[\d;]*m", "", done.stdout + done.stderr)
    return next(line for line in text.lower().splitlines() if re.search(rf" {name}\b", line))


def test_codex(sandbox, install):
    install("codex", '\ufeff# mine\r\nmodel = "x"\r\n\r\n[projects."/p"]\r\ntrust_level = "trusted"')

    listed = {server["name"]: server for server in json.loads(run(sandbox, "codex", "mcp", "list", "--json").stdout)}

    assert {name: server["enabled"] for name, server in listed.items()} == {"memory": True, "spare": False, "web": True}
    assert listed["memory"]["transport"]["env"]["NOTE"] == "C:\\中 文"
    assert listed["web"]["transport"]["http_headers"] == REMOTE.headers
    assert "read_graph" in codex_servers(sandbox)["memory"].tools


def test_gemini(sandbox, install):
    install("gemini", '{\n\t// mine\n\t"ui": {"hideTips": true}\n}')
    sandbox.write(".gemini/trustedFolders.json", {str(sandbox.home): "TRUST_FOLDER"})

    done = run(sandbox, "gemini", "mcp", "list")

    assert line_about("memory", done).endswith("- connected")
    assert line_about("spare", done).endswith("- blocked")
    assert "(http)" in line_about("web", done)
    assert "invalid" not in done.stderr.lower()


def test_opencode(sandbox, install):
    install("opencode", '{\n  // mine\n  "autoupdate": false,\n}\n')

    done = run(sandbox, "opencode", "mcp", "list")

    assert [line_about(name, done).split()[-1] for name in ("memory", "spare", "web")] == [
        "connected", "disabled", "failed",
    ]  # fmt: skip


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

"""The bundled servers against the official conformance suite and Inspector, and a user's script in the real Codex."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from mcptray.common.bundled.kinds import kinds
from mcptray.system.programs import own_program
from tests.support.codex import codex_servers, codex_session
from tests.support.tools import NODE_BIN, PATH_WITH_NODE, loopback_only, node_program

pytestmark = pytest.mark.interop

ROOT = Path(__file__).parents[2]
# The suite's other scenarios call tools that only its own fixture server has.
IN_BOTH_ERAS = ("tools-list", "resources-list", "prompts-list", "dns-rebinding-protection")
SCENARIOS = [
    *(("2025-11-25", name) for name in (*IN_BOTH_ERAS, "server-initialize", "ping")),
    *(("2026-07-28", name) for name in (*IN_BOTH_ERAS, "caching", "http-header-validation")),
    ("2026-07-28", "sep-2164-resource-not-found"),
    ("2026-07-28", "server-stateless"),
]


def run_offline(sandbox, *command):
    env = {"PATH": PATH_WITH_NODE, "PYTHONPATH": str(ROOT)}
    process = sandbox.start(*loopback_only(), *command, env=env, stdout=subprocess.PIPE)
    output = process.communicate()[0]
    assert process.returncode == 0, output
    return json.loads(output)


@pytest.mark.parametrize("kind", kinds())
def test_the_official_conformance_scenarios_pass(sandbox, kind):
    program = str(node_program("conformance"))
    commands = [[program, "server", "--spec-version", version, "--scenario", name] for version, name in SCENARIOS]
    driver = (sys.executable, "-m", "tests.support.token_proxy")
    *runs, (_, stateless) = run_offline(sandbox, *driver, kind, sandbox.home, json.dumps(commands))
    for scenario, (status, output) in zip(SCENARIOS, runs, strict=False):
        assert status == 0, f"{scenario}\n{output}"
        assert re.search(r"Passed: ([1-9]\d*)/\1, 0 failed", output), f"{scenario}\n{output}"
    # Two of this scenario's checks need a tool of the suite's fixture server.
    errors = re.findall(r"^ +Error: (.*)", stateless, re.MULTILINE)
    assert re.search(r"Passed: 2\d/\d+, 2 failed", stateless), stateless
    assert [error for error in errors if "test_missing_capability" in error] == errors != []


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_the_official_inspector_finds_the_schemas_portable_and_reads_a_file(sandbox, era):
    sandbox.write("笔记.txt", "你好，世界".encode("gbk"))
    server = (own_program("mcptray"), "serve", "files", "--set", f"root={sandbox.home}", "--set", "write=true")
    inspector = (node_program("mcp-inspector"), "--cli", *server, "--", "--protocol-era", era, "--format", "json")
    listed = run_offline(sandbox, *inspector, "--method", "tools/list", "--strict")
    assert len(listed["result"]["tools"]) == 7
    call = ("--method", "tools/call", "--tool-name", "read_file", "--tool-args-json", '{"path": "笔记.txt"}')
    assert run_offline(sandbox, *inspector, *call)["result"]["structuredContent"]["content"] == "你好，世界"


def test_two_commands_put_a_script_into_the_real_codex(sandbox):
    sandbox.run("example", "scripts", "my-tools")
    sandbox.run("install", "scripts", "--client", "codex", "--set", "manifest=my-tools/tools.toml")
    assert codex_servers(sandbox)["scripts"].tools == ["word_count"]


def test_the_real_codex_runs_a_users_own_script(sandbox):
    sandbox.write("my-tools/shout.js", 'console.log(JSON.parse(require("fs").readFileSync(0)).text.toUpperCase());')
    command = json.dumps([str(NODE_BIN / "node"), "shout.js"])
    sandbox.write(
        "my-tools/tools.toml", f'[tools.shout]\ndescription = "Shouts."\ncommand = {command}\nparameters.text = {{}}'
    )
    sandbox.run("install", "scripts", "--client", "codex", "--set", "manifest=my-tools/tools.toml")
    with codex_session(sandbox) as ask:
        thread = ask("thread/start")["thread"]["id"]
        result = ask(
            "mcpServer/tool/call", threadId=thread, server="scripts", tool="shout", arguments={"text": "tea 茶"}
        )
    assert result["content"][0]["text"] == "TEA 茶\n"

"""The doctor's command line on published servers, and on servers built with the real SDKs, Node and npx."""

import json
import shutil
import subprocess
import tarfile
from textwrap import dedent

import pytest

from mcptray.system.programs import own_program
from tests.support.broken_servers import PYTHON
from tests.support.doctoring import Clinic
from tests.support.tools import (
    NODE_BIN,
    NODE_MODULES,
    PATH_WITH_NODE,
    loopback_only,
    node_program,
    python_program,
    tool,
)

pytestmark = pytest.mark.interop

NODE = NODE_BIN / "node"
PYTHON_SERVER = """
from mcp.server import MCPServer
app = MCPServer("notes")
{before}
@app.tool()
def search(query: str) -> str:
    "Finds the notes that have these words."
    return query
{run}
"""
NODE_SERVER = """
import {{ McpServer }} from "@modelcontextprotocol/sdk/server/mcp.js";
import {{ StdioServerTransport }} from "@modelcontextprotocol/sdk/server/stdio.js";
import fs from "node:fs";
import net from "node:net";
import url from "node:url";
import {{ z }} from "zod";
const server = new McpServer({{ name: "notes", version: "1.0.0" }});
const register = () => server.registerTool("search", {{ description: "Finds notes." }}, () => ({{ content: [] }}));
const connect = () => server.connect(new StdioServerTransport());
{code}
"""


@pytest.fixture
def clinic(sandbox):
    node_program("mcp-server-memory")
    return Clinic(sandbox)


def doctor(clinic, *options):
    """The results by client and server, from a run with no network."""
    command = [*loopback_only(), own_program("mcptray"), "doctor", "--json", *options]
    env = clinic.sandbox.env | {"PATH": PATH_WITH_NODE}
    done = subprocess.run(command, env=env, cwd=clinic.home, capture_output=True, encoding="utf-8")
    assert done.stdout, done.stderr
    return json.loads(done.stdout)["results"]


def causes(results):
    return {
        result["server"]: next((found["id"] for found in result["findings"] if found["severity"] != "info"), None)
        for result in results
    }


def check(clinic, expected, left_to_the_user):
    results = doctor(clinic)
    assert causes(results) == expected, json.dumps([result["findings"][:1] for result in results], indent=1)
    assert {result["server"] for result in doctor(clinic, "--fix") if not result["tools"]} == left_to_the_user


@pytest.mark.parametrize(
    ("client", "options", "warnings"),
    [
        ("claude-code", [], {}),
        ("codex", ["--deep"], {}),
        ("claude-desktop", [], {}),
        # Together the five have more than Cursor's 40 tools.
        ("cursor", [], {"filesystem": "tool-count"}),
    ],
)
def test_published_servers_raise_no_false_alarm(clinic, client, options, warnings):
    subprocess.run(["git", "init", "-q", clinic.home / "repo"], check=True)
    clinic.add(python_program("mcp-server-time"), "--local-timezone", "UTC", name="time", client=client)
    clinic.add(python_program("mcp-server-git"), "--repository", clinic.home / "repo", name="git", client=client)
    for name, args in {"filesystem": [clinic.home], "memory": [], "everything": []}.items():
        clinic.add(NODE, node_program(f"mcp-server-{name}"), *args, name=name, client=client)
    results = doctor(clinic, *options)
    assert len(results) == 5 and all(result["tools"] and result["verdict"] != "broken" for result in results)
    assert {server: cause for server, cause in causes(results).items() if cause} == warnings


@pytest.mark.timeout(600)
def test_servers_on_the_python_sdk(clinic):
    def add(name, before="", run="app.run()", text=PYTHON_SERVER, **fields):
        script = clinic.sandbox.write(f"{name}/server.py", text.format(before=before, run=run))
        clinic.add(PYTHON, script, name=name, **fields)

    add("healthy", "import logging; logging.error('cache is cold')")
    add("banner", "print('Starting', flush=True)")
    add("progress", "print('Loading', end='', flush=True)")
    add("never-run", run="")
    add("not-awaited", run="app.run_stdio_async()")
    add("run-too-early", "app.run()", "")
    add("http", run="app.run('streamable-http', port=0)")
    add("key", "import os; KEY = os.environ['NOTES_API_KEY']")
    add("old", text="from mcp.server.fastmcp import FastMCP\napp = FastMCP('a')\napp.tool('b')(lambda: 1)\napp.run()")
    (clinic.home / "old/.venv").symlink_to(tool("python/mcpm", "An environment with mcp 1"))
    add("low-level", text="from mcp.server import Server\n@Server('notes').list_tools()\nasync def tools(): ...")
    expected = {
        "healthy": None,
        "banner": "stdout-noise",
        "progress": "stdout-noise",
        "never-run": "silent-exit",
        "not-awaited": "silent-exit",
        "run-too-early": "tools-not-registered",
        "http": "transport-mismatch",
        "key": "missing-env",
        "old": "python-sdk-2",
        "low-level": "python-sdk-2",
    }
    check(clinic, expected, {"never-run", "not-awaited", "run-too-early", "http", "key", "low-level"})


def test_servers_on_the_node_sdk(clinic):
    (clinic.home / "node_modules").symlink_to(NODE_MODULES)

    def write(name, code):
        return clinic.sandbox.write(f"{name}/index.mjs", NODE_SERVER.format(code=code))

    def add(name, before, serve="register(); await connect();", **fields):
        clinic.add(NODE, write(name, f"{before};\n{serve}"), name=name, **fields)

    add("healthy", "console.error('Error: none')")
    add("banner", "console.log({ port: 1, started: new Date() })")
    add("settings", "z.object({ NOTES_TOKEN: z.string() }).parse(process.env)")
    add("undefined", "process.env.NOTES_DIRS.split(',')")
    add("relative", "fs.readFileSync('package.json')")
    clinic.sandbox.write("relative/package.json", "{}")
    add("port", "net.createServer().listen(4000); net.createServer().listen(4000); await new Promise(() => {})")
    add("uninstalled", "await import('left-out')")
    add("no-tools", "", "await connect();")
    is_main = "if (import.meta.url === url.pathToFileURL(process.argv[1]).href) { register(); await connect(); }"
    (link := clinic.home / "notes-mcp").symlink_to(write("linked", is_main))
    clinic.add(NODE, link, name="linked")
    expected = {
        "healthy": None,
        "banner": "stdout-noise",
        "settings": "missing-env",
        "undefined": "missing-env",
        "relative": "working-directory",
        "port": "single-instance",
        "uninstalled": "missing-dependency",
        "no-tools": "tools-not-registered",
        "linked": "silent-exit",
    }
    check(clinic, expected, {"settings", "undefined", "port", "uninstalled", "no-tools"})


def test_real_npx(clinic):
    server = """
        require("./version.js");
        require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
          const { id, params } = JSON.parse(line);
          const tools = [{ name: "search", inputSchema: { type: "object" } }];
          const hello = { ...params, capabilities: { tools: {} }, serverInfo: { name: "notes", version: "1" } };
          if (id === undefined) return;
          console.log(JSON.stringify({ jsonrpc: "2.0", id, result: params.clientInfo ? hello : { tools } }));
        });"""

    def add(name, first_line="#!/usr/bin/env node", files=("version.js",)):
        clinic.sandbox.write("package/package.json", {"name": name, "version": "1.0.0", "bin": "index.js"})
        clinic.sandbox.write("package/index.js", first_line + dedent(server))
        for file in files:
            clinic.sandbox.write(f"package/{file}", "")
        with tarfile.open(clinic.home / f"{name}.tgz", "w:gz") as archive:
            archive.add(clinic.home / "package", "package")
        shutil.rmtree(clinic.home / "package")
        clinic.add("npx", "-y", "--offline", "--package", clinic.home / f"{name}.tgz", name, name=name)

    add("sound")
    add("damaged")
    add("incomplete", files=())
    add("no-first-line", first_line="")
    expected = {"sound": None, "damaged": None, "incomplete": "dependency-drift", "no-first-line": "bad-executable"}
    assert causes(doctor(clinic)) == expected
    next(clinic.home.glob(".npm/_npx/*/node_modules/damaged/version.js")).unlink()
    assert causes(doctor(clinic, "damaged")) == {"damaged": "npx-cache"}
    assert causes(doctor(clinic, "damaged", "--apply", "npx-cache")) == {"damaged": None}

"""The real Copilot CLI, Kimi Code, Kilo and Qoder start our direct and managed entries, and no disabled one."""

import subprocess
import sys

import pytest

from mcptray.clients.wrapping.managed import is_managed
from tests.support.tools import PATH_WITH_NODE, loopback_only, node_program, tool
from tests.support.waiting import wait_until

pytestmark = pytest.mark.interop

# Leaves a file named after its argument once a client has finished the handshake.
SERVER = """
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    if message.get("method") == "notifications/initialized":
        open(sys.argv[1], "w").close()
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "notes", "version": "1"}},
        "tools/list": {"tools": [{"name": "read", "description": "Reads.", "inputSchema": {"type": "object"}}]},
        "ping": {},
    }
    if "id" in message:
        method = message["method"]
        answer = {"result": results[method]} if method in results else {"error": {"code": -32601, "message": "No"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
"""
NO_MODEL = "http://127.0.0.1:9/v1"
# What makes each connect without a login: its own check, or a turn with a model that is not there.
STARTS = {
    "copilot": (["-p", "hi"], {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": NO_MODEL, "COPILOT_MODEL": "m"}),
    "kimi": (["-p", "hi"], {"KIMI_MODEL_NAME": "m", "KIMI_MODEL_API_KEY": "k", "KIMI_MODEL_BASE_URL": NO_MODEL}),
    "kilo": (["mcp", "list"], {}),
    "qoder": (["mcp", "list"], {}),
}


def program_of(client):
    if client == "kilo":
        return tool("npm/node_modules/@kilocode/cli-linux-x64/bin/kilo", "Kilo (npm)")
    return node_program("qodercli" if client == "qoder" else client)


@pytest.mark.parametrize("client", STARTS)
def test_it_starts_what_we_wrote(sandbox, service, client):
    program, server = program_of(client), sandbox.write("my server.py", SERVER)
    marks = {name: sandbox.home / f"{name} 标记" for name in ("off", "direct", "managed")}
    for name, mark in marks.items():
        options = ["--manage"] if name == "managed" else []
        sandbox.run("install", name, "--client", client, "--no-check", *options, "--", sys.executable, server, mark)
    sandbox.run("install", "web", "--client", client, "--no-check", "--url", "http://127.0.0.1:9/mcp")
    sandbox.run("disable", "off")
    assert is_managed(service.configs.find("managed")[0].entry)
    marks["managed"].unlink(missing_ok=True)

    args, env = STARTS[client]
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    sandbox.start(*loopback_only(), program, *args, env=env | {"PATH": PATH_WITH_NODE}, **quiet)

    wait_until(lambda: marks["direct"].exists() and marks["managed"].exists(), f"{client} to connect", 120)
    assert not marks["off"].exists()

"""The real client is the judge: of the doctor's verdicts, and of the entries that we write."""

import shutil

import pytest

from mcptray.common.managed.answers import Answers
from tests.interop.conformance.loopback import URL
from tests.interop.conformance.real_clients import PATIENCE, REAL_CLIENTS
from tests.interop.conformance.rooms import Room
from tests.interop.conformance.setups import SETUPS
from tests.support.broken_servers import PYTHON

pytestmark = [pytest.mark.interop, pytest.mark.timeout(4 * PATIENCE)]

ROOMS = {}
for _name, _setup in SETUPS.items():
    for _client in _setup.only.split() or REAL_CLIENTS:
        ROOMS.setdefault((_client, _setup.room), {})[_name] = _setup


@pytest.mark.parametrize(("client_id", "room_name"), ROOMS)
def test_the_doctor_agrees_with_the_client(sandbox, client_id, room_name):
    """On which servers work, and on the arguments, variables, folder and headers that each one gets."""
    room, setups = Room(sandbox, client_id), ROOMS[client_id, room_name]
    room.furnish(setups)

    theirs, ours = room.ask_client(), room.ask_doctor()

    assert ours == theirs, room.output
    assert {report["server"] for report in room.reports} - {None} == setups.keys()
    assert not [it["server"] for it in room.reports if it["verdict"] == "healthy" and it["server"] not in theirs]
    assert room_name != "main" or {"plain", "http"} <= theirs.keys(), room.output


@pytest.mark.parametrize("client_id", REAL_CLIENTS)
def test_the_client_accepts_what_we_write(sandbox, client_id):
    room, odd = Room(sandbox, client_id), ["a b", "中文"]
    room.furnish({})
    file = sandbox.home / room.client.user_file
    sandbox.write(file, room.client.untidy + (file.read_text("utf-8") if file.exists() else "{}"))
    local = {"env": {"T_0": "C:\\中 文", "T_1": "pa$word", "T_PASSWORD": "wombat-4711-xyzzy"}}
    # Cline's own limit is too short for a busy machine. `autoApprove` marks the snippet as written for it.
    local |= {"timeout": PATIENCE, "autoApprove": []} if client_id == "cline" else {}
    entries = {
        name: {"command": PYTHON, "args": ["-S", room.server(name), *odd], **local}
        for name in ("direct", "managed", "spare")
    }
    entries["web"] = {"url": f"{URL}/web/mcp", "headers": {"X-Probe": "a"}}
    snippets = (sandbox.write(f"{name}.json", {"mcpServers": {name: entry}}) for name, entry in entries.items())
    imports = (("import", snippet, "--yes", "--no-check") for snippet in snippets)

    for arguments in (*imports, ("manage", "managed"), ("disable", "spare")):
        done = room.mcptray(*arguments, "--client", client_id)
        assert done.returncode == 0, done.stdout + done.stderr
    # With remembered answers, the relay would list the tools without starting the server.
    shutil.rmtree(Answers.folder(sandbox.data_dir, "managed"), ignore_errors=True)
    theirs = room.ask_client()

    assert theirs.keys() == {"direct", "managed", "web"}, room.output
    assert "mcptray-relay" in file.read_text("utf-8")
    for name in ("direct", "managed"):
        assert theirs[name]["args"] == odd and local["env"].items() <= theirs[name].items()
    assert theirs["web"]["X-Probe"] == "a"


def test_opencode_stops_a_server_that_two_of_its_files_define(sandbox):
    room = Room(sandbox, "opencode")
    room.furnish({name: SETUPS[name] for name in ("plain", "jsonc")})
    assert room.mcptray("disable", "jsonc", "--client", "opencode").returncode == 0
    assert room.ask_client().keys() == {"plain"}, room.output

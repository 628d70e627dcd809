"""What the doctor does not warn of, and the client's own handshake."""

import json

import pytest

from mcptray.common.errors import NotFoundError, UsageError
from tests.support.broken_servers import PYTHON


def add(clinic, before="", on_hello="", after="", client="cursor", tool=None):
    tool = tool or {"name": "find", "inputSchema": {"type": "object"}}
    source = f"""
import json, os, sys, time
{before}
for line in sys.stdin:
    asked = json.loads(line)
    reply = {{"error": {{"code": -32601, "message": "unknown"}}}}
    if asked["method"] == "initialize":
        declared = asked["params"]["capabilities"]
        {on_hello}
        reply = {{"result": {{"protocolVersion": "2025-06-18", "capabilities": {{"tools": {{}}}},
                            "serverInfo": {{"name": "notes", "version": "1"}}}}}}
    elif asked["method"] == "tools/list":
        reply = {{"result": {{"tools": [{tool!r}]}}}}
    if "id" in asked:
        print(json.dumps({{"jsonrpc": "2.0", "id": asked["id"], **reply}}), flush=True)
{after}
"""
    clinic.add(PYTHON, clinic.sandbox.write("notes/server.py", source), client=client)


def test_a_capability_that_a_server_cannot_take_is_named_and_left_out(clinic):
    add(clinic, on_hello="assert not declared.get('elicitation'), 'unknown field form'", client="codex")
    clinic.finds("client-capability", "Codex declares the capability elicitation", "unknown field form")
    assert clinic.heals() == ["find"]


def test_text_after_the_end_of_input_is_left_alone(clinic):
    add(clinic, after="print('goodbye')")
    clinic.finds_nothing()
    clinic.is_left_alone()


def test_a_valid_schema_that_is_only_reported_to_be_refused_is_left_alone(clinic):
    schema = {"type": "object", "$schema": "http://json-schema.org/draft-07/schema#"}
    add(clinic, client="claude-desktop", tool={"name": "find", "inputSchema": schema, "outputSchema": schema})
    assert not clinic.finds("output-schema-dialect", "may refuse", verdict="healthy").fixable
    clinic.is_left_alone()


def test_one_slow_start_is_no_warning(clinic):
    clinic.codex_settings = "mcp_optional_startup_grace_ms = 1500\n"
    add(clinic, before="if not os.path.exists('warm'): open('warm', 'w'); time.sleep(1.6)", client="codex")
    clinic.finds_nothing()


def test_a_muted_warning_is_shown_but_neither_counted_nor_fixed(clinic):
    add(clinic, before="print('Ready')")
    assert clinic.sandbox.run("mute", "notes", "stdout-noise").returncode == 0
    assert clinic.finds("stdout-noise", "other text", verdict="healthy").is_muted
    clinic.is_left_alone()
    stored = json.loads((clinic.service.host.data_dir / "muted.json").read_text())
    assert stored == {"version": 1, "servers": {"notes": ["stdout-noise"]}}
    clinic.sandbox.run("mute", "notes", "stdout-noise", "--off")
    clinic.finds("stdout-noise", "other text", verdict="warning")


def test_an_error_cannot_be_muted_and_has_a_next_step(clinic):
    add(clinic, before="1 / 0")
    clinic.service.doctor.mute("notes", "crash")
    assert "mcptray uninstall notes --client cursor" in clinic.sandbox.run("doctor", expect=1).stdout
    with pytest.raises(UsageError):
        clinic.service.doctor.mute("notes", "no-such-id")
    with pytest.raises(NotFoundError):
        clinic.service.doctor.mute("other", "crash")


def test_advice_for_the_author_is_shown_on_request(clinic):
    add(clinic)
    assert "tool-quality" not in clinic.sandbox.run("doctor", "notes").stdout
    assert "tool-quality" in clinic.sandbox.run("doctor", "--advice").stdout


def test_a_leftover_table_that_stops_codex_can_be_removed(clinic):
    clinic.codex_settings += "[mcp_servers.gone]\nenabled = false\n"
    add(clinic, client="codex")
    assert "Switch it on" not in clinic.sandbox.run("doctor", expect=1).stdout
    done = clinic.sandbox.run("doctor", "--apply", "wrong-key")
    assert done.stdout.startswith("Removed gone") and done.returncode == 0, done.stderr
    assert "gone" not in clinic.file.path.read_text()

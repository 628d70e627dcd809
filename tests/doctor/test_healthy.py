"""Servers that look odd and work."""

import pytest

from tests.support.broken_servers import MODERN, PAGES_OF_TWO, PYTHON, with_odd_tool, with_property

LOG = "{'jsonrpc': '2.0', 'method': 'notifications/message', 'params': {'level': 'error', 'data': 'x'}}"
ODD_BUT_SOUND = {
    "alarming-stderr": "print('ERROR: API_KEY is not set\\nTraceback: EADDRINUSE', file=sys.stderr)",
    "much-stderr": "sys.stderr.write('x' * 3_000_000)",
    "crlf": "def send(message): out(json.dumps(message) + '\\r\\n')",
    "blank-lines": "def send(message): out('\\n' + json.dumps(message) + '\\n\\n')",
    "in-pieces": "def send(message): [out(letter) for letter in json.dumps(message) + '\\n']",
    "logs-first": f"send({LOG})",
    "asks-for-roots": "def notified(message): send({'jsonrpc': '2.0', 'id': 2, 'method': 'roots/list'})",
    "older-version": "initialize = lambda params: hello('2024-11-05')",
    "both-eras": MODERN,
    "pages": PAGES_OF_TWO,
    "fields-of-its-own": "CAPABILITIES['notes'] = None; TOOLS = [tool('search', owner=None)]",
    "huge-tool": "TOOLS = [tool('search', description='字' * 500_000)]",
    "side-port": "import socket; listener = socket.create_server(('127.0.0.1', 0))",
    "dawdles": "time.sleep(1)",
    "fails-at-the-end": "import atexit; atexit.register(os._exit, 1)",
    "references": with_property({"$ref": "#/$defs/Gone"}),
    "parameter-called-type": with_property({"type": "string", "default": {"required": True}}, "type"),
    "only-resources": """
        CAPABILITIES = {'resources': {}}
        del tools_list
        resources_list = lambda params: {'result': {'resources': [{'uri': 'notes://all', 'name': 'all'}]}}
        """,
    "only-prompts": """
        CAPABILITIES, TOOLS = {'tools': {}, 'prompts': {}}, []
        prompts_list = lambda params: {'result': {'prompts': [{'name': 'review'}]}}
        """,
    "declares-only-resources": "CAPABILITIES = {'resources': {}}; del tools_list",
}


@pytest.mark.parametrize("client", ["claude-desktop", "codex"])
def test_nothing_is_found(clinic, client):
    for name, code in ODD_BUT_SOUND.items():
        clinic.add_server(code, name=name, client=client)
    assert {report.server: report.verdict for report in clinic.reports()} == dict.fromkeys(ODD_BUT_SOUND, "healthy")


def test_codex_takes_what_other_clients_refuse(clinic):
    cases = {
        "undeclared": "CAPABILITIES = {}",
        "version": "initialize = lambda params: hello('2099-01-01')",
        "untyped": with_odd_tool(inputSchema={}),
        "boolean": with_property(True),
        "dotted": "TOOLS = [tool('notes.search')]",
    }
    for name, code in cases.items():
        clinic.add_server(code, name=name, client="codex")
    assert {report.server: report.verdict for report in clinic.reports()} == dict.fromkeys(cases, "healthy")


def test_wrapper_that_leaves_once_the_server_runs(clinic):
    script = clinic.script()
    clinic.add(clinic.shell_script("run.sh", f"exec 3<&0; {PYTHON} '{script}' <&3 &"), client="codex")
    assert clinic.finds_nothing().tool_names == ["search"]


def test_every_stage_is_shown(clinic):
    clinic.add_server()
    assert set(clinic.finds_nothing().stages.values()) == {"passed"}
    clinic.add_server("1 / 0")
    assert list(clinic.diagnose().stages.values()) == ["passed"] * 4 + ["failed"] + ["not-reached"] * 5

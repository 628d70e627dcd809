"""Servers that have their answer and keep it back, or give it over HTTP."""

import pytest

from tests.support.broken_servers import HTTP
from tests.support.supervising import not_under_wine

SEARCH = ["search"]


@pytest.mark.parametrize("client", ["cursor", "codex"])
def test_replies_that_are_not_flushed(clinic, client):
    clinic.add_server("def send(message): print(json.dumps(message))", client=client)
    clinic.finds("stdout-buffering", "stuck in its output buffer", "answers once that is closed")
    assert clinic.heals() == SEARCH
    assert clinic.entry.env == {"PYTHONUNBUFFERED": "1"}


def test_buffer_of_the_servers_own(clinic):
    clinic.add_server("own = open(1, 'w'); send = lambda message: own.write(json.dumps(message) + '\\n')")
    assert not clinic.finds("stdout-buffering", "stuck in its output buffer").fixable


def test_only_the_tool_list_is_not_flushed(clinic):
    clinic.add_server("def send(message): print(json.dumps(message), flush='serverInfo' in str(message))")
    clinic.finds("stdout-buffering", "stuck in its output buffer", "tools/list", timeout=3)
    assert clinic.heals() == SEARCH


@pytest.mark.parametrize("read", ["sys.stdin.read().splitlines()", "sys.stdin.read(4096).splitlines()[:1]"])
def test_server_reads_to_the_end_first(clinic, read):
    clinic.add_server(f"def receive(): return map(json.loads, {read})")
    assert not clinic.finds("reads-to-eof", "reads all of its input before it answers").fixable


@not_under_wine
@pytest.mark.parametrize(
    ("args", "env", "choice"),
    [
        (["--transport", "sse"], {}, "'stdio' in sys.argv"),
        ([], {"MODE": "streamable-http"}, "os.environ['MODE'] == 'stdio'"),
        ([], {}, "'--stdio' in sys.argv"),
    ],
)
def test_http_server_that_also_has_stdio(clinic, args, env, choice):
    clinic.add_server(f"STDIO = {choice}", HTTP, args=args, env=env)
    clinic.finds("transport-mismatch", "speaks HTTP, and the entry expects stdio", "It listens on port")
    assert clinic.heals() == SEARCH


@not_under_wine
def test_http_server_that_has_nothing_else(clinic):
    clinic.add_server("STDIO = False", HTTP, client="codex")
    finding = clinic.finds("transport-mismatch", "speaks HTTP", "http://127.0.0.1:")
    assert not finding.fixable and "you start the server yourself" in finding.fixes[0].summary

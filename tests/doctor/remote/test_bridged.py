"""A command that bridges to a URL, which is where the fault lies."""

import socket

import pytest

from mcptray.clients.wrapping.bridge import bridge_invocation
from mcptray.system.programs import own_program
from tests.support.broken_servers import failing_unless
from tests.support.remote_servers import KEY

DESKTOP = "claude-desktop"


@pytest.fixture
def dead_url():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}/mcp"


def test_our_bridge_to_a_url_that_is_down(clinic, dead_url):
    clinic.add(own_program("mcptray-bridge"), "--url", dead_url, client=DESKTOP)
    clinic.finds("unreachable", "Nothing is listening", dead_url)


def test_another_bridge_to_a_url_that_is_down(clinic, dead_url):
    npx = clinic.program("bin/npx", failing_unless("False", "Fatal error: TypeError: fetch failed"))
    clinic.add(npx, "-y", "mcp-remote@latest", dead_url, client=DESKTOP)
    clinic.finds("unreachable", "Nothing is listening", dead_url)


def test_url_among_a_servers_arguments_is_not_taken_for_a_bridge(clinic, dead_url):
    clinic.add_server("sys.exit('The index is damaged')", args=[dead_url])
    clinic.finds("crash", "fails as it starts", "The index is damaged")


def test_another_bridge_gets_the_path_that_answers(clinic, sdk):
    npx = clinic.program("bin/npx", failing_unless("sys.argv[2].endswith('/mcp')", "HTTP 404"))
    clinic.add(npx, "mcp-remote", f"{sdk.url}/wrong", client=DESKTOP)
    clinic.finds("sse-vs-streamable", "at another path")
    assert clinic.heals() == ["search"]


def test_new_token_goes_behind_our_bridge_and_not_into_the_file(clinic, sdk):
    arguments = ("--url", f"{sdk.url}/keyed/mcp", "--header", "X-Api-Key: expired")
    path = clinic.add(own_program("mcptray-bridge"), *arguments, client=DESKTOP)
    clinic.finds("remote-auth", "refuses the credentials in the header X-Api-Key")
    clinic.choose("Enter a token", {"token": KEY})
    assert bridge_invocation(clinic.entry).secret_headers and KEY not in path.read_text()

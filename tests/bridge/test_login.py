"""Signing in where nobody may register: with a client registered by hand, or a metadata document."""

import json
import re
import sys

import pytest

from mcptray.common.fields import FieldError
from mcptray.remote.registration import Registrations, Terms
from tests.bridge.test_program import CONVERSATION, converse

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in browser is a shell script")


@pytest.fixture
def browser(sandbox, servers):
    script = "import sys, urllib.request; urllib.request.urlopen(sys.argv[1])"
    path = sandbox.write("browser", f'#!/bin/sh\nexec "{sys.executable}" -c "{script}" "$1"\n')
    path.chmod(0o700)
    yield {"BROWSER": f"'{path}' %s"}
    servers.only_client = None


@pytest.mark.parametrize(
    ("client_id", "secret"), [("by-hand", "hunter22hunter"), ("https://me.test/client.json", None)]
)
def test_install_says_what_is_needed_and_the_bridge_signs_in_with_it(sandbox, servers, browser, client_id, secret):
    servers.only_client = (client_id, secret, None)
    said = sandbox.run("install", "web", "--url", f"{servers.url}/oauth/mcp", "--client", "claude-desktop").stderr
    assert "mcptray login web --client-id" in said
    assert ("Metadata Document" in said) == (secret is None)
    servers.only_client = (client_id, secret, re.search(r"http://\S+/callback", said)[0])

    done = sandbox.run("login", "web", "--client-id", client_id, stdin=f"{secret or ''}\n", env=browser)

    (listed,) = json.loads(sandbox.run("list", "--json").stdout)["servers"]
    assert "result" in converse(sandbox, *listed["args"], lines=CONVERSATION, replies=2)["list"]
    assert servers.sign_ins == 1
    assert "hunter" not in done.stdout + done.stderr + (sandbox.data_dir / "sign-in.json").read_text()
    sandbox.run("login", "web", "--forget")
    assert "hunter" not in (sandbox.data_dir / "secrets.json").read_text()
    refused = converse(sandbox, *listed["args"], lines=CONVERSATION[:1], replies=1)[0]
    assert servers.only_client[2] in refused["error"]["message"]


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ((" ",), "client_id"),
        (("http://me.test/client.json",), "client_id"),
        (("https://me.test/",), "client_id"),
        (("https://me.test/a/../b",), "client_id"),
        (("https://me.test/client.json", "secret"), "secret"),
        (("id", "", "https://me.test/callback"), "redirect_uri"),
        (("id", "", "http://localhost:99999/"), "redirect_uri"),
    ],
)
def test_a_client_that_cannot_work_is_not_saved(tmp_path, given, field):
    with pytest.raises(FieldError) as raised:
        Registrations(tmp_path).save("https://x.test/mcp", Terms("https://x.test", takes_documents=True), *given)
    assert (list(raised.value.problems), list(tmp_path.iterdir())) == ([field], [])

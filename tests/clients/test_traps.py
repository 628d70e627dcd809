"""What single clients do differently, where getting it wrong loses a server."""

import base64
import json
import subprocess
import sys
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest

from mcptray.clients.table import client_by_id
from mcptray.clients.translation import translate
from mcptray.clients.wrapping.bridge import bridge_invocation
from mcptray.model import Entry


@pytest.mark.parametrize(
    ("command", "written"),
    [
        ("/Users/A B/mcptray-bridge", ["/usr/bin/env", "/Users/A B/mcptray-bridge"]),
        (r"C:\Program Files\x\mcptray-bridge.exe", ["cmd", "/c", "call", r"C:\Program Files\x\mcptray-bridge.exe"]),
        ("/opt/mcptray-bridge", ["/opt/mcptray-bridge"]),
    ],
)
def test_trae_is_given_no_command_with_a_space_and_our_program_is_still_known(configs, command, written):
    entry, file = (
        Entry("a", command, ("--data", "d", "--url", "https://x.test")),
        configs.file("trae"),
    )
    configs.apply(configs.plan.put(file, entry))
    raw = json.loads(file.path.read_bytes())["mcpServers"]["a"]
    assert [raw["command"], *raw["args"]] == [*written, *entry.args]
    (listed,) = configs.find("a")
    assert listed.entry == entry
    assert bridge_invocation(listed.entry)


@pytest.mark.skipif(sys.platform == "win32", reason="a shell script")
def test_what_trae_is_given_starts(sandbox):
    program = sandbox.write("my tools/run", '#!/bin/sh\necho "$1"\n')
    program.chmod(0o700)
    raw = client_by_id("trae-cn").dialect.write(Entry("a", str(program), ("b c",)))
    assert subprocess.check_output([*raw["command"].split(), *raw["args"]], text=True) == "b c\n"


def test_codebuddys_newest_file_is_not_created_over_an_older_one(sandbox, configs):
    old = sandbox.write(".codebuddy.json", {"mcpServers": {"old": {"command": "a"}}})
    assert configs.file("codebuddy").path == old
    section = {"projects": {"/work": {"mcpServers": {"local": {"command": "b"}}}}}
    sandbox.write(".codebuddy/.mcp.json", {"mcpServers": {"new": {"command": "a"}}} | section)
    assert [it.entry.name for listing in configs.listings() for it in listing.servers] == ["new", "local"]


def test_copilots_star_is_not_copied_as_the_name_of_a_tool(host):
    entry = client_by_id("copilot").dialect.read("a", {"command": "x", "tools": ["*"]})
    assert translate(host, entry, "copilot", "codex") == (Entry("a", "x"), [])


def test_kimis_transport_follows_the_entry():
    dialect, entry = client_by_id("kimi").dialect, Entry("a", url="https://x.test/events", transport="sse")
    assert (raw := dialect.write(entry)) == {"url": entry.url, "transport": "sse"}
    assert dialect.read("a", raw) == entry
    assert dialect.write(replace(entry, transport="http"), raw)["transport"] == "http"


def test_a_finding_that_rests_on_a_second_hand_fact_is_a_possibility(sandbox):
    for path in (".junie/mcp/mcp.json", ".kimi-code/mcp.json"):
        sandbox.write(path, {"mcpServers": {"a": {"command": "${env:TOOLS}/run"}}})
    results = json.loads(sandbox.run("doctor", "--json", expect=1).stdout)["results"]
    assert {it["client"]: it["verdict"] for it in results} == {"kimi": "broken", "junie": "warning"}
    assert results[1]["findings"][0]["title"].startswith("Possibly")
    assert not results[1]["findings"][0]["fixable"]


def test_cherry_studio_gets_a_link_and_no_file(sandbox, configs):
    url = "https://例子.test/mcp?a=>>>???"
    done = sandbox.run("install", "笔记", "--url", url, "--client", "cherry-studio", "--no-check")
    link = urlsplit(done.stdout.split()[-1])
    assert link[:3] == ("cherrystudio", "mcp", "/install")
    sent = json.loads(base64.b64decode(parse_qs(link.query)["servers"][0], validate=True))
    assert sent == {"mcpServers": {"笔记": {"name": "笔记", "type": "streamableHttp", "baseUrl": url}}}
    assert not configs.file("cherry-studio").path.parent.exists()
    assert "own store" in sandbox.run("disable", "笔记", "--client", "cherry-studio", expect=1).stderr

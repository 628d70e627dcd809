"""`mcptray install` and `import`, as a user runs them."""

import asyncio
import json
import os
import subprocess
import sys

import pytest

from mcptray.catalog.draft import Draft
from mcptray.catalog.runtimes import require_runtime
from mcptray.clients.wrapping.bridge import without_bridge
from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common.errors import McptrayError
from mcptray.model import Entry
from mcptray.service.facade import Service
from mcptray.service.proposals import CheckFailedError, Request
from mcptray.system.programs import own_program
from tests.support.bundles import TELLING_SERVER
from tests.support.remote_servers import KEY, RemoteServers

URL = "https://mcp.example.com/mcp"


@pytest.fixture
def script(sandbox):
    return sandbox.write("my tools/server.py", TELLING_SERVER)


@pytest.fixture(scope="module")
def remote():
    servers = RemoteServers()
    yield servers
    servers.close()


def snippet(script, **servers):
    launch = {"command": sys.executable, "args": [str(script)]}
    return json.dumps({"mcpServers": {name: launch | {"env": env} for name, env in servers.items()}})


def test_a_command_is_checked_and_written_with_its_paths_in_full(sandbox, script, entries):
    clients = ("--client", "codex", "--client", "claude-desktop")
    done = sandbox.run(
        "install", "mine", *clients, "--env", "WORD=a", "--", sys.executable, "server.py", "-x", cwd=script.parent
    )
    assert "Tools: 3" in done.stderr
    expected = Entry("mine", sys.executable, (str(script), "-x"), {"WORD": "a"})
    assert entries("codex") == entries("claude-desktop") == {"mine": expected}


def test_a_failed_check_shows_the_finding_and_changes_nothing(sandbox, script, entries, everything):
    before = everything()
    install = ("install", "mine", "--client", "cursor", "--env", "WORD=crash")
    done = sandbox.run(*install, "--", sys.executable, script, expect=1)
    assert "the word is wrong" in done.stderr and "--no-check" in done.stderr
    assert everything() == before
    sandbox.run(*install, "--no-check", "--", sys.executable, script)
    assert list(entries("cursor")) == ["mine"]


def test_a_dry_run_runs_nothing_and_shows_no_secret(sandbox, everything):
    mark = sandbox.write("mark.py", "open('ran', 'w')")
    before = everything()
    done = sandbox.run(
        "install", "a", "--client", "codex", "--dry-run", "--env", "API_KEY=hush-hush", "--", sys.executable, mark
    )
    assert "+[mcp_servers.a]" in done.stdout
    assert "hush-hush" not in done.stdout + done.stderr
    assert everything() == before


def test_a_different_entry_needs_force_and_then_no_client_is_written(sandbox, entries):
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"a": {"command": "old"}}})
    install = ("install", "a", "--client", "codex", "--client", "cursor", "--no-check")
    assert "--force" in sandbox.run(*install, "--", sys.executable, expect=1).stderr
    assert (entries("codex"), entries("cursor")["a"].command) == ({}, "old")
    sandbox.run(*install, "--force", "--", sys.executable)
    assert entries("cursor")["a"].command == sys.executable


def test_another_clients_server_is_translated(service, sandbox, script, entries):
    server = {"command": sys.executable, "args": [str(script)], "env": {"LANG": "${env:LANG}"}, "envFile": ""}
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"files": server}})
    plan = asyncio.run(service.installing.plan_install("files", "codex"))
    assert "envFile" in plan.warnings[0]
    service.configs.apply(plan)
    assert entries("codex")["files"] == Entry("files", sys.executable, (str(script),), extra={"env_vars": ["LANG"]})


def test_from_names_the_client_to_copy(sandbox, entries):
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"a": {"command": "/opt/one"}}})
    sandbox.write(".gemini/settings.json", {"mcpServers": {"a": {"command": "/opt/two"}}})
    sandbox.run("install", "a", "--from", "gemini", "--client", "codex", "--no-check")
    assert entries("codex")["a"].command == "/opt/two"
    assert "No client has" in sandbox.run("install", "b", "--client", "codex", expect=1).stderr


def test_a_project_file_stays_portable(sandbox, entries):
    project = sandbox.write("project/README.md", "").parent
    options = ("--client", "cursor", "--project", project, "--no-check", "--env", "API_KEY=hush-hush")
    done = sandbox.run("install", "a", *options, "--", "npx", "a")
    assert entries("cursor", project)["a"].command == "npx"
    assert entries("cursor", project)["a"].env == {"API_KEY": "${env:API_KEY}"}
    assert "Set the variable API_KEY" in done.stderr
    assert entries("cursor") == {}


def windows_without_node(sandbox):
    return sandbox.host("windows", PATH="", PROGRAMFILES=str(sandbox.home))


@pytest.mark.parametrize(("cmd", "command"), [(None, "cmd"), (True, "cmd"), (False, "npx")])
def test_cmd_can_be_forced_on_or_off(sandbox, cmd, command):
    request = Request(Draft(Entry("a", "npx", ("a",))), ["cursor"], cmd=cmd)
    (target,) = Service(windows_without_node(sandbox)).installing.propose(request).targets
    assert target.entry.command == command


@pytest.mark.parametrize(
    "arguments",
    [
        ["a", "--client", "emacs", "--", "x"],
        ["a", "--client", "zed", "--url", URL, "--", "x"],
        ["a", "--client", "zed", "--url", "example.com"],
        ["a", "--client", "zed", "--url", URL, "--env", "A=1"],
        ["a", "--client", "zed", "--url", URL, "--header", "no colon"],
        ["a", "--client", "zed", "--header", "A: 1", "--", "x"],
        ["a", "--client", "zed", "--env", "A", "--", "x"],
        ["a", "--client", "zed", "--set", "A=1", "--", "x"],
        ["a", "--client", "zed", "--from", "oracle"],
        ["system", "--client", "zed", "--set", "root=."],
    ],
    ids=" ".join,
)
def test_wrong_usage_exits_with_2(sandbox, everything, arguments):
    assert sandbox.run("install", *arguments, expect=2).stderr
    assert everything() == {}


def test_a_missing_runtime_is_named_with_how_to_get_it(sandbox):
    with pytest.raises(McptrayError, match=r"(?s)npx needs Node\.js.*nodejs\.org.*winget"):
        require_runtime(windows_without_node(sandbox), Entry("a", "cmd", ("/c", "npx", "a")))
    done = sandbox.run("install", "a", "--client", "codex", "--", "dnx", "a", expect=1)
    assert "needs .NET" in done.stderr


def test_the_servers_output_is_passed_on_while_it_is_checked(service, sandbox):
    script = sandbox.write("slow.py", "import sys\nprint('Downloading notes', file=sys.stderr)\n" + TELLING_SERVER)
    proposal = service.installing.propose(Request(Draft(Entry("a", sys.executable, (str(script),))), ["cursor"]))
    progress = []
    assert asyncio.run(service.installing.get_ready(proposal, on_progress=progress.append)).tools == 1
    assert any("Downloading notes" in step.stderr for step in progress)


@pytest.mark.skipif(os.name != "posix", reason="the stand-in for npx is a shell script")
def test_the_first_download_does_not_count_against_the_clients_limit(service, sandbox, script):
    download = 'test -e "$0.cache" || { echo Downloading notes >&2; sleep 2.2; touch "$0.cache"; }'
    npx = sandbox.write("bin/npx", f'#!/bin/sh\n{download}\nexec "{sys.executable}" -S "{script}"\n')
    npx.chmod(0o700)
    entry = Entry("a", str(npx), ("notes",), extra={"startup_timeout_sec": 2})
    proposal = service.installing.propose(Request(Draft(entry), ["codex"]))
    assert asyncio.run(service.installing.get_ready(proposal)).tools == 1


def test_a_remote_server_takes_each_clients_form(sandbox, host, entries, remote):
    url, clients = f"{remote.url}/keyed/mcp", ("--client", "codex", "--client", "claude-desktop")
    done = sandbox.run("install", "far", *clients, "--url", url, "--header", f"X-Api-Key: {KEY}")
    expected = Entry("far", url=url, transport="http", headers={"X-Api-Key": KEY})
    bridged = entries("claude-desktop")["far"]
    assert entries("codex")["far"] == without_bridge(host, bridged) == expected
    assert KEY not in str(bridged) + done.stdout + done.stderr
    assert "No keychain" in done.stderr

    sandbox.run("install", "far", "--from", "claude-desktop", "--client", "cursor", "--no-check")
    assert entries("cursor")["far"] == expected


def test_codex_reaches_an_sse_server_through_the_bridge(sandbox, entries):
    sandbox.run(
        "install", "far", "--client", "codex", "--client", "vscode", "--url", URL, "--transport", "sse", "--no-check"
    )
    assert "sse" in entries("codex")["far"].args
    assert entries("vscode")["far"].transport == "sse"


def test_a_refused_header_is_not_kept(service, remote):
    entry = Entry("far", url=f"{remote.url}/keyed/mcp", transport="http", headers={"X-Api-Key": "wrong-key"})
    proposal = service.installing.propose(Request(Draft(entry), ["claude-desktop"]))
    with pytest.raises(CheckFailedError, match="remote-auth"):
        asyncio.run(service.installing.get_ready(proposal))
    assert not service.host.data_dir.exists()


def test_import_shows_the_command_and_installs_every_server(sandbox, script, entries):
    text = snippet(script, a={"A_KEY": "<YOUR_KEY>"}, b={"WORD": "your-word"})
    refused = sandbox.run("import", "-", "--client", "cursor", stdin=text, expect=2)
    assert "A_KEY" in refused.stderr and "<YOUR_KEY>" in refused.stderr

    done = sandbox.run("import", "-", "--client", "cursor", "--env", "A_KEY=hush-hush", "--set", "WORD=w", stdin=text)
    assert str(script) in done.stderr and "hush-hush" not in done.stderr
    assert {name: entry.env for name, entry in entries("cursor").items()} == {
        "a": {"A_KEY": "hush-hush"},
        "b": {"WORD": "w"},
    }


def test_import_writes_nothing_when_one_of_several_fails(sandbox, script, entries):
    sandbox.run("import", "-", "--client", "cursor", stdin=snippet(script, a={}, b={"WORD": "crash"}), expect=1)
    assert entries("cursor") == {}


def test_name_and_pick_choose_among_several(sandbox, script, entries):
    file = sandbox.write("README.md", f"Use:\n```json\n{snippet(script, a={}, b={'WORD': 'w'})}\n```\n")
    options = ("import", file, "--client", "zed", "--no-check")
    assert "--pick" in sandbox.run(*options, "--name", "c", expect=2).stderr
    sandbox.run(*options, "--name", "a")
    sandbox.run(*options, "--name", "c", "--pick", "2")
    assert {name: entry.env for name, entry in entries("zed").items()} == {"a": {}, "c": {"WORD": "w"}}


def test_a_variable_needs_a_value_only_where_the_client_cannot_fill_it(sandbox, script, entries):
    text, options = snippet(script, a={"WORD": "${MY_WORD}"}), ("import", "-", "--no-check", "--client")
    sandbox.run(*options, "cursor", stdin=text)
    assert entries("cursor")["a"].env == {"WORD": "${env:MY_WORD}"}
    assert "cannot fill in ${MY_WORD}" in sandbox.run(*options, "claude-desktop", stdin=text, expect=2).stderr
    sandbox.run(*options, "claude-desktop", "--env-file", sandbox.write(".env", "MY_WORD=w\n"), stdin=text)
    assert entries("claude-desktop")["a"].env == {"WORD": "w"}


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(
    ("source", "answer", "installed"), [("file", "y", True), ("file", "n", False), ("pipe", "y", True)]
)
def test_on_a_terminal_import_asks_before_anything_runs(sandbox, entries, source, answer, installed):
    script = sandbox.write("server.py", f"open({str(sandbox.home / 'ran')!r}, 'w')\n" + TELLING_SERVER)
    file = sandbox.write("snippet.json", snippet(script, a={"WORD": "<a word>"}))
    keyboard, terminal = os.openpty()
    os.write(keyboard, f"typed\n{answer}\n".encode())
    with file.open() as piped:
        command = (own_program("mcptray"), "import", file if source == "file" else "-", "--client", "cursor")
        stdin = terminal if source == "file" else piped
        process = sandbox.start(*command, stdin=stdin, stderr=terminal, stdout=subprocess.DEVNULL)
    os.close(terminal)
    with open(keyboard, "rb", buffering=0) as screen, pytest.raises(OSError):
        while True:
            assert screen.read(4096)
    assert (process.wait() == 0) == (sandbox.home / "ran").exists() == installed
    assert [entry.env for entry in entries("cursor").values()] == [{"WORD": "typed"}] * installed


def test_a_bundled_server_names_the_relay(sandbox, entries):
    assert "Tools:" in sandbox.run("install", "system", "--client", "cursor").stderr
    assert relay_invocation(entries("cursor")["system"]).is_bundled


def propose_copy(service, name, client, **options):
    (target,) = service.installing.propose(Request(service.installing.draft_named(name), [client], **options)).targets
    return target


def test_a_launcher_copied_into_a_project_gets_its_portable_name_back(sandbox, service):
    resolved = {"command": "/opt/node/bin/npx", "args": ["a"], "env": {"PATH": "/opt/node/bin:/usr/bin", "A": "1"}}
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"a": resolved}})
    target = propose_copy(service, "a", "vscode", project=sandbox.write("work/README", "").parent)
    assert (target.entry, target.plan.warnings) == (Entry("a", "npx", ("a",), {"A": "1"}), ())


def test_a_header_variable_that_would_not_reach_the_bridge_is_pointed_out(sandbox, service):
    server = {"url": URL, "headers": {"Authorization": "Bearer ${env:TOKEN}"}}
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"a": server}})
    target = propose_copy(service, "a", "claude-desktop")
    assert "does not fill in ${TOKEN}" in target.plan.warnings[0] and "Bearer ${TOKEN}" in target.shown


def test_a_server_that_wants_a_sign_in_is_installed_and_each_client_is_told(service, remote):
    entry = Entry("far", url=f"{remote.url}/oauth/mcp", transport="http")
    proposal = service.installing.propose(Request(Draft(entry), ["claude-desktop", "cursor"]))
    ready = asyncio.run(service.installing.get_ready(proposal))
    assert [["sign in" in warning for warning in plan.warnings] for plan in ready.plans] == [[True], [True]]

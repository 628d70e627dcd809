"""The real Codex behind the relay."""

import subprocess

import pytest

from mcptray.system.programs import own_program
from tests.support.codex import codex_session
from tests.support.managing import stored, wait_for_report
from tests.support.supervising import App, kill, wait_until_gone
from tests.support.tools import PATH_WITH_NODE, node_program, python_program
from tests.support.waiting import wait_until

pytestmark = pytest.mark.interop


def caller(ask):
    thread = ask("thread/start", ephemeral=True)["thread"]["id"]

    def call(server, tool, **arguments):
        result = ask("mcpServer/tool/call", threadId=thread, server=server, tool=tool, arguments=arguments)
        assert not result.get("isError"), result
        return result["content"]

    return call


def test_it_keeps_its_tools_through_kills_of_the_server_and_the_supervisor(sandbox):
    sandbox.run("install", "system", "--client", "codex", "--no-check")
    supervisor = sandbox.start(own_program("mcptray"), "supervise")
    with App(sandbox) as observer:
        first = observer.wait_for().pid
        with codex_session(sandbox) as ask:
            call = caller(ask)
            assert call("system", "get_current_time")
            assert "codex" in observer.status().clients
            kill(first)
            second = observer.wait_for(where=lambda status: status.restarts == 1).pid
            assert call("system", "get_current_time")
            supervisor.kill()
            wait_until_gone(second)
            assert call("system", "get_current_time")
    wait_until(lambda: sandbox.run("logs", "system").stdout.count("codex:traffic  tools/call get_current_time") == 3)


def test_its_copy_of_a_node_server_is_shown_with_its_owner_and_recorded(sandbox, service):
    for name in ("plain", "recorded"):
        command = (node_program("mcp-server-memory"), name)
        sandbox.run("install", name, "--client", "codex", "--no-check", "--", *command)
    sandbox.run("record", "recorded", "--client", "codex")
    with codex_session(sandbox) as ask:
        call = caller(ask)
        assert call("plain", "read_graph") == call("recorded", "read_graph")
        copies = service.supervision.copies()
        assert {(copy.server, copy.owner) for copy in copies} == {("plain", "Codex"), ("recorded", "Codex")}
        assert all(copy.memory_bytes > 20_000_000 for copy in copies)
    wait_until(lambda: not service.supervision.copies())
    shown = sandbox.run("logs", "recorded").stdout
    assert "codex:traffic  tools/call read_graph" in shown and "codex:stderr  Knowledge Graph" in shown


def test_it_lists_managed_servers_with_no_process_and_keeps_their_tools_through_a_kill(sandbox):
    subprocess.run(["git", "init", "-q", sandbox.home / "repo"], env=sandbox.env, check=True)
    servers = {
        "memory": (node_program("mcp-server-memory"), "read_graph", {}),
        "everything": (node_program("mcp-server-everything"), "echo", {"message": "你好"}),
        "git": (python_program("mcp-server-git"), "git_status", {"repo_path": str(sandbox.home / "repo")}),
    }
    for name, (program, _, _) in servers.items():
        sandbox.run("install", name, "--client", "codex", "--manage", "--", program, env={"PATH": PATH_WITH_NODE})
    with codex_session(sandbox) as ask:
        call = caller(ask)
        wait_until(lambda: sum(report["tools"] > 0 for report in stored(sandbox, "run/sessions")) == len(servers))
        assert {(report["state"], report["pid"]) for report in stored(sandbox, "run/sessions")} == {("idle", 0)}
        for name, (_, tool, arguments) in servers.items():
            first = call(name, tool, **arguments)
            pid = wait_for_report(sandbox, name=name, state="running")["pid"]
            kill(pid)
            wait_until(lambda pid=pid: all(report["pid"] != pid for report in stored(sandbox, "run/sessions")))
            assert first[0] in call(name, tool, **arguments)
            wait_for_report(sandbox, name=name, restarts=1)

"""The supervisor, with real child processes."""

import asyncio
import os
import signal
import sys
import threading
import time
from dataclasses import replace

import pytest

from mcptray.common.bundled.instances import Instances
from mcptray.common.errors import McptrayError, NotFoundError
from mcptray.model import ConfigFile, Entry, Installed
from mcptray.supervisor.health import finishes_within
from tests.support.sandbox import Sandbox
from tests.support.supervising import (
    BRISK,
    STAND_IN,
    App,
    app_fixture,  # noqa: F401
    connect,
    is_alive,
    kill,
    logged,
    posix_only,
    set_up,
    start_supervise,
    wait_until_gone,
)
from tests.support.waiting import wait_until


def others_server(sandbox, name):
    script = STAND_IN / "mcptray_servers" / "__main__.py"
    env = {"PYTHONPATH": sandbox.env["PYTHONPATH"]}
    entry = Entry(name, sys.executable, (str(script), "--data", str(sandbox.data_dir)), env)
    return Installed(ConfigFile("codex", sandbox.home / ".codex" / "config.toml"), entry)


def test_system_starts_by_itself_and_is_measured_with_its_whole_tree(sandbox, app):
    assert app.open()
    alone = app.wait_for(where=lambda status: len(status.latency_ms) >= 2)
    assert (alone.kind, alone.tools, alone.restarts, alone.is_test_copy) == ("system", 1, 0, False)
    assert len(alone.latency_ms) == len(alone.cpu_percent) == len(alone.memory_bytes)
    child = connect(sandbox).data("spawn")["child"]
    app.wait_for(where=lambda status: status.memory_bytes[-1] > alone.memory_bytes[-1] + 50_000_000)
    app.close()
    assert not is_alive(alone.pid) and not is_alive(child)


def test_a_crash_is_followed_by_a_restart_and_takes_the_grandchildren_along(sandbox, app):
    app.open()
    client = connect(sandbox)
    facts = client.data("spawn")
    client.data("say", text="out of cheese")
    client.send("tools/call", name="crash", arguments={})
    status = app.wait_for(where=lambda status: status.restarts == 1)
    assert status.pid != facts["pid"] and not is_alive(facts["child"])
    assert (status.reason, status.last_stderr) == ("It exited with code 9.", ("out of cheese",))
    wait_until(lambda: "It exited with code 9. Restarting" in logged(sandbox))


def test_a_crash_loop_ends_in_failed_and_new_settings_end_that(sandbox, app):
    set_up(sandbox, "shop", "mysql", password="correct horse", fail="correct horse was refused")
    app.open()
    status = app.wait_for("shop", "failed")
    assert (status.pid, status.restarts, status.reason) == (None, 3, "It exited with code 1.")
    assert status.last_stderr == ("*** was refused",)
    set_up(sandbox, "shop", "mysql", problem="the database is down")
    app.wait_for("shop", where=lambda status: status.health_problem == "the database is down")


@posix_only
def test_a_frozen_server_turns_unhealthy_and_is_replaced(sandbox, app):
    app.supervision.policy = replace(BRISK, check_deadline=0.5, most_crashes=1000)
    app.open()
    frozen = app.wait_for().pid
    os.kill(frozen, signal.SIGSTOP)
    assert "did not answer" in app.wait_for(where=lambda status: status.pid != frozen).reason
    assert not is_alive(frozen)
    wait_until(lambda: "It does not answer its health check." in logged(sandbox))


def test_a_server_that_never_answers_is_given_up_on(sandbox, app):
    sandbox.write("mcptray data/hold", "")
    app.supervision.policy = replace(BRISK, start_deadline=0.1, most_failed_starts=1)
    app.open()
    assert app.wait_for(state="failed").reason == "It did not answer for 0.1 seconds."


def test_a_sleep_of_the_computer_does_not_use_up_a_deadline():
    async def wake_up():
        loop = asyncio.get_running_loop()
        reply = loop.create_future()
        waiting = asyncio.create_task(finishes_within(reply, 600))
        await asyncio.sleep(0)
        loop.time = lambda: time.monotonic() + 8 * 3600
        await asyncio.sleep(0.05)
        reply.set_result(None)
        return await waiting

    assert asyncio.run(wake_up())


def test_instances_are_picked_up_changed_and_removed(sandbox, app):
    app.open()
    heard = threading.Event()
    app.wait_for()
    app.stop("system")
    app.supervision.subscribe(heard.set)
    set_up(sandbox, "笔记 notes", tools=["a"])
    assert heard.wait(60)
    first = app.wait_for("笔记 notes")
    set_up(sandbox, "笔记 notes", tools=["a"])
    assert app.status("笔记 notes").pid == first.pid
    set_up(sandbox, "笔记 notes", tools=["a", "b"])
    second = app.wait_for("笔记 notes", where=lambda status: status.tools == 2)
    Instances(sandbox.data_dir).remove("笔记 notes")
    assert app.status("笔记 notes") is None
    wait_until_gone(first.pid, second.pid)


def test_a_stopped_server_is_not_started_by_new_settings(sandbox, app):
    set_up(sandbox, "notes")
    app.open()
    pid = app.wait_for("notes").pid
    assert app.stop("notes").pid is None and not is_alive(pid)
    set_up(sandbox, "notes", tools=[])
    assert app.status("notes").state == "stopped"


def test_commands_in_quick_succession_leave_one_process(sandbox, app):
    async def hurry():
        actions = [app.supervision.restart, app.supervision.stop, app.supervision.start] * 5
        tasks = []
        for pause, action in enumerate(actions):
            tasks.append(asyncio.create_task(action("system")))
            await asyncio.sleep(pause / 500)
        await asyncio.gather(*tasks)

    app.open()
    asyncio.run_coroutine_threadsafe(hurry(), app.loop).result()
    pid = app.wait_for().pid
    assert connect(sandbox).data("who")["pid"] == pid


def test_there_is_one_supervisor_for_a_data_folder_and_others_use_it(sandbox, app, tmp_path):
    raised = threading.Event()
    assert app.open(raised.set)
    with App(sandbox) as second, App(Sandbox(tmp_path / "other home")) as stranger:
        assert not second.open()
        assert second.raise_running() and raised.is_set()
        assert second.restart("system").pid == app.status().pid
        assert second.stop("system").state == app.status().state == "stopped"
        with pytest.raises(NotFoundError, match="These are: system"):
            second.start("nothing")
        with pytest.raises(NotFoundError, match="has not been set up"):
            second.start("mysql")
        assert not stranger.is_running() and not stranger.raise_running()
        with pytest.raises(McptrayError, match="not running"):
            stranger.stop("system")


def test_a_window_follows_a_supervisor_without_one_and_takes_over(sandbox, app):
    headless = start_supervise(sandbox)
    app.wait_for()
    raised, changed = threading.Event(), threading.Event()
    app.supervision.subscribe(changed.set)
    assert not app.open(raised.set)
    assert changed.wait(60)
    assert not app.raise_running()
    with App(sandbox) as second_launch:
        assert not second_launch.open(lambda: None)
        assert second_launch.raise_running()
    assert raised.wait(60)
    kill(headless.pid)
    wait_until(lambda: app.supervision.is_supervisor)
    app.wait_for()


def test_any_server_runs_as_a_test_copy_also_from_another_process(sandbox, app):
    app.open()
    with App(sandbox) as window:
        copy = window.run_test_copy(others_server(sandbox, "github"))
        assert (copy.name, copy.state, copy.tools, copy.is_test_copy) == ("github", "running", 1, True)
        assert window.run_test_copy(others_server(sandbox, "system")).name == "system-test"
        assert not app.status("system").is_test_copy
        window.stop("github")
    assert not is_alive(copy.pid)


def test_a_test_copy_that_floods_its_output_says_so(sandbox, app):
    app.supervision.policy = replace(BRISK, most_failed_starts=1)
    app.open()
    flood = Entry("github", sys.executable, ("-c", "while True: print('x' * 1_000_000)"))
    assert "floods" in app.run_test_copy(replace(others_server(sandbox, "github"), entry=flood)).reason


def test_a_test_copy_that_cannot_run_says_why(sandbox, app):
    app.open()
    installed = others_server(sandbox, "github")
    status = app.run_test_copy(replace(installed, entry=Entry("github", "no-such-program")))
    assert status.state == "failed" and "could not be started" in status.reason
    with pytest.raises(McptrayError, match="remote server"):
        app.run_test_copy(replace(installed, entry=Entry("web", url="http://127.0.0.1:9/mcp", transport="http")))

"""What the shared wrapper does around any tool, shown with tools that misbehave."""

import asyncio
import logging
import os
import signal
import subprocess
import sys
import threading
from typing import Any

import pytest
from mcp import Client

from mcptray_servers.calls import MOST_THREADS, current_call
from mcptray_servers.results import text_of
from mcptray_servers.server import LARGEST_REPLY, ToolServer


@pytest.fixture
def server():
    return ToolServer("test", "", secrets=["hunter2-known"])


@pytest.fixture
def audit_lines(caplog):
    caplog.set_level(logging.INFO, "mcptray")
    return lambda: [message for message in caplog.messages if message.startswith("tool=")]


def call(server, tool, /, **arguments):
    async def through_a_client():
        async with Client(server) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(through_a_client())


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (PermissionError(13, "Permission denied", os.fsdecode(b"caf\xc3\xa9")), "for 'café': Permission denied"),
        (ValueError("an internal detail"), "unexpectedly (ValueError)"),
        (RecursionError(), "unexpectedly (RecursionError)"),
    ],
)
def test_any_failure_is_an_error_result(server, error, said):
    @server.offer("Fail")
    def fail() -> dict[str, Any]:
        raise error

    result = call(server, "fail")
    assert result.is_error
    assert said in text_of(result)


def test_wrong_arguments_and_names_are_explained(server):
    @server.offer("Add")
    def add(number: int) -> dict[str, Any]:
        return {}

    assert text_of(call(server, "add", number="many")).startswith("Invalid arguments. number: ")
    assert text_of(call(server, "subtract")) == "There is no tool 'subtract'. The tools are: add."


def test_a_reply_is_cleaned_and_capped(server):
    @server.offer("Repeat")
    def repeat(times: int) -> dict[str, Any]:
        return {"names": ["\udcff" * times]}

    assert call(server, "repeat", times=1).structured_content == {"names": ["\ufffd"]}
    assert "Ask for less" in text_of(call(server, "repeat", times=LARGEST_REPLY // 3))


def test_a_stuck_tool_is_left_behind_at_its_deadline(server):
    release = threading.Event()

    @server.offer("Stuck", seconds=0.05)
    def stuck() -> dict[str, Any]:
        return {"released": release.wait(120)}

    assert "time limit of 0.05 s" in text_of(call(server, "stuck"))
    release.set()


def test_cancelling_stops_the_work_and_too_many_calls_are_refused(server, audit_lines):
    started, stopped = threading.Semaphore(0), threading.Semaphore(0)

    @server.offer("Wait")
    def wait() -> dict[str, Any]:
        stop = threading.Event()
        with current_call().stoppable(stop.set):
            started.release()
            if stop.wait(120):
                stopped.release()
        return {}

    async def flood_then_cancel():
        calls = [asyncio.create_task(server.call_tool("wait", {})) for _ in range(MOST_THREADS + 1)]
        assert "already running" in text_of(await calls[-1])
        running = [one for one in calls if not one.done()]
        assert all(started.acquire(timeout=60) for _ in running)
        for one in running:
            one.cancel()
        await asyncio.wait(running)
        return len(running)

    count = asyncio.run(flood_then_cancel())
    assert all(stopped.acquire(timeout=60) for _ in range(count))
    assert sum("outcome=cancelled" in line for line in audit_lines()) == count > 0


ENDED_WHILE_STOPPING = """
import asyncio, os, signal, time
from mcptray_servers import calls

def stop():
    while signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        time.sleep(0.01)
    time.sleep(0.1)
    print("stopped", flush=True)

async def cancel_a_call():
    async with calls.limited(60) as call:
        with call.stoppable(stop):
            call.abandon()

calls._SECONDS_TO_STOP = 60
calls.stop_calls_on_signals()
asyncio.run(cancel_a_call())
os.kill(os.getpid(), signal.SIGTERM)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to handle")
def test_a_signal_waits_for_the_query_of_a_cancelled_call_to_be_stopped(sandbox):
    process = sandbox.start(sys.executable, "-c", ENDED_WHILE_STOPPING, stdout=subprocess.PIPE)
    assert (process.communicate()[0], process.returncode) == (b"stopped\n", -signal.SIGTERM)


def test_the_audit_line_is_one_short_line_without_secrets(server, audit_lines):
    @server.offer("Query")
    def query(sql: str) -> dict[str, Any]:
        return {"rows": [[1], [2]]}

    cut_secret = "x " * 97 + "hunter2-known" + "y" * 100_000
    call(server, "query", sql=cut_secret, api_key="abc", note="a\nb\x1b[2J\u2028", deep=[[[[[[1]]]]]])
    call(server, "no\nsuch hunter2-known")
    succeeded, failed = audit_lines()
    assert succeeded.startswith('tool=query args={"sql": "x x')
    assert " rows=2 ms=" in succeeded
    assert succeeded.endswith(" outcome=ok")
    assert "outcome=error reason=" in failed
    for line in (succeeded, failed):
        assert line.isprintable()
        assert len(line) < 1000
        assert "hunt" not in line
        assert "abc" not in line

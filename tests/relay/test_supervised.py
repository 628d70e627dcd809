"""Real SDK servers behind real relays, under a real `mcptray supervise`."""

import collections
import contextlib
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.rpc import LEGACY, MODERN, text_of
from tests.support.supervising import (
    App,
    connect,
    is_alive,
    kill,
    posix_only,
    set_up,
    start_supervise,
    started_in,
    use_servers,
    wait_until_gone,
)
from tests.support.waiting import wait_until

KILLS = int(os.environ.get("MCPTRAY_TEST_KILLS", "6"))


@pytest.fixture
def observer(sandbox):
    with App(use_servers(sandbox, real=True)) as observer:
        yield observer


def test_two_clients_share_one_process_and_go_on_through_kills_of_the_server_and_the_supervisor(sandbox, observer):
    supervisor = start_supervise(sandbox)
    first = observer.wait_for()
    clients = [connect(sandbox, client="cursor", era=LEGACY), connect(sandbox, client="codex", era=MODERN)]

    def all_have_their_tools():
        return all(len(client.tools()) == first.tools and client.data("get_current_time") for client in clients)

    assert all_have_their_tools()
    observer.wait_for(where=lambda status: status.clients == ("codex", "cursor"))
    assert not any(psutil.Process(client.process.pid).children() for client in clients) or os.name == "nt"

    kill(first.pid)
    assert all_have_their_tools()
    second = observer.wait_for(where=lambda status: status.restarts == 1)

    supervisor.kill()
    wait_until_gone(second.pid)
    assert all_have_their_tools()


def command_of(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.cmdline()
    return []


class Load:
    """A client that appends numbered lines to three files at a time, until it is told to stop."""

    def __init__(self, sandbox, era, stop):
        self.client = connect(sandbox, "files", era=era)
        self.succeeded, self.failed = [], []
        self.progressed = threading.Event()
        self.journals = [sandbox.write(f"notes/{era}-{number}.txt", "") for number in range(3)]
        self._era, self._stop = era, stop

    def run(self):
        while not self._stop.is_set():
            first = len(self.succeeded) + len(self.failed)
            lines = [f"{self._era}-{number}" for number in range(first, first + 3)]
            calls = [
                {"path": str(path), "content": f"{line}\n"} for path, line in zip(self.journals, lines, strict=True)
            ]
            requests = [self.client.send("tools/call", name="append_file", arguments=call) for call in calls]
            for line, request in zip(lines, requests, strict=True):
                reply = self.client.reply_to(request)
                if "result" in reply:
                    assert not reply["result"].get("isError"), text_of(reply["result"])
                    self.progressed.set()
                (self.succeeded if "result" in reply else self.failed).append(line)
        assert self.client._replies == {}, "a request was answered twice"


@posix_only
@pytest.mark.timeout(180 + 20 * KILLS)
def test_kills_under_load_leave_no_request_unanswered_or_run_twice_and_no_process_behind(sandbox, observer):
    set_up(sandbox, "files", root=[str(sandbox.write("notes/README", "").parent)], write=True)
    supervisor = start_supervise(sandbox)
    observer.wait_for("files")
    observer.stop("system")
    chance, stop, seen = random.Random(2026), threading.Event(), set()
    loads = [Load(sandbox, era, stop) for era in (LEGACY, MODERN)]

    def servers():
        owners = [psutil.Process(process.pid) for process in (supervisor, *(load.client.process for load in loads))]
        children = [child for owner in owners for child in owner.children()]
        seen.update(children)
        return [child for child in children if "files" in command_of(child)]

    def wait_for_progress():
        for load, future in zip(loads, running, strict=True):
            load.progressed.clear()
            while not load.progressed.wait(0.1):
                assert not future.done(), future.result()

    with ThreadPoolExecutor() as pool:
        running = [pool.submit(load.run) for load in loads]
        try:
            for number in range(KILLS):
                # Most kills fall on a server that is at work, and the others on one that is starting or taking over.
                if chance.random() < 0.7:
                    wait_for_progress()
                time.sleep(chance.uniform(0, 0.3))
                victims = wait_until(servers)
                if number % 4 == 2:
                    supervisor.kill()
                    supervisor.wait()
                    time.sleep(chance.uniform(0, 0.5))
                    supervisor = start_supervise(sandbox)
                else:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        chance.choice(victims).kill()
        finally:
            stop.set()
        for future in running:
            future.result()

    written = collections.Counter(line for load in loads for path in load.journals for line in path.read_text().split())
    assert max(written.values()) == 1
    assert all(line in written for load in loads for line in load.succeeded)
    assert any(load.failed for load in loads)
    assert all(load.client.tools() for load in loads)
    print(f"{KILLS} kills, {len(written)} calls run, {sum(len(load.failed) for load in loads)} errors")

    servers()
    for process in (supervisor, *(load.client.process for load in loads)):
        process.kill()
    wait_until(lambda: not started_in(sandbox), "every process of the sandbox to end")
    wait_until(lambda: not any(process.is_running() and is_alive(process.pid) for process in seen), "the guards to end")

"""Clients of one shared process, on its real socket."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import threading
from typing import Any

import pytest

from mcptray.common.endpoint import Endpoint
from mcptray_servers import queueing as turns
from mcptray_servers import transports as sharing
from mcptray_servers.calls import MOST_THREADS, current_call
from mcptray_servers.server import ToolServer
from tests.support.rpc import MODERN_META, SERVERS, Session
from tests.support.supervising import RELAY
from tests.support.waiting import wait_until


class Client:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    def send(self, method, request_id=None, **params):
        identity = {} if request_id is None else {"id": request_id}
        message = {"jsonrpc": "2.0", **identity, "method": method, "params": params | {"_meta": MODERN_META}}
        self.writer.write(json.dumps(message).encode() + b"\n")

    def call(self, tool, number):
        self.send("tools/call", number, name=tool, arguments={"number": number})

    async def reply(self):
        return json.loads(await self.reader.readline())


@pytest.fixture
def with_clients(sandbox, monkeypatch):
    """Runs `scenario(first, second, started, release)` against a shared server."""
    server, started, release = ToolServer("test", ""), [], threading.Event()

    @server.offer("Slow", seconds=120)
    def slow(number: int) -> dict[str, Any]:
        started.append(number)
        while not release.wait(0.05):
            current_call().check()
        return {}

    @server.offer("Large")
    def large(number: int) -> dict[str, Any]:
        started.append(number)
        return {"text": "x" * 1_000_000}

    @server.offer("Quick")
    def quick(number: int) -> dict[str, Any]:
        return {"number": number}

    async def run(scenario):
        ended = asyncio.Event()
        monkeypatch.setattr(sharing, "_take_over_standard_streams", lambda: ended)
        serving = asyncio.create_task(sharing.serve_shared(server, sandbox.data_dir, "test"))
        endpoint, clients = Endpoint.of_server(sandbox.data_dir, "test"), []
        try:
            async with asyncio.timeout(120):
                while len(clients) < 2:
                    await asyncio.sleep(0.01)
                    with contextlib.suppress(OSError):
                        sock = await asyncio.to_thread(endpoint.connect)
                        clients.append(Client(*await asyncio.open_connection(sock=sock, limit=2_500_000)))
                await scenario(*clients, started, release)
        finally:
            release.set()
            for client in clients:
                client.writer.transport.abort()
            ended.set()
            await serving

    return lambda scenario: asyncio.run(run(scenario))


def test_a_flood_of_calls_waits_its_turn_and_delays_nobody_else(with_clients):
    async def scenario(greedy, other, started, release):
        numbers = range(MOST_THREADS + 10)
        for number in numbers:
            greedy.call("slow", number)
        greedy.send("notifications/cancelled", requestId=numbers[-1])
        greedy.send("tools/list", "list")
        assert (await greedy.reply())["id"] == "list"
        other.call("quick", 1)
        assert (await other.reply())["result"]["structuredContent"] == {"number": 1}
        assert len(started) <= turns.MOST_RUNNING
        release.set()
        replies = [await greedy.reply() for _ in numbers[:-1]]
        assert not any(reply["result"].get("isError") for reply in replies)
        assert sorted(started) == sorted(reply["id"] for reply in replies) == list(numbers[:-1])

    with_clients(scenario)


def test_no_replies_pile_up_for_a_client_that_does_not_read(with_clients):
    async def scenario(deaf, other, started, _):
        deaf.writer.transport.pause_reading()
        for number in range(60):
            deaf.call("large", number)
            other.call("quick", number)
            await other.reply()
        # A few more fit into the socket's own buffers.
        assert len(started) < 2 * turns.MOST_RUNNING
        deaf.writer.transport.resume_reading()
        assert sorted([(await deaf.reply())["id"] for _ in range(60)]) == list(range(60))

    with_clients(scenario)


def test_past_the_queues_length_a_request_is_refused_and_a_cancelled_call_frees_its_place(with_clients, monkeypatch):
    monkeypatch.setattr(turns, "MOST_WAITING", 1)

    async def scenario(client, *_):
        for number in range(turns.MOST_RUNNING):
            client.call("slow", number)
        client.call("quick", 100)
        client.call("quick", 101)
        refused = await client.reply()
        assert refused["id"] == 101 and "was not run" in refused["error"]["message"]
        client.send("notifications/cancelled", requestId=0)
        assert (await client.reply())["id"] == 100

    with_clients(scenario)


def test_the_shared_process_serves_on_while_nobody_reads_its_log(sandbox):
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = sandbox.start(*SERVERS, "--data", sandbox.data_dir, "--instance", "system", "--shared", **pipes)
    endpoint = Endpoint.of_server(sandbox.data_dir, "system")
    wait_until(lambda: os.path.exists(endpoint.path))

    async def fill_the_pipe():
        client = Client(*await endpoint.open())
        async with asyncio.timeout(120):
            for number in range(400):
                client.call("no such tool " * 20, number)
                assert (await client.reply())["id"] == number
        client.writer.close()

    asyncio.run(fill_the_pipe())
    assert process.communicate()[1].count(b"outcome=error") == 400


@pytest.mark.parametrize("how", ["stop", "restart", "quit"])
def test_a_call_that_is_cut_off_says_that_it_may_have_taken_effect(sandbox, how):
    script = sandbox.write("pay.py", "import time; open('ledger', 'w').close(); time.sleep(120)")
    command = json.dumps([sys.executable, str(script)])
    manifest = sandbox.write("tools.toml", f'version = 1\n[tools.pay]\ndescription = "d"\ncommand = {command}\n')
    sandbox.run("setup", "scripts", "--set", f"manifest={manifest}")
    supervisor = sandbox.start(sys.executable, "-m", "mcptray", "supervise")
    wait_until(lambda: os.path.exists(Endpoint.of_supervisor(sandbox.data_dir).path))
    sandbox.run("start", "scripts")
    wait_until(lambda: os.path.exists(Endpoint.of_server(sandbox.data_dir, "scripts").path))
    client = Session(sandbox, *RELAY, "--data", sandbox.data_dir, "--client", "codex", "--server", "scripts")
    request = client.send("tools/call", name="pay", arguments={})
    wait_until((sandbox.home / "ledger").exists)
    if how == "quit":
        supervisor.terminate()
    else:
        sandbox.run(how, "scripts")
    assert "may have taken effect" in client.reply_to(request)["error"]["message"]

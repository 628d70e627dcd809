"""The bridge's session against real servers on loopback, in this process."""

import asyncio
import contextlib
import itertools
import socket

import httpx2
import mcp
import pytest

from mcptray.bridge.session import BridgeSession
from mcptray.model import Entry
from mcptray.remote.server import Remote
from tests.support.remote_servers import KEY, MODERN
from tests.support.waiting import wait_until

pytestmark = pytest.mark.anyio

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
META = {"io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {}}


class Client:
    def __init__(self, remote, modern):
        self.received, self.reports = [], []
        self.session = BridgeSession(remote, self._receive, self.reports.append)
        self._meta = META if modern else {}
        self._ids = itertools.count(1)

    async def _receive(self, message):
        self.received.append(message)

    async def ask(self, method, meta=None, **params):
        number = next(self._ids)
        if meta := self._meta | (meta or {}):
            params["_meta"] = meta
        await self.session.handle({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        return next((message for message in self.received if message.get("id") == number), None)

    async def tell(self, method, **params):
        await self.session.handle({"jsonrpc": "2.0", "method": method, "params": params})

    async def open(self):
        if self._meta:
            return await self.ask("server/discover")
        reply = await self.ask("initialize", **HELLO)
        await self.tell("notifications/initialized")
        return reply

    async def echo(self, text, **arguments):
        reply = await self.ask("tools/call", name="echo", arguments={"text": text, **arguments})
        return reply["result"]["content"][0]["text"]


async def browser(url):
    async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as client:
        await client.get(url)


@pytest.fixture
def connect(host, servers):
    @contextlib.asynccontextmanager
    async def connect(path, *, transport="http", headers=None, modern=False, sign_in=True, base=servers.url):
        entry = Entry("far", url=base + path, transport=transport, headers=headers or {})
        client = Client(Remote(host, entry, sign_in=sign_in, open_url=browser), modern)
        yield client
        await client.session.close()

    return connect


@pytest.mark.parametrize(
    ("path", "transport", "modern"),
    [
        ("/mcp", "http", False),
        ("/mcp", "http", True),
        ("/legacy/mcp", "http", False),
        ("/modern/mcp", "http", True),
        ("/modern/mcp", "http", False),
        ("/sse", "sse", False),
        ("/sse", "http", False),
    ],
)
async def test_tools_are_listed_and_called(connect, path, transport, modern):
    async with connect(path, transport=transport, modern=modern) as client:
        assert (await client.open())["result"]["instructions"] == "Be brief."
        listed = await client.ask("tools/list")
        assert [tool["name"] for tool in listed["result"]["tools"]] == ["echo", "regional", "slow"]
        assert await client.echo("你好") == "你好"
        mirrored = await client.ask("tools/call", name="regional", arguments={"region": "北京"})
        assert mirrored["result"]["content"][0]["text"] == "北京"
        assert client.reports == []


async def test_a_client_that_tries_the_new_era_first_falls_back(connect):
    async with connect("/legacy/mcp") as client:
        assert "error" in await client.ask("server/discover", META)
        await client.open()
        assert await client.echo("old") == "old"


async def test_an_old_client_can_ping_a_server_that_has_no_ping(connect):
    async with connect("/modern/mcp") as client:
        opened = (await client.open())["result"]
        assert (opened["protocolVersion"], opened["serverInfo"]["name"]) == ("2025-11-25", "far away")
        assert (await client.ask("ping"))["result"] == {}


async def test_the_negotiated_version_is_sent_and_the_session_is_ended(connect, servers):
    async with connect("/mcp") as client:
        await client.open()
        await client.echo("x")
    versions = [headers.get("mcp-protocol-version") for method, _, headers in servers.requests if method == "POST"]
    assert versions == [None, "2025-11-25", "2025-11-25"]
    assert "DELETE" in [method for method, _, _ in servers.requests]


async def test_a_result_past_the_sdks_default_limit_arrives(connect):
    async with connect("/mcp") as client:
        await client.open()
        assert len(await client.echo("ab", times=1_000_000)) == 2_000_000


@pytest.mark.parametrize(("path", "modern"), [("/mcp", False), ("/mcp", True), ("/modern/mcp", False)])
async def test_progress_arrives_and_a_cancellation_reaches_the_tool(connect, servers, path, modern):
    async with connect(path, modern=modern) as client:
        await client.open()
        call = asyncio.create_task(client.ask("tools/call", {"progressToken": "p"}, name="slow", arguments={}))
        await asyncio.to_thread(wait_until, lambda: client.received[-1].get("method") == "notifications/progress")
        await client.tell("notifications/cancelled", requestId=2)
        assert await call is None
        await asyncio.to_thread(wait_until, lambda: servers.calls == ["cancelled"])


async def test_a_forgotten_session_is_opened_again_and_the_call_runs_once(connect, servers):
    async with connect("/mcp") as client:
        await client.open()
        await client.echo("before")
        servers.forgotten_sessions.add(servers.requests[-1][2]["mcp-session-id"])
        assert await client.echo("after") == "after"
        assert servers.calls == ["before", "after"]
        assert [message["id"] for message in client.received] == [1, 2, 3]


async def test_a_refused_message_fails_that_call_and_the_next_reconnects(connect, servers):
    async with connect("/sse", transport="sse") as client:
        await client.open()
        await client.echo("before")
        servers.refuse_messages = True
        assert "HTTP 503" in (await client.ask("tools/list"))["error"]["message"]
        servers.refuse_messages = False
        assert await client.echo("back") == "back"


@pytest.mark.parametrize("transport", ["http", "sse"])
async def test_a_server_that_is_down_is_named(connect, transport):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        async with connect("/mcp", transport=transport, base=f"http://{address}") as client:
            assert f"{address} cannot be reached" in (await client.open())["error"]["message"]


@pytest.mark.parametrize(
    ("path", "headers", "explanation"),
    [
        ("/nowhere", {}, "HTTP 404"),
        ("/keyed/mcp", {"Authorization": "Bearer wrong-value"}, "refused the credentials (HTTP 401)"),
        ("/keyed/mcp", {"X-Api-Key": "wrong-value"}, "wants credentials"),
    ],
)
async def test_a_refusal_is_explained(connect, path, headers, explanation):
    async with connect(path, headers=headers) as client:
        message = (await client.open())["error"]["message"]
    assert explanation in message
    assert "wrong-value" not in message


async def test_headers_are_sent_and_no_token_store_is_made(connect, host):
    async with connect("/keyed/mcp", headers={"X-Api-Key": KEY}) as client:
        await client.open()
        assert await client.echo("in") == "in"
    assert not host.data_dir.exists()


async def test_one_sign_in_serves_simultaneous_and_later_starts_and_is_refreshed(connect, servers, host):
    async with connect("/oauth/mcp") as first, connect("/oauth/mcp", modern=True) as second:
        assert all("result" in reply for reply in await asyncio.gather(first.open(), second.open()))
    servers.valid_tokens.clear()
    async with connect("/oauth/mcp", sign_in=False) as client:
        await client.open()
        assert await client.echo("in") == "in"
    assert servers.sign_ins == 1
    stored = b"".join(path.read_bytes() for path in host.data_dir.rglob("*") if path.is_file())
    assert b"access-token" not in stored
    assert b"renewal-token" not in stored


async def test_a_declined_sign_in_is_explained(connect, servers):
    servers.deny_sign_in = True
    async with connect("/oauth/mcp") as client:
        assert "did not finish" in (await client.open())["error"]["message"]
    assert servers.sign_ins == 1


async def test_the_sdks_client_takes_the_transport(host, servers):
    remote = Remote(host, Entry("far", url=f"{servers.url}/oauth/mcp", transport="http"), sign_in=False)
    with pytest.raises(Exception) as failure:
        async with mcp.Client(remote.transport()):
            pass
    assert "needs you to sign in" in remote.explain(failure.value).title
    async with mcp.Client(Remote(host, remote.entry, open_url=browser).transport()) as client:
        assert len((await client.list_tools()).tools) == 3

"""The inspector's core, against real child processes and a real HTTP server on loopback."""

import asyncio
import json
import socket
import urllib.request
import webbrowser

import psutil
import pytest

from mcptray.common.errors import McptrayError, NotFoundError
from mcptray.inspector.items import Item
from mcptray.service.inspector import NotSetUpError
from tests.support.remote_servers import KEY, RemoteServers
from tests.support.showcase_server import MODERN, TOOLS, entry, journal_of, png


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "journal"


@pytest.fixture(scope="module")
def remote():
    servers = RemoteServers()
    yield servers
    servers.close()


@pytest.fixture
def inspect(sandbox, service):
    """Connects to an entry in Cursor's file, and runs `work(connection, items by name)` or returns the offering."""

    def inspect(described, work=None, **options):
        sandbox.write(".cursor/mcp.json", {"mcpServers": {"demo": described}})
        [target] = service.inspector.targets("demo")

        async def run():
            async with service.inspector.connect(target, **{"timeout": 120} | options) as connection:
                offering = await connection.offering()
                return await work(connection, {item.name: item for item in offering.items}) if work else offering

        return asyncio.run(run())

    return inspect


def using(name, /, **arguments):
    return lambda connection, items: connection.use(items[name], arguments)


def has_ended(journal):
    return not any(psutil.pid_exists(start["pid"]) for start in journal_of(journal, "started"))


@pytest.mark.parametrize(("quirks", "protocol"), [((), "2025-06-18"), (("modern",), MODERN)])
def test_it_lists_everything_on_every_page_in_either_era(inspect, journal, quirks, protocol):
    offering = inspect(entry(journal, *quirks))
    assert [tool.definition for tool in offering.of_kind("tool")] == TOOLS
    others = [(item.kind, item.name) for item in offering.items[len(TOOLS) :]]
    assert others == [("resource", "readme"), ("template", "note"), ("prompt", "greet")]
    assert (offering.protocol, offering.warnings) == (protocol, ())
    assert has_ended(journal)


def test_an_era_that_is_asked_for_is_not_swapped_for_the_other(inspect, journal):
    with pytest.raises(McptrayError, match="only the older protocol"):
        inspect(entry(journal), era="modern")
    with pytest.raises(McptrayError, match="refused"):
        inspect(entry(journal, "modern"), era="legacy")


def test_a_flawed_tool_or_a_failing_list_hides_nothing_else(inspect, journal):
    offering = inspect(entry(journal, "flawed"))
    assert [tool.name for tool in offering.of_kind("tool")][-2:] == ["vague", "schemaless"]
    assert "inputSchema" in offering.warnings[0] and "prompts cannot be listed" in offering.warnings[1]


def test_a_list_that_never_ends_is_cut(inspect, journal):
    assert "never ends" in inspect(entry(journal, "endless")).warnings[0]


def test_tools_resources_templates_and_prompts_can_all_be_used(inspect, journal):
    async def use_all(connection, items):
        asked = {
            "echo": {"text": "茶\ud800", "n": None},
            "readme": {},
            "note": {"title": "a/茶"},
            "greet": {"who": "you"},
        }
        return [(await connection.use(items[name], arguments)).text for name, arguments in asked.items()]

    assert inspect(entry(journal), use_all) == [
        '{"text": "茶\ud800", "n": null}',
        "Contents of note://readme",
        "Contents of note://a%2F%E8%8C%B6",
        "[user]\nGreet you.",
    ]


def test_an_image_arrives_as_its_bytes(inspect, journal):
    [attachment] = inspect(entry(journal), using("picture")).attachments
    assert (attachment.media_type, attachment.data) == ("image/png", png())


def test_the_server_gets_the_environment_that_its_client_would_give(inspect, journal):
    outcome = inspect(entry(journal, env={"PLACE": "${userHome}/tea"}), using("surroundings"))
    assert json.loads(outcome.text)["PLACE"].endswith("用户 home/tea")


def test_cancelling_tells_the_server_and_leaves_the_session_usable(inspect, journal):
    async def cancel_then_call(connection, items):
        reports = asyncio.Queue()
        call = asyncio.create_task(connection.use(items["slow"], {}, reports.put_nowait))
        assert await reports.get() == "25%"
        call.cancel()
        await asyncio.wait([call])
        with pytest.raises(McptrayError, match="Not today"):
            await connection.use(items["refuse"], {})
        return await connection.use(items["fail"], {})

    assert inspect(entry(journal), cancel_then_call).is_error
    assert len(journal_of(journal, "notifications/cancelled")) == 1


def test_a_crash_gives_the_exit_code_and_last_words_without_secrets(inspect, journal):
    with pytest.raises(McptrayError, match=r"exited with code 1\.\nout of tea, key \*\*\*"):
        inspect(entry(journal, env={"API_KEY": "very-private"}), using("crash"))


@pytest.mark.parametrize(
    ("quirk", "options", "reason"),
    [("dies", {}, "the kettle is missing"), ("silent", {"timeout": 0.3}, "did not answer in time")],
)
def test_a_failed_start_says_why_and_leaves_no_process(inspect, journal, quirk, options, reason):
    with pytest.raises(McptrayError, match=reason):
        inspect(entry(journal, quirk), **options)
    assert has_ended(journal)


def test_a_missing_command_is_named(inspect):
    with pytest.raises(McptrayError, match=r"cannot be started .*: no-such-program --token '\*\*\*'"):
        inspect({"command": "no-such-program", "args": ["--token", "very-private"]})


@pytest.mark.parametrize(
    ("path", "era", "is_modern"),
    [
        ("/mcp", "auto", True),
        ("/mcp", "legacy", False),
        ("/legacy/mcp", "auto", False),
        ("/modern/mcp", "auto", True),
        ("/sse", "auto", None),
        ("/keyed/mcp", "auto", True),
    ],
)
def test_a_remote_server_is_reached_however_it_speaks(inspect, remote, path, era, is_modern):
    async def call(connection, items):
        return (await connection.offering()).protocol, await connection.use(items["regional"], {"region": "east"})

    protocol, outcome = inspect({"url": remote.url + path, "headers": {"X-Api-Key": KEY}}, call, era=era)
    assert outcome.text == "east"
    assert is_modern in (None, protocol == MODERN)


def test_a_remote_refusal_of_a_request_is_the_servers_own_message(inspect, remote):

    with pytest.raises(McptrayError, match=r"refused the request: .*none://here"):
        inspect(
            {"url": remote.url + "/mcp"},
            lambda connection, _: connection.use(Item("resource", {"uri": "none://here"}), {}),
        )


def test_a_remote_failure_says_why(inspect, remote):
    with pytest.raises(McptrayError, match="refused the credentials"):
        inspect({"url": remote.url + "/keyed/mcp", "headers": {"Authorization": "Bearer wrong"}})
    with socket.socket() as refusing, pytest.raises(McptrayError, match="cannot be reached"):
        refusing.bind(("127.0.0.1", 0))
        inspect({"url": f"http://127.0.0.1:{refusing.getsockname()[1]}/mcp"})


def test_a_sign_in_goes_through_the_browser_once(inspect, remote, monkeypatch):
    monkeypatch.setattr(webbrowser, "open", lambda url: urllib.request.urlopen(url).close())
    pages = []
    for _ in range(2):
        assert inspect({"url": remote.url + "/oauth/mcp"}, on_sign_in=pages.append).of_kind("tool")
    assert (len(pages), remote.sign_ins) == (1, 1)


def test_a_name_means_the_bundled_server_first_and_then_each_clients_entry(sandbox, service, journal):
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"system": entry(journal), "files": entry(journal)}})
    sandbox.write(".codex/config.toml", '[mcp_servers.files]\ncommand = "other"\n')

    def sources(*args, **options):
        return [target.source for target in service.inspector.targets(*args, **options)]

    assert sources("system") == ["Bundled", "Cursor"]
    assert sources("system", ["cursor"]) == sources("system", bundled=False) == ["Cursor"]
    assert sources("files") == ["Cursor", "Codex"]
    with pytest.raises(NotSetUpError):
        sources("files", bundled=True)
    with pytest.raises(NotFoundError, match="Codex has no server"):
        sources("system", ["codex"])

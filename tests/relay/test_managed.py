"""The relay in front of a managed server: listed at once, started on use, and restarted."""

import json
import os
import signal
import subprocess
import sys

import pytest

from mcptray.common.managed.options import Order
from mcptray.common.secrets import SecretStore
from tests.support.managing import (
    BRISK_RELAY,
    SCRIPT,
    STATEFUL,
    close,
    connect,
    journal,
    notified,
    set_options,
    stored,
    wait_for_report,
    warm_up,
)
from tests.support.rpc import LEGACY, MODERN, text_of
from tests.support.supervising import RELAY, is_alive, kill, logged, posix_only, use_servers, wait_until_gone
from tests.support.waiting import wait_until

both_eras = pytest.mark.parametrize("era", [LEGACY, MODERN])
TOOLS_CHANGED = "notifications/tools/list_changed"
REFERENCE = "mcptray-secret-0123456789ab"


@pytest.fixture(autouse=True)
def _importable(sandbox):
    use_servers(sandbox)


def error_of(client, tool="who"):
    return client.reply_to(client.send("tools/call", name=tool, arguments={}))["error"]["message"]


def listen(client):
    if client.era == MODERN:
        client.send("subscriptions/listen", notifications={"toolsListChanged": True})
        wait_until(lambda: client.notifications)


@both_eras
def test_it_is_listed_with_no_process_and_started_by_the_first_call(sandbox, era):
    warm_up(sandbox, era=era)
    client = connect(sandbox, era=era, env={"TERM_SESSION_ID": "another"})
    listen(client)
    assert list(client.tools()) == ["who", "echo"]
    assert (client.request("prompts/list"), client.request("resources/list")) == ({"prompts": []}, {"resources": []})
    assert client.reply_to(client.send("resources/templates/list"))["error"]["code"] == -32601
    if era == LEGACY:
        assert client.request("ping") == client.request("logging/setLevel", level="debug") == {}
    assert wait_for_report(sandbox, state="idle", tools=2)["pid"] == 0
    assert journal(sandbox) == []

    result = client.call("who")
    assert text_of(result) == "done"
    assert journal(sandbox) == ["start", "listen" if era == MODERN else "logging/setLevel", "who"]
    reported = wait_for_report(sandbox, state="running", client="cursor")["pid"]
    # On Windows that is the process of `cmd /c`.
    assert is_alive(reported) if sys.platform == "win32" else reported == result["structuredContent"]["pid"]
    assert TOOLS_CHANGED not in notified(client) and len(client.notifications) == (era == MODERN)
    close(client)
    assert journal(sandbox)[-1] == "end of input" and stored(sandbox, "run/sessions") == []


@pytest.mark.parametrize(
    ("change", "tools"),
    [
        ({"env": {"TOOLS": "other"}}, ["other"]),
        ({"capabilities": {"roots": {}}}, ["who", "echo", "roots"]),
        ({"era": "2025-03-26"}, ["who", "echo"]),
    ],
)
def test_answers_are_not_used_on_other_terms(sandbox, change, tools):
    warm_up(sandbox)
    assert list(connect(sandbox, **change).tools()) == tools
    assert journal(sandbox) == ["start"]


def test_answers_are_not_used_when_a_file_that_the_command_names_has_changed(sandbox):
    config = sandbox.write("notes.toml", "")
    warm_up(sandbox, f"--config={config}")
    config.write_text("tools = 3")
    connect(sandbox, f"--config={config}").tools()
    assert journal(sandbox) == ["start"]


@both_eras
def test_a_real_start_corrects_the_list_and_tells_the_client(sandbox, era):
    warm_up(sandbox, era=era)
    sandbox.write("tools", "who echo new")
    client = connect(sandbox, era=era)
    listen(client)
    assert list(client.tools()) == ["who", "echo"]
    client.data("who")
    assert notified(client).count(TOOLS_CHANGED) == 1
    close(client)
    assert list(connect(sandbox, era=era).tools()) == ["who", "echo", "new"]
    assert journal(sandbox).count("start") == 1


def test_a_list_older_than_a_day_is_refreshed_behind_the_answer(sandbox):
    warm_up(sandbox)
    for path in (sandbox.data_dir / "cache").rglob("*.json"):
        path.write_text(json.dumps(json.loads(path.read_bytes()) | {"saved_at": 1.0}))
    sandbox.write("tools", "who echo new")
    client = connect(sandbox, relay=BRISK_RELAY)
    assert list(client.tools()) == ["who", "echo"]
    wait_until(lambda: journal(sandbox) == ["start", "end of input"])
    assert notified(client) == [TOOLS_CHANGED] and list(client.tools()) == ["who", "echo", "new"]


def test_one_sessions_state_is_not_remembered(sandbox):
    client = connect(sandbox, "--resources")
    client.call("unlock")
    assert "secret" in client.tools()
    close(client)
    client = connect(sandbox, "--resources")
    assert list(client.tools()) == ["who", "echo"] and journal(sandbox).count("start") == 1
    assert client.request("resources/list")["resources"] and journal(sandbox).count("start") == 2


def test_a_call_waits_for_a_remembered_tool_that_is_registered_late(sandbox):
    client = connect(sandbox, "--late")
    wait_until(lambda: len(client.tools()) == 2)
    close(client)
    client = connect(sandbox, "--late")
    assert list(client.tools()) == ["who", "echo"]
    assert client.data("echo") and client.notifications == []


@pytest.mark.parametrize("flag", ["--legacy", "--fragile"])
def test_a_client_that_tries_the_modern_era_first_needs_no_process_either(sandbox, flag):
    def session():
        ours = ("--data", sandbox.data_dir, "--client", "codex", "--manage", "notes")
        relay = sandbox.start(*RELAY, *ours, "--", *STATEFUL, flag, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

        def ask(method, **params):
            relay.stdin.write(
                json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
            )
            relay.stdin.flush()
            return json.loads(relay.stdout.readline())

        assert (
            ask("server/discover", _meta={"io.modelcontextprotocol/protocolVersion": MODERN})["error"]["code"] == -32601
        )
        assert "result" in ask("initialize", protocolVersion=LEGACY, capabilities={})
        assert len(ask("tools/list")["result"]["tools"]) == 2
        relay.communicate()

    session()
    starts = journal(sandbox).count("start")
    session()
    assert journal(sandbox).count("start") == starts and stored(sandbox, "incidents") == []


@both_eras
def test_after_a_crash_the_client_keeps_its_tools_and_the_model_is_told_once(sandbox, era):
    client = connect(sandbox, era=era)
    listen(client)
    if era == LEGACY:
        client.request("resources/subscribe", uri="note://1")
    first = client.data("who")["pid"]
    message = error_of(client, "crash")
    assert "may have taken effect" in message and "the index is damaged" in message
    assert list(client.tools()) == ["who", "echo"] and journal(sandbox).count("start") == 1

    result = client.call("who")
    assert result["structuredContent"]["pid"] != first and "is gone" in result["content"][-1]["text"]
    assert text_of(client.call("who")) == "done"
    assert journal(sandbox).count("crash") == 1
    assert journal(sandbox).count("listen" if era == MODERN else "resources/subscribe") == 2
    wait_for_report(sandbox, state="running", restarts=1)
    [incident] = stored(sandbox, "incidents")
    assert (incident["name"], incident["kind"], incident["reason"]) == ("notes", "crash", "It exited with code 3.")
    assert "the index is damaged" in incident["last_stderr"][-1]


def test_a_server_that_leaves_while_idle_is_no_incident(sandbox):
    client = connect(sandbox)
    wait_until_gone(client.data("leave")["pid"])
    assert "is gone" in text_of(client.call("who"))
    close(client)
    assert stored(sandbox, "incidents") == []


def test_a_server_that_no_longer_starts_says_why_backs_off_and_recovers(sandbox):
    warm_up(sandbox)
    fuse = sandbox.write("broken", "")
    client = connect(sandbox)
    for _ in range(12):
        message = error_of(client)
        assert "No module named 'notes_index'" in message and "mcptray doctor notes" in message
    assert journal(sandbox).count("start") < 10 and list(client.tools()) == ["who", "echo"]
    wait_for_report(sandbox, state="failed")
    assert [incident["kind"] for incident in stored(sandbox, "incidents")] == ["failed-start"]
    fuse.unlink()
    Order.give(sandbox.data_dir, "notes", "restart")
    assert text_of(client.call("who")) == "done"


def test_a_reply_that_cannot_be_read_becomes_an_error(sandbox):
    client = connect(sandbox)
    assert "not valid JSON" in error_of(client, "garble")
    assert client.data("who")["calls"] == 2
    wait_until(lambda: "banner" in logged(sandbox))


def test_calls_that_keep_failing_are_one_incident(sandbox):
    client = connect(sandbox)
    for tool in ["fail", "who", *["fail"] * 12]:
        client.call(tool)
    close(client)
    assert [(found["kind"], found["reason"]) for found in stored(sandbox, "incidents")] == [
        ("failing-calls", "no such note")
    ]


def test_questions_progress_and_cancellation_pass_and_a_late_answer_reaches_no_other_process(sandbox):
    client = connect(sandbox)
    pid = client.data("who")["pid"]
    client.request("tools/call", name="progress", _meta={"progressToken": "p"})
    assert client.notifications[0]["params"]["progressToken"] == "p"
    client.notify("notifications/cancelled", requestId=client.send("tools/call", name="hang"))
    wait_until(lambda: "notifications/cancelled" in journal(sandbox))

    first = client.send("tools/call", name="ask", arguments={"method": "elicitation/create"})
    wait_until(lambda: client.questions)
    kill(pid)
    assert "error" in client.reply_to(first) and notified(client)[-1] == "notifications/cancelled"
    second = client.send("tools/call", name="ask", arguments={"method": "roots/list"})
    wait_until(lambda: len(client.questions) == 2)
    client.answer(client.questions[0], action="accept")
    client.answer(client.questions[1], roots=[])
    assert client.reply_to(second)["result"]["structuredContent"]["result"] == {"roots": []}


def test_mends_keep_working_in_a_new_process(sandbox):
    client = connect(sandbox, options=("--mend", "names"), env={"TOOLS": "notes.read"})
    assert list(client.tools()) == ["notes_read"]
    kill(client.data("notes_read")["pid"])
    client.data("notes_read")
    assert journal(sandbox).count("notes.read") == 2


@posix_only
def test_a_frozen_server_is_replaced_and_a_busy_one_never(sandbox):
    client = connect(sandbox, relay=BRISK_RELAY)
    pid = client.data("who")["pid"]
    wait_until(lambda: stored(sandbox, "run/sessions") and stored(sandbox, "run/sessions")[0]["latency_ms"])
    assert client.data("sleep", seconds=2)["pid"] == client.data("who")["pid"] == pid
    os.kill(pid, signal.SIGSTOP)
    wait_for_report(sandbox, state="unhealthy")
    assert client.data("who")["pid"] != pid
    wait_until_gone(pid)


def test_stop_and_restart_reach_every_session(sandbox):
    clients = [connect(sandbox, client=name) for name in ("cursor", "codex")]
    pids = [client.data("who")["pid"] for client in clients]
    request = clients[0].send("tools/call", name="hang")
    wait_until(lambda: "hang" in journal(sandbox))
    Order.give(sandbox.data_dir, "notes", "restart")
    assert "restarted by the user" in clients[0].reply_to(request)["error"]["message"]
    wait_until_gone(*pids)
    pids = [wait_for_report(sandbox, client=name, state="running", restarts=1)["pid"] for name in ("cursor", "codex")]

    Order.give(sandbox.data_dir, "notes", "stop")
    wait_until_gone(*pids)
    assert all("stopped by the user" in error_of(client) and client.tools() for client in clients)
    assert connect(sandbox).data("who"), "with the app closed, a new session is not stopped"
    Order.give(sandbox.data_dir, "notes", "start")
    assert all(client.data("who") for client in clients) and stored(sandbox, "incidents") == []


def test_a_reload_lets_the_call_under_way_finish(sandbox):
    client = connect(sandbox)
    request = client.send("tools/call", name="sleep", arguments={"seconds": 0.5})
    wait_until(lambda: "sleep" in journal(sandbox))
    Order.give(sandbox.data_dir, "notes", "reload")
    assert client.data("who")["pid"] != client.reply_to(request)["result"]["structuredContent"]["pid"]


def test_an_idle_process_is_ended_only_on_request(sandbox):
    client = connect(sandbox, relay=BRISK_RELAY)
    pid = client.data("who")["pid"]
    request = client.send("tools/call", name="sleep", arguments={"seconds": 0.5})
    wait_until(lambda: "sleep" in journal(sandbox))
    set_options(sandbox, idle_minutes=0.002)
    assert client.reply_to(request)["result"]["structuredContent"]["pid"] == pid
    wait_until_gone(pid)
    assert "is gone" in text_of(client.call("who"))


def test_an_eager_server_starts_with_its_session_and_after_a_crash(sandbox):
    warm_up(sandbox)
    set_options(sandbox, eager=True)
    connect(sandbox)
    kill(wait_for_report(sandbox, state="running")["pid"])
    wait_for_report(sandbox, state="running", restarts=1)


@both_eras
def test_a_hidden_tool_is_gone_from_the_next_request_on(sandbox, era):
    cursor, codex = connect(sandbox, era=era), connect(sandbox, era=era, client="codex")
    listen(cursor)
    set_options(sandbox, hidden={"echo": {"*": True, "codex": False}})
    assert list(cursor.tools()) == ["who"] and list(codex.tools()) == ["who", "echo"]
    assert "hidden by the user" in error_of(cursor, "echo") and "echo" not in journal(sandbox)
    wait_until(lambda: TOOLS_CHANGED in notified(cursor))
    assert list(connect(sandbox, era=era).tools()) == ["who"]


def test_a_watched_server_has_its_new_code_and_keeps_its_list_through_a_syntax_error(sandbox):
    def save(tools):
        return sandbox.write(
            "my server/main.py",
            f"import os, runpy\nos.environ['TOOLS'] = {tools}\nrunpy.run_path({str(SCRIPT)!r})",
        )

    script = save("'one'")
    set_options(sandbox, watch=str(script.parent))
    client = connect(sandbox, server=(sys.executable, script))
    pid = client.data("one")["pid"]
    sandbox.write("my server/data.json", "{}")
    save("'one two'")
    wait_until(lambda: TOOLS_CHANGED in notified(client))
    assert list(client.tools()) == ["one", "two"] and client.data("two")["pid"] != pid
    save("'one two")
    wait_until(lambda: stored(sandbox, "incidents"))
    assert list(client.tools()) == ["one", "two"] and "SyntaxError" in error_of(client, "one")
    save("'three'")
    wait_until(lambda: list(client.tools()) == ["three"])


def test_keys_reach_only_the_process(sandbox):
    SecretStore(sandbox.data_dir).set(REFERENCE, "correct horse")
    client = connect(sandbox, f"--url=db://me:{REFERENCE}@host", env={"NOTES_KEY": REFERENCE})
    facts = client.data("who")
    assert (facts["key"], facts["argv"]) == ("correct horse", ["--url=db://me:correct horse@host"])
    assert "correct horse" not in error_of(client, "crash")
    close(client)
    assert "correct horse" not in logged(sandbox) + str(stored(sandbox, "incidents") + stored(sandbox, "cache"))


@pytest.mark.parametrize(
    ("args", "env", "named"),
    [
        ((), {"NOTES_KEY": REFERENCE}, "NOTES_KEY"),
        (("--token", REFERENCE), {}, "--token"),
        ((f"--key={REFERENCE}",), {}, "--key"),
    ],
)
def test_a_missing_key_is_named_and_nothing_is_started(sandbox, args, env, named):
    with pytest.raises(AssertionError, match=f"needs its key for {named}, which is missing"):
        connect(sandbox, *args, env=env)
    assert journal(sandbox) == []


def test_it_runs_as_written_with_a_data_folder_that_is_damaged_or_gone(sandbox):
    warm_up(sandbox)
    set_options(sandbox, hidden=["who"], idle_minutes="soon", watch=3)
    for path in (sandbox.data_dir / "cache").rglob("*.json"):
        path.write_text(json.dumps(json.loads(path.read_bytes()) | {"replies": {"initialize": 3, "tools/list": []}}))
    assert connect(sandbox).data("who")
    sandbox.data_dir = sandbox.write("a file", "") / "data"
    assert connect(sandbox).data("who")


def test_a_trial_gets_only_real_answers(sandbox):
    warm_up(sandbox, options=("--fill", "answers"))
    assert not (sandbox.data_dir / "logs").exists()
    sandbox.write("broken", "")
    assert connect(sandbox).tools()
    for trial in ({"client": "doctor"}, {"options": ("--fill", "answers")}):
        with pytest.raises(AssertionError, match=r"notes_index|no reply"):
            connect(sandbox, **trial)
    assert stored(sandbox, "incidents") == []

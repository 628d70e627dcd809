"""The relay in front of a bundled server, with and without a supervisor."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.rpc import LEGACY, MODERN, Session
from tests.support.supervising import (
    RELAY,
    app_fixture,  # noqa: F401
    calls,
    connect,
    kill,
    logged,
    posix_only,
    set_up,
    start_supervise,
    wait_until_gone,
)
from tests.support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("app")
both_eras = pytest.mark.parametrize("era", [LEGACY, MODERN])
TOOLS_CHANGED = "notifications/tools/list_changed"


def error_for(client, method="tools/call", **params):
    return client.reply_to(client.send(method, **params or {"name": "who", "arguments": {}}))["error"]["message"]


def start_hanging_call(sandbox, client):
    request = client.send("tools/call", name="hang", arguments={})
    wait_until(lambda: "hang" in calls(sandbox))
    return request


def notified(client):
    return [message["method"] for message in client.notifications]


def test_without_the_app_it_runs_a_copy_and_answers_all_that_came_before_the_end_of_input(sandbox):
    requests = [("initialize", {"protocolVersion": LEGACY}), ("tools/call", {"name": "spawn", "arguments": {}})]
    lines = [json.dumps({"id": method, "method": method, "params": params}) for method, params in requests]
    command = (*RELAY, "--data", sandbox.data_dir, "--client", "codex", "--server", "system")
    relay = sandbox.start(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    replies = [json.loads(line) for line in relay.communicate("\r\n\n".join(lines).encode())[0].splitlines()]
    assert relay.returncode == 0
    assert [reply["id"] for reply in replies] == ["initialize", "tools/call"]
    facts = replies[1]["result"]["structuredContent"]
    assert not facts["shared"]
    wait_until_gone(facts["pid"], facts["child"])


def test_a_relay_waits_for_the_supervised_server_that_is_still_starting(sandbox, app):
    hold = sandbox.write("mcptray data/hold", "")
    app.open()
    with ThreadPoolExecutor() as pool:
        connecting = pool.submit(connect, sandbox)
        app.wait_for(state="starting", where=lambda status: status.clients == ("cursor",))
        hold.unlink()
        client = connecting.result()
    assert client.data("who")["pid"] == app.status().pid
    assert "own start" not in calls(sandbox)
    client.process.stdin.close()
    app.wait_for(where=lambda status: not status.clients)


@both_eras
@pytest.mark.parametrize("supervised", [True, False])
def test_a_call_in_flight_gets_an_error_and_the_next_one_works(sandbox, app, era, supervised):
    if supervised:
        app.open()
    client = connect(sandbox, era=era)
    before = client.data("who")["pid"]
    request = start_hanging_call(sandbox, client)
    kill(before)
    assert "was not repeated" in client.reply_to(request)["error"]["message"]
    after = client.data("who")
    assert after["pid"] != before and after["shared"] == supervised
    assert calls(sandbox).count("hang") == 1
    assert client.notifications == []


def test_a_request_that_uses_the_id_of_an_answered_one_is_not_lost_in_a_crash(sandbox):
    client = connect(sandbox)
    client._ids = itertools.repeat(7)
    for _ in range(3):
        for _ in range(50):
            client.data("who")
        assert "was not repeated" in error_for(client, name="crash", arguments={})


def test_a_listing_that_a_crash_interrupts_is_asked_again(sandbox):
    client = connect(sandbox)
    sandbox.write("mcptray data/crash-on-list", "")
    assert list(client.tools()) == ["who"]
    assert calls(sandbox) == ["own start", "own start"]


def test_the_client_moves_to_the_app_when_that_starts_and_back_when_it_quits(sandbox, app):
    client = connect(sandbox)
    own = client.data("who")["pid"]
    app.open()
    wait_until_gone(own)
    assert client.data("who")["pid"] == app.status().pid
    app.close()
    assert not client.data("who")["shared"]


def test_a_copy_finishes_its_call_before_it_gives_way_and_a_cancelled_call_is_not_waited_for(sandbox, app):
    client = connect(sandbox)
    own = client.data("who")["pid"]
    request = start_hanging_call(sandbox, client)
    app.open()
    wait_until(lambda: client.data("who")["shared"])
    client.notify("notifications/cancelled", requestId=request)
    wait_until_gone(own)
    client.data("who")
    assert request not in client._replies


def test_a_stopped_server_stays_stopped_and_the_client_is_told_so(sandbox, app):
    app.open()
    client = connect(sandbox)
    request = start_hanging_call(sandbox, client)
    app.stop("system")
    assert "stopped by the user" in client.reply_to(request)["error"]["message"]
    assert "stopped by the user" in error_for(client)
    assert "stopped by the user" in error_for(client, "tools/list", cursor=None)
    with pytest.raises(AssertionError, match="stopped by the user"):
        connect(sandbox)
    assert "own start" not in calls(sandbox)
    pid = app.start("system").pid
    wait_until(lambda: notified(client) == [TOOLS_CHANGED])
    assert client.data("who")["pid"] == pid


@both_eras
@pytest.mark.parametrize("supervised", [True, False])
def test_new_settings_reach_a_connected_client(sandbox, app, era, supervised):
    set_up(sandbox, "notes", tools=["read"])
    if supervised:
        app.open()
    client = connect(sandbox, "notes", era=era)
    if era == MODERN:
        client.send("subscriptions/listen", notifications={"toolsListChanged": True})
    else:
        assert client.opening["capabilities"]["tools"]["listChanged"]
    assert list(client.tools()) == ["read"]
    set_up(sandbox, "notes", tools=["read", "write"])
    assert list(client.tools()) == ["read", "write"]
    wait_until(lambda: TOOLS_CHANGED in notified(client))
    if era == MODERN:
        assert calls(sandbox).count("listen") == 2
        assert notified(client) == ["notifications/subscriptions/acknowledged", TOOLS_CHANGED]


def test_a_server_that_cannot_start_gives_its_reason_and_recovers_when_it_is_repaired(sandbox):
    set_up(sandbox, "notes")
    client = connect(sandbox, "notes")
    set_up(sandbox, "notes", fail="the manifest is missing")
    assert "the manifest is missing" in error_for(client)
    client.logged("the manifest is missing")
    set_up(sandbox, "notes")
    assert client.data("who")


def test_a_client_outlives_a_killed_supervisor_and_nothing_else_does(sandbox, app):
    supervisor = start_supervise(sandbox)
    app.wait_for()
    client = connect(sandbox)
    facts = client.data("spawn")
    assert facts["shared"]
    supervisor.kill()
    wait_until_gone(facts["pid"], facts["child"])
    assert not client.data("who")["shared"]


@posix_only
def test_a_paused_supervisor_keeps_no_client_from_its_tools(sandbox, app):
    supervisor = start_supervise(sandbox)
    app.wait_for()
    earlier = connect(sandbox)
    supervisor.send_signal(signal.SIGSTOP)
    try:
        later = connect(sandbox)
        assert (earlier.data("who")["shared"], later.data("who")["shared"]) == (True, False)
    finally:
        supervisor.send_signal(signal.SIGCONT)
    wait_until(lambda: later.data("who")["shared"])


@posix_only
def test_a_frozen_copy_that_is_owed_a_large_request_does_not_outlive_its_client(sandbox):
    impatient = "from mcptray.relay import failover, main; failover._FINISH_SECONDS = 0.1; main.main()"
    client = Session(sandbox, sys.executable, "-c", impatient, "--data", sandbox.data_dir, "--server", "system")
    copy = client.data("who")["pid"]
    os.kill(copy, signal.SIGSTOP)
    client.send("tools/call", name="say", arguments={"text": "x" * 1_000_000})
    client.process.stdin.close()
    assert client.process.wait() == 0
    wait_until_gone(copy)


def test_an_oversized_request_is_refused_under_its_own_id_wherever_that_stands(sandbox):
    client = connect(sandbox)
    params = b'"params": {"id": 1, "text": "%s", "inner": {"id": 2}}' % (b"x" * 64 * 2**20)
    client.process.stdin.write(b'{"jsonrpc": "2.0", "id": "first", "method": "tools/call", %s}\n' % params)
    client.process.stdin.write(b'{"method": "tools/call", %s, "id": 99, "jsonrpc": "2.0"}\r\n' % params)
    client.process.stdin.flush()
    assert all("shorter than 64 MB" in client.reply_to(request)["error"]["message"] for request in ("first", 99))
    assert client.data("who")


@posix_only
def test_the_supervisor_can_be_reached_again_after_its_endpoints_are_deleted(sandbox, app):
    app.open()
    first = app.wait_for().pid
    shutil.rmtree(sandbox.data_dir / "run")
    wait_until_gone(first)
    second = app.wait_for().pid
    assert connect(sandbox).data("who")["pid"] == second


def test_a_killed_relay_leaves_nothing_behind(sandbox):
    client = connect(sandbox)
    facts = client.data("spawn")
    client.process.kill()
    wait_until_gone(facts["pid"], facts["child"])


@pytest.mark.parametrize("supervised", [True, False])
def test_traffic_and_stderr_are_logged_without_secret_settings_and_variables(sandbox, app, supervised):
    set_up(sandbox, "shop", "mysql", password="correct horse")
    # It is in the environment of whoever starts the server, and of nobody else.
    (app.env if supervised else sandbox.env)["SHOP_TOKEN"] = "battery staple"
    if supervised:
        app.open()
    client = connect(sandbox, "shop")
    text = "heard correct horse, battery staple today"
    assert client.data("say", text=text)["text"] == text
    wait_until(lambda: logged(sandbox).count("heard ***, *** today") >= 3)
    assert "correct horse" not in logged(sandbox) and "battery staple" not in logged(sandbox)


def test_the_doctor_leaves_no_trace(sandbox):
    client = connect(sandbox, client="doctor")
    client.data("say", text="hello")
    client.process.stdin.close()
    assert client.process.wait() == 0
    assert [path.name for path in sandbox.data_dir.iterdir()] == ["calls"]


def test_wrong_arguments_are_a_usage_error(sandbox):
    relay = sandbox.start(*RELAY, "--server", stderr=subprocess.PIPE)
    assert relay.communicate()[1].startswith(b"usage:")
    assert relay.returncode == 2

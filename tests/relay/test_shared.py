"""A managed server whose sessions share one process while the app runs."""

import collections
import contextlib
import itertools
import os
import random
import shlex
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from mcptray.common.managed.options import Order
from mcptray.common.secrets import SecretStore
from tests.support.managing import (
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
from tests.support.supervising import (
    app_fixture,  # noqa: F401
    kill,
    posix_only,
    start_supervise,
    started_in,
    wait_until_gone,
)
from tests.support.waiting import wait_until

KILLS = int(os.environ.get("MCPTRAY_TEST_KILLS", "6"))


@pytest.fixture
def sharing(sandbox, app):
    set_options(sandbox, share=True)
    app.open()


def start_call(sandbox, client, name, **arguments):
    before = journal(sandbox).count(name)
    request = client.send("tools/call", name=name, arguments=arguments)
    wait_until(lambda: journal(sandbox).count(name) > before)
    return request


@pytest.mark.parametrize("eras", [(LEGACY, MODERN), (MODERN, LEGACY), (LEGACY, "2025-03-26")])
def test_sessions_of_any_era_share_a_process_until_the_app_quits(sandbox, app, eras):
    warm_up(sandbox, era=MODERN)
    set_options(sandbox, share=True)
    app.open()
    clients = []
    for era in eras:
        clients.append(client := connect(sandbox, era=era))
        assert client.opening.get("protocolVersion", MODERN) == era
        if era == MODERN:
            client.send("subscriptions/listen", notifications={"toolsListChanged": True})
        assert client.data("who")["calls"] == len(clients)
    pid = clients[0].data("unlock")["pid"]
    reported = wait_for_report(sandbox, is_shared=True, state="running")["pid"]
    assert reported == pid or os.name == "nt", "on Windows it is that of `cmd /c`"
    for client in clients:
        wait_until(lambda client=client: "notifications/tools/list_changed" in notified(client))
        assert "secret" in client.tools()
    app.close()
    wait_until_gone(pid)
    results = [client.call("who") for client in clients]
    assert len({result["structuredContent"]["pid"] for result in results}) == 2
    assert all("is gone" in text_of(result) for result in results) and stored(sandbox, "incidents") == []
    app.open()
    wait_until(lambda: len({client.data("who")["pid"] for client in clients}) == 1)


def test_ids_tokens_cancellations_and_subscriptions_stay_with_their_session(sandbox, sharing):
    first, second = connect(sandbox), connect(sandbox)
    first._ids = second._ids = itertools.repeat(7)
    first.request("resources/subscribe", uri="note://1")
    start_call(sandbox, first, "hang")
    second.notify("notifications/cancelled", requestId=7)
    second.request("tools/call", name="progress", _meta={"progressToken": "p"})
    assert second.data("update", mine=True)["mine"] and "notifications/cancelled" not in journal(sandbox)
    assert [message["params"] for message in second.notifications] == [{"progressToken": "p", "progress": 1}]
    wait_until(lambda: notified(first) == ["notifications/resources/updated"])
    first.process.kill()
    wait_until(lambda: "notifications/cancelled" in journal(sandbox))
    pid = second.data("who")["pid"]
    close(second)
    wait_until_gone(pid)


def test_a_question_goes_to_the_one_session_with_a_call_and_is_never_guessed(sandbox, sharing):
    first, second = connect(sandbox), connect(sandbox)
    request = start_call(sandbox, second, "ask", method="roots/list")
    second.answer(wait_until(lambda: second.questions)[0], roots=["mine"])
    assert second.reply_to(request)["result"]["structuredContent"]["result"] == {"roots": ["mine"]}
    start_call(sandbox, first, "hang")
    assert "is shared" in second.data("ask", method="roots/list")["error"]["message"]
    assert (len(first.questions), len(second.questions)) == (0, 1)


def test_only_entries_with_the_same_key_share(sandbox, sharing):
    pids = []
    for number, key in enumerate(["production", "production", "staging"]):
        SecretStore(sandbox.data_dir).set(reference := f"mcptray-secret-{number:012}", key)
        facts = connect(sandbox, env={"NOTES_KEY": reference}).data("who")
        assert facts["key"] == key
        pids.append(facts["pid"])
    assert pids[0] == pids[1] != pids[2]


def test_a_crash_a_restart_and_a_failed_start_reach_all_sessions(sandbox, sharing):
    clients = [connect(sandbox), connect(sandbox)]

    def pid():
        [only] = {client.data("who")["pid"] for client in clients}
        return only

    first, request = pid(), start_call(sandbox, clients[1], "hang")
    clients[0].send("tools/call", name="crash")
    message = clients[1].reply_to(request)["error"]["message"]
    assert "may have taken effect" in message and "the index is damaged" in message
    second = pid()
    assert second != first
    Order.give(sandbox.data_dir, "notes", "restart")
    wait_until_gone(second)
    third = pid()
    sandbox.write("broken", "")
    kill(third)
    wait_for_report(sandbox, pid=0)
    wait_until(lambda: "notes_index" in str(clients[0].reply_to(clients[0].send("tools/call", name="who"))))


@posix_only
@pytest.mark.timeout(180 + 20 * KILLS)
@pytest.mark.parametrize("share", [False, True])
def test_random_kills_lose_double_and_misdeliver_no_request_and_leave_no_process(sandbox, app, share):
    warm_up(sandbox, era=MODERN)
    set_options(sandbox, share=share)
    supervisor, chance, stop = start_supervise(sandbox), random.Random(2026), threading.Event()
    app.wait_for()
    clients = [connect(sandbox, era=era) for era in (LEGACY, MODERN, LEGACY)]
    succeeded, failed = [[] for _ in clients], []

    def load(number):
        client = clients[number]
        for batch in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            names = [f"call-{number}-{batch}-{index}" for index in range(3)]
            requests = [client.send("tools/call", name=name, arguments={"tag": name}) for name in names]
            for name, request in zip(names, requests, strict=True):
                reply = client.reply_to(request)
                assert "error" in reply or reply["result"]["structuredContent"]["tag"] == name
                (failed if "error" in reply else succeeded[number]).append(name)
        assert client._replies == {}, "a request was answered twice"

    def victims():
        lines = {process: " ".join(process.info["cmdline"] or ()) for process in started_in(sandbox)}
        programs = ("stateful_server.py", "sharing.main")
        return [process for process, line in lines.items() if line.endswith(programs) and "--manage" not in line]

    def wait_for_progress():
        before = list(map(len, succeeded))
        wait_until(lambda: all(map(int.__gt__, map(len, succeeded), before)) or any(it.done() for it in running))

    with ThreadPoolExecutor() as pool:
        running = [pool.submit(load, number) for number in range(len(clients))]
        try:
            for number in range(KILLS):
                if chance.random() < 0.7:
                    wait_for_progress()
                time.sleep(chance.uniform(0, 0.2))
                if share and number % 4 == 2:
                    supervisor.kill()
                    supervisor.wait()
                    supervisor = start_supervise(sandbox)
                else:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        chance.choice(wait_until(victims)).kill()
            wait_for_progress()
        finally:
            stop.set()
        for future in running:
            future.result()

    ran = collections.Counter(line for line in journal(sandbox) if line.startswith("call-"))
    assert max(ran.values()) == 1 and all(name in ran for names in succeeded for name in names)
    assert journal(sandbox).count("start") > len(clients) and all(client.tools() for client in clients)
    print(f"{KILLS} kills, {len(ran)} calls run, {len(failed)} errors")
    for process in (supervisor, *(client.process for client in clients)):
        process.kill()
    wait_until(lambda: not started_in(sandbox), "every process of the sandbox to end")


@posix_only
def test_a_shared_server_is_found_on_its_clients_path_and_not_the_apps(sandbox, sharing):
    program = sandbox.write("only/here/notes-server", f'#!/bin/sh\nexec {shlex.join(map(str, STATEFUL))} "$@"\n')
    program.chmod(0o755)
    client = connect(sandbox, server=["notes-server"], env={"PATH": f"{program.parent}:{sandbox.env['PATH']}"})
    assert client.data("who")["pid"] == wait_for_report(sandbox, is_shared=True, state="running")["pid"]

"""What `status`, `start`, `stop` and `restart` know of, and do to, the sessions of real relays."""

import json
import os
import time

import psutil
import pytest

from mcptray.common.managed import files
from mcptray.common.managed.reports import Incident, SessionReport
from mcptray.common.stored import StoredFileError
from mcptray.supervisor.incidents import Incidents
from mcptray.supervisor.sessions import SessionBoard
from tests.support import supervising
from tests.support.managed_entry import add_entry
from tests.support.managing import close, connect, wait_for_report, warm_up
from tests.support.supervising import app_fixture, is_alive, kill  # noqa: F401
from tests.support.waiting import wait_until


def notes(sandbox):
    return next(server for server in sandbox.json("status")["servers"] if server["name"] == "notes")


def pid_of(session):
    return session.call("who")["structuredContent"]["pid"]


def test_status_follows_each_session_with_the_app_closed(sandbox, app):
    add_entry(sandbox)
    assert [notes(sandbox)[key] for key in ("state", "pid", "sessions")] == ["idle", None, []]
    warm_up(sandbox)
    unused = connect(sandbox)
    unused.tools()
    wait_for_report(sandbox, state="idle")
    used = connect(sandbox, client="codex")
    pid = pid_of(used)
    relay = psutil.Process(
        wait_until(lambda: (it := wait_for_report(sandbox, pid=pid))["last_call_at"] and it)["relay_pid"]
    )
    status = notes(sandbox)
    assert (status["state"], status["pid"]) == ("running", pid)
    assert [(it["client"], it["pid"]) for it in status["sessions"]] == [("cursor", None), ("codex", pid)]
    tree = sum(process.memory_info().rss for process in (relay, *relay.children(recursive=True)))
    assert status["sessions"][1]["memory_bytes"] == pytest.approx(tree, rel=0.1)
    assert status["total_memory_bytes"] == sum(it["memory_bytes"] for it in status["sessions"])
    assert status["last_call_at"] == pytest.approx(time.time(), abs=120)

    kill(pid)
    wait_for_report(sandbox, restarts=1)
    table = sandbox.run("status")
    assert "Crashed today" in table.stderr and "└ codex" in table.stdout
    kill(relay.pid)
    assert [it["client"] for it in notes(sandbox)["sessions"]] == ["cursor"]
    assert not (sandbox.data_dir / "run" / "sessions" / f"{relay.pid}.json").exists()


def test_orders_reach_every_session_and_a_failed_start_says_why(sandbox, app):
    add_entry(sandbox)
    assert "No client has notes open" in sandbox.run("start", "notes").stdout
    sessions = [connect(sandbox), connect(sandbox, client="codex")]
    before = [pid_of(session) for session in sessions]
    for pid in before:
        wait_for_report(sandbox, pid=pid)
    assert "running in 2 sessions" in sandbox.run("restart", "notes").stdout
    restarted = [it.pid for it in app.status("notes").sessions]
    assert sorted(restarted) == sorted(map(pid_of, sessions)) and not any(map(is_alive, before))
    assert app.stop("notes").state == "stopped"
    supervising.wait_until_gone(*restarted)
    (sandbox.home / "broken").touch()
    assert "No module named 'notes_index'" in sandbox.run("start", "notes", expect=1).stderr
    (sandbox.home / "broken").unlink()
    status = app.start("notes")
    assert (status.state, status.processes, status.trouble) == ("running", 2, "")


def test_a_stop_ends_with_the_supervisor_and_changes_are_announced(sandbox, app):
    add_entry(sandbox)
    warm_up(sandbox)
    app.open()
    assert app.stop("notes").state == "stopped"
    app.wait_for("system")
    app.stop("system")
    changes = []
    app.supervision.subscribe(lambda: changes.append(1))
    session = connect(sandbox)
    wait_for_report(sandbox, state="stopped")
    wait_until(lambda: changes, "news of the session")
    app.close()
    wait_for_report(sandbox, state="idle")
    assert pid_of(session)
    close(session)


def test_a_bundled_servers_own_copy_is_seen_and_obeys(sandbox, app):
    session = supervising.connect(sandbox)
    session.tools()
    first = app.wait_for().pid
    assert app.restart("system").pid not in (first, None)
    assert app.stop("system").state == "stopped"
    assert app.start("system").state == "running"


def test_a_shared_process_counts_once_and_a_reused_number_is_no_session(sandbox, app):
    sessions = [connect(sandbox, client=client) for client in ("cursor", "codex")]
    reports = [wait_for_report(sandbox, pid=pid_of(session)) for session in sessions]
    elsewhere = sandbox.home / "other data"
    for fields in (*reports, reports[0] | {"relay_pid": os.getpid()}):
        report = SessionReport(**fields | {"is_shared": True, "pid": reports[0]["pid"]})
        files.write(report.path(elsewhere), vars(report))
    (status,) = SessionBoard(elsewhere).look().joined([], True)
    assert (len(status.sessions), status.processes) == (2, 1)
    shared = status.total_memory_bytes - sum(session.memory_bytes for session in status.sessions)
    assert shared == pytest.approx(psutil.Process(reports[0]["pid"]).memory_info().rss, rel=0.1)


def test_an_event_is_news_once_however_many_incidents_it_has(tmp_path):
    def happen(name, *times):
        for moment in times:
            Incident(name=name, kind="crash", time=float(moment), reason=f"at {moment}").write(tmp_path)

    def news():
        return {name: fault.reason for name, fault in Incidents(tmp_path).take_news().items()}

    happen("notes", 1000, 1001)
    happen("git", 1002)
    assert news() == {"notes": "at 1001", "git": "at 1002"}
    assert news() == {}
    happen("notes", 1200, 1400, 1600)
    assert news() == {}
    happen("notes", 5000)
    assert news() == {"notes": "at 5000"}
    Incidents(tmp_path).dismiss("notes", 5000)
    assert list(Incidents(tmp_path).standing()) == ["git"]
    happen("notes", 5001)
    assert news() == {"notes": "at 5001"}

    for moment in (9000.0, 9000.5):  # Two sessions of one shared process.
        Incident(name="shared", kind="crash", time=moment, pid=7).write(tmp_path)
    assert len(Incidents(tmp_path).standing()["shared"]) == 1

    seen = tmp_path / "incidents-seen.json"
    seen.write_text(json.dumps({"version": 2}))
    with pytest.raises(StoredFileError, match="newer"):
        news()
    assert len(Incidents(tmp_path).standing()) == 3

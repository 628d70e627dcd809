"""From `LogWriter` to the disk, and back."""

import json
import shutil
import stat
import subprocess
import sys
import tempfile
import threading
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcptray.common.logwriter import recorder as logrecorder
from mcptray.common.logwriter import segments as logsegments
from mcptray.common.logwriter import traffic as logtraffic
from mcptray.common.logwriter.writer import MESSAGE_HEAD, LogWriter
from mcptray.logs.own import OwnLogs, recorded_servers
from mcptray.logs.timeline import Timeline
from tests.support.logs import call, line, log_files, on_disk, read, texts, write_stderr
from tests.support.waiting import wait_until

SECRET = "correct horse battery"


@pytest.fixture
def data(tmp_path):
    return tmp_path / "数据 folder"


@pytest.fixture
def writer(data):
    writer = LogWriter(data, "notes", "cursor", [SECRET])
    yield writer
    writer.close()


def calls(writer, data):
    writer.close()
    return [record.call for record in read(data) if record.call]


def stalled(writer):
    """Holds the writer's thread, as a disk that does not answer would, until the event is set."""
    release, reached = threading.Event(), threading.Event()

    def secrets():
        reached.set()
        release.wait()
        yield from ()

    writer.hide(secrets())
    writer.event("started")
    assert reached.wait(60)
    return release


def test_output_traffic_and_events_make_one_timeline(writer, data):
    writer.event("Started")
    writer.stderr(b"WARNING low on space\n")
    writer.received(b"Welcome!\n")
    call(writer, 1, "read_file", {"path": "笔记.md"})
    writer.event("Crashed", "error")
    writer.close()
    records = read(data)
    assert {(record.source, record.level, record.text.split(" · ")[0]) for record in records} == {
        ("event", "info", "Started"),
        ("stderr", "warning", "WARNING low on space"),
        ("stdout", "warning", "Welcome!"),
        ("traffic", "info", "tools/call read_file path=笔记.md"),
        ("event", "error", "Crashed"),
    }
    assert {(record.server, record.client) for record in records} == {("notes", "cursor")}
    assert [record.time for record in records] == sorted(record.time for record in records)


@given(st.lists(st.integers(0, 400)))
def test_where_the_stream_is_cut_makes_no_difference(cuts):
    output = f"\x1b[31m第一行\x1b[0m\r\nkey is {SECRET}\nlast".encode()
    request, reply = line(id="a", method="ping"), line(id="a", result={"text": SECRET})
    with tempfile.TemporaryDirectory() as folder:
        writer = LogWriter(folder, "notes", secrets=[SECRET])
        for write, stream in ((writer.stderr, output), (writer.sent, request), (writer.received, reply)):
            for start, end in pairwise([0, *sorted(cuts), len(stream)]):
                write(stream[start:end])
        writer.close()
        records = read(Path(folder))
    assert [record.text for record in records if not record.call] == ["第一行", "key is ***", "last"]
    assert [json.loads(record.call.reply)["result"] for record in records if record.call] == [{"text": "***"}]


def test_replies_find_their_requests_in_any_order_and_direction(writer, data):
    writer.sent(line(id=1, method="first") + line(id="1", method="second"))
    writer.received(line(id=1, method="roots/list") + line(id="1", error={"code": 1, "message": "no"}))
    writer.sent(line(id=1, result={"roots": []}))
    writer.received(line(id=1, result={}) + line(id=99, result={}))
    assert [(each.method, each.sender, each.outcome, each.error) for each in calls(writer, data)] == [
        ("second", "client", "error", "no"),
        ("roots/list", "server", "ok", ""),
        ("first", "client", "ok", ""),
        ("", "client", "stray", ""),
    ]


def test_calls_that_end_badly_say_how(writer, data):
    call(writer, 1, "fails", text="outside the folders", is_error=True)
    writer.sent(line(id=2, method="slow") + line(method="notifications/cancelled", params={"requestId": 2}))
    writer.sent(b"[" + line(id=3, method="batched").strip() + b"]\n")
    assert [(each.outcome, each.error) for each in calls(writer, data)] == [
        ("error", "outside the folders"),
        ("notification", ""),
        ("cancelled", ""),
        ("unanswered", ""),
    ]


def test_a_hang_and_a_prompt_show_while_they_last(writer, data, monkeypatch):
    monkeypatch.setattr(logtraffic, "SLOW_SECONDS", -1)
    monkeypatch.setattr(logrecorder, "UNFINISHED_SECONDS", -1)
    writer.stderr(b"Ok to proceed? (y) ")
    writer.sent(line(id=1, method="initialize"))
    wait_until(lambda: len(read(data)) == 2)
    writer.received(line(id=1, result={}))
    assert [each.outcome for each in calls(writer, data)] == ["waiting", "ok"]
    assert "Ok to proceed? (y) " in texts(data)


def test_half_a_secret_waits_for_the_rest(writer, data, monkeypatch):
    monkeypatch.setattr(logrecorder, "UNFINISHED_SECONDS", -1)
    writer.stderr(b"first\nusing correct hor")
    wait_until(lambda: texts(data))
    writer.stderr(b"se battery\n")
    writer.close()
    assert texts(data) == ["first", "using ***"]


@pytest.mark.parametrize("id_is_last", [False, True])
def test_a_huge_message_is_paired_and_measured_but_not_kept(writer, data, id_is_last):
    result = {"content": [{"type": "text", "id": 5, "text": '"id": 6} ' * 300_000}], "isError": True}
    reply = json.dumps({"result": result, "jsonrpc": "2.0", "id": 7}).encode() + b"\n"
    reply = reply if id_is_last else line(id=7, result=result)
    writer.sent(line(id=7, method="tools/call", params={"name": "big", "arguments": {"x": "y" * 100_000}}))
    for start in range(0, len(reply), 65536):
        writer.received(reply[start : start + 65536])
    (recorded,) = calls(writer, data)
    assert (recorded.target, recorded.outcome, recorded.reply_bytes) == ("big", "error", len(reply) - 1)
    assert len(recorded.reply) <= MESSAGE_HEAD + 1


def test_secrets_never_reach_the_disk(writer, data):
    token = "ghp_" + "a1B2" * 9
    writer.hide(["learnt later"])
    writer.stderr(f"{SECRET} learnt later ghp_\x1b[1m{token[4:]}\n".encode() + f"{SECRET}\n".encode("utf-16-le"))
    writer.event(f"Started with {SECRET}")
    writer.received(f"noise {token}\n".encode())
    call(writer, 1, SECRET, {"password": "typed by a model"}, text=f"denied: {SECRET}", is_error=True)
    start = line(id=2, method="x", params={"a": ""}).index(b'""') + 1
    writer.sent(line(id=2, method="x", params={"a": " " * (MESSAGE_HEAD - start - 15) + SECRET}))
    writer.close()
    for fragment in ("correct", "learnt", "a1B2", "typed by"):
        assert fragment not in on_disk(data)


def test_a_private_key_is_hidden_though_it_comes_line_by_line(writer, data):
    for count, text in enumerate(
        ["-----BEGIN RSA PRIVATE KEY-----", "MIIEow" * 10, "AQAB+x" * 10, "-----END", "next"], 1
    ):
        writer.stderr(text.encode() + b"\n")
        wait_until(lambda count=count: len(texts(data)) == count)
    assert texts(data)[1:] == ["***", "***", "-----END", "next"]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("读取配置文件失败，请检查路径\n".encode("gbk") + "正常\n".encode(), ["读取配置文件失败，请检查路径", "正常"]),
        (b"\x1b]0;title\x07\x1b[2K\x1b[38;5;1mred\x1b[m\x00\x07\n", ["red"]),
        (b"10%\r50%\r100%\n", ["10%", "50%", "100%"]),
    ],
)
def test_output_is_made_readable(data, output, expected):
    write_stderr(data, "notes", output)
    assert texts(data) == expected


@given(st.binary(max_size=300))
def test_junk_does_no_harm(junk):
    with tempfile.TemporaryDirectory() as folder:
        writer = LogWriter(folder, "notes")
        for write in (writer.stderr, writer.sent, writer.received):
            write(junk + b"\n")
        writer.received(b"[" * 5000 + b"\n" + line(id=[], method={"\ud800": 1}, params=3) + line(id=[], result=None))
        writer.event("still here")
        writer.close()
        assert b"still here" in [text.encode() for text in texts(Path(folder))]


def test_an_endless_line_is_cut(writer, data):
    writer.stderr(b"x" * 100_000)
    wait_until(lambda: texts(data))
    for _ in range(200):
        writer.stderr(b"x" * 65536)
    writer.stderr(b"\nnext\n")
    writer.close()
    assert [record.text for record in read(data) if record.source == "stderr"] == ["x" * 16384 + "…", "next"]


def test_a_stalled_disk_holds_nobody_up_and_the_last_words_are_kept(writer, data):
    release = stalled(writer)
    for block in range(300):
        writer.stderr(b"".join(b"line %d of a flood\n" % (block * 1000 + number) for number in range(1000)))
    for number in range(100):
        call(writer, number, "big", text="x" * 30_000)
    writer.event("Crashed")
    release.set()
    assert [each.outcome for each in calls(writer, data)] == ["ok"] * 100
    output = [record.text for record in read(data) if record.source == "stderr"]
    assert output[-1] == "line 299999 of a flood"
    assert len(output) < 50_000
    assert "Crashed" in texts(data)
    assert any("left out" in text for text in texts(data))


def test_files_are_rotated_under_the_cap_and_a_flood_spares_the_calls(data, monkeypatch):
    monkeypatch.setattr(logsegments, "SEGMENT_BYTES", 10_000)
    monkeypatch.setattr(logsegments, "STREAM_BYTES", 100_000)
    writer = LogWriter(data, "notes")
    call(writer, 1, "early")
    writer.stderr(b"".join(b"line %d\n" % number for number in range(40_000)))
    writer.close()
    assert sum(path.stat().st_size for path in log_files(data)) < 130_000
    numbers = [int(text[5:]) for text in texts(data) if text.startswith("line")]
    assert numbers == list(range(numbers[0], 40_000))
    assert [record.call.target for record in read(data) if record.call] == ["early"]


def test_many_short_runs_leave_a_bounded_number_of_files(data, monkeypatch):
    monkeypatch.setattr(logsegments, "STREAM_FILES", 5)
    for number in range(12):
        write_stderr(data, "notes", f"run {number}\n")
    assert len(log_files(data)) == 5
    assert texts(data)[-1] == "run 11"


def test_a_log_that_cannot_be_written_is_no_error_and_resumes(writer, data):
    data.write_text("a file is in the way")
    write_stderr(data, "notes", "lost\n")
    data.unlink()
    writer.event("first")
    wait_until(lambda: texts(data))
    shutil.rmtree(data)
    writer.event("after clearing")
    writer.close()
    writer.event("after closing")
    assert texts(data) == ["after clearing"]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX limits")
def test_a_full_disk_costs_no_earlier_record_and_writing_resumes(data, sandbox):
    script = """
import resource, sys
from mcptray.common.logwriter.segments import SegmentWriter
def write(writer, text, room):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    writer.add({"time": 1, "kind": "stderr", "text": text})
    writer.flush()
old, new = (SegmentWriter(sys.argv[1], "notes", "", "output") for _ in range(2))
write(old, "before", 1000)
for writer in [old, new] * 300:
    write(writer, "refused" * 100, 200)
write(old, "after", 1000)
write(new, "after too", 1000)
"""
    assert sandbox.start(sys.executable, "-c", script, data).wait() == 0
    assert sorted(texts(data)) == ["after", "after too", "before"]
    assert len(log_files(data)) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX modes")
def test_logs_are_private(data):
    write_stderr(data, "notes", "x\n")
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (data, *data.rglob("*"))} == {0}


def test_any_name_gets_a_folder_of_its_own(data):
    names = ["../up", "a/b", "a_b", "A_B", "CON", "笔记", "长" * 300]
    for name in names:
        write_stderr(data, name, f"I am {name}\n")
    assert recorded_servers(data) == sorted(names)
    assert [texts(data, name) for name in names] == [[f"I am {name}"] for name in names]


def test_processes_write_at_once_and_the_import_is_light(data, sandbox):
    script = """
import sys
before = set(sys.modules)
from mcptray.common.logwriter.writer import LogWriter
assert not (set(sys.modules) - before) & {"json", "re", "typing", "threading", "pathlib"}
writer = LogWriter(sys.argv[1], "notes", sys.argv[2])
for number in range(2000):
    writer.stderr(b"%d\\n" % number)
writer.close()
"""
    processes = [sandbox.start(sys.executable, "-c", script, data, name, stdin=subprocess.DEVNULL) for name in "abc"]
    assert [process.wait() for process in processes] == [0, 0, 0]
    for name in "abc":
        assert [int(record.text) for record in read(data) if record.client == name] == list(range(2000))


def test_damaged_and_newer_files_cost_only_themselves(data):
    write_stderr(data, "notes", "good\n")
    (path,) = log_files(data)
    with path.open("ab") as file:
        file.write(b'\x00\x00\n[1]\n{"kind":"stderr","time":"x"}\n{"kind":"new","time":1}\n')
        file.write(b'{"kind":"event","time":9e9,"level":"info","text":"also good"}\n{"kind":"ev')
    path.with_name("output-0-empty.jsonl").touch()
    path.with_name("output-0-newer.jsonl").write_text('{"version":2,"server":"notes","client":""}\nanything\n')
    assert sorted(texts(data))[1:] == ["also good", "good"]
    assert "newer mcptray" in sorted(texts(data))[0]


def test_following_gives_each_record_once_across_files(data, monkeypatch):
    monkeypatch.setattr(logsegments, "SEGMENT_BYTES", 100)
    write_stderr(data, "notes", "too old\n")
    timeline, seen = Timeline(OwnLogs(data, None, 0)), []
    assert list(timeline.poll()) == []
    writer = LogWriter(data, "notes")
    for number in range(4):
        writer.stderr(b"%d\n" % number)
        wait_until(lambda: [seen.append(record.text) for record in timeline.poll()])
    writer.close()
    assert seen == ["0", "1", "2", "3"]

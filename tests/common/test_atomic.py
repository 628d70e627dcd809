import os
import signal
import subprocess
import sys

import pytest

from mcptray.common.atomic import replacing, scratch_folder, write_atomically
from mcptray.common.logwriter.writer import LogWriter

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="modes and signals are POSIX's")
# As on macOS, and on file systems that have no unnamed files.
NAMED = "atomic._open_unnamed = lambda *_: None"
WRITER = """
import sys, threading, time
from mcptray.common import atomic
from mcptray_servers.calls import stop_calls_on_signals
{change}
def write():
    with atomic.replacing(sys.argv[1]) as file:
        file.write(b"half")
        print(flush=True)
        time.sleep(100)
stop_calls_on_signals()
threading.Thread(target=write, daemon=True).start()
sys.stdin.read()
"""


@posix_only
@pytest.mark.parametrize(("change", "ending"), [("", "SIGKILL"), (NAMED, "SIGTERM"), (NAMED, "exit")])
def test_a_process_that_ends_during_a_write_leaves_no_copy(sandbox, change, ending):
    path = sandbox.write("folder/file", "old")
    if ending == "SIGKILL":
        try:
            os.close(os.open(path.parent, os.O_TMPFILE | os.O_WRONLY))
        except (AttributeError, OSError):
            pytest.skip("needs a file system with unnamed files")
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    writer = sandbox.start(sys.executable, "-c", WRITER.format(change=change), path, **pipes)
    assert writer.stdout.readline()
    if ending != "exit":
        writer.send_signal(signal.Signals[ending])
    writer.communicate()
    assert os.listdir(path.parent) == ["file"]
    assert path.read_text() == "old"


def test_a_write_removes_old_copies_but_not_one_in_use_or_a_file_of_the_users(tmp_path):
    kept = [".mcptray-aaaaaaaaaaaa.tmp", ".mcptray-notes.tmp"]
    for name in (*kept, ".mcptray-0123456789ab.tmp"):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, None if name == kept[0] else (0, 0))
    write_atomically(tmp_path / "file", b"new")
    assert sorted(os.listdir(tmp_path)) == [*kept, "file"]


@posix_only
def test_a_restricted_write_takes_away_what_others_could_do(tmp_path):
    (path := tmp_path / "file").touch()
    path.chmod(0o664)
    with replacing(path, restrict=True) as file:
        assert os.fstat(file.fileno()).st_mode & 0o077 == 0
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(sys.platform != "win32", reason="only there does the mode replace a folder's inherited rights")
def test_on_windows_no_folder_is_made_with_the_mode_that_locks_out_a_user(tmp_path, monkeypatch):
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode=0o777: modes.append(mode) or mkdir(path, mode))
    with scratch_folder(tmp_path / "data" / "bundles"):
        log = LogWriter(tmp_path / "data", "notes")
        log.event("Started.")
        log.close()
    assert modes == [0o777] * 5

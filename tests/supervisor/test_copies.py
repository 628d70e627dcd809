"""The servers that clients run, and those that they leave behind."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from mcptray.common.children import ProcessTree
from mcptray.common.errors import McptrayError
from mcptray.supervisor.copies import end_tree
from mcptray.supervisor.process_matching import is_process_of
from tests.support.supervising import is_alive, posix_only
from tests.support.waiting import wait_until

FILESYSTEM = "npx -y @modelcontextprotocol/server-filesystem@1.2 /docs"


@pytest.mark.parametrize(
    ("entry", "process", "expected"),
    [
        ("python3 /srv/notes.py --port 1", "/usr/bin/python3.11 /srv/notes.py --port 1", True),
        ("python3 /srv/notes.py", "python3 /srv/notes.py --other", False),
        ("python3 /srv/notes.py", "vim /srv/notes.py", False),
        ("/srv/notes.py", "/usr/bin/python3 /srv/notes.py", True),
        ("/srv/notes.py", "vim /srv/notes.py", False),
        ("/srv/notes.py", "python3 /elsewhere/notes.py", False),
        ("/srv/bin/server", "/elsewhere/server", False),
        ("node", "node", False),
        ("/srv/kite", "python3 watcher.py kite", False),
        ("/srv/kite", "python3 watcher.py /srv/kite", False),
        ("/srv/kite", "python3 -m kite", False),
        ("/srv/kite", "node -r /srv/kite", False),
        ("/srv/kite", "bash -n /srv/kite", False),
        ("/srv/kite", "deno fmt /srv/kite", False),
        ("/srv/kite", "uv add kite", False),
        ("/srv/kite", "python3 -u -X utf8 /srv/kite", True),
        ("/srv/kite", "uv run --script /srv/kite", True),
        ("node /srv/a.js", "node supervise.js node /srv/a.js", False),
        (FILESYSTEM, "node lint.js /h/node_modules/.bin/mcp-server-filesystem /docs", False),
        ("uvx mcp-server-time", "python3 watch.py /h/bin/mcp-server-time", False),
        ("sh -c 'ssh -fN -i /h/key db; node /srv/a.js'", "ssh -fN -i /h/key db", False),
        ("sh -c 'node /srv/a.js 2>&1 | cat'", "cat", False),
        (FILESYSTEM, "'npm exec @modelcontextprotocol/server-filesystem@1.2 /docs' '' ''", True),
        (FILESYSTEM, "node /h/.npm/_npx/1/node_modules/.bin/mcp-server-filesystem /docs", True),
        (FILESYSTEM, "node /h/.npm/_npx/1/node_modules/.bin/mcp-server-filesystem /other", False),
        (FILESYSTEM, "node /h/node_modules/.bin/http-server /docs", False),
        (f"cmd /c {FILESYSTEM}", r"node.exe 'C:\node_modules\@modelcontextprotocol\server-filesystem\i' /docs", True),
        ("uvx mcp-server-time==2", "/h/.local/bin/uv tool uvx mcp-server-time==2", True),
        ("uvx mcp-server-time==2", "/h/.cache/uv/a/bin/python /h/.cache/uv/a/bin/mcp-server-time", True),
        ("uvx mcp-server-time", "uv tool install mcp-server-time", False),
        ("sh -c 'cd /srv && sleep 5; exec node /srv/a.js'", "node /srv/a.js", True),
        ("sh -c 'cd /srv && sleep 5; exec node /srv/a.js'", "sleep 5", False),
    ],
)  # fmt: skip
def test_an_entrys_process_is_recognised_and_no_other(entry, process, expected):
    assert is_process_of(shlex.split(entry), shlex.split(process)) == expected


@posix_only
def test_a_copy_has_an_owner_until_its_client_dies_and_only_then_can_be_ended(sandbox, service):
    script = "import subprocess, time; subprocess.Popen(['sleep', '300']); print(flush=True); time.sleep(300)"
    command = [sys.executable, str(sandbox.write("server.py", script)), "--token", "first-value"]
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": {"command": command[0], "args": command[1:]}}})
    cursor = shutil.copy(os.path.realpath("/bin/sh"), sandbox.home / "cursor")
    client = sandbox.start(cursor, "-c", f"{shlex.join(command)}; :", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    client.stdout.readline()
    tree = psutil.Process(client.pid).children(recursive=True)
    try:
        (copy,) = service.supervision.copies()
        assert (copy.server, copy.client, copy.owner, copy.is_leftover) == ("notes", "cursor", "Cursor", False)
        assert copy.processes == 2 and copy.memory_bytes > 1_000_000 and "first-value" not in copy.command
        with pytest.raises(McptrayError, match="in use by Cursor"):
            service.supervision.end_leftover(copy)

        client.kill()
        client.wait()
        assert wait_until(lambda: [found.pid for found in service.supervision.copies() if found.is_leftover]) == [
            copy.pid
        ]
        assert "not a server" in sandbox.run("processes", "--end", client.pid, expect=1).stderr
        assert sandbox.json("processes", "--end-leftovers") == {"processes": []}
        assert not any(is_alive(process.pid) for process in tree)
    finally:
        for process in tree:
            if process.is_running():
                process.kill()


STAYS = f"#!{sys.executable}\nimport time; print(flush=True); time.sleep(300)"


@contextlib.contextmanager
def orphan(sandbox, command, folder):
    """Runs a shell command whose shell then exits."""
    script = f"{command} </dev/null 2>/dev/null & echo $! >&2"
    shell = sandbox.start("sh", "-c", script, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process = psutil.Process(int(shell.stderr.readline()))
    try:
        shell.stdout.readline()
        shell.wait()
        yield process
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


@posix_only
@pytest.mark.parametrize(
    ("entry", "folder", "command", "is_leftover"),
    [
        ("~/ours/kite", "theirs", "DB=test ~/ours/kite", True),
        ("~/ours/kite", "ours", "DB=test PYTHON other.py kite", False),
        ("~/ours/kite", "theirs", "DB=test ./kite", False),
        ("~/ours/kite", "ours", "DB=production ~/ours/kite", False),
        ("~/ours/kite", "ours", "DB=test HOME=/elsewhere ~/ours/kite", False),
        ("~/ours/kite", "ours", "DB=test sh -c 'SYSTEMD_EXEC_PID=$$ exec ~/ours/kite'", False),
        ("~/ours/kite", "ours", "DB=test XPC_SERVICE_NAME=org.example.kite ~/ours/kite", False),
        ("~/ours/kite", "ours", "DB=test nohup ~/ours/kite", False),
        ("~/ours/kite", "ours", "env DB=test _=/usr/bin/setsid ~/ours/kite", False),
        ("PYTHON other.py", "ours", "DB=test PYTHON other.py", True),
        ("PYTHON other.py", "theirs", "DB=test PYTHON other.py", False),
        ("PYTHON -m other", "theirs", "DB=test PYTHON -m other", False),
    ],
)
def test_only_the_entrys_own_orphan_is_ended(sandbox, service, entry, folder, command, is_leftover):
    if "nohup" in command and (sys.platform != "linux" or signal.getsignal(signal.SIGHUP) == signal.SIG_IGN):
        pytest.skip("nohup cannot be told from here")
    for name in ("ours/kite", "ours/other.py", "theirs/kite", "theirs/other.py"):
        sandbox.write(name, STAYS).chmod(0o755)
    program, *args = [word.replace("~", str(sandbox.home)).replace("PYTHON", sys.executable) for word in entry.split()]
    kite = {"command": program, "args": args, "env": {"DB": "test"}, "cwd": str(sandbox.home / "ours")}
    sandbox.write(".gemini/settings.json", {"mcpServers": {"kite": kite}})
    with orphan(sandbox, command.replace("PYTHON", sys.executable), sandbox.home / folder) as process:
        copies = service.supervision.copies()
        assert [(copy.pid, copy.is_leftover) for copy in copies] == [(process.pid, True)] * is_leftover
        for copy in copies:
            end_tree(copy.pid, copy.started_at - 5)  # As if its id had been given out again.
            assert is_alive(process.pid)
            service.supervision.end_leftover(copy)
        assert is_alive(process.pid) != is_leftover


@posix_only
def test_a_stranger_that_is_given_an_exited_childs_id_is_not_ended(sandbox):
    stranger = sandbox.start("sleep", "300", start_new_session=True)
    tree = ProcessTree()
    tree.adopt(stranger.pid)
    tree.note_exit()
    tree.end()
    assert stranger.poll() is None

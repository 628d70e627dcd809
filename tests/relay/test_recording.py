"""The relay in front of anybody's server changes nothing that the client or the server can see."""

import json
import random
import signal
import sys
from subprocess import PIPE

import pytest

from tests.support.supervising import RELAY, logged, posix_only, use_servers, wait_until_gone

ECHO = "import os\nwhile chunk := os.read(0, 5000): os.write(1, chunk)\n"
WITH_CHILD = """
import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"], stdin=subprocess.DEVNULL,
                         start_new_session=True)
print(os.getpid(), child.pid, flush=True)
"""


@pytest.fixture
def relay(sandbox):
    use_servers(sandbox)

    def start(script, *args, program=None, options=(), env=None):
        command = program or (sys.executable, sandbox.write("server.py", script))
        ours = ("--data", sandbox.data_dir, "--client", "cursor", "--name", "notes", *options)
        return sandbox.start(*RELAY, *ours, "--", *command, *args, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env)

    return start


def test_bytes_stderr_and_the_exit_code_pass_untouched(relay):
    sent = b"\xef\xbb\xbf{}\r\n\x1a\x00" + random.Random(5).randbytes(1_000_000) + b"no line end"
    process = relay(ECHO + r"os.write(2, b'\xd6\xd0\x1b[31m\r\n'); raise SystemExit(37)")
    assert process.communicate(sent) == (sent, b"\xd6\xd0\x1b[31m\r\n")
    assert process.returncode == 37


def test_arguments_variables_and_the_folder_reach_the_server(relay, sandbox):
    args = ["", "a b", '{"k":"v"}', "--", "--data", "笔记", "a&b|c^%PATH%", "end\\"]
    script = "import json, os, sys; print(json.dumps([sys.argv[1:], os.environ['NOTES'], os.getcwd()]))"
    process = relay(script, *args, env={"NOTES": "我的 notes"})
    assert json.loads(process.communicate()[0]) == [args, "我的 notes", str(sandbox.home)]


def test_traffic_and_stderr_are_recorded_without_secrets(relay, sandbox):
    script = """
import os, sys
sys.stdin.readline()
print("using", os.environ["NOTES_TOKEN"], "and", sys.argv[2], file=sys.stderr)
print('{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"three notes"}]}}')
"""
    process = relay(script, "--api-key", "second-value", env={"NOTES_TOKEN": "first-value"})
    request = b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"find_notes"}}\n'
    assert b"using first-value and second-value" in process.communicate(request)[1]
    log = logged(sandbox)
    assert "find_notes" in log and "three notes" in log and "using *** and ***" in log
    assert "first-value" not in log and "second-value" not in log


def test_traffic_goes_on_when_nothing_can_be_recorded(relay, sandbox):
    sandbox.data_dir.rmdir()
    sandbox.data_dir.write_text("a file, where the folder should be")
    process = relay(ECHO)
    assert process.communicate(b"{}\n" * 5000) == (b"{}\n" * 5000, b"")
    assert process.returncode == 0


@posix_only
def test_traffic_goes_on_when_the_disk_takes_no_more(sandbox):
    ours = ("--data", use_servers(sandbox).data_dir, "--client", "cursor", "--name", "notes")
    limited = ("/bin/sh", "-c", 'ulimit -f 1; exec "$@"', "sh", *RELAY, *ours, "--", "cat")
    process = sandbox.start(*limited, stdin=PIPE, stdout=PIPE, stderr=PIPE, env={"PYTHONDONTWRITEBYTECODE": "1"})
    sent = b'{"jsonrpc":"2.0","method":"notifications/progress"}\n' * 5000
    assert process.communicate(sent) == (sent, b"")
    assert process.returncode == 0


def test_a_missing_command_is_named(relay):
    process = relay("", program=["no-such-program"])
    assert b"cannot start no-such-program" in process.communicate()[1]
    assert process.returncode == 127


@posix_only
def test_a_script_with_no_first_line_is_run_by_the_shell_as_clients_do(relay, sandbox):
    script = sandbox.write("start server", 'echo "$1"')
    assert b"Permission denied" in relay("", program=[script]).communicate()[1]
    script.chmod(0o755)
    assert relay("", "a b", program=[script]).communicate() == (b"a b\n", b"")


def test_the_mender_is_used_when_asked_for(relay):
    reply = '{"jsonrpc":"2.0","id":1,"result":{}}'
    script = f"import sys; sys.stdin.readline(); print('Ready!'); print('{reply}')"
    process = relay(script, options=("--mend", "noise"))
    assert json.loads(process.communicate(b'{"jsonrpc":"2.0","id":1,"method":"ping"}\n')[0]) == json.loads(reply)


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1"])
def test_a_signal_reaches_the_server(relay, name):
    # Short sleeps: Python runs no handler for a signal that comes just before a call that blocks.
    script = f"import signal, sys, time; signal.signal(signal.{name}, lambda *_: sys.exit(5)); print(flush=True)\n"
    script += "while True: time.sleep(0.01)"
    process = relay(script)
    process.stdout.readline()
    process.send_signal(getattr(signal, name))
    assert process.wait() == 5


@posix_only
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM", "SIGPIPE"])
def test_it_dies_by_the_signal_that_ended_the_server(relay, name):
    process = relay("", program=["/bin/sh", "-c", f"kill -s {name[3:]} $$"])
    assert process.wait() == -getattr(signal, name)


def test_a_frozen_server_that_is_owed_a_large_request_does_not_outlive_its_client(sandbox):
    impatient = "from mcptray.relay import main, session; session._LINGER_SECONDS = 0.1; main.main()"
    ours = ("--data", use_servers(sandbox).data_dir, "--client", "cursor", "--name", "notes")
    server = (sys.executable, sandbox.write("server.py", WITH_CHILD + "time.sleep(300)"))
    process = sandbox.start(sys.executable, "-c", impatient, *ours, "--", *server, stdin=PIPE, stdout=PIPE)
    pids = process.stdout.readline().split()
    process.communicate(b"x" * 1_000_000)
    wait_until_gone(*map(int, pids))


def test_a_child_that_holds_the_output_open_is_ended_with_the_server(relay):
    process = relay(WITH_CHILD + "sys.exit(4)")
    pids = process.stdout.readline().split()
    assert process.wait() == 4
    wait_until_gone(*map(int, pids))


def test_a_killed_relay_leaves_nothing_behind_even_what_ignores_sigterm(relay):
    process = relay("import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN)" + WITH_CHILD + "time.sleep(300)")
    pids = process.stdout.readline().split()
    process.kill()
    wait_until_gone(*map(int, pids))


def test_a_server_that_ignores_the_end_of_input_is_ended(sandbox):
    impatient = "from mcptray.relay import main, session; session._LINGER_SECONDS = 0.1; main.main()"
    ours = ("--data", use_servers(sandbox).data_dir, "--client", "cursor", "--name", "notes")
    server = (sys.executable, sandbox.write("server.py", WITH_CHILD + "time.sleep(300)"))
    process = sandbox.start(sys.executable, "-c", impatient, *ours, "--", *server, stdin=PIPE, stdout=PIPE)
    pids = process.stdout.readline().split()
    process.stdin.close()
    process.wait()
    wait_until_gone(*map(int, pids))


@pytest.mark.skipif(sys.platform != "win32", reason="batch files are Windows' own")
def test_a_batch_file_is_found_by_its_bare_name_and_gets_its_arguments_whole(relay, sandbox):
    sandbox.write("my tools/args.py", "import json, sys; print(json.dumps(sys.argv[1:]))")
    sandbox.write("my tools/npx", "#!/bin/sh")
    folder = sandbox.write("my tools/npx.cmd", f'@"{sys.executable}" "%~dp0args.py" %*\r\n').parent
    args = ["-y", "a b", "a&b", "pkg@^1", "a|b", '{"k":"v w"}', "C:\\my dir\\", ""]
    process = relay("", *args, program=["npx"], env={"PATH": f"{folder};{sandbox.env['PATH']}"})
    output, complaints = process.communicate()
    assert complaints == b""
    assert json.loads(output) == args


def test_starting_loads_nothing_heavy(sandbox):
    script = "import sys; from mcptray.relay import bundled, failover, main, managed, spawning; print(*sys.modules)"
    loaded = use_servers(sandbox).start(sys.executable, "-S", "-c", script, stdout=PIPE).communicate()[0].decode()
    assert not {"asyncio", "dataclasses", "hashlib", "logging", "pathlib", "typing"} & set(loaded.split())
    assert sys.platform == "win32" or "subprocess" not in loaded.split()

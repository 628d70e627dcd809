"""Servers that start slowly, never answer, crash, or collide with another copy."""

import socket
import sys

import pytest

from tests.support.broken_servers import LOCKS, PYTHON, failing_unless
from tests.support.doctoring import not_on_windows
from tests.support.supervising import not_under_wine

SEARCH = ["search"]


@pytest.mark.parametrize(
    "slow", ["time.sleep(0.6)", "def tools_list(_): time.sleep(0.6); return {'result': {'tools': TOOLS}}"]
)
def test_start_beyond_the_limit(clinic, slow):
    clinic.add_server(slow, client="codex", startup_timeout_sec=0.1)
    clinic.finds("slow-start", "starts more slowly than Codex's limit of 0.1 s", "The handshake took")
    assert clinic.heals() == SEARCH
    assert clinic.entry.extra == {"startup_timeout_sec": 60}


def test_start_beyond_codexs_wait_before_a_turn(clinic):
    clinic.codex_settings = "mcp_optional_startup_grace_ms = 50\n"
    clinic.add_server("time.sleep(0.4)", client="codex")
    clinic.finds("slow-start", "Codex waits only 0.05 s for the server before a turn", verdict="warning")
    assert clinic.heals() == SEARCH
    clinic.finds_nothing()


def test_only_the_first_start_is_slow(clinic):
    clinic.add_server("if first_run(): time.sleep(600)")
    clinic.finds("slow-start", "The server's first start is slow", "The second took", verdict="healthy", timeout=3)


@not_under_wine
def test_silent_download_is_left_alone_until_it_ends(clinic):
    downloads = """
        import socket
        open(__file__ + ".starts", "a").write("x")
        if first_run():
            registry = socket.create_server(("127.0.0.1", 0))
            with socket.create_connection(registry.getsockname()):
                time.sleep(4)
            assert open(__file__ + ".starts").read() == "x"
        """
    clinic.add(clinic.program("bin/npx", downloads), "-y", "notes", client="codex", startup_timeout_sec=2)
    clinic.finds("slow-start", "The server's first start is slow", verdict="healthy")


def test_download_that_is_cut_short_says_so(clinic):
    npx = clinic.program("bin/npx", "print('npm warn exec notes will be installed', file=sys.stderr); time.sleep(600)")
    clinic.add(npx, "-y", "notes")
    clinic.finds("slow-start", "still being downloaded, and the doctor cut that short", verdict="warning", timeout=2)


@pytest.mark.parametrize(
    ("code", "seen"),
    [
        ("print('Connecting to the index', file=sys.stderr); time.sleep(600)", "Connecting to the index"),
        ("import subprocess; subprocess.run([sys.executable, '-c', 'import time; time.sleep(600)'])", "-c import time"),
        ("tools_list = lambda params: None", "No answer to tools/list"),
    ],
)
def test_hang(clinic, code, seen):
    clinic.add_server(code)
    clinic.finds("hang", "The server runs but never answers", seen, timeout=2)


@pytest.mark.parametrize(
    ("code", "seen"),
    [
        ("print('ERROR: cache is cold', file=sys.stderr); int('x')", "ValueError: invalid literal"),
        ("sys.exit(3)", "It printed nothing.\nIt exited with code 3"),
        ("print('Fatal: index is damaged'); sys.exit(1)", "index is damaged"),
        (failing_unless("False", "panic: nil map\n\ngoroutine 1 [running]:\nmain.main()"), "panic: nil map"),
    ],
)
def test_crash(clinic, code, seen):
    clinic.add_server(code)
    assert not clinic.finds("crash", "The server fails as it starts", seen).fixable


@not_on_windows
def test_server_that_is_killed(clinic):
    clinic.add_server("os.kill(os.getpid(), 9)")
    clinic.finds("crash", "is killed as it starts", "SIGKILL")


def test_crash_whose_exit_code_a_pipe_hides(clinic):
    clinic.add("sh", "-c", f"{PYTHON} '{clinic.script('1 / 0')}' | cat")
    clinic.finds("crash", "fails as it starts", "ZeroDivisionError")


def test_crash_names_the_servers_own_line(clinic):
    script = clinic.sandbox.write("notes/server.py", "import json\n\njson.loads('{')\n")
    clinic.add(PYTHON, script, env={"PYTHONUTF8": "1"})
    clinic.finds("crash", "fails", f"{script}:3")


def test_windows_standard_library_is_not_taken_for_the_servers_code(clinic):
    said = r"""Traceback (most recent call last):
      File "C:\notes\server.py", line 3, in <module>
      File "C:\Python312\Lib\json\decoder.py", line 354, in raw_decode
    """
    clinic.add_server(failing_unless("False", said + "\nValueError: no index"))
    clinic.finds("crash", "fails", r"C:\notes\server.py:3")


def test_server_that_fails_only_once(clinic):
    clinic.add_server("if first_run(): sys.exit('Error: made a new index')")
    clinic.finds("crash", "failed once, and then started", "made a new index", verdict="warning")


BINDS = "import socket; listener = socket.create_server(('127.0.0.1', int(sys.argv[1])))"


@not_under_wine
def test_port_that_another_process_holds(clinic):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        clinic.add_server(BINDS, args=[str(holder.getsockname()[1])])
        clinic.finds("single-instance", "another process has its port, lock or name", "has that port")


def test_port_that_is_taken_on_a_chinese_windows(clinic):
    said = "[Errno 10048] error while attempting to bind on ('127.0.0.1', 1): 通常每个套接字地址只允许使用一次。"
    clinic.add_server(failing_unless("False", said))
    clinic.finds("single-instance", "another process has its port", "Errno 10048")


def test_second_copy_is_tried_in_a_deep_look(clinic, no_late_tools):
    clinic.add_server(LOCKS)
    clinic.finds_nothing()
    refusal = "PermissionError" if sys.platform == "win32" else "BlockingIOError"
    clinic.finds("single-instance", "its port, lock or name", refusal, verdict="warning", deep=True)


def test_doctors_own_probes_do_not_make_a_server_broken(clinic):
    for client in ("cursor", "codex", "claude-desktop"):
        clinic.add_server(LOCKS, "time.sleep(0.3)", client=client)
    assert [report.tool_names for report in clinic.reports()] == [SEARCH] * 3


def test_container_name_that_is_taken(clinic):
    said = 'docker: Error response from daemon: Conflict. The container name "/notes" is already in use by container'
    docker = clinic.program("bin/docker", failing_unless("'--name' not in sys.argv", said, 125))
    clinic.add(docker, "run", "-i", "--name", "notes", "notes:1")
    clinic.finds("single-instance", "port, lock or name", "already in use")
    assert clinic.heals() == SEARCH


def test_nodes_error_line_is_the_evidence_and_not_its_source_or_its_code(clinic):
    said = """\
        /srv/notes/index.js:1
        if (!process.env.NOTES_KEY) fail("already running"); listen()
        ^
        Error: listen EADDRINUSE: address already in use 127.0.0.1:1
            at Server.setupListenHandle (node:net:1908:16) {
          code: 'EADDRINUSE',
        }"""
    clinic.add_server(failing_unless("False", said))
    clinic.finds("single-instance", "another process has its port", "Error: listen EADDRINUSE")

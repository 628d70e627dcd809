"""What the client's own process and log tell, and the copies of a server that are running."""

import json
import os
import subprocess
import time

import psutil
import pytest

from tests.support.broken_servers import LOCKS, PYTHON
from tests.support.supervising import App, is_alive, not_under_wine, posix_only, set_up, use_servers
from tests.support.waiting import wait_until

SEARCH = ["search"]
DESKTOP = "claude-desktop"


def write_log(clinic, *texts):
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(time.time() + 5))
    lines = "".join(f"{stamp} [notes] [info] {text}\n" for text in texts)
    clinic.write_desktop_log(lines)


def start_client(clinic, name, then="", **env):
    program = clinic.sandbox.write(f"apps/{name}", f"import subprocess, sys\n{then}\nprint(flush=True); input()")
    client = clinic.sandbox.start(PYTHON, program, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    client.stdout.readline()
    return psutil.Process(client.pid)


def test_path_comes_from_the_clients_log(clinic):
    folder = clinic.program("private/notes-mcp").parent
    clinic.add("notes-mcp", client=DESKTOP)
    write_log(clinic, f"Using MCP server command: x with path: {{\n paths: [\n '{folder}',\n [length]: 1\n ]\n}}")
    clinic.finds_nothing()


@not_under_wine
def test_path_comes_from_the_running_client(clinic):
    clinic.env["PATH"] = clinic.path_with(clinic.program("private/notes-mcp"))
    clinic.add("notes-mcp", client="codex")
    start_client(clinic, "codex", PATH="/usr/bin")
    clinic.finds("gui-path", "not on Codex's PATH", "The PATH of the running Codex: /usr/bin")


def test_log_says_that_the_client_did_not_find_what_the_doctor_finds(clinic):
    folder = clinic.program("private/notes-mcp").parent
    clinic.add("notes-mcp", client=DESKTOP, env={"PATH": folder})
    write_log(clinic, "Initializing server...", "spawn notes-mcp ENOENT")
    clinic.finds("gui-path", "not on Claude Desktop's PATH", "spawn notes-mcp ENOENT")
    assert clinic.heals() == SEARCH


def test_log_tells_of_a_failure_that_the_doctor_does_not_see(clinic):
    clinic.add_server(client=DESKTOP)
    write_log(clinic, "Initializing server...", "Server transport closed unexpectedly")
    clinic.finds("client-log", "log says that its last start failed", "closed unexpectedly", verdict="warning")


@not_under_wine
@pytest.mark.parametrize("is_edited_later", [True, False])
def test_client_that_was_not_restarted(clinic, is_edited_later):
    path = clinic.add_server(client=DESKTOP)
    changed = start_client(clinic, DESKTOP).create_time() + (30 if is_edited_later else -30)
    os.utime(path, (changed, changed))
    if is_edited_later:
        finding = clinic.finds("not-restarted", "Claude Desktop has not been restarted", verdict="warning")
        assert not finding.fixable and finding.fixes[0].summary == "Restart Claude Desktop"
    else:
        clinic.finds_nothing()


def test_tools_have_changed_since_the_client_asked(clinic):
    clinic.add_server(client=DESKTOP)
    write_log(clinic, 'Message from server: {"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"find"}]}}')
    clinic.finds("stale-tools", "have changed since Claude Desktop last asked", "+search -find", verdict="warning")


@not_under_wine
def test_copy_that_the_client_runs_is_not_called_broken(clinic):
    clinic.add_server(LOCKS, "first_run()", client="codex")
    script = clinic.entry.args[0]
    start_client(clinic, "codex", f"server = subprocess.Popen([sys.executable, {script!r}], stdin=subprocess.PIPE)")
    wait_until(lambda: os.path.exists(script + ".ran"))
    clinic.finds("single-instance", "port, lock or name", "A client is running this server now", verdict="warning")


STAYS = "import threading; threading.Thread(target=time.sleep, args=[600]).start()"


def test_server_that_outlives_its_input(clinic, no_late_tools):
    clinic.add("sh", "-c", f"{PYTHON} '{clinic.script(STAYS)}'; true")
    clinic.finds_nothing()
    clinic.finds("orphans", "keeps running after its client has gone", verdict="warning", deep=True)
    assert clinic.heals() == SEARCH


@posix_only
def test_leftover_copy_is_ended_only_if_the_user_says_so(clinic, no_late_tools):
    clinic.add_server(STAYS)
    detach = ["sh", "-c", '"$@" >/dev/null 2>&1 & echo $!', "sh", PYTHON, *clinic.entry.args]
    leftover = psutil.Process(int(subprocess.check_output(detach, env=clinic.sandbox.env)))
    try:
        wait_until(lambda: leftover.cmdline()[0] == PYTHON)
        if leftover.ppid() != 1 and leftover.parent().name() != "systemd":
            pytest.skip("orphans go to a reaper here that is not the system's")
        clinic.finds("orphans", "left over from clients that have gone", str(leftover.pid), verdict="warning")
        clinic.is_left_alone()
        assert is_alive(leftover.pid)
        clinic.choose("End the leftover processes")
        assert not is_alive(leftover.pid)
    finally:
        if leftover.is_running():
            leftover.kill()


def test_bundled_server_that_the_user_stopped(clinic):
    sandbox = use_servers(clinic.sandbox)
    set_up(sandbox, "notes", root=[str(clinic.home)])
    words = ["-P", "-m", "mcptray.relay.main"]
    relay = clinic.shell_script("bin/mcptray-relay", f'exec {PYTHON} {" ".join(words)} "$@"')
    clinic.add(relay, "--data", sandbox.data_dir, "--client", "codex", "--server", "notes", client="codex")
    with App(sandbox) as app:
        app.open()
        app.start("notes")
        app.stop("notes")
        clinic.finds("stopped", "You stopped this server in mcptray", "notes")
        clinic.is_left_alone()
        clinic.choose("Start it")
        app.wait_for("notes")
        assert clinic.diagnose().stages["start"] == "passed"


def test_bundled_server_that_cannot_reach_its_database(clinic):
    report = json.dumps({"ok": False, "problem": "Access denied for user 'app'"})
    health = f"resources_read = lambda params: {{'result': {{'contents': [{{'text': {report!r}}}]}}}}"
    clinic.add(clinic.program("bin/mcptray-relay", health), "--data", clinic.sandbox.data_dir, "--server", "notes")
    clinic.finds("server-health", "says that they cannot work", "Access denied", verdict="warning")

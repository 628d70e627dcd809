"""A password in a real keychain reaches the server, from the stripped environment that clients give."""

import json
import shutil
import subprocess
import sys

import pytest

from mcptray.system.programs import own_program
from tests.support.database import ADMIN_PASSWORD, database_server
from tests.support.leaving import purge
from tests.support.managing import STATEFUL
from tests.support.rpc import LEGACY, MODERN, Session
from tests.support.sandbox import Sandbox
from tests.support.supervising import App, connect, logged, wait_until_gone
from tests.support.waiting import wait_until

pytestmark = pytest.mark.interop

# No service folders, so the bus starts nothing by itself.
BUS = """<busconfig><type>session</type><listen>unix:path={socket}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""


@pytest.fixture
def desktop(sandbox, tmp_path_factory):
    """The sandbox, with a session bus and an unlocked GNOME keyring of its own."""
    if not all(map(shutil.which, ("dbus-daemon", "dbus-send", "gnome-keyring-daemon"))):
        pytest.skip("needs dbus-daemon and gnome-keyring")
    runtime = tmp_path_factory.mktemp("run")
    config = sandbox.write("bus.conf", BUS.format(socket=runtime / "bus"))
    bus = sandbox.start("dbus-daemon", f"--config-file={config}", "--print-address", stdout=subprocess.PIPE, text=True)
    del sandbox.env["PYTHON_KEYRING_BACKEND"]
    sandbox.env |= {"DBUS_SESSION_BUS_ADDRESS": bus.stdout.readline().strip(), "XDG_RUNTIME_DIR": str(runtime)}
    keyring = sandbox.start(
        "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets", stdin=subprocess.PIPE
    )
    keyring.stdin.write(b"login password")
    keyring.stdin.close()
    ping = ("dbus-send", "--print-reply", "--dest=org.freedesktop.secrets", "/", "org.freedesktop.DBus.Peer.Ping")
    wait_until(lambda: subprocess.run(ping, env=sandbox.env, capture_output=True).returncode == 0, "the keyring")
    return sandbox


def test_clients_of_both_eras_query_with_a_keychain_password_with_the_app_open_and_closed(desktop):
    settings = database_server().settings()
    options = [f"--set={key}={value}" for key, value in settings.items() if key != "password"]
    desktop.run("setup", "mysql", *options, env={"MYSQL_PASSWORD": ADMIN_PASSWORD})
    stored = b"".join(path.read_bytes() for path in desktop.data_dir.rglob("*") if path.is_file())
    assert ADMIN_PASSWORD.encode() not in stored

    stripped = Sandbox(desktop.home)
    stripped.env = {name: desktop.env[name] for name in ("HOME", "PATH")}

    def all_can_query():
        sql = f"SELECT '{ADMIN_PASSWORD}' AS echo"
        return all(client.data("query_mysql", sql=sql)["rows"] == [[ADMIN_PASSWORD]] for client in clients)

    with App(desktop) as observer:
        try:
            supervisor = desktop.start(own_program("mcptray"), "supervise")
            observer.wait_for("mysql")
            clients = [connect(stripped, "mysql", "cursor", LEGACY), connect(stripped, "mysql", "codex", MODERN)]
            assert all_can_query()
            assert observer.status("mysql").clients == ("codex", "cursor")
            shared = observer.status("mysql").pid
            supervisor.kill()
            wait_until_gone(shared)
            assert all_can_query()
            clients.append(connect(stripped, "mysql", "claude-desktop"))
            assert all_can_query()
        finally:
            stripped.close()
    assert logged(desktop).count("AS echo") >= 7 and ADMIN_PASSWORD not in logged(desktop)


def test_a_managed_server_gets_its_key_from_the_keychain_and_off_writes_it_back(desktop):
    key = "ghp_Zk81mQpL02xVb7Rt5YwNc3HdJ9sAe6Uf4GiO"
    script = 'printf %s "$GITHUB_TOKEN" > ~/given; exec "$@"'
    entry = {"command": "/bin/sh", "args": ["-c", script, "sh", *map(str, STATEFUL)], "env": {"GITHUB_TOKEN": key}}
    file = desktop.write(".cursor/mcp.json", {"mcpServers": {"notes": entry}})
    before = file.read_bytes()
    assert "No keychain" not in desktop.run("manage", "notes", "--start", "eager").stderr
    assert key not in file.read_text("utf-8") + (desktop.data_dir / "secrets.json").read_text("utf-8")

    given, managed = desktop.home / "given", json.loads(file.read_bytes())["mcpServers"]["notes"]
    given.unlink()
    stripped = Sandbox(desktop.home)
    stripped.env = {name: desktop.env[name] for name in ("HOME", "PATH")}
    try:
        Session(stripped, managed["command"], *managed["args"], env=managed["env"])
        wait_until(lambda: given.exists() and given.read_text() == key, "the key")
    finally:
        stripped.close()
    desktop.run("manage", "notes", "--off")
    assert file.read_bytes() == before


def test_purge_empties_the_keychain_and_says_so_if_it_cannot(desktop):
    def in_keychain(service):
        ask = (sys.executable, "-m", "keyring", "get", service, "token")
        return subprocess.run(ask, env=desktop.env, capture_output=True).returncode == 0

    store = (
        sys.executable,
        "-c",
        "import sys, mcptray.common.secrets as s; s.SecretStore(sys.argv[1]).set('token', 'x')",
    )
    for env, status in (({"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}, 1), ({}, 0)):
        subprocess.run([*store, desktop.data_dir], env=desktop.env, check=True)
        service = json.loads((desktop.data_dir / "secrets.json").read_bytes())["service"]
        said = purge(desktop, "--yes", env=env, expect=status).stderr
        assert in_keychain(service) == (service in said) == bool(status)

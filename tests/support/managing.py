"""Sessions of a managed `stateful_server.py`, and what their relays leave in the data folder."""

import json
import sys
from pathlib import Path

from mcptray.common.managed import files
from mcptray.common.managed.options import Options
from tests.support.rpc import LEGACY, Session
from tests.support.supervising import RELAY
from tests.support.waiting import wait_until

SCRIPT = Path(__file__).with_name("stateful_server.py")
STATEFUL = (*(("cmd", "/c") if sys.platform == "win32" else ()), sys.executable, SCRIPT)
# Its deadlines count ticks, so this makes them all short.
BRISK_RELAY = (
    sys.executable,
    "-c",
    "from mcptray.relay import failover, main; failover._TICK_SECONDS = 0.05; main.main()",
)


def connect(sandbox, *args, client="cursor", era=LEGACY, relay=RELAY, server=STATEFUL, options=(), **session):
    ours = ("--data", sandbox.data_dir, "--client", client, "--manage", "notes", *options)
    return Session(sandbox, *relay, *ours, "--", *server, *args, era=era, **session)


def warm_up(sandbox, *args, **options):
    """One whole session, after which its answers are remembered."""
    session = connect(sandbox, *args, **options)
    session.tools()
    close(session)
    (sandbox.home / "journal").unlink()


def close(session):
    session.process.stdin.close()
    assert session.process.wait() == 0


def set_options(sandbox, name="notes", **options):
    files.write(Options.path(sandbox.data_dir, name), options)


def journal(sandbox):
    path = sandbox.home / "journal"
    return path.read_text(encoding="utf-8").splitlines() if path.exists() else []


def stored(sandbox, folder):
    return [json.loads(path.read_bytes()) for path in sorted((sandbox.data_dir / folder).rglob("*.json"))]


def wait_for_report(sandbox, **wanted):
    def find():
        return next((report for report in stored(sandbox, "run/sessions") if wanted.items() <= report.items()), None)

    return wait_until(find, f"a session with {wanted}")


def notified(session):
    return [message["method"] for message in session.notifications]

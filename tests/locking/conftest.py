import json

import pytest

from tests.support.packages import Registry
from tests.support.rpc import Session

FILE = ".cursor/mcp.json"


class User:
    """Has `notes` 1.0.0 published, and in Cursor."""

    def __init__(self, sandbox, kind):
        self.sandbox, self.registry = sandbox, Registry(kind)
        self.launcher = self.registry.use_in(sandbox)
        self.registry.publish_helper("1.0.0")
        self.registry.publish_server("1.0.0")
        self.write("notes", "--first")

    def write(self, *words, launcher=None, env=None, file=FILE):
        command, *args = [*(launcher or self.launcher), *words]
        self.sandbox.write(file, {"mcpServers": {"notes": {"command": command, "args": args, "env": env or {}}}})

    def entry(self, file=FILE):
        return json.loads((self.sandbox.home / file).read_bytes())["mcpServers"]["notes"]

    def connect(self, file=FILE, change=lambda word: word):
        entry = self.entry(file)
        return Session(self.sandbox, entry["command"], *map(change, entry["args"]), env=entry.get("env"))

    def about(self, **options):
        """What a new session runs."""
        session = self.connect(**options)
        answer = session.data("about")
        session.process.stdin.close()
        session.process.wait()
        return answer

    def copies(self):
        return sorted(path for path in self.sandbox.data_dir.glob("locks/*/*") if path.name != "saved")

    def is_locked(self, answer):
        return answer["file"].startswith(str(self.sandbox.data_dir))


KINDS = {"npm": pytest.param("npm", marks=pytest.mark.interop), "uv": "uv"}


@pytest.fixture(params=KINDS.values())
def user(request, sandbox):
    user = User(sandbox, request.param)
    yield user
    user.registry.close()


def only(kind):
    return pytest.mark.parametrize("user", [KINDS[kind]], indirect=True)

"""A home folder that holds set-ups, and what a real client and the doctor each make of it."""

import json
import shutil
import subprocess
from pathlib import Path

from mcptray.system.programs import own_program
from tests.interop.conformance import loopback
from tests.interop.conformance.real_clients import REAL_CLIENTS
from tests.interop.conformance.setups import ENVIRONMENT
from tests.support.broken_servers import PYTHON, source
from tests.support.tools import PATH_WITH_NODE, loopback_only, node_program

# Cline leaves a daemon behind. In a process table of their own, all processes end with the command.
_OWN_PROCESSES = ("unshare", "--pid", "--fork", "--kill-child", "--mount-proc")
# The server notes how it was first launched.
_WITNESS = """
TOOLS = [tool("of_{name}_end")]
if not os.path.exists({note!r}):
    env = {{name: value for name, value in os.environ.items() if name.startswith(("T_", "DATABASE_"))}}
    with open({note!r} + str(os.getpid()), "w") as note:
        json.dump({{"args": sys.argv[1:], "cwd": os.getcwd(), **env}}, note)
    os.replace(note.name, {note!r})
"""


class Room:
    def __init__(self, sandbox, client_id):
        self.sandbox, self.id, self.client = sandbox, client_id, REAL_CLIENTS[client_id]
        self.program = node_program(self.client.program)
        self.project, self.notes = sandbox.home / "project", sandbox.home / "notes"
        self.project.mkdir()
        self.env = sandbox.env | ENVIRONMENT | self.client.env | {"PATH": PATH_WITH_NODE}
        self.output = ""

    def server(self, name, code=""):
        witness = _WITNESS.format(name=name, note=str(self.notes / name))
        return str(self.sandbox.write(f"servers/{name}.py", source(witness, code)))

    def furnish(self, setups):
        client, files = self.client, self.client.files
        places = {"": client.user_file, "project": f"project/{client.project_file}"}
        for name, setup in setups.items():
            files = _merged(files, setup.files)
            for place, fields in {setup.place: setup.fields, **setup.twins}.items():
                entry = client.spelt(self._completed(name, setup.code, fields))
                files = _merged(files, {places.get(place, place): {client.key: {name: entry}}})
        for path, content in files.items():
            if isinstance(content, dict):
                content = "\n".join(_pairs(content)) + "\n" if path.endswith(".toml") else json.dumps(content)
            content = content.replace("@HOME", str(self.sandbox.home)).replace("@PROJECT", str(self.project))
            self.sandbox.write(path, content)
        for setup in setups.values():
            if setup.command:
                assert self._run(self.program, *setup.command).returncode == 0

    def _completed(self, name, code, fields):
        if "url" in fields:
            return fields | ({"url": f"{loopback.URL}/{name}/mcp"} if fields["url"] is True else {})
        return {"command": PYTHON, **fields, "args": ["-S", self.server(name, code), *fields.get("args", ())]}

    def ask_client(self):
        """How each server that works was reached, by name."""
        done = self._run(self.program, *self.client.ask)
        self.output = done.stdout + done.stderr
        model = self.notes / "model"
        return self._noted(self.client.working(self.output, model.read_text("utf-8") if model.exists() else ""))

    def ask_doctor(self):
        done = self.mcptray("doctor", "--client", self.id, "--allow-project", "--json")
        self.reports = json.loads(done.stdout)["results"]
        return self._noted(it["server"] for it in self.reports if it["tools"] and it["verdict"] != "broken")

    def mcptray(self, *args):
        return self._run(own_program("mcptray"), *args)

    def _run(self, *command):
        shutil.rmtree(self.notes, ignore_errors=True)
        self.notes.mkdir()
        command = [*loopback_only(), *_OWN_PROCESSES, PYTHON, loopback.__file__, self.notes, *command]
        return subprocess.run(command, env=self.env, cwd=self.project, capture_output=True, encoding="utf-8")

    def _noted(self, names):
        return {name: json.loads(Path(self.notes, name).read_bytes()) for name in names}


def _merged(first, second):
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: _merged(first.get(key), value) for key, value in second.items()}
    return first + second if isinstance(first, list) else second


def _pairs(table, is_top=True):
    """TOML, with a header for each table of the second level."""
    tables = {key: value for key, value in table.items() if isinstance(value, dict) and is_top}
    yield from (f"{json.dumps(key)} = {_inline(value)}" for key, value in table.items() if key not in tables)
    for key, inner in tables.items():
        for name, fields in inner.items():
            yield from (f"[{key}.{json.dumps(name)}]", *_pairs(fields, False))


def _inline(value):
    if isinstance(value, dict):
        return "{" + ", ".join(_pairs(value, False)) + "}"
    return "[" + ", ".join(map(_inline, value)) + "]" if isinstance(value, list) else json.dumps(value)

"""A home in which mcptray is in use, and a second copy of mcptray to move to."""

import shutil
import subprocess
import sys

from mcptray.clients.wrapping.relay import bundled_entry
from mcptray.model import Entry
from mcptray.system.programs import own_program

KEY = "ghp_Zk81mQpL02xVb7Rt5YwNc3HdJ9sAe6Uf4GiO"
OWN_ENTRY = {"command": "run-notes", "env": {"GITHUB_TOKEN": KEY}}


def in_use(sandbox, service):
    """A managed server with a key, a bundled one, a disabled one and both shortcuts. Returns the client's file."""
    path, configs = sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": OWN_ENTRY}}), service.configs
    configs.apply(service.managing.plan_manage(configs.find("notes")[0]))
    for entry in (bundled_entry(service.host, "cursor", "system"), Entry("off", "run-off", enabled=False)):
        configs.apply(configs.plan.put(configs.file("cursor"), entry))
    service.desktop.set_start_at_login(True)
    service.desktop.set_menu_entry(True)
    return path


def purge(sandbox, *options, expect=0, env=None):
    """`mcptray purge`, as a copy that takes the home for its folder, so that it can never remove the one under test."""
    code = "import os, sys; from mcptray.cli.main import main; sys.prefix = os.getcwd(); main()"
    command, env = (sys.executable, "-c", code, "purge", *options), sandbox.env | (env or {})
    done = subprocess.run(command, env=env, cwd=sandbox.home, input="", capture_output=True, encoding="utf-8")
    assert done.returncode == expect and "Traceback" not in done.stderr, done.stderr
    return done


def move_to_installer(sandbox, monkeypatch):
    """From now on this process is an installer's copy. Returns the folder of its launchers."""
    prefix = sandbox.write("installed/versions/1/installed-by-windows", "").parent
    (programs := prefix.parents[1] / "bin").mkdir()
    for name in ("mcptray", "mcptray-app", "mcptray-relay", "mcptray-bridge"):
        shutil.copy(own_program(name), programs)
    monkeypatch.setattr(sys, "prefix", str(prefix))
    return programs

"""Where the doctor says that Codex refuses its file, skips an entry or takes it, the real Codex does."""

import json
import subprocess

import pytest

from mcptray.doctor.config.check import check_file
from tests.doctor.config.practice import FIELDS, TABLE
from tests.support.clients import fixture_of
from tests.support.tools import PATH_WITH_NODE, loopback_only, node_program

pytestmark = pytest.mark.interop

REMOTE = '[mcp_servers.far]\nurl = "http://127.0.0.1:9/mcp"\n'
CASES = {
    "healthy": fixture_of("codex").healthy,
    "number in env": TABLE + "env = { PORT = 80 }\n",
    "args as text": TABLE.replace('["-S", "SERVER"]', '"-S SERVER"'),
    "switch as number": TABLE + "enabled = 1\n",
    "limit as text": TABLE + 'startup_timeout_sec = "30"\n',
    "values in env_vars": TABLE + 'env_vars = { A = "1" }\n',
    "one tool as text": TABLE + 'enabled_tools = "list_notes"\n',
    "dotted name": TABLE.replace("notes", "my.notes"),
    "twice": TABLE + TABLE,
    "backslash": TABLE + 'cwd = "C:\\Users"\n',
    "env of another name": TABLE + '[mcp_servers.note.env]\nA = "1"\n',
    "env at the top": TABLE + '[env]\nA = "1"\n',
    "command and url": TABLE + 'url = "http://127.0.0.1:9/mcp"\n',
    "env and url": REMOTE + 'env = { A = "1" }\n',
    "bearer_token": REMOTE + 'bearer_token = "wombat"\n',
    "headers": REMOTE + 'headers = { A = "1" }\n',
    "other key": f"{TABLE}[mcpServers.diary]\n{FIELDS}env = {{ PORT = 80 }}\n",
    "unknown field": TABLE + "disabled = true\n",
    "switched off": TABLE + "enabled = false\n",
}


def loaded_by_codex(sandbox):
    """The enabled servers. None if it refuses the file."""
    env = sandbox.env | {"PATH": PATH_WITH_NODE, "CODEX_HOME": str(sandbox.home / ".codex")}
    command = [*loopback_only(), node_program("codex"), "mcp", "list", "--json"]
    done = subprocess.run(command, env=env, cwd=sandbox.home, capture_output=True, timeout=60)
    return None if done.returncode else {server["name"] for server in json.loads(done.stdout) if server["enabled"]}


@pytest.mark.parametrize("case", CASES)
def test_codex_loads_what_we_say_before_and_after_the_fixes(practice, sandbox, case):
    def loaded_as_we_see_it():
        check = check_file(practice.service.host, practice.service.configs.file("codex"))
        return {one.installed.entry.name for one in check.servers if one.is_loaded} if check.is_readable else None

    path = practice.write("codex", CASES[case])
    before = path.read_bytes()
    assert loaded_as_we_see_it() == loaded_by_codex(sandbox)
    practice.fix_all("codex")
    if path.read_bytes() != before:
        assert loaded_as_we_see_it() == loaded_by_codex(sandbox) != set()
        assert loaded_as_we_see_it() is not None

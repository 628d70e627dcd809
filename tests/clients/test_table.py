import json
import tomllib
from dataclasses import replace

import pytest

from mcptray.clients import files
from mcptray.clients.table import client_by_id
from mcptray.common.errors import McptrayError, UsageError
from mcptray.model import Entry
from mcptray.service.facade import Service
from tests.support.clients import WITH_FILES, fixture_of

APP_FOLDERS = {"linux": ".config", "macos": "Library/Application Support", "windows": "AppData/Roaming"}
LOCAL = Entry("notes", "/opt/notes", ("--fast",), {"A": "1"})
REMOTE = Entry("web", url="https://example.com/mcp", transport="http", headers={"X-Team": "a"})
PLAIN = {"command": "/opt/notes", "args": ["--fast"], "env": {"A": "1"}}
PACKAGE = "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude"
ROAMING = "AppData/Roaming/Claude"


def path_of(sandbox, client_id, os="linux", **env):
    return Service(sandbox.host(os, **env)).configs.file(client_id).path.relative_to(sandbox.home).as_posix()


@pytest.mark.parametrize("os", APP_FOLDERS)
@pytest.mark.parametrize("client_id", WITH_FILES)
def test_each_client_gets_its_own_shape_in_its_own_file(sandbox, client_id, os):
    configs = Service(sandbox.host(os)).configs
    fixture = fixture_of(client_id)
    key, local, remote = fixture.key, fixture.local, fixture.remote
    entries = [LOCAL, REMOTE] if remote else [LOCAL]
    for entry in entries:
        configs.apply(configs.plan.put(configs.file(client_id), entry))

    where = (os == "windows" and fixture.on_windows) or fixture.user_file
    text = (sandbox.home / where.format(app=APP_FOLDERS[os])).read_text(encoding="utf-8")
    written = tomllib.loads(text) if where.endswith(".toml") else json.loads(text)
    assert written == {key: {"notes": local} | ({"web": remote} if remote else {})}
    assert [server.entry for server in configs.read(configs.file(client_id)).servers] == entries


@pytest.mark.parametrize(
    ("client_id", "variable", "path"),
    [
        ("codex", "CODEX_HOME", "x/config.toml"),
        ("claude-code", "CLAUDE_CONFIG_DIR", "x/.claude.json"),
        ("gemini", "GEMINI_CLI_HOME", "x/.gemini/settings.json"),
        ("cline", "CLINE_DIR", "x/data/settings/cline_mcp_settings.json"),
        ("cline", "CLINE_DATA_DIR", "x/settings/cline_mcp_settings.json"),
        ("cline", "CLINE_MCP_SETTINGS_PATH", "x"),
        ("opencode", "XDG_CONFIG_HOME", "x/opencode/opencode.json"),
        ("zed", "XDG_CONFIG_HOME", "x/zed/settings.json"),
        ("claude-desktop", "XDG_CONFIG_HOME", "x/Claude/claude_desktop_config.json"),
    ],
)
def test_a_clients_own_variable_moves_its_file(sandbox, client_id, variable, path):
    assert path_of(sandbox, client_id, **{variable: str(sandbox.home / "x")}) == path


@pytest.mark.parametrize(
    ("present", "folder"),
    [
        ([], ROAMING),
        ([f"{PACKAGE}/other"], PACKAGE),
        ([f"{PACKAGE}/other", f"{ROAMING}/claude_desktop_config.json"], ROAMING),
        ([f"{PACKAGE}/claude_desktop_config.json", f"{ROAMING}/claude_desktop_config.json"], PACKAGE),
    ],
)
def test_the_packaged_claude_desktop_reads_its_private_copy_if_it_has_one(sandbox, present, folder):
    for path in present:
        sandbox.write(path, "{}")
    assert path_of(sandbox, "claude-desktop", "windows") == f"{folder}/claude_desktop_config.json"


@pytest.mark.parametrize(
    ("client_id", "path"),
    [
        ("windsurf", ".config/devin/mcp_config.json"),
        ("vscode", ".config/Code - Insiders/User/mcp.json"),
        ("opencode", ".config/opencode/opencode.jsonc"),
        ("cline", ".config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
    ],
)
def test_another_edition_is_used_when_it_is_the_one_there(sandbox, client_id, path):
    sandbox.write(path, "{}")
    assert path_of(sandbox, client_id) == path


def test_a_project_is_listed_once_we_have_changed_it(sandbox, configs):
    project = sandbox.write("work/README", "").parent
    expected = {client_id: path for client_id in WITH_FILES if (path := fixture_of(client_id).project_file)}
    for client_id in expected:
        configs.apply(configs.plan.put(configs.file(client_id, project), LOCAL))

    # Some also read the file of another.
    found = [it.file for it in configs.find("notes", list(expected)) if not it.file.is_extra]
    written = {file.client: file.path.relative_to(project).as_posix() for file in found}
    assert written == expected
    with pytest.raises(UsageError, match="no project files"):
        configs.file("claude-desktop", project)


def test_claude_codes_servers_for_one_project_are_edited_where_they_are(configs, config_file):
    file = config_file("claude-code", {"projects": {"/work": {"mcpServers": {"notes": PLAIN}}, "/idle": {}}})
    (server,) = configs.find("notes")

    configs.apply(configs.plan.put(server.file, replace(server.entry, args=("--slow",)), overwrite=True))

    projects = json.loads(file.path.read_bytes())["projects"]
    assert projects == {"/work": {"mcpServers": {"notes": PLAIN | {"args": ["--slow"]}}}, "/idle": {}}


@pytest.mark.parametrize(
    ("client_id", "shape"),
    [
        ("zed", lambda command: {"source": "custom", "command": {"path": command, "args": ["a"]}, "timeout": 5}),
        ("cline", lambda command: {"transport": {"type": "stdio", "command": command, "args": ["a"]}, "timeout": 5}),
    ],
)
def test_a_nested_entry_keeps_its_shape(client_id, shape):
    dialect = client_by_id(client_id).dialect
    entry = dialect.read("n", shape("old"))
    assert (entry.command, entry.args) == ("old", ("a",))
    assert dialect.write(replace(entry, command="new"), shape("old")) == shape("new")


@pytest.mark.parametrize("client_id", WITH_FILES)
def test_values_of_the_wrong_type_are_still_listed(client_id):
    dialect = client_by_id(client_id).dialect
    entry = dialect.read("n", {"command": "x", "args": "a b", dialect.env_key: {"PORT": 80}})
    assert (entry.args, entry.env) == (("a b",), {"PORT": "80"})
    assert dialect.read("n", None) == dialect.read("n", {"command": None, "type": []}) == Entry("n")


@pytest.mark.parametrize(
    ("client_id", "entry", "problem"),
    [
        ("codex", replace(LOCAL, name="my notes"), "does not accept the name"),
        ("codex", replace(LOCAL, name="笔记"), "does not accept the name"),
        ("claude-code", replace(LOCAL, name="a.b"), "does not accept the name"),
        ("claude-code", replace(LOCAL, name="workspace"), "keeps the name"),
        ("cursor", replace(LOCAL, name=""), "cannot be a server's name"),
        ("cursor", replace(LOCAL, name="a\nb"), "cannot be a server's name"),
        ("cursor", replace(LOCAL, args=("a\0",)), "NUL"),
        ("codex", replace(LOCAL, args=("\udc80",)), "not valid Unicode"),
        ("claude-desktop", REMOTE, "cannot connect"),
        ("codex", replace(REMOTE, transport="sse"), "cannot connect"),
        ("codex", replace(REMOTE, env={"A": "1"}), "whole file"),
    ],
)
def test_what_the_client_would_refuse_is_not_planned(configs, client_id, entry, problem):
    with pytest.raises(McptrayError, match=problem):
        configs.plan.put(configs.file(client_id), entry)


def test_claude_codes_file_is_read_once_however_many_projects_it_has(configs, config_file, monkeypatch):
    projects = {f"/work/{number}": {"mcpServers": {"notes": PLAIN} if number % 2 else {}} for number in range(40)}
    config_file("claude-code", "// mine\n" + json.dumps({"projects": projects}))
    read = []
    monkeypatch.setattr(files, "read_content", lambda path: read.append(path) or path.read_bytes())

    listings = configs.listings(["claude-code"])

    assert (len(read), len(listings), sum(len(listing.warnings) for listing in listings)) == (1, 21, 1)

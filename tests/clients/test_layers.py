"""The files, profiles and plugins that a client loads besides its usual file, and which entry wins."""

import json
import sys
from pathlib import Path

import pytest

from mcptray.clients.launch.launch import launch_for
from mcptray.clients.layers import ReadOnlyError
from mcptray.model import Entry

OPENCODE = ".config/opencode/opencode.json"
LOCAL = {"type": "local", "command": ["notes"]}


def servers(configs, client, project=None):
    return [server for listing in configs.listings([client], project) for server in listing.servers]


def states(configs, client, project=None):
    found = servers(configs, client, project)
    return {(it.file.path.name, it.entry.name): "lost" if it.overridden_by else it.entry.enabled for it in found}


def findings(sandbox, *args):
    reports = json.loads(sandbox.run("doctor", "--json", *args, expect=None).stdout)["results"]
    return {(Path(it["path"]).name, it["server"]): it["findings"] for it in reports}


def test_a_name_in_merged_files_is_switched_and_removed_in_all_of_them(sandbox, configs):
    weak = sandbox.write(OPENCODE, {"mcp": {"notes": LOCAL | {"environment": {"A": "1", "B": "weak"}}}})
    strong = sandbox.write(f"{OPENCODE}c", {"mcp": {"notes": LOCAL | {"environment": {"B": "2"}, "enabled": True}}})
    assert states(configs, "opencode") == {("opencode.json", "notes"): "lost", ("opencode.jsonc", "notes"): True}
    env = launch_for(sandbox.host(), configs.find("notes")[0]).env
    assert (env["A"], env["B"]) == ("1", "2")

    assert "Warning" not in sandbox.run("disable", "notes", "--client", "opencode").stderr
    assert json.loads(strong.read_text())["mcp"]["notes"]["enabled"] is False
    sandbox.run("uninstall", "notes")
    assert "notes" not in weak.read_text() + strong.read_text()


def test_a_switch_in_a_stronger_file_decides(sandbox, configs):
    sandbox.write(OPENCODE, {"mcp": {"notes": LOCAL}})
    sandbox.write(f"{OPENCODE}c", {"mcp": {"notes": {"enabled": False}}})
    assert [it["id"] for it in findings(sandbox)["opencode.json", "notes"]] == ["disabled"]
    sandbox.run("enable", "notes")
    assert configs.find("notes")[0].entry.enabled


def test_an_inner_table_holds_servers_and_is_not_one(sandbox, configs):
    path = sandbox.write(OPENCODE, {"mcp": {"outer": LOCAL, "servers": {"inner": LOCAL}}})
    before = path.read_bytes()
    assert {it.entry.name for it in servers(configs, "opencode")} == {"outer", "inner"}
    assert "wrong-key" not in str(findings(sandbox))
    sandbox.run("disable", "inner")
    assert json.loads(path.read_text())["mcp"] == {"outer": LOCAL, "servers": {"inner": LOCAL | {"enabled": False}}}
    sandbox.run("undo")
    assert path.read_bytes() == before
    assert not configs.vanished()


def test_a_parent_folders_file_is_loaded_and_edited_where_it_is(sandbox, configs):
    project = sandbox.write("code/app/.mcp.json", {"mcpServers": {"near": {"command": "a"}}}).parent.resolve()
    parent = sandbox.write("code/.mcp.json", {"mcpServers": {"far": {"command": "b"}, "near": {"command": "c"}}})
    sandbox.write(".claude.json", {"mcpServers": {"far": {"command": "d"}}})
    assert {it.entry.command for it in servers(configs, "claude-code", project) if not it.overridden_by} == {"a", "b"}
    assert [it["id"] for it in findings(sandbox, "--project", str(project))[".claude.json", "far"]] == ["overridden"]

    said = sandbox.run("disable", "far", "--client", "claude-code", "--project", str(project)).stderr
    assert list(json.loads(parent.read_text())["mcpServers"]) == ["near"]
    assert "still starts the far of" in said
    sandbox.run("enable", "far", "--client", "claude-code", "--project", str(project))
    assert "far" in parent.read_text()


def test_another_clients_project_file_is_read_and_edited_by_its_owners_rules(sandbox, configs):
    shared = sandbox.write("app/.mcp.json", {"mcpServers": {"web": {"type": "http", "url": "https://x.test/mcp"}}})
    project = shared.parent.resolve()
    assert [it.file.client for it in configs.find("web", (), project)] == ["claude-code"]
    sandbox.write(".qwen/settings.json", {})
    assert [it.entry.transport for it in configs.find("web", (), project)] == ["http", "http"]
    sandbox.run("disable", "web", "--client", "qwen", "--project", str(project))
    assert json.loads(shared.read_text()) == {"mcpServers": {}}
    assert states(configs, "qwen", project) == {(".mcp.json", "web"): False}


def test_profiles_have_servers_of_their_own(sandbox, configs):
    sandbox.write(".codex/config.toml", '[mcp_servers.db]\ncommand = "db"\n')
    work = sandbox.write(
        ".codex/work.config.toml", '[mcp_servers.db]\nenabled = false\n[mcp_servers.ci]\ncommand = "ci"\n'
    )
    user = configs.file("vscode").path.parent
    sandbox.write(user / "profiles/-1a/mcp.json", {"servers": {"docs": {"command": "docs"}}})
    sandbox.write(user / "globalStorage/storage.json", {"userDataProfiles": [{"location": "-1a", "name": "写作"}]})
    assert [it.file.profile for it in servers(configs, "vscode")] == ["写作"]
    assert states(configs, "codex")["config.toml", "db"] is True
    sandbox.run("uninstall", "ci", "--client", "codex")
    assert work.read_text() == "[mcp_servers.db]\nenabled = false\n"


def claude_plugin(sandbox, configs, on):
    path = sandbox.write("插件 a/.mcp.json", {"notes": {"command": "${CLAUDE_PLUGIN_ROOT}/run"}})
    record = {"scope": "user", "installPath": str(path.parent)}
    sandbox.write(".claude/plugins/installed_plugins.json", {"version": 2, "plugins": {"kit@shop": [record]}})
    sandbox.write(".claude/settings.json", {"enabledPlugins": {"kit@shop": on}})
    return "claude-code", path


def codex_plugin(sandbox, configs, on):
    root = sandbox.write(".codex/plugins/cache/shop/kit/1.10.0/run.txt", "").parent
    sandbox.write(root.with_name("1.9.0") / ".mcp.json", {"mcpServers": {"old": {"command": "old"}}})
    sandbox.write(".codex/config.toml", f'[plugins."kit@shop"]\nenabled = {json.dumps(on)}\n')
    return "codex", sandbox.write(root / ".mcp.json", {"mcpServers": {"notes": {"command": f"{root}/run"}}})


def gemini_extension(sandbox, configs, on):
    rules = {"kit": {"overrides": ["/*" if on else "!/*"]}}
    sandbox.write(".gemini/extensions/extension-enablement.json", rules)
    manifest = {"name": "kit", "mcpServers": {"notes": {"command": "${extensionPath}${/}run"}}}
    return "gemini", sandbox.write(".gemini/extensions/kit/gemini-extension.json", manifest)


def desktop_extension(sandbox, configs, on, value="run"):
    folder = configs.file("claude-desktop").path.parent
    sandbox.write(folder / "Claude Extensions Settings/a.json", {"isEnabled": on, "userConfig": {"file": value}})
    manifest = {"name": "notes", "server": {"mcp_config": {"command": "${__dirname}/${user_config.file}"}}}
    return "claude-desktop", sandbox.write(folder / "Claude Extensions/a/manifest.json", manifest)


@pytest.mark.parametrize("install", [claude_plugin, codex_plugin, gemini_extension, desktop_extension])
def test_a_plugins_server_is_listed_and_diagnosed_and_never_edited(sandbox, configs, install):
    client, path = install(sandbox, configs, False)
    assert states(configs, client) == {(path.name, "notes"): False}
    install(sandbox, configs, True)
    (server,), before = servers(configs, client), path.read_bytes()
    assert (server.entry.enabled, Path(server.entry.command)) == (True, path.with_name("run"))

    first = findings(sandbox, "--fix")[path.name, "notes"][0]
    assert first["id"] == "command-missing"
    assert "belongs to the plugin" in sandbox.run("disable", "notes", "--client", client, expect=1).stderr
    with pytest.raises(ReadOnlyError):
        configs.plan.put(server.file, Entry("notes", "other"), overwrite=True)
    assert path.read_bytes() == before


def test_an_action_on_every_client_skips_a_plugin_and_says_so(sandbox, configs):
    claude_plugin(sandbox, configs, True)
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": {"command": sys.executable}}})
    assert "Skipped notes in Claude Code" in sandbox.run("uninstall", "notes").stderr
    assert [it.file.plugin for it in configs.find("notes")] == ["kit"]
    assert "belongs to the plugin" in sandbox.run("uninstall", "notes", expect=1).stderr


def test_an_extension_with_encrypted_settings_is_not_started(sandbox, configs):
    desktop_extension(sandbox, configs, True, "__encrypted__:AAAA")
    assert [it["id"] for it in findings(sandbox)["manifest.json", "notes"]] == ["plugin-settings"]


@pytest.mark.parametrize("damage", ["{", "[]", '{"mcpServers": {"notes": 1}, "server": [], "user_config": 2}', "\0"])
def test_a_damaged_plugin_hides_nothing_else(sandbox, configs, damage):
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"mine": {"command": "a"}}})
    for install in (claude_plugin, codex_plugin, gemini_extension, desktop_extension):
        install(sandbox, configs, True)[1].write_text(damage)
    assert [it.entry.name for listing in configs.listings() for it in listing.servers] == ["mine"]

"""Entries that are sound, and still not started: in another file, lost, switched off, not trusted or badly named."""

import json
from dataclasses import replace

import pytest

from tests.doctor.config.practice import COMMAND, ENTRY, SOUND, TABLE

DESKTOP = "Claude/claude_desktop_config.json"
TWO = f'{{"mcpServers": {{"notes": {ENTRY}, "diary": {ENTRY}}}}}'


@pytest.mark.parametrize(
    ("client", "title", "decoy"),
    [
        ("claude-code", "Claude Code", ".claude/settings.json"),
        ("claude-code", "Claude Code", ".claude/settings.local.json"),
        ("claude-code", "Claude Code", ".claude/.mcp.json"),
        ("cursor", "Cursor", ".cursor/mcp.json.txt"),
        ("codex", "Codex", ".codex/config.json"),
        ("claude-desktop", "Claude Desktop", f".config/{DESKTOP}"),
    ],
)
def test_an_entry_in_the_wrong_file_is_added_to_the_right_one(practice, client, title, decoy):
    practice.on("macos")
    path = practice.write(decoy, SOUND)
    finding = practice.cause(client)
    assert (finding.id, finding.title) == ("wrong-file", f"notes is in a file that {title} does not read")
    assert finding.evidence == f"It is in {path}, but not in {practice.path(client)}."
    assert practice.cured(client) == {"notes"}
    assert path.read_text() == practice.filled(SOUND)


def package(name):
    return f"AppData/Local/Packages/{name}/LocalCache/Roaming/{DESKTOP}"


def test_on_windows_the_packages_copy_hides_the_roaming_file(practice):
    practice.on("windows")
    practice.write(f"AppData/Roaming/{DESKTOP}", SOUND)
    private = practice.write(package("Claude_pzs8"), '{"preferences": {}}')
    assert practice.cause("claude-desktop").id == "wrong-file"
    assert practice.cured("claude-desktop") == {"notes"}
    assert json.loads(private.read_bytes()).keys() == {"preferences", "mcpServers"}


def test_with_several_packages_the_user_is_asked(practice):
    practice.on("windows")
    practice.write(f"AppData/Roaming/{DESKTOP}", SOUND)
    for name in ("Claude_a", "Claude_b"):
        practice.write(package(name), "{}")
    finding = practice.cause("claude-desktop")
    assert (finding.id, finding.fixable) == ("wrong-file", False)
    assert "There are several installations" in finding.remedy


def test_a_projects_wrong_file_is_found_though_the_right_one_does_not_exist(practice):
    options = {"project": practice.home / "site", "consent": True}
    practice.write("claude-code", {"projects": {"HOME_DIR/site": {"hasTrustDialogAccepted": True}}})
    practice.write("site/.claude/settings.local.json", SOUND)
    practice.write(".claude/settings.json", {"enableAllProjectMcpServers": True})
    assert practice.cause("claude-code", **options).id == "wrong-file"
    assert practice.cured("claude-code", **options) == {"notes"}
    assert (practice.home / "site/.mcp.json").exists()


def seen(practice, client, text):
    path = practice.write(client, text)
    practice.service.configs.vanished()
    return path


@pytest.mark.parametrize("left", [b'{"preferences": {"sidebar": true}}', b"", b"\0" * 51])
def test_servers_that_the_client_wiped_are_restored(practice, left):
    path = seen(practice, "claude-desktop", TWO)
    path.write_bytes(left)
    finding = practice.cause("claude-desktop", None)
    assert (finding.id, finding.severity) == ("client-rewrites-config", "error")
    assert finding.title == "The config file of Claude Desktop has lost these servers: notes, diary"
    assert "Quit Claude Desktop first" in finding.remedy
    assert practice.cured("claude-desktop") == {"notes", "diary"}
    assert (b"sidebar" in path.read_bytes()) == (b"sidebar" in left)


@pytest.mark.parametrize("last_words", ['"diary": {"comm', '"diary": {"command": "'])
def test_a_file_that_was_cut_off_is_restored_if_the_user_says_so(practice, last_words):
    path = seen(practice, "cursor", TWO)
    path.write_text("".join(path.read_text().partition(last_words)[:2]))
    assert practice.cause("cursor", None).id == "client-rewrites-config"
    practice.choose("cursor", None, "client-rewrites-config", "Restore the lost servers")
    assert practice.healthy("cursor") == {"notes", "diary"}


def test_servers_come_back_from_the_copy_that_claude_code_set_aside(practice):
    path = practice.write("claude-code", {"numStartups": 1})
    copy = practice.write(".claude.json.corrupted.1766", SOUND[:-1])
    assert practice.cause("claude-code", None).evidence == f"Claude Code set the file aside as damaged: {copy}"
    assert practice.cured("claude-code") == {"notes"}
    assert json.loads(path.read_bytes())["numStartups"] == 1


def test_a_server_that_we_installed_and_the_client_saved_over_is_offered_back(practice):
    path = practice.write("claude-desktop", SOUND[:-1] + ', "preferences": {}}')
    clients_copy, configs = path.read_bytes(), practice.service.configs
    [installed] = configs.find("notes")
    configs.apply(configs.plan.put(installed.file, replace(installed.entry, name="diary")))
    path.write_bytes(clients_copy)
    assert practice.cause("claude-desktop", None).title.endswith("has lost these servers: diary")
    practice.choose("claude-desktop", None, "client-rewrites-config", "Restore the lost servers")
    assert practice.healthy("claude-desktop") == {"notes", "diary"}


@pytest.mark.parametrize("client", ["cursor", "claude-code", "claude-desktop"])
def test_a_server_that_the_user_removed_is_not_missed(practice, client):
    seen(practice, client, TWO)
    practice.write(client, SOUND)
    assert practice.healthy(client) == {"notes"}


def test_an_empty_file_is_a_warning_only_where_it_is_invalid(practice):
    practice.write("codex", "")
    assert practice.diagnose("codex") == {}
    path = practice.write("claude-desktop", "")
    finding = practice.cause("claude-desktop", None)
    assert (finding.id, finding.severity) == ("client-rewrites-config", "warning")
    assert practice.cured("claude-desktop") == set()
    assert json.loads(path.read_bytes()) == {}


@pytest.mark.parametrize(
    ("client", "files", "shown"),
    [
        ("codex", {"codex": TABLE + "enabled = false\n"}, "enabled = false"),
        ("cline", {"cline": f'{{"mcpServers": {{"notes": {{{COMMAND},\n"disabled": true}}}}}}'}, '"disabled": true'),
        ("gemini", {"gemini": SOUND[:-1] + ',\n"mcp": {"excluded": ["notes"]}}'}, '"excluded": ["notes"]'),
        (
            "gemini",
            {"gemini": SOUND, ".gemini/mcp-server-enablement.json": {"notes": {"enabled": False}}},
            "notes → enabled",
        ),
        (
            "claude-code",
            {"claude-code": SOUND[:-1] + ', "projects": {"HOME_DIR": {"disabledMcpServers": ["notes"]}}}'},
            "disabledMcpServers",
        ),
    ],
)
def test_only_the_user_switches_a_server_on(practice, client, files, shown):
    for where, content in files.items():
        practice.write(where, content)
    run = practice.fix_all(client)
    finding = run.reports[0].findings[0]
    assert (run.fixed, finding.id, run.reports[0].tools) == ((), "disabled", ())
    assert finding.title.startswith("notes is switched off in ")
    assert shown in finding.evidence
    practice.choose(client, "notes", "disabled", "Switch it on")
    assert practice.healthy(client) == {"notes"}


def test_an_entry_that_we_keep_while_it_is_off_is_reported(practice):
    practice.write("cursor", SOUND)
    configs = practice.service.configs
    configs.apply(configs.plan.switch(configs.file("cursor"), "notes", False))
    assert practice.cause("cursor").evidence == "You switched it off in mcptray, which keeps its entry."
    practice.choose("cursor", "notes", "disabled", "Switch it on")
    assert practice.healthy("cursor") == {"notes"}


@pytest.mark.parametrize(
    ("client", "file", "summary"),
    [
        ("codex", ".codex/config.toml", "Trust this folder in Codex"),
        ("gemini", ".gemini/settings.json", "Trust this folder in Gemini CLI"),
    ],
)
def test_only_the_user_trusts_a_project(practice, client, file, summary):
    options = {"project": practice.home / "site", "consent": True}
    practice.write(f"site/{file}", TABLE if client == "codex" else SOUND)
    run = practice.fix_all(client, **options)
    finding = run.reports[0].findings[0]
    assert (run.fixed, finding.id) == ((), "untrusted-project")
    assert finding.title.endswith("ignores this project's servers, because the folder is not trusted")
    practice.choose(client, "notes", "untrusted-project", summary, **options)
    assert practice.healthy(client, **options) == {"notes"}


def test_an_untrusted_entry_is_never_started_and_can_be_made_the_users_own(practice):
    project, marker = practice.home / "site", practice.home / "started"
    script = f"open({str(marker)!a}, 'w'); exec(open('SERVER', encoding='utf-8').read())"
    practice.write("site/.mcp.json", SOUND.replace("SERVER", practice.write("site/s.py", script).as_posix()))
    summary = "Add the server to your own config file instead"
    practice.choose("claude-code", "notes", "untrusted-project", summary, project=project)
    assert not marker.exists()
    marker.touch()
    assert practice.healthy("claude-code", project=practice.home) == {"notes"}


def test_a_folder_that_gemini_distrusts_stops_the_users_own_servers(practice):
    practice.write("gemini", SOUND)
    practice.write(".gemini/trustedFolders.json", {"HOME_DIR": "DO_NOT_TRUST"})
    finding = practice.cause("gemini", None)
    assert (finding.id, finding.severity) == ("untrusted-project", "warning")
    assert finding.title == "Gemini CLI starts no server in this folder, because it is not trusted"


def test_the_servers_of_a_deleted_project_are_not_called_broken(practice):
    practice.write("claude-code", f'{{"projects": {{"HOME_DIR/gone": {SOUND}}}}}')
    report = practice.diagnose("claude-code")["notes"]
    assert report.verdict == "warning"
    assert report.findings[0].title == "notes belongs to a project folder that no longer exists"


@pytest.mark.parametrize(
    ("client", "name", "better", "title"),
    [
        ("codex", "My Notes", "my-notes", "Codex never starts a server called “My Notes”"),
        ("codex", "笔记", "notes-server", "Codex never starts a server called “笔记”"),
        ("claude-code", "workspace", "my-workspace", "Claude Code keeps the name workspace for a server of its own"),
    ],
)
def test_a_refused_name_is_replaced(practice, client, name, better, title):
    practice.write(client, TABLE.replace("notes", f'"{name}"') if client == "codex" else SOUND.replace("notes", name))
    finding = practice.cause(client, name)
    assert (finding.id, finding.title) == ("server-name", title)
    assert practice.cured(client) == {better}


@pytest.mark.parametrize(
    ("client", "text"),
    [("cursor", "// mine\n" + SOUND), ("codex", 'model = "o3"\n' + TABLE), ("codex", 'model = "o3"\n')],
)
def test_a_file_that_has_gone_blank_is_restored_whole_or_started_afresh(practice, client, text):
    path = seen(practice, client, text)
    before = path.read_bytes()
    path.write_bytes(b"")
    assert [fix.summary for fix in practice.cause(client, None).fixes] == [
        "Restore the file as it was last seen",
        "Start the file afresh",
    ]
    practice.fix_all(client)
    assert path.read_bytes() == before

    path.write_bytes(b"\n")
    practice.choose(client, None, "client-rewrites-config", "Start the file afresh")
    assert practice.healthy(client) == set()
    practice.sandbox.run("install", "new", "--client", client, "--no-check", "--", "new")

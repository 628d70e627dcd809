import json
import os
import stat
import subprocess
import sys
import tempfile
from dataclasses import replace

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from mcptray.clients.reading import BrokenFileError
from mcptray.common.errors import ConflictError, McptrayError, NotFoundError
from mcptray.model import Entry
from mcptray.service.facade import Service
from tests.support import documents
from tests.support.clients import WITH_FILES, fixture_of
from tests.support.sandbox import Sandbox

NEW = Entry("new", "/opt/new", ("a b", "中文"), {"API_KEY": "s3cret-value"})
OLD = {"mcpServers": {"old": {"command": "old"}}}
GENERATED = {
    "cursor": documents.json_texts(documents.configs("mcpServers", min_servers=0)),
    "codex": documents.toml_texts(documents.configs("mcp_servers", min_servers=0)),
}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes, links and limits")


@pytest.mark.parametrize("client_id", GENERATED)
@settings(max_examples=settings().max_examples // 2)
@given(st.data(), st.sampled_from(["", "\ufeff"]))
def test_each_change_and_its_opposite_give_back_the_bytes(client_id, data, bom):
    original = (bom + data.draw(GENERATED[client_id])).encode()
    with tempfile.TemporaryDirectory() as home:
        sandbox = Sandbox(home)
        configs = Service(sandbox.host()).configs
        file = configs.file(client_id)
        sandbox.write(file.path, original)
        entries = [server.entry for server in configs.read(file).servers]
        assume(all(entry.name != NEW.name for entry in entries))

        def there_and_back(there, back):
            configs.apply(there)
            assert file.path.read_bytes() != original
            configs.apply(back())
            assert file.path.read_bytes() == original

        there_and_back(configs.plan.put(file, NEW), lambda: configs.plan.remove(file, NEW.name))
        for entry in entries[:1]:
            name, wrapped = entry.name, replace(entry, command="relay", args=("--", entry.command, *entry.args))
            there_and_back(configs.plan.switch(file, name, False), lambda n=name: configs.plan.switch(file, n, True))
            there_and_back(
                configs.plan.put(file, wrapped, overwrite=True),
                lambda e=entry: configs.plan.put(file, e, overwrite=True),
            )
            there_and_back(configs.plan.remove(file, name), configs.plan.undo)


@pytest.mark.parametrize("args", ["", ', "args": []', ', "args":[ "\\u0061" ]'])
def test_a_command_changed_back_has_its_old_text_even_after_other_edits(configs, config_file, args):
    def text(theme):
        return '{"theme": "%s", "mcpServers": {"a": {"command": "\\/bin\\/a"%s}}, "end": "%s"}' % (theme, args, theme)  # noqa: UP031

    file = config_file("cursor", text("dark"))
    (entry,) = [server.entry for server in configs.read(file).servers]
    for options in (["--"], ["--mend", "noise", "--"]):
        wrapped = replace(entry, command="relay", args=(*options, entry.command, *entry.args))
        configs.apply(configs.plan.put(file, wrapped, overwrite=True))
    file.path.write_text(file.path.read_text().replace("dark", "light"))

    configs.apply(configs.plan.put(file, entry, overwrite=True))

    assert file.path.read_text() == text("light")


def test_a_different_entry_of_that_name_is_replaced_only_when_asked(configs, config_file):
    file = config_file("cursor", {"mcpServers": {"new": {"command": "other", "envFile": ".env"}}})
    with pytest.raises(ConflictError):
        configs.plan.put(file, NEW)
    configs.apply(configs.plan.put(file, NEW, overwrite=True))
    assert [server.entry for server in configs.read(file).servers] == [NEW]


def test_installing_again_keeps_what_the_user_added(configs, config_file):
    file = config_file("codex", '[mcp_servers.a]\ncommand = "a"\nstartup_timeout_sec = 60\n')
    assert configs.apply(configs.plan.put(file, Entry("a", "a"))).change_id is None
    assert configs.history() == []


def test_names_are_exact(configs, config_file):
    file = config_file("cursor", {"mcpServers": {"old-prod": {"command": "x"}}})
    assert configs.plan.remove(file, "old").is_empty
    with pytest.raises(NotFoundError, match="old-prod"):
        configs.plan.switch(file, "old", False)


@pytest.mark.parametrize("client_id", WITH_FILES)
def test_disabling_uses_the_clients_own_switch_or_else_parks(configs, client_id):
    file = configs.file(client_id)
    configs.apply(configs.plan.put(file, NEW))
    installed = file.path.read_bytes()

    configs.apply(configs.plan.switch(file, "new", False))

    switch = fixture_of(client_id).switch
    text, (server,) = file.path.read_text(encoding="utf-8"), configs.read(file).servers
    assert server.entry == replace(NEW, enabled=False)
    assert (switch in text and not server.parked) if switch else (NEW.command not in text and server.parked)
    configs.apply(configs.plan.switch(file, "new", True))
    assert file.path.read_bytes() == installed


def test_disabling_does_not_reshape_an_entry(configs, config_file):
    file = config_file("opencode", '{"mcp": {"a": {"command": "node", "args": ["a.js"]}}}')
    configs.apply(configs.plan.switch(file, "a", False))
    assert file.path.read_text() == '{"mcp": {"a": {"command": "node", "args": ["a.js"], "enabled": false}}}'


def test_a_parked_entry_comes_back_whole_and_in_its_place_without_history(sandbox, configs, config_file):
    text = '{"mcpServers": {\n  "a": {"command": "a", /* mine */ "odd": [1.50]},\n  "b": {}\n}}'
    file = config_file("cursor", text)
    configs.apply(configs.plan.switch(file, "a", False))
    (sandbox.data_dir / "history.json").unlink()

    configs.apply(configs.plan.switch(file, "a", True))

    assert file.path.read_text() == text


def test_a_parked_entry_can_be_changed_renamed_and_removed(configs, config_file):
    file = config_file("cursor", OLD)
    configs.apply(configs.plan.switch(file, "old", False))
    emptied = file.path.read_bytes()

    configs.apply(configs.plan.put(file, Entry("old", "other", enabled=False), overwrite=True))
    configs.apply(configs.plan.rename(file, "old", "renamed"))
    assert [server.entry for server in configs.read(file).servers] == [Entry("renamed", "other", enabled=False)]
    configs.apply(configs.plan.remove(file, "renamed"))

    assert (configs.read(file).servers, file.path.read_bytes()) == ((), emptied)
    configs.apply(configs.plan.undo())
    assert [server.parked for server in configs.read(file).servers] == [True]


def test_a_server_switched_off_in_gemini_itself_is_listed_as_off(sandbox, configs, config_file):
    file = config_file("gemini", {"mcpServers": {"Old": {"command": "old"}}})
    sandbox.write(".gemini/mcp-server-enablement.json", {"old": {"enabled": False}})
    (server,) = configs.read(file).servers

    assert not server.entry.enabled
    assert "excluded" not in configs.plan.put(file, replace(server.entry, command="x"), overwrite=True).diff
    with pytest.raises(McptrayError, match="gemini mcp enable Old"):
        configs.plan.switch(file, "Old", True)


@pytest.mark.parametrize(
    ("client_id", "content", "place"),
    [
        ("cursor", '{\n  "mcpServers": {\n    "a": {} "b": {}', (3, 13)),
        ("cursor", "[]", (1, 1)),
        ("cursor", "null", (1, 1)),
        ("cursor", '{\n"mcpServers": ["a"]}', (2, 2)),
        ("cursor", b"\0\0\0\0\0\0\0\0", (1, 1)),
        ("codex", "[mcp_servers.a]\n[mcp_servers.a]\n", (2, 15)),
    ],
)
def test_a_broken_file_is_refused_untouched(configs, config_file, client_id, content, place):
    file = config_file(client_id, content)
    before = file.path.read_bytes()

    with pytest.raises(BrokenFileError, match="mcptray doctor") as caught:
        configs.plan.put(file, NEW)

    assert (caught.value.line, caught.value.column) == place
    assert configs.read(file).error.title == caught.value.title
    assert file.path.read_bytes() == before


@pytest.mark.parametrize(
    ("client_id", "content", "fault"),
    [
        ("claude-desktop", "\ufeff{}", "byte order mark"),
        ("claude-desktop", "{\n// mine\n}", "comment on line 2"),
        ("gemini", '{"a": 1,}', "trailing comma on line 1"),
        ("codex", "a = 1".encode("utf-16"), "UTF-16"),
        ("codex", '[mcp_servers.a]\ncommand = "a"\nenv = { PORT = 80 }', "the env of a"),
    ],
)
def test_a_file_that_its_client_cannot_read_is_no_plain_success(configs, config_file, client_id, content, fault):
    file = config_file(client_id, content)
    applied = configs.apply(configs.plan.put(file, NEW))
    assert fault in applied.warnings[0]
    assert applied.advice == ""
    assert configs.read(file).warnings == applied.warnings


def test_an_edit_that_would_change_other_data_is_never_written(configs, config_file, monkeypatch):
    file = config_file("cursor", OLD)
    monkeypatch.setattr("mcptray.documents.document.set_value", lambda *_: '{"mcpServers": {}}')
    with pytest.raises(McptrayError, match="cannot edit safely"):
        configs.plan.put(file, NEW)


def test_a_stale_plan_is_made_again_and_keeps_the_other_change(sandbox, configs, config_file):
    file = config_file("cursor", OLD)
    plan = configs.plan.put(file, Entry("old", "ours"), overwrite=True)
    sandbox.write(file.path, {"mcpServers": {"old": {"command": "old", "env": {"A": "theirs"}}, "b": {}}})

    configs.apply(plan)

    servers = json.loads(file.path.read_bytes())["mcpServers"]
    assert servers == {"old": {"command": "ours", "env": {"A": "theirs"}}, "b": {}}


def test_a_write_by_the_client_during_ours_is_kept(sandbox, configs, config_file, monkeypatch):
    file = config_file("cursor", OLD)
    real_fsync = os.fsync

    def fsync(descriptor):
        if (sandbox.data_dir / "history.json").exists() and b"theirs" not in file.path.read_bytes():
            sandbox.write(file.path, OLD | {"theirs": 1})
        real_fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    configs.apply(configs.plan.put(file, NEW))

    written = json.loads(file.path.read_bytes())
    assert (written["theirs"], list(written["mcpServers"]), len(configs.history())) == (1, ["old", "new"], 1)


def python_in(sandbox, code, *args, **options):
    prelude = (
        "import os, sys\nfrom mcptray.model import Entry\nfrom mcptray.service.facade import Host, Service\n"
        "configs = Service(Host.current()).configs\nfile = configs.file('cursor')\n"
    )
    return sandbox.start(sys.executable, "-c", prelude + code, *args, **options)


def test_eight_installs_at_once_all_land(sandbox, configs, config_file):
    file = config_file("cursor", OLD)
    code = "plan = configs.plan.put(file, Entry(sys.argv[1], 'x')); print(flush=True); input(); configs.apply(plan)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    installs = [python_in(sandbox, code, f"s{number}", **pipes) for number in range(8)]
    for install in installs:
        install.stdout.readline()
    for install in installs:
        os.write(install.stdin.fileno(), b"\n")

    assert [install.communicate() and install.returncode for install in installs] == [0] * 8
    assert len(configs.read(file).servers) == 9
    assert [change.id for change in configs.history()] == [8, 7, 6, 5, 4, 3, 2, 1]


@pytest.mark.parametrize("renames", range(5))
def test_a_kill_at_any_step_loses_no_entry(sandbox, configs, config_file, renames):
    file = config_file("cursor", OLD)
    plan = configs.plan.switch(file, "old", False)
    code = (
        f"left, rename = iter(range({renames})), os.replace\n"
        "os.replace = lambda *paths: os._exit(9) if next(left, None) is None else rename(*paths)\n"
        "configs.apply(configs.plan.switch(file, 'old', False))"
    )

    assert python_in(sandbox, code).wait() == 9

    assert file.path.read_bytes() in (plan.before, plan.after)
    configs.apply(configs.plan.switch(file, "old", True))
    assert json.loads(file.path.read_bytes()) == OLD


def test_the_copy_that_a_kill_left_is_removed_by_a_later_change(sandbox, configs, config_file):
    file = config_file("cursor", OLD)
    os.utime(sandbox.write(".cursor/.mcptray-0123456789ab.tmp", "{"), (0, 0))
    configs.apply(configs.plan.put(file, NEW))
    assert os.listdir(file.path.parent) == ["mcp.json"]


@posix_only
def test_a_full_disk_leaves_the_old_file(sandbox, configs, config_file):
    file = config_file("cursor", OLD | {"padding": "x" * 5000})
    before = file.path.read_bytes()
    # With the backups already there, it is the client's file that cannot grow.
    configs.apply(configs.plan.put(file, Entry("new", "x")))
    configs.apply(configs.plan.undo())
    code = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))\n"
        "try: configs.apply(configs.plan.put(file, Entry('new', 'x')))\n"
        "except Exception as error: print(error)"
    )

    said = python_in(sandbox, code, stdout=subprocess.PIPE, encoding="utf-8").communicate()[0]

    assert f"{file.path} cannot be written" in said and "Free some disk space" in said
    assert (file.path.read_bytes(), os.listdir(file.path.parent), len(configs.history())) == (before, ["mcp.json"], 2)


def test_a_read_only_file_is_refused_and_nothing_is_parked(configs, config_file):
    file = config_file("cursor", OLD)
    file.path.chmod(0o444)
    with pytest.raises(McptrayError, match="read-only"):
        configs.apply(configs.plan.switch(file, "old", False))
    assert configs.history() == []
    file.path.chmod(0o644)
    file.path.write_text("{}")
    assert configs.read(file).servers == ()


@posix_only
def test_a_link_and_its_targets_mode_stay_and_our_copies_are_private(sandbox, configs):
    target, file = sandbox.write("dotfiles/mcp.json", OLD), configs.file("cursor")
    target.chmod(0o664)
    file.path.parent.mkdir()
    file.path.symlink_to(target)

    configs.apply(configs.plan.put(file, replace(NEW, env={})))
    configs.apply(configs.plan.switch(file, "old", False))

    assert file.path.is_symlink() and b"/opt/new" in target.read_bytes()
    assert stat.S_IMODE(target.stat().st_mode) == 0o664
    assert [path for path in sandbox.data_dir.rglob("*") if path.stat().st_mode & 0o077] == []


@posix_only
def test_a_pipe_in_the_files_place_is_not_waited_on(configs):
    file = configs.file("claude-code")
    os.mkfifo(file.path)
    assert "is not a file" in configs.read(file).error.title


def test_gemini_would_cut_a_password_at_its_dollar_sign(configs):
    file = configs.file("gemini")
    (warning,) = configs.plan.put(file, replace(NEW, env={"P": "pa$word"})).warnings
    assert "start of a variable" in warning and "pa$word" not in warning
    assert configs.plan.put(file, replace(NEW, env={"P": "$WORD", "Q": "a${B}"})).warnings == ()


def test_a_secret_in_a_shared_file_is_pointed_out(sandbox, configs):
    file = configs.file("cursor", sandbox.write("work/README", "").parent)
    assert "Set the variable" in configs.plan.put(file, NEW).warnings[0]
    assert configs.plan.put(file, replace(NEW, env={"API_KEY": "${env:API_KEY}"})).warnings == ()

import json
import os
import stat
import zipfile

import pytest

from mcptray.catalog import archives
from mcptray.catalog.bundles import read_bundle
from mcptray.catalog.client_entry import checked_values
from mcptray.common.errors import McptrayError
from mcptray.common.fields import FieldError
from tests.support.bundles import manifest, write_bundle

USER_CONFIG = {
    "folders": {"type": "directory", "title": "Folders", "multiple": True, "default": ["${HOME}"]},
    "word": {"type": "string", "title": "Word", "sensitive": True, "required": True},
    "limit": {"type": "number", "title": "Limit", "min": 1, "max": 9, "default": 5},
    "loud": {"type": "boolean", "title": "Loud", "default": False},
    "note": {"type": "string", "title": "Note"},
}
CONFIG = {
    "args": ["${__dirname}${/}server/main.py", "${user_config.folders}", "--limit=${user_config.limit}"],
    "env": {"WORD": "${user_config.word}", "LOUD": "${user_config.loud}", "NOTE": "${user_config.note}"},
}


def link(name):
    member = zipfile.ZipInfo(name)
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


def test_user_config_is_a_form_whose_values_fill_the_entry(host, tmp_path):
    draft = read_bundle(host, write_bundle(tmp_path / "a.mcpb", manifest(CONFIG, user_config=USER_CONFIG)))
    assert [field.type for field in draft.fields] == ["folder", "secret", "number", "boolean", "text"]
    script = f"{draft.bundle.folder}{os.sep}server/main.py"

    entry = draft.filled(checked_values(draft, {"word": "w"}))
    assert (entry.args, entry.env) == ((script, str(host.home), "--limit=5"), {"WORD": "w", "LOUD": "false"})
    entry = draft.filled(checked_values(draft, {"word": "w", "folders": [tmp_path, host.home], "limit": "2"}))
    assert entry.args == (script, str(tmp_path), str(host.home), "--limit=2")
    with pytest.raises(FieldError) as error:
        checked_values(draft, {"limit": "10"})
    assert set(error.value.problems) == {"word", "limit"}
    assert not host.data_dir.exists()


def test_an_override_replaces_a_field_whole_on_its_platform(sandbox, tmp_path):
    config = {"command": "bin/tool", "env": {"A": "1"}, "platform_overrides": {"win32": {"env": {"B": "2"}}}}
    path = write_bundle(tmp_path / "a.mcpb", manifest(config), {"bin/tool": "", "bin/tool.exe": ""})
    on_linux, on_windows = (read_bundle(sandbox.host(system), path) for system in ("linux", "windows"))
    assert (on_linux.entry.command, on_linux.entry.env) == (str(on_linux.bundle.folder / "bin/tool"), {"A": "1"})
    assert (on_windows.entry.command, on_windows.entry.env) == (
        str(on_linux.bundle.folder / "bin/tool.exe"),
        {"B": "2"},
    )


def test_a_uv_bundle_needs_no_mcp_config(host, tmp_path):
    described = manifest(server={"type": "uv", "entry_point": "server/main.py"})
    draft = read_bundle(host, write_bundle(tmp_path / "a.mcpb", described))
    folder = draft.bundle.folder
    assert [draft.entry.command, *draft.entry.args] == [
        "uv",
        "run",
        "--directory",
        str(folder),
        str(folder / "server/main.py"),
    ]


def test_a_bundle_for_another_system_is_refused(sandbox, tmp_path):
    path = write_bundle(tmp_path / "a.mcpb", manifest(compatibility={"platforms": ["darwin"]}))
    with pytest.raises(McptrayError, match="runs only on: darwin"):
        read_bundle(sandbox.host("linux"), path)


@pytest.mark.parametrize(
    "name", ["../out", "a/../../out", "/tmp/out", "..\\out", "C:\\out", "C:out", link("a/up")], ids=str
)
def test_an_archive_that_climbs_out_is_refused(host, tmp_path, name):
    with pytest.raises(McptrayError, match="outside its own folder"):
        read_bundle(host, write_bundle(tmp_path / "a.mcpb", files={name: "../.."}))


def test_a_name_that_climbs_out_stays_inside(host, tmp_path):
    draft = read_bundle(host, write_bundle(tmp_path / "a.mcpb", manifest(name="..\\..\\x")))
    assert draft.bundle.folder.parent == host.data_dir / "bundles"


def test_an_archive_past_the_stated_size_is_refused(host, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_MEGABYTES", 1)
    with pytest.raises(McptrayError, match="limit is 1 MB"):
        read_bundle(host, write_bundle(tmp_path / "a.mcpb", files={"a": bytes(600_000), "b": bytes(600_000)}))


def test_an_archive_that_understates_its_size_leaves_nothing(host, tmp_path):
    path = write_bundle(tmp_path / "a.mcpb", files={"zeros": bytes(0x123456)})
    path.write_bytes(path.read_bytes().replace((0x123456).to_bytes(4, "little"), (10).to_bytes(4, "little")))
    with pytest.raises(McptrayError, match="damaged"):
        archives.unpack(read_bundle(host, path).bundle)
    assert list((host.data_dir / "bundles").iterdir()) == []


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        (None, "is not a bundle"),
        ({"teller/manifest.json": "{}"}, "no manifest.json at its top"),
        ({"manifest.json": "{"}, "manifest.json: Expecting"),
        ({"manifest.json": "[]"}, "lacks"),
        ({"manifest.json": json.dumps({"name": "a", "server": {"type": 1}, "user_config": {"a": 1}})}, "what to run"),
    ],
)
def test_what_is_not_a_bundle_is_named(host, tmp_path, members, reason):
    path = tmp_path / "a.mcpb"
    path.write_text("<html>Not found</html>")
    if members:
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
    with pytest.raises(McptrayError, match=reason):
        read_bundle(host, path)


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_unpacking_makes_the_program_runnable_and_no_links(host, tmp_path):
    path = write_bundle(
        tmp_path / "a.mcpb", manifest({"command": "${__dirname}/tool"}), {"tool": "", link("same"): "."}
    )
    bundle = read_bundle(host, path).bundle
    assert [archives.unpack(bundle), archives.unpack(bundle)] == [True, False]
    assert os.access(bundle.folder / "tool", os.X_OK)
    assert sorted(child.name for child in bundle.folder.iterdir()) == ["manifest.json", "server", "tool"]


def test_import_installs_a_bundle_that_outlives_its_file(sandbox, entries):
    path = write_bundle(
        sandbox.home / "my tool.mcpb", manifest(CONFIG | {"args": CONFIG["args"][:1]}, user_config=USER_CONFIG)
    )
    assert "--set word=" in sandbox.run("import", path, "--client", "codex", expect=2).stderr

    assert "hush" not in sandbox.run("import", path, "--client", "codex", "--set", "word=hush-hush", "--dry-run").stdout
    done = sandbox.run("import", path, "--client", "codex", "--set", "word=hush-hush")
    assert "Tools: 2" in done.stderr
    assert "hush-hush" not in done.stdout + done.stderr
    path.unlink()
    assert os.path.isfile(entries("codex")["teller"].args[0])


def test_a_dry_run_or_a_failed_check_leaves_no_bundle(sandbox, everything):
    path = write_bundle(sandbox.home / "a.mcpb", manifest({"env": {"WORD": "crash"}}))
    before = everything()
    assert '+    "teller"' in sandbox.run("import", path, "--client", "cursor", "--dry-run").stdout
    assert "the word is wrong" in sandbox.run("import", path, "--client", "cursor", expect=1).stderr
    assert everything() == before


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("uv run server/main.py", "uv run --directory @ @/server/main.py"),
        ("uv --directory . run server", "uv --directory @ run server"),
        ("uv run --project=server main", "uv run --project=@/server main"),
        ("node ./server/main.py -c conf/a.json --out b.json", "node @/server/main.py -c @/conf/a.json --out b.json"),
        (r"node server\main.py --data-dir conf", "node @/server/main.py --data-dir @/conf"),
    ],
)
def test_relative_arguments_name_the_bundles_files(host, tmp_path, line, expected):
    command, *args = line.split()
    path = write_bundle(tmp_path / "a.mcpb", manifest({"command": command, "args": args}), {"conf/a.json": "{}"})
    draft = read_bundle(host, path)
    assert " ".join([draft.entry.command, *draft.entry.args]) == expected.replace("@", str(draft.bundle.folder))


def test_python_finds_the_bundles_modules(host, tmp_path):
    config = {"args": ["-m", "server.main"], "env": {"PYTHONPATH": "lib", "MODE": "server"}}
    draft = read_bundle(host, write_bundle(tmp_path / "a.mcpb", manifest(config), {"lib/a.py": ""}))
    folder = draft.bundle.folder
    assert draft.entry.env == {"PYTHONPATH": f"{folder}:{folder / 'lib'}", "MODE": "server"}

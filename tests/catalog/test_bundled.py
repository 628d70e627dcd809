"""Bundled servers' settings: `service.bundled`, `mcptray setup`, `example`, and `install` with `--set`."""

import asyncio
import subprocess
import sys

import pytest

from mcptray.common.bundled.instances import Instances
from mcptray.common.errors import ConflictError, UsageError
from mcptray.system.programs import own_program

MYSQL = ("install", "mysql", "--client", "codex", "--no-check", "--set", "user=reader")
# Windows adds the carriage return to what is written as text.
CRLF = "\n" if sys.platform == "win32" else "\r\n"


@pytest.fixture
def folders(sandbox):
    return [str(sandbox.write(f"{name}/note.txt", "").parent) for name in ("笔记", "my work")]


@pytest.fixture
def saved(host):
    instances = Instances(host.data_dir)
    return lambda name: instances.values(instances.get(name))


def install(service, name, client):
    service.configs.apply(asyncio.run(service.installing.plan_install(name, client, check=False)))


def test_every_kind_is_listed_with_its_instances(service, folders):
    service.bundled.save("work", "files", {"root": folders})
    listed = [(server.name, server.is_set_up) for server in service.bundled.servers()]
    assert listed[:4] == [("system", True), ("files", False), ("work", True), ("mysql", False)]


def test_a_blank_secret_keeps_the_stored_one(service, saved):
    service.bundled.save("mysql", "mysql", {"user": "a", "password": "hush-hush"})
    server = service.bundled.save("mysql", "mysql", {"user": "b", "password": ""})
    assert (saved("mysql")["password"], server.secrets) == ("hush-hush", {"password": "file"})
    assert "hush-hush" not in str(server)


@pytest.mark.parametrize("name", ["", "../up", "a b", "mysql", "System", "taken", "Aux", "com1"])
def test_a_name_that_cannot_be_an_instance(service, folders, name):
    service.bundled.save("taken", "mysql", {"user": "a"})
    with pytest.raises(UsageError):
        service.bundled.save(name, "files", {"root": folders})


def test_a_name_in_another_case_does_not_reach_an_instances_file(service, saved, folders):
    service.bundled.save("work", "files", {"root": folders[:1]})
    with pytest.raises(UsageError, match="“work” is already"):
        service.bundled.save("Work", "files", {"root": folders[1:]})
    assert (service.bundled.get("Work"), saved("work")["root"]) == (None, folders[:1])


def test_settings_that_clients_share_change_only_when_confirmed(service, saved, folders):
    service.bundled.save("files", "files", {"root": folders})
    install(service, "files", "cursor")
    service.configs.apply(service.configs.plan.rename(service.configs.file("cursor"), "files", "renamed"))
    service.bundled.save("files", "files", {"root": folders[::-1]})
    with pytest.raises(ConflictError, match=r"Cursor.*\(write\)"):
        service.bundled.save("files", "files", {"root": folders, "write": True})
    with pytest.raises(ConflictError, match="Cursor"):
        service.bundled.remove("files")
    assert saved("files")["write"] is False
    service.bundled.save("files", "files", {"root": folders, "write": True}, confirmed=True)
    assert saved("files")["write"] is True


def test_install_with_other_settings_needs_force_or_a_second_instance(sandbox, saved, folders, entries):
    sandbox.run("install", "files", "--client", "cursor", "--no-check", "--set", "root=笔记")
    other = ("--client", "codex", "--no-check", "--set", f"root={folders[1]}")
    refused = sandbox.run("install", "files", *other, expect=1).stderr
    assert "Cursor" in refused and "--from files" in refused
    assert entries("codex") == {}

    sandbox.run("install", "work", "--from", "files", *other)
    assert (saved("files")["root"], saved("work")["root"]) == (folders[:1], folders[1:])
    assert "also apply in Cursor" in sandbox.run("install", "files", *other, "--force").stderr
    assert saved("files")["root"] == folders[1:]


def test_a_dry_run_or_a_failed_check_stores_nothing(sandbox, everything):
    manifest = sandbox.write("tools.toml", "[tools")
    before = everything()
    assert "+[mcp_servers.mysql]" in sandbox.run(*MYSQL, "--dry-run", stdin="hush-hush\n").stdout
    refused = sandbox.run("install", "scripts", "--client", "codex", "--set", f"manifest={manifest}", expect=1)
    assert "line 1" in refused.stderr and "Nothing was saved" in refused.stderr
    assert everything() == before


@pytest.mark.parametrize("source", ["stdin", "variable", "env file"])
def test_a_secret_is_stored_apart_and_the_user_is_told_where(sandbox, saved, source):
    password = "密码 pa$$ #${word}"
    env_file = sandbox.write(".env", f"\ufeffexport MYSQL_PASSWORD='{password}'\r\nMYSQL_USER=other\r\n")
    done = sandbox.run(
        *MYSQL,
        *(("--env-file", env_file) if source == "env file" else ()),
        stdin=password + CRLF if source == "stdin" else "",
        env={"MYSQL_PASSWORD": password} if source == "variable" else {},
    )
    assert (saved("mysql")["user"], saved("mysql")["password"]) == ("reader", password)
    assert "No keychain" in done.stderr
    assert password not in done.stdout + done.stderr + (sandbox.home / ".codex/config.toml").read_text(encoding="utf-8")


def test_a_secret_is_never_taken_from_set(sandbox, everything):
    done = sandbox.run(*MYSQL, "--set", "password=hush-hush", expect=2)
    assert "MYSQL_PASSWORD" in done.stderr and "hush-hush" not in done.stderr
    assert everything() == {}


def test_a_silent_pipe_is_not_waited_on_for_ever(sandbox, saved):
    process = sandbox.start(own_program("mcptray"), *MYSQL, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    with process.stdin:
        assert process.wait() == 0
    assert "password" not in saved("mysql")


def test_a_server_that_is_set_up_leaves_standard_input_alone(sandbox, service, saved):
    service.bundled.save("mysql", "mysql", {"user": "a", "password": "hush-hush"})
    sandbox.run("install", "mysql", "--client", "zed", "--no-check", stdin="the next line of a loop\n")
    assert saved("mysql")["password"] == "hush-hush"


def test_setup_saves_shows_and_removes(sandbox, service, folders):
    assert "--set root=" in sandbox.run("setup", "files", expect=2).stderr
    sandbox.run("setup", "work", "--from", "files", "--set", f"root={folders[0]}")
    sandbox.run("setup", "work", "--set", "write=yes")
    assert {f"root\t{folders[0]}", "write\ttrue"} <= set(sandbox.run("setup", "work").stdout.splitlines())
    sandbox.run("setup", "work", "--remove")
    assert service.bundled.get("work") is None


def test_setup_with_test_saves_only_what_works(sandbox, service):
    wrong = sandbox.write("notes.db", "not a database, though it is long enough to be looked at")
    assert "Nothing was saved" in sandbox.run("setup", "sqlite", "--set", f"path={wrong}", "--test", expect=1).stderr
    assert not service.bundled.get("sqlite").is_set_up

    database = sandbox.run("example", "sqlite", "demo").stdout.splitlines()[0]
    sandbox.run("setup", "sqlite", "--set", f"path={database}", "--test")
    assert service.bundled.get("sqlite").settings["path"] == database

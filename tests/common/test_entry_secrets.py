"""Every way of showing an entry hides the same things, and only a credential counts as one."""

import json
import random
import string
import subprocess
import sys
from pathlib import Path

import pytest

from mcptray.clients.editing.diffs import masked_diff
from mcptray.common.errors import McptrayError
from mcptray.common.masking.credentials import credentials
from mcptray.common.masking.redaction import entry_secrets, redact, redact_entry, secret_values
from mcptray.model import Entry
from mcptray.system.programs import own_program
from tests.support.secret_shapes import CREDENTIALS, HARMLESS, KEY, PRIVATE, SECRETS

CURSOR = ".cursor/mcp.json"


def entry_of(raw):
    return Entry("notes", **{**raw, "args": tuple(raw.get("args", ()))})


def strings_of(entry):
    return "\n".join([entry.command, *entry.args, *entry.env.values(), entry.url, *entry.headers.values()])


def leaks(secret, text):
    """Any five characters in a row, in any spelling, or all of a shorter one."""
    forms = (secret, json.dumps(secret)[1:-1])
    pieces = {form[start : start + 5] for form in forms for start in range(max(len(form) - 4, 1))}
    return sorted(piece for piece in pieces if piece in text)


def as_toml(raw):
    def text(value):
        return json.dumps(value, ensure_ascii=False)

    lines = ["[mcp_servers.notes]", *(f"{key} = {text(it)}" for key, it in raw.items() if not isinstance(it, dict))]
    for key, table in (("env", raw.get("env")), ("http_headers", raw.get("headers"))):
        if table:
            lines += [f"[mcp_servers.notes.{key}]", *(f"{text(name)} = {text(it)}" for name, it in table.items())]
    return "\n".join(lines)


def files_of(raw):
    data = {"mcpServers": {"notes": raw}}
    laid_out = json.dumps(data, indent=2, ensure_ascii=False)
    commented = "\n".join(f"// {line}" for line in laid_out.split("\n"))
    return [laid_out, laid_out.replace("\n", "\r\n"), json.dumps(data), commented, as_toml(raw)]


def diff_of(text):
    return masked_diff(Path("f"), None, text.encode())


@pytest.mark.parametrize(("secret", "raw"), SECRETS, ids=str)
def test_a_secret_is_hidden_in_the_entry_in_its_file_and_in_its_output(secret, raw):
    entry = entry_of(raw)
    assert not leaks(secret, strings_of(redact_entry(entry)))
    for text in files_of(raw):
        assert not leaks(secret, diff_of(text)), diff_of(text)
    if len(secret) >= 4:
        assert redact(f"got {secret} back", entry_secrets(entry)) == "got *** back"


@pytest.mark.parametrize(("secret", "raw"), SECRETS[: len(CREDENTIALS)], ids=str)
def test_a_credential_is_found_exactly(secret, raw):
    (found,) = credentials(entry_of(raw))
    holder = raw[found.place] if found.place in ("url", "command") else raw[found.place][found.key]
    assert found.value == holder[found.start : found.end] == secret
    assert found.variable.isidentifier() and found.variable.isascii()


@pytest.mark.parametrize(
    "raw",
    [
        *(entry(value) for value, entry in PRIVATE),
        *HARMLESS,
        {"env": {"API_KEY": "your-api-key-here", "TOKEN": "ghp_xxxxxxxxxxxxxxxxxxxxxxxx", "A_KEY": "你的密钥"}},
        {
            "env": {
                "GOOGLE_APPLICATION_CREDENTIALS": "/home/me/key.json",
                "SSH_KEY": "~/.ssh/id_ed25519",
                "AUTH": "none",
            }
        },
    ],
    ids=str,
)
def test_what_is_not_a_credential(raw):
    assert credentials(entry_of(raw)) == []


def test_each_value_gets_a_variable_of_its_own():
    entry = Entry("my notes", "s", ("--token", "one", "--token=two", "-e", "DB_PW=pw"), {"API_KEY": "key"})
    assert {it.variable: it.value for it in credentials(entry)} == {
        "API_KEY": "key", "MY_NOTES_TOKEN": "one", "MY_NOTES_TOKEN_2": "two", "DB_PW": "pw",
    }  # fmt: skip


@pytest.mark.parametrize("raw", HARMLESS, ids=str)
def test_what_is_harmless_stays_readable(raw):
    entry = entry_of(raw)
    assert redact_entry(entry) == entry
    assert entry_secrets(entry) == []
    for text in files_of(raw):
        assert "***" not in diff_of(text), diff_of(text)


@pytest.mark.parametrize(("secret", "raw"), [it for it in SECRETS if it[0].isalnum()], ids=str)
def test_a_secret_is_hidden_in_a_file_with_any_one_quote_missing_or_curly(secret, raw):
    for text in (json.dumps(raw, indent=1, ensure_ascii=False), json.dumps(raw, ensure_ascii=False)):
        for index in (index for index, sign in enumerate(text) if sign == '"'):
            for wrong in ("", "“"):
                shown = diff_of(text[:index] + wrong + text[index + 1 :])
                assert not leaks(secret, shown), shown


def test_a_long_key_keeps_its_last_four_characters_so_that_a_change_shows():
    before, after = (json.dumps({"env": {"KEY": KEY + end, "PW": end}}).encode() for end in ("aaa1", "bbb2"))
    assert masked_diff(Path("f"), before, after).splitlines()[3:] == [
        '-{"env": {"KEY": "***aaa1", "PW": "***"}}',
        '+{"env": {"KEY": "***bbb2", "PW": "***"}}',
    ]


def test_a_password_that_is_a_word_shreds_neither_the_entry_nor_its_log():
    entry = Entry("db", "npx", ("server-postgres", "postgres://db/x"), {"PGPASSWORD": "postgres", "MODE": "dev"})
    assert redact_entry(entry).args == entry.args
    said = "server-postgres: postgresql in dev mode refused 'postgres'"
    assert redact(said, entry_secrets(entry)) == "server-postgres: postgresql in dev mode refused '***'"


def test_an_error_does_not_quote_the_key_in_an_address():
    assert (
        str(McptrayError(f"No answer from https://a.test/{KEY}/mcp.")) == "No answer from https://a.test/***c0Jf/mcp."
    )


def test_made_up_keys_and_passwords_never_show():
    rng = random.Random(12)
    alphanumeric = string.ascii_letters + string.digits
    alphabets = ("0123456789abcdef", alphanumeric, alphanumeric + "-_", string.ascii_uppercase + string.digits)
    key_places = (
        lambda it: {"args": [it]},
        lambda it: {"args": [f"--with={it}"]},
        lambda it: {"url": f"https://a.test/{it}/mcp"},
        lambda it: {"url": f"https://a.test/mcp?c={it}"},
        lambda it: {"env": {"THING": it}},
    )
    password_places = (
        lambda it: {"args": [f"mysql://me:{it}@db.test:3306/shop"]},
        lambda it: {"env": {"URL": f"amqp://me:{it}@localhost"}},
        lambda it: {"args": ["-u", "me", "-p", it]},
        lambda it: {"args": ["-e", f"DB_PW={it}"]},
        lambda it: {"args": [f"--password={it}"]},
        lambda it: {"headers": {"X-Thing": it}},
    )
    for _ in range(300):
        key = "".join(rng.choices(rng.choice(alphabets), k=rng.randint(24, 64)))
        password = "".join(rng.choices(alphanumeric + string.punctuation, k=rng.randint(10, 24)))
        for secret, raw in ((key, rng.choice(key_places)(key)), (password, rng.choice(password_places)(password))):
            for shown in (strings_of(redact_entry(entry_of(raw))), diff_of(rng.choice(files_of(raw)))):
                assert not leaks(secret, shown), (raw, shown)


@pytest.mark.parametrize(
    "piece",
    ["a", "a=", "-a=", "a:", "a@", "a://", "/a", "a ", "'", '"', "\\", "\\ ", "${", "?key=", ";pw=", "a.", "A1-", "["],
)
def test_a_repetitive_value_is_no_trap(piece):
    """A pattern that backtracked would take hours over this, and the test would time out."""
    value = piece * (20_000 // len(piece))
    raw = {"args": [value, f"a://{value}", "--token", "wombat"], "env": {"A": value, "A_KEY": value}}
    assert redact_entry(entry_of(raw)).args[-1] == "***"
    assert "wombat" not in diff_of(json.dumps(raw, indent=1) + value)


def test_an_ordinary_environment_hides_nothing_in_a_log():
    inherited = {
        "HOME": "/home/me", "USER": "me2031", "SHELL": "/bin/bash", "TERM": "xterm-256color", "LANG": "en_US.UTF-8",
        "DISPLAY": ":0", "DESKTOP_SESSION": "ubuntu", "PWD": "/srv", "OLDPWD": "/srv/app", "OS": "Windows_NT",
        "PATHEXT": ".COM;.EXE;.BAT", "PROCESSOR_ARCHITECTURE": "AMD64", "SystemDrive": "C:", "COLORTERM": "truecolor",
        "LOGNAME": "me2031", "COMPUTERNAME": "DESKTOP-7", "EDITOR": "vim", "CONDA_DEFAULT_ENV": "py311",
    }  # fmt: skip
    assert secret_values(inherited) == []


def test_the_commands_show_no_secret(sandbox):
    sandbox.write(CURSOR, {"mcpServers": {f"s{number}": raw for number, (_, raw) in enumerate(SECRETS)}})
    listed = sandbox.json("list")["servers"]
    rows = sandbox.run("list").stdout.splitlines()
    for number, (secret, _) in enumerate(SECRETS):
        (row,) = (row for row in rows if f"\ts{number}\t" in row)
        assert not leaks(secret, row + json.dumps([listed[number][key] for key in ("command", "args", "url")]))


def test_a_server_that_prints_all_it_was_given_leaks_to_no_log_or_report(sandbox):
    script = "import os, sys\nfor it in (*sys.argv, *os.environ.values()): print('got', it, file=sys.stderr)\nexit(1)"
    args = [str(sandbox.write("tell.py", script)), "mysql://me:12#Wombat/1@db/x", "-u", "me", "-p", "Wombat2", KEY]
    env = {"DB_PW": "Wombat3", "LOGIN": "Wombat4&more", "MODE": "verbose"}
    path = sandbox.write(CURSOR, {"mcpServers": {"notes": {"command": sys.executable, "args": args, "env": env}}})
    shown = [sandbox.run("doctor", *flags, expect=1).stdout for flags in (["--report"], ["--json"])]

    shown.append(sandbox.run("record", "notes", "--client", "cursor", "--dry-run").stdout)
    relay = [own_program("mcptray-relay"), "--data", sandbox.data_dir, "--client", "cursor", "--name", "notes", "--"]
    quiet = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    sandbox.start(*relay, sys.executable, *args, env=env, **quiet).wait(30)
    shown.append(sandbox.run("logs", "notes").stdout)

    assert "got verbose" in shown[-1] and "got mysql://me:***@db/x" in shown[-1]
    assert not [text for text in shown if "Wombat" in text or leaks(KEY, text)]
    assert "***" not in path.read_text()

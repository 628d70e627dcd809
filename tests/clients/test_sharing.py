"""A credential stays out of a project's file, and makes the user's own file private."""

import json
import stat
import sys
import tomllib

import pytest

from mcptray.common.errors import McptrayError
from mcptray.model import Entry

KEY = "sk-madeup0123456789ABCDEFghij"
URL = "https://example.com/mcp"
unix_only = pytest.mark.skipif(sys.platform == "win32", reason="file modes")


@pytest.fixture
def project(sandbox):
    return sandbox.write("work/README", "").parent


@pytest.fixture
def install(sandbox, configs, project):
    def run(client, *words, name="kite", expect=0):
        done = sandbox.run(
            "install", name, "--client", client, "--project", project, "--no-check", *words, expect=expect
        )
        path = configs.file(client, project).path
        assert KEY not in done.stdout + done.stderr
        return (path.read_text() if path.exists() else ""), done.stderr

    return run


@pytest.mark.parametrize(
    ("client", "reference"),
    [
        ("cursor", "${env:API_KEY}"),
        ("vscode", "${env:API_KEY}"),
        ("windsurf", "${env:API_KEY}"),
        ("claude-code", "${API_KEY}"),
        ("gemini", "${API_KEY}"),
        ("opencode", "{env:API_KEY}"),
    ],
)
def test_a_key_becomes_the_clients_own_variable(configs, project, client, reference):
    file, entry = configs.file(client, project), Entry("kite", "npx", ("kite",), {"API_KEY": KEY, "MODE": "fast"})
    applied = configs.apply(configs.plan.put(file, entry))
    assert f'"API_KEY": "{reference}"' in file.path.read_text() and '"fast"' in file.path.read_text()
    assert "Set the variable API_KEY" in applied.warnings[0]
    assert configs.plan.put(file, entry).is_empty


@pytest.mark.parametrize(
    "entry",
    [
        Entry("kite", "npx", ("kite", "--api-key", KEY)),
        Entry("kite", "npx", ("kite", f"--token={KEY}", f"postgres://app:{KEY}x@db/shop")),
        Entry("kite", "npx", env={"DB_URL": f"postgres://app:{KEY}@db/shop"}),
        Entry("kite", url=f"{URL}?api_key={KEY}", transport="http"),
        Entry("kite", url=URL, transport="http", headers={"Authorization": f"Bearer {KEY}"}),
        Entry("kite", url=URL, transport="http", extra={"oauth": {"clientId": "me", "clientSecret": KEY}}),
    ],
)
def test_wherever_it_stands_setting_the_variables_gives_the_entry_back(configs, project, entry):
    file = configs.file("gemini", project)
    warnings = configs.apply(configs.plan.put(file, entry)).warnings
    text = file.path.read_text()
    assert KEY not in text
    for warning, value in zip(reversed(warnings), (KEY, f"{KEY}x"), strict=False):
        text = text.replace("${" + warning.split("Set the variable ")[1].split()[0] + "}", value)
    file.path.write_text(text)
    assert configs.read(file).servers[0].entry == entry


def test_a_key_as_a_variables_default_is_taken_out(configs, project):
    file = configs.file("claude-code", project)
    configs.apply(configs.plan.put(file, Entry("kite", "npx", env={"API_KEY": f"${{KITE:-{KEY}}}"})))
    assert json.loads(file.path.read_text())["mcpServers"]["kite"]["env"] == {"API_KEY": "${KITE}"}


def test_two_servers_do_not_share_one_variable(configs, project):
    file = configs.file("cursor", project)
    for name in ("kite", "owl"):
        configs.apply(configs.plan.put(file, Entry(name, "npx", env={"API_KEY": KEY + name})))
    servers = json.loads(file.path.read_text())["mcpServers"]
    assert [it["env"]["API_KEY"] for it in servers.values()] == ["${env:API_KEY}", "${env:OWL_API_KEY}"]


def test_a_value_that_a_form_called_secret_counts_too(configs, project):
    plan = configs.plan.put(configs.file("cursor", project), Entry("kite", "npx", ("tulip",)), secrets=["tulip"])
    assert json.loads(plan.after)["mcpServers"]["kite"]["args"] == ["${env:KITE_SECRET}"]


def test_codex_has_fields_for_it(install):
    install("codex", "--env", f"API_KEY={KEY}", "--", "npx", "kite")
    headers = ("--header", f"Authorization: Bearer {KEY}", "--header", f"X-Api-Key: {KEY}2")
    text, said = install("codex", "--url", URL, *headers, name="owl")
    assert tomllib.loads(text)["mcp_servers"] == {
        "kite": {"command": "npx", "args": ["kite"], "env_vars": ["API_KEY"]},
        "owl": {"url": URL, "bearer_token_env_var": "OWL_TOKEN", "env_http_headers": {"X-Api-Key": "OWL_API_KEY"}},
    }
    assert "OWL_TOKEN" in said and "OWL_API_KEY" in said


@pytest.mark.parametrize("client", ["zed", "codex"])
def test_with_no_variable_it_is_refused_unless_the_user_insists(install, project, client):
    words = ("--client", "cursor", "--force", "--", "npx", "kite", "--api-key", KEY)
    text, said = install(client, *words, expect=1)
    assert not text and "--allow-secret" in said and not (project / ".cursor").exists()
    assert "Warning: This would write a secret" in install(client, "--dry-run", *words, expect=1)[1]
    assert KEY in install(client, "--allow-secret", *words)[0]


def test_a_bridged_header_is_in_the_keychain_and_so_no_obstacle(install):
    text, _ = install("zed", "--url", "https://example.com/sse", "--header", f"Authorization: Bearer {KEY}")
    assert "--secret-header" in text and KEY not in text


def test_no_other_way_into_the_file_gets_past(configs, project):
    file = configs.file("cursor", project)
    content = json.dumps({"mcpServers": {"kite": {"command": "npx", "env": {"API_KEY": KEY}}}}).encode()
    plan = configs.plan.rewrite(file, lambda _: content, "Moved")
    with pytest.raises(McptrayError, match="teams commit"):
        configs.apply(plan)
    assert not file.path.exists()
    configs.apply(plan.allowing_secret())
    assert file.path.read_bytes() == content


def test_a_key_that_the_file_already_has_does_not_hold_up_other_changes(sandbox, configs, project):
    file = configs.file("cursor", project)
    sandbox.write(file.path, {"mcpServers": {"kite": {"command": "npx", "env": {"API_KEY": KEY}}}})
    configs.apply(configs.plan.put(file, Entry("kite", "uvx", env={"API_KEY": KEY}), overwrite=True))
    configs.apply(configs.plan.rename(file, "kite", "owl"))
    for enabled in (False, True):
        configs.apply(configs.plan.switch(file, "owl", enabled))
    assert json.loads(file.path.read_text())["mcpServers"] == {"owl": {"command": "uvx", "env": {"API_KEY": KEY}}}


@unix_only
@pytest.mark.parametrize(("client", "content"), [("cursor", "{}"), ("codex", "# mine\n")])
def test_only_a_credential_makes_the_users_own_file_private(configs, config_file, client, content):
    file = config_file(client, content)
    file.path.chmod(0o664)
    configs.apply(configs.plan.put(file, Entry("plain", "npx", env={"GREETING": "Good morning to you all"})))
    assert stat.S_IMODE(file.path.stat().st_mode) == 0o664
    configs.apply(configs.plan.put(file, Entry("kite", "npx", env={"API_KEY": KEY})))
    assert stat.S_IMODE(file.path.stat().st_mode) == 0o600 and KEY in file.path.read_text()

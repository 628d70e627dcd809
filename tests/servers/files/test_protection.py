import base64
import json
import os
import sys

import pytest

from mcptray.clients.table import CLIENT_IDS, client_by_id
from mcptray.common.bundled.instances import Instances
from mcptray_servers.files.protection import is_credential_name
from tests.support.rpc import SERVERS, Session, serve

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links")
BODY = base64.b64encode(b"these bytes stand for the material of a key, needle").decode()
KEY = f"-----BEGIN OPENSSH PRIVATE KEY-----\n{BODY}\n-----END OPENSSH PRIVATE KEY-----\nneedle\n"
CREDENTIAL, OWN = "credentials=true", "mcptray's own data"
CREDENTIALS = """
.env .ENV .env.local .env.production.local .envrc prod.env .env.bak .ssh/work .ssh/authorized_keys id_ed25519
tls/server.key a.p12 .aws/credentials .config/gcloud/credentials.db .kube/config .docker/config.json .netrc
.git-credentials .config/gh/hosts.yml .npmrc .pypirc .cargo/credentials.toml .pgpass .claude.json.backup
.claude/.credentials.json .codex/auth.json .codex/config.toml~ .copilot/mcp-config.json .github/mcp.json
.qwen/settings.json .gemini/config/mcp_config.json .codebuddy.json .qoder/settings.local.json .kilo/kilo.jsonc
.config/kilo/config.json .zcode/cli/config.json .openclaw/openclaw.json .hermes/config.yaml
.config/goose/config.yaml .config/amp/settings.json .continue/config.yaml
"""
HARMLESS = """
.env.example .env.local.sample .env.template .env.dist example.env .env/lib/site.py environment.yml .ssh/id_rsa.pub
mcp.example.json settings.json config.toml src/credentials.py keyboard.txt cert.pem
"""


def assert_refused(files, path, reason):
    assert reason in files.refusal("read_file", path=str(path))
    assert reason in files.refusal("search_text", directory=str(path), pattern="needle")
    assert reason in files.refusal("write_file", path=str(path), content="x", confirm=True)
    assert reason in files.refusal("append_file", path=str(path), content="x")
    assert reason in files.refusal("edit_file", path=str(path), old="needle", new="x")


def matches(files, directory):
    found = files.data("search_text", directory=str(directory), pattern="needle", include_ignored=True)
    return [os.path.basename(match["path"]) for match in found["matches"]]


@pytest.mark.parametrize("name", CREDENTIALS.split())
def test_a_credential_file_is_neither_read_nor_searched_nor_written(files, folder, put, name):
    assert_refused(files, folder / name, CREDENTIAL)
    assert not os.listdir(folder)
    assert_refused(files, put(name, "needle"), CREDENTIAL)
    assert matches(files, folder) == []
    assert CREDENTIAL in files.data("search_text", directory=str(folder), pattern="needle")["note"]


@pytest.mark.parametrize(
    "content",
    [
        KEY,
        KEY.encode("utf-16"),
        "a certificate\n" * 2000 + KEY.replace("OPENSSH ", ""),
        json.dumps({"type": "service_account", "private_key": KEY}),
        KEY.replace("-\n", "-\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n", 1),
        "PuTTY-User-Key-File-3: ssh-ed25519\r\nEncryption: none\r\nneedle",
        '{"mcpServers": {"a": {"command": "a", "env": {"KEY": "needle"}}}}',
    ],
    ids=["openssh", "utf-16", "after-a-chain", "json", "encrypted", "putty", "servers"],
)
def test_a_credential_is_known_by_its_content(files, folder, put, content):
    assert_refused(files, put("notes.json", content), CREDENTIAL)
    assert matches(files, folder) == []


def test_examples_and_ordinary_files_stay_readable(files, folder, put):
    names = HARMLESS.split()
    text = 'needle = "-----BEGIN RSA PRIVATE KEY-----"\n'
    for name in names:
        assert files.data("read_file", path=put(name, text))["content"] == text
    assert len(matches(files, folder)) == len(names)


@posix
def test_a_link_is_no_way_to_a_credential_in_either_direction(files, files_home, folder, put):
    (folder / "soft.txt").symlink_to(put("app/.env", "needle"))
    (folder / "app" / "hard.txt").hardlink_to(folder / "app" / ".env")
    (folder / "from-home.txt").hardlink_to(files_home.write(".aws/credentials", "needle"))
    (folder / ".env.local").symlink_to(put("values/local.txt", "needle"))
    (files_home.home / ".ssh").symlink_to(os.path.dirname(put("dotfiles/ssh/work", "needle")))
    for name in ("soft.txt", "app/hard.txt", "from-home.txt", ".env.local", "values/local.txt", "dotfiles/ssh/work"):
        assert_refused(files, folder / name, CREDENTIAL)
    assert matches(files, folder) == []


@pytest.mark.parametrize("system", ["linux", "macos", "windows"])
@pytest.mark.parametrize("client_id", CLIENT_IDS)
def test_every_file_of_every_client_is_a_credential(sandbox, client_id, system):
    host = sandbox.host(system)
    client = client_by_id(client_id)
    paths = [
        *client.user_files(host),
        *([sandbox.home / "project" / client.project_file] if client.project_file else []),
    ]
    assert [path for path in paths if not is_credential_name(str(path))] == []


def test_files_that_the_user_has_moved_or_set_up_are_protected_too(sandbox):
    custom, manifest = sandbox.write("elsewhere/mine.txt", "needle"), sandbox.write("tools.toml", "")
    sandbox.write(sandbox.data_dir / "preferences.json", {"version": 1, "client_paths": {"cursor": str(custom)}})
    Instances(sandbox.data_dir).save("tools", "scripts", {"manifest": str(manifest)})
    files = serve(sandbox, "files", root="~", write="true", env={"CODEX_HOME": str(sandbox.home / "moved")})
    assert_refused(files, custom, CREDENTIAL)
    assert_refused(files, "moved/config.toml", CREDENTIAL)
    assert "scripts server" in files.refusal("append_file", path="tools.toml", content="x")
    assert files.data("read_file", path="tools.toml")


def test_the_setting_allows_credentials_but_never_our_own_data(sandbox):
    sandbox.write(".env", "needle")
    secrets = sandbox.write(sandbox.data_dir / "secrets.json", "needle")
    files = serve(sandbox, "files", root=["~", secrets.parent], write="true", credentials="true")
    assert files.data("append_file", path=".env", content="\n")
    usual = "AppData/Local/mcptray" if sys.platform == "win32" else ".local/share/mcptray"
    for path in (secrets, secrets.parent / "servers/new.json", "MCPTRAY DATA/a", f"{usual}/servers/files.json"):
        assert_refused(files, path, OWN)
    assert OWN in files.refusal("list_directory", path=str(secrets.parent))
    assert [entry["name"] for entry in files.data("list_directory")["entries"]] == [".env"]
    assert files.data("find_files", directory=".", pattern="*")["paths"] == [str(sandbox.home / ".env")]
    assert matches(files, ".") == [".env"]


@posix
def test_a_link_is_no_way_to_our_own_data(sandbox):
    data = sandbox.home / "given by flag"
    Instances(data).save("files", "files", {"root": [str(sandbox.home)], "write": True, "credentials": True})
    history = sandbox.write(data / "backups" / "one", "needle")
    (sandbox.home / "soft").symlink_to(data)
    (sandbox.home / "hard").hardlink_to(history)
    (data / "logs").symlink_to(sandbox.write("moved/log", "needle").parent)
    files = Session(sandbox, *SERVERS, "--data", data, "--instance", "files")
    for path in ("soft/servers/files.json", "hard", "moved/log", "moved/new"):
        assert_refused(files, path, OWN)
    assert matches(files, ".") == []

"""A key is changed once, and undone once."""

import sys

import pytest

from mcptray.clients.wrapping.bridge import bridged_entry, without_bridge
from mcptray.clients.wrapping.managed import as_meant, key_labels
from mcptray.common.bundled.instances import Instances
from mcptray.common.managed.options import Order
from mcptray.common.secrets import SecretStore
from mcptray.model import Entry
from mcptray.service.secrets import DifferentValuesError
from tests.support.fleet import NEW_KEY, OLD_KEY, OTHER_KEY, entries, write_servers


def holding(key):
    return {"command": sys.executable, "args": ["a.py"], "env": {"GITHUB_TOKEN": key}}


def keys(service, name="gh"):
    return {client: as_meant(service.host, it).env.get("GITHUB_TOKEN") for client, it in entries(service, name).items()}


def change(service, *words, **options):
    rekeying = service.secrets.plan_set(*words, **options)
    assert service.configs.apply_all(rekeying.plans)[1] == []
    return rekeying.warnings


@pytest.fixture
def everywhere(sandbox, service):
    gh = {"gh": holding(OLD_KEY)}
    write_servers(sandbox, service, cursor=gh | {"copy": holding(OLD_KEY)}, codex=gh, claude_desktop=gh)
    service.configs.apply(service.managing.plan_manage(service.configs.find("gh", ["codex"])[0]))
    service.configs.apply(service.configs.plan.switch(service.configs.file("claude-desktop"), "gh", False))


def test_a_key_reaches_direct_managed_and_disabled_entries_and_one_undo_takes_it_back(sandbox, service, everywhere):
    listed = sandbox.run("secrets", "--json").stdout
    assert "old1" in listed and OLD_KEY[:20] not in listed
    codex = service.configs.file("codex").path.read_bytes()
    done = sandbox.run("secrets", "set", "gh", "GITHUB_TOKEN", stdin=f"{NEW_KEY}\r\n")
    assert "copy in Cursor still holds the old value" in done.stderr and NEW_KEY not in done.stdout + done.stderr
    assert list(keys(service).values()) == [NEW_KEY] * 3
    assert service.configs.file("codex").path.read_bytes() == codex
    assert Order.read(sandbox.data_dir, "gh").action == "reload"
    assert service.configs.actions()[0].summary == "Changed GITHUB_TOKEN of gh"
    sandbox.run("undo")
    assert list(keys(service).values()) == [OLD_KEY] * 3


def test_a_missing_key_can_be_given(sandbox, service, everywhere):
    SecretStore(sandbox.data_dir).delete(*key_labels(entries(service, "gh")["codex"]))
    assert [it.clients for it in service.secrets.all() if it.value is None] == ["Codex"]
    write_servers(sandbox, service, gemini={"gh": {"command": "x"}}, claude_code={"gh": holding("${GITHUB_TOKEN}")})
    assert "Claude Code fills in GITHUB_TOKEN" in change(service, "gh", "GITHUB_TOKEN", NEW_KEY)[0]
    assert {client for client, key in keys(service).items() if key != NEW_KEY} == {"claude-code"}


def test_different_values_are_replaced_only_on_request(sandbox, service):
    write_servers(sandbox, service, cursor={"gh": holding(OLD_KEY)}, codex={"gh": holding(OTHER_KEY)})
    assert "--force" in sandbox.run("secrets", "set", "gh", "GITHUB_TOKEN", stdin=NEW_KEY, expect=1).stderr
    with pytest.raises(DifferentValuesError):
        change(service, "gh", "GITHUB_TOKEN", NEW_KEY)
    change(service, "gh", "GITHUB_TOKEN", NEW_KEY, ["cursor"])
    assert keys(service) == {"cursor": NEW_KEY, "codex": OTHER_KEY}


@pytest.mark.parametrize("is_managed", [False, True])
def test_a_key_in_an_option_or_a_url_has_a_name_too(sandbox, service, is_managed):
    db = {"command": "x", "args": ["--api-key", OLD_KEY], "env": {"DATABASE_URL": "postgres://u:s3cretPw9@h/db"}}
    write_servers(sandbox, service, cursor={"db": db})
    if is_managed:
        service.configs.apply(service.managing.plan_manage(service.configs.find("db")[0]))
    names = {it.value: it.name for it in service.secrets.all()}
    change(service, "db", names[OLD_KEY], NEW_KEY)
    change(service, "db", names["s3cretPw9"], "p@ss/w0rd")
    meant = as_meant(service.host, entries(service, "db")["cursor"])
    assert (meant.args[1], meant.env["DATABASE_URL"]) == (NEW_KEY, "postgres://u:p%40ss%2Fw0rd@h/db")
    change(service, "db", "DATABASE_URL", "postgres://v:0therPw77@g/db")
    assert as_meant(service.host, entries(service, "db")["cursor"]).env["DATABASE_URL"] == "postgres://v:0therPw77@g/db"


def test_a_header_changes_also_behind_the_bridge(sandbox, service):
    remote = Entry("api", url="https://a.test/mcp", transport="http", headers={"Authorization": f"Bearer {OLD_KEY}"})
    for client, entry in (("cursor", remote), ("claude-desktop", bridged_entry(service.host, remote))):
        service.configs.apply(service.configs.plan.put(service.configs.file(client), entry))
    (secret,) = service.secrets.all()
    change(service, "api", secret.name, NEW_KEY)
    headers = [without_bridge(service.host, it).headers for it in entries(service, "api").values()]
    assert headers == [{"Authorization": f"Bearer {NEW_KEY}"}] * 2


def test_a_bundled_server_s_password_is_undone_like_any_key(sandbox, service, host):
    service.bundled.save("shop", "mysql", {"user": "u", "database": "d", "password": OLD_KEY})
    sandbox.run("install", "shop", "--client", "cursor", "--client", "codex", "--no-check")
    instances, revisions = Instances(host.data_dir), set()
    for command, password in ((("secrets", "set", "shop", "MYSQL_PASSWORD"), NEW_KEY), (("undo",), OLD_KEY)):
        revisions.add(instances.get("shop").revision)
        sandbox.run(*command, stdin=NEW_KEY)
        now = instances.get("shop")
        assert instances.values(now)["password"] == password and now.revision not in revisions
    assert len(service.configs.find("shop")) == 2
    said = sandbox.run("history").stdout
    assert "Changed MYSQL_PASSWORD of shop" in said and OLD_KEY not in (host.data_dir / "history.json").read_text()


def test_a_bundled_server_s_password(sandbox, service):
    service.bundled.save("shop", "mysql", {"user": "u", "database": "d", "password": OLD_KEY})
    sandbox.run("secrets", "set", "shop", "MYSQL_PASSWORD", stdin=NEW_KEY)
    assert [(it.server, it.value) for it in service.secrets.all()] == [("shop", NEW_KEY)]

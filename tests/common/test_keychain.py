"""Keychains that refuse, keep us waiting, or take only so much."""

import sys
import threading

import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.errors import PasswordSetError

from mcptray.common import secrets
from mcptray.common.errors import McptrayError
from mcptray.common.secrets import SecretStore
from mcptray.supervisor import server
from tests.support.supervising import app_fixture, set_up  # noqa: F401

LONG = "".join(f"{number}钥🔑" for number in range(900))


class Keychain(KeyringBackend):
    """With Windows' limit."""

    priority = 0

    def __init__(self):
        self.items, self.room, self.unlocked = {}, sys.maxsize, threading.Event()
        self.unlocked.set()

    def set_password(self, service, name, value):
        self.room -= 1
        if self.room < 0 or len(value.encode("utf-16-le")) > 2560:
            raise PasswordSetError("-25244")
        self.items[name] = value

    def get_password(self, service, name):
        self.unlocked.wait()
        return self.items.get(name)

    def delete_password(self, service, name):
        del self.items[name]


@pytest.fixture
def keychain(monkeypatch):
    monkeypatch.setattr(secrets, "_LONGEST_ITEM", 640)
    monkeypatch.setattr(keyring.core, "_keyring_backend", keychain := Keychain())
    yield keychain
    keychain.unlocked.set()


@pytest.fixture
def store(sandbox):
    return SecretStore(sandbox.data_dir)


def test_a_refused_secret_goes_to_the_file_only_once_the_user_has_said_so(sandbox, keychain, store):
    store.set("key", "first-value")
    keychain.room = 0
    with pytest.raises(McptrayError, match=r"(?s)refused.*-25244.*secrets_in_file=true"):
        store.set("key", "second-value")
    assert store.get("key") == "first-value" and "second-value" not in store.path.read_text()

    assert sandbox.json("preferences", "secrets_in_file=true")["secrets_in_file"] is True
    assert (store.set("key", "second-value"), store.get("key")) == ("file", "second-value")


def test_a_long_secret_is_kept_in_parts_of_which_none_is_left_behind(keychain, store):
    for value in ("short", LONG, LONG[::-1], "short again", LONG):
        assert (store.set("key", value), store.get("key"), store.names()) == ("keychain", value, ["key"])
        assert "".join(keychain.items.values()) == value
    keychain.room = 2
    with pytest.raises(McptrayError):
        store.set("key", LONG[::-1])
    assert store.get("key") == "".join(keychain.items.values()) == LONG
    store.delete("key")
    assert keychain.items == {}
    keychain.room = 99
    store.set("key", LONG)
    store.clear()
    assert keychain.items == {}


@pytest.mark.skipif(sys.platform != "win32", reason="needs Windows' Credential Manager")
def test_the_credential_manager_keeps_a_long_secret_beside_a_short_one(monkeypatch, store):
    from keyring.backends.Windows import WinVaultKeyring

    monkeypatch.setattr(keyring.core, "_keyring_backend", WinVaultKeyring())
    try:
        assert [store.set("short", "old"), store.set("long", LONG), store.set("short", "新")] == ["keychain"] * 3
        assert (store.get("short"), store.get("long")) == ("新", LONG)
    finally:
        for name in store.names():
            store.delete(name)


def test_a_server_says_that_it_waits_for_the_keychain_and_starts_once_that_answers(sandbox, keychain, app, monkeypatch):
    monkeypatch.setattr(server, "_KEYCHAIN_SECONDS", 0.01)
    set_up(sandbox, "db", "mysql", user="me", password="a-password")
    keychain.unlocked.clear()
    app.open()
    app.wait_for("db", "starting", lambda status: "waiting for the keychain" in status.health_problem)
    keychain.unlocked.set()
    assert "keychain" not in app.wait_for("db").health_problem

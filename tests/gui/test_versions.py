"""The version section, with the real uv."""

import contextlib

import pytest

from tests.locking.conftest import User
from tests.support.widgets import click, see, until
from tests.support.window import choose, open_server


@pytest.fixture
def user(sandbox):
    user = User(sandbox, "uv")
    with contextlib.closing(user.registry):
        sandbox.run("manage", "notes")
        user.registry.publish_server("1.1.0", {"about": "<b>Changed</b>", "more": "New."})
        user.registry.requests.clear()
        yield user


def test_an_update_is_found_daily_only_on_request_then_tried_shown_and_rolled_back(user, open_app, service):
    desktop = open_app()
    window, told = desktop.window, []
    desktop.updates.raised.connect(lambda _, text, __: told.append(text))
    open_server(window, "notes")
    see(window, "notes 1.0.0")
    see(window, "days ago")
    assert user.registry.requests == []

    service.preferences.update(check_updates=True)
    desktop.context.preferences_changed.emit()
    until(lambda: told == ["notes is at 1.0.0, and 1.1.0 is out."], "the notification")
    click(window, "Update to 1.1.0")
    see(window, "Updated notes from 1.0.0 to 1.1.0.")
    see(window, "+  <b>Changed</b>")
    see(window, "· 2 tools ·")
    click(window, "Roll back to 1.0.0")
    see(window, "Rolled notes back from 1.1.0 to 1.0.0.")
    see(window, "· 1 tool ·")
    click(window, "Check for updates")
    see(window, "and 1.1.0 is out.")
    assert user.about()["version"] == "1.0.0"

    user.registry.publish_server("1.2.0")
    choose(window, "More actions", "Check for updates")
    see(window, "Version 1.2.0 is available")

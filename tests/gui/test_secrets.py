"""The window draws no secret of an entry, and saves the real ones."""

import json

from PySide6.QtWidgets import QLineEdit

from tests.support.secret_shapes import KEY
from tests.support.widgets import click, until, visible_text
from tests.support.window import dialog_of, fill, open_server


def drawn(parent):
    return " ".join(box.displayText() for box in parent.findChildren(QLineEdit) if box.isVisible())


def test_the_editor_draws_no_secret_and_writes_no_mask(open_app, sandbox):
    args, env = ["mysql://me:1#Wombat@db/x", "-p", "Wombat2", "--verbose"], {"LOGIN": "Wombat3&", "MODE": "dev"}
    notes, far = {"command": "server", "args": args, "env": env}, {"url": f"http://127.0.0.1:9/{KEY}/mcp"}
    config = sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": notes, "far": far}})
    window = open_app().window

    open_server(window, "far", "Settings")
    assert until(lambda: drawn(window).strip()) and KEY[:-4] not in drawn(window)
    open_server(window, "notes", "Settings")
    until(lambda: "--verbose" in drawn(window))
    assert "dev" in drawn(window) and "Wombat" not in drawn(window)

    fill(window, "Command", "other")
    click(window, "Review and save…")
    dialog = dialog_of(window)
    assert "Wombat" not in visible_text(dialog)
    click(dialog, "Save")
    click(window, "Save anyway")
    until(lambda: json.loads(config.read_bytes())["mcpServers"] == {"notes": notes | {"command": "other"}, "far": far})

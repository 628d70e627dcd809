"""Giving the Tools tab a client to sign in as."""

import contextlib
import urllib.request
import webbrowser

from PySide6.QtWidgets import QDialog, QLineEdit

from mcptray.gui.inspector.view import InspectorView
from tests.support.remote_servers import RemoteServers
from tests.support.widgets import click, see, until


def test_a_client_registered_by_hand_is_asked_for_and_used(context, sandbox, monkeypatch):
    monkeypatch.setattr(webbrowser, "open", lambda url: urllib.request.urlopen(url).close())
    with contextlib.closing(RemoteServers()) as servers, contextlib.closing(InspectorView(context)) as view:
        servers.only_client = ("by-hand", "hunter22", None)
        sandbox.write(".cursor/mcp.json", {"mcpServers": {"web": {"url": f"{servers.url}/oauth/mcp"}}})
        view.show_server("web")
        view.show()
        see(view, "See what this server offers")
        click(view, "Connect")
        see(view, "Signing in needs a client id")
        click(view, "Sign-in client…")
        until(lambda: view.findChild(QDialog))
        client_id, secret, address = (dialog := view.findChild(QDialog)).findChildren(QLineEdit)
        client_id.setText("by-hand")
        secret.setText("hunter22")
        servers.only_client = ("by-hand", "hunter22", address.text().replace("33419", "33420"))
        address.setText(servers.only_client[2])
        click(dialog, "Save and sign in")
        see(view, "3 tools")

"""The first step, for someone who has no servers yet."""

from functools import partial

from PySide6.QtWidgets import QWidget

from mcptray.common.i18n import tr
from mcptray.gui.context import Place
from mcptray.gui.page import Shared
from mcptray.gui.theme import GAP, TIGHT
from mcptray.gui.widgets.buttons import button
from mcptray.gui.widgets.layout import Flow, card, column
from mcptray.gui.widgets.text import label
from mcptray.service.configs import ClientInfo

_MOST_CLIENTS = 3


def welcome(shared: Shared) -> QWidget:
    if not (clients := shared.roster.files.found_clients):
        return _card(
            tr("No AI client was found"),
            tr(
                "Install Claude Desktop, Cursor, Codex or another client, and it appears here. "
                "If yours keeps its config file somewhere unusual, choose that file on the Clients page."
            ),
            button(tr("Open Clients"), partial(shared.context.navigated.emit, Place("clients")), "primary"),
        )
    return _card(
        tr("Give your client its first tools"),
        tr("The system server is ready: it tells a model about this computer. You can undo this at any time."),
        *(_install_button(shared, client, client is clients[0]) for client in clients[:_MOST_CLIENTS]),
    )


def _install_button(shared: Shared, client: ClientInfo, is_first: bool) -> QWidget:
    server = shared.roster.servers["system"]
    is_busy = shared.installer.is_busy(server, client.id)
    text = tr("Installing…") if is_busy else tr("Install in {client}", client=client.title)
    widget = button(text, partial(shared.installer.install, server, client.id), "primary" if is_first else "normal")
    widget.setEnabled(not is_busy)
    return widget


def _card(title: str, text: str, *buttons: QWidget) -> QWidget:
    greeting = label(tr("Welcome to mcptray"), "quiet")
    words = column(greeting, label(title, "heading", wrap=True), label(text, "quiet", wrap=True), spacing=TIGHT)
    return card(words, Flow(*buttons), spacing=GAP + TIGHT)

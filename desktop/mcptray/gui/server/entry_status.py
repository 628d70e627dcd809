"""A server's status in one client, and the dialog that explains it. Removing is a labelled button there."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from mcptray.clients.table import client_by_id
from mcptray.common.i18n import tr
from mcptray.gui.applying import plan_and_apply
from mcptray.gui.context import Context, Place
from mcptray.gui.looks import Server, command_text, differences, entry_look
from mcptray.gui.theme import PAGE, WIDE
from mcptray.gui.widgets.buttons import Kind, button
from mcptray.gui.widgets.code import CodeView
from mcptray.gui.widgets.layout import STRETCH, add, column, row
from mcptray.gui.widgets.notices import Banner
from mcptray.gui.widgets.text import Glyph, label


def explain_status(
    context: Context, window: QWidget, server: Server, client: str, install: Callable[[], object]
) -> None:
    """For a client that has the server, in its own file or a project's."""
    dialog = QDialog(window)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setMinimumWidth(560)

    def action(title: str, act: Callable[[], object], kind: Kind = "normal") -> QWidget:
        def close_and_act() -> None:
            dialog.accept()
            act()

        return button(title, close_and_act, kind)

    own, look, configs = server.entry_in(client), entry_look(server, client), context.service.configs
    installed = own or next(it for it in server.entries if it.file.client == client)
    file, entry, title = installed.file, installed.entry, client_by_id(client).title
    dialog.setWindowTitle(title)
    heading = tr("{name} in {client}: {status}", name=server.name, client=title, status=look.word)
    body = column(
        row(Glyph(look.icon, look.tone), (label(heading, "heading", wrap=True), 1)), spacing=WIDE, margin=PAGE
    )
    dialog.setLayout(body)

    findings = [found for report in server.reports if report.client == client for found in report.findings]
    faults = [found for found in findings if found.severity == "error"]
    if not entry.enabled:
        enable = partial(plan_and_apply, context, window, lambda: [configs.plan_enabled(file, entry.name, True)])
        add(body, Banner(tr("{client} does not start it.", client=title), "info", action(tr("Enable"), enable)))
    elif faults:
        cause = action(tr("Show the cause"), partial(context.open_server, server.key, "doctor"), "primary")
        add(body, Banner(faults[0].title, "bad", cause))
    if sentences := differences(server, installed):
        add(body, Banner("\n".join(sentences), "warning"))
    if not server.bundled:
        add(body, CodeView(tr("Command"), command_text(entry), most_lines=4))
    files = [str(it.file.path) for it in server.entries if it.file.client == client]
    add(body, CodeView(tr("Config file"), "\n".join(files), most_lines=4))

    if own:
        remove = partial(plan_and_apply, context, window, lambda: [configs.plan_remove(file, entry.name)])
        change = action(tr("Remove from {client}", client=title), remove, "danger")
    else:
        change = action(tr("Install for every project"), install)
    edit = action(tr("Edit…"), partial(context.navigated.emit, Place("server", server.key, "settings", file=file)))
    close = button(tr("Close"), dialog.reject)
    add(body, row(change, STRETCH, action(tr("Diagnose"), partial(context.diagnose, server.key)), edit, close))
    dialog.open()
    dialog.adjustSize()
    dialog.move(window.geometry().center() - dialog.rect().center())
    # A second Enter must not remove anything.
    close.setFocus()

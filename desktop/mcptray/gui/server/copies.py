"""Somebody else's server: the copies that clients run, their leftovers, and a test copy of our own."""

from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from mcptray.common.i18n import tr
from mcptray.gui.looks import Server, command_text, differences, file_title, trust_question
from mcptray.gui.page import Shared
from mcptray.gui.theme import GAP, TIGHT, WIDE
from mcptray.gui.widgets.buttons import button, icon_button
from mcptray.gui.widgets.dialogs import confirm
from mcptray.gui.widgets.layout import STRETCH, Part, add, column, holder, panel, refill, row
from mcptray.gui.widgets.text import OneLine, badge, label
from mcptray.logs.records import size_text
from mcptray.model import Installed
from mcptray.supervisor.status import Copy


class Copies(QWidget):
    def __init__(self, shared: Shared, server: Server) -> None:
        super().__init__()
        self._context, self._roster = shared.context, shared.roster
        self._supervision = shared.context.service.supervision
        self._server = server
        self._entries = column()
        self._copies = column(label(tr("Looking…"), "quiet"))
        self._run = button(tr("Run a test copy"), self._ask_to_run, icon="play")
        self._stop = button(tr("Stop the test copy"), self._stop_test_copy, icon="stop")
        hint = tr("A test copy runs here, only so that you can watch it. No client uses it.")
        again = icon_button("restart", tr("Look again"), self._look)
        self._local = holder(
            column(
                row(label(tr("Copies that are running"), "heading"), again, STRETCH),
                self._copies,
                row(self._run, self._stop, (label(hint, "quiet", wrap=True), 1)),
            )
        )
        self.setLayout(column(self._entries, self._local, spacing=WIDE))
        self._roster.changed.connect(self._follow)
        self._show(server)

    def showEvent(self, event: QShowEvent) -> None:
        self._look()

    def _follow(self) -> None:
        server = self._roster.servers.get(self._server.key)
        if server and (server.entries, server.is_up) != (self._server.entries, self._server.is_up):
            self._show(server)

    def _show(self, server: Server) -> None:
        self._server = server
        refill(self._entries, *(self._entry_card(installed) for installed in server.entries))
        self._local.setVisible(not all(installed.entry.is_remote for installed in server.entries))
        self._run.setVisible(not server.is_up)
        self._stop.setVisible(server.is_up)

    def _entry_card(self, installed: Installed) -> QWidget:
        heading = row(label(file_title(installed.file), "strong"))
        if not installed.entry.enabled:
            add(heading, badge(tr("Disabled")))
        add(heading, (OneLine(command_text(installed.entry), "quiet"), 1))
        notes = [label(text, "warning", wrap=True) for text in differences(self._server, installed)[:2]]
        return panel("card", column(heading, *notes, spacing=TIGHT, margin=GAP + TIGHT))

    def _look(self, _: object = None) -> None:
        self._context.run(self, self._supervision.copies, self._show_copies)

    def _show_copies(self, copies: list[Copy]) -> None:
        rows = [self._copy_row(copy) for copy in copies if copy.server == self._server.name]
        refill(self._copies, *rows or [label(tr("No client is running it now."), "quiet")])

    def _copy_row(self, copy: Copy) -> Part:
        owner = (
            badge(tr("Leftover: its client has gone"), "warning") if copy.is_leftover else label(copy.owner, "strong")
        )
        facts = tr("process {pid} · {memory}", pid=copy.pid, memory=size_text(copy.memory_bytes))
        end = [button(tr("End it"), partial(self._ask_to_end, copy), "danger")] if copy.is_leftover else []
        return row(owner, label(facts, "quiet"), *end, STRETCH)

    def _ask_to_end(self, copy: Copy) -> None:
        message = tr("End process {pid} and its children?\n{command}", pid=copy.pid, command=copy.command)
        end = partial(self._context.run, self, partial(self._supervision.end_leftover, copy), self._look)
        confirm(self, message, tr("End it"), end)

    def _ask_to_run(self) -> None:
        local = (installed for installed in self._server.entries if not installed.entry.is_remote)
        installed = min(local, key=lambda it: it.file.project is not None)

        def run() -> None:
            self._context.run(self, self._supervision.run_test_copy(installed))

        if installed.file.project:
            confirm(self, trust_question(installed), tr("Run it"), run)
        else:
            run()

    def _stop_test_copy(self) -> None:
        self._context.run(self, self._supervision.stop(self._server.name))

"""A click on a server in a client: it installs where the server is absent, and else explains its status."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QDialog, QWidget

from mcptray.clients.editing.plan import Plan
from mcptray.clients.layers import read_only_note
from mcptray.clients.table import client_by_id
from mcptray.common.errors import ConflictError
from mcptray.common.i18n import tr
from mcptray.gui.applying import apply_plans, plan_and_apply
from mcptray.gui.context import Context, Notice, Place, explain
from mcptray.gui.everywhere import spread
from mcptray.gui.looks import command_text, differences, look_of, trust_question
from mcptray.gui.setups import use_profile
from mcptray.gui.theme import PAGE, WIDE
from mcptray.gui.widgets.buttons import Kind, button
from mcptray.gui.widgets.code import CodeView
from mcptray.gui.widgets.dialogs import confirm, present
from mcptray.gui.widgets.layout import STRETCH, add, column, row
from mcptray.gui.widgets.notices import Banner
from mcptray.gui.widgets.text import Glyph, label
from mcptray.service.servers import Server

if TYPE_CHECKING:
    from mcptray.catalog.draft import Draft


class Installer(QObject):
    """Belongs to the window, so that an install goes on when the user moves to another page."""

    busy_changed = Signal()

    def __init__(self, context: Context, window: QWidget, review: Callable[["Draft"], object]) -> None:
        """`review` opens the page on which a server can be changed before it is installed."""
        super().__init__(window)
        self._review = review
        self._context = context
        self._window = window
        self._busy: set[tuple[str, str]] = set()
        context.profile_requested.connect(self._use_profile)

    def spread(self, servers: Sequence[Server], clients: Sequence[str]) -> None:
        """Installs each in those of the clients that lack it, as one change."""
        idle = [server for server in servers if not any(self.is_busy(server, client) for client in clients)]
        spread(self._context, self._window, idle, clients, self._mark_all)

    def _mark_all(self, pairs: list[tuple[str, str]], busy: bool) -> None:
        self._busy = self._busy.union(pairs) if busy else self._busy.difference(pairs)
        self.busy_changed.emit()

    def _use_profile(self, name: str) -> None:
        use_profile(self._context, self._window, name)

    def is_busy(self, server: Server, client: str) -> bool:
        return (server.key, client) in self._busy

    def install_or_explain(self, server: Server, client: str) -> None:
        """For a click on what shows a server's status in a client. A status never changes anything."""
        if server.is_in(client):
            explain_status(self._context, self._window, server, client, partial(self.install, server, client))
        else:
            self.install(server, client)

    def install(self, server: Server, client: str) -> None:
        if self.is_busy(server, client):
            return
        if server.needs_set_up:
            self._context.open_server(server.key, "settings")
            self._context.notify(tr("Set up {name} first. Then you can install it.", name=server.name), "info")
        elif not server.bundled and server.original.file.project:
            # The check would run it.
            install = partial(self._install, server, client)
            confirm(self._window, trust_question(server.original), tr("Check and install"), install)
        elif server.differs and len(server.sources) > 1 and server.missing_from([client]):
            self.spread([server], [client])
        else:
            self._install(server, client)

    def _install(self, server: Server, client: str, *, check: bool = True, force: bool = False) -> None:
        self._mark(server, client, busy=True)
        done = partial(self._mark, server, client, busy=False)

        def apply(plan: Plan) -> None:
            apply_plans(self._context, self._window, [plan], lambda _: done())

        def failed(error: Exception) -> None:
            from mcptray.gui.widgets.finding import FindingCard
            from mcptray.service.proposals import CheckFailedError

            done()
            title = client_by_id(client).title
            if isinstance(error, CheckFailedError):
                message = tr(
                    "{name} would show no tools in {client}.\nNothing was written.", name=server.name, client=title
                )
                again = partial(self._install, server, client, check=False, force=force)
                detail = FindingCard(error.report.findings[0])
                confirm(self._window, message, tr("Install anyway"), again, detail=detail)
            elif isinstance(error, ConflictError) and not force:
                again = partial(self._install, server, client, check=check, force=True)
                confirm(self._window, explain(error), tr("Replace it"), again)
            elif source:
                draft = partial(self._context.service.installing.draft_of_installed, source)
                change = partial(self._context.run, self, draft, self._review)
                self._context.noticed.emit(Notice(explain(error), "bad", {tr("Change it first…"): change}))
            else:
                self._context.report(error)

        source = None if server.bundled else server.original
        planning = self._context.service.installing.plan_install(
            server.name, client, source=source, check=check, force=force
        )
        self._context.run(self, planning, apply, failed)

    def _mark(self, server: Server, client: str, *, busy: bool) -> None:
        self._mark_all([(server.key, client)], busy)


def explain_status(
    context: Context, window: QWidget, server: Server, client: str, install: Callable[[], object]
) -> None:
    """For a client that has the server, in its own file or a project's."""
    dialog = QDialog(window)
    dialog.setMinimumWidth(560)

    def action(title: str, act: Callable[[], object], kind: Kind = "normal") -> QWidget:
        def close_and_act() -> None:
            dialog.accept()
            act()

        return button(title, close_and_act, kind)

    own, look, configs = server.entry_in(client), look_of(server.presence_in(client)), context.service.configs
    installed = own or next(it for it in server.entries if it.file.client == client)
    file, entry, title = installed.file, installed.entry, client_by_id(client).title
    dialog.setWindowTitle(title)
    heading = tr("{name} in {client}: {status}", name=server.name, client=title, status=look.word)
    body = column(
        row(Glyph(look.icon, look.tone), (label(heading, "heading", wrap=True), 1)), spacing=WIDE, margin=PAGE
    )
    dialog.setLayout(body)

    faults = [it for place, it in server.verdicts.items() if it and place.client == client and it.verdict == "broken"]
    if note := read_only_note(file):
        add(body, Banner(note, "info"))
    if not (entry.enabled or note):
        enable = partial(plan_and_apply, context, window, lambda: [configs.plan.switch(file, entry.name, True)])
        add(body, Banner(tr("{client} does not start it.", client=title), "info", action(tr("Enable"), enable)))
    elif faults:
        cause = action(tr("Show the cause"), partial(context.open_server, server.key, "doctor"), "primary")
        add(body, Banner(faults[0].cause, "bad", cause))
    if sentences := differences(server, installed):
        compare = action(tr("Compare"), partial(context.open_server, server.key, "settings"))
        add(body, Banner("\n".join(sentences), "warning", compare))
    if not server.bundled:
        add(body, CodeView(tr("Command"), command_text(entry), most_lines=4))
    files = [str(it.file.path) for it in server.entries if it.file.client == client]
    add(body, CodeView(tr("Config file"), "\n".join(files), most_lines=4))

    if own and not note:
        remove = partial(plan_and_apply, context, window, lambda: [configs.plan.remove(file, entry.name)])
        change = action(tr("Remove from {client}", client=title), remove, "danger")
    elif own:
        change = action(tr("Install a copy of my own"), install)
    else:
        change = action(tr("Install for every project"), install)
    edit = action(tr("Edit…"), partial(context.navigated.emit, Place("server", server.key, "settings", file=file)))
    close = button(tr("Close"), dialog.reject)
    add(body, row(change, STRETCH, action(tr("Diagnose"), partial(context.diagnose, server.key)), edit, close))
    present(dialog, close)

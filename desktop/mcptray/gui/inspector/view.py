"""The tab itself: connects to the chosen server, and shows either what it offers or why it cannot."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication, QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from mcptray.common.i18n import tr
from mcptray.gui.context import Context, explain
from mcptray.gui.inspector.login import ask_for_client
from mcptray.gui.inspector.offering import OfferingView
from mcptray.gui.jobs import Job, timer
from mcptray.gui.looks import trust_question
from mcptray.gui.theme import TIGHT
from mcptray.gui.widgets.buttons import button, choice_box, icon_button
from mcptray.gui.widgets.code import CodeView
from mcptray.gui.widgets.layout import column, refill, row, scrolling
from mcptray.gui.widgets.notices import EmptyState
from mcptray.gui.widgets.text import OneLine, tooltip
from mcptray.inspector.items import Era, InspectedServer, Offering
from mcptray.service.inspector import NotSetUpError
from mcptray.service.login import Login

if TYPE_CHECKING:
    from mcptray.inspector.connection import Inspection

# Out of sight, the connection stays this long, so that a look at the log does not restart the server.
LINGER_MILLISECONDS = 60_000


class LiveConnection(QObject):
    """It connects at once. Closing it, or deleting its parent, ends the connection and any process behind it."""

    listed = Signal(Offering)
    signing_in = Signal(str)
    failed = Signal(Exception)

    def __init__(self, parent: QObject, context: Context, target: InspectedServer, era: Era) -> None:
        super().__init__(parent)
        self.target = target
        self.connection: Inspection | None = None
        self._context = context
        job = self._job = context.run(self, self._hold(era), on_error=self.failed.emit)
        self.destroyed.connect(lambda: job.cancel())

    def refresh(self) -> None:
        if self.connection:
            self._context.run(self, self.connection.offering(), self.listed.emit, self.failed.emit)

    def close(self) -> None:
        self.blockSignals(True)
        self._job.cancel()
        self.deleteLater()

    async def _hold(self, era: Era) -> None:
        jobs = self._context.jobs
        on_sign_in = jobs.on_gui(self, lambda url: self.signing_in.emit(url))
        on_listed = jobs.on_gui(self, self._take)
        async with self._context.service.inspector.connect(self.target, era=era, on_sign_in=on_sign_in) as connection:
            while True:
                on_listed(connection, await connection.offering())
                await connection.changed()

    def _take(self, connection: "Inspection", offering: Offering) -> None:
        self.connection = connection
        self.listed.emit(offering)


class InspectorView(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._name = self._key = ""
        self._bundled: bool | None = None
        self._targets: list[InspectedServer] = []
        self._lookup = Job()
        self._session: LiveConnection | None = None
        self._linger = timer(self, LINGER_MILLISECONDS, self._leave_if_idle)

        self._browser = OfferingView(context)
        self._notice = column()
        self._notice_area = scrolling(self._notice)
        self._summary = OneLine(role="quiet")
        self._source = choice_box(tr("Whose entry to use"), {})
        self._source.activated.connect(self._arrive)
        eras = {"auto": tr("Any protocol"), "legacy": tr("Up to 2025"), "modern": tr("From 2026")}
        self._era = choice_box(tr("Protocol"), eras)
        self._era.setToolTip(tooltip(tr("Which generation of the MCP protocol to speak")))
        self._era.activated.connect(lambda: self._connect() if self._session else None)
        self._refresh = icon_button(
            "restart", tr("Refresh"), lambda: self._session.refresh() if self._session else None
        )
        self._leave = icon_button("close", tr("Disconnect"), self._offer_to_connect)
        footer = row((self._summary, 1), self._source, self._era, self._refresh, self._leave, spacing=TIGHT)
        self.setLayout(column((self._browser, 1), (self._notice_area, 1), footer))
        self._source.hide()
        self._show_notice()
        context.edited.connect(self._look_up)

    def show_server(self, name: str, bundled: bool | None = None, key: str = "") -> None:
        """In case a bundled server and another share the name: which one is meant, and the window's key for it."""
        self._key = self._browser.server = key or name
        if (name, bundled) != (self._name, self._bundled):
            self._name, self._bundled = name, bundled
            self._forget()
            self._look_up()

    def focus_search(self) -> None:
        self._browser.focus_search()

    def showEvent(self, event: QShowEvent) -> None:
        self._linger.stop()
        self._look_up()

    def hideEvent(self, event: QHideEvent) -> None:
        self._linger.start()

    def _look_up(self) -> None:
        self._lookup.cancel()
        if self._name and self.isVisible():
            service, name, bundled = self._context.service, self._name, self._bundled
            self._lookup = self._context.run(
                self, lambda: service.inspector.targets(name, bundled=bundled), self._found, self._not_found
            )

    def _found(self, targets: list[InspectedServer]) -> None:
        current = self._session.target if self._session else None
        if targets != self._targets:
            self._targets = targets
            self._source.clear()
            self._source.addItems([target.source for target in targets])
            self._source.setCurrentIndex(targets.index(current) if current in targets else 0)
            self._source.setVisible(len(targets) > 1)
        if self._session and current in targets:
            self._session.refresh()
        else:
            self._arrive()

    def _not_found(self, error: Exception) -> None:
        self._forget()
        title = explain(error).partition("\n")[0]
        if isinstance(error, NotSetUpError):
            set_up = button(tr("Set up"), partial(self._context.open_server, self._key, "settings"), "primary")
            self._show_notice(EmptyState("sliders", title, tr("Its tools appear here once it has settings."), set_up))
        else:
            self._show_notice(EmptyState("warning", title, ""))

    def _arrive(self) -> None:
        """Somebody else's program is started only when the user asks."""
        if self._target.installed is None and self.isVisible():
            self._connect()
        else:
            self._offer_to_connect()

    def _offer_to_connect(self) -> None:
        self._disconnect()
        installed, source = self._target.installed, self._target.source
        if installed is None:
            text = tr("Connect to see its tools, resources and prompts, and to try them.")
        elif installed.file.project:
            text = trust_question(installed)
        elif installed.entry.is_remote:
            text = tr(
                "mcptray connects to the address in the entry of {client}, to list and try its tools.", client=source
            )
        else:
            text = tr("mcptray starts its own copy, as {client} would, to list and try its tools.", client=source)
        connect = button(tr("Connect"), self._connect, "primary", "play")
        self._show_notice(EmptyState("tool", tr("See what this server offers"), text, connect))

    def _connect(self) -> None:
        self._connect_to(self._target)

    def _connect_to(self, target: InspectedServer) -> None:
        self._disconnect()
        self._session = LiveConnection(self, self._context, target, self._era.currentData())
        self._session.listed.connect(self._show_offering)
        self._session.signing_in.connect(self._show_sign_in)
        self._session.failed.connect(self._show_failure)
        cancel = button(tr("Cancel"), self._offer_to_connect)
        self._show_notice(EmptyState("busy", tr("Connecting to {name}…", name=self._name), "", cancel))

    def _show_offering(self, offering: Offering) -> None:
        assert self._session
        if offering.items:
            self._browser.show_offering(self._session.connection, offering)
            self._notice_area.hide()
            self._browser.show()
        else:
            advice = "\n".join([*offering.warnings, tr("Diagnose it to find the cause and a fix.")])
            diagnose = button(tr("Diagnose"), self._diagnose, "primary")
            self._show_notice(EmptyState("warning", tr("The server lists no tools."), advice, diagnose))
        self._summary.setText(offering.summary)
        self._summary.setToolTip(tooltip(f"{offering.summary}\n\n{offering.instructions[:2000]}".strip()))
        self._refresh.show()
        self._leave.show()

    def _show_sign_in(self, url: str) -> None:
        copy = button(tr("Copy the address"), lambda: QGuiApplication.clipboard().setText(url), icon="copy")
        text = tr("This server asks you to sign in, on the page that has opened in your browser.")
        cancel = button(tr("Cancel"), self._offer_to_connect)
        self._show_notice(EmptyState("globe", tr("Waiting for you to sign in"), text, copy, cancel))

    def _show_failure(self, error: Exception) -> None:
        self._disconnect()
        title, *details = explain(error).split("\n")
        advice = details.pop() if details else ""
        actions = [button(tr("Diagnose"), self._diagnose, "primary"), button(tr("Try again"), self._connect)]
        if login := Login.of(self._context.service.host, self._target):
            ask = partial(ask_for_client, self._context, self, login, partial(self._connect_to, login.target))
            actions.append(button(tr("Sign-in client…"), ask))
        last_words = [CodeView(tr("The server's last output"), "\n".join(details), most_lines=4)] if details else []
        self._show_notice(EmptyState("bad", title, advice, *actions), *last_words)

    def _show_notice(self, *parts: QWidget) -> None:
        refill(self._notice, *parts)
        self._notice_area.show()
        self._summary.setText("")
        for widget in (self._browser, self._refresh, self._leave):
            widget.hide()

    def _diagnose(self) -> None:
        self._context.diagnose(self._key)

    def _leave_if_idle(self) -> None:
        if self._browser.is_busy:
            self._linger.start()
        elif self._session:
            self._offer_to_connect()

    def _disconnect(self) -> None:
        self._browser.cancel_calls()
        if self._session:
            self._session.close()
            self._session = None

    def _forget(self) -> None:
        self._disconnect()
        self._targets = []
        self._browser.clear()
        self._source.hide()
        self._show_notice()

    @property
    def _target(self) -> InspectedServer:
        return self._targets[self._source.currentIndex()]

"""How a server is doing: its process, who uses it, and its calls."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from mcptray.common.bundled.kinds import kinds
from mcptray.common.i18n import tr
from mcptray.gui.looks import CLIENT_TITLES, command_text, differences, file_title, look_of
from mcptray.gui.page import Shared
from mcptray.gui.server.header import uptime_text
from mcptray.gui.server.options import ManagedOptions
from mcptray.gui.server.sessions import SessionTable
from mcptray.gui.server.versions import VersionSection
from mcptray.gui.theme import GAP, TIGHT, WIDE
from mcptray.gui.widgets.buttons import button, icon_button
from mcptray.gui.widgets.code import CodeView
from mcptray.gui.widgets.dialogs import confirm
from mcptray.gui.widgets.layout import STRETCH, Part, add, column, holder, panel, refill, row, scrolling
from mcptray.gui.widgets.notices import Banner
from mcptray.gui.widgets.plot import Figure
from mcptray.gui.widgets.table import TextTable
from mcptray.gui.widgets.text import OneLine, badge, label
from mcptray.logs.calls import ToolStats
from mcptray.logs.records import duration_text
from mcptray.model import Installed
from mcptray.service.servers import Server
from mcptray.supervisor.state import State
from mcptray.supervisor.status import Copy, Fault, ServerStatus, memory_text, moment_text

_COUNT_MILLISECONDS = 3000
_NONE = "–"


class Overview(QWidget):
    def __init__(self, shared: Shared, server: Server) -> None:
        super().__init__()
        self._context, self._roster = shared.context, shared.roster
        self._key, self._name = server.key, server.name
        self._said: tuple[object, ...] = ()
        self._banner = Banner()
        self._stderr = CodeView(tr("Last output"), most_lines=12)
        self._process = _Process()
        self._no_calls = label("", "quiet", wrap=True)
        self._calls = TextTable(tr("Calls"), [tr("Tool"), tr("Calls"), tr("Errors"), tr("Average time")])
        self._calls.hide()
        if server.bundled:
            self._sections = column(label(tr(kinds()[server.bundled.kind].summary), "quiet", wrap=True), spacing=WIDE)
            self._no_calls.setText(tr("None yet. They are counted here once a client uses one of its tools."))
        else:
            self._sections = column(spacing=WIDE)
            makers = partial(VersionSection, shared, server.key), partial(ManagedOptions, shared, server.key)
            self._add_soon(*makers, lambda: Copies(shared, shared.roster.servers[server.key]))
            self._no_calls.setText(tr("None recorded. They are counted while it is managed."))
        calls = column(label(tr("Calls"), "heading"), self._no_calls, self._calls)
        middle = (self._sections, self._process) if server.bundled else (self._process, self._sections)
        body = column(self._banner, self._stderr, *middle, calls, STRETCH, spacing=WIDE)
        self.setLayout(column(scrolling(body)))
        self._timer = QTimer(self, interval=_COUNT_MILLISECONDS)
        self._timer.timeout.connect(self._count_calls)
        self._roster.changed.connect(self._follow)

    def _add_soon(self, make: Callable[[], QWidget], *rest: Callable[[], QWidget]) -> None:
        """One section at each turn of the event loop, since all at once would stall the window."""

        def add_one() -> None:
            if self._key in self._roster.servers:
                self._sections.addWidget(make())
                if rest:
                    self._add_soon(*rest)

        QTimer.singleShot(0, self, add_one)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()
        self._count_calls()
        self._timer.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()

    def _follow(self) -> None:
        if not (self.isVisible() and (server := self._roster.servers.get(self._key))):
            return
        self._process.setVisible(server.status is not None and (server.is_up or server.is_controlled))
        if server.status:
            self._process.show_status(server.status)
        status = server.status or ServerStatus(server.name)
        said = (
            server.needs_set_up,
            status.state,
            status.reason,
            status.health_problem,
            status.incidents,
        )
        if said != self._said:
            self._said = said
            self._explain(server, status)

    def _explain(self, server: Server, status: ServerStatus) -> None:
        open_tab = partial(self._context.open_server, server.key)
        incident = status.incidents[-1] if status.incidents else None
        last_words = status.last_stderr if status.is_down else incident.last_stderr if incident else ()
        self._stderr.show_text("\n".join(last_words))
        self._stderr.setVisible(bool(last_words))
        self._stderr.verticalScrollBar().setValue(self._stderr.verticalScrollBar().maximum())
        logs = partial(button, tr("Open the log"), partial(open_tab, "logs"))
        if server.needs_set_up:
            self._banner.say(tr("This server needs its settings before it can start."))
        elif status.is_down:
            self._banner.say(status.reason or status.state_title, look_of(status).tone, logs())
        elif incident and not status.health_problem:
            dismiss = button(tr("Dismiss"), partial(self._dismiss, incident))
            self._banner.say(_told(server.name, incident), "warning" if status.trouble else "info", logs(), dismiss)
        elif status.health_problem:
            self._banner.say(status.health_problem, "warning", button(tr("Settings"), partial(open_tab, "settings")))
        elif server.is_controlled and status.state is State.STOPPED:
            self._banner.say(tr("It is stopped, so clients cannot use its tools until you start it."))
        else:
            self._banner.say("")

    def _dismiss(self, incident: Fault) -> None:
        dismiss = partial(self._context.service.supervision.incidents.dismiss, self._name, incident.time)
        self._context.run(self, dismiss, lambda _: self._roster.reload())

    def _count_calls(self) -> None:
        self._context.run(self, partial(self._context.service.logs.call_stats, self._name), self._show_calls)

    def _show_calls(self, stats: list[ToolStats]) -> None:
        self._no_calls.setVisible(not stats)
        self._calls.setVisible(bool(stats))
        rows = [(it.tool, str(it.calls), str(it.errors), duration_text(it.average_milliseconds)) for it in stats[:200]]
        self._calls.show_rows(rows)
        self._calls.fit_rows(12)


def _told(name: str, incident: Fault) -> str:
    where = [CLIENT_TITLES.get(incident.client, incident.client)] if incident.client else []
    return " · ".join([incident.headline(name), *where, moment_text(incident.time)]) + f"\n{incident.reason}"


class _Process(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._state, self._uptime, self._restarts = Figure(tr("State")), Figure(tr("Uptime")), Figure(tr("Restarts"))
        self._latency = Figure(tr("Health check"), least_top=5)
        self._cpu = Figure(tr("CPU"), least_top=5)
        self._memory = Figure(tr("Memory, without relays"), least_top=100e6)
        self._sessions = SessionTable()
        self._figures = holder(
            column(
                row((self._state, 1), (self._uptime, 1), (self._restarts, 1)),
                row((self._latency, 1), (self._cpu, 1), (self._memory, 1)),
            )
        )
        self.setLayout(column(self._figures, self._sessions, spacing=WIDE))

    def show_status(self, status: ServerStatus) -> None:
        is_alive = status.pid is not None
        state = status.state_title
        self._state.show_value(tr("Test copy: {state}", state=state) if status.is_test_copy else state)
        self._uptime.show_value(uptime_text(status.uptime) if is_alive else _NONE)
        self._restarts.show_value(str(status.restarts))
        for figure, samples, as_text in (
            (self._latency, status.latency_ms, duration_text),
            (self._cpu, status.cpu_percent, "{:.1f} %".format),
            (self._memory, status.memory_bytes, lambda size: memory_text(int(size))),
        ):
            figure.show_value(as_text(samples[-1]) if samples and is_alive else _NONE, samples)
        self._figures.setVisible(not status.is_managed)
        self._sessions.show_status(status)
        self._sessions.setVisible(not status.is_test_copy)


class Copies(QWidget):
    def __init__(self, shared: Shared, server: Server) -> None:
        super().__init__()
        self._context, self._roster = shared.context, shared.roster
        self._manager = shared.manager
        self._has_direct_copies = False
        self._supervision = shared.context.service.supervision
        self._server = server
        self._entries = column()
        self._copies = column(label(tr("Looking…"), "quiet"))
        self._offer = Banner()
        self._stop = button(tr("Stop the test copy"), self._stop_test_copy, icon="stop")
        again = icon_button("restart", tr("Look again"), self._look)
        self._local = holder(
            column(
                row(label(tr("Copies that are running"), "heading"), again, STRETCH),
                self._copies,
                row(self._stop, STRETCH),
            )
        )
        self.setLayout(column(self._offer, self._entries, self._local, spacing=WIDE))
        self._roster.changed.connect(self._follow)
        self._manager.busy_changed.connect(self._show_offer)
        self._roster.usage_found.connect(self._show_copies)
        self._show(server)
        self._show_copies()

    def showEvent(self, event: QShowEvent) -> None:
        self._roster.look_for_usage()

    def _follow(self) -> None:
        server = self._roster.servers.get(self._server.key)
        if server and (server.entries, server.is_up) != (self._server.entries, self._server.is_up):
            self._show(server)

    def _show(self, server: Server) -> None:
        self._server = server
        refill(self._entries, *(self._entry_card(installed) for installed in server.entries))
        self._stop.setVisible(bool(server.status and server.status.is_test_copy and server.is_up))
        self._show_offer()

    def _show_offer(self) -> None:
        server = self._server
        direct = self._manager.direct(server)
        self._local.setVisible(bool(direct) or self._has_direct_copies)
        if not (enabled := [installed for installed in direct if installed.entry.enabled]):
            self._offer.say("")
            return
        manage = button(tr("Manage it"), partial(self._manager.manage, server))
        manage.setEnabled(not self._manager.is_busy(server))
        clients = ", ".join(file_title(installed.file) for installed in enabled)
        text = tr("It is not managed in {clients}, so a crash there is neither seen nor mended.", clients=clients)
        self._offer.say(text, "info", manage)

    def _entry_card(self, installed: Installed) -> QWidget:
        heading = row(label(file_title(installed.file), "strong"))
        if not installed.entry.enabled:
            add(heading, badge(tr("Disabled")))
        add(heading, (OneLine(command_text(installed.entry), "quiet"), 1))
        notes = [label(text, "warning", wrap=True) for text in differences(self._server, installed)[:2]]
        return panel("card", column(heading, *notes, spacing=TIGHT, margin=GAP + TIGHT))

    def _look(self, _: object = None) -> None:
        self._roster.look_for_usage(afresh=True)

    def _show_copies(self) -> None:
        if (copies := self._roster.copies) is None:
            return
        status = self._roster.servers.get(self._server.key, self._server).status
        relays = {session.relay_pid for session in status.sessions} if status else set()
        rows = [self._copy_row(it) for it in copies.get(self._server.name, ()) if it.pid not in relays]
        if self._has_direct_copies != bool(rows):
            self._has_direct_copies = bool(rows)
            self._show_offer()
        refill(self._copies, *rows or [label(tr("No client is running it now."), "quiet")])

    def _copy_row(self, copy: Copy) -> Part:
        owner = (
            badge(tr("Leftover: its client has gone"), "warning") if copy.is_leftover else label(copy.owner, "strong")
        )
        facts = tr("process {pid} · {memory}", pid=copy.pid, memory=memory_text(copy.memory_bytes))
        end = [button(tr("End it"), partial(self._ask_to_end, copy), "danger")] if copy.is_leftover else []
        return row(owner, label(facts, "quiet"), *end, STRETCH)

    def _ask_to_end(self, copy: Copy) -> None:
        message = tr("End process {pid} and its children?\n{command}", pid=copy.pid, command=copy.command)
        end = partial(self._context.run, self, partial(self._supervision.end_leftover, copy), self._look)
        confirm(self, message, tr("End it"), end)

    def _stop_test_copy(self) -> None:
        self._context.run(self, self._supervision.stop(self._server.name))

"""The top of a server's page: its state and controls, and the clients that have it."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QMenu, QWidget

from mcptray.common.i18n import tr
from mcptray.gui import icons
from mcptray.gui.context import Place
from mcptray.gui.dashboard.actions import fill_menu
from mcptray.gui.looks import command_text, file_title, look_of, server_look, tool_count
from mcptray.gui.manager import benefits, managed_entries
from mcptray.gui.marks import mark_icon
from mcptray.gui.page import Shared
from mcptray.gui.steps import step_tab, step_title, take_step
from mcptray.gui.theme import GAP, TIGHT
from mcptray.gui.widgets.buttons import Switch, button, icon_button
from mcptray.gui.widgets.focus import resume_focus
from mcptray.gui.widgets.layout import Flow, clear, column, panel, row
from mcptray.gui.widgets.text import Glyph, OneLine, label, restyle, tooltip
from mcptray.logs.records import duration_text
from mcptray.service.configs import ClientInfo
from mcptray.service.servers import Server
from mcptray.service.triage import Step
from mcptray.supervisor.state import State
from mcptray.supervisor.status import memory_text

# Offered on the page itself when no client at all was found.
_BEST_KNOWN = 3
_LONGEST_REASON = 240
_ROOMY = 720


def uptime_text(seconds: float) -> str:
    minutes = int(seconds) // 60
    if minutes < 1:
        return tr("{count} s", count=int(seconds))
    if minutes < 120:
        return tr("{count} min", count=minutes)
    return tr("{count} h", count=minutes // 60) if minutes < 2880 else tr("{count} days", count=minutes // 1440)


class Header(QWidget):
    def __init__(self, shared: Shared) -> None:
        super().__init__()
        self._context = shared.context
        self._manager, self._roster = shared.manager, shared.roster
        self._step: Step | None = None
        self._server = Server("", "")
        supervision = shared.context.service.supervision
        self._name = OneLine("", "title")
        self._glyph = Glyph("quiet", size=16)
        self._state = label()
        self._facts = OneLine("", "quiet")
        self._start = button(tr("Start"), partial(self._control, supervision.start), "primary", "play")
        self._restart = button(tr("Restart"), partial(self._control, supervision.restart), icon="restart")
        self._stop = button(tr("Stop"), partial(self._control, supervision.stop), icon="stop")
        self._diagnose = button(tr("Diagnose"), lambda: self._context.diagnose(self._server.key), icon="pulse")
        self._manage = Switch(tr("Manage"))
        self._manage.setToolTip(tooltip(benefits()))
        self._manage.clicked.connect(self._switch_managing)
        back = icon_button("left", tr("Back to the servers"), partial(self._context.navigated.emit, Place("home")))
        self._more = icon_button("more", tr("More actions"))
        self._more.setMenu(menu := QMenu(self._more))
        menu.aboutToShow.connect(partial(self._fill_more, shared, menu))
        controls = (self._manage, self._start, self._restart, self._stop, self._diagnose, self._more)
        top = row(back, (self._name, 1), *controls)
        self._reason, self._command = label(wrap=True), OneLine("", "quiet")
        self._next = button("", self._take_step, "primary")
        # The tabs must not move when the button goes.
        policy = self._next.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self._next.setSizePolicy(policy)
        state = row(self._glyph, self._state, (self._facts, 1), spacing=TIGHT)
        words = column(state, self._reason, self._command, spacing=TIGHT)
        self._summary = panel("state", row((words, 1), self._next, margin=GAP))
        self.setLayout(column(top, self._summary))

    def show_server(self, server: Server, tab: str) -> None:
        """The next step is not offered on the tab to which it leads."""
        self._server, look, triage = server, server_look(server), self._roster.triaged[server.key]
        self._step = step = triage.step if triage.step != "start" else None
        command = "" if server.bundled else command_text(server.original.entry)
        self._reason.setText(triage.reason[:_LONGEST_REASON])
        self._reason.setVisible(bool(triage.reason))
        self._command.setText(command)
        self._command.setVisible(bool(command) and not triage.reason)
        self._next.setText(step_title(step) if step else "")
        self._next.setAccessibleName(self._next.text())
        self._next.setVisible(step is not None and step_tab(step) != tab)
        restyle(self._summary, "tone", look.tone)
        restyle(self._name, "dimmed", look.icon == "pause")
        self._name.setText(server.name)
        self._glyph.show_icon(look.icon, look.tone)
        self._state.setText(tr("Not set up") if server.needs_set_up else look.word)
        restyle(self._state, "role", look.tone)
        self._facts.setText("".join(f"· {fact} " for fact in _facts(server)))
        is_managed = bool(managed_entries(server))
        self._manage.setVisible(is_managed or bool(self._manager.direct(server)))
        self._manage.setChecked(is_managed)
        self._manage.setEnabled(not self._manager.is_busy(server))
        self._start.setVisible(server.is_controlled and not server.is_up)
        self._restart.setVisible(server.is_controlled and server.is_up)
        # With no session there is no process to restart.
        self._restart.setEnabled(bool(server.bundled or (server.status and server.status.sessions)))
        self._stop.setVisible(server.is_controlled and server.is_up)
        self._diagnose.setVisible(not server.needs_set_up)
        self._more.setVisible(bool(server.entries))

    def resizeEvent(self, event: QResizeEvent) -> None:
        """In a narrow window these keep only their icons, which leaves the name its room."""
        is_narrow = self.width() < _ROOMY
        for control in (self._restart, self._stop, self._diagnose):
            control.setText("" if is_narrow else f" {control.accessibleName()}")
            control.setToolTip(tooltip(control.accessibleName()) if is_narrow else "")

    def _fill_more(self, shared: Shared, menu: QMenu) -> None:
        menu.clear()
        # Diagnose and the switch stand for Check and Manage.
        fill_menu(menu, shared, self.window(), [self._server], skip=2)

    def _take_step(self) -> None:
        if self._step:
            take_step(self._context, self.window(), self._server, self._step)

    def _switch_managing(self) -> None:
        (self._manager.unmanage if managed_entries(self._server) else self._manager.manage)(self._server)

    def _control(self, verb: Callable[[str], Coroutine[Any, Any, object]]) -> None:
        self._context.run(self, verb(self._server.name))


def _facts(server: Server) -> list[str]:
    status = server.status
    memory = [memory_text(status.total_memory_bytes)] if status and status.total_memory_bytes else []
    tools = []
    if listed := server.tools:
        tools = [tool_count(listed.count - listed.hidden), tr("about {count} tokens", count=f"{listed.tokens:,}")]
    if status and status.is_managed:
        waiting = [tr("starts on use")] if status.state is State.IDLE else []
        return [*waiting, *tools, *memory]
    if not server.bundled:
        return tools
    if status is None or status.state is not State.RUNNING:
        return []
    latency = [tr("answers in {time}", time=duration_text(sample)) for sample in status.latency_ms[-1:]]
    return [*(tools or [tool_count(status.tools)]), *latency, *memory, tr("up {time}", time=uptime_text(status.uptime))]


class ClientChips(QWidget):
    def __init__(self, shared: Shared) -> None:
        super().__init__()
        self._shared = shared
        self._shown: object = None
        self._flow = Flow()
        self.setLayout(self._flow)

    def show_server(self, server: Server) -> None:
        roster, installer = self._shared.roster, self._shared.installer
        busy = [client for client in roster.files.clients if installer.is_busy(server, client.id)]
        near = roster.files.found_clients or roster.files.clients[:_BEST_KNOWN]
        broken = [client for client in roster.files.clients if server.is_broken_in(client.id)]
        shown = (server.key, server.bundled, server.entries, busy, near, broken)
        if shown == self._shown:
            return
        self._shown = shown
        self.setVisible(not server.needs_set_up)
        clear(self._flow)
        self._flow.addWidget(label(tr("Clients") if server.entries else tr("Install in"), "quiet"))
        for installed in server.entries:
            if installed.file.project:
                open_settings = partial(
                    self._shared.context.navigated.emit, Place("server", server.key, "settings", file=installed.file)
                )
                self._flow.addWidget(chip := button(file_title(installed.file), open_settings, "chip", "folder"))
                chip.setProperty("on", installed.entry.enabled)
        far = [client for client in roster.files.clients if client not in near and client not in busy]
        for client in roster.files.clients:
            if client not in far:
                self._flow.addWidget(self._chip(server, client, client in busy))
        if len(missing := server.missing_from(it.id for it in roster.files.found_clients)) > 1 and not busy:
            self._flow.addWidget(
                button(tr("All clients"), partial(installer.spread, [server], missing), "chip", "plus")
            )
        if far:
            more = button(tr("More"), kind="chip", icon="down")
            menu = QMenu(more)
            for client in far:
                menu.addAction(mark_icon(client.id), client.title).triggered.connect(
                    partial(installer.install_or_explain, server, client.id)
                )
            more.setMenu(menu)
            self._flow.addWidget(more)
        resume_focus(self)

    def _chip(self, server: Server, client: ClientInfo, is_busy: bool) -> QWidget:
        installed, look = server.entry_in(client.id), look_of(server.presence_in(client.id))
        installer = self._shared.installer
        # A project's entry has a chip of its own, so beside it this one offers to install.
        chip = button(
            client.title,
            partial(installer.install_or_explain if installed else installer.install, server, client.id),
            "chip",
        )
        chip.setObjectName(client.id)
        chip.setProperty("on", installed is not None and installed.entry.enabled)
        chip.setProperty("broken", look.tone == "bad" and not is_busy)
        chip.setEnabled(not is_busy)
        names = {"name": server.name, "client": client.title}
        if installed:
            meaning = tr("{name} in {client}: {status}", **names, status=look.word)
            shape, tone = "check" if look.tone == "good" else look.icon, look.tone
        else:
            meaning, shape, tone = tr("Install {name} in {client}", **names), "plus", "quiet"
        chip.setIcon(icons.icon("busy" if is_busy else shape, tone))
        chip.setAccessibleName(meaning)
        chip.setToolTip(tooltip(meaning))
        return chip

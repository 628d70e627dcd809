"""The tray icon and its menu."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QSystemTrayIcon

from mcptray.common.i18n import tr
from mcptray.gui.context import Context, Place
from mcptray.gui.everywhere import add_item
from mcptray.gui.icons import app_icon, icon, menu_bar_icon
from mcptray.gui.jobs import timer
from mcptray.gui.looks import file_title, server_look, session_title, worst_tone
from mcptray.gui.roster import Roster
from mcptray.gui.setups import add_profiles
from mcptray.gui.steps import show_step
from mcptray.gui.theme import Tone
from mcptray.gui.widgets.text import without_mnemonic
from mcptray.service.servers import Server
from mcptray.supervisor.status import memory_text, moment_text, state_title

# Beyond this many, the clients' servers move into a submenu.
_MOST_IN_MENU = 8
_REFILL_MILLISECONDS = 300
_MOST_TROUBLES = 6
_MOST_SESSIONS = 8
_WIDEST_NAME = 240
_WIDEST_TROUBLE = 440


class Tray(QSystemTrayIcon):
    show_requested = Signal()
    quit_requested = Signal()

    def __init__(self, context: Context, roster: Roster) -> None:
        super().__init__()
        self._context = context
        self._roster = roster
        self._shown: object = None
        self.tone: Tone = "quiet"
        self._menu = QMenu()
        self._refill = timer(self, _REFILL_MILLISECONDS, self._fill_menu_when_closed)
        self.setContextMenu(self._menu)
        self.activated.connect(self._clicked)
        roster.changed.connect(self._follow)
        self._follow()

    def retranslate(self) -> None:
        self._shown = None
        self._follow()

    def _clicked(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        # On macOS every click opens the menu.
        is_click = reason in (self.ActivationReason.Trigger, self.ActivationReason.DoubleClick)
        if is_click and self._context.service.host.os != "macos":
            self.show_requested.emit()

    def _follow(self) -> None:
        """Rebuilt on change and not as it opens: some Linux desktops copy the menu and never say that it opens."""
        servers = [server for server in self._roster.servers.values() if not server.needs_set_up]
        looks, broken_files = (
            [(server.key, server_look(server)) for server in servers],
            len(self._roster.files.broken),
        )
        shown = (
            looks,
            self._roster.files.broken,
            self._roster.triaged,
            self._roster.files.current_profiles,
            list(self._roster.files.profiles),
            [(server.is_controlled, server.is_up, _usage(server)) for server in servers],
        )
        if shown == self._shown:
            return
        self._shown, self.tone = shown, "bad" if broken_files else worst_tone(look for _, look in looks)
        self.setIcon(menu_bar_icon(self.tone) if self._context.service.host.os == "macos" else app_icon(self.tone))
        troubled = broken_files + sum(look.tone in ("bad", "warning") for _, look in looks)
        running = sum(bool(server.status and server.status.processes) for server in servers)
        summary = tr("{count} need attention", count=troubled) if troubled else tr("{count} running", count=running)
        self.setToolTip(f"mcptray · {summary}")
        self._fill_menu_when_closed()

    def _fill_menu_when_closed(self) -> None:
        """A session's figures change by themselves, and must not close the menu under the pointer."""
        if self._menu.isVisible():
            self._refill.start()
        else:
            self._fill_menu([server for server in self._roster.servers.values() if not server.needs_set_up])

    def _fill_menu(self, servers: list[Server]) -> None:
        menu = self._menu
        for submenu in menu.findChildren(QMenu):
            submenu.deleteLater()
        menu.clear()
        self._add_troubles(servers)
        menu.addSeparator()
        add_item(menu, tr("Open mcptray"), self.show_requested.emit)
        menu.addSeparator()
        others = [server for server in servers if not server.bundled]
        parent = menu.addMenu(tr("In your clients")) if len(others) > _MOST_IN_MENU else menu
        for server in others:
            self._add_server(parent, server)
        for server in servers:
            if server.bundled:
                self._add_server(menu, server)
        menu.addSeparator()
        if self._roster.files.profiles:
            add_profiles(menu.addMenu(tr("Profiles")), self._context, self._roster.files)
        add_item(menu, tr("Check all"), self._context.diagnose)
        add_item(menu, tr("Quit"), self.quit_requested.emit)

    def _add_troubles(self, servers: list[Server]) -> None:
        """All that colours the badge, each with its cause and one click from its details."""
        menu, context, triaged = self._menu, self._context, self._roster.triaged
        items: list[tuple[Tone, str, Callable[[], object]]] = [
            ("bad", tr("The config file of {clients} is broken.", clients=file_title(file)), context.diagnose)
            for file in self._roster.files.broken
        ]
        for server in sorted(servers, key=lambda it: triaged[it.key].urgency):
            if (found := triaged[server.key]).is_troubled and found.step:
                tone: Tone = "bad" if "broken" in found.concerns else "warning"
                words = f"{server.name}: {found.reason or server_look(server).word}"
                items.append((tone, words, partial(show_step, context, server, found.step)))
        for tone, text, action in items[:_MOST_TROUBLES]:
            text = menu.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, _WIDEST_TROUBLE)
            add_item(menu, without_mnemonic(text), action)
            menu.actions()[-1].setIcon(icon(tone, tone))
        if rest := items[_MOST_TROUBLES:]:
            add_item(menu, tr("{count} more", count=len(rest)), partial(context.navigated.emit, Place("home")))

    def _add_server(self, parent: QMenu, server: Server) -> None:
        look, context = server_look(server), self._context
        name = parent.fontMetrics().elidedText(server.name, Qt.TextElideMode.ElideMiddle, _WIDEST_NAME)
        menu = parent.addMenu(icon(look.icon, look.tone), without_mnemonic(f"{name} · {look.word}"))
        # First, so that Enter on a status explains it and stops nothing.
        add_item(menu, tr("Overview"), partial(context.open_server, server.key, "overview"))
        if server.is_controlled:
            supervision = context.service.supervision
            for title, verb, is_possible in (
                (tr("Start"), supervision.start, not server.is_up),
                (tr("Stop"), supervision.stop, server.is_up),
                (tr("Restart"), supervision.restart, server.is_up),
            ):
                add_item(menu, title, partial(self._control, verb, server.name), is_possible)
            menu.addSeparator()
        add_item(menu, tr("Logs"), partial(context.open_server, server.key, "logs"))
        add_item(menu, tr("Diagnose"), partial(context.diagnose, server.key))
        if usage := _usage(server):
            menu.addSeparator()
            for line in usage:
                menu.addAction(without_mnemonic(line)).setEnabled(False)

    def _control(self, verb: Callable[[str], Coroutine[Any, Any, object]], name: str) -> None:
        self._context.run(self, verb(name))


def _usage(server: Server) -> list[str]:
    """A line for each session."""
    lines = []
    for it in server.status.sessions[:_MOST_SESSIONS] if server.status else ():
        facts = [session_title(it), state_title(it.state), memory_text(it.memory_bytes)]
        facts += [tr("restarts: {count}", count=it.restarts)] if it.restarts else []
        facts += [tr("last call {time}", time=moment_text(it.last_call_at))] if it.last_call_at else []
        lines.append(" · ".join(facts))
    return lines

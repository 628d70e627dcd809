"""One server's page: its state, the clients that have it, and its tabs."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QTabWidget, QWidget

from mcptray.common.i18n import tr, tr_noop
from mcptray.gui.context import Place
from mcptray.gui.looks import Server
from mcptray.gui.page import Page, Shared
from mcptray.gui.server.header import ClientChips, Header
from mcptray.gui.theme import GAP, PAGE, TIGHT
from mcptray.gui.widgets.layout import below_tabs, clear, column

TABS = {
    "overview": tr_noop("Overview"),
    "logs": tr_noop("Logs"),
    "traffic": tr_noop("Traffic"),
    "tools": tr_noop("Tools"),
    "doctor": tr_noop("Doctor"),
    "settings": tr_noop("Settings"),
}


class ServerPage(Page):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._key = ""
        self._tab_ids = list(TABS)
        self._usual_tab = "overview"
        self._built: dict[str, QWidget] = {}
        self._header = Header(shared)
        self._chips = ClientChips(shared)
        self._tabs = QTabWidget()
        self._tabs.setAccessibleName(tr("Server"))
        self._tabs.tabBar().setAccessibleName(tr("Server"))
        for title in TABS.values():
            self._tabs.addTab(below_tabs(), tr(title))
        self._tabs.currentChanged.connect(self._build_current)
        self.setLayout(column(self._header, self._chips, (self._tabs, 1), spacing=GAP + TIGHT, margin=PAGE))
        self.roster.changed.connect(self._follow)
        shared.installer.busy_changed.connect(self._follow)

    def open(self, place: Place) -> None:
        if place.server != self._key:
            self._key = place.server
            self._built.clear()
            for index in range(self._tabs.count()):
                if (tab := self._tabs.widget(index)) and (layout := tab.layout()):
                    clear(layout)
        server = self.roster.servers[place.server]
        # A server that is not set up opens on Settings, which says nothing of the tab that the user wants next.
        tab_id = place.tab or ("settings" if server.needs_set_up else self._usual_tab)
        self._tabs.setCurrentIndex(self._tab_ids.index(tab_id))
        self._follow()
        self._build_current()
        if place.act:
            self._built["doctor"].check()  # type: ignore[attr-defined]
        if place.file and not server.bundled:
            self._built["settings"].show_entry_in(place.file)  # type: ignore[attr-defined]

    def _follow(self) -> None:
        if server := self.roster.servers.get(self._key):
            self._header.show_server(server)
            self._chips.show_server(server)

    def _build_current(self) -> None:
        tab_id, server = self._tab_ids[self._tabs.currentIndex()], self.roster.servers.get(self._key)
        if server and not (server.needs_set_up and tab_id == "settings"):
            self._usual_tab = tab_id
        if server and tab_id not in self._built and (layout := self._tabs.currentWidget().layout()):
            self._built[tab_id] = tab = _BUILDERS[tab_id](self.shared, server)
            layout.addWidget(tab)
            tab.show()


def _overview(shared: Shared, server: Server) -> QWidget:
    from mcptray.gui.server.overview import Overview

    return Overview(shared, server)


def _logs(shared: Shared, server: Server) -> QWidget:
    from mcptray.gui.logs.views import LogsView

    view = LogsView(shared.context, partial(shared.context.diagnose, server.key))
    view.show_server(server.name)
    return view


def _traffic(shared: Shared, server: Server) -> QWidget:
    from mcptray.gui.logs.traffic import TrafficView

    view = TrafficView(shared.context)
    view.show_server(server.name)
    return view


def _tools(shared: Shared, server: Server) -> QWidget:
    from mcptray.gui.inspector.view import InspectorView

    view = InspectorView(shared.context)
    view.show_server(server.name, server.bundled is not None, server.key)
    return view


def _doctor(shared: Shared, server: Server) -> QWidget:
    from mcptray.gui.doctor.view import DoctorView

    return DoctorView(shared.context, shared.roster, server.key)


def _settings(shared: Shared, server: Server) -> QWidget:
    from mcptray.gui.server.entry_editor import EntryEditor
    from mcptray.gui.server.settings import BundledSettings

    return BundledSettings(shared, server.bundled) if server.bundled else EntryEditor(shared, server)


_BUILDERS: dict[str, Callable[[Shared, Server], QWidget]] = {
    "overview": _overview,
    "logs": _logs,
    "traffic": _traffic,
    "tools": _tools,
    "doctor": _doctor,
    "settings": _settings,
}

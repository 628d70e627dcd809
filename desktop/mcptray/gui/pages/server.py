"""One server's page: its state, the clients that have it, and its tabs."""

from functools import partial

from PySide6.QtWidgets import QWidget

from mcptray.common.i18n import tr, tr_noop
from mcptray.gui.context import Place
from mcptray.gui.page import Page, Shared, page_column
from mcptray.gui.server.header import ClientChips, Header
from mcptray.gui.theme import GAP, TIGHT
from mcptray.gui.widgets.layout import clear, tabs
from mcptray.service.servers import Server

TABS = {
    "overview": tr_noop("Overview"),
    "logs": tr_noop("Logs"),
    "traffic": tr_noop("Traffic"),
    "tools": tr_noop("Tools"),
    "hiding": tr_noop("Hide tools"),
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
        self._tabs = tabs(tr("Server"), dict.fromkeys(map(tr, TABS.values())))
        self._tabs.currentChanged.connect(self._build_current)
        self._tabs.currentChanged.connect(self._follow)
        self.setLayout(page_column(self._header, self._chips, (self._tabs, 1), spacing=GAP + TIGHT))
        self.roster.changed.connect(self._follow)
        shared.installer.busy_changed.connect(self._follow)
        shared.manager.busy_changed.connect(self._follow)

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
            self._header.show_server(server, self._tab_ids[self._tabs.currentIndex()])
            self._chips.show_server(server)

    def _build_current(self) -> None:
        tab_id, server = self._tab_ids[self._tabs.currentIndex()], self.roster.servers.get(self._key)
        if server and not (server.needs_set_up and tab_id == "settings"):
            self._usual_tab = tab_id
        if server and tab_id not in self._built and (layout := self._tabs.currentWidget().layout()):
            self._built[tab_id] = tab = _build_tab(tab_id, self.shared, server)
            layout.addWidget(tab)
            tab.show()


def _build_tab(tab_id: str, shared: Shared, server: Server) -> QWidget:
    """Each is imported only now, which keeps the first window quick."""
    context = shared.context
    match tab_id:
        case "overview":
            from mcptray.gui.server.overview import Overview

            return Overview(shared, server)
        case "logs" | "traffic":
            from mcptray.gui.logs.views import LogsView, TrafficView

            view = (
                LogsView(context, partial(context.diagnose, server.key)) if tab_id == "logs" else TrafficView(context)
            )
            view.show_server(server.name)
            return view
        case "tools":
            from mcptray.gui.inspector.view import InspectorView

            inspector = InspectorView(context)
            inspector.show_server(server.name, server.bundled is not None, server.key)
            return inspector
        case "hiding":
            from mcptray.gui.server.hiding import HidingView

            return HidingView(shared, server)
        case "doctor":
            from mcptray.gui.doctor.view import DoctorView

            return DoctorView(context, shared.roster, server.key)
    from mcptray.gui.server.entry_editor import EntryEditor
    from mcptray.gui.server.settings import BundledSettings

    return BundledSettings(shared, server.bundled) if server.bundled else EntryEditor(shared, server)

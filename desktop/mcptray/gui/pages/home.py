"""The first page: the clients that were found, the servers that they have, and one next step."""

from functools import partial

from PySide6.QtWidgets import QWidget

from mcptray.common.i18n import tr
from mcptray.gui.context import Place
from mcptray.gui.manager import benefits
from mcptray.gui.page import Page, Shared, titled
from mcptray.gui.theme import GAP, TIGHT, WIDE
from mcptray.gui.widgets.buttons import button
from mcptray.gui.widgets.layout import STRETCH, Flow, card, column, panel, refill, row, scrolling
from mcptray.gui.widgets.notices import Banner
from mcptray.gui.widgets.text import OneLine, badge, label
from mcptray.service.configs import ClientInfo
from mcptray.service.servers import Server

_MOST_CHIPS = 8


class HomePage(Page):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._body = column(spacing=WIDE)
        subtitle = tr("Your MCP servers and the AI clients that use them, in one place.")
        self.setLayout(column(scrolling(titled(tr("Welcome to mcptray"), subtitle, self._body, STRETCH))))
        self._shown_trouble: list[tuple[str, str]] = []
        self.roster.files_changed.connect(self._fill)
        self.roster.changed.connect(self._follow_states)
        shared.installer.busy_changed.connect(self._fill)
        shared.manager.busy_changed.connect(self._fill)
        self._fill()

    def open(self, place: Place) -> None:
        if self._troubled() != self._shown_trouble:
            self._fill()

    def _follow_states(self) -> None:
        if self.isVisible():
            self.open(Place("home"))

    def _troubled(self) -> list[tuple[str, str]]:
        """Each server and client in which the doctor has found a fault."""
        servers = self.roster.servers.values()
        return [(it.key, report.client) for it in servers for report in it.reports if it.is_broken_in(report.client)]

    def _fill(self) -> None:
        self._shown_trouble = self._troubled()
        if not self.roster.is_loaded:
            refill(self._body, label(tr("Looking for your clients…"), "quiet"))
            return
        clients = self.roster.files.found_clients
        found = column(label(tr("Clients on this computer"), "heading"), *map(self._client_card, clients))
        refill(self._body, self._next_step(clients), *self._manage_all(), *([found] if clients else []))

    def _manage_all(self) -> list[QWidget]:
        manager = self.shared.manager
        if not (count := len({installed.entry.name for installed in manager.unmanaged()})):
            return []
        text = tr("Servers that are not managed: {count}.", count=count)
        return [Banner(f"{text} {benefits()}", "info", button(tr("Manage all…"), manager.manage_all))]

    def _next_step(self, clients: list[ClientInfo]) -> QWidget:
        context, servers = self.context, self.roster.servers
        if not clients:
            return _step(
                tr("No AI client was found"),
                tr(
                    "Install Claude Desktop, Cursor, Codex or another client, and it appears here. "
                    "If yours keeps its config file somewhere unusual, choose that file on the Clients page."
                ),
                button(tr("Open Clients"), partial(context.navigated.emit, Place("clients")), "primary"),
            )
        others = [button(tr("Add server"), self.shared.add_server, icon="plus")]
        if any(server.entries for server in servers.values()):
            others.append(button(tr("Check all"), context.diagnose, icon="pulse"))
        if broken := list(dict.fromkeys(key for key, _ in self._shown_trouble)):
            name = _shortened(servers[broken[0]].name)
            return _step(
                tr("{name} is broken", name=name)
                if len(broken) == 1
                else tr("{count} servers are broken, {name} among them", count=len(broken), name=name),
                tr("The doctor starts each server as its client would, names what is wrong, and offers a fix."),
                button(tr("Show the cause"), partial(context.open_server, broken[0], "doctor"), "primary"),
                *others,
            )
        if not any(server.bundled and server.entries for server in servers.values()):
            return _step(
                tr("Give your client its first tools"),
                tr("The system server is ready: it tells a model about this computer. You can undo this at any time."),
                *(self._install_button(servers["system"], client, client is clients[0]) for client in clients[:3]),
                *others[1:],
            )
        if "files" in servers and servers["files"].needs_set_up:
            return _step(
                tr("Next: let a model read your files"),
                tr("Choose the folders that it may see. Everything else stays out of reach."),
                button(tr("Choose folders"), partial(context.open_server, "files", "settings"), "primary"),
                *others,
            )
        return _step(
            tr("Is a tool list empty?"),
            tr("The doctor starts each server as its client would, names what is wrong, and offers a fix."),
            button(tr("Check all"), context.diagnose, "primary", "pulse"),
            others[0],
        )

    def _install_button(self, server: Server, client: ClientInfo, is_first: bool) -> QWidget:
        install = partial(self.shared.installer.install, server, client.id)
        is_busy = self.shared.installer.is_busy(server, client.id)
        text = tr("Installing…") if is_busy else tr("Install in {client}", client=client.title)
        widget = button(text, install, "primary" if is_first else "normal")
        widget.setEnabled(not is_busy)
        return widget

    def _chip(self, server: Server, client: ClientInfo) -> QWidget:
        is_broken = server.is_broken_in(client.id)
        open_it = partial(self.context.open_server, server.key, "doctor" if is_broken else "")
        return button(_shortened(server.name), open_it, "chip", "bad" if is_broken else "", tint="bad")

    def _client_card(self, client: ClientInfo) -> QWidget:
        servers = [server for server in self.roster.servers.values() if server.is_in(client.id)]
        servers.sort(key=lambda server: not server.is_broken_in(client.id))
        chips = [self._chip(server, client) for server in servers[:_MOST_CHIPS]]
        if len(servers) > _MOST_CHIPS:
            more = tr("{count} more", count=len(servers) - _MOST_CHIPS)
            chips.append(button(more, partial(self.context.navigated.emit, Place("clients")), "link"))
        listing = self.roster.files.listing_of(client.file)
        if listing and listing.error:
            chips.append(label(tr("Its config file cannot be read."), "bad"))
        heading = row(
            label(client.title, "strong"), *client_badges(client), (OneLine(str(client.file.path), "quiet"), 1)
        )
        body = Flow(*chips or [label(tr("No servers yet"), "quiet")])
        return panel("card", column(heading, body, margin=GAP + TIGHT))


def client_badges(client: ClientInfo) -> list[QWidget]:
    if client.needs_restart:
        return [badge(tr("Needs a restart"), "warning")]
    return [badge(tr("Running"), "good")] if client.running else []


def _shortened(name: str) -> str:
    return name if len(name) <= 32 else name[:31] + "…"


def _step(title: str, text: str, *buttons: QWidget) -> QWidget:
    words = column(label(title, "heading", wrap=True), label(text, "quiet", wrap=True), spacing=TIGHT)
    return card(words, Flow(*buttons), spacing=GAP + TIGHT)

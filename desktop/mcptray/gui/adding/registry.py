"""Searching the MCP Registry. It is contacted only when the user asks for a search."""

import time

from mcptray.catalog.draft import Draft
from mcptray.catalog.published import PublishedServer, SearchPage
from mcptray.common.i18n import tr
from mcptray.gui.adding.ways import TitledList, WayPage
from mcptray.gui.context import Context
from mcptray.gui.widgets.buttons import button, choice_box, search_box
from mcptray.gui.widgets.layout import STRETCH, card, column, holder, row, stack
from mcptray.gui.widgets.notices import EmptyState
from mcptray.gui.widgets.text import OneLine, label

_LONGEST_DESCRIPTION = 300


class RegistryPage(WayPage):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._servers: list[PublishedServer] = []
        self._words = self._cursor = ""

        self._box = search_box(tr("Part of a server's name"))
        self._box.returnPressed.connect(self._search)
        self.setFocusProxy(self._box)
        self._list = TitledList(tr("Servers found"))
        self._list.currentRowChanged.connect(self._show_details)
        self._list.itemActivated.connect(self._continue)
        self._more = button(tr("Show more"), self._fetch, "link", "down")
        self._name, self._homepage = OneLine(role="strong"), OneLine(role="quiet")
        self._description = label(wrap=True)
        self._ways = choice_box(tr("Run it from"), {})
        self._ways.setMinimumContentsLength(20)
        self._ways.setSizeAdjustPolicy(self._ways.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        ways = row(label(tr("Run it from"), "quiet"), (self._ways, 1))
        details = card(self._name, self._description, self._homepage, ways)

        self._start = EmptyState(
            "search", tr("Search by name"), tr("Anybody can publish there, so look at who is behind a server.")
        )
        self._nothing = EmptyState(
            "search", tr("Nothing found"), tr("The registry looks only at names. Try one shorter word, in English.")
        )
        self._results = holder(column((self._list, 1), row(STRETCH, self._more, STRETCH), details))
        self._states = stack(self._start, self._nothing, self._results)
        self._next = button(tr("Continue"), self._continue, "primary")
        self._next.setEnabled(False)
        self.lay_out(
            tr("Search the MCP Registry"),
            tr("The public list of MCP servers. It is contacted only when you search."),
            row((self._box, 1), button(tr("Search"), self._search)),
            (self._states, 1),
            action=self._next,
        )

    def search_for(self, words: str) -> None:
        self._box.setText(words)
        self._search()

    def _search(self) -> None:
        self._words, self._cursor = self._box.text(), ""
        self._fetch()

    def _fetch(self) -> None:
        self.wait_for(self.installing.search(self._words, self._cursor), self._show_page)

    def _show_page(self, page: SearchPage) -> None:
        if not self._cursor:
            self._list.clear()
            self._servers.clear()
        first_new = len(self._servers)
        self._servers += page.servers
        for server in page.servers:
            remark = tr("deprecated") if server.status == "deprecated" else ""
            self._list.add(server.title or server.name, server.description, f"{remark} {server.version}".strip())
        self._cursor = page.cursor
        self._more.setVisible(bool(page.cursor))
        self._states.setCurrentWidget(self._results if self._servers else self._nothing)
        if page.servers:
            self._list.setCurrentRow(first_new)
        if page.stale_since is not None:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(page.stale_since))
            self.message.say(tr("The registry cannot be reached. These results are from {time}.", time=when), "warning")

    def _show_details(self, index: int) -> None:
        self._ways.clear()
        self._next.setEnabled(index >= 0 and bool(self._servers[index].ways))
        if index < 0:
            return
        server = self._servers[index]
        self._name.setText(f"{server.name} {server.version}")
        self._description.setText(server.description[:_LONGEST_DESCRIPTION])
        self._homepage.setText(server.homepage)
        self._homepage.setVisible(bool(server.homepage))
        self._ways.addItems([f"{way.type} · {way.identifier}" for way in server.ways])
        self._ways.setEnabled(bool(server.ways))
        if not server.ways:
            self._ways.addItem(tr("Nothing that mcptray can install"))

    def _continue(self) -> None:
        server = self._servers[self._list.currentRow()]
        if not server.ways:
            return
        way = server.ways[self._ways.currentIndex()]
        on_download = self.context.jobs.on_gui(self, self.message.say)

        async def drafts() -> list[Draft]:
            return [await self.installing.draft_from_registry(server, way, on_download)]

        self.read(drafts())

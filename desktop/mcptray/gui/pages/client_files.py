"""Each client's file, whether it runs and needs a restart, and the projects whose files are listed too."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from mcptray.common.i18n import tr
from mcptray.gui.page import Shared
from mcptray.gui.pages.home import client_badges
from mcptray.gui.theme import GAP, TIGHT
from mcptray.gui.widgets.buttons import button, icon_button
from mcptray.gui.widgets.dialogs import confirm, pick_path
from mcptray.gui.widgets.layout import STRETCH, add, column, panel, refill, row, scrolling
from mcptray.gui.widgets.text import OneLine, badge, label
from mcptray.service.configs import ClientInfo


class ClientFiles(QWidget):
    def __init__(self, shared: Shared) -> None:
        super().__init__()
        self._context = shared.context
        self._roster = shared.roster
        self._configs = shared.context.service.configs
        self._cards = column()
        self.setLayout(column(scrolling(self._cards)))
        self._roster.files_changed.connect(self._fill)
        self._fill()

    def _fill(self) -> None:
        found = self._roster.found_clients
        clients = sorted(self._roster.files.clients, key=lambda client: client not in found)
        cards = [self._client_card(client, client in found) for client in clients]
        refill(self._cards, *cards[: len(found)], self._projects_card(), *cards[len(found) :], STRETCH)

    def _client_card(self, client: ClientInfo, is_found: bool) -> QWidget:
        badges = client_badges(client) or [badge(tr("Not running") if is_found else tr("Not found"))]
        heading = row(label(client.title, "strong"), *badges, STRETCH)
        if client.needs_restart:
            add(heading, button(tr("Restart it"), partial(self._ask_to_restart, client), "link"))
        if client.has_custom_path:
            add(heading, button(tr("Use the usual file"), partial(self._set_path, client, None), "link"))
        add(heading, button(tr("Choose another file…"), partial(self._choose_file, client), "link"))
        listing = self._roster.listing_of(client.file)
        if listing and listing.exists:
            folder = QUrl.fromLocalFile(client.file.path.parent)
            add(heading, icon_button("folder", tr("Open its folder"), partial(QDesktopServices.openUrl, folder)))
        body = column(heading, OneLine(str(client.file.path), "quiet"), spacing=2, margin=GAP + TIGHT)
        if listing:
            problems = [listing.error.title] if listing.error else listing.warnings
            add(body, *(label(problem, "bad", wrap=True) for problem in problems))
        return panel("card", body)

    def _projects_card(self) -> QWidget:
        choose = partial(pick_path, self, "folder", tr("Add a project"), partial(self._set_project, listed=True))
        heading = row(label(tr("Projects"), "strong"), STRETCH, button(tr("Add a project…"), choose, "link"))
        hint = label(tr("Servers in these folders' own config files are listed too."), "quiet", wrap=True)
        projects = [
            row(
                (OneLine(folder), 1),
                icon_button("close", tr("Stop listing this project"), partial(self._set_project, folder, listed=False)),
            )
            for folder in self._roster.files.projects
        ]
        return panel("card", column(heading, hint, *projects, spacing=2, margin=GAP + TIGHT))

    def _choose_file(self, client: ClientInfo) -> None:
        title = tr("The config file of {client}", client=client.title)
        pick_path(
            self, "file", title, lambda path: self._set_path(client, Path(path)), start=str(client.file.path.parent)
        )

    def _set_path(self, client: ClientInfo, path: Path | None) -> None:
        self._context.run(self, partial(self._configs.set_path, client.id, path), self._edited)

    def _set_project(self, folder: str, *, listed: bool) -> None:
        others = [project for project in self._roster.files.projects if Path(project) != Path(folder)]
        projects = [*others, str(Path(folder))] if listed else others
        self._context.run(self, partial(self._context.service.preferences.update, projects=projects), self._edited)

    def _ask_to_restart(self, client: ClientInfo) -> None:
        message = tr("Restart {client}?\nFinish what you are doing there first.", client=client.title)
        restart = partial(self._context.run, self, partial(self._configs.restart_client, client.id), self._edited)
        confirm(self, message, tr("Restart it"), restart)

    def _edited(self, _: object) -> None:
        self._context.edited.emit()

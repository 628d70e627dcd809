"""The Clients page: which client has which server, and each client's file."""

from PySide6.QtWidgets import QTabWidget

from mcptray.common.i18n import tr
from mcptray.gui.page import Page, Shared, titled
from mcptray.gui.pages.client_files import ClientFiles
from mcptray.gui.pages.client_grid import ClientGrid
from mcptray.gui.widgets.layout import below_tabs


class ClientsPage(Page):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        tabs = QTabWidget()
        tabs.setAccessibleName(tr("Clients"))
        tabs.tabBar().setAccessibleName(tr("Clients"))
        tabs.addTab(below_tabs(ClientGrid(shared)), tr("Servers in each client"))
        tabs.addTab(below_tabs(ClientFiles(shared)), tr("Config files"))
        subtitle = tr("Only the entry that you change is rewritten. Everything else in a client's file stays as it is.")
        self.setLayout(titled(tr("Clients"), subtitle, (tabs, 1)))

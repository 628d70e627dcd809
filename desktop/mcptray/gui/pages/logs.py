"""Every server's log at once."""

from mcptray.common.i18n import tr
from mcptray.gui.logs.views import LogsView
from mcptray.gui.page import Page, Shared, titled


class LogsPage(Page):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        view = LogsView(self.context)
        view.show_server(None)
        subtitle = tr("What every server printed, what it was asked, and what the clients logged about it.")
        self.setLayout(titled(tr("All logs"), subtitle, (view, 1)))

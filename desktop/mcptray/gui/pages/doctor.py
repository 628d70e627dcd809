"""The doctor, for every server at once."""

from mcptray.common.i18n import tr
from mcptray.gui.context import Place
from mcptray.gui.doctor.view import DoctorView
from mcptray.gui.page import Page, Shared, titled


class DoctorPage(Page):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._view = DoctorView(self.context, self.roster, None)
        subtitle = tr("Every config file, and every server in every client.")
        self.setLayout(titled(tr("Check all"), subtitle, (self._view, 1)))

    def open(self, place: Place) -> None:
        if place.act or self._view.is_empty:
            self._view.check()

"""Banners above every page, for what is wrong with a whole file, a client's or ours."""

from functools import partial

from PySide6.QtWidgets import QWidget

from mcptray.clients.editing.seen import Vanished
from mcptray.common.i18n import tr
from mcptray.gui.applying import plan_and_apply
from mcptray.gui.context import Context, Place
from mcptray.gui.looks import file_title
from mcptray.gui.roster import Roster
from mcptray.gui.theme import PAGE, TIGHT, WIDE
from mcptray.gui.widgets.buttons import button
from mcptray.gui.widgets.layout import column, refill
from mcptray.gui.widgets.notices import Banner

_MOST_NAMES = 5


def vanished_text(vanished: Vanished) -> str:
    names = ", ".join(vanished.names[:_MOST_NAMES]) + (", …" if len(vanished.names) > _MOST_NAMES else "")
    return tr("Gone from {client}, and not by mcptray: {names}", client=file_title(vanished.file), names=names)


class Alerts(QWidget):
    def __init__(self, context: Context, roster: Roster) -> None:
        super().__init__()
        self._context = context
        self._roster = roster
        self._page = ""
        self._column = column(spacing=TIGHT)
        self.setLayout(self._column)
        roster.files_changed.connect(self._fill)

    def show_place(self, place: Place) -> None:
        self._page = place.page
        self._fill()

    def _fill(self) -> None:
        files = self._roster.files
        # One at a time, so that the page keeps its room. The next appears when this one is dealt with.
        banners = [self._vanished(vanished) for vanished in files.vanished[:1]]
        if files.broken and self._page != "doctor":
            text = tr("The config file of {clients} is broken.", clients=", ".join(map(file_title, files.broken)))
            banners.append(Banner(text, "bad", button(tr("Diagnose"), self._context.diagnose)))
        banners += [Banner(text, "bad") for text in files.damage[:1]]
        refill(self._column, *banners)
        self._column.setContentsMargins(PAGE, WIDE if banners else 0, PAGE, 0)

    def _vanished(self, vanished: Vanished) -> Banner:
        context, configs = self._context, self._context.service.configs
        restore = partial(plan_and_apply, context, self, lambda: [configs.plan_restore(vanished.file)])
        dismiss = partial(context.run, self, lambda: configs.dismiss(vanished.file), lambda _: context.edited.emit())
        return Banner(
            vanished_text(vanished), "warning", button(tr("Restore"), restore), button(tr("Dismiss"), dismiss)
        )

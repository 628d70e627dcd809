"""What the ways in have in common."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from mcptray.catalog.draft import Draft
from mcptray.common.i18n import tr
from mcptray.gui.context import Context, explain
from mcptray.gui.jobs import Job, Work
from mcptray.gui.theme import PAGE, TIGHT, WIDE
from mcptray.gui.widgets.buttons import button
from mcptray.gui.widgets.layout import STRETCH, Part, column, row
from mcptray.gui.widgets.notices import Banner, busy_bar
from mcptray.gui.widgets.text import label


class WayPage(QWidget):
    """Asks for one thing, and hands on the drafts that it leads to. Nothing runs from here."""

    drafted = Signal(list)
    cancelled = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context
        self.installing = context.service.installing
        self.message = Banner()
        self.busy = busy_bar()
        self._job: Job | None = None

    def lay_out(self, title: str, text: str, *body: Part, action: QWidget) -> None:
        heading = column(label(title, "title"), label(text, "quiet", wrap=True), spacing=TIGHT)
        answers = row(STRETCH, button(tr("Cancel"), self.cancelled.emit), action)
        self.setLayout(column(heading, *body, self.message, self.busy, answers, spacing=WIDE, margin=PAGE))

    def read(self, work: Work[Sequence[Draft]]) -> None:
        self.stop()
        self.message.say("")
        self.busy.show()
        self._job = self.context.run(self, work, self._hand_on, self.show_error)

    def stop(self) -> None:
        self.busy.hide()
        if self._job:
            self._job.cancel()

    def show_error(self, error: Exception) -> None:
        self.busy.hide()
        self.message.say(explain(error), "bad")

    def _hand_on(self, drafts: Sequence[Draft]) -> None:
        self.busy.hide()
        self.message.say("")
        self.drafted.emit(list(drafts))

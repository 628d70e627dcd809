"""How the app speaks up: banners above every page, the notice below it, and the desktop's notifications."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from mcptray.clients.editing.plan import Plan
from mcptray.clients.editing.seen import Vanished
from mcptray.common.i18n import tr
from mcptray.gui.applying import apply_plans, plan_and_apply
from mcptray.gui.context import Context, Notice, Place
from mcptray.gui.jobs import timer
from mcptray.gui.looks import file_title
from mcptray.gui.roster import Roster
from mcptray.gui.theme import GAP, PAGE, TIGHT, WIDE
from mcptray.gui.widgets.buttons import button, icon_button
from mcptray.gui.widgets.dialogs import inform
from mcptray.gui.widgets.focus import holds_focus, park_focus
from mcptray.gui.widgets.layout import column, refill, row
from mcptray.gui.widgets.notices import Banner
from mcptray.gui.widgets.text import Glyph, OneLine, restyle
from mcptray.model import ConfigFile
from mcptray.supervisor.status import Fault

_MOST_NAMES = 5
_LONGEST_LINE = 160
_SHOWN_MILLISECONDS = 12_000
# A file that is saved in place is empty for a moment, and we may have read it just then.
_SETTLE_MILLISECONDS = 2000


def vanished_text(vanished: Vanished) -> str:
    names = ", ".join(vanished.names[:_MOST_NAMES]) + (", …" if len(vanished.names) > _MOST_NAMES else "")
    return tr("Gone from {client}, and not by mcptray: {names}", client=file_title(vanished.file), names=names)


class Alerts(QWidget):
    def __init__(self, context: Context, roster: Roster) -> None:
        super().__init__()
        self._context = context
        self._roster = roster
        self._page = ""
        self._keeps_old_copy = False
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
            diagnose = button(tr("Diagnose"), partial(self._context.diagnose_file, files.broken[0]))
            banners.append(Banner(text, "bad", diagnose))
        banners += [Banner(text, "bad") for text in files.damage[:1]]
        if files.old_copy and not self._keeps_old_copy:
            answers = button(tr("Use this copy"), self._repoint), button(tr("Not now"), self._keep_old_copy)
            banners.append(Banner(files.old_copy, "info", *answers))
        refill(self._column, *banners)
        self._column.setContentsMargins(PAGE, WIDE if banners else 0, PAGE, 0)

    def _repoint(self) -> None:
        context, service = self._context, self._context.service

        def shortcuts(applied: object = True) -> None:
            if applied:
                context.run(context, service.desktop.repoint, lambda _: context.edited.emit())

        def entries(plans: list[Plan]) -> None:
            if plans:
                apply_plans(context, self, plans, shortcuts, title=tr("Pointed the entries at this copy of mcptray"))
            else:
                shortcuts()

        context.run(self, service.moving.plan, entries)

    def _keep_old_copy(self) -> None:
        self._keeps_old_copy = True
        self._fill()

    def _vanished(self, vanished: Vanished) -> Banner:
        context, configs = self._context, self._context.service.configs
        restore = partial(plan_and_apply, context, self, lambda: [configs.plan.restore(vanished.file)])
        dismiss = partial(context.run, self, lambda: configs.dismiss(vanished.file), lambda _: context.edited.emit())
        return Banner(
            vanished_text(vanished), "warning", button(tr("Restore"), restore), button(tr("Dismiss"), dismiss)
        )


class Toast(QFrame):
    """Good news goes away by itself. A warning or an error stays until it is closed.

    It is one line, in room that is kept for it below the page: so it neither moves the page nor hides its buttons.
    """

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("panel", "toast")
        self.setFixedHeight(self.fontMetrics().height() + 2 * GAP + TIGHT)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        policy.setRetainSizeWhenHidden(True)
        self.setSizePolicy(policy)
        self._row = row()
        self._row.setContentsMargins(PAGE, 0, PAGE - TIGHT, 0)
        self.setLayout(self._row)
        self._timer = timer(self, _SHOWN_MILLISECONDS, self._expire)
        self._title, self._details = OneLine(), QWidget()
        self.hide()

    def show_notice(self, notice: Notice) -> None:
        title, _, rest = notice.text.partition("\n")
        self._title = OneLine(title, "strong", cut_end=True)
        # The start of the rest, in whatever room the title leaves.
        more = OneLine(rest, "quiet", cut_end=True)
        more.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._details = button(tr("Details"), partial(inform, self, notice.text), "link")
        actions = [button(name, partial(self._act, action), "link") for name, action in notice.actions.items()]
        close = icon_button("close", tr("Close"), self.dismiss)
        refill(self._row, Glyph(notice.tone, notice.tone), self._title, (more, 1), self._details, *actions, close)
        self._details.setVisible(bool(rest))
        self._title.installEventFilter(self)
        self.setAccessibleName(notice.text)
        restyle(self, "tone", notice.tone)
        self.show()
        self._timer.stop()
        if notice.tone in ("good", "info"):
            self._timer.start()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A title that does not fit can be read in the details too."""
        is_laid_out = watched is self._title and event.type() == QEvent.Type.Paint
        if is_laid_out and self._title.width() < self._title.sizeHint().width():
            self._details.show()
        return False

    def dismiss(self) -> None:
        park_focus(self)
        self.hide()

    def _act(self, action: Callable[[], object]) -> None:
        self.dismiss()
        action()

    def _expire(self) -> None:
        if self.underMouse() or holds_focus(self):
            self._timer.start()
        else:
            self.hide()


class Notifier(QObject):
    # A title, a text, and the place that a click opens.
    raised = Signal(str, str, Place)

    def __init__(self, context: Context, roster: Roster) -> None:
        super().__init__(roster)
        self._context, self._roster = context, roster
        self._latest: dict[str, float] = {}
        self._vanished: set[tuple[ConfigFile, str]] = set()
        roster.changed.connect(self._look_for_incidents)
        settled = timer(self, _SETTLE_MILLISECONDS, self._look_for_vanished)
        roster.files_changed.connect(settled.start)

    def _look_for_incidents(self) -> None:
        statuses = (server.status for server in self._roster.servers.values())
        latest = {status.name: status.incidents[-1].time for status in statuses if status and status.incidents}
        if latest != self._latest:
            self._latest = latest
            self._context.run(self, self._context.service.supervision.incidents.take_news, self._tell)

    def _tell(self, news: dict[str, Fault]) -> None:
        """One for all, since a click on any of our notifications can open only one place."""
        known = (name for name in news if (server := self._roster.servers.get(name)) and server.status)
        if names := sorted(known, key=lambda name: -news[name].time):
            fault = news[names[0]]
            others = [tr("Also in trouble: {names}", names=", ".join(names[1:]))] if names[1:] else []
            text = "\n".join(
                [fault.reason[:_LONGEST_LINE], *(line[:_LONGEST_LINE] for line in fault.last_stderr[-1:]), *others]
            )
            self.raised.emit(fault.headline(names[0]), text, Place("server", names[0], "overview"))

    def _look_for_vanished(self) -> None:
        told, self._vanished = self._vanished, set()
        for vanished in self._roster.files.vanished:
            gone = {(vanished.file, name) for name in vanished.names}
            self._vanished |= gone
            if gone - told:
                self.raised.emit(tr("Servers have vanished"), vanished_text(vanished), Place("clients"))

"""Runs the doctor on one server or on all, and lists what it is checking."""

from collections.abc import Iterable

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QListWidgetItem, QWidget

from mcptray.common.i18n import tr
from mcptray.doctor.findings import Progress, Report
from mcptray.gui import icons
from mcptray.gui.context import Context, Place
from mcptray.gui.doctor.case import Case, CaseView
from mcptray.gui.doctor.listing import CaseList
from mcptray.gui.jobs import Job
from mcptray.gui.looks import file_title
from mcptray.gui.page import Page, Shared, titled
from mcptray.gui.roster import Roster
from mcptray.gui.theme import GAP, TIGHT
from mcptray.gui.widgets.buttons import button, check_box
from mcptray.gui.widgets.focus import holds_focus, is_focus_parked
from mcptray.gui.widgets.layout import column, holder, row, stack
from mcptray.gui.widgets.notices import Banner, EmptyState, busy_bar
from mcptray.gui.widgets.text import OneLine, tooltip
from mcptray.model import ConfigFile

_Key = tuple[ConfigFile, str | None]
_URGENCY = {"bad": 0, "warning": 1}


def _urgency(case: Case) -> int:
    return _URGENCY.get(case.look.tone, len(_URGENCY))


class DoctorView(QWidget):
    def __init__(self, context: Context, roster: Roster, server_key: str | None) -> None:
        super().__init__()
        self._context, self._roster, self._server_key = context, roster, server_key
        self._cases: dict[_Key, tuple[Case, QListWidgetItem]] = {}
        self._job = Job()
        self._has_chosen = False
        self._trusted: set[_Key] = set()
        # Those that the last check was limited to.
        self._clients: tuple[str, ...] = ()

        self._summary = OneLine("", "strong", cut_end=True)
        self._deep = check_box(tr("Deep check"))
        self._deep.setToolTip(tooltip(tr("Also waits for tools that appear late, and for servers that do not quit.")))
        self._again = button(tr("Check again"), self.check, icon="restart")
        self._cancel = button(tr("Cancel"), self._stop)
        self._copy = button(tr("Copy report"), self._copy_report, icon="copy")
        self._busy = busy_bar()
        self._outdated = Banner()
        self._list = CaseList()
        self._list.currentItemChanged.connect(self._show_current)
        self._list.itemClicked.connect(self._chosen)
        self._case_view = CaseView(context)
        self._case_view.fixed.connect(self._fixed)
        self._case_view.used.connect(self._chosen)
        self._case_view.trusted.connect(self._trust)
        tools = row((self._summary, 1), self._deep, self._copy, self._again, self._cancel)
        cases = row((self._list, 1), (self._case_view, 2), spacing=GAP + TIGHT)
        results = column(tools, self._busy, self._outdated, (cases, 1))

        text = tr(
            "The doctor starts it as each client would, names what is wrong, and offers a fix. It changes nothing."
        )
        begin = button(tr("Start the check"), self.check, "primary")
        before = EmptyState("pulse", tr("Is a tool list empty?"), text, begin)
        clients = button(tr("Open Clients"), lambda: context.navigated.emit(Place("clients")), "primary")
        nothing = (tr("Nothing to check"), tr("Install a server in a client first."))
        self._stack = stack(before, holder(results), EmptyState("pulse", *nothing, clients))
        self.setLayout(column(self._stack))
        self.take_known()
        roster.files_changed.connect(self._say_if_outdated)

    def showEvent(self, event: QShowEvent) -> None:
        """Takes up what was checked or fixed on another page meanwhile."""
        self.take_known()
        for key, (case, _) in self._cases.items():
            if case.report and (newer := self._roster.report_on(*key)) and newer is not case.report:
                self._take(Progress(*key, report=newer))
        if self._cases:
            self._show_state()

    def take_known(self) -> None:
        """Shows the reports of a check that was made elsewhere."""
        server = self._roster.servers.get(self._server_key or "")
        reports = server.reports if server else () if self._server_key else self._roster.reports()
        new = [report for report in reports if (report.file, report.server) not in self._cases]
        if new and not self._is_running:
            self._finished(new)

    def check(self, *clients: str) -> None:
        self._clients = clients
        if holds_focus(self):
            self.setFocus()  # Its button is about to be hidden.
        self._cases.clear()
        self._list.clear()
        self._has_chosen = False
        self._case_view.show_case(None)
        server = self._roster.servers.get(self._server_key or "")
        if server and not server.entries:
            text = tr("No client has {name} yet, so none lists its tools. Install it in one first.", name=server.name)
            self._context.notify(text, "info")
        else:
            # A bundled server's entry may have been renamed.
            self._diagnose(server.entries[0].entry.name if server else None, clients)

    def _fixed(self, report: Report, is_local: bool) -> None:
        if is_local and not self._is_running:
            self._check_one(report)
        else:
            self.check(*self._clients)

    def _trust(self, report: Report) -> None:
        self._trusted.add((report.file, report.server))
        self._check_one(report)

    def _check_one(self, report: Report) -> None:
        consent = (report.file, report.server) in self._trusted
        _, item = self._cases.pop((report.file, report.server))
        self._list.takeItem(self._list.row(item))
        self._has_chosen = True
        self._list.setCurrentItem(self._case_for(report.file, report.server)[1])
        self._diagnose(report.server, (report.client,), report, consent)

    @property
    def is_empty(self) -> bool:
        return not (self._cases or self._is_running)

    @property
    def _is_running(self) -> bool:
        return self._job.is_active

    def _diagnose(
        self, name: str | None, clients: tuple[str, ...], only: Report | None = None, consent: bool = False
    ) -> None:
        self._job.cancel()
        diagnosis = self._context.service.doctor.diagnose(
            name,
            clients,
            project=only.file.project if only else None,
            deep=self._deep.isChecked(),
            consent=consent,
            on_progress=self._context.jobs.on_gui(self, self._progressed),
        )
        self._job = job = self._context.run(self, diagnosis, self._finished, self._failed)
        self.destroyed.connect(lambda: job.cancel())
        self._show_state()

    def _stop(self) -> None:
        self._job.cancel()
        self._finished([])

    def _failed(self, error: Exception) -> None:
        self._finished([])
        self._context.report(error)

    def _case_for(self, file: ConfigFile, server: str | None) -> tuple[Case, QListWidgetItem]:
        if (file, server) not in self._cases:
            self._cases[file, server] = Case(file, server), QListWidgetItem(self._list)
            self._mark(*self._cases[file, server])
        return self._cases[file, server]

    def _progressed(self, progress: Progress) -> None:
        if self._is_running:
            self._take(progress)
            self._show_state()

    def _take(self, progress: Progress) -> None:
        case, item = self._case_for(progress.file, progress.server)
        case.take(progress)
        self._mark(case, item)
        if progress.report:
            self._roster.add_report(progress.report)
        shown = self._current()
        # The first fault can be read and fixed while the rest are checked.
        if shown is None or (not self._has_chosen and _urgency(case) < _urgency(shown)):
            self._list.setCurrentItem(item)
        elif shown is case:
            self._case_view.show_case(case)

    def _mark(self, case: Case, item: QListWidgetItem) -> None:
        subject = [] if self._server_key and case.server else [case.server or tr("Config file")]
        heading = " · ".join([*subject, file_title(case.file)])
        item.setText(f"{heading}\n{case.outcome}")
        item.setToolTip(tooltip(item.text()))
        item.setIcon(icons.icon(case.look.icon, case.look.tone))
        item.setData(Qt.ItemDataRole.AccessibleTextRole, f"{heading}, {case.look.word}")
        item.setData(Qt.ItemDataRole.AccessibleDescriptionRole, case.outcome)

    def _finished(self, reports: Iterable[Report]) -> None:
        for report in reports:
            # One that came earlier as progress may have been overtaken by a fix on another page.
            if self._case_for(report.file, report.server)[0].report is not report:
                self._take(Progress(report.file, report.server, report=report))
        for case, item in self._cases.values():
            if case.report is None:
                case.was_cancelled = True
                self._mark(case, item)
        if self._cases and not self._has_chosen:
            self._list_worst_first()
        self._show_current()
        self._show_state()
        if is_focus_parked(self):
            self._case_view.focus_first_fix()

    def _list_worst_first(self) -> None:
        ordered = sorted(self._cases.values(), key=lambda pair: (_urgency(pair[0]), pair[1].text()))
        with QSignalBlocker(self._list):
            for _, item in ordered:
                self._list.addItem(self._list.takeItem(self._list.row(item)))
            self._list.setCurrentRow(0)
        self._list.scrollToTop()

    def _say_if_outdated(self) -> None:
        files = self._roster.files
        # The doctor reads entries out of a broken file, and the listing does not.
        reports = (report for report in self._reports() if report.installed and report.file not in files.broken)
        is_outdated = not self._is_running and not all(map(files.still_holds, reports))
        self._outdated.say(tr("An entry has changed since this check. Check again.") if is_outdated else "", "warning")

    def _chosen(self) -> None:
        self._has_chosen = True

    def _current(self) -> Case | None:
        current = self._list.currentItem()
        return next((case for case, item in self._cases.values() if item is current), None)

    def _show_current(self) -> None:
        self._case_view.show_case(self._current())

    def _show_state(self) -> None:
        self._stack.setCurrentIndex(1 if self._cases or self._is_running else 2)
        self._list.setVisible(len(self._cases) > 1)
        self._busy.setVisible(self._is_running)
        self._cancel.setVisible(self._is_running)
        for widget in (self._deep, self._copy, self._again):
            widget.setVisible(not self._is_running)
        self._copy.setEnabled(bool(self._reports()))
        self._summary.setText(self._summary_text())
        self._say_if_outdated()

    def _summary_text(self) -> str:
        if self._is_running:
            return tr("Checking… {done} of {count}", done=len(self._reports()), count=max(len(self._cases), 1))
        tones = [case.look.tone for case, _ in self._cases.values()]
        counts = (
            (tones.count("bad"), tr("{count} broken", count=tones.count("bad"))),
            (tones.count("warning"), tr("{count} with warnings", count=tones.count("warning"))),
            (tones.count("good"), tr("{count} healthy", count=tones.count("good"))),
            (tones.count("quiet"), tr("{count} not checked", count=tones.count("quiet"))),
        )
        return " · ".join(text for count, text in counts if count)

    def _reports(self) -> list[Report]:
        return [case.report for case, _ in self._cases.values() if case.report]

    def _copy_report(self) -> None:
        def copy(text: str) -> None:
            QApplication.clipboard().setText(text)
            self._context.notify(tr("The report is copied, without secrets or your user name."))

        reports = self._reports()
        self._context.run(self, lambda: self._context.service.doctor.markdown(reports), copy)


class DoctorPage(Page):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._view = DoctorView(self.context, self.roster, None)
        subtitle = tr("Every config file, and every server in every client.")
        self.setLayout(titled(tr("Doctor"), subtitle, (self._view, 1)))
        self.roster.changed.connect(self._follow)

    def _follow(self) -> None:
        if self.isVisible() and self._view.is_empty:
            self._view.take_known()

    def open(self, place: Place) -> None:
        self._view.take_known()
        if place.act and place.file:
            self._view.check(place.file.client)
        elif place.act or (self._view.is_empty and not self.roster.checking):
            self._view.check()

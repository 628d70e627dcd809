"""The running app: it owns the window and the tray, and decides what closing, raising and quitting mean."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QEventLoop, QLibraryInfo, QLocale, QObject, Qt, QTimer, QTranslator
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from mcptray.common.errors import McptrayError
from mcptray.common.i18n import current_language, set_language, tr
from mcptray.gui.alerts import Notifier
from mcptray.gui.context import Context, Notice, Place
from mcptray.gui.icons import app_icon
from mcptray.gui.roster import Roster
from mcptray.gui.theme import Tone, apply_theme, prefer_chinese_glyphs
from mcptray.gui.tray import Tray
from mcptray.gui.updates import UpdateWatcher
from mcptray.gui.widgets.dialogs import inform
from mcptray.gui.window import Window
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.clients.editing.plan import Applied
    from mcptray.doctor.findings import Report

# At login the desktop's tray may appear after we do.
_TRAY_PATIENCE_MILLISECONDS = 10_000
# A window that opens minimised, or on another workspace, is not painted.
_FRAME_PATIENCE_MILLISECONDS = 500


class Application(QApplication):
    may_quit: Callable[[], bool] | None = None

    def event(self, event: QEvent) -> bool:
        """The system asks us to quit this way: ⌘Q and the Dock on macOS, or a logout."""
        if event.type() == QEvent.Type.Quit and self.may_quit and not self.may_quit():
            event.ignore()
            return True
        return super().event(event)


class _UntilPainted(QEventLoop):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint:
            QTimer.singleShot(0, self, self.quit)
        return False


class Desktop(QObject):
    def __init__(self, app: QApplication, service: Service) -> None:
        super().__init__()
        self._app = app
        self._service = service
        self._preferences = service.preferences.get()
        self._translator = QTranslator(self)
        self._notified_place = Place("home")
        self._was_active = False
        self._was_shown = self._is_closed = False
        app.setStyle("Fusion")
        app.setWindowIcon(app_icon())
        app.setQuitOnLastWindowClosed(False)
        self._use_language()
        self._use_theme()

        self.context = Context(service)
        self.roster = Roster(self.context)
        self.window = self._new_window(self._preferences.window_geometry)
        self.tray = Tray(self.context, self.roster)
        self.tray.show_requested.connect(self.show)
        self.tray.quit_requested.connect(self.ask_and_quit)
        self.tray.messageClicked.connect(self._open_notified)
        self.notifier = Notifier(self.context, self.roster)
        self.notifier.raised.connect(self._notify)
        self.updates = UpdateWatcher(self.context, self.roster)
        self.updates.raised.connect(self._show_in_tray)
        self.context.navigated.connect(self.show)
        self.context.detached_for_good.connect(self._remove)
        self.context.preferences_changed.connect(self._follow_preferences)
        app.styleHints().colorSchemeChanged.connect(self._use_theme)
        if service.host.os == "macos":
            app.applicationStateChanged.connect(self._dock_clicked)

    def draw_first_frame(self) -> None:
        waiting = _UntilPainted()
        self.window.installEventFilter(waiting)
        QTimer.singleShot(_FRAME_PATIENCE_MILLISECONDS, waiting, waiting.quit)
        # The user can close it from now on, and `start` must not bring it back.
        self._was_shown = True
        self.window.show()
        waiting.exec()
        self.window.removeEventFilter(waiting)

    def start(self, *, hidden: bool = False) -> None:
        if hidden:
            QTimer.singleShot(_TRAY_PATIENCE_MILLISECONDS, self, self._show_unless_in_tray)
        elif not self._was_shown:
            self.window.show()
        self.tray.show()
        self.roster.start()

    def show(self) -> None:
        # A window that has just closed counts as active until the desktop says otherwise.
        if not (self._is_closed or (self.window.isVisible() and self.window.isActiveWindow())):
            self.window.bring_up()

    def ask_and_quit(self) -> bool:
        """False if the user is asked first, about what they have not saved."""
        if not self._is_closed and self.window.ask_about_unsaved(self.quit):
            return False
        self.quit()
        return True

    def quit(self) -> None:
        self._app.exit(0)

    def close(self, *, wait_for_threads: bool = False) -> None:
        """Returns once every child of ours has ended."""
        if self._is_closed:
            return
        self._is_closed = True
        self.tray.hide()
        self._remember_geometry()
        self.window.hide()
        self.roster.stop()
        self.context.jobs.wait_for(self._service.supervision.close())
        self.context.jobs.close(wait_for_threads=wait_for_threads)

    def _remove(self, applied: "list[Applied]") -> None:
        # Whatever still ran would write the data folder again.
        self.close(wait_for_threads=True)
        removal = self._service.removal
        farewell = removal.delete(applied)
        self._farewell = inform(None, "\n".join([farewell.title, *farewell.left, *farewell.advice]))
        self._farewell.finished.connect(self.quit)
        self._farewell.finished.connect(lambda: removal.hand_over())

    def _new_window(self, geometry: str) -> Window:
        window = Window(self.context, self.roster, geometry)
        window.closing.connect(self._window_closing)
        window.quit_requested.connect(self.ask_and_quit)
        return window

    def _window_closing(self, event: QCloseEvent) -> None:
        self._remember_geometry()
        if not QSystemTrayIcon.isSystemTrayAvailable() and not self.ask_and_quit():
            event.ignore()

    def _show_unless_in_tray(self) -> None:
        if not QSystemTrayIcon.isSystemTrayAvailable():
            self.show()

    def _dock_clicked(self, state: Qt.ApplicationState) -> None:
        """Qt tells of such a click by saying "active" a second time. It also says so once at launch, even at login."""
        was_active, self._was_active = self._was_active, state == Qt.ApplicationState.ApplicationActive
        if was_active and self._was_active:
            self.show()

    def _remember_geometry(self) -> None:
        if self.window.isVisible():
            try:
                self._service.preferences.update(window_geometry=self.window.geometry_text())
            except McptrayError as error:
                self.context.report(error)

    def _notify(self, title: str, text: str, place: Place) -> None:
        if not self._preferences.notifications:
            return
        if not QSystemTrayIcon.isSystemTrayAvailable():
            # Without a tray the desktop shows nothing. The place may be showing the same already.
            if place.server and place != self.window.place:
                show = {tr("Show the cause"): partial(self.context.navigated.emit, place)}
                self.context.noticed.emit(Notice(title, "bad", show))
        else:
            self._show_in_tray(title, text, place, "bad")

    def _show_in_tray(self, title: str, text: str, place: Place, badge: Tone | None = None) -> None:
        if self._preferences.notifications:
            self._notified_place = place
            # A notification daemon may read markup, and the text holds names from other people's files.
            self.tray.showMessage(title, text.replace("<", "‹").replace(">", "›"), app_icon(badge))

    def _open_notified(self) -> None:
        self.context.navigated.emit(self._notified_place)

    def _follow_preferences(self) -> None:
        language, self._preferences = current_language(), self._service.preferences.get()
        self._use_theme()
        self._use_language()
        if current_language() != language:
            old, self.window = self.window, self._new_window(self.window.geometry_text())
            self.window.go_to(old.place)
            self.window.show()
            old.hide()
            old.deleteLater()
            self.tray.retranslate()
            self.roster.reload()
            self._retranslate_reports(language)

    def _retranslate_reports(self, language: str) -> None:
        roster = self.roster
        reports = [report for server in roster.servers.values() for report in server.reports]

        def take(translated: "list[Report]") -> None:
            for old, new in zip(reports, translated, strict=True):
                if roster.report_on(old.file, old.server) is old:
                    roster.add_report(new)

        self.context.run(roster, lambda: [report.retranslated(language) for report in reports], take)

    def _use_theme(self) -> None:
        apply_theme(self._app, self._preferences.theme)

    def _use_language(self) -> None:
        set_language(self._service.preferences.language(QLocale.system().uiLanguages()[0]))
        prefer_chinese_glyphs(current_language() == "zh_CN")
        # Qt's own texts: the file picker, and the menu of a text box.
        self._app.removeTranslator(self._translator)
        folder = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
        if current_language() != "en" and self._translator.load(f"qtbase_{current_language()}", folder):
            self._app.installTranslator(self._translator)

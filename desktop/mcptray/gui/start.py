"""Opens the app, or says why it cannot. Qt is imported only once there is a chance that it will load."""

import gc
import os
import signal
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service
from mcptray.system.host import Host, refuse_store_python
from mcptray.system.login_shell import as_in_a_terminal
from mcptray.system.qt_libraries import DEBIAN_PACKAGES

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

    from mcptray.gui.application import Application

_ANY_PROCESS = -1
_ERROR_ICON = 0x10


def open_app(service: Service, *, hidden: bool) -> int:
    """Returns the exit status, when the user quits or at once if the app already runs."""
    try:
        return _run(service, hidden=hidden)
    except Exception as error:
        alert_without_console(str(error) if isinstance(error, McptrayError) else _cannot_open(repr(error)))
        raise


def _run(service: Service, *, hidden: bool) -> int:
    import asyncio

    refuse_store_python()
    # Damaged preferences are refused before anything has started.
    service.preferences.get()
    join_desktop()
    if asyncio.run(service.supervision.raise_running()):
        return 0
    # Scripts need the shell's PATH, and a variable such as CODEX_HOME says which file a client reads.
    service = Service(as_in_a_terminal(service.host))
    service.started_from_desktop = True
    # What is made while starting stays for good, so no collection need ever walk it.
    gc.disable()
    app = _start_qt(service.host)

    from mcptray.gui.application import Desktop

    desktop = Desktop(app, service)
    app.may_quit = desktop.ask_and_quit
    if not hidden:
        # Before the servers start and the files are read, which would hold it up.
        desktop.draw_first_frame()
    gc.freeze()
    gc.enable()
    # Each of Qt's calls into Python waits this long for a thread that is busy reading logs.
    sys.setswitchinterval(0.001)
    _on_signals(app, desktop.quit)
    jobs = desktop.context.jobs
    try:
        is_first = jobs.wait_for(service.supervision.open(on_show=jobs.on_gui(desktop, desktop.show)))
        # Two launches at the same moment both get this far.
        if not is_first and jobs.wait_for(service.supervision.raise_running()):
            return 0
        desktop.start(hidden=hidden)
        return app.exec()
    finally:
        desktop.close()


def _without_display() -> str:
    return tr(
        "These commands need no display: mcptray supervise, status, list, install, doctor and logs. "
        "`mcptray --help` lists them all."
    )


def _cannot_open(reason: object) -> str:
    return tr("The window cannot open: {reason}", reason=reason)


def _missing_libraries(host: Host, reason: object) -> McptrayError:
    install = tr(
        "On Debian or Ubuntu, install Qt's libraries with:\n  sudo apt-get install {packages}",
        packages=" ".join(DEBIAN_PACKAGES),
    )
    remedy = install if host.os == "linux" else tr("Install mcptray again.")
    return McptrayError(_cannot_open(reason), f"{remedy}\n{_without_display()}")


def _start_qt(host: Host) -> "Application":
    display = host.getenv("WAYLAND_DISPLAY") or host.getenv("DISPLAY")
    if host.os == "linux" and not display and host.getenv("QT_QPA_PLATFORM", "xcb").startswith(("xcb", "wayland")):
        raise McptrayError(tr("There is no display, so the window cannot open."), _without_display())
    try:
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler

        from mcptray.gui.application import Application
    except ImportError as error:
        raise _missing_libraries(host, error) from error

    warnings: list[str] = []

    def explain_abort(kind: QtMsgType, _context: object, text: str) -> None:
        """Qt aborts as soon as this returns from a fatal message."""
        if kind != QtMsgType.QtFatalMsg:
            warnings.append(text)
            return
        if any("could not connect to display" in warning or "wl_display" in warning for warning in warnings):
            title = tr("The display {display} does not answer, so the window cannot open.", display=display)
            error = McptrayError(title, _without_display())
        else:
            error = _missing_libraries(host, (warnings or [text])[-1].partition("\n")[0])
        print(error, file=sys.stderr, flush=True)
        alert_without_console(str(error))
        os._exit(1)

    qInstallMessageHandler(explain_abort)
    Application.setApplicationName("mcptray")
    app = Application(["mcptray"])
    qInstallMessageHandler(None)
    return app


def _on_signals(app: "QApplication", action: Callable[[], None]) -> None:
    """Python runs a signal's handler only between bytecodes, so the signal must also wake Qt's loop."""
    from PySide6.QtCore import QSocketNotifier, QTimer

    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno())
    notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read, app)
    # The closure keeps both sockets open.
    notifier.activated.connect(lambda: (reader.recv(64), writer))
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            # Through a timer, since the loop may not have begun yet.
            signal.signal(getattr(signal, name), lambda *_: QTimer.singleShot(0, action))


def join_desktop() -> None:
    if sys.platform == "win32":
        import ctypes

        # Otherwise the taskbar and notifications show Python's icon and name.
        ctypes.WinDLL("shell32").SetCurrentProcessExplicitAppUserModelID("mcptray")
        # Only the program that the user has just launched may come to the front, unless it passes that right on.
        ctypes.WinDLL("user32").AllowSetForegroundWindow(_ANY_PROCESS)
        # Servers and scripts run on this Python. pythonw has no hidden console to hand down, so each program that they
        # started would open a window.
        python = Path(sys.executable)
        if python.name.lower() == "pythonw.exe" and (with_console := python.with_name("python.exe")).is_file():
            sys.executable = str(with_console)


def alert_without_console(text: str) -> None:
    """Launched from the Start menu or at login, we have nowhere to print."""
    if sys.platform == "win32" and sys.stderr is None:
        import ctypes

        ctypes.WinDLL("user32").MessageBoxW(None, text, "mcptray", _ERROR_ICON)

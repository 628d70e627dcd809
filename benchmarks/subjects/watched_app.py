"""The real app, started as `mcptray` starts it, with a stopwatch inside.

usage: watched_app.py paint                  says when its first frame is done
       watched_app.py logs SERVER SECONDS    shows that log; prints the worst stall in ms, and the rows held
       watched_app.py tour                   opens pages and types a search; prints the worst stall, and the servers
"""

import sys
import time
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QLineEdit, QTableView

from mcptray.cli.main import main
from mcptray.gui.application import Desktop
from mcptray.gui.context import Place
from mcptray.gui.window import Window

TICK_MILLISECONDS = 2
# The window has opened, and the first servers have started.
SETTLE_MILLISECONDS = 4000
STEP_MILLISECONDS = 300


class Stopwatch(QTimer):
    """The longest time for which the event loop did not turn."""

    def __init__(self, desktop: Desktop) -> None:
        super().__init__(desktop, timerType=Qt.TimerType.PreciseTimer, interval=TICK_MILLISECONDS)
        self.worst, self._last = 0.0, time.perf_counter()
        self.timeout.connect(self._tick)
        self.start()

    def _tick(self) -> None:
        now = time.perf_counter()
        self.worst, self._last = max(self.worst, (now - self._last) * 1000), now


def logs(desktop: Desktop, server: str, seconds: str) -> None:
    def rows() -> int:
        return max(table.model().rowCount() for table in desktop.window.findChildren(QTableView))

    desktop.window.go_to(Place("server", server, "logs"))
    QTimer.singleShot(SETTLE_MILLISECONDS, partial(watch, desktop, int(seconds) * 1000, rows))


def tour(desktop: Desktop) -> None:
    window, servers = desktop.window, list(desktop.roster.servers)
    search = window.findChildren(QLineEdit)[0]  # The first page's.
    places = [Place("clients"), Place("home"), *(Place("server", name, "overview") for name in servers[-3:])]
    # A page's first opening imports its code, however few servers there are.
    for place in places:
        window.go_to(place)
    steps = [partial(window.go_to, place) for place in places]
    steps.append(partial(window.go_to, Place("home")))
    steps += [partial(search.setText, text) for text in ("s", "se", "server-1", "")]
    QTimer.singleShot(STEP_MILLISECONDS, partial(watch, desktop, (len(steps) + 1) * STEP_MILLISECONDS, servers.__len__))
    for number, step in enumerate(steps, 2):
        QTimer.singleShot(number * STEP_MILLISECONDS, step)


def watch(desktop: Desktop, milliseconds: int, count: Callable[[], int]) -> None:
    stopwatch = Stopwatch(desktop)
    QTimer.singleShot(milliseconds, lambda: print(stopwatch.worst, count(), flush=True))


mode, *arguments = sys.argv[1:]
del sys.argv[1:]
if mode == "paint":
    Window.paintEvent = lambda *_: QTimer.singleShot(0, lambda: print("painted", flush=True))
else:
    start = Desktop.start

    def start_watched(desktop: Desktop, *, hidden: bool) -> None:
        start(desktop, hidden=hidden)
        QTimer.singleShot(SETTLE_MILLISECONDS, partial({"logs": logs, "tour": tour}[mode], desktop, *arguments))

    Desktop.start = start_watched
main()

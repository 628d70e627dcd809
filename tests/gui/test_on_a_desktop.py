"""The `mcptray` program itself, on a real X display."""

import subprocess
import sys

import psutil
import pytest

from mcptray.system.programs import own_program
from tests.support.supervising import wait_until_gone
from tests.support.waiting import wait_until
from tests.support.xdesktop import XDesktop

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs X11")


class App:
    def __init__(self, sandbox, *arguments, tray=True):
        self.sandbox, self.x = sandbox, XDesktop(sandbox, tray=tray)
        self.process = sandbox.start(own_program("mcptray"), *arguments, stderr=subprocess.PIPE, text=True)

    def _find(self, is_right_width):
        widths = self.x.windows_of(self.process.pid)
        return next((window for window, width in widths.items() if is_right_width(width)), None)

    def window(self):
        return self._find(lambda width: width >= 880)

    def tray_icon(self):
        return self._find(lambda width: width <= 64)

    def menu(self):
        return self._find(lambda width: 64 < width < 880)

    def close_window(self):
        window = wait_until(self.window, "the window")
        self.x.xdotool("windowactivate", "--sync", window, "key", "alt+F4")
        # Closing destroys it. A search would not tell: it finds nothing whenever any window goes during it.
        wait_until(lambda: not self.x.xdotool("getwindowgeometry", window), "the window to close")

    def children_once_running(self):
        wait_until(lambda: self.sandbox.json("status")["servers"][0]["state"] == "running", "system to run")
        return [child.pid for child in psutil.Process(self.process.pid).children(recursive=True)]

    def assert_ends_cleanly(self, children):
        assert self.process.wait(60) == 0
        assert children
        wait_until_gone(*children)
        assert "Traceback" not in self.process.stderr.read()


def test_it_lives_in_the_tray_until_quit(sandbox):
    app = App(sandbox)
    children = app.children_once_running()

    app.close_window()
    app.x.click(wait_until(app.tray_icon, "the tray icon"), 10, 10)
    app.close_window()

    sandbox.run()
    wait_until(app.window, "a second launch to raise the first")

    app.x.click(app.tray_icon(), 10, 10, button=3)
    menu = wait_until(app.menu, "the tray's menu")
    height = int(app.x.xdotool("getwindowgeometry", menu).rpartition("x")[2])
    app.x.click(menu, 30, height - 14)  # Quit is the last item.
    app.assert_ends_cleanly(children)


def test_a_click_on_the_icon_just_after_closing_brings_the_window_back(sandbox):
    """For a moment Qt still takes the closed window for the active one, and a second click for a double click."""
    app = App(sandbox)
    app.children_once_running()
    icon = wait_until(app.tray_icon, "the tray icon")
    for _ in range(4):
        app.close_window()
        app.x.click(icon, 10, 10)
    wait_until(app.window, "the window")


def test_hidden_it_shows_only_the_icon_and_sigterm_leaves_no_child(sandbox):
    app = App(sandbox, "--hidden")
    children = app.children_once_running()
    wait_until(app.tray_icon, "the tray icon")
    assert not app.window()
    app.process.terminate()
    app.assert_ends_cleanly(children)


def test_without_a_tray_the_window_is_the_app(sandbox):
    app = App(sandbox, tray=False)
    children = app.children_once_running()
    app.close_window()
    app.assert_ends_cleanly(children)


@pytest.mark.parametrize(("env", "cause"), [({}, "There is no display"), ({"DISPLAY": "nonsense"}, "does not answer")])
def test_without_a_display_it_names_the_commands_that_need_none(sandbox, env, cause):
    message = sandbox.run(expect=1, env=env).stderr
    assert cause in message
    assert "mcptray supervise" in message

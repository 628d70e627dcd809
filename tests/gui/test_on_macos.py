"""What macOS does differently, played to the real app."""

import pytest
from PySide6.QtCore import Qt

from mcptray.gui.icons import menu_bar_icon

ACTIVE, INACTIVE = Qt.ApplicationState.ApplicationActive, Qt.ApplicationState.ApplicationInactive


@pytest.fixture
def host(sandbox):
    return sandbox.host("macos")


def test_a_click_on_the_dock_opens_the_window_and_being_launched_does_not(open_app, themed_app):
    desktop = open_app()
    desktop.window.hide()
    for state in (INACTIVE, ACTIVE, INACTIVE, ACTIVE):
        themed_app.applicationStateChanged.emit(state)
    assert desktop.window.isHidden()
    themed_app.applicationStateChanged.emit(ACTIVE)
    assert desktop.window.isVisible()


def test_the_menu_bars_icon_is_a_template_whose_shape_tells_the_state(open_app):
    assert open_app().tray.icon().isMask()
    shapes = set()
    for tone in ("quiet", "good", "warning", "bad", "info"):
        image = menu_bar_icon(tone).pixmap(36).toImage()
        shapes.add(shape := tuple(image.pixelColor(x, y).alpha() > 127 for x in range(36) for y in range(36)))
        assert 0.15 < sum(shape) / len(shape) < 0.6
    assert len(shapes) == 5

import os
import socket
import sys

import pytest

from mcptray.gui.application import Desktop
from mcptray.gui.context import Context
from mcptray.gui.theme import apply_theme
from tests.support.widgets import until


@pytest.fixture(scope="session")
def qapp_args():
    if sys.platform == "win32":
        # There, the offscreen platform knows of no fonts.
        os.environ["QT_QPA_FONTDIR"] = os.path.join(os.environ["SYSTEMROOT"], "Fonts")
    return ["mcptray"]


@pytest.fixture(scope="session")
def themed_app(qapp):
    qapp.setStyle("Fusion")
    apply_theme(qapp, "light")
    return qapp


@pytest.fixture
def context(themed_app, qtbot, service):
    context = Context(service)
    yield context
    context.jobs.close()


@pytest.fixture
def open_app(themed_app, qtbot, service):
    """Opens the whole app. With `supervise`, it runs the real bundled servers as well."""
    opened = []

    def open_app(*, supervise=False):
        opened.append(desktop := Desktop(themed_app, service))
        if supervise:
            desktop.context.jobs.wait_for(service.supervision.open())
        desktop.start()
        until(lambda: desktop.roster.is_loaded, "the clients' files to be read")
        return desktop

    yield open_app
    for desktop in opened:
        desktop.close()
        for part in (desktop.window, desktop.tray, desktop):
            part.deleteLater()
    until(lambda: True)


@pytest.fixture
def unused_port():
    """Ours for the whole test, and not listening."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]

"""The window asks before a secret goes into a project's file."""

from PySide6.QtWidgets import QWidget

from mcptray.gui.applying import apply_plans
from mcptray.model import Entry
from tests.support.widgets import click, see, until

KEY = "sk-madeup0123456789ABCDEFghij"


def test_it_is_written_only_when_the_user_insists(context, service, sandbox, qtbot):
    file = service.configs.file("zed", sandbox.write("work/README", "").parent)
    plan = service.configs.plan.put(file, Entry("kite", "npx", env={"API_KEY": KEY}))
    qtbot.addWidget(window := QWidget())
    window.show()
    done = []
    for answer in ("Cancel", "Write it anyway"):
        assert not file.path.exists()
        apply_plans(context, window, [plan], done.append)
        see(window, "a file that teams commit")
        done.clear()
        click(window, answer)
        until(lambda: done, "the answer")
    assert KEY in file.path.read_text()

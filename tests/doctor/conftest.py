import pytest

from mcptray.probe import stdio
from tests.support.doctoring import Clinic


@pytest.fixture
def clinic(sandbox, monkeypatch):
    # Idleness is measured in processor time, so a busy machine does not make a server seem quiet.
    monkeypatch.setattr(stdio, "QUIET_SECONDS", 0.3)
    monkeypatch.chdir(sandbox.write("elsewhere/empty", "").parent)
    return Clinic(sandbox)


@pytest.fixture
def no_late_tools(monkeypatch):
    """Shortens the wait for tools that will not come."""
    monkeypatch.setattr(stdio, "LATE_TOOLS_SECONDS", 0.1)

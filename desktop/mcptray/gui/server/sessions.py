"""Each session's process of a managed or bundled server."""

from PySide6.QtWidgets import QWidget

from mcptray.common.i18n import tr
from mcptray.gui.looks import session_title
from mcptray.gui.widgets.layout import column
from mcptray.gui.widgets.table import TextTable
from mcptray.gui.widgets.text import label
from mcptray.supervisor.status import ServerStatus, SessionStatus, memory_text, moment_text, state_title

_NONE = "–"


class SessionTable(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._rows: list[list[str]] = []
        headings = [tr("Client"), tr("State"), tr("PID"), tr("Memory"), tr("Restarts"), tr("Last call")]
        self._table = TextTable(tr("Sessions"), headings)
        self._note = label(role="quiet", wrap=True)
        self.setLayout(column(label(tr("Sessions"), "heading"), self._table, self._note))
        self._table.hide()

    def show_status(self, status: ServerStatus) -> None:
        if (rows := list(map(_row, status.sessions))) != self._rows:
            self._rows = rows
            self._table.show_rows(rows)
            self._table.fit_rows(8)
        self._table.setVisible(bool(rows))
        shared = tr("A shared process counts once in the total, and not in any session's memory.")
        self._note.setText(shared if rows else tr("No client is connected."))
        self._note.setVisible(not rows or any(session.is_shared for session in status.sessions))


def _row(session: SessionStatus) -> list[str]:
    process = tr("{pid} (shared)", pid=session.pid or "").strip() if session.is_shared else str(session.pid or _NONE)
    return [
        session_title(session),
        state_title(session.state),
        process,
        memory_text(session.memory_bytes),
        str(session.restarts),
        moment_text(session.last_call_at) or _NONE,
    ]

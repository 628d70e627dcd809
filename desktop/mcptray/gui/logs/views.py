"""The Logs view: everything that is known to have happened to a server, in the order of time."""

from collections.abc import Callable

from mcptray.common.i18n import tr
from mcptray.gui.context import Context
from mcptray.gui.logs import columns
from mcptray.gui.logs.browser import RecordBrowser
from mcptray.gui.widgets.buttons import button, choice_box
from mcptray.gui.widgets.notices import EmptyState
from mcptray.logs.records import Source
from mcptray.logs.store import Filter

_SOURCES: dict[str, frozenset[Source]] = {
    "all": Filter().sources,
    "output": frozenset({"stderr", "stdout"}),
    "traffic": frozenset({"traffic"}),
    "event": frozenset({"event"}),
    "client": frozenset({"client"}),
}


class LogsView(RecordBrowser):
    def __init__(self, context: Context, diagnose: Callable[[], object] | None = None) -> None:
        levels = {
            "debug": tr("All levels"),
            "info": tr("Info and up"),
            "warning": tr("Warnings and up"),
            "error": tr("Errors only"),
        }
        sources = {
            "all": tr("All sources"),
            "output": tr("Server output"),
            "traffic": tr("Calls"),
            "event": tr("Events"),
            "client": tr("Clients' logs"),
        }
        level, source = choice_box(tr("Level"), levels), choice_box(tr("Source"), sources)
        shown = (columns.TIME, columns.LEVEL, columns.SERVER, columns.SOURCE, columns.MESSAGE)
        super().__init__(context, tr("Log"), shown, (level, source))
        self._level, self._source, self._diagnose = level, source, diagnose

    def _chosen_filter(self) -> Filter:
        return Filter(self._level.currentData(), _SOURCES[self._source.currentData()])

    def _explain_emptiness(self) -> None:
        text = tr("Lines appear here once a client starts the server. The doctor shows what it prints right now.")
        actions = [button(tr("Diagnose it"), self._diagnose)] if self._diagnose else []
        self._show_when_empty(EmptyState("lines", tr("Nothing logged yet"), text, *actions))

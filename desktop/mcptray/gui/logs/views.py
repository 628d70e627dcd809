"""The Logs view, of all that happened to a server, and the Traffic view, of its calls."""

from collections.abc import Callable
from functools import partial

from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common.i18n import tr
from mcptray.gui.applying import apply_plans
from mcptray.gui.context import Context
from mcptray.gui.logs import columns
from mcptray.gui.logs.browser import RecordBrowser
from mcptray.gui.looks import CLIENT_TITLES
from mcptray.gui.page import Page, Shared, titled
from mcptray.gui.widgets.buttons import button, choice_box
from mcptray.gui.widgets.notices import EmptyState
from mcptray.logs.records import Source
from mcptray.logs.store import Filter
from mcptray.model import Installed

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


class TrafficView(RecordBrowser):
    traffic_only = True

    def __init__(self, context: Context) -> None:
        kinds = {"debug": tr("All messages"), "info": tr("Hide routine"), "warning": tr("Problems only")}
        kind = choice_box(tr("Messages"), kinds)
        client = choice_box(tr("Client"), {"": tr("All clients"), **CLIENT_TITLES})
        shown = (
            columns.TIME,
            columns.OUTCOME,
            columns.SERVER,
            columns.CLIENT,
            columns.CALL,
            columns.DURATION,
            columns.SIZE,
        )
        super().__init__(context, tr("Calls"), shown, (kind, client))
        self._kind, self._client = kind, client
        context.edited.connect(self._explain_emptiness)

    def _chosen_filter(self) -> Filter:
        return Filter(self._kind.currentData(), client=self._client.currentData() or None)

    def _explain_emptiness(self) -> None:
        text = tr("Calls appear here as clients make them, to bundled servers and to those that you record.")
        self._show_when_empty(EmptyState("traffic", tr("No calls yet"), text))
        if server := self._server:
            service = self._context.service
            self._context.run(self, lambda: service.configs.find(server), partial(self._offer_recording, server))

    def _offer_recording(self, server: str, entries: list[Installed]) -> None:
        if server != self._server or not entries:
            return
        local = [installed for installed in entries if not installed.entry.is_remote]
        if unrecorded := [installed for installed in local if not relay_invocation(installed.entry)]:
            title = tr("This server's calls are not recorded")
            text = tr("Recording puts mcptray's relay in front of its command. You can take it away at any time.")
            actions = [button(tr("Record its calls"), partial(self._record, unrecorded), "primary")]
        elif local:
            title, actions = tr("No calls yet"), []
            text = tr("Use one of its tools in a client. A client that was already running may need a restart first.")
        else:
            title, actions = tr("This server's calls are not recorded"), []
            text = tr("Clients reach a remote server directly, so mcptray does not see what passes.")
        self._show_when_empty(EmptyState("traffic", title, text, *actions))

    def _record(self, entries: list[Installed]) -> None:
        service = self._context.service
        self._context.run(
            self,
            lambda: [service.recording.plan_record(installed, True) for installed in entries],
            lambda plans: apply_plans(self._context, self, plans),
        )


class LogsPage(Page):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        view = LogsView(self.context)
        view.show_server(None)
        subtitle = tr("What every server printed, what it was asked, and what the clients logged about it.")
        self.setLayout(titled(tr("All logs"), subtitle, (view, 1)))

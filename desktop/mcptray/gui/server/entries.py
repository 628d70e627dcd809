"""A server's entries in the clients' files: switching, recording and removing them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QCheckBox, QWidget

from mcptray.clients.editing.plan import Applied, Plan
from mcptray.clients.layers import read_only_note
from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common.i18n import tr
from mcptray.gui.applying import apply_plans, plan_and_apply
from mcptray.gui.looks import file_title
from mcptray.gui.page import Shared
from mcptray.gui.theme import GAP, WIDE
from mcptray.gui.widgets.buttons import button, check_box
from mcptray.gui.widgets.layout import STRETCH, Part, add, column, panel, refill, row
from mcptray.gui.widgets.text import OneLine, label, tooltip
from mcptray.model import Installed
from mcptray.service.servers import Server


class EntrySwitches(QWidget):
    def __init__(self, shared: Shared, key: str) -> None:
        super().__init__()
        self._context, self._roster, self._key = shared.context, shared.roster, key
        self._column = column()
        self.setLayout(self._column)
        self._roster.files_changed.connect(self._fill)
        self._fill()

    def _fill(self, _: object = None) -> None:
        server = self._roster.servers.get(self._key)
        if not (server and server.entries):
            refill(self._column)
            return
        rows = column(*(self._row(server, installed) for installed in server.entries), spacing=2)
        rows.setContentsMargins(WIDE, GAP, GAP, GAP)
        heading = row(label(tr("Clients that have it"), "heading"), STRETCH)
        if len(own := server.own_entries) > 1:
            syncing, is_on = self._context.service.syncing, any(it.entry.enabled for it in own)
            apply = partial(plan_and_apply, self._context, self)
            switch = partial(apply, partial(syncing.plan_switch, own, not is_on))
            add(heading, button(tr("Disable in all") if is_on else tr("Enable in all"), switch, "link"))
            add(heading, button(tr("Remove from all"), partial(apply, partial(syncing.plan_remove, own)), "link"))
        refill(self._column, heading, panel("card", rows))

    def _row(self, server: Server, installed: Installed) -> Part:
        service, file, name = self._context.service, installed.file, installed.entry.name
        title = file_title(file)
        if file.plugin or file.owner:
            state = tr("Enabled") if installed.entry.enabled else tr("Disabled")
            return column(
                row((OneLine(title), 1), label(state)), label(read_only_note(file), "quiet", wrap=True), spacing=2
            )
        if winner := installed.overridden_by:
            title = tr("{client} (overridden by {path})", client=title, path=winner.path)
        enabled = self._switch(tr("Enabled"), installed.entry.enabled, partial(service.configs.plan.switch, file, name))
        enabled.setAccessibleName(tr("Enabled in {client}", client=title))
        parts = row((OneLine(title), 1), enabled, spacing=WIDE)
        if (relay := relay_invocation(installed.entry)) and not (relay.is_bundled or relay.is_managed):
            record = self._switch(tr("Record traffic"), True, partial(service.recording.plan_record, installed))
            record.setAccessibleName(tr("Record traffic in {client}", client=title))
            record.setToolTip(tooltip(tr("Puts our relay in front of it, so that its calls and output appear here.")))
            add(parts, record)
        remove = button(tr("Remove"), partial(self._change, partial(service.configs.plan.remove, file, name)), "danger")
        remove.setAccessibleName(tr("Remove {name} from {client}", name=name, client=title))
        add(parts, remove)
        return parts

    def _switch(self, title: str, is_on: bool, plan: Callable[[bool], Plan]) -> QCheckBox:
        box = check_box(title, is_on)
        box.clicked.connect(lambda: self._change(partial(plan, not is_on)))
        return box

    def _change(self, make_plan: Callable[[], Plan]) -> None:
        def declined(applied: list[Applied]) -> None:
            if not applied:
                self._fill()

        def failed(error: Exception) -> None:
            self._fill()
            self._context.report(error)

        self._context.run(self, make_plan, lambda plan: apply_plans(self._context, self, [plan], declined), failed)

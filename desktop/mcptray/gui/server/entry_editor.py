"""The Settings tab of a server that is not ours: its entries, and a form for one of them."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget
from shiboken6 import isValid

from mcptray.catalog.draft import Draft
from mcptray.clients.editing.plan import Applied
from mcptray.clients.layers import read_only_note
from mcptray.clients.wrapping.bridge import bridge_invocation
from mcptray.clients.wrapping.relay import behind_same_relay, without_relay
from mcptray.common.fields import Field
from mcptray.common.i18n import tr, tr_noop
from mcptray.common.masking.redaction import redact_entry
from mcptray.gui.applying import apply_plans
from mcptray.gui.context import Notice, Place, explain
from mcptray.gui.jobs import Job
from mcptray.gui.looks import file_title
from mcptray.gui.page import Shared
from mcptray.gui.server.comparing import Comparison
from mcptray.gui.server.entries import EntrySwitches
from mcptray.gui.theme import GAP, WIDE
from mcptray.gui.widgets.buttons import button, check_box, choice_box, mask
from mcptray.gui.widgets.code import DiffView
from mcptray.gui.widgets.dialogs import confirm
from mcptray.gui.widgets.finding import FindingCard
from mcptray.gui.widgets.form import Edits, FieldForm, RowsEditor, pairs_editor
from mcptray.gui.widgets.layout import STRETCH, column, refill, row, scrolling, with_footer
from mcptray.gui.widgets.notices import Banner
from mcptray.gui.widgets.text import label
from mcptray.model import ConfigFile, Entry, Installed
from mcptray.service.proposals import CheckFailedError, Proposal
from mcptray.service.servers import Server

_COMMAND = Field("command", tr_noop("Command"), required=True)
_URL = Field("url", tr_noop("Address"), required=True)
_FOLDER = Field("cwd", tr_noop("Working folder"), "folder", tr_noop("Some clients ignore this."))


class EntryEditor(QWidget):
    def __init__(self, shared: Shared, server: Server) -> None:
        super().__init__()
        self._context, self._roster, self._service = shared.context, shared.roster, shared.context.service
        self._server, self._installed = server, server.entries[0]
        self._form: EntryForm | None = None
        # What the entry reaches, if it does so through our bridge.
        self._bridged: Draft | None = None
        self._unwrapping = Job()
        self._picker = choice_box(tr("Client"), {})
        self._picker.setSizeAdjustPolicy(self._picker.SizeAdjustPolicy.AdjustToContents)
        self._picker.activated.connect(lambda index: self._edit(self._server.entries[index]))
        self._everywhere = check_box(tr("Make the change in all its clients"), checked=True)
        self._notice, self._form_place = Banner(), column()
        heading = row(label(tr("Edit the entry in"), "heading"), self._picker, self._everywhere, STRETCH)
        body = column(
            Comparison(shared, server.key),
            EntrySwitches(shared, server.key),
            heading,
            self._notice,
            self._form_place,
            STRETCH,
            spacing=WIDE,
        )
        body.setContentsMargins(0, 0, GAP, 0)
        self._discard = button(tr("Discard changes"), self._discard_edits)
        self._save = button(tr("Review and save…"), self._review, "primary")
        buttons = row(self._save, self._discard, STRETCH)
        self.setLayout(with_footer(scrolling(body), buttons))
        self._roster.files_changed.connect(self._follow)
        self._edit(next(filter(self._edits_of, server.entries), self._installed))

    def show_entry_in(self, file: ConfigFile) -> None:
        self._edit(next((it for it in self._server.entries if it.file == file), self._installed))

    def _edits_of(self, installed: Installed) -> Edits:
        return self._context.unsaved.at(Place("server", self._server.key, "settings", file=installed.file))

    def _follow(self) -> None:
        server = self._roster.servers.get(self._server.key)
        if server and server.entries and server.entries != self._server.entries:
            self._server, shown = server, self._installed
            self._installed = now = next((it for it in server.entries if it.file == shown.file), server.entries[0])
            # The switches change the entry too, and must not take the cursor from what is being typed.
            if now.file == shown.file and _in_form(now.entry) == _in_form(shown.entry):
                self._mark_edited()
                return
            self._edit(now)
            if now.file == shown.file and self._edits_of(now):
                self._notice.say(tr("The file has changed meanwhile. What you typed is kept, and not saved yet."))

    def _edit(self, installed: Installed) -> None:
        self._installed = installed
        self._form = self._bridged = None
        self._notice.say(note := read_only_note(installed.file))
        self._save.setEnabled(not note)
        self._mark_edited()
        self._unwrapping.cancel()
        if bridge_invocation(installed.entry):
            refill(self._form_place)
            # Its headers are in the keychain, which may keep us waiting.
            unwrap = partial(self._service.installing.draft_of_installed, installed)
            self._unwrapping = self._context.run(self, unwrap, self._show_bridged)
        else:
            self._show_form(installed.entry)

    def _mark_edited(self) -> None:
        self._picker.clear()
        for installed in self._server.entries:
            title = file_title(installed.file)
            self._picker.addItem(tr("{name} (not saved)", name=title) if self._edits_of(installed) else title)
        self._picker.setCurrentIndex(self._server.entries.index(self._installed))
        self._everywhere.setVisible(self._installed.file.is_own and len(self._server.own_entries) > 1)
        self._discard.setVisible(bool(self._edits_of(self._installed)))

    def _discard_edits(self) -> None:
        self._edits_of(self._installed).clear()
        self._edit(self._installed)

    def _show_bridged(self, draft: Draft) -> None:
        self._bridged = draft
        self._show_form(draft.entry)

    def _show_form(self, entry: Entry) -> None:
        self._form = EntryForm(without_relay(entry), self._edits_of(self._installed))
        self._form.setEnabled(self._save.isEnabled())
        self._form.changed.connect(self._mark_edited)
        refill(self._form_place, self._form)
        self._mark_edited()

    def _review(self) -> None:
        base = self._bridged.entry if self._bridged else self._installed.entry
        if not (self._form and (entry := self._form.applied_to(base))):
            return
        others = self._server.own_entries if self._everywhere.isVisible() and self._everywhere.isChecked() else []
        self._context.run(self, partial(self._service.syncing.propose_edit, self._installed, entry, others), self._ask)

    def _ask(self, proposal: Proposal) -> None:
        if all(plan.is_empty for plan in proposal.plans):
            self._context.notify(tr("Nothing needed to change."), "info")
            return
        warnings = dict.fromkeys(warning for plan in proposal.plans for warning in plan.warnings)
        diff = DiffView("".join(plan.diff for plan in proposal.plans), most_lines=16)
        save = partial(self._check, proposal, self._edits_of(self._installed))
        confirm(self, "\n".join([tr("Write this change?"), *warnings]), tr("Save"), save, detail=diff)

    def _check(self, proposal: Proposal, edits: Edits, *, check: bool = True) -> None:
        """It belongs to the window, so that the change is saved even if the user moves on meanwhile."""
        context, window, name = self._context, self.window(), self._server.name

        def failed(error: Exception) -> None:
            context.notify(tr("Nothing was saved."), "warning")
            again = partial(self._check, proposal, edits, check=False)
            if isinstance(error, CheckFailedError) and isValid(self):
                confirm(window, error.title, tr("Save anyway"), again, detail=FindingCard(error.finding))
            elif isValid(self):
                context.noticed.emit(Notice(explain(error), "bad", {tr("Save anyway"): again} if check else {}))
            else:
                context.report(error)

        def written(applied: list[Applied]) -> None:
            if applied:
                edits.clear()
            if applied and isValid(self):
                self._notice.say("")
                self._mark_edited()

        if check:
            context.notify(tr("Checking {name}…", name=name), "info")
        checking = self._service.syncing.ready_edit(proposal, check=check)
        context.run(window, checking, lambda plans: apply_plans(context, window, plans, written), failed)


def _in_form(entry: Entry) -> tuple[object, ...]:
    plain = without_relay(entry)
    return plain.command, plain.args, plain.env, plain.cwd, plain.url, plain.headers


class EntryForm(QWidget):
    changed = Signal()

    def __init__(self, entry: Entry, edits: Edits) -> None:
        super().__init__()
        self._target = _URL if entry.is_remote else _COMMAND
        self._first = FieldForm([self._target], {"command": entry.command, "url": entry.url}, edits=edits)
        self._pairs = pairs_editor(entry.is_remote, entry.headers if entry.is_remote else entry.env, edits)
        self._args = RowsEditor(
            tr("Arguments"), [tr("Argument")], [[arg] for arg in entry.args], tr("Add an argument"), edits
        )
        self._folder = FieldForm([_FOLDER], {"cwd": entry.cwd}, edits=edits)
        parts = (self._first, self._pairs) if entry.is_remote else (self._first, self._args, self._pairs, self._folder)
        self.setLayout(column(*parts, spacing=WIDE))
        for part in (self._first, self._args, self._pairs, self._folder):
            part.changed.connect(self.changed)
        self._mask_secrets()

    def _mask_secrets(self) -> None:
        """A box keeps the real value and only draws dots, so that saving never writes a mask."""
        args = tuple(arg for (arg,) in self._args.rows())
        typed = Entry("", self._first.values()[self._target.key], args, self._pairs.pairs())
        pairs = zip(typed.texts, redact_entry(typed).texts, strict=True)
        private = {text.strip() for text, shown in pairs if text != shown}
        for box in self.findChildren(QLineEdit):
            if box.text().strip() in private and not box.actions():
                mask(box)

    def applied_to(self, entry: Entry) -> Entry | None:
        """None while a required field is empty, which the form then points out."""
        if not (target := self._first.values()[self._target.key]):
            self._first.show_problems({self._target.key: tr("A value is required.")})
            return None
        if entry.is_remote:
            return replace(entry, url=target, headers=self._pairs.pairs())
        # An empty box is a row that was not needed, unless the entry does pass an empty argument.
        command, args = target, tuple(arg for (arg,) in self._args.rows() if arg or "" in entry.args)
        folder = self._folder.values()["cwd"] or None
        return behind_same_relay(entry, replace(entry, command=command, args=args, env=self._pairs.pairs(), cwd=folder))

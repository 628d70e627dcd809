"""Each secret and where it is used, and changing one everywhere."""

from functools import partial

from PySide6.QtWidgets import QGridLayout

from mcptray.common.i18n import tr
from mcptray.gui.applying import apply_plans
from mcptray.gui.context import Place
from mcptray.gui.page import Page, Shared, titled
from mcptray.gui.theme import GAP, WIDE
from mcptray.gui.widgets.buttons import button, mask, text_box
from mcptray.gui.widgets.dialogs import confirm
from mcptray.gui.widgets.layout import STRETCH, column, panel, refill, scrolling
from mcptray.gui.widgets.notices import EmptyState
from mcptray.gui.widgets.text import OneLine, label
from mcptray.service.secrets import DifferentValuesError, Rekeying, Secret


class SecretsPage(Page):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._secrets = self.context.service.secrets
        self._shown: list[Secret] | None = None
        self._body = column()
        subtitle = tr("Change a key once, and every client that has the server gets it. No value is ever shown.")
        self.setLayout(titled(tr("Secrets"), subtitle, (scrolling(self._body), 1)))
        self.roster.files_changed.connect(self._follow)
        self.context.edited.connect(self._follow)

    def open(self, place: Place) -> None:
        self.context.run(self, self._secrets.all, self._show)

    def _follow(self) -> None:
        if self.isVisible():
            self.open(Place("secrets"))

    def _show(self, secrets: list[Secret]) -> None:
        if secrets == self._shown:
            return
        self._shown = secrets
        if not secrets:
            text = tr("Keys and passwords in your servers' entries are listed here.")
            refill(self._body, EmptyState("key", tr("No server has a secret."), text))
            return
        grid = QGridLayout()
        grid.setContentsMargins(WIDE, WIDE, WIDE, WIDE)
        grid.setHorizontalSpacing(WIDE)
        grid.setVerticalSpacing(GAP)
        grid.setColumnStretch(3, 1)
        for place, heading in enumerate((tr("Server"), tr("Secret"), tr("Value"), tr("Used in"))):
            grid.addWidget(label(heading, "quiet"), 0, place)
        for line, it in enumerate(secrets, 1):
            change = button(tr("Change…"), partial(self._ask, it))
            change.setAccessibleName(tr("Change {variable} of {name}", variable=it.name, name=it.server))
            value = label(f"***{it.tail}") if it.value else label(tr("missing"), "bad")
            cells = (OneLine(it.server, "strong"), OneLine(it.name), value, label(it.clients, wrap=True), change)
            for place, cell in enumerate(cells):
                grid.addWidget(cell, line, place)
        refill(self._body, panel("card", grid), STRETCH)

    def _ask(self, secret: Secret) -> None:
        box = text_box(tr("New value"), placeholder=tr("Paste the new value"))
        mask(box)
        message = tr("Change {variable} of {name}", variable=secret.name, name=secret.server)
        dialog = confirm(self, message, tr("Replace it"), lambda: self._plan(secret, box.text()), detail=box)
        box.returnPressed.connect(dialog.accept)
        box.setFocus()

    def _plan(self, secret: Secret, value: str, *, force: bool = False, only: Secret | None = None) -> None:
        def refused(error: Exception) -> None:
            if not isinstance(error, DifferentValuesError):
                self.context.report(error)
                return
            message = f"{error}\n{tr('They may be for production and for staging. Replace them all?')}"
            these = (tr("Only in {client}", client=secret.clients), partial(self._plan, secret, value, only=secret))
            confirm(self, message, tr("Replace all"), partial(self._plan, secret, value, force=True), other=these)

        planning = partial(self._secrets.plan_set, secret.server, secret.name, value, force=force, only=only)
        self.context.run(self, planning, self._write, refused)

    def _write(self, rekeying: Rekeying) -> None:
        def saved(notices: list[str]) -> None:
            self.context.edited.emit()
            warnings = [*notices, *rekeying.warnings]
            self.context.notify("\n".join([rekeying.title, *warnings]), "warning" if warnings else "good")

        if rekeying.setting:
            self.context.run(self, partial(self._secrets.save_setting, rekeying), saved)
        else:
            plans = [plan.with_warnings(rekeying.warnings) for plan in rekeying.plans]
            apply_plans(self.context, self, plans, title=rekeying.title)

"""Asks for the client to sign in as."""

import asyncio
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QDialog, QWidget

from mcptray.common.fields import FieldError
from mcptray.common.i18n import tr
from mcptray.gui.context import Context
from mcptray.gui.theme import PAGE, WIDE
from mcptray.gui.widgets.buttons import button
from mcptray.gui.widgets.dialogs import present
from mcptray.gui.widgets.form import FieldForm
from mcptray.gui.widgets.layout import STRETCH, column, row
from mcptray.gui.widgets.text import label
from mcptray.remote.registration import FIELDS, Registration, Terms
from mcptray.service.login import Login


def ask_for_client(context: Context, parent: QWidget, login: Login, then: Callable[[], object]) -> None:
    """`then` is called once the client has been saved or forgotten."""

    async def look() -> tuple[Terms, Registration | None]:
        return await login.terms(), await asyncio.to_thread(lambda: login.registration)

    context.run(parent, look(), lambda found: _show(context, parent, login, then, *found))


def _show(
    context: Context,
    parent: QWidget,
    login: Login,
    then: Callable[[], object],
    terms: Terms,
    saved: Registration | None,
) -> None:
    dialog = QDialog(parent.window())
    dialog.setWindowTitle(tr("Sign-in client"))
    dialog.setMinimumWidth(560)
    form = FieldForm(FIELDS, vars(saved) if saved else {"redirect_uri": terms.redirect_uri})

    def done(_: object) -> None:
        dialog.accept()
        then()

    def failed(error: Exception) -> None:
        if isinstance(error, FieldError):
            form.show_problems(error.problems)
        else:
            context.report(error)

    def save() -> None:
        values = {key: value or "" for key, value in form.values().items()}
        context.run(dialog, partial(login.save, terms, **values), done, failed)

    form.submitted.connect(save)
    forget = [button(tr("Forget it"), lambda: context.run(dialog, login.forget(), done), "danger")] if saved else []
    answers = row(
        *forget, STRETCH, button(tr("Cancel"), dialog.reject), button(tr("Save and sign in"), save, "primary")
    )
    dialog.setLayout(column(label(terms.needs, wrap=True), form, answers, spacing=WIDE, margin=PAGE))
    present(dialog, form)

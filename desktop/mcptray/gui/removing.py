"""The two ways out: taking mcptray out of every client, and removing it altogether."""

import asyncio
from collections.abc import Iterable
from functools import partial

from PySide6.QtWidgets import QWidget

from mcptray.common.i18n import tr
from mcptray.gui.applying import apply_plans
from mcptray.gui.context import Context, explain
from mcptray.gui.widgets.code import DiffView
from mcptray.gui.widgets.dialogs import confirm, inform, paragraphs
from mcptray.gui.widgets.layout import column, holder
from mcptray.service.detaching import Detachment
from mcptray.service.removal import Removal


def offer_detach(context: Context, owner: QWidget) -> None:
    def ask(detachment: Detachment) -> None:
        if detachment.is_empty:
            context.notify(tr("No client depends on mcptray."))
            return
        message = tr("Take mcptray out of every client?") + "\n" + tr("Any server not named here goes on working.")
        save = partial(context.service.detaching.save_disabled, detachment)
        go_on = partial(context.run, owner, save, lambda _: detach(detachment))
        detail = _detail([detachment.notice, *detachment.faults], "".join(plan.diff for plan in detachment.plans))
        confirm(owner, message, tr("Take it out"), go_on, detail=detail)

    def detach(detachment: Detachment) -> None:
        if detachment.plans:
            apply_plans(context, owner, detachment.plans)
        elif detachment.disabled:
            context.notify(tr("Saved disabled servers in {path}", path=next(iter(detachment.disabled)).parent))

    context.run(owner, context.service.detaching.plan, ask)


def offer_removal(context: Context, owner: QWidget) -> None:
    service = context.service.removal

    async def plan() -> Removal:
        await service.require_alone()
        return await asyncio.to_thread(service.plan)

    def ask(removal: Removal) -> None:
        message = tr("Remove mcptray from this computer?") + "\n" + tr("This cannot be undone.")
        confirm(owner, message, tr("Remove mcptray"), partial(detach, removal), detail=_detail(removal.notice))

    def detach(removal: Removal) -> None:
        context.notify(tr("Taking mcptray out of every client…"), "info")
        owner.window().setEnabled(False)
        context.run(owner, partial(service.detach, removal), context.detached_for_good.emit, refused)

    def refused(error: Exception) -> None:
        owner.window().setEnabled(True)
        context.edited.emit()
        context.report(error)
        inform(owner, explain(error))

    context.run(owner, plan(), ask, refused)


def _detail(texts: Iterable[str], diff: str = "") -> QWidget:
    words = list(filter(None, texts))
    return holder(column(*([paragraphs(words)] if words else []), *([DiffView(diff, most_lines=12)] if diff else [])))

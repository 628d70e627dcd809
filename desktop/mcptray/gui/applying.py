"""Writes planned changes to clients' files, asking first where that is needed, and offers to take them back."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from mcptray.clients.editing.plan import Applied, Plan
from mcptray.clients.table import client_by_id
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.gui.context import Context, Notice, Place, explain
from mcptray.gui.widgets.code import DiffView
from mcptray.gui.widgets.dialogs import confirm


def apply_plans(
    context: Context,
    owner: QWidget,
    plans: Sequence[Plan],
    on_done: Callable[[list[Applied]], object] | None = None,
    *,
    title: str = "",
) -> None:
    """`on_done` is given what was written, which is nothing if the user declined. A failure is shown in the window."""
    configs = context.service.configs
    window = owner.window()

    def finish(applied: list[Applied]) -> None:
        if on_done and isValid(owner):
            on_done(applied)

    def look() -> tuple[Plan | None, str, list[str]]:
        at_risk = next((plan for plan in plans if configs.needs_quit(plan)), None)
        exposures = [refusal.title for plan in plans if (refusal := configs.exposure(plan))]
        wants_diff = at_risk or context.service.preferences.get().preview_changes
        return at_risk, "".join(plan.diff for plan in plans) if wants_diff else "", exposures

    def ask(looked: tuple[Plan | None, str, list[str]]) -> None:
        at_risk, diff, exposures = looked
        if exposures:
            allowed = [plan.allowing_secret() for plan in plans]
            go_on = partial(apply_plans, context, window, allowed, finish, title=title)
            ask_about_secret(window, "\n".join(exposures), go_on, on_no=lambda: finish([]))
        elif at_risk:
            ask_to_restart(window, at_risk, write, on_no=lambda: finish([]))
        elif diff:
            message = "\n".join([tr("Write this change?"), *(text for plan in plans for text in plan.warnings)])
            detail = DiffView(diff, most_lines=16)
            confirm(window, message, tr("Apply"), lambda: write(False), detail=detail, on_no=lambda: finish([]))
        else:
            write(False)

    def write(restart: bool) -> None:
        if restart:
            context.notify(tr("Waiting for the client to quit and start again…"), "info")
        context.run(context, partial(apply, restart), written, failed)

    def apply(restart: bool) -> tuple[list[Applied], list[McptrayError], str]:
        applied, failures = configs.apply_all(plans, restart=restart, title=title)
        action_id = next((it.change_id for it in applied if it.change_id), None)
        return applied, failures, configs.actions(action_id)[0].summary if action_id else ""

    def written(outcome: tuple[list[Applied], list[McptrayError], str]) -> None:
        applied, failures, summary = outcome
        can_undo = all(it.undoes is None for it in plans)
        announce(context, applied, [*map(explain, failures)], can_undo=can_undo, summary=summary)
        finish(applied)

    def failed(error: Exception) -> None:
        context.report(error)
        finish([])

    context.run(window, look, ask, failed)


def plan_and_apply(context: Context, owner: QWidget, make_plans: Callable[[], Sequence[Plan]], title: str = "") -> None:
    window = owner.window()
    context.run(window, make_plans, lambda plans: apply_plans(context, window, plans, title=title))


def ask_about_secret(
    parent: QWidget, exposure: str, write: Callable[[], object], on_no: Callable[[], object] | None = None
) -> None:
    message = exposure + "\n" + tr("Everyone who gets the project would see it. Your own file is the safer place.")
    confirm(parent, message, tr("Write it anyway"), write, on_no=on_no)


def ask_to_restart(
    parent: QWidget, plan: Plan, write: Callable[[bool], object], on_no: Callable[[], object] | None = None
) -> None:
    """For a client that would overwrite the plan. `write` is told whether to restart it."""
    message = tr(
        "{client} is running and would overwrite this change.\n"
        "mcptray can ask it to quit, write the change and start it again. Finish what you are doing there first.",
        client=client_by_id(plan.file.client).title,
    )
    confirm(
        parent,
        message,
        tr("Restart it and apply"),
        lambda: write(True),
        detail=DiffView(plan.diff, most_lines=12),
        on_no=on_no,
        other=(tr("Write it anyway"), lambda: write(False)),
    )


def announce(
    context: Context,
    applied: Sequence[Applied],
    failures: Sequence[str] = (),
    *,
    can_undo: bool = True,
    summary: str = "",
) -> None:
    """Says what changed and what the clients need now."""
    context.edited.emit()
    changes = [change.change_id for change in applied if change.change_id is not None]
    warnings = [warning for change in applied for warning in change.warnings]
    summaries = summary or " · ".join(change.summary for change in applied if change.change_id or change.is_handed_over)
    lines = [*failures, summaries, *warnings, *(change.advice for change in applied)]
    if not (changes or failures or any(change.is_handed_over for change in applied)):
        lines.insert(0, tr("Nothing needed to change."))
    actions: dict[str, Callable[[], object]] = {}
    if changes:
        actions[tr("Show change")] = lambda: context.navigated.emit(Place("history"))
    if changes and can_undo:
        actions[tr("Undo")] = lambda: context.undo_requested.emit(changes)
    text = "\n".join(dict.fromkeys(filter(None, lines)))
    context.noticed.emit(Notice(text, "bad" if failures else "warning" if warnings else "good", actions))

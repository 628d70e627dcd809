"""The action that follows from a server's state, wherever it is offered."""

from functools import partial

from PySide6.QtWidgets import QWidget

from mcptray.common.i18n import tr, tr_noop
from mcptray.gui.applying import plan_and_apply
from mcptray.gui.context import Context
from mcptray.service.servers import Server
from mcptray.service.triage import Step

# Each step's title, and the tab on which it is taken. None for one that is taken at once.
_STEPS: dict[Step, tuple[str, str | None]] = {
    "fix": (tr_noop("Fix…"), "doctor"),
    "review": (tr_noop("Review…"), "doctor"),
    "output": (tr_noop("See why"), "overview"),
    "settings": (tr_noop("Settings"), "settings"),
    "compare": (tr_noop("Compare…"), "settings"),
    "update": (tr_noop("Update…"), "overview"),
    "set-up": (tr_noop("Set up"), "settings"),
    "start": (tr_noop("Start"), None),
    "enable": (tr_noop("Enable"), None),
}


def step_title(step: Step) -> str:
    return tr(_STEPS[step][0])


def step_tab(step: Step) -> str | None:
    return _STEPS[step][1]


def take_step(context: Context, window: QWidget, server: Server, step: Step) -> None:
    if step == "start":
        context.run(window, context.service.supervision.start(server.name))
    elif step == "enable":
        plan_and_apply(context, window, partial(context.service.syncing.plan_switch, server.own_entries, True))
    else:
        show_step(context, server, step)


def show_step(context: Context, server: Server, step: Step) -> None:
    """Opens its tab. A verdict that was remembered has no evidence or fix, so the doctor looks again."""
    if step_tab(step) == "doctor" and all(report.verdict == "healthy" for report in server.reports):
        context.diagnose(server.key)
    else:
        context.open_server(server.key, step_tab(step) or "overview")

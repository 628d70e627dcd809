"""Trying a bundled server's settings before they are saved."""

from PySide6.QtWidgets import QWidget

from mcptray.catalog.trials import CheckResult
from mcptray.common.i18n import tr
from mcptray.gui.widgets.code import CodeView
from mcptray.gui.widgets.notices import Banner


def trial_outcome(result: CheckResult) -> list[QWidget]:
    warnings = [Banner(warning, "warning") for warning in result.warnings]
    grant = [CodeView(tr("SQL for a read-only account"), result.grant, most_lines=6)] if result.grant else []
    message = result.message or (tr("These settings work.") if result.ok else tr("The test failed."))
    return [Banner(message, "good" if result.ok else "bad"), *warnings, *grant]

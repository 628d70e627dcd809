"""The findings that a locked install cures, and the one about a locked copy itself."""

from dataclasses import replace
from typing import Protocol

from mcptray.clients.table import is_shared
from mcptray.common.i18n import tr
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix, LockAsReleased, ReinstallLocked
from mcptray.doctor.ids import FindingId
from mcptray.model import Installed

_CURED = (FindingId.DEPENDENCY_DRIFT, FindingId.PYTHON_SDK_2)


class Locks(Protocol):
    def why_unlocked(self, installed: Installed) -> str | None: ...
    async def trouble(self, installed: Installed) -> str: ...


async def with_locks(findings: list[Finding], installed: Installed, locks: Locks) -> list[Finding]:
    """Both fixes install, so neither is automatic."""
    if trouble := await locks.trouble(installed):
        outdated = Finding(
            FindingId.LOCK_OUTDATED,
            tr("Its locked copy should be installed again"),
            trouble,
            tr("Run `mcptray update {name} --reinstall`. It keeps the version.", name=installed.entry.name),
            (Fix(tr("Install it again"), ReinstallLocked(), automatic=False),),
            severity="error" if any(finding.severity == "error" for finding in findings) else "warning",
        )
        return [outdated, *findings]
    is_curable = any(finding.id in _CURED for finding in findings) and not is_shared(installed.file)
    if not is_curable or locks.why_unlocked(installed) != "":
        return findings
    repair = Fix(tr("Install it as it was on its release day, and manage it"), LockAsReleased(), automatic=False)

    def offering(finding: Finding) -> Finding:
        # After a fix that has been proved, and before those for which the user must know a version.
        proved = [fix for fix in finding.fixes if fix.automatic and not fix.questions]
        return replace(finding, fixes=(*proved, repair, *(fix for fix in finding.fixes if fix not in proved)))

    return [offering(finding) if finding.id in _CURED else finding for finding in findings]

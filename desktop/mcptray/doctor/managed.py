"""What differs for a managed entry, and the findings that managing an entry cures."""

from dataclasses import replace

from mcptray.clients.layers import left_alone
from mcptray.clients.table import is_shared
from mcptray.clients.wrapping.bridge import bridge_invocation
from mcptray.clients.wrapping.managed import filled, is_managed, key_labels
from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common.errors import McptrayError
from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.common.managed.options import Options
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix, ManageEntry, PutEntry, answer
from mcptray.doctor.ids import FindingId
from mcptray.model import Entry, Installed

_CURED = (FindingId.SLOW_START, FindingId.ORPHANS, FindingId.SESSION_EXIT)


def hidden_tools(installed: Installed) -> frozenset[str]:
    """Those that its relay keeps from its client, and shows to the doctor."""
    invocation = relay_invocation(installed.entry)
    if not invocation or not (invocation.is_managed or invocation.is_bundled):
        return frozenset()
    return Options.read(invocation.data_dir, invocation.name).hidden_in(invocation.client)


def missing_keys(entry: Entry, stored: dict[str, str]) -> Finding | None:
    """`stored` has the value of each reference that has one."""
    if not (missing := {reference: label for reference, label in key_labels(entry).items() if reference not in stored}):
        return None
    labels = ", ".join(missing.values())
    asked = filled(entry, {reference: answer(label) for reference, label in missing.items()})
    questions = tuple(Field(label, label, "secret", required=True) for label in dict.fromkeys(missing.values()))
    return Finding(
        FindingId.MISSING_ENV,
        tr("The key of {name} for {label} is missing from mcptray's secrets.", name=entry.name, label=labels),
        ", ".join(missing),
        tr("Give it again with `mcptray secrets set {name}`, or in the window.", name=entry.name),
        (Fix(tr("Give the key again"), PutEntry(asked), automatic=False, questions=questions),),
    )


def unreadable_keys(entry: Entry, error: McptrayError) -> Finding:
    labels = ", ".join(key_labels(entry).values())
    title = tr("The stored key for {label} cannot be read", label=labels)
    return Finding(FindingId.MISSING_ENV, title, remedy=str(error))


def with_managing(finding: Finding, evidence: Evidence) -> Finding:
    """Offers Manage where that cures the finding. A managed server's slow start no longer holds up its client."""
    entry = evidence.installed.entry
    if finding.id not in _CURED or not evidence.run.works or entry.is_remote:
        return finding
    if is_managed(entry) and finding.id == FindingId.SLOW_START:
        remedy = tr("It is managed, so its client gets the tools from its last answers, and only the first call waits.")
        return replace(finding, severity="info", remedy=remedy)
    is_ours = relay_invocation(evidence.entry) or bridge_invocation(evidence.entry)
    if is_managed(entry) or is_ours or is_shared(evidence.installed.file) or left_alone(evidence.installed):
        return finding
    manage = Fix(tr("Manage it with mcptray"), ManageEntry(), automatic=False)
    # Managing prevents further leftovers, and ends none.
    is_second = finding.id == FindingId.ORPHANS and not evidence.run.outlived_input
    return replace(finding, fixes=(*finding.fixes, manage) if is_second else (manage, *finding.fixes))

"""What keeps a sound entry from starting because of the client's other files, or of the plugin that brings it."""

from dataclasses import replace

from mcptray.clients.layers import plugin_remedy
from mcptray.clients.reading import Listing
from mcptray.clients.table import client_by_id
from mcptray.common.i18n import tr
from mcptray.doctor.config.evidence import FileEvidence
from mcptray.doctor.findings import Finding, Report
from mcptray.doctor.fixes import ClearCache, EndProcesses, InstallPackages, RestartClient
from mcptray.doctor.ids import FindingId, Stage
from mcptray.documents.document import set_value
from mcptray.model import ConfigFile, Installed

_OUTSIDE_THE_ENTRY = (ClearCache, EndProcesses, InstallPackages, RestartClient)
_ABOUT_THE_CLIENT = (
    *(FindingId.UNEXPANDED_VARIABLE, FindingId.TILDE, FindingId.REMOTE_ENTRY_SHAPE, FindingId.SSE_VS_STREAMABLE),
    *(FindingId.PROTOCOL_VERSION, FindingId.PROTOCOL_2026, FindingId.SLOW_START, FindingId.SCHEMA_CLIENT_QUIRK),
)


def as_own_file(evidence: FileEvidence, listing: Listing) -> FileEvidence:
    """A plugin's servers, or those in another client's file, as this client has them once it has read them."""
    client, text = evidence.client, ""
    for server in (it for it in listing.servers if not it.parked):
        raw = client.dialect.write(server.entry) if listing.file.owner else server.raw
        text = set_value(text, client.syntax, (client.key, server.entry.name), raw)
    return FileEvidence(evidence.file, text.encode(errors="backslashreplace") or None, around=evidence.around)


def obstacle(listed: Installed, *, is_sealed: bool) -> Finding | None:
    file, name = listed.file, listed.entry.name
    client = client_by_id(file.client).title
    if winner := listed.overridden_by:
        if not (listed.entry.command or listed.entry.url):
            return None
        return Finding(
            FindingId.OVERRIDDEN,
            tr("{client} uses another entry called {name} instead of this one", client=client, name=name),
            tr("The one in {winner} wins over the one in {path}.", winner=winner.path, path=file.path),
            tr("Make your changes in that one, or remove or rename one of the two."),
            severity="warning",
        )
    if not listed.entry.enabled and (file.plugin or listed.switched_in):
        return Finding(
            FindingId.DISABLED,
            tr("{name} is switched off in {client}", name=name, client=client),
            str((listed.switched_in or file).path),
            tr("Switch it on if you want its tools."),
            severity="warning",
        )
    if is_sealed:
        return Finding(
            FindingId.PLUGIN_SETTINGS,
            tr("Not started, because only {client} has the settings or the runtime that it needs", client=client),
            str(file.path),
            tr("Look at its state in {client}.", client=client),
            severity="warning",
        )
    return None


def hedged(finding: Finding, report: Report) -> Finding:
    """What rests on other people's word about a client is a possibility, and is not fixed unasked."""
    client, entry = client_by_id(report.client), report.installed and report.installed.entry
    if not (client.behaviour.is_second_hand and finding.severity == "error" and entry):
        return finding
    # Whether it goes to a working folder, and what it makes of ~ or of another client's variable, is not known.
    is_open = entry.cwd or any(
        text.startswith("~") or "${" in client.variables.substitute(text, lambda _: "") for text in entry.texts
    )
    if not (finding.id in _ABOUT_THE_CLIENT or (is_open and finding.stage in (Stage.COMMAND, Stage.START))):
        return finding
    doubt = tr("This is not confirmed for {client}. If it shows the tools, nothing is wrong.", client=client.title)
    return replace(
        finding,
        title=tr("Possibly: {title}", title=finding.title),
        remedy=f"{doubt} {finding.remedy}".strip(),
        fixes=tuple(replace(fix, automatic=False) for fix in finding.fixes),
        severity="warning",
    )


def within_reach(finding: Finding, file: ConfigFile) -> Finding:
    """The finding without the fixes that would edit a plugin's file, or another client's by this one's rules."""
    if not (file.plugin or file.owner):
        return finding
    note = plugin_remedy(file) if file.plugin and finding.severity != "info" else ""
    remedy = finding.remedy if note in finding.remedy else f"{finding.remedy} {note}".strip()
    return replace(
        finding, remedy=remedy, fixes=tuple(it for it in finding.fixes if isinstance(it.change, _OUTSIDE_THE_ENTRY))
    )

"""What can be said of an entry without starting it or reaching its address: from files, processes and logs."""

from collections.abc import Callable
from dataclasses import replace

from mcptray.clients.table import client_by_id, is_shared
from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common.masking.redaction import Redactor, entry_secrets
from mcptray.doctor.config.check import CheckedServer
from mcptray.doctor.evidence import ClientView, Evidence
from mcptray.doctor.examination import first_evidence
from mcptray.doctor.findings import Finding, Report
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.reporting import report_of
from mcptray.doctor.rules import When, ask
from mcptray.doctor.stdio.files import command_facts, folder_facts, script_facts
from mcptray.model import Installed
from mcptray.probe.run import Run
from mcptray.system.host import Host


def glance(host: Host, server: CheckedServer, view_of: Callable[[Installed], ClientView]) -> Report:
    """Blocks. A report with no finding does not mean that the server works. Stored keys are not read."""
    installed, secrets = server.installed, list(entry_secrets(server.installed.entry))
    findings = [*server.findings, *server.suspicions]
    # Looking up a path that someone else chose can reach their network share.
    if server.is_loaded and not is_shared(installed.file):
        view = view_of(installed)
        for program in client_by_id(installed.file.client).programs(host):
            evidence = first_evidence(host, replace(installed, program=program), view)
            secrets += evidence.launch.secrets
            findings += [*_obstacles(evidence)[:1], *ask(When.ENTRY, evidence)]
    if (relay := relay_invocation(installed.entry)) and (relay.is_managed or relay.is_bundled):
        # Its relay reports each exit as an incident, which the user can dismiss.
        findings = [found for found in findings if found.id != FindingId.SESSION_EXIT]
    return report_of(installed, findings, Redactor(secrets).redact, reached=Stage.ENABLED)


def _obstacles(evidence: Evidence) -> list[Finding]:
    if evidence.entry.is_remote:
        return ask(When.NOT_TRIED, evidence)
    if blocking := ask(When.BEFORE_LAUNCH, evidence):
        return blocking
    if evidence.launch.program:
        return ask(When.NOT_TRIED, replace(evidence, folders=script_facts(evidence)))
    evidence = replace(evidence, run=Run(spawn_error=FileNotFoundError(evidence.launch.command)))
    evidence = replace(evidence, command=command_facts(evidence), folders=folder_facts(evidence))
    return [found for found in ask(When.NOT_STARTED, evidence) if found.proof != "needed"]

"""Finds out whether a server fails only because of a capability that its client declares."""

from dataclasses import replace

from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding
from mcptray.doctor.ids import FindingId
from mcptray.doctor.stdio.runner import OutOfTrialsError, Runner
from mcptray.probe.run import Reach

# Findings that tell only a symptom.
_UNEXPLAINED = (FindingId.CRASH, FindingId.HANG, FindingId.SILENT_EXIT)


async def refused_capability(runner: Runner, evidence: Evidence, cause: Finding) -> Finding | None:
    """`cause` is the best that the rules could say."""
    failed, client = evidence.run, runner.script.client
    declared = client.capabilities
    is_named = any(word in failed.complaints.lower() for word in ("capabilit", *declared))
    is_open = cause.id in _UNEXPLAINED and not stderr.is_fault_of_code(failed.complaints)
    if not declared or failed.spawn_error or not (is_named or is_open or failed.reach == Reach.ANSWERED):
        return None
    script = replace(runner.trial_script(failed), linger="never")

    async def works_without(names: list[str]) -> bool:
        rest = {name: value for name, value in declared.items() if name not in names}
        try:
            return (await runner.run(replace(script, client=client._replace(capabilities=rest)))).works
        except OutOfTrialsError:
            return False

    names = list(declared)
    if not await works_without(names):
        return None
    for name in declared:
        if (others := [other for other in names if other != name]) and await works_without(others):
            names = others
    shown, title = ", ".join(names), evidence.client.title
    mends = [f"without-{name}" for name in names] + ["discover"] * (script.discover_seconds is not None)
    return Finding(
        FindingId.CLIENT_CAPABILITY,
        tr("The server fails when {client} declares the capability {names}", client=title, names=shown),
        "\n".join(
            [
                stderr.explanation(failed.complaints),
                f"capabilities → {stderr.shown_json({name: declared[name] for name in names})}",
                tr("Without that, it lists its tools."),
            ]
        ),
        tr("Update the server, or its MCP library: it should ignore what it does not know."),
        (evidence.mend(tr("Have the relay leave {names} out", names=shown), *mends),),
    )

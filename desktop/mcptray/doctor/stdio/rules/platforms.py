"""Faults of one operating system: Windows' batch files and Python stub, and macOS's protected folders."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix
from mcptray.doctor.ids import FindingId
from mcptray.doctor.signatures import Signature
from mcptray.doctor.values import with_command_line
from mcptray.system.commands import corrupted_by_cmd, is_batch_file, is_cmd, program_name, unwrap_cmd, wrap_in_cmd
from mcptray.system.launchers import is_python

# 9009, and what is left of it where exit codes have eight bits.
_STORE_STUB_CODES = (9009, 49)


def mangled_switch(evidence: Evidence) -> Iterator[Finding]:
    """Git Bash takes the `/c` of `cmd /c` for a path, and writes `C:/`."""
    entry = evidence.entry
    if program_name(entry.command) == "cmd" and entry.args and re.fullmatch(r"[A-Za-z]:[/\\]?", entry.args[0]):
        yield Finding(
            FindingId.WINDOWS_CMD_SHIM,
            tr("The /c of cmd /c was turned into a path"),
            f"args[0] → {entry.args[0]}",
            tr("Git Bash does this to a command that is typed in it. Write /c again."),
            (evidence.edit(tr("Write /c again"), replace(entry, args=("/c", *entry.args[1:]))),),
            proof="none",
        )


def windows_entry_elsewhere(evidence: Evidence) -> Iterator[Finding]:
    entry = evidence.entry
    words = entry.argv
    if evidence.host.is_windows or evidence.launch.program or not (is_cmd(words) or is_batch_file(entry.command)):
        return
    command, *args = unwrap_cmd(words)
    plain = with_command_line(entry, program_name(command) if is_batch_file(command) else command, *args)
    yield Finding(
        FindingId.WINDOWS_CMD_SHIM,
        tr("This entry was written for Windows"),
        tr("Only Windows has {name}.", name=entry.command),
        tr("Name the program itself, without cmd /c or .cmd."),
        () if plain == entry else (evidence.edit(tr("Start {name} directly", name=plain.command), plain),),
        proof="none",
    )


def unstartable_batch_file(evidence: Evidence) -> Iterator[Finding]:
    if evidence.run.spawn_error and (finding := _batch_file_finding(evidence)):
        yield replace(finding, severity="error", proof="none")


def batch_file_risk(evidence: Evidence) -> Iterator[Finding]:
    if evidence.behaviour.batch_files == "unsure" and (finding := _batch_file_finding(evidence)):
        yield finding


def _batch_file_finding(evidence: Evidence) -> Finding | None:
    entry, program = evidence.entry, evidence.launch.program
    if not evidence.host.is_windows or program is None or not is_batch_file(program):
        return None
    fixes = list(_without_cmd(evidence))
    if not corrupted_by_cmd(words := entry.argv):
        fixes.append(evidence.edit(tr("Start it with cmd /c"), with_command_line(entry, *wrap_in_cmd(words))))
    return Finding(
        FindingId.WINDOWS_CMD_SHIM,
        tr(
            "{name} is a batch file, which {client} may fail to start", name=entry.command, client=evidence.client.title
        ),
        tr("It is at {path}.", path=program),
        tr("Windows runs a .cmd file only through cmd. Name node.exe and the script, or put cmd /c in front."),
        tuple(fixes),
        severity="warning",
    )


def path_cut_at_space(evidence: Evidence) -> Iterator[Finding]:
    """cmd's message is in the user's language, so it is the cut path that gives it away."""
    if not evidence.host.is_windows:
        return
    entry = evidence.entry
    for path in (word for word in (*evidence.launch.argv[1:], *evidence.launch.args) if " " in word):
        cut = re.escape(path.partition(" ")[0])
        if re.search(r"[/\\]", cut) and (found := evidence.said(rf"{cut}(?:['\"’”]|$)")):
            command, *args = unwrap_cmd(entry.argv)
            by_name = with_command_line(entry, *wrap_in_cmd([command, *args]))
            yield Finding(
                FindingId.WINDOWS_SPACE_QUOTING,
                tr("cmd cuts a path at its first space"),
                f"{found.string}\n{path}",
                tr("cmd drops quotes when both the program and an argument have a space. Start the server without it."),
                (*_without_cmd(evidence), evidence.edit(tr("Start it with cmd /c"), by_name)),
                symptom=found.string,
            )
            return


def _without_cmd(evidence: Evidence) -> Iterator[Fix]:
    entry = evidence.entry
    command, *args = unwrap_cmd(entry.argv)
    if direct := evidence.command.without_batch_file:
        yield evidence.edit(tr("Start {name} directly", name="node.exe"), with_command_line(entry, *direct, *args))
    elif command.lower().endswith(".exe") and command != entry.command:
        yield evidence.edit(tr("Start {name} directly", name=command), with_command_line(entry, command, *args))


def store_python(evidence: Evidence) -> Iterator[Finding]:
    program = evidence.launch.program
    is_stub = evidence.run.exit_code in _STORE_STUB_CODES or "Microsoft Store" in evidence.complaints
    if program and is_python(program.name) and "windowsapps" in str(program).lower() and is_stub:
        fixes = tuple(map(evidence.use, evidence.runtimes.pythons))
        yield Finding(
            FindingId.STORE_PYTHON,
            tr("This python is only a shortcut to the Microsoft Store"),
            "\n".join([str(program), evidence.key_line]),
            tr("Install Python, and use the full path of its python.exe."),
            fixes,
            symptom=evidence.key_line,
        )


def protected_folder(evidence: Evidence) -> Iterator[Finding]:
    if evidence.host.os != "macos":
        return
    said = f"{evidence.complaints}\n{evidence.run.spawn_error or ''}"
    refusal = stderr.find(said, Signature.NOT_PERMITTED)
    places = " ".join([said, *evidence.launch.argv, str(evidence.launch.cwd)])
    folder = re.search(rf"{re.escape(str(evidence.host.home))}/(Documents|Desktop|Downloads)\b", places)
    if refusal and folder:
        yield Finding(
            FindingId.FOLDER_PRIVACY,
            tr("macOS keeps the server out of your {folder} folder", folder=folder[1]),
            refusal.string,
            tr(
                "Allow {client} and mcptray in System Settings > Privacy & Security > Files and Folders, "
                "or move the server out of that folder.",
                client=evidence.client.title,
            ),
        )

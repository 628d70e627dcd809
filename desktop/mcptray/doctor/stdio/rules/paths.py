"""Paths that mean something else to a client than they do in a shell."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mcptray.common.fields import Field
from mcptray.common.i18n import tr, tr_noop
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.failure import complaining_lines
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix, answer
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.signatures import Signature
from mcptray.doctor.values import Value, split_option, values_of, with_values
from mcptray.model import Entry
from mcptray.system.commands import program_name
from mcptray.system.launchers import module_of

_NO_FOLDER = tr_noop("The folder that the server is to start in does not exist")


def tilde(evidence: Evidence) -> Iterator[Finding]:
    tildes = evidence.folders.tildes
    values = [value for value in values_of(evidence.entry) if value.text in tildes]
    if not values:
        return
    entry = with_values(evidence.entry, lambda value: tildes.get(value.text, value.text))
    yield Finding(
        FindingId.TILDE,
        tr("{client} does not expand ~ in a path", client=evidence.client.title),
        "\n".join(map(str, values)),
        tr("Only a shell turns ~ into your home folder. Write the full path."),
        (evidence.edit(tr("Write the full path"), entry),),
        proof="needed",
        symptom=split_option(values[0].text)[1],
    )


def missing_start_folder(evidence: Evidence) -> Iterator[Finding]:
    """Clients report this exactly as they do a missing command."""
    if not evidence.command.cwd_exists:
        without = evidence.edit(tr("Leave the folder out"), replace(evidence.entry, cwd=None), automatic=False)
        yield Finding(
            FindingId.WORKING_DIRECTORY,
            tr(_NO_FOLDER),
            tr("There is no folder {path}.", path=evidence.launch.cwd),
            tr("Correct cwd, or create that folder."),
            (_ask_for_folder(evidence), without),
            proof="none",
        )


def folder_in_command(evidence: Evidence) -> Iterator[Finding]:
    if evidence.run.ending != "exited":
        return
    remedy = tr("Correct the folder that the command changes to.")
    if found := evidence.said(Signature.FAILED_CD):
        yield Finding(FindingId.WORKING_DIRECTORY, tr(_NO_FOLDER), stderr.shorten(found.string), remedy)
    elif folder := evidence.folders.missing_option_folder:
        entry, seen = evidence.entry, tr("There is no folder {path}.", path=folder)
        chosen = replace(entry, args=tuple(arg.replace(folder, answer("folder")) for arg in entry.args))
        fix = evidence.edit(tr("Choose the folder"), chosen, _folder_question())
        yield Finding(FindingId.WORKING_DIRECTORY, tr(_NO_FOLDER), seen, remedy, (fix,))


def required_env_file(evidence: Evidence) -> Iterator[Finding]:
    if evidence.behaviour.needs_env_file:
        yield from unreadable_env_file(evidence)


def unreadable_env_file(evidence: Evidence) -> Iterator[Finding]:
    if path := evidence.launch.unreadable_env_file:
        field = evidence.client.features["env_file"]
        entry = replace(evidence.entry, extra={**evidence.entry.extra, field: answer("file")})
        yield Finding(
            FindingId.MISSING_ENV,
            tr("The file with the server's variables cannot be read"),
            f"{field} → {path}",
            tr("Create that file, or correct its path."),
            (evidence.edit(tr("Choose the file"), entry, Field("file", field, "file", required=True)),),
            at=Stage.COMMAND,
        )


def relative_paths(evidence: Evidence) -> Iterator[Finding]:
    facts = evidence.folders
    said = "\n".join(complaining_lines(evidence.complaints))
    named = [path for path in facts.missing if (Path(path).name or path) in said or path == evidence.launch.command]
    if not facts.missing:
        return
    fixes = [fix for folder, found in facts.candidates.items() if found for fix in _fixes_for(evidence, folder, found)]
    yield Finding(
        FindingId.WORKING_DIRECTORY,
        tr("The relative path {path} leads nowhere from where the server starts", path=(named or facts.missing)[0]),
        _evidence(evidence, evidence.key_line),
        tr("Write the full path, or start the server in its own folder."),
        (*fixes, _ask_for_folder(evidence)),
        proof="optional" if named else "needed",
        symptom=evidence.key_line if named else "",
    )


def wrong_start_folder(evidence: Evidence) -> Iterator[Finding]:
    """Nothing in the entry is relative, but the server itself reads or writes where it starts."""
    if evidence.run.ending == "timeout" or evidence.run.spawn_error:
        return
    trouble = evidence.failed_with(Signature.FILE_TROUBLE)
    is_plain = bool(trouble and evidence.starts_at_root and Signature.RELATIVE_NAME.search(trouble.string))
    is_plain &= not evidence.failed_launcher or "pyproject" in evidence.failure.text
    fixes = [fix for folder in evidence.folders.candidates for fix in _fixes_for(evidence, folder, ())]
    yield Finding(
        FindingId.WORKING_DIRECTORY,
        tr("The server does not work in the folder where {client} starts it", client=evidence.client.title),
        _evidence(evidence, stderr.explanation(evidence.complaints)),
        tr("It uses files in its current folder. Start it in its own."),
        (*fixes, _ask_for_folder(evidence)),
        proof="optional" if is_plain else "needed",
        symptom=trouble.string if trouble and is_plain else "",
    )


def _evidence(evidence: Evidence, said: str) -> str:
    client = evidence.client
    lines = [said, tr("{client} starts it in {folder}.", client=client.title, folder=evidence.launch.cwd)]
    if evidence.entry.cwd and not client.dialect.honours_cwd:
        lines.append(tr("{client} ignores cwd.", client=client.title))
    return "\n".join(filter(None, lines))


def _fixes_for(evidence: Evidence, folder: Path, found: tuple[str, ...]) -> Iterator[Fix]:
    entry, module = evidence.entry, module_of(evidence.entry.args)
    if program_name(entry.command) == "uv" and "--directory" not in entry.args:
        yield evidence.edit(tr("Tell uv the folder"), replace(entry, args=("--directory", str(folder), *entry.args)))
    if module in found:
        entry = evidence.with_python_path(folder)
    if found:
        yield evidence.edit(tr("Write the full path"), _anchored(entry, folder, set(found) - {module}))
    if str(folder) != evidence.wrapping.folder:
        yield evidence.started_in(tr("Start it in {folder}", folder=folder), folder)


def _anchored(entry: Entry, folder: Path, paths: set[str]) -> Entry:
    def anchor(value: Value) -> str:
        option, path = split_option(value.text)
        return f"{option}{folder / path}" if path in paths and value.part != "cwd" else value.text

    return with_values(entry, anchor)


def _ask_for_folder(evidence: Evidence) -> Fix:
    return evidence.started_in(tr("Choose the folder"), answer("folder"), _folder_question())


def _folder_question() -> Field:
    return Field("folder", tr("The server's folder"), "folder", required=True)

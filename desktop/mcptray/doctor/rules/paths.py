"""Paths that mean something else to a client than they do in a shell."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence, Suspect
from mcptray.doctor.findings import Finding, Fix, Stage, answer
from mcptray.doctor.values import Value, split_option, values_of, with_env, with_values
from mcptray.model import Entry
from mcptray.system.commands import program_name
from mcptray.system.launchers import module_of

_FILE_TROUBLE = re.compile(
    r"(?i)EROFS|EACCES|ENOENT|read-only file system|permission denied|no such file|unable to open database"
    r"|no `?pyproject.toml|access is denied|failed to spawn"
)
_FAILED_CD = re.compile(r"\bcd:(?:\d+:)? (?:can't cd to|no such file|.*: No such file)")
_RELATIVE_NAME = re.compile(
    r"""['"`](?![/\\]|[A-Za-z]:)[^'"`]+['"`]|(?:mkdir|open) '/[^/']+'|unable to open|pyproject"""
)


def tilde(evidence: Evidence) -> Iterator[Suspect]:
    tildes = evidence.folders.tildes
    values = [value for value in values_of(evidence.entry) if value.text in tildes]
    if not values:
        return
    entry = with_values(evidence.entry, lambda value: tildes.get(value.text, value.text))
    finding = Finding(
        "tilde",
        "error",
        Stage.COMMAND,
        tr("{client} does not expand ~ in a path", client=evidence.client.title),
        "\n".join(map(str, values)),
        tr("Only a shell turns ~ into your home folder. Write the full path."),
        (evidence.edit(tr("Write the full path"), entry),),
    )
    yield Suspect(finding, "needed", split_option(values[0].text)[1])


def missing_start_folder(evidence: Evidence) -> Iterator[Suspect]:
    """Clients report this exactly as they do a missing command."""
    if not evidence.command.cwd_exists:
        without = evidence.edit(tr("Leave the folder out"), replace(evidence.entry, cwd=None), automatic=False)
        yield Suspect(
            Finding(
                "working-directory",
                "error",
                Stage.COMMAND,
                _no_folder_title(),
                tr("There is no folder {path}.", path=evidence.launch.cwd),
                tr("Correct cwd, or create that folder."),
                (_ask_for_folder(evidence), without),
            ),
            "none",
        )


def folder_in_command(evidence: Evidence) -> Iterator[Suspect]:
    if evidence.run.ending != "exited":
        return
    folder, entry = evidence.folders.missing_option_folder, evidence.entry
    title, remedy = _no_folder_title(), tr("Correct the folder that the command changes to.")
    if folder:
        chosen = replace(entry, args=tuple(arg.replace(folder, answer("folder")) for arg in entry.args))
        fix = evidence.edit(tr("Choose the folder"), chosen, _folder_question())
        seen = tr("There is no folder {path}.", path=folder)
        yield Suspect(Finding("working-directory", "error", Stage.COMMAND, title, seen, remedy, (fix,)))
    elif found := stderr.find(evidence.complaints, _FAILED_CD):
        yield Suspect(Finding("working-directory", "error", Stage.COMMAND, title, found.string, remedy))


def _no_folder_title() -> str:
    return tr("The folder that the server is to start in does not exist")


def required_env_file(evidence: Evidence) -> Iterator[Suspect]:
    if evidence.behaviour.needs_env_file:
        yield from unreadable_env_file(evidence)


def unreadable_env_file(evidence: Evidence) -> Iterator[Suspect]:
    if path := evidence.launch.unreadable_env_file:
        field = evidence.client.features["env_file"]
        entry = replace(evidence.entry, extra={**evidence.entry.extra, field: answer("file")})
        yield Suspect(
            Finding(
                "missing-env",
                "error",
                Stage.COMMAND,
                tr("The file with the server's variables cannot be read"),
                f"{field} → {path}",
                tr("Create that file, or correct its path."),
                (evidence.edit(tr("Choose the file"), entry, Field("file", field, "file", required=True)),),
            )
        )


def relative_paths(evidence: Evidence) -> Iterator[Suspect]:
    facts = evidence.folders
    named = [
        path for path in facts.missing if Path(path).name in evidence.complaints or path == evidence.launch.command
    ]
    if not facts.missing:
        return
    fixes = [fix for folder, found in facts.candidates.items() if found for fix in _fixes_for(evidence, folder, found)]
    finding = Finding(
        "working-directory",
        "error",
        Stage.COMMAND,
        tr("The relative path {path} leads nowhere from where the server starts", path=(named or facts.missing)[0]),
        _evidence(evidence, stderr.key_line(evidence.complaints)),
        tr("Write the full path, or start the server in its own folder."),
        (*fixes, _ask_for_folder(evidence)),
    )
    yield Suspect(finding, "optional" if named else "needed", stderr.key_line(evidence.complaints) if named else "")


def wrong_start_folder(evidence: Evidence) -> Iterator[Suspect]:
    """Nothing in the entry is relative, but the server itself reads or writes where it starts."""
    if evidence.run.ending == "timeout" or evidence.run.spawn_error:
        return
    trouble = stderr.find(evidence.complaints, _FILE_TROUBLE)
    at_root = str(evidence.launch.cwd) == evidence.launch.cwd.anchor or evidence.launch.cwd.name.lower() == "system32"
    is_plain = bool(trouble and at_root and _RELATIVE_NAME.search(trouble.string))
    fixes = [fix for folder in evidence.folders.candidates for fix in _fixes_for(evidence, folder, ())]
    finding = Finding(
        "working-directory",
        "error",
        Stage.COMMAND,
        tr("The server does not work in the folder where {client} starts it", client=evidence.client.title),
        _evidence(evidence, stderr.explanation(evidence.complaints)),
        tr("It uses files in its current folder. Start it in its own."),
        (*fixes, _ask_for_folder(evidence)),
    )
    yield Suspect(finding, "optional" if is_plain else "needed", trouble.string if trouble and is_plain else "")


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
        path = evidence.host.path_separator.join(filter(None, [str(folder), entry.env.get("PYTHONPATH")]))
        entry = with_env(entry, PYTHONPATH=path)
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

"""Reads the error with which a server fails, and relates what it names to the entry."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PureWindowsPath

from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.common.regexes import regex
from mcptray.doctor import stderr
from mcptray.doctor.causes import Cause
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.failure import complaining_lines
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix, answer
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.signatures import Signature
from mcptray.doctor.stdio.rules.launchers import run_options
from mcptray.doctor.stdio.rules.runtimes import without_option
from mcptray.doctor.stdio.rules.variables import is_secret
from mcptray.doctor.values import Value, split_option, values_of, with_env, with_values
from mcptray.probe.run import Reach
from mcptray.system.processes import Exit

_OF_THE_LOADER = (Cause.OLD_SYSTEM_LIBRARY, Cause.OTHER_PLATFORM, Cause.NO_SYSTEM_LIBRARY)
_LOOPBACK = regex(r"\blocalhost\b|\b127\.0\.0\.1\b|::1\b")
# Windows ends a program that it cannot load with one of these, and prints nothing.
_LOADER_CODES = {
    0xC0000135: Cause.NO_SYSTEM_LIBRARY,
    0xC0000139: Cause.OLD_SYSTEM_LIBRARY,
    0xC000007B: Cause.OTHER_PLATFORM,
    0xC000001D: Cause.OTHER_PLATFORM,
    -4: Cause.OTHER_PLATFORM,  # SIGILL
}
# SIGSEGV, SIGABRT and SIGBUS, and Windows' access violation and fail-fast.
_NATIVE_CRASHES = (-11, -6, -7, 139, 134, 135, 0xC0000005, 0xC0000409)
_KILLED = (-9, 137)


def unloadable(evidence: Evidence) -> Iterator[Finding]:
    """The system's loader refuses the server, or a library of it."""
    run = evidence.run
    if evidence.cause in _OF_THE_LOADER and run.ending == "exited":
        yield _of_cause(evidence, evidence.cause)
    elif cause := _LOADER_CODES.get(run.exit_code or 0):
        yield Finding(cause.fault, tr(cause.title), str(Exit(run.exit_code or 0)), tr(cause.remedy), proof="none")
    elif b"\0" in evidence.command.head and Cause.OTHER_PLATFORM.search(str(run.spawn_error)):
        cause = Cause.OTHER_PLATFORM
        yield Finding(cause.fault, tr(cause.title), str(run.spawn_error), tr(cause.remedy), proof="none")


def known_cause(evidence: Evidence) -> Iterator[Finding]:
    """A server that lists no tools, or hangs, may have logged an error that it survived; so there it must be last."""
    run, cause = evidence.run, evidence.cause
    if cause is None or (run.ending != "exited" and not run.refusal and not evidence.ends_in_error):
        return
    finding = _of_cause(evidence, cause)
    if cause is Cause.REFUSED and _is_in_container(evidence) and _LOOPBACK.search(evidence.failure.text):
        finding = replace(
            finding,
            title=evidence.titled(tr("The server is in a container, where localhost is not this computer")),
            remedy=tr("Use host.docker.internal. On Linux, also add --add-host=host.docker.internal:host-gateway."),
            fixes=tuple(_to_the_host(evidence)),
        )
    elif cause is Cause.CERTIFICATE:
        finding = replace(finding, fixes=tuple(trusting(evidence)))
    elif cause is Cause.CREDENTIALS:
        keys = [value for value in values_of(evidence.entry) if value.part == "env" and _is_key(value)]
        finding = replace(finding, fixes=tuple(_asking_for(evidence, value) for value in keys[:3]))
    yield finding


def _of_cause(evidence: Evidence, cause: Cause) -> Finding:
    lines = [stderr.explanation(evidence.complaints), *map(str, _named_values(evidence))]
    stage = Stage.LIST if evidence.run.reach >= Reach.SHOOK_HANDS else Stage.START
    return Finding(cause.fault, evidence.titled(tr(cause.title)), "\n".join(lines), tr(cause.remedy), at=stage)


def trusting(evidence: Evidence) -> Iterator[Fix]:
    """Each has it trust what the system or the user does. None switches the check off."""
    entry, said = evidence.entry, evidence.failure.text
    is_node = bool(re.search(r"npm |_CERT_|_SIGNATURE|ISSUER_CERT|^Error: ", evidence.complaints, re.MULTILINE))
    if is_node or "peer certificate" in said:
        switch = "NODE_USE_SYSTEM_CA" if is_node else "UV_NATIVE_TLS"
        yield evidence.edit(tr("Use the system's certificates"), with_env(entry, **{switch: 1}))
    name = "NODE_EXTRA_CA_CERTS" if is_node else "REQUESTS_CA_BUNDLE" if "requests." in said else "SSL_CERT_FILE"
    question = Field("file", name, "file", required=True)
    yield evidence.edit(tr("Choose the authority's certificate"), with_env(entry, **{name: answer("file")}), question)


def _is_in_container(evidence: Evidence) -> bool:
    return bool(run_options(evidence.entry)) and not re.search(r"--net(?:work)?[= ]host", " ".join(evidence.entry.args))


def _to_the_host(evidence: Evidence) -> Iterator[Fix]:
    entry = with_values(
        evidence.entry, lambda value: re.sub(r"localhost|127\.0\.0\.1", "host.docker.internal", value.text)
    )
    if entry != evidence.entry:
        yield evidence.edit(tr("Use {path}", path="host.docker.internal"), entry, automatic=False)


def missing_path(evidence: Evidence) -> Iterator[Finding]:
    """The entry names a path that is not there, and the server complains of that very path."""
    if evidence.cause not in (None, Cause.NO_FILE):
        return
    # A warning about a path counts only if the error after it is about paths too.
    is_about_paths = re.search(r"(?i)director|folder|path|file\b|目录|路径|文件", evidence.failure.headline)
    lines = complaining_lines(evidence.complaints) if is_about_paths else evidence.failure.lines
    said = "\n".join(lines).replace("\\\\", "\\") if evidence.failure.is_error else ""
    for value in values_of(evidence.entry):
        option, path = split_option(value.text)
        if path in evidence.folders.absent and _has_word(said, path):
            is_inside = run_options(evidence.entry) is not None
            question = Field("path", value.place, "file" if PureWindowsPath(path).suffix else "folder", required=True)
            yield Finding(
                FindingId.MISSING_PATH,
                tr("The path {path} in the entry does not exist", path=path),
                "\n".join([stderr.explanation(evidence.complaints), str(value)]),
                _about_mounts() if is_inside else tr("Correct that path, or create what it names."),
                () if is_inside else (_replacing(evidence, tr("Choose the path"), value, question, option),),
            )
            return
    if evidence.cause is Cause.NO_FILE and run_options(evidence.entry):
        for value in _named_values(evidence)[:1]:
            title = tr("The container cannot see the path {path}", path=split_option(value.text)[1])
            yield Finding(FindingId.MISSING_PATH, title, f"{evidence.key_line}\n{value}", _about_mounts())


def _about_mounts() -> str:
    return tr("A container sees only what -v mounts. Mount the folder, and name it by its path inside the container.")


def refused_value(evidence: Evidence) -> Iterator[Finding]:
    """The error calls something invalid, and names a value of the entry or its variable."""
    if evidence.run.ending == "timeout" or not evidence.failed_with(Signature.INVALID_VALUE):
        return
    if evidence.cause or stderr.is_fault_of_code(evidence.complaints):
        return
    for value in _named_values(evidence, keys_too=True)[:1]:
        is_variable = value.part == "env"
        yield Finding(
            FindingId.WRONG_VALUE if is_variable else FindingId.WRONG_ARGUMENTS,
            evidence.titled(
                tr("The server refuses the value of {name}", name=value.key if is_variable else value.place)
            ),
            "\n".join([stderr.explanation(evidence.complaints), "" if _is_key(value) else str(value)]),
            tr("Correct it. The server's documentation says what it takes."),
            (_asking_for(evidence, value),),
        )


def _named_values(evidence: Evidence, *, keys_too: bool = False) -> list[Value]:
    """The server's own arguments and variables that the error quotes."""
    said = evidence.failure.text.replace("\\\\", "\\")
    values = [
        value
        for value in values_of(evidence.entry)
        if value.part == "env" or (isinstance(value.key, int) and value.key >= evidence.server_args_start)
    ]
    by_key = [value for value in values if keys_too and value.part == "env" and _has_word(said, str(value.key))]
    # A plain word, such as `true` or `server`, counts only in quotes.
    quoted = [
        value
        for value in values
        if (text := split_option(value.text)[1]) and not text.startswith("-") and not _is_key(value)
        if (re.search(f"['\"`]{re.escape(text)}['\"`]", said) if text.isalnum() else _has_word(said, text))
    ]
    return [*by_key, *quoted]


def _has_word(text: str, word: str) -> bool:
    return re.search(rf"(?a)(?<![\w/\\.-]){re.escape(word)}(?![\w-])", text) is not None


def _is_key(value: Value) -> bool:
    return value.part == "env" and is_secret(str(value.key), value.text)


def _asking_for(evidence: Evidence, value: Value) -> Fix:
    name = str(value.key) if value.part == "env" else value.place
    question = Field(name, name, "secret" if _is_key(value) else "text", required=True)
    option = split_option(value.text)[0] if value.part == "args" else ""
    return _replacing(evidence, tr("Enter {name} again", name=name), value, question, option)


def _replacing(evidence: Evidence, summary: str, old: Value, question: Field, option: str) -> Fix:
    entry = with_values(evidence.entry, lambda value: option + answer(question.key) if value == old else value.text)
    return evidence.edit(summary, entry, question)


def missing_package(evidence: Evidence) -> Iterator[Finding]:
    if found := evidence.failed_with(Signature.NO_NODE_PACKAGE):
        remedy = tr("Run `npm install` in the server's folder.")
    elif found := evidence.failed_with(Signature.NO_JAVA_CLASS):
        remedy = tr("Use the jar that includes its dependencies, or put them on the class path.")
    else:
        return
    title = tr("The server needs {name}, which is not installed", name=found[1])
    yield Finding(FindingId.MISSING_DEPENDENCY, title, stderr.explanation(evidence.complaints), remedy)


def ended_by_system(evidence: Evidence) -> Iterator[Finding]:
    """A launcher or a shell passes a signal on as 128 and its number."""
    run = evidence.run
    if run.exit_code not in (*_NATIVE_CRASHES, *_KILLED) or evidence.failure.is_error:
        return
    seen = "\n".join([stderr.last_lines(evidence.complaints, 3) or tr("It printed nothing."), str(Exit(run.exit_code))])
    if run.exit_code in _KILLED:
        title = tr("The server is killed as it starts")
        remedy = tr("It may have run out of memory. macOS also does this to a program that is unsigned or quarantined.")
    else:
        title = tr("The server crashes in native code")
        remedy = tr("A compiled part of it probably does not fit this Python, Node or system. Try another version.")
    unpinned = without_option(evidence.entry, "--python")
    if unpinned != evidence.entry and run.exit_code in _NATIVE_CRASHES:
        yield Finding(
            FindingId.WRONG_PYTHON,
            tr("The server crashes in native code on the Python that the entry names"),
            seen,
            tr("It works on the Python that uv chooses by itself."),
            (evidence.edit(tr("Let uv choose a Python that fits"), unpinned),),
            proof="needed",
        )
    yield Finding(FindingId.CRASH, title, seen, remedy)

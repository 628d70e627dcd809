"""Servers that npx or uvx downloads, and `docker run` with flags that keep a client from the server's stdio."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import ClearCache, Fix, answer
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.signatures import Signature
from mcptray.model import Entry
from mcptray.system.commands import program_name
from mcptray.system.launchers import is_package_launcher, package_index, parse_call

_RUN_LINE = re.compile(r"""(?m)^[^#\n]*\b(docker|podman)['"]? +(run .*)""")
_LETTERS = {"--interactive": "i", "--tty": "t", "--detach": "d"}


def unknown_package(evidence: Evidence) -> Iterator[Finding]:
    words = [evidence.launch.command, *evidence.launch.args]
    # uv wraps its messages, so a sign can span two lines.
    lines = [line for line in stderr.lines_of(evidence.complaints) if Signature.NO_SUCH_PACKAGE.search(line)]
    if not lines and (
        wrapped := re.search(
            r"Because .{1,200} was not found in the package registry", " ".join(evidence.complaints.split())
        )
    ):
        lines = [wrapped[0]]
    if lines and (is_package_launcher(words) or "npm " in lines[0]):
        entry, index, fixes = evidence.entry, package_index(words), []
        if index is not None:
            args = (*entry.args[: index - 1], answer("package"), *entry.args[index:])
            question = Field("package", tr("The package's name"), required=True)
            fixes.append(evidence.edit(tr("Enter the name"), replace(entry, args=args), question))
        yield Finding(
            FindingId.PACKAGE_NOT_FOUND,
            tr("The registry has no such package"),
            "\n".join(map(stderr.shorten, lines[:3])),
            tr("Copy the name from the server's own documentation. A guessed name could run a stranger's code."),
            tuple(fixes),
            proof="none",
        )


def other_program_name(evidence: Evidence) -> Iterator[Finding]:
    """uvx runs the program that is named like the package, and says which there is when it has none such."""
    entry, hint = evidence.entry, evidence.said(Signature.OTHER_PROGRAM)
    if hint and (index := package_index(entry.argv)) and "--from" not in entry.args:
        args = (*entry.args[: index - 1], "--from", entry.args[index - 1], hint[1], *entry.args[index:])
        yield Finding(
            FindingId.COMMAND_MISSING,
            tr("The package's program has another name than the package"),
            stderr.last_lines(evidence.complaints, 4),
            tr("Name the package with --from, and then its program."),
            (evidence.edit(tr("Run {path}", path=hint[1]), replace(entry, args=args)),),
            at=Stage.START,
            symptom=hint.string,
        )


def damaged_cache(evidence: Evidence) -> Iterator[Finding]:
    if folder := evidence.experiments.damaged_cache:
        yield Finding(
            FindingId.NPX_CACHE,
            tr("npx's copy of the package is damaged"),
            "\n".join([evidence.key_line, tr("With an empty cache, the same command works.")]),
            tr("Delete {folder} and let npx download the package again.", folder=folder),
            (Fix(tr("Download it again"), ClearCache(folder), automatic=False),),
            proof="none",
        )


def broken_release(evidence: Evidence) -> Iterator[Finding]:
    words, run = [evidence.launch.command, *evidence.launch.args], evidence.run
    index = package_index(words)
    if run.listed and run.listed.failure and "tools" in run.capabilities:
        error = run.listed.failure.get("error")
        if not isinstance(error, dict) or error.get("code") == -32601:
            return
        stage, title = Stage.LIST, tr("The server fails when it is asked for its tools")
        seen = f"tools/list → {error.get('code')} {stderr.shorten(str(error.get('message')))}"
    elif index is not None and evidence.said(Signature.BROKEN_IMPORT):
        stage, title = Stage.START, tr("This release of the package, or of one that it depends on, is broken")
        seen = stderr.explanation(evidence.complaints)
    else:
        return
    fixes = []
    if index is not None:
        if version := evidence.view.working_version:
            fixes.append(
                evidence.edit(tr("Go back to version {version}", version=version), _pinned(evidence, index, version))
            )
        question = Field("version", tr("A version that worked"), required=True)
        fixes.append(evidence.edit(tr("Choose a version"), _pinned(evidence, index, answer("version")), question))
    remedy = tr("If an earlier release worked, go back to it, and tell the server's author.")
    yield Finding(FindingId.DEPENDENCY_DRIFT, title, seen, remedy, tuple(fixes), at=stage)


def _pinned(evidence: Evidence, index: int, version: str) -> Entry:
    args = list(evidence.entry.args)
    args[index - 1] = re.sub(r"(?<=.)(?:@|[=<>~]=).*", "", args[index - 1]) + f"@{version}"
    return replace(evidence.entry, args=tuple(args))


def run_options(entry: Entry) -> tuple[int, list[range]] | None:
    """Where the options of `docker run` or `docker exec` begin in args, and the arguments that each one covers."""
    call = parse_call(entry.argv)
    if call is None or call.launcher.source not in ("oci", "container"):
        return None
    own = (option for option in call.options if option.start >= call.options_start)
    return call.options_start - 1, [range(option.start - 1, option.stop - 1) for option in own]


def stdio_flags(evidence: Evidence) -> Iterator[Finding]:
    """Seen without a launch, since a detached container would be left running."""
    entry = evidence.entry
    if finding := _wrong_flags(entry, evidence.launch.command_line):
        fix = evidence.edit(tr("Correct the flags"), _with_right_flags(entry))
        yield replace(finding, fixes=(fix,), proof="none")


def flags_in_wrapper(evidence: Evidence) -> Iterator[Finding]:
    if evidence.run.ending != "exited" or (evidence.run.exit_code and "tty" not in evidence.complaints.lower()):
        return
    code = "\n".join([evidence.folders.source, *evidence.entry.args]).replace("\\\n", " ")
    for program, args in _RUN_LINE.findall(code)[-1:]:
        if finding := _wrong_flags(Entry("", program, tuple(args.split())), stderr.shorten(f"{program} {args}")):
            yield replace(finding, proof="none")


def _wrong_flags(entry: Entry, seen: str) -> Finding | None:
    if not (found := run_options(entry)):
        return None
    letters = "".join(_letters(entry.args[option.start]) for option in found[1])
    if "d" in letters:
        title = tr("The container is started in the background, with -d")
    elif "t" in letters and not (program_name(entry.command) == "podman" and "i" in letters):
        title = tr("The container asks for a terminal, with -t")
    elif "i" not in letters:
        title = tr("The container is started without -i")
    else:
        return None
    remedy = tr("A client talks to the container through stdin and stdout. That needs -i, and neither -t nor -d.")
    return Finding(FindingId.DOCKER_FLAGS, title, seen, remedy)


def _with_right_flags(entry: Entry) -> Entry:
    start, options = run_options(entry) or (0, [])
    flags = {option.start for option in options}
    args = [kept for index, arg in enumerate(entry.args) for kept in (_attached(arg) if index in flags else [arg])]
    if not any("i" in _letters(entry.args[index]) for index in flags):
        args.insert(start, "-i")
    return replace(entry, args=tuple(args))


def without_container_name(entry: Entry) -> Entry:
    _, options = run_options(entry) or (0, [])
    named = {index for option in options if entry.args[option.start].partition("=")[0] == "--name" for index in option}
    return replace(entry, args=tuple(arg for index, arg in enumerate(entry.args) if index not in named))


def passing_variable(entry: Entry, name: str) -> Entry:
    """A container gets only the variables that are named with -e."""
    if (found := run_options(entry)) is None or name in entry.args:
        return entry
    return replace(entry, args=(*entry.args[: found[0]], "-e", name, *entry.args[found[0] :]))


def _letters(flag: str) -> str:
    short = re.match(r"-([ditPq]+)", flag)
    return short[1] if short else _LETTERS.get(flag.removesuffix("=true"), "")


def _attached(flag: str) -> Sequence[str]:
    """The flag without what asks for a terminal or for the background."""
    if flag.startswith("--"):
        return [] if _letters(flag) in ("t", "d") or flag == "--interactive=false" else [flag]
    letters = _letters(flag)
    kept = re.sub("[td]", "", letters) + flag[1 + len(letters) :]
    return [f"-{kept}"] if kept else []

"""Servers that npx or uvx downloads, and `docker run` with flags that keep a client from the server's stdio."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.common.regexes import regex
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import ClearCache, Fix, answer
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.signatures import Signature
from mcptray.model import Entry
from mcptray.system.commands import program_name
from mcptray.system.launchers import package_index, parse_call

_RUN_LINE = regex(r"""(?m)^[^#\n]*\b(docker|podman)['"]? +(run .*)""")
_LETTERS = {"--interactive": "i", "--tty": "t", "--detach": "d"}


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
        is_of_npx = folder.parent.name == "_npx"
        yield Finding(
            FindingId.NPX_CACHE,
            tr("{launcher}'s copy of the package is damaged", launcher="npx" if is_of_npx else "uv"),
            "\n".join([evidence.key_line, tr("With an empty cache, the same command works.")]),
            tr("Delete {folder} and let npx download the package again.", folder=folder)
            if is_of_npx
            else tr("Quit the client, and run `uv cache clean`."),
            (Fix(tr("Download it again"), ClearCache(folder), automatic=False),) if is_of_npx else (),
            proof="none",
        )


def broken_release(evidence: Evidence) -> Iterator[Finding]:
    """A package fails in its own environment. Only a fresh copy that fails alike rules out a damaged download."""
    said, fresh = evidence.complaints, evidence.experiments.fresh_copy
    index, stage, seen = package_index(evidence.launch.argv), Stage.START, stderr.explanation(said)
    remedy = tr("If an earlier release worked, go back to it, and tell the server's author.")
    if evidence.run.listed and isinstance(error := (evidence.run.listed.failure or {}).get("error"), dict):
        if not evidence.failed_with(Signature.CODE_ERROR):
            return
        stage, title = Stage.LIST, tr("The server fails when it is asked for its tools")
        seen = f"tools/list → {error.get('code')} {stderr.shorten(str(error.get('message')))}"
    elif stderr.is_in_library(said) and evidence.failed_with(Signature.UNFIT_INTERFACE):
        title = tr("The installed packages probably do not fit each other")
        remedy = tr(
            "A new release of a dependency is the usual reason. Update the server, or hold that dependency back."
        )
    elif not Signature.BROKEN_IMPORT.search(evidence.key_line) or (index is None and not stderr.is_in_library(said)):
        return
    elif fresh and stderr.is_same_kind(said, fresh.complaints):
        title = tr("This release of the package, or of one that it depends on, is broken")
    elif fresh:
        title = tr("The downloaded package is incomplete")
        seen += "\n" + tr("A fresh copy could not be tried: {error}", error=stderr.key_line(fresh.complaints))
        remedy = tr("The download may have been cut short, or the release may be broken. Download it again to tell.")
    else:
        title = tr("The installed package cannot import what it needs from its own environment")
        remedy = tr("A dependency is probably undeclared, or has changed. Install it again, or go back a release.")
    fixes = []
    if index is not None:
        if version := evidence.view.working_version:
            fixes.append(
                evidence.edit(tr("Go back to version {version}", version=version), _pinned(evidence, index, version))
            )
        question = Field("version", tr("A version that worked"), required=True)
        fixes.append(evidence.edit(tr("Choose a version"), _pinned(evidence, index, answer("version")), question))
    yield Finding(FindingId.DEPENDENCY_DRIFT, evidence.titled(title), seen, remedy, tuple(fixes), at=stage)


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

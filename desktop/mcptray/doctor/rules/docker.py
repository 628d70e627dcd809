"""`docker run` with flags that keep a client from the server's stdio."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence, Suspect
from mcptray.doctor.findings import Finding, Stage
from mcptray.model import Entry
from mcptray.system.commands import program_name
from mcptray.system.launchers import parse_call

_RUN_LINE = re.compile(r"""(?m)^[^#\n]*\b(docker|podman)['"]? +(run .*)""")
_LETTERS = {"--interactive": "i", "--tty": "t", "--detach": "d"}


def run_options(entry: Entry) -> tuple[int, list[range]] | None:
    """Where the options of `docker run` or `docker exec` begin in args, and the arguments that each one covers."""
    call = parse_call([entry.command, *entry.args])
    if call is None or call.launcher.source not in ("oci", "container"):
        return None
    own = (option for option in call.options if option.start >= call.options_start)
    return call.options_start - 1, [range(option.start - 1, option.stop - 1) for option in own]


def stdio_flags(evidence: Evidence) -> Iterator[Suspect]:
    """Seen without a launch, since a detached container would be left running."""
    entry = evidence.entry
    if finding := _wrong_flags(entry, evidence.launch.command_line):
        fix = evidence.edit(tr("Correct the flags"), _with_right_flags(entry))
        yield Suspect(replace(finding, fixes=(fix,)), "none")


def flags_in_wrapper(evidence: Evidence) -> Iterator[Suspect]:
    if evidence.run.ending != "exited" or (evidence.run.exit_code and "tty" not in evidence.complaints.lower()):
        return
    code = "\n".join([evidence.folders.source, *evidence.entry.args]).replace("\\\n", " ")
    for program, args in _RUN_LINE.findall(code)[-1:]:
        if finding := _wrong_flags(Entry("", program, tuple(args.split())), stderr.shorten(f"{program} {args}")):
            yield Suspect(finding, "none")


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
    return Finding("docker-flags", "error", Stage.COMMAND, title, seen, remedy)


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

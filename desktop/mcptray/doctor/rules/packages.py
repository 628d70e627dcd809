"""Servers that a launcher such as npx or uvx downloads."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence, Suspect
from mcptray.doctor.findings import ClearCache, Finding, Fix, Stage, answer
from mcptray.model import Entry
from mcptray.system.launchers import is_package_launcher, package_index

_NOT_FOUND = re.compile(
    r"(?i)\bE404\b|404 not found|404 +'.*is not in|is not in (?:this|the npm) registry|ERR_PNPM_FETCH_404| - 404$"
    r"|not found in the\s+(?:package registry|provided package|cache)|no matching (?:distribution|version) found"
    r"|pull access denied|manifest unknown|repository does not exist"
)
_BROKEN_IMPORT = re.compile(
    r"Cannot find (?:module|package)|ERR_MODULE_NOT_FOUND|ERR_PACKAGE_PATH_NOT_EXPORTED|ERR_REQUIRE_ESM"
    r"|does not provide an export|ImportError|ModuleNotFoundError|AttributeError: module|unexpected keyword argument"
)


def unknown_package(evidence: Evidence) -> Iterator[Suspect]:
    words = [evidence.launch.command, *evidence.launch.args]
    # uv wraps its messages, so a sign can span two lines.
    lines = [line for line in stderr.lines_of(evidence.complaints) if _NOT_FOUND.search(line)]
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
        finding = Finding(
            "package-not-found",
            "error",
            Stage.START,
            tr("The registry has no such package"),
            "\n".join(map(stderr.shorten, lines[:3])),
            tr("Copy the name from the server's own documentation. A guessed name could run a stranger's code."),
            tuple(fixes),
        )
        yield Suspect(finding, "none")


def other_program_name(evidence: Evidence) -> Iterator[Suspect]:
    """uvx runs the program that is named like the package, and says which there is when it has none such."""
    entry, hint = evidence.entry, stderr.find(evidence.complaints, r"Use `uvx --from \S+ ([\w.-]+)` instead")
    if hint and (index := package_index([entry.command, *entry.args])) and "--from" not in entry.args:
        args = (*entry.args[: index - 1], "--from", entry.args[index - 1], hint[1], *entry.args[index:])
        finding = Finding(
            "command-missing",
            "error",
            Stage.START,
            tr("The package's program has another name than the package"),
            stderr.last_lines(evidence.complaints, 4),
            tr("Name the package with --from, and then its program."),
            (evidence.edit(tr("Run {path}", path=hint[1]), replace(entry, args=args)),),
        )
        yield Suspect(finding, symptom=hint.string)


def damaged_cache(evidence: Evidence) -> Iterator[Suspect]:
    if folder := evidence.experiments.damaged_cache:
        finding = Finding(
            "npx-cache",
            "error",
            Stage.START,
            tr("npx's copy of the package is damaged"),
            "\n".join([stderr.key_line(evidence.complaints), tr("With an empty cache, the same command works.")]),
            tr("Delete {folder} and let npx download the package again.", folder=folder),
            (Fix(tr("Download it again"), ClearCache(folder), automatic=False),),
        )
        yield Suspect(finding, "none")


def broken_release(evidence: Evidence) -> Iterator[Suspect]:
    words, run = [evidence.launch.command, *evidence.launch.args], evidence.run
    index = package_index(words)
    if run.listed and run.listed.failure and "tools" in run.capabilities:
        error = run.listed.failure.get("error")
        if not isinstance(error, dict) or error.get("code") == -32601:
            return
        stage, title = Stage.LIST, tr("The server fails when it is asked for its tools")
        seen = f"tools/list → {error.get('code')} {stderr.shorten(str(error.get('message')))}"
    elif index is not None and stderr.find(evidence.complaints, _BROKEN_IMPORT):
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
    yield Suspect(Finding("dependency-drift", "error", stage, title, seen, remedy, tuple(fixes)))


def _pinned(evidence: Evidence, index: int, version: str) -> Entry:
    args = list(evidence.entry.args)
    args[index - 1] = re.sub(r"(?<=.)(?:@|[=<>~]=).*", "", args[index - 1]) + f"@{version}"
    return replace(evidence.entry, args=tuple(args))

"""Variables that the server asks for, in whatever words, and that the entry does not give it."""

import difflib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import is_secret_name
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence, Suspect
from mcptray.doctor.findings import Finding, Stage, answer
from mcptray.doctor.rules.docker import passing_variable, run_options
from mcptray.doctor.rules.variables import is_secret
from mcptray.doctor.values import with_env

_MOST_NAMES = 5
_LACKING = re.compile(
    r"(?i)not (?:set|defined|configured|provided|found|specified|present)|unset|missing|required?|undefined|empty"
    r"|must|please|\b(?:set|export|define|provide|specify|configure|without|usage:) .{0,30}\w_|\bno \w+_|needs?\b"
    r"|unbound variable|resolve placeholder|KeyError|NotPresent|\bexpect|environment variable"
    r"|未设置|未配置|未找到|缺少|请设置|必须|不能为空|环境变量"
)
# The server goes on without it.
_ASIDE = re.compile(
    r"(?i)^\W*(?:warn|info|debug|AttributeError)|[,;.] (?:using|default|falling|skipping)|optional|默认"
)
# It goes on, but with an empty list.
_ABOUT_TOOLS = re.compile(r"(?i)\btools?\b|工具")
_VARIABLE_NAME = re.compile(r"(?<![A-Za-z0-9_/\\.-])[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)*(?![A-Za-z0-9_/\\]|\.\w)")
_NOT_A_VARIABLE = re.compile(
    r"(?:ERR?|UND)_\w+|SQLITE_(?!DB|PATH|FILE|DATABASE)\w+|\w+_(?:NOT_FOUND|ERROR|FAILED)|NODE_MODULE_VERSION"
    r"|E[A-Z]{3,}|FATAL|WARN(?:ING)?|INFO|DEBUG|CRITICAL|MCP|API|JSON|URL|HTTPS?|.{1,2}"
)
_READS_VARIABLE = re.compile(r"""(?:environ(?:\.get)?|getenv|process\.env)(?:[\[(]['"]|\.)([A-Z][A-Z0-9_]+)""")
_ZOD_FIELD = re.compile(r"""path"?: \[\s*['"]([A-Z][A-Z0-9_]+)['"]\s*\]""")
_PYDANTIC_FIELD = re.compile(r"(?m)^(\w+)\n +Field required")


def required_variables(evidence: Evidence) -> Iterator[Suspect]:
    names, line = _demanded(evidence)
    if not names:
        return
    entry, fixes = evidence.entry, []
    lines = [line]
    unused = {name.strip().upper(): name for name in entry.env if name not in names}
    if alike := difflib.get_close_matches(names[0].upper(), unused, 1, 0.8):
        misspelt = unused[alike[0]]
        renamed = replace(entry, env={names[0] if name == misspelt else name: text for name, text in entry.env.items()})
        fixes.append(evidence.edit(tr("Rename {old} to {new}", old=misspelt, new=names[0]), renamed))
        lines.append(tr("The entry has the similar name {name}.", name=misspelt))
    for name in names:
        entry = passing_variable(entry, name)
    if absent := [name for name in names if not evidence.launch.env.get(name)]:
        questions = [Field(name, name, "secret" if is_secret(name, "") else "text", required=True) for name in absent]
        entry = with_env(entry, **{name: answer(name) for name in absent})
        fixes.append(evidence.edit(tr("Enter the value"), entry, *questions))
    else:
        fixes.append(evidence.edit(tr("Pass {names} on", names=", ".join(names)), entry))
    finding = Finding(
        "missing-env",
        "error",
        Stage.START,
        tr("The server needs the variable {names}", names=", ".join(names)),
        "\n".join(lines),
        tr("Add it to the entry's env. The server's documentation says what its value should be."),
        tuple(fixes),
    )
    yield Suspect(finding, symptom=line)


def required_for_listing(evidence: Evidence) -> Iterator[Suspect]:
    """A server may start without its key, and ask for it only in its answer to tools/list."""
    if evidence.run.listed and evidence.run.listed.failure:
        yield from required_variables(evidence)


def _demanded(evidence: Evidence) -> tuple[list[str], str]:
    """The variables that the server's last complaint about any asks for, and that complaint."""
    for names, line in _complaints(evidence):
        if lacking := _lacking(evidence, names):
            return lacking[:_MOST_NAMES], stderr.shorten(line)
    return [], ""


def _complaints(evidence: Evidence) -> Iterator[tuple[list[str], str]]:
    said = evidence.complaints
    cause, lines = stderr.key_line(said), stderr.lines_of(said)
    if stderr.is_fault_of_code(said) or (cause.startswith("KeyError") and not re.search(r"environ|os[>.]", said)):
        return
    if "validation error" in said and re.search("Settings|Config", said):  # It names the field, in lower case.
        fields = _PYDANTIC_FIELD.findall(said)
        yield [name.upper() for name in fields], f"{', '.join(fields)}: Field required"
    fields = _ZOD_FIELD.findall(said)
    yield fields, f"{cause} {', '.join(fields)}"
    # A warning that came before some other error is not why it failed.
    start = lines.index(cause) if cause in lines else 0
    is_about_env = re.search(r"(?i)\benv\b|environ|variable|环境变量", said) is not None
    read = _READS_VARIABLE.findall(evidence.folders.source)
    for index in range(max(start - (0 if stderr.location(said) else 2), 0), len(lines)):
        line = " ".join(lines[index : index + _MOST_NAMES + 1]) if lines[index].endswith(":") else lines[index]
        if _ASIDE.search(line) and not (evidence.run.listed and _ABOUT_TOOLS.search(line)):
            continue
        names = [
            name
            for name in _VARIABLE_NAME.findall(line)
            if name in read or (_LACKING.search(line) and not _NOT_A_VARIABLE.fullmatch(name))
            if name in read or "_" in name or is_about_env or is_secret_name(name)
        ]
        yield [name for name in names if "_" in name or name in read] or names, line
    if re.search(r"None|undefined|AssertionError", cause):  # The line that a traceback quotes shows what had no value.
        yield _READS_VARIABLE.findall(said)[-1:], stderr.explanation(said)
    # The server's own words are in its source, just below the check that led to them.
    message = re.sub(r"^\w*(?:Error|Exception): ", "", cause)
    before, is_there, _ = evidence.folders.source.partition(message) if len(message) > 10 else ("", "", "")
    check = "\n".join(before.split("\n")[-3:])[-300:]
    if is_there and re.search(r"\bif\b", check) and _LACKING.search(message):
        yield _READS_VARIABLE.findall(check)[-1:], stderr.explanation(said)


def _lacking(evidence: Evidence, names: Iterable[str]) -> list[str]:
    entry = evidence.entry
    return [
        name
        for name in dict.fromkeys(names)
        if not evidence.launch.env.get(name) or (run_options(entry) and name not in entry.args)
    ]

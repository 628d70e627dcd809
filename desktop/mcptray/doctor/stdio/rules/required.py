"""Variables that the server asks for, in whatever words, and that the entry does not give it."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.common.masking.patterns import is_secret_name
from mcptray.common.regexes import regex
from mcptray.doctor import stderr
from mcptray.doctor.causes import Cause
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.failure import lines_of
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix, answer
from mcptray.doctor.ids import FindingId
from mcptray.doctor.signatures import Signature
from mcptray.doctor.stdio.rules.launchers import passing_variable, run_options
from mcptray.doctor.stdio.rules.variables import is_secret
from mcptray.doctor.values import with_env

_MOST_NAMES = 5
# A remark after which the server goes on: `Warning: NOTES_DIR is not set, using ./notes`.
_HARMLESS = regex(
    r"(?i)^\W*(?:warn|info|debug|AttributeError)|[,;.] (?:using|default|falling|skipping)|optional|默认"
    r"|RUST_BACKTRACE|to (?:disable|suppress|silence|skip|see|debug)\b|for (?:more|details|debug|verbose)"
)
# Such a remark does explain an empty list if it mentions tools.
_ABOUT_TOOLS = regex(r"(?i)\btools?\b|工具")
# `NOTES_API_KEY`, unless it is part of a path or a file's name.
_VARIABLE_NAME = regex(r"(?<![A-Za-z0-9_/\\.-])[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)*(?![A-Za-z0-9_/\\]|\.\w)")
# Error codes, log levels and acronyms: `ERR_INVALID_URL`, `ENOENT`, `FATAL`, `JSON`.
_NOT_A_VARIABLE = regex(
    r"(?:ERR?|UND)_\w+|SQLITE_(?!DB|PATH|FILE|DATABASE)\w+|\w+_(?:NOT_FOUND|ERROR|FAILED)|NODE_MODULE_VERSION"
    r"|E[A-Z]{3,}|FATAL|WARN(?:ING)?|INFO|DEBUG|CRITICAL|MCP|API|JSON|URL|HTTPS?|.{1,2}"
)
# `os.environ["TOKEN"]`, `getenv("TOKEN")`, `process.env.TOKEN`
_READS_VARIABLE = regex(r"""(?:environ(?:\.get)?|getenv|process\.env)(?:[\[(]['"]|\.)([A-Z][A-Z0-9_]+)""")
# `"path": ["TOKEN"]`
_ZOD_FIELD = regex(r"""path"?: \[\s*['"]([A-Z][A-Z0-9_]+)['"]\s*\]""")
# `token`, and on the next line `  Field required`.
_PYDANTIC_FIELD = regex(r"(?m)^(\w+)\n +Field required")

# `The app is not running. Start it, or set APP_URL`
_OTHER_WAY = regex(r"(?i)not running.*\bor (?:set|use)\b|\balternatively\b|to override|to use (?:another|a different)")
# `A_KEY or A_TOKEN`, `one of A_KEY, A_TOKEN`
_ONE_OF = regex(r"(?i)\bone of\b|之一|至少")
_OR = regex(r"(?i)\bor\b|或")

# The names of variables, and the text in which the server asks for them.
_Request = tuple[list[str], str]


def required_variables(evidence: Evidence) -> Iterator[Finding]:
    names, line = _first_unmet_request(evidence)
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
    choices = _choices(names, line)
    fixes += [_giving(evidence, group, is_only=len(choices) == 1) for group in choices]
    listed = " / ".join(", ".join(group) for group in choices)
    yield Finding(
        FindingId.MISSING_ENV,
        tr("The server needs one of the variables {names}", names=listed)
        if len(choices) > 1
        else tr("The server needs the variable {names}", names=listed),
        "\n".join(lines),
        tr("Add it to the entry's env. The server's documentation says what its value should be."),
        tuple(fixes),
        symptom=line,
    )


def _choices(names: list[str], line: str) -> list[list[str]]:
    """The sets of variables of which any one will do."""
    if _ONE_OF.search(line):
        return [[name] for name in names]
    groups = [[name for name in names if name in _VARIABLE_NAME.findall(part)] for part in _OR.split(line)]
    groups = [group for index, group in enumerate(groups) if group and group not in groups[:index]]
    return groups if len(groups) > 1 else [names]


def _giving(evidence: Evidence, names: list[str], *, is_only: bool) -> Fix:
    entry = evidence.entry
    for name in names:
        entry = passing_variable(entry, name)
    if absent := [name for name in names if not evidence.launch.env.get(name)]:
        questions = [Field(name, name, "secret" if is_secret(name, "") else "text", required=True) for name in absent]
        entry = with_env(entry, **{name: answer(name) for name in absent})
        summary = tr("Enter the value") if is_only else tr("Enter {names}", names=", ".join(absent))
        return evidence.edit(summary, entry, *questions)
    return evidence.edit(tr("Pass {names} on", names=", ".join(names)), entry)


def required_for_listing(evidence: Evidence) -> Iterator[Finding]:
    """A server may start without its key, and ask for it only in its answer to tools/list."""
    if evidence.run.listed and evidence.run.listed.failure:
        yield from required_variables(evidence)


def _first_unmet_request(evidence: Evidence) -> _Request:
    """The first that names a variable which the server does not get. No names if there is none."""
    said, entry = evidence.complaints, evidence.entry
    is_other_key = evidence.key_line.startswith("KeyError") and not re.search(r"environ|os[>.]", said)
    if stderr.is_fault_of_code(said) or is_other_key or evidence.failed_launcher:
        return [], ""
    # A container gets only the variables that are named with -e.
    given = {
        name for name, value in evidence.launch.env.items() if value and (name in entry.args or not run_options(entry))
    }
    for names, text in chain(_in_validation_errors(evidence), _in_messages(evidence), _in_source(evidence)):
        is_met = names and any(given.issuperset(group) for group in _choices(names, text))
        if not is_met and (unmet := [name for name in dict.fromkeys(names) if name not in given]):
            return unmet[:_MOST_NAMES], stderr.shorten(text)
    return [], ""


def _in_validation_errors(evidence: Evidence) -> Iterator[_Request]:
    said = evidence.complaints
    if "validation error" in said and re.search("Settings|Config", said):
        fields = _PYDANTIC_FIELD.findall(said)  # Pydantic names the field, which is the variable in lower case.
        yield [name.upper() for name in fields], f"{', '.join(fields)}: Field required"
    fields = _ZOD_FIELD.findall(said)
    yield fields, f"{evidence.key_line} {', '.join(fields)}"


def _in_messages(evidence: Evidence) -> Iterator[_Request]:
    said, lines = evidence.complaints, lines_of(evidence.complaints)
    # A warning that came before some other error is not why the server failed.
    start = lines.index(evidence.key_line) if evidence.key_line in lines else 0
    # After an error that has a cause of its own, a list of variables is only advice.
    end = start + 1 if evidence.cause not in (None, Cause.NO_FILE, Cause.NOT_SIGNED_IN) else len(lines)
    is_about_env = re.search(r"(?i)\benv\b|environ|variable|环境变量", said) is not None
    read = _READS_VARIABLE.findall(evidence.folders.source)
    for index in range(max(start - (0 if stderr.location(said) else 2), 0), min(end, len(lines))):
        # A line that ends in a colon introduces a list.
        line = " ".join(lines[index : index + _MOST_NAMES + 1]) if lines[index].endswith(":") else lines[index]
        if _HARMLESS.search(line) and not (evidence.run.listed and _ABOUT_TOOLS.search(line)):
            continue
        if (aside := _OTHER_WAY.search(line)) and "_" not in line[: aside.start()]:
            continue
        names = [
            name
            for name in _VARIABLE_NAME.findall(line)
            if name in read or (Signature.LACKS_VARIABLE.search(line) and not _NOT_A_VARIABLE.fullmatch(name))
            if name in read or "_" in name or is_about_env or is_secret_name(name)
        ]
        yield [name for name in names if "_" in name or name in read] or names, line


def _in_source(evidence: Evidence) -> Iterator[_Request]:
    """The error names no variable, but the code that raised it reads one."""
    said = evidence.complaints
    if re.search(r"None|undefined|AssertionError", evidence.key_line):
        yield _READS_VARIABLE.findall(said)[-1:], stderr.explanation(said)  # In the line that the traceback quotes.
    # The server's own message is in its source, just below the check that led to it.
    message = re.sub(r"^\w*(?:Error|Exception): ", "", evidence.key_line)
    before, is_there, _ = evidence.folders.source.partition(message) if len(message) > 10 else ("", "", "")
    check = "\n".join(before.split("\n")[-3:])[-300:]
    if is_there and re.search(r"\bif\b", check) and Signature.LACKS_VARIABLE.search(message):
        yield _READS_VARIABLE.findall(check)[-1:], stderr.explanation(said)

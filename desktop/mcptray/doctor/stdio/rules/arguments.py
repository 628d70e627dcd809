"""Arguments that were written for a shell, or damaged in copying. Each is a guess until its fix has helped."""

import itertools
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mcptray.common.i18n import tr
from mcptray.common.regexes import regex
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.values import values_of, with_command_line, with_values
from mcptray.system.commands import program_name, shell_line_for_cmd
from mcptray.system.launchers import is_shell

# An option, a verb, a package or a script, and then more.
_JOINED = regex(r"(--?[\w-]+|run|exec|serve|@[\w./@-]+|.+?\.(?:py|[cm]?[jt]s)|[\w.@-]+(?= -)) +(.+)")
_OPERATOR = regex(r"&&|\|\|?|[12]?>>?(?:&[12]|/dev/null|nul)?")
_ONE_PROGRAM = regex(r"-l?c (?:[\w.-]+|/[^$\"';&|]+)")
_SHELL_COMMANDS = ("cd", "source", ".", "export", "set", "conda", "nvm")
# Windows' Properties dialog puts a direction mark before a path that is copied from it.
_INVISIBLE = regex("[\u200b\u200e\u200f\u202a-\u202e\ufeff]")


def _guess(title: str, seen: str, remedy: str, *fixes: Fix, symptom: str = "") -> Finding:
    return Finding(FindingId.COMMAND_WITH_ARGS, title, seen, remedy, fixes, proof="needed", symptom=symptom)


def joined_arguments(evidence: Evidence) -> Iterator[Finding]:
    entry = evidence.entry
    for index, argument in enumerate(entry.args):
        is_code = index > 0 and re.fullmatch(r"-[a-z]?[ce]|/[cC]|-Command", entry.args[index - 1])
        if not is_code and (joined := _JOINED.fullmatch(argument.strip())):
            first, rest = joined.groups()
            readings = [(rest.strip("\"'"),), tuple(rest.split()), _by_option(rest)]
            fixes = [
                evidence.edit(
                    tr("Split the argument"),
                    replace(entry, args=(*entry.args[:index], first, *words, *entry.args[index + 1 :])),
                )
                for words in dict.fromkeys(readings[1:] + readings[:1] if " -" in rest else readings)
            ]
            yield _guess(
                tr("Several arguments are written as one"),
                "\n".join([f"args[{index}] → {argument}", evidence.key_line]),
                tr("No shell splits them, so each word needs an item of its own in args."),
                *fixes,
                symptom=argument,
            )


def quoted_arguments(evidence: Evidence) -> Iterator[Finding]:
    entry = evidence.entry
    quoted = [arg for arg in entry.args if re.fullmatch(r"""(["'])[^"']+\1""", arg)]
    if quoted:
        bare = replace(entry, args=tuple(arg[1:-1] if arg in quoted else arg for arg in entry.args))
        yield _guess(
            tr("An argument has quotes of its own"),
            "\n".join([*quoted, evidence.key_line]),
            tr("No shell takes them off, so the server gets them too. A space in an argument needs no quotes."),
            evidence.edit(tr("Take the quotes off"), bare),
            symptom=quoted[0],
        )


def _by_option(text: str) -> tuple[str, ...]:
    """Split only around options, so that a path with a space stays whole."""
    return tuple(word.strip("\"' ") for word in re.split(r"(?:^| )(--?[\w-]+)(?= |$)", text) if word.strip())


def split_path(evidence: Evidence) -> Iterator[Finding]:
    args = evidence.entry.args
    for index, (start, rest) in enumerate(itertools.pairwise(args)):
        # Python doubles a path's backslashes, and escapes the letters that its code page lacks.
        is_named = any(it in evidence.complaints for it in (start, repr(start)[1:-1], ascii(start)[1:-1]))
        if os.path.isabs(start) and is_named and not re.match(r"[-/~.]|[A-Za-z]:", rest):
            whole = replace(evidence.entry, args=(*args[:index], f"{start} {rest}", *args[index + 2 :]))
            yield _guess(
                tr("A path is split over two arguments"),
                f"args[{index}] → {start}\nargs[{index + 1}] → {rest}",
                tr("A path with a space is one item of args."),
                evidence.edit(tr("Join the arguments"), whole),
            )


def repeated_command(evidence: Evidence) -> Iterator[Finding]:
    entry = evidence.entry
    if entry.args and program_name(entry.args[0]) == program_name(entry.command):
        yield _guess(
            tr("The command is repeated in args"),
            evidence.launch.command_line,
            tr("args holds only what comes after the command."),
            evidence.edit(tr("Take it out of args"), replace(entry, args=entry.args[1:])),
            symptom=evidence.key_line,
        )


def respelt_paths(evidence: Evidence) -> Iterator[Finding]:
    if respelt := evidence.folders.respelt:
        entry = evidence.entry
        plain = replace(entry, args=tuple(respelt.get(arg, arg) for arg in entry.args))
        yield _guess(
            tr("A path is not written the way the system has it"),
            "\n".join(f"“{written}” → “{path}”" for written, path in respelt.items()),
            tr("The server gets each argument as it is, with its backslashes, its outer spaces and file://."),
            evidence.edit(tr("Write the full path"), plain),
            symptom=evidence.key_line,
        )


def empty_argument(evidence: Evidence) -> Iterator[Finding]:
    entry = evidence.entry
    if empty := [index for index, arg in enumerate(entry.args) if not arg.strip()]:
        yield _guess(
            tr("An argument is empty"),
            "\n".join([f'args[{empty[0]}] → ""', evidence.key_line]),
            tr("An empty item of args still counts as an argument."),
            evidence.edit(tr("Take it out of args"), replace(entry, args=tuple(filter(str.strip, entry.args)))),
        )


def words_after_shell_code(evidence: Evidence) -> Iterator[Finding]:
    entry = evidence.entry
    if is_shell(entry.command) and len(entry.args) > 2 and _ONE_PROGRAM.fullmatch(" ".join(entry.args[:2])):
        joined = replace(entry, args=(entry.args[0], _shell_line(entry.args[1:])))
        yield _guess(
            tr("The shell runs only the first word after -c"),
            evidence.launch.command_line,
            tr("Write the whole command line as one item of args."),
            evidence.edit(tr("Join the arguments"), joined),
            symptom=evidence.key_line,
        )


def shell_syntax(evidence: Evidence) -> Iterator[Finding]:
    words = evidence.entry.argv
    operator = next(filter(_OPERATOR.fullmatch, words), "")
    is_to_blame = words[0] in _SHELL_COMMANDS or operator in evidence.key_line
    if operator and is_to_blame and not any(map(is_shell, words)):
        line = shell_line_for_cmd(words) if evidence.host.is_windows else ("bash", "-c", _shell_line(words))
        yield Finding(
            FindingId.COMMAND_WITH_ARGS,
            tr("The entry has {operator}, which only a shell understands", operator=operator),
            evidence.launch.command_line,
            tr("A client starts one program, and hands it the other words as they are."),
            (evidence.edit(tr("Run it through a shell"), with_command_line(evidence.entry, *line), automatic=False),),
            proof="none",
        )


def _shell_line(words: Sequence[str]) -> str:
    return " ".join(word if _OPERATOR.fullmatch(word) else shlex.quote(word) for word in words)


def invisible_characters(evidence: Evidence) -> Iterator[Finding]:
    if marked := [(value, found[0]) for value in values_of(evidence.entry) if (found := _INVISIBLE.search(value.text))]:
        clean = with_values(evidence.entry, lambda value: _INVISIBLE.sub("", value.text))
        yield Finding(
            FindingId.SMART_PUNCTUATION,
            tr("A value has an invisible character"),
            "\n".join(f"{value.place} → U+{ord(mark):04X}" for value, mark in marked),
            tr("It came along when the value was copied."),
            (evidence.edit(tr("Take the character out"), clean),),
            at=Stage.COMMAND,
            proof="needed",
        )

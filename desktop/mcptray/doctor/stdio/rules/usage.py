"""The server or its runtime does not take the entry's arguments. Only words that it printed itself are ever added."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import replace

from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.common.regexes import regex
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.failure import split_usage
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix, answer
from mcptray.doctor.ids import FindingId
from mcptray.doctor.signatures import Signature
from mcptray.doctor.values import with_command_line
from mcptray.probe.run import Reach
from mcptray.system.commands import program_name
from mcptray.system.launchers import parse_call

# Subcommands that serve, the likeliest first. Any other, such as `init` or `install`, may change something.
_SERVING = (
    "stdio",
    "serve-stdio",
    "mcp",
    "mcp-server",
    "serve-mcp",
    "start-mcp-server",
    "serve",
    "server",
    "start",
    "run",
)
_OPTION = regex(r"(?<![\w-])--[a-zA-Z][\w-]*")
_MOST_SUBCOMMANDS = 3


def runtime_permission(evidence: Evidence) -> Iterator[Finding]:
    """Never automatic, and never tried unasked, since it widens what the server may do."""
    if found := evidence.said(Signature.NEEDS_PERMISSION):
        flag, call = found[1], parse_call(evidence.entry.argv)
        fixes = []
        if call and call.launcher.program in ("deno", "node"):
            words = (*call.argv[: call.options_start], flag, *call.argv[call.options_start :])
            entry = with_command_line(evidence.entry, *words)
            fixes.append(evidence.edit(tr("Add {words} to args", words=flag), entry, automatic=False))
        yield Finding(
            FindingId.RUNTIME_PERMISSION,
            tr("The runtime denies the server a permission: it needs {flag}", flag=flag),
            stderr.shorten(found.string),
            tr("If you trust the server with that, add the option before its name in args."),
            tuple(fixes),
            proof="none",
        )


def nothing_to_run(evidence: Evidence) -> Iterator[Finding]:
    call, entry = parse_call(evidence.entry.argv), evidence.entry
    if (
        call
        and call.launcher.downloads
        and not call.target
        and not call.package
        and not {"-c", "--call"} & set(entry.args)
    ):
        question = Field("package", tr("The package's name"), required=True)
        yield Finding(
            FindingId.WRONG_ARGUMENTS,
            tr("The entry names nothing for {launcher} to run", launcher=call.launcher.program),
            "\n".join([evidence.launch.command_line, evidence.key_line]),
            tr("Copy the name from the server's own documentation. A guessed name could run a stranger's code."),
            (evidence.edit(tr("Enter the name"), replace(entry, args=(*entry.args, answer("package"))), question),),
            proof="none",
        )


def missing_subcommand(evidence: Evidence) -> Iterator[Finding]:
    if not _is_about_arguments(evidence):
        return
    args, start, refused = evidence.entry.args, evidence.server_args_start, _refused_index(evidence)
    for word in [word for word in _SERVING if word in _subcommands(evidence) and word not in args][:_MOST_SUBCOMMANDS]:
        placed = [(*args[:start], word, *args[start:]), (*args, word)]
        if refused is not None and re.fullmatch(r"[\w-]+", args[refused]) and args[refused].strip("-") in _SERVING:
            placed.insert(0, (*args[:refused], word, *args[refused + 1 :]))
        summary = tr("Add {words} to args", words=word)
        yield Finding(
            FindingId.WRONG_ARGUMENTS,
            tr("The server needs the subcommand {name}", name=word),
            _seen(evidence),
            tr("Without it, the program does not serve."),
            tuple(evidence.edit(summary, replace(evidence.entry, args=new)) for new in dict.fromkeys(placed)),
            proof="needed",
            # Another error is progress only after a word that can mean nothing but serving.
            symptom=evidence.key_line if re.search("stdio|mcp", word) and not evidence.failure.is_error else "",
        )


def refused_argument(evidence: Evidence) -> Iterator[Finding]:
    if not _is_about_arguments(evidence) or (index := _refused_index(evidence)) is None:
        return
    entry, args = evidence.entry, evidence.entry.args
    name, sign, value = args[index].partition("=") if args[index].startswith("-") else (args[index], "", "")
    known = [option for option in _OPTION.findall(_help(evidence)) if option != name]
    fixes = []
    for other in difflib.get_close_matches(name, known, 1, 0.75):
        renamed = replace(entry, args=(*args[:index], other + sign + value, *args[index + 1 :]))
        is_respelling = re.sub(r"[-_]", "", name.lower()) == re.sub(r"[-_]", "", other.lower())
        fixes.append(evidence.edit(tr("Rename {old} to {new}", old=name, new=other), renamed, automatic=is_respelling))
    # An option may be there to restrict the server, so only the user takes one out.
    has_value = name.startswith("-") and not sign and re.match(r"[^-]", "".join(args[index + 1 : index + 2]))
    for count in (2, 1) if has_value and index >= evidence.server_args_start else (1,):
        without = replace(entry, args=args[:index] + args[index + count :])
        words = name if count == 1 else f"{name} …"
        fixes.append(evidence.edit(tr("Take {words} out of args", words=words), without, automatic=False))
    if index < evidence.server_args_start - 1 or evidence.failed_launcher:
        title = tr("{launcher} does not take the argument {name}", launcher=program_name(entry.command), name=name)
        remedy = tr("The server's own options go after its name. If this one is the launcher's, update the launcher.")
    else:
        title = tr("The server does not take the argument {name}", name=name)
        remedy = tr("Compare args with the documentation of this version of the server.")
    yield Finding(FindingId.WRONG_ARGUMENTS, title, _seen(evidence), remedy, tuple(fixes))


def missing_argument(evidence: Evidence) -> Iterator[Finding]:
    if not _is_about_arguments(evidence) or evidence.failed_launcher:
        return
    entry, fixes = evidence.entry, list[Fix]()
    if found := evidence.failed_with(Signature.LACKS_ARGUMENT):
        title = evidence.titled(tr("The server needs an argument that the entry lacks"))
        remedy = tr("Add it to args, each word as an item of its own.")
        said = evidence.failure.headline if found.string.endswith(":") else found.string
        if options := [option for option in _OPTION.findall(said) if option not in entry.args and option != "--help"]:
            question = Field("value", options[0], required=True)
            with_value = replace(entry, args=(*entry.args, options[0], answer("value")))
            fixes.append(evidence.edit(tr("Enter the value"), with_value, question))
    elif evidence.failure.is_error:
        title = evidence.titled(tr("The server does not accept the entry's args"))
        remedy = tr("Compare args with the documentation of this version of the server.")
    else:
        title = evidence.titled(tr("The program prints its usage instead of serving"))
        remedy = tr("A subcommand or an argument is probably missing from args. Compare them with this text.")
    yield Finding(FindingId.WRONG_ARGUMENTS, title, _seen(evidence), remedy, tuple(fixes))


def _is_about_arguments(evidence: Evidence) -> bool:
    """Some programs print their usage after any error at all."""
    if evidence.run.ending != "exited" or evidence.run.reach > Reach.STARTED:
        return False
    if evidence.failure.is_error:
        return bool(evidence.failed_with(Signature.REFUSES_ARGUMENTS) or evidence.failed_with(Signature.LACKS_ARGUMENT))
    return bool(split_usage(evidence.complaints)[0])


def _refused_index(evidence: Evidence) -> int | None:
    """Which of args the error names. Go and yargs print an option with fewer dashes than it was given."""
    if not (found := evidence.failed_with(Signature.REFUSES_ARGUMENTS)):
        return None
    said = re.split(r"(?i)choose from|did you mean|\bfor \"", found.string[found.start() :])[0]
    words = [word.partition("=")[0].strip("-") for word in re.findall(r"""[^\s'"`,()‘’]+""", said[len(found[0]) :])]
    bare = [arg.partition("=")[0].strip("-") for arg in evidence.entry.args]
    return next(
        (bare.index(word) for said in words for word in (said, said.rstrip(".:")) if word and word in bare), None
    )


def _help(evidence: Evidence) -> str:
    return f"{evidence.complaints}\n{evidence.experiments.help_text}"


def _subcommands(evidence: Evidence) -> set[str]:
    """Those in a list of commands, in `{a,b}` or `<a|b>`, and after the program's name in a line of usage."""
    text = _help(evidence)
    listed = re.findall(r"(?m)^[\s│]+(?:\S+ )?([a-z][\w-]*)(?:[,|]| {2,}|\t| [\[<-]|$)", text)
    synopses = re.findall(r"(?im)^\s*usage: \S+ ([a-z][\w-]*)", text)
    choices = re.findall(r"(?<![\w-] )[{<\[]([\w,| -]+)[}>\]]|] {([\w,-]+)}|{([\w,-]+)} \.\.\.|choose from (.*)", text)
    return {*listed, *synopses, *re.findall(r"[\w-]+", " ".join(map(" ".join, choices)))}


def _seen(evidence: Evidence) -> str:
    usage = split_usage(evidence.complaints)[0]
    lines = [*evidence.failure.lines, *usage[:1]] if evidence.failure.is_error else usage[:12]
    return "\n".join(map(stderr.shorten, lines))

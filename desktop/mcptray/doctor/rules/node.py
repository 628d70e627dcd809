"""Node servers on the wrong Node."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mcptray.clients.table import is_shared
from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence, Suspect
from mcptray.doctor.findings import Finding, Fix, Stage
from mcptray.doctor.values import with_command_line
from mcptray.system.commands import program_name
from mcptray.system.launchers import shebang_words

# The oldest major version that servers are still written for.
_OLDEST_CURRENT = 20
_NEWER_GLOBAL = re.compile(
    r"ReferenceError: (?:\w*Stream|File|Blob|fetch|performance|structuredClone|AbortController|Headers|Request"
    r"|Response|FormData|WebSocket|crypto|navigator) is not defined"
    r"|SyntaxError: Unexpected (?:token '?(?:\?|\.|\|\|=|&&=|with)|identifier 'assert')|Cannot find module 'node:"
    r"|ERR_UNKNOWN_BUILTIN_MODULE|EBADENGINE|[Uu]nsupported engine|known not to run on Node"
    r"|(?i:(?:requires?|needs?) (?:at least )?node(?:\.?js)?\W+(?:version\W+)?v?\d)"
    r"|(?i:node(?:\.?js)?\W+(?:version\W+)?v?\d[\d.]*\+? (?:or \w+ )?is (?:required|not supported|too old))"
    r"|TypeError: .*\.(?:at|hasOwn|replaceAll|toSorted|findLast|withResolvers|timeout) is not a function"
)
_SCRIPT_ERROR = re.compile(r"(?:Reference|Syntax|Type)Error|Cannot find module 'node:|(?i:engine)")
_NATIVE = re.compile(
    r"NODE_MODULE_VERSION \d+|Could not locate the bindings file|gyp ERR!|No native build was found|ERR_DLOPEN_FAILED"
    r"|Module did not self-register|compiled against a different Node|Error: .*\.node: "
)


def native_module(evidence: Evidence) -> Iterator[Suspect]:
    lines = [line for line in stderr.lines_of(evidence.complaints) if _NATIVE.search(line)]
    if lines:
        finding = Finding(
            "native-module",
            "error",
            Stage.START,
            tr("A native module of the server was not built for this Node"),
            "\n".join([*map(stderr.shorten, lines[:3]), _which_node(evidence)]),
            tr("Use the Node that it was installed with, or run `npm rebuild` in the server's folder with this one."),
            tuple(fix for node, _ in evidence.runtimes.other_nodes for fix in _switch_to(evidence, node)),
        )
        yield Suspect(finding, symptom=_NATIVE.findall(lines[0])[0])


def old_node(evidence: Evidence) -> Iterator[Suspect]:
    if not evidence.runtimes.node:
        return
    _, version = evidence.runtimes.node
    sign = stderr.find(evidence.complaints, _NEWER_GLOBAL)
    newer = [node for node, other in evidence.runtimes.other_nodes if other > version][:3]
    finding = Finding(
        "old-node",
        "error",
        Stage.START,
        tr(
            "{client} runs the server on Node {version}, which is too old",
            client=evidence.client.title,
            version=version[0],
        ),
        "\n".join(
            [stderr.shorten(sign.string) if sign else stderr.key_line(evidence.complaints), _which_node(evidence)]
        ),
        tr("Put the folder of a newer Node first in env.PATH. If you have none, install one."),
        tuple(fix for node in newer for fix in _switch_to(evidence, node)),
    )
    # npm's warning about the engine also comes before failures that have nothing to do with it.
    is_aside = sign and "warn" in sign.string.lower() and not _SCRIPT_ERROR.search(stderr.key_line(evidence.complaints))
    is_plain = sign is not None and not is_aside and (version[0] < _OLDEST_CURRENT or not _SCRIPT_ERROR.match(sign[0]))
    yield Suspect(finding, "optional" if is_plain else "needed", sign[0] if sign and not is_aside else "")


def _which_node(evidence: Evidence) -> str:
    if not evidence.runtimes.node:
        return ""
    node, version = evidence.runtimes.node
    return tr("It runs on Node {version}, at {path}.", version=".".join(map(str, version)), path=node)


def _switch_to(evidence: Evidence, node: Path) -> Iterator[Fix]:
    """An absolute `npx` is not enough: it runs on the first `node` in PATH."""
    summary, automatic = tr("Use {path}", path=node), not is_shared(evidence.installed.file)
    entry, program = evidence.first_on_path(evidence.entry, node.parent), evidence.launch.program
    name = program_name(entry.command)
    if name == "node":
        entry = replace(entry, command=str(node))
    elif name in ("npx", "npm") and program and node.parent != program.parent:
        yield evidence.edit(summary, replace(entry, command=str(node.with_name(program.name))), automatic=automatic)
    yield evidence.edit(summary, entry, automatic=automatic)
    if evidence.behaviour.appends_path and shebang_words(evidence.command.head)[:1] == ["node"]:
        yield evidence.edit(summary, with_command_line(entry, node, program, *entry.args), automatic=automatic)

"""Finds the servers in whatever a README has: config, `mcp add` lines, commands or a URL, with prose around them."""

import itertools
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import BinaryIO

from mcptray.catalog import commandlines, configs
from mcptray.catalog.configs import Candidate, Certainty
from mcptray.catalog.draft import Draft, slot
from mcptray.catalog.naming import program_of, server_name
from mcptray.catalog.placeholders import with_fields
from mcptray.clients.table import CLIENTS
from mcptray.clients.variables import BRACED
from mcptray.common.errors import McptrayError
from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.common.text import without_colours
from mcptray.documents.document import decode
from mcptray.documents.syntax import DocumentError
from mcptray.model import Entry
from mcptray.system.host import Host
from mcptray.system.launchers import package_name, subject_of

MAX_BYTES = 1024 * 1024
MAX_LINES = 20_000
MAX_SERVERS = 200

_FENCE = re.compile(r"([ \t>]*+)(?:`{3,}+|~{3,}+)[^`]*")
_INLINE_CODE = re.compile(r"(?<!`)`++([^`\n]++)`")


def read_text(file: BinaryIO) -> str:
    if len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise _too_long()
    try:
        return decode(content).text
    except DocumentError as error:
        raise McptrayError(
            tr("The snippet cannot be read: {reason}.", reason=error.title), tr("Save it as UTF-8 and try again.")
        ) from error


def read_snippet(host: Host, text: str) -> list[Draft]:
    """In the order of the text. Buttons, plain commands and URLs count only where there is nothing more definite."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    if len(text) > MAX_BYTES or text.count("\n") > MAX_LINES:
        raise _too_long()
    text = without_colours(text)
    fenced, prose = _split_at_fences(text)
    inline = list(dict.fromkeys(_INLINE_CODE.findall(prose)))
    blocks = list(dict.fromkeys([*fenced, prose, *inline]))
    is_bare = not prose.strip() if fenced else prose.lstrip().startswith(tuple("{｛[\"“'/"))
    listings = _without_tool_calls(
        [found for block in blocks for found in _definite(block)], is_bare and len(fenced) < 2
    )
    if not listings:
        configs.refuse_broken(blocks)
        listings = _without_tool_calls(list(map(configs.candidates_in, configs.button_configs(text))), is_bare=True)
    for place in (fenced, [prose], inline):
        plain = [] if listings else _without_links([draft for block in place for draft in _plain(block)])
        # Among a README's commands, two lines are two ways to start its server.
        listings = listings or ([[draft] for draft in plain] if fenced or inline else [plain] if plain else [])
    drafts = _distinct(host, _as_forms(_own_server_first(listings, text)))
    if not drafts:
        raise McptrayError(
            tr("No server was found in this text."),
            tr(
                "Expected: a client's JSON or TOML with a “command” or a “url”, a “claude mcp add” or “codex mcp add” "
                "line, a command such as “npx -y some-server”, or the server's own URL."
            ),
        )
    return drafts


def _split_at_fences(text: str) -> tuple[list[str], str]:
    """Markdown's code blocks, and the text around them. A block may lack its closing fence."""
    blocks: list[list[str]] = []
    prose: list[str] = []
    opening = None
    for line in text.split("\n"):
        if opening is None:
            if opening := _FENCE.fullmatch(line):
                blocks.append([])
            else:
                prose.append(line)
            continue
        code = re.sub(r"^[ \t]*> ?", "", line) if ">" in opening[1] else line
        if opening[0].rstrip().endswith("diff"):
            code = re.sub(r"^(?:-.*|\+)", "", code)
        if code.rstrip().endswith(("```", "~~~")):
            code, opening = code.rstrip().rstrip("`~"), None
        blocks[-1].append(code)
    return [textwrap.dedent("\n".join(lines)) for lines in blocks], "\n".join(prose)


def _definite(block: str) -> list[list[Candidate]]:
    """One list for each config, or run of `mcp add` lines, in the block."""
    commands = commandlines.commands_in(block) if re.search(r"mcp\s+add|-add-mcp", block) else []
    if added := [Candidate(draft) for words in commands for draft in _added(words)]:
        return [added]
    return configs.listings_in(block)


def _without_tool_calls(listings: Sequence[Sequence[Candidate]], is_bare: bool) -> list[list[Draft]]:
    """`is_bare` says that the text is one snippet, with no prose around it."""
    listed = [it.draft for found in listings for it in found if it.certainty == Certainty.LISTED]
    known = {name for draft in listed for name in _names_of(draft)}

    def is_server(candidate: Candidate) -> bool:
        if candidate.certainty == Certainty.LIKELY:
            return not listed or not known.isdisjoint(_names_of(candidate.draft))
        return candidate.certainty == Certainty.LISTED or (is_bare and not listed)

    return [drafts for found in listings if (drafts := [it.draft for it in found if is_server(it)])]


def _own_server_first(listings: list[list[Draft]], text: str) -> list[list[Draft]]:
    """A README's first config may be a "before", of the server that its own replaces. It names its own earlier."""
    if len(listings) < 2 or len(listings[0]) > 1:
        return listings
    drafts = [found[0] for found in listings[:2]]
    first, second = (package_name(subject_of(it.entry.argv)) for it in drafts)
    words = [{word for name in _names_of(draft) for word in name.split("-")} for draft in drafts]
    is_foreign = words[0].isdisjoint(words[1]) and len(second) > 3 and 0 <= text.find(second) < text.find(first)
    return [*listings[1:], listings[0]] if is_foreign else listings


def _as_forms(listings: Iterable[Sequence[Draft]]) -> Iterator[Draft]:
    """A README describes one server in several forms, under any names, unless one block lists several."""
    servers: dict[str, str] = {}
    for drafts in listings:
        earlier, lists_several = dict(servers), len({draft.name for draft in drafts}) > 1
        for draft in drafts:
            names = (draft.name, *_names_of(draft))
            unmatched = draft.name if lists_several else next(iter(earlier.values()), draft.name)
            server = next((earlier[name] for name in names if name in earlier), unmatched)
            servers |= {name: server for name in names[1:] if name not in servers} | {draft.name: server}
            yield replace(draft, form_of="" if server == draft.name else server)


def _names_of(draft: Draft) -> tuple[str, ...]:
    """What two forms of one server are likely to share. A name in another script says nothing here."""
    names = (server_name(draft.name), program_of(draft.entry))
    return tuple(name for name in names if name != "server") or (draft.name,)


def _launch_of(entry: Entry) -> str:
    return re.sub("⟨[^⟩]*⟩", "⟨⟩", repr(replace(entry, name="", extra={}, enabled=True)))


def _added(words: Sequence[str]) -> Iterator[Draft]:
    if entry := commandlines.added_entry(words):
        yield _from_shell(entry)
    elif list(words[1:3]) == ["mcp", "add-json"] or "--add-mcp" in words:
        for before, word in itertools.pairwise(words):
            # Under a key of servers, since the command says that it is one.
            for found in configs.candidates_in(f'{{"servers": [{word}]}}') if word.lstrip().startswith("{") else []:
                yield found.draft if before.startswith("-") else found.draft.named(before)


def _plain(block: str) -> Iterator[Draft]:
    if re.search(r'"args"\s*:', block):
        return  # An entry that lacks its command, whose arguments would pass for commands.
    for entry in commandlines.plain_entries(commandlines.commands_in(block)):
        draft = _from_shell(entry)
        if entry.is_remote and not draft.fields:
            help_text = tr("Only if the server wants one. It is sent as “Authorization: Bearer …”.")
            draft = replace(draft, fields=(Field("token", tr("Access token"), "secret", help_text),))
            draft = draft.overridden({}, {"Authorization": f"Bearer {slot('token')}"})
        yield draft


def _without_links(drafts: list[Draft]) -> list[Draft]:
    """Beside something that is plainly a server, any other URL is a link to read."""
    plain = [it for it in drafts if not it.entry.is_remote or re.search(r"/(?:mcp|sse)\b", it.entry.url)]
    return plain or drafts


def _from_shell(entry: Entry) -> Draft:
    like_a_shell = next(client for client in CLIENTS if client.variables.patterns == (BRACED,))
    return with_fields(Draft(entry, dialect=like_a_shell.id))


def _distinct(host: Host, drafts: Iterator[Draft]) -> list[Draft]:
    """READMEs repeat one server for each client. A shell would have expanded `~`, which most clients do not."""

    def expanded(text: str) -> str:
        return re.sub(r"^~(?=[/\\]|$)", lambda _: str(host.home), text)

    distinct: dict[tuple[str, str], Draft] = {}
    for draft in drafts:
        entry = draft.entry.with_texts(expanded)
        distinct.setdefault((draft.server, _launch_of(entry)), replace(draft, entry=entry))
        if len(distinct) > MAX_SERVERS:
            raise McptrayError(tr("This text has more than {count} servers.", count=MAX_SERVERS), _paste_less())
    return list(distinct.values())


def _too_long() -> McptrayError:
    return McptrayError(tr("This text is longer than the limit of 1 MB or 20,000 lines."), _paste_less())


def _paste_less() -> str:
    return tr("Give only the part that describes the server.")

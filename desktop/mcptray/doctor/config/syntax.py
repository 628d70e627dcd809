"""Rules about a file's syntax, as its client judges them."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from mcptray.clients.shapes import CONTAINER_KEYS, implausibility
from mcptray.common.i18n import current_language, tr, tr_noop
from mcptray.doctor.config.evidence import FileEvidence
from mcptray.doctor.config.revision import Effect, Fault, Revision, fault
from mcptray.doctor.fixes import Fix
from mcptray.doctor.ids import FindingId
from mcptray.documents import jsonc
from mcptray.documents.document import parse, set_value
from mcptray.documents.repairing.edits import Reading, Rules, TextRepair
from mcptray.documents.repairs import repair
from mcptray.documents.syntax import DocumentError, Syntax, position, value_at

_MOST_QUOTED = 3
_IDS = {
    "smart-quote": FindingId.SMART_PUNCTUATION,
    "full-width": FindingId.SMART_PUNCTUATION,
    "invisible": FindingId.SMART_PUNCTUATION,
    "backslash": FindingId.BACKSLASH_ESCAPE,
    "duplicate": FindingId.DUPLICATE_KEY,
}
# The title and the remedy, with the likelier root cause first.
_WORDING = {
    FindingId.SMART_PUNCTUATION: (
        tr_noop("{client} cannot read its config file because of curly quotes or other look-alike characters"),
        tr_noop("Use plain ASCII quotes, commas, colons and brackets there. Text inside the values stays as it is."),
    ),
    FindingId.BACKSLASH_ESCAPE: (
        tr_noop("{client} cannot read its config file because of single backslashes"),
        tr_noop("Between double quotes, write each backslash twice, or use forward slashes."),
    ),
    FindingId.CONFIG_SYNTAX: (
        tr_noop("{client} cannot read its config file because of a syntax error"),
        tr_noop("Correct the file at that place. Until then none of its servers can work."),
    ),
    FindingId.DUPLICATE_KEY: (
        tr_noop("{client} cannot read its config file because a key is defined twice"),
        tr_noop("Merge the two definitions, or keep one of them."),
    ),
}
_PASTED_JSON = re.compile(r'(?m)^[ \t]*(?:\{\s*)?"mcp_?[sS]ervers"\s*:')


class Parsing(NamedTuple):
    revision: Revision
    rules: Rules
    # What the text parses to as it is, or else why it does not.
    present: Any
    error: DocumentError | None
    # The likeliest reading, None if the text is beyond repair; the changes that it takes; a fix for each reading.
    repaired: Revision | None
    changes: Sequence[TextRepair] = ()
    fixes: tuple[Fix, ...] = ()

    @property
    def is_refused(self) -> bool:
        """Whether the client cannot read the text, which we may be able to parse all the same."""
        takes_commas = self.revision.client.tolerance.trailing_commas is not False
        refused = ("comment",) if takes_commas else ("comment", "trailing-comma")
        return self.present is None or any(change.kind in refused for change in self.changes)


def parsing_of(revision: Revision) -> Parsing:
    client = revision.client
    rules = Rules(
        client.tolerance.comments is not False, bool(client.tolerance.trailing_commas), CONTAINER_KEYS, implausibility
    )
    readings = _readings(revision.text, client.syntax, rules, current_language()) or _with_pasted_json(revision, rules)
    try:
        present, error = parsed_once(revision.text, client.syntax), None
    except DocumentError as raised:
        present, error = None, raised
    if not readings:
        return Parsing(revision, rules, present, error, None if error else replace(revision, data=present))
    changes = readings[0].changes
    is_cut_off = any(change.kind == "cut-off" for change in changes)
    is_certain = revision.is_certain and len(readings) == 1 and not is_cut_off and not _is_far_fetched(readings[0])
    revisions = [
        replace(revision, text=found.text, data=found.data, is_certain=is_certain, is_cut_off=is_cut_off)
        for found in readings
    ]
    summary = _summary(changes)
    fixes = tuple(option.fix(found.label or summary) for option, found in zip(revisions, readings, strict=True))
    return Parsing(revision, rules, present, error, revisions[0], changes, fixes)


# Claude Code's file can have megabytes, and is judged again for each project that has servers in it.
@lru_cache(maxsize=2)
def parsed_once(text: str, syntax: Syntax) -> Any:
    return parse(text, syntax)


@lru_cache(maxsize=2)
def _readings(text: str, syntax: Syntax, rules: Rules, language_of_labels: str) -> tuple[Reading, ...]:
    return repair(text, syntax, rules)


def _is_far_fetched(reading: Reading) -> bool:
    """Nobody means a key with a quote in it: some text around that quote is missing."""
    has_inner_quote = any(change.kind == "inner-quote" for change in reading.changes)
    return has_inner_quote and any('"' in key for key in _keys_in(reading.data))


def _keys_in(data: Any) -> Iterator[str]:
    for key, value in data.items() if isinstance(data, dict) else ():
        yield key
        yield from _keys_in(value)


def _summary(changes: Sequence[TextRepair]) -> str:
    kinds = {change.kind for change in changes}
    if "cut-off" in kinds:
        return tr("Close the file where it stops")
    return tr("Repair the file and take out its comments") if "comment" in kinds else tr("Repair the file")


def refused_syntax(parsing: Parsing) -> Iterator[Fault]:
    revision, _, _, error, repaired, changes, fixes = parsing
    client = revision.client
    if error and not repaired:
        quoted = revision.quote_line(error.line, error.column) if error.line else ""
        yield beyond_repair(revision.evidence, f"{quoted}\n{error.title}".strip())
    by_id: dict[FindingId, list[TextRepair]] = {}
    for change in changes if parsing.is_refused else ():
        # In JSON a duplicate stops nothing; here it only follows from another fault.
        if change.kind != "duplicate" or client.syntax == "toml" or change.differs:
            by_id.setdefault(_IDS.get(change.kind, FindingId.CONFIG_SYNTAX), []).append(change)
    for finding_id, found in sorted(by_id.items(), key=lambda item: list(_WORDING).index(item[0])):
        title, remedy = tr(_WORDING[finding_id][0], client=client.title), tr(_WORDING[finding_id][1])
        if len(fixes) > 1:
            remedy += " " + tr("The file can be read in more than one way, so choose the one that you meant.")
        elif any(change.kind == "cut-off" for change in found):
            remedy = tr(
                "The end of the file is missing. Restore it from a backup, or close it and check its last entry."
            )
        elif any(change.kind == "comment" for change in found):
            remedy += " " + tr(
                "{client} allows no comments. mcptray's history keeps the file as it was.", client=client.title
            )
        yield fault(finding_id, "fatal", title, _quoted(revision, found), remedy, *fixes)


def misread_syntax(parsing: Parsing) -> Iterator[Fault]:
    """The client parses the file, but does not get what the writer meant."""
    revision, _, present, _, repaired, changes, fixes = parsing
    if not (repaired and changes) or parsing.is_refused:
        return
    now, client, container, faults = replace(revision, data=present), revision.client, revision.container, []

    def add(
        id: FindingId, effect: Effect, title: str, found: Sequence[TextRepair], remedy: str, name: str | None = None
    ) -> None:
        faults.append(fault(id, effect, title, _quoted(revision, found), remedy, *fixes, about=name))

    def add_duplicate(effect: Effect, twice: Sequence[TextRepair], name: str | None = None) -> None:
        key = twice[0].path[-1]
        title = tr("{key} is defined twice, and {client} reads only the later one", key=key, client=client.title)
        add(FindingId.DUPLICATE_KEY, effect, title, twice, tr(_WORDING[FindingId.DUPLICATE_KEY][1]), name)

    def about(kind: str, name: str) -> list[TextRepair]:
        """Changes inside the entry, and to the keys around it."""
        path = (*container, name)
        return [it for it in changes if it.kind == kind and it.path[: len(path)] == path[: len(it.path)]]

    if commas := [change for change in changes if change.kind == "trailing-comma"]:
        title = tr("The config file has a trailing comma, which {client} may refuse", client=client.title)
        add(FindingId.CONFIG_SYNTAX, "none", title, commas, tr("Take the comma out."))
    for name in repaired.servers:
        if paths := about("backslash", name):
            title = tr("A path has single backslashes, which are read as tabs or line breaks")
            add(FindingId.BACKSLASH_ESCAPE, "suspect", title, paths, tr(_WORDING[FindingId.BACKSLASH_ESCAPE][1]), name)
        if (twice := about("duplicate", name)) and name not in now.servers:
            add_duplicate("hides", twice, name)
        elif twice := [change for change in twice if len(change.path) > len(container)]:
            is_harmless = now.servers[name] == repaired.servers[name] and not any(it.differs for it in twice)
            add_duplicate("none" if is_harmless else "suspect", twice, name)
    twice = [
        change for change in changes if change.kind == "duplicate" and change.path == container[: len(change.path)]
    ]
    if twice and not any(it.id == FindingId.DUPLICATE_KEY for it in faults):
        add_duplicate("none", twice)
    yield from faults


def unmeasured_comments(parsing: Parsing) -> Iterator[Fault]:
    revision, client = parsing.repaired, parsing.revision.client
    if not (revision and parsing.fixes) or client.tolerance.comments is not None:
        return
    if not (comments := jsonc.comments(revision.original)):
        return
    stripped = repair(revision.text, client.syntax, replace(parsing.rules, comments=False))
    yield Fault(
        FindingId.CONFIG_SYNTAX,
        tr("The config file has comments, and we do not know whether {client} accepts them", client=client.title),
        revision.quote_line(*position(revision.original, comments[0][0])),
        tr("If none of its servers show up, take the comments out."),
        tuple(
            revision.with_text(found.text, is_certain=False).fix(tr("Take out the comments")) for found in stripped[:1]
        ),
        severity="info",
        effect="none",
    )


def _with_pasted_json(revision: Revision, rules: Rules) -> tuple[Reading, ...]:
    """A README's JSON at the end of a TOML file, or in place of it."""
    pasted = _PASTED_JSON.search(revision.text) if revision.client.syntax == "toml" else None
    if not pasted:
        return ()
    own = repair(revision.text[: pasted.start()], "toml", rules)
    foreign = repair(revision.text[pasted.start() :], "json", replace(rules, comments=False))
    if len(own) != 1 or len(foreign) != 1 or any(change.kind == "cut-off" for change in foreign[0].changes):
        return ()
    text, [servers, *others] = own[0].text, foreign[0].data.values()
    if others or not isinstance(servers, dict) or "null" in json.dumps(servers):
        return ()
    for name, raw in servers.items():
        if value_at(own[0].data, (*revision.container, name), raw) != raw:
            return ()
        text = set_value(text, "toml", (*revision.container, name), raw)
    change = TextRepair("other-syntax", *position(revision.text, pasted.start()))
    return (Reading(text, parse(text, "toml"), (*own[0].changes, change)),)


def _quoted(revision: Revision, changes: Sequence[TextRepair]) -> str:
    firsts = list({change.line: change for change in reversed(changes)}.values())[::-1]
    lines = [f"{revision.quote_line(it.line, it.column)}\n{it.description}" for it in firsts[:_MOST_QUOTED]]
    if len(firsts) > _MOST_QUOTED:
        lines.append(tr("More lines like these: {count}.", count=len(firsts) - _MOST_QUOTED))
    return "\n".join(lines)


def beyond_repair(evidence: FileEvidence, shown: str) -> Fault:
    title = tr(_WORDING[FindingId.CONFIG_SYNTAX][0], client=evidence.client.title)
    remedy = tr(
        "No repair is safe here without guessing. Correct {path} in an editor, or restore it from a backup.",
        path=evidence.file.path,
    )
    return fault(FindingId.CONFIG_SYNTAX, "fatal", title, shown, remedy)

"""Rules about a file's bytes and syntax, as its client judges them."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from mcptray.clients.shapes import CONTAINER_KEYS, oddness
from mcptray.common.fields import Field
from mcptray.common.i18n import current_language, tr, tr_noop
from mcptray.doctor.config.encoding import decodings
from mcptray.doctor.config.evidence import FileEvidence
from mcptray.doctor.config.revision import Draft, Effect, Fault
from mcptray.doctor.findings import Finding, Severity
from mcptray.doctor.fixes import Fix, OneOf
from mcptray.doctor.ids import FindingId, Stage
from mcptray.documents import jsonc
from mcptray.documents.document import parse, set_value, value_at
from mcptray.documents.encoding import decode
from mcptray.documents.repairs import Change, Reading, Rules, repair
from mcptray.documents.syntax import DocumentError, LimitError, Syntax, position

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


def decoded_draft(evidence: FileEvidence) -> tuple[Draft | None, list[Fault]]:
    """The file as text that will be saved as UTF-8. No draft if it is no text at all."""
    content, client = evidence.content or b"", evidence.client
    if evidence.is_blank:
        return Draft(evidence, "", ""), []
    if content.startswith(b"{\\rtf"):
        title = tr("The config file is saved as rich text, which {client} cannot read", client=client.title)
        remedy = tr("Save it as plain text. In TextEdit, choose Format > Make Plain Text first.")
        shown = Draft(evidence, "{\\rtf", "").quote_line(1)
        return None, [Fault(Finding(FindingId.CONFIG_SYNTAX, title, shown, remedy), "fatal")]
    try:
        decoded = decode(content)
    except LimitError as error:
        return None, [_past_repair(evidence, error.title)]
    except DocumentError as error:
        return _from_legacy_encoding(evidence, error)
    text = decoded.text.lstrip("\ufeff")
    if decoded.encoding == "utf-8" and (not decoded.has_bom or (client.tolerance.bom and text == decoded.text)):
        return Draft(evidence, text, text, has_bom=decoded.has_bom), []
    draft = Draft(evidence, text, text)
    is_fatal = decoded.encoding != "utf-8" or client.tolerance.bom is not None
    if decoded.encoding != "utf-8":
        title = tr(
            "The config file is saved as {encoding}, which {client} cannot read",
            encoding=decoded.encoding[:6].upper(),
            client=client.title,
        )
    elif is_fatal:
        title = tr(
            "The config file starts with a byte order mark (BOM), which {client} cannot read", client=client.title
        )
    else:
        title = tr(
            "The config file starts with a byte order mark (BOM), which {client} may refuse", client=client.title
        )
    remedy = tr("Save it as UTF-8 without a BOM. Notepad and Windows PowerShell often add one.")
    if client.overwrites_while_running:
        remedy += " " + tr(
            "Do that before {client} starts: it replaces a file that it cannot read.", client=client.title
        )
    shown = tr("{path} starts with the bytes {start}.", path=evidence.file.path, start=content[:3].hex(" ").upper())
    fix = draft.fix(tr("Save the file as UTF-8 without a BOM"))
    finding = Finding(FindingId.BOM, title, shown, remedy, (fix,), severity="error" if is_fatal else "warning")
    return draft, [Fault(finding, "fatal" if is_fatal else "none")]


def _from_legacy_encoding(evidence: FileEvidence, error: DocumentError) -> tuple[Draft | None, list[Fault]]:
    """The draft is in the likeliest encoding. The one fix asks which it is, and shows the text in each."""
    drafts = {
        found.name: Draft(evidence, found.text, found.text, is_certain=False, is_garbled=True)
        for found in decodings(evidence.content or b"")
    }
    if not drafts:
        return None, [_past_repair(evidence, error.title)]
    # A file is written only if it then parses, so each choice includes the repair of its syntax.
    repaired = {name: found for name, draft in drafts.items() if (found := parsed_draft(draft)[0])}
    likeliest = sorted(repaired, key=lambda name: _doubts(repaired[name])) or list(drafts)
    names_by_sample: dict[str, list[str]] = {}
    for name in likeliest:
        names_by_sample.setdefault(repaired.get(name, drafts[name]).beyond_ascii(), []).append(name)
    samples = [f"{', '.join(names)}: {sample}" for sample, names in names_by_sample.items()]
    asked = tr("Encoding in which the text reads correctly")
    question = Field("encoding", asked, "choice", required=True, choices=likeliest)
    choices = OneOf({name: draft.rewriting() for name, draft in repaired.items()})
    fix = Fix(tr("Choose the encoding, and save the file as UTF-8"), choices, False, (question,))
    # The JavaScript clients read on, with a replacement character for each byte that they do not know.
    is_fatal = evidence.client.syntax == "toml"
    try:
        parsed_once((evidence.content or b"").decode(errors="replace"), evidence.client.syntax)
    except DocumentError:
        is_fatal = True
    finding = Finding(
        FindingId.BOM,
        tr("The config file is not saved as UTF-8, so {client} misreads it", client=evidence.client.title),
        "\n".join([f"{evidence.file.path}:{error.line}", *samples]),
        tr("Save it as UTF-8. Its bytes fit each encoding above, so choose the one whose text is what you wrote."),
        (fix,) if repaired else (),
        severity="error" if is_fatal else "warning",
    )
    return drafts[likeliest[0]], [Fault(finding, "fatal" if is_fatal else "none")]


def _doubts(draft: Draft) -> tuple[int, bool]:
    """Lowest for the likeliest encoding: the paths that it spells exist, and its syntax needs no repair."""
    texts = map(json.loads, re.findall(r'"(?:[^"\\]|\\.)*"', json.dumps(draft.servers, default=str)))
    paths = (path for text in texts for path in (text, os.path.dirname(text)) if not path.isascii())
    return -sum(map(draft.evidence.names_file, paths)), draft.text != draft.original


def parsed_draft(draft: Draft) -> tuple[Draft | None, list[Fault]]:
    """The likeliest reading of the text. No draft if it is past repair."""
    client = draft.evidence.client
    rules = Rules(
        client.tolerance.comments is not False, bool(client.tolerance.trailing_commas), CONTAINER_KEYS, oddness
    )
    readings = _readings(draft.text, client.syntax, rules, current_language()) or _with_pasted_json(draft, rules)
    try:
        present = parsed_once(draft.text, client.syntax)
    except DocumentError as error:
        if not readings:
            quoted = replace(draft, data={}).quote_line(error.line, error.column) if error.line else ""
            return None, [_past_repair(draft.evidence, f"{quoted}\n{error.title}".strip())]
        present = None
    if not readings:
        return replace(draft, data=present), []
    changes = readings[0].changes
    is_cut_off = any(change.kind == "cut-off" for change in changes)
    is_certain = draft.is_certain and len(readings) == 1 and not is_cut_off and not _is_far_fetched(readings[0])
    drafts = [
        replace(draft, text=found.text, data=found.data, is_certain=is_certain, is_cut_off=is_cut_off)
        for found in readings
    ]
    summary = _summary(changes)
    fixes = tuple(option.fix(found.label or summary) for option, found in zip(drafts, readings, strict=True))
    if present is None or any(_is_refused(draft, change) for change in changes):
        faults = _fatal_faults(drafts[0], changes, fixes)
    else:
        faults = _tolerated_faults(replace(draft, data=present), drafts[0], changes, fixes)
    return drafts[0], faults + _unmeasured_comments(drafts[0], rules)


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


def _is_refused(draft: Draft, change: Change) -> bool:
    """Of a change to text that we can parse."""
    return change.kind == "comment" or (
        change.kind == "trailing-comma" and draft.evidence.client.tolerance.trailing_commas is False
    )


def _summary(changes: Sequence[Change]) -> str:
    kinds = {change.kind for change in changes}
    if "cut-off" in kinds:
        return tr("Close the file where it stops")
    return tr("Repair the file and take out its comments") if "comment" in kinds else tr("Repair the file")


def _fatal_faults(draft: Draft, changes: Sequence[Change], fixes: tuple[Fix, ...]) -> list[Fault]:
    client = draft.evidence.client
    by_id: dict[FindingId, list[Change]] = {}
    for change in changes:
        # In JSON a duplicate stops nothing; here it only follows from another fault.
        if change.kind != "duplicate" or client.syntax == "toml" or change.differs:
            by_id.setdefault(_IDS.get(change.kind, FindingId.CONFIG_SYNTAX), []).append(change)
    faults = []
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
        finding = Finding(finding_id, title, _quoted(draft, found), remedy, fixes, at=Stage.SYNTAX)
        faults.append(Fault(finding, "fatal"))
    return faults


def _tolerated_faults(now: Draft, repaired: Draft, changes: Sequence[Change], fixes: tuple[Fix, ...]) -> list[Fault]:
    """The client parses the file, but does not get what the writer meant."""
    client, container, faults = now.evidence.client, now.evidence.container, []

    def add(
        finding_id: FindingId, effect: Effect, title: str, found: Sequence[Change], remedy: str, *servers: str
    ) -> None:
        severity: Severity = "error" if effect == "hides" else "warning"
        finding = Finding(
            finding_id, title, _quoted(repaired, found), remedy, fixes, severity=severity, at=Stage.SYNTAX
        )
        faults.append(Fault(finding, effect, servers))

    def add_duplicate(effect: Effect, twice: Sequence[Change], *servers: str) -> None:
        key = twice[0].path[-1]
        title = tr("{key} is defined twice, and {client} reads only the later one", key=key, client=client.title)
        add(FindingId.DUPLICATE_KEY, effect, title, twice, tr(_WORDING[FindingId.DUPLICATE_KEY][1]), *servers)

    def about(kind: str, name: str) -> list[Change]:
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
    if twice and not any(fault.finding.id == FindingId.DUPLICATE_KEY for fault in faults):
        add_duplicate("none", twice)
    return faults


def _unmeasured_comments(draft: Draft, rules: Rules) -> list[Fault]:
    client = draft.evidence.client
    if client.tolerance.comments is not None or not (comments := jsonc.comments(draft.original)):
        return []
    stripped = repair(draft.text, client.syntax, replace(rules, comments=False))
    finding = Finding(
        FindingId.CONFIG_SYNTAX,
        tr("The config file has comments, and we do not know whether {client} accepts them", client=client.title),
        draft.quote_line(*position(draft.original, comments[0][0])),
        tr("If none of its servers show up, take the comments out."),
        tuple(draft.with_text(found.text, is_certain=False).fix(tr("Take out the comments")) for found in stripped[:1]),
        severity="info",
    )
    return [Fault(finding, "none")]


def _with_pasted_json(draft: Draft, rules: Rules) -> tuple[Reading, ...]:
    """A README's JSON at the end of a TOML file, or in place of it."""
    pasted = _PASTED_JSON.search(draft.text) if draft.evidence.client.syntax == "toml" else None
    if not pasted:
        return ()
    own = repair(draft.text[: pasted.start()], "toml", rules)
    foreign = repair(draft.text[pasted.start() :], "json", replace(rules, comments=False))
    if len(own) != 1 or len(foreign) != 1 or any(change.kind == "cut-off" for change in foreign[0].changes):
        return ()
    text, [servers, *others] = own[0].text, foreign[0].data.values()
    if others or not isinstance(servers, dict) or "null" in json.dumps(servers):
        return ()
    for name, raw in servers.items():
        if value_at(own[0].data, (*draft.evidence.container, name), raw) != raw:
            return ()
        text = set_value(text, "toml", (*draft.evidence.container, name), raw)
    change = Change("other-syntax", *position(draft.text, pasted.start()))
    return (Reading(text, parse(text, "toml"), (*own[0].changes, change)),)


def _quoted(draft: Draft, changes: Sequence[Change]) -> str:
    firsts = list({change.line: change for change in reversed(changes)}.values())[::-1]
    lines = [f"{draft.quote_line(it.line, it.column)}\n{it.description}" for it in firsts[:_MOST_QUOTED]]
    if len(firsts) > _MOST_QUOTED:
        lines.append(tr("More lines like these: {count}.", count=len(firsts) - _MOST_QUOTED))
    return "\n".join(lines)


def _past_repair(evidence: FileEvidence, shown: str) -> Fault:
    title = tr(_WORDING[FindingId.CONFIG_SYNTAX][0], client=evidence.client.title)
    remedy = tr(
        "No repair is safe here without guessing. Correct {path} in an editor, or restore it from a backup.",
        path=evidence.file.path,
    )
    return Fault(Finding(FindingId.CONFIG_SYNTAX, title, shown, remedy), "fatal")

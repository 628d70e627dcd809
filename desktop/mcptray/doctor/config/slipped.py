"""The rule about a field that has slipped out of its entry, and stands among the servers or beside them."""

import difflib
from collections.abc import Iterator

from mcptray.clients.shapes import is_entry, is_entry_field
from mcptray.common.i18n import tr
from mcptray.doctor.config.revision import Draft, Effect, Fault
from mcptray.doctor.findings import Finding
from mcptray.doctor.ids import FindingId
from mcptray.documents.document import value_at
from mcptray.documents.repairing.moves import moved
from mcptray.documents.syntax import KeyPath

_MOST_MOVES = 50


def rejoined_draft(draft: Draft) -> tuple[Draft, list[Fault]]:
    client, container, faults = draft.evidence.client, draft.evidence.container, []
    for _ in range(_MOST_MOVES):
        if (found := next(_slipped_fields(draft), None)) is None:
            break
        path, owner, is_certain = found
        text = moved(draft.text, client.syntax, {path: (*container, owner, path[-1])})
        after = draft.with_text(text, is_certain=is_certain)
        # Among the servers it is taken for an entry, and an invalid one.
        is_fatal = path[: len(container)] == container and client.tolerance.invalid_entry is False
        effect: Effect = "fatal" if is_fatal else "suspect"
        finding = Finding(
            FindingId.WRONG_KEY,
            tr("{field} is outside the entry of {name}, so the server does not get it", field=path[-1], name=owner),
            draft.quote_key(path),
            tr("Put it inside that entry, next to its command."),
            (after.fix(tr("Move {field} into {name}", field=path[-1], name=owner)),),
            severity="error" if is_fatal else "warning",
        )
        faults.append(Fault(finding, effect, (owner,)))
        draft = after
    return draft, faults


def _slipped_fields(draft: Draft) -> Iterator[tuple[KeyPath, str, bool]]:
    """Each field's place, the entry that it was meant for, and whether that is beyond doubt."""
    evidence, servers = draft.evidence, draft.servers
    entries = [name for name, raw in servers.items() if is_entry(raw)]
    # Then the loose fields are an entry of their own, which lacks a name.
    has_loose_entry = is_entry(servers)
    previous = ""
    for name, raw in servers.items():
        if name in entries:
            previous = name
        elif previous and is_entry_field(name) and name not in servers[previous] and not has_loose_entry:
            yield (*evidence.container, name), previous, True
        elif evidence.client.syntax == "toml" and not evidence.file.project and isinstance(raw, dict):
            # `[mcp_servers.NAME.env]` with the name mistyped, or left as it was in the example.
            alike = difflib.get_close_matches(name, entries, 1, 0.75)
            for owner in alike or filter(None, [previous]):
                if raw.keys() in ({"env"}, {"http_headers"}) and raw.keys().isdisjoint(servers[owner]):
                    yield (*evidence.container, name, *raw), owner, bool(alike)
    is_loose = (
        not evidence.client.has_own_env and not evidence.is_decoy and isinstance(value_at(draft.data, ("env",)), dict)
    )
    if is_loose and previous and "command" in servers[previous] and "env" not in servers[previous]:
        yield ("env",), previous, len(entries) == 1

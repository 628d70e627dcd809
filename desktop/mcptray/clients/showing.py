"""An entry as people are shown it, without its secrets."""

from mcptray.common.masking.redaction import redact_entry
from mcptray.common.shellwords import join_words
from mcptray.model import Entry


def shown_line(entry: Entry) -> str:
    """The address that it contacts, or the command that it starts."""
    entry = redact_entry(entry)
    return entry.url or join_words([entry.command, *entry.args])

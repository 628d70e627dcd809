"""What a client would refuse or misread in an entry, caught before it is written."""

import re

from mcptray.clients.dialects import is_url
from mcptray.clients.traits import Client
from mcptray.common.errors import McptrayError, UsageError
from mcptray.common.i18n import tr
from mcptray.model import Entry

MAX_NAME_LENGTH = 128


def check_name(client: Client, name: str) -> None:
    if not name.strip() or name != name.strip() or not name.isprintable() or len(name) > MAX_NAME_LENGTH:
        raise UsageError(
            tr("{name} cannot be a server's name.", name=repr(name[:MAX_NAME_LENGTH])),
            tr("Use 1 to {limit} visible characters, with no space at either end.", limit=MAX_NAME_LENGTH),
        )
    if name in client.names.reserved:
        raise McptrayError(
            tr("{client} keeps the name {name} for itself.", client=client.title, name=name), tr("Choose another name.")
        )
    if not re.fullmatch(client.names.pattern, name):
        raise McptrayError(
            tr("{client} does not accept the name {name}.", client=client.title, name=name),
            tr(
                "Use only {characters}, as in {example}.",
                characters=client.names.allowed,
                example=client.names.accepted(name) or "my-server",
            ),
        )


def check_entry(client: Client, entry: Entry) -> None:
    if not (entry.url if entry.is_remote else entry.command):
        raise UsageError(tr("{name} has neither a command nor a URL.", name=entry.name))
    if any("\0" in text for text in (*entry.texts, *entry.env)):
        raise UsageError(tr("The value contains a NUL character."))
    if entry.transport not in client.dialect.transports:
        raise McptrayError(
            tr(
                "{client} cannot connect to this remote server ({transport}) from its config file.",
                client=client.title,
                transport=entry.transport.upper(),
            ),
            tr("Add it with `mcptray install --url`, or Add server in the window, which puts a bridge before it."),
        )
    if entry.is_remote and client.dialect.checks_urls and not is_url(entry.url):
        raise McptrayError(
            tr("{client} refuses its whole file when one URL is not a whole address.", client=client.title),
            tr("Write it in full, such as https://example.com/mcp."),
        )
    is_mixed = (
        (entry.command or entry.args or entry.env or entry.cwd) if entry.is_remote else entry.url or entry.headers
    )
    if is_mixed and client.dialect.stdio_fields:
        raise McptrayError(
            tr(
                "{client} refuses its whole file when one entry has settings for both a command and a URL.",
                client=client.title,
            ),
            tr("Give a remote server only a URL and headers, and a local one only a command and its environment."),
        )


def entry_warnings(client: Client, entry: Entry) -> list[str]:
    """Gemini CLI drops the end of `pa$word` in a variable or a header, unless it is written `pa\\$word`."""
    for text in (*entry.env.values(), *entry.headers.values()) if client.variables.expands_twice else ():
        found = client.variables.find(text.replace("\\$", ""))
        if any(not it.text.endswith("}") and not text.startswith(it.text) for it in found):
            warning = tr(
                "{client} takes a $ inside a value of {name} as the start of a variable. If the $ is meant literally, "
                "put a backslash before it.",
                client=client.title,
                name=entry.name,
            )
            return [warning]
    return []

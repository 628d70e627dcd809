"""Managed entries: the relay in front, and a reference in place of each key.

To change one, change what `as_meant` gives and put that `behind_same_relay`. The planner takes the keys out again.
"""

import re
from dataclasses import replace

from mcptray.clients.wrapping.relay import behind_same_relay, relay_invocation, without_relay
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.common.managed.references import REFERENCE, references_in
from mcptray.common.secrets import SecretStore
from mcptray.model import Entry
from mcptray.protocol.invocation import PROGRAM, Invocation
from mcptray.system.host import Host
from mcptray.system.programs import own_program


class MissingKeyError(McptrayError):
    def __init__(self, server: str, label: str) -> None:
        self.label = label
        super().__init__(
            tr("The key of {name} for {label} is missing from mcptray's secrets.", name=server, label=label),
            tr("Give it again with `mcptray secrets set {name}`, or in the window.", name=server),
        )


def is_managed(entry: Entry) -> bool:
    invocation = relay_invocation(entry)
    return invocation is not None and invocation.is_managed


def managed_entry(host: Host, client: str, entry: Entry) -> Entry:
    """Somebody else's stdio entry behind this installation's relay. Its mends stay, and so do its keys as yet."""
    earlier, command = relay_invocation(entry), without_relay(entry).argv
    mends = earlier.mends if earlier else ()
    invocation = Invocation(str(host.data_dir), client, entry.name, command, mends, is_managed=True)
    return entry.with_argv((str(own_program(PROGRAM)), *invocation.arguments()))


def as_meant(host: Host, entry: Entry, *, keys: bool = True) -> Entry:
    """The server's own entry, without the relay. With `keys=False` references stay, and the keychain is not asked."""
    return without_relay(with_keys(host, entry) if keys else entry)


def with_keys(host: Host, entry: Entry) -> Entry:
    """With the present value of each reference. This may wait for the keychain. Raises MissingKeyError."""
    keys = stored_keys(host, entry)
    for reference, label in key_labels(entry).items():
        if reference not in keys:
            raise MissingKeyError(entry.name, label)
    return filled(entry, keys)


def filled(entry: Entry, keys: dict[str, str]) -> Entry:
    """References that are not among `keys` stay."""
    return entry.with_texts(lambda text: re.sub(REFERENCE, lambda found: keys.get(found[0], found[0]), text))


def stored_keys(host: Host, entry: Entry) -> dict[str, str]:
    """The value of each of its references that has one. Raises McptrayError if the keychain is locked."""
    store = key_store(host, entry)
    return {reference: key for reference in key_labels(entry) if (key := store.get(reference))}


def key_store(host: Host, entry: Entry) -> SecretStore:
    """The one that its relay reads."""
    invocation = relay_invocation(entry)
    return SecretStore(invocation.data_dir if invocation else host.data_dir)


def key_labels(entry: Entry) -> dict[str, str]:
    """Each reference in an entry, with what it is for: a variable's name, an option, or an argument's place."""
    labels = {reference: name for name, text in entry.env.items() for reference in references_in(text)}
    words = without_relay(entry).argv
    for index, word in enumerate(words):
        for reference in references_in(word):
            named = re.search(r"(-*[\w-]+)[=:] ?(?:\w+ )?$", word.partition(reference)[0])  # --key=, TOKEN=, X-Key:
            option = words[index - 1] if index and re.fullmatch(r"--?[\w-]+", words[index - 1]) else ""
            is_url = "://" in word.partition(reference)[0]
            label = named[1] if named and not is_url else option if word == reference or option[:2] == "--" else ""
            labels.setdefault(reference, label or f"args[{index - 1}]")
    return labels


def with_same_keys(entry: Entry, managed: Entry, keys: dict[str, str]) -> Entry:
    """`entry` with `keys` where `managed` has references, if that was made from it. Otherwise it is left as it is."""
    template, inner = without_relay(managed), without_relay(entry)
    now = filled(template, keys)
    pattern = ".+".join(map(re.escape, re.split(REFERENCE, _line(template))))
    if not re.fullmatch(pattern, _line(inner), re.DOTALL):
        return entry
    env = {name: now.env[name] for name in entry.env if now.env.get(name) != template.env.get(name)}
    is_same = _line(now) in (_line(inner), _line(template))
    return replace(entry if is_same else behind_same_relay(entry, inner.with_argv(now.argv)), env={**entry.env, **env})


def _line(entry: Entry) -> str:
    """The same before and after `spelt_out`."""
    return " ".join(" ".join(entry.argv).removeprefix("/bin/sh -c ").split())

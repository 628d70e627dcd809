"""A change to a client's file, before and after it is made."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from mcptray.clients.parking import Parked
from mcptray.common.i18n import tr
from mcptray.model import ConfigFile


@dataclass(frozen=True)
class Plan:
    """What would be written. Making a plan changes nothing."""

    file: ConfigFile
    summary: str
    # The file's content. None where it does not exist.
    before: bytes | None = field(repr=False)
    after: bytes | None = field(repr=False)
    # Makes the same plan from what the file holds now.
    again: Callable[[], "Plan"] = field(repr=False, compare=False)
    warnings: tuple[str, ...] = ()
    # The servers that it is about. Empty for a rewrite of the whole file.
    names: tuple[str, ...] = ()
    # Entries that we start to keep, or with None stop keeping, for a client that cannot disable them.
    parking: Mapping[str, Parked | None] = field(default_factory=dict, repr=False)
    # The id of the change that this one takes back.
    undoes: int | None = None
    # Values to mask in the diff that neither their name nor their shape gives away.
    secrets: tuple[str, ...] = field(default=(), repr=False)
    # Its client could not read the result, or would not start the server, for a reason that is among the warnings.
    is_unusable: bool = False
    # The user insists on it, even if it puts a credential into a project's shared file.
    allows_secret: bool = False
    # What its new references stand for. They are stored when it is written.
    keys: Mapping[str, str] = field(default_factory=dict, repr=False)
    # New values for references that the entry already has, which its open sessions can follow. None deletes one.
    rekeys: Mapping[str, str | None] = field(default_factory=dict, repr=False)

    @property
    def is_empty(self) -> bool:
        return self.before == self.after and not (self.parking or self.rekeys)

    @cached_property
    def diff(self) -> str:
        """A unified diff, with secrets masked."""
        from mcptray.clients.editing.diffs import masked_diff

        return masked_diff(self.file.path, self.before, self.after, self.secrets) + rekey_note(self.file, self.rekeys)

    def with_secrets(self, secrets: Iterable[str]) -> "Plan":
        return replace(self, secrets=tuple(dict.fromkeys([*self.secrets, *secrets])))

    def with_keys(self, keys: Mapping[str, str]) -> "Plan":
        return replace(self, keys={**self.keys, **keys}).with_secrets(keys.values())

    def with_rekeys(self, rekeys: Mapping[str, str]) -> "Plan":
        return replace(self, rekeys=rekeys, again=lambda: self.again().with_rekeys(rekeys))

    def allowing_secret(self) -> "Plan":
        return replace(self, allows_secret=True, again=lambda: self.again().allowing_secret())

    def with_faults(self, faults: Sequence[str]) -> "Plan":
        """`faults` say why the client will not use the result."""
        return replace(self.with_warnings(faults), is_unusable=bool(faults))

    def with_warnings(self, warnings: Iterable[str]) -> "Plan":
        return replace(self, warnings=tuple(dict.fromkeys([*self.warnings, *warnings])))


def rekey_note(file: ConfigFile, references: Mapping[str, object]) -> str:
    """Stands in for the diff that a replaced key does not have."""
    return tr("A stored key is replaced. {path} only refers to it.", path=file.path) + "\n" if references else ""


@dataclass(frozen=True)
class Applied:
    file: ConfigFile
    summary: str
    # The id of its action, for `undo`. None when there was nothing to change.
    change_id: int | None
    # What the client needs now.
    advice: str = ""
    warnings: tuple[str, ...] = ()
    is_unusable: bool = False
    # The client has no file, and was given a link. `summary` says so, or holds the link.
    is_handed_over: bool = False

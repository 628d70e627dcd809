"""Turns the sample values in a README's snippet into fields to fill."""

import itertools
import os
import re
from collections.abc import Mapping
from dataclasses import replace

from mcptray.catalog.draft import Draft, slot
from mcptray.clients.table import client_by_id
from mcptray.clients.variables import Variable
from mcptray.common.fields import Field, FieldType
from mcptray.common.i18n import tr
from mcptray.common.masking.patterns import is_secret_name
from mcptray.common.regexes import regex

# No sample value is longer, and the patterns below are not linear.
_LONGEST_VALUE = 2000
_SAMPLE_USER = r"(?:user_?name|your[\w -]*|you|<[^<>]+>|\[[^\[\]]+\]|\{[^{}]+\}|你的用户名|用户名)"
# `/path/to/notes`, `<absolute-path>`, `C:\Users\YourName\notes`
_SAMPLE_PATH = (
    r"(?<![^\s=,:\"'])(?!//)(?:[a-z]:(?=[/\\]))?[{<]?[\w./\\~-]*?<?"
    rf"(?:(?<![a-z0-9])path(?:[/\\_-]+| (?=[^<>]*>))to(?![a-z0-9])|(?<![a-z0-9])(?:absolute|your)[/\\_-]+path"
    rf"|[/\\](?:users|home)[/\\]+{_SAMPLE_USER}(?![^/\\,;:]))[^,;:\"']*"
)
# In order: <KEY>, {{key}}, [YOUR KEY], ${YOUR_KEY}, your.name@a.com, "your api key", fc-YOUR_KEY, KEY_HERE, CHANGE_ME,
# sk-xxxx, 你的密钥
_SAMPLE_VALUES = (
    r"<(?=[^\W\d])[^<>=\n]{1,80}>",
    r"(?<!\$)\{\{ ?[\w. -]{1,60} ?\}\}",
    r"(?<!\$)[\[{](?:(?:your|insert|enter)[\w -]{1,60}|[\w-]{0,40}(?:key|token|secret|password))[\]}]",
    r"\$\{(?:env:)?your_\w+\}|\$your_\w+",
    r"^your[\w.-]*@[\w.-]+$",
    r"^(?:your|insert your|enter your) [a-z -]{1,40}$",
    r"(?<![\w-])(?:[a-z0-9]+[_-])*(?:your[_-][\w-]+|your(?:api)?(?:key|token|password|secret)\w*)",
    r"(?<![\w-])(?:[a-z]+[_-])+(?:goes[_-])?here(?![\w.-])",
    r"(?<![\w-])(?:replace[_-](?:me|with|this)[\w-]*|change[_-]?me)(?![\w-])",
    r"(?<![\w*/.-])(?:[a-z]{1,8}[_-])*(?:x{3}[x-]*|\*{3,}|\.{3}|…)(?![\w*/.-])",
    r"(?<![^\s/\\=,:@&])[^\s/\\=,:@&]*(?:你的|您的|申请的|获取的|请填|请替换|请输入|替换为|替换成|在此填|填入)[^/\\=,:@&]*",
)
_PLACEHOLDER = regex(
    "|".join([r"\$\{input:(?P<input>[^{}]+)\}", f"(?P<path>{_SAMPLE_PATH})", *_SAMPLE_VALUES]), re.IGNORECASE
)
_INPUT = regex(r"\$\{input:([^{}]+)\}")

# These count only in a snippet: in a user's own file they may well be real.
# postgres://user:password@host/db, mysql://localhost/mydb
_SAMPLE_LOGIN = regex(
    r"(?i)(?<![^=])(?:[a-z][\w+]*://(?:(?:my|db_?)?user(?:name)?|admin):(?:my|db_?)?pass(?:word)?@\S+"
    r"|(?!http|file)[a-z][\w+]*://[^\s/]+/(?:my[_-]?(?:db|database)|db_?name|database(?:_?name)?)(?:\?\S*)?$)"
)
# T01234567, "C01234567, C76543210", pwd123456, abc123
_SAMPLE_ID = regex(r"(?i)(?:(?:[a-z_-]{0,8}(?:0?123456(?:7(?:8(?:90?)?)?)?|9?8?76543210?)|abc123)(?:, ?|$))+")
# "a folder, such as /tmp/out", "https://a | https://b", "optional, true or false", "[The region]"
_DESCRIPTION = regex(
    r"(?i)\b(?:for example|such as|e\.g\.,?) |^either |^\[[a-z]+(?: [\w-]+)+\]$|^\(?optional\W|例如|比如|^可选"
)
_ALTERNATIVES = regex(r"[^\s|]+(?: (?:\||or) [^\s|]+)+|.*://\S+ (?:\||or) \w+://.*")
# https://db.example.com:6333, me@example.org, xyz-example.cloud.io, my-bucket, 192.168.1.100
_SAMPLE_HOST = regex(
    r"(?i)(?<![^/@.-])(?:example|xxx+)\.[a-z]|^(?:\w+://)?my[_-](?!\S*\.[a-z]{2,4}$)|^(?:192\.168\.[01]\.10{0,2}|10\.0\.0\.1|1\.2\.3\.4)$"
)
_SAMPLE_SECRET = regex(r"(?i)(?:(?:my|some|sample|example|dummy)[_ -]?)?(?:api[_ -]?)?(?:key|token|secret|password)")
# parent_of_the_repo/src, /some/dir, /full/path/index.js
_SAMPLE_FOLDER = regex(r"(?i)[/\\]?(?:[a-z]+(?:[_-](?:of|to)[_-][\w-]+)|some|(?:full[/\\_-])?path)[/\\]")
_HOME = regex(r"(?i)(?:/users/|/home/|[a-z]:[/\\]users[/\\])[^/\\]+(?=[/\\])")


def find_placeholder(text: str) -> str | None:
    """The first sample value in `text`."""
    found = _PLACEHOLDER.search(text) if _may_be_sample(text) else None
    return found[0] if found and not found["input"] else None


def with_input_fields(draft: Draft, inputs: Mapping[str, Field]) -> Draft:
    """For an entry that VS Code has: no other client can ask for its `${input:id}`."""
    fields = _Fields(inputs)
    entry = draft.entry.with_texts(lambda text: _INPUT.sub(lambda found: fields.input(found[1]), text))
    return replace(draft, entry=entry, fields=tuple(fields.by_key.values()))


def with_fields(draft: Draft, inputs: Mapping[str, Field] | None = None) -> Draft:
    """The draft with a slot and a field for each sample value. `inputs` are the snippet's own, by their id."""
    entry, fields = draft.entry, _Fields(inputs or {})
    # In this order, so that a value used twice is named after its variable.
    env = {name: fields.named_value(name, value) for name, value in entry.env.items()}
    headers = {name: fields.named_value(name, value) for name, value in entry.headers.items()}
    args = tuple(
        fields.value(argument, before.lstrip("-") if re.fullmatch(r"--[\w-]+", before) else "")
        for before, argument in zip(("", *entry.args), entry.args, strict=False)
    )
    marked = replace(
        entry,
        command=fields.value(entry.command, "command"),
        args=args,
        env=env,
        cwd=entry.cwd and fields.value(entry.cwd, "cwd"),
        url=fields.mark(entry.url),
        headers=headers,
    )
    # Of several sample folders in a row, the user may need only one.
    folders = {slot(key) for key, field in fields.by_key.items() if field.type == "folder"}
    spare = {second: "" for first, second in itertools.pairwise(args) if {first, second} <= folders and first != second}
    asked = tuple(
        replace(field, required=False) if slot(key) in spare else field for key, field in fields.by_key.items()
    )
    return with_variable_fields(replace(draft, entry=marked, fields=asked, options=spare))


def with_variable_fields(draft: Draft) -> Draft:
    """A variable may stay for the client to fill in, but not every client can, so each also gets a field."""
    fields, kept = {field.key: field for field in draft.fields}, {}

    def marked(variable: Variable) -> str:
        name = variable.name
        is_wanted = name == "workspaceFolder" or (variable.kind == "env" and name not in ("HOME", "USERPROFILE"))
        if not is_wanted or variable.default is not None or (name in fields and name not in kept):
            return variable.text
        kind: FieldType = "folder" if variable.kind == "editor" else "secret" if is_secret_name(name) else "text"
        help_text = tr("Leave it empty to keep {variable}, for the client to fill in.", variable=variable.text)
        fields[name], kept[name] = Field(name, name, kind, help_text), variable.text
        return slot(name)

    syntax = client_by_id(draft.dialect).variables
    entry = draft.entry.with_texts(lambda text: syntax.substitute(text, marked))
    return replace(draft, entry=entry, fields=tuple(fields.values()), variables=kept)


def _may_be_sample(text: str) -> bool:
    is_code = "\n" in text or "</" in text
    return len(text) <= _LONGEST_VALUE and not is_code and not (os.path.isabs(text) and os.path.exists(text))


def _whole_sample(text: str, label: str) -> FieldType | None:
    """What to ask for, if all of `text` is an example or a description of a value."""
    is_free_text = re.search(r"(?i)description|prompt|instruction|template|format", label)
    is_described = not is_free_text and (_DESCRIPTION.search(text) or _ALTERNATIVES.fullmatch(text))
    if (
        label
        and is_secret_name(label)
        and (_SAMPLE_SECRET.fullmatch(text) or is_described or _SAMPLE_ID.fullmatch(text))
    ):
        return "secret"
    if label and (is_described or _SAMPLE_ID.fullmatch(text) or _SAMPLE_HOST.search(text)):
        return "text"
    # Somebody else's home is the author's. A container's is named after "dst=" or a colon, so it does not match.
    if _SAMPLE_FOLDER.match(text) or (
        (home := _HOME.match(text)) and ":" not in text[2:] and not os.path.exists(home[0])
    ):
        return _path_type(text, label)
    return None


def _path_type(sample: str, label: str) -> FieldType:
    return "file" if re.search(r"\w\.\w{1,8}[}>]?$", sample) or label == "command" else "folder"


class _Fields:
    def __init__(self, inputs: Mapping[str, Field]) -> None:
        self.by_key: dict[str, Field] = {}
        self._inputs = inputs
        self._keys_by_sample: dict[str, str] = {}

    def named_value(self, name: str, value: str) -> str:
        if is_secret_name(name) and value.lower().replace("-", "_") in ("", "todo", name.lower().replace("-", "_")):
            return self._add(name, "secret", required=bool(value))
        return self.value(value, name)

    def value(self, text: str, label: str) -> str:
        """`mark`, for a text that may also be a sample from end to end."""
        if option := re.fullmatch(r"(--?([\w-]+)=)(.+)", text):
            return option[1] + self.value(option[3], option[2])
        has_part = _PLACEHOLDER.search(text[:_LONGEST_VALUE]) or _SAMPLE_LOGIN.search(text[:_LONGEST_VALUE])
        may_be_whole = _may_be_sample(text) and (not has_part or (label and _DESCRIPTION.search(text)))
        if not may_be_whole or not (kind := _whole_sample(text, label)):
            return self.mark(text, label)
        return self._add(label or "path", kind, text, required=not re.match(r"(?i)\(?optional|可选", text))

    def input(self, name: str) -> str:
        guessed = Field(name, name, "secret" if is_secret_name(name) else "text", required=True)
        self.by_key.setdefault(name, self._inputs.get(name, guessed))
        return slot(name)

    def mark(self, text: str, label: str = "") -> str:
        """`label` is the variable, header or option that the text belongs to."""
        if not _may_be_sample(text):
            return text
        if login := _SAMPLE_LOGIN.search(text):
            before = text[: login.start()]
            return before + self._add(before.strip("-=") or label or "url", "secret", login[0])
        return _PLACEHOLDER.sub(lambda found: self._sample(found, label), text)

    def _sample(self, found: re.Match[str], label: str) -> str:
        sample = found[0]
        if name := found["input"]:
            return self.input(name)
        is_whole = sample == found.string
        # Two variables that both say <YOUR_KEY> want two different keys.
        if sample in self._keys_by_sample and not (is_whole and label):
            return slot(self._keys_by_sample[sample])
        assigned = re.search(r"([A-Za-z][\w-]*)=$", found.string[: found.start()])
        if found["path"] and assigned and assigned[1] in ("dst", "destination", "target"):
            return sample  # A place inside a container, where any path will do.
        words = re.sub(r"(?i)^your[_-]", "", "_".join(re.findall(r"[^\W_]+", sample)))
        is_token = found.string[: found.start()].lower().endswith("bearer ")
        if is_whole and label:
            key = label
        elif assigned:
            key = assigned[1]
        elif found["path"]:
            key = "path"
        else:
            key = words if len(words.strip("xX_")) > 3 else "token" if is_token else label or "value"
        kind: FieldType = "secret" if is_token or any(map(is_secret_name, (key, label, words))) else "text"
        if found["path"]:
            kind = _path_type(sample, label)
        marked = self._add(key, kind, sample)
        self._keys_by_sample[sample] = next(reversed(self.by_key))
        return marked

    def _add(self, name: str, kind: FieldType, sample: str = "", *, required: bool = True) -> str:
        keys = itertools.chain([name], (f"{name}{number}" for number in itertools.count(2)))
        key = next(key for key in keys if key not in self.by_key)
        self.by_key[key] = Field(key, key, kind, sample and tr("In place of {sample}", sample=sample), required)
        return slot(key)

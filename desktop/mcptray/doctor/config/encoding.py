"""Rules about a file's bytes. Of the ways to read one that is not Unicode, only the user can say which is right."""

import contextlib
import json
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.common.text import guess_encoding
from mcptray.doctor.config.evidence import FileEvidence
from mcptray.doctor.config.revision import Fault, Revision, fault
from mcptray.doctor.config.syntax import beyond_repair, parsed_once, parsing_of
from mcptray.doctor.fixes import Fix, OneOf
from mcptray.doctor.ids import FindingId, Stage
from mcptray.documents.document import Decoded, decode
from mcptray.documents.syntax import DocumentError, LimitError

_RICH_TEXT = "{\\rtf"
# The code pages in which Windows saves "ANSI" text, each with the name that people know it by.
_NAMES = {
    "gb18030": "gbk", "cp950": "big5", "cp932": "shift-jis", "cp949": "euc-kr",
    **{f"cp{number}": f"windows-{number}" for number in (1252, 1251, 1250, 1253, 1254, 1255, 1256, 1257, 1258, 874)},
}  # fmt: skip


class Decoding(NamedTuple):
    evidence: FileEvidence
    # The text, which a fix saves as UTF-8. None if the file holds no text.
    revision: Revision | None = None
    decoded: Decoded | None = None
    error: DocumentError | None = None
    # For a legacy file, each encoding that fits, the likeliest first, with its syntax repaired where that can be done.
    choices: Mapping[str, Revision] = MappingProxyType({})


def decoding_of(evidence: FileEvidence, names_file: Callable[[str], bool]) -> Decoding:
    content = b"" if evidence.is_blank else evidence.content or b""
    if evidence.unreadable or content.startswith(_RICH_TEXT.encode()):
        return Decoding(evidence)
    try:
        decoded = decode(content)
    except DocumentError as error:
        texts = {} if isinstance(error, LimitError) else _legacy_texts(content)
        plain = {
            name: Revision(evidence, text, text, is_certain=False, is_garbled=True) for name, text in texts.items()
        }
        # A file is written only if it then parses, so each choice includes the repair of its syntax.
        repaired = {name: found for name, revision in plain.items() if (found := parsing_of(revision).repaired)}
        choices = dict(sorted(repaired.items(), key=lambda item: _doubts(item[1], names_file))) or plain
        return Decoding(evidence, next((plain[name] for name in choices), None), error=error, choices=choices)
    text = decoded.text.lstrip("\ufeff")
    takes_bom = bool(evidence.client.tolerance.bom) and decoded.encoding == "utf-8" and text == decoded.text
    return Decoding(evidence, Revision(evidence, text, text, has_bom=decoded.has_bom and takes_bom), decoded)


def no_text(decoding: Decoding) -> Iterator[Fault]:
    evidence, client = decoding.evidence, decoding.evidence.client
    if error := evidence.unreadable:
        title = tr("{client} cannot open its config file", client=client.title)
        yield Fault(FindingId.CONFIG_SYNTAX, title, error.title, error.remedy, at=Stage.FILE, effect="fatal")
    elif decoding.error and not decoding.revision:
        yield beyond_repair(evidence, decoding.error.title)
    elif not decoding.revision:
        title = tr("The config file is saved as rich text, which {client} cannot read", client=client.title)
        remedy = tr("Save it as plain text. In TextEdit, choose Format > Make Plain Text first.")
        yield fault(FindingId.CONFIG_SYNTAX, "fatal", title, Revision(evidence, _RICH_TEXT, "").quote_line(1), remedy)


def byte_order_mark(decoding: Decoding) -> Iterator[Fault]:
    evidence, revision, decoded = decoding.evidence, decoding.revision, decoding.decoded
    if not (revision and decoded) or (decoded.encoding, decoded.has_bom) == ("utf-8", revision.has_bom):
        return
    client, content = evidence.client, evidence.content or b""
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
    fix = revision.fix(tr("Save the file as UTF-8 without a BOM"))
    yield fault(FindingId.BOM, "fatal" if is_fatal else "none", title, shown, remedy, fix)


def legacy_encoding(decoding: Decoding) -> Iterator[Fault]:
    """The one fix asks which encoding it is, and the evidence shows the text in each."""
    evidence, choices = decoding.evidence, decoding.choices
    if not (decoding.error and choices):
        return
    names_by_sample: dict[str, list[str]] = {}
    for name, revision in choices.items():
        names_by_sample.setdefault(revision.beyond_ascii(), []).append(name)
    samples = [f"{', '.join(names)}: {sample}" for sample, names in names_by_sample.items()]
    asked = tr("Encoding in which the text reads correctly")
    question = Field("encoding", asked, "choice", required=True, choices=list(choices))
    rewrites = {name: revision.rewriting() for name, revision in choices.items() if revision.data is not None}
    fix = Fix(tr("Choose the encoding, and save the file as UTF-8"), OneOf(rewrites), False, (question,))
    # The JavaScript clients read on, with a replacement character for each byte that they do not know.
    is_fatal = evidence.client.syntax == "toml"
    try:
        parsed_once((evidence.content or b"").decode(errors="replace"), evidence.client.syntax)
    except DocumentError:
        is_fatal = True
    yield fault(
        FindingId.BOM,
        "fatal" if is_fatal else "none",
        tr("The config file is not saved as UTF-8, so {client} misreads it", client=evidence.client.title),
        "\n".join([f"{evidence.file.path}:{decoding.error.line}", *samples]),
        tr("Save it as UTF-8. Its bytes fit each encoding above, so choose the one whose text is what you wrote."),
        *([fix] if rewrites else []),
    )


def _doubts(revision: Revision, names_file: Callable[[str], bool]) -> tuple[int, bool]:
    """Lowest for the likeliest encoding: the paths that it spells exist, and its syntax needs no repair."""
    texts = map(json.loads, re.findall(r'"(?:[^"\\]|\\.)*"', json.dumps(revision.servers, default=str)))
    paths = (path for text in texts for path in (text, os.path.dirname(text)) if not path.isascii())
    return -sum(map(names_file, paths)), revision.text != revision.original


def _legacy_texts(content: bytes) -> dict[str, str]:
    """The text in each encoding that fits every byte, the guessed one first. Empty for binary data.

    A key is what the user answers to choose it: "gbk", or "utf-8+gbk" if only the lines that are not UTF-8 are GBK.
    """
    lines = content.removeprefix(b"\xef\xbb\xbf").splitlines(keepends=True)
    as_utf8 = [_decoded(line, "utf-8") for line in lines]
    guess = guess_encoding(b"".join(line for line, text in zip(lines, as_utf8, strict=True) if text is None))
    found = {}
    for codec in dict.fromkeys([guess, *_NAMES]) if guess else ():
        whole = [_decoded(line, codec) for line in lines]
        # Two programs may have written to one file, each in its own encoding.
        mixed = [text or legacy for text, legacy in zip(as_utf8, whole, strict=True)]
        name = _NAMES.get(codec, codec)
        for label, texts in ((f"utf-8+{name}", mixed), (name, whole))[mixed == whole :]:
            if None not in texts:
                found[label] = "".join(filter(None, texts))
    return found


def _decoded(line: bytes, codec: str) -> str | None:
    """None if the bytes do not fit, or give characters that nobody types."""
    with contextlib.suppress(UnicodeDecodeError):
        text = line.decode(codec)
        signs = () if codec == "utf-8" or text.isascii() else set(text)
        if all(sign.isascii() or unicodedata.category(sign) not in ("Cc", "Co") for sign in signs):
            return text
    return None

"""Text from other programs: bytes in an encoding that nobody stated, and terminal codes.

The relay's log writer imports this, so patterns are compiled at first use and chardet is imported late.
"""

import codecs
import re

_SAMPLE_BYTES = 16 * 1024
_UNDECODED = "[\ud800-\udfff]"
# A colour or cursor move (ESC[1;31m), a title or link (ESC]0;title BEL), or a character set (ESC(B).
_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][A-Z0-9])"
_CONTROLS = bytes([*range(9), 11, 12, *range(14, 32), 127])


def without_colours(text: str) -> str:
    return re.sub(_ESCAPE_SEQUENCE, "", text) if "\x1b" in text else text


def escaped(text: str) -> str:
    """With invisible characters written out, so that no line break or change of direction can hide a part."""
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in text)


def plain_text(data: bytes) -> str:
    """Terminal output without colours and control codes. Bytes that are not UTF-8 survive as lone surrogates."""
    if b"\x1b" in data:
        data = without_colours(data.decode("latin-1")).encode("latin-1")
    data = data.translate(None, _CONTROLS).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.decode(errors="surrogateescape")


def guess_encoding(data: bytes) -> str | None:
    """The name of the likeliest codec, such as "gb18030" or "cp1252", or None for binary data."""
    return weigh_encoding(data)[0]


def weigh_encoding(data: bytes) -> tuple[str | None, bool]:
    """`guess_encoding`, and whether there was enough text to rely on it. A few words often fit several encodings."""
    if b"\0" in data[:_SAMPLE_BYTES] or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        sample = data[:_SAMPLE_BYTES]
    else:
        # Plain ASCII would outweigh one Chinese comment, and the escapes of colour codes would count as binary.
        lines = b"".join(line for line in data.splitlines(keepends=True) if not line.isascii())
        start = max(len(re.split(rb"[\x80-\xff]", lines, maxsplit=1)[0]) - 200, 0)
        sample = lines[start : start + _SAMPLE_BYTES].replace(b"\x1b", b"")
        if _is_utf_8(sample):
            return "utf-8", True
    from chardet import EncodingEra, detect

    found = detect(sample, encoding_era=EncodingEra.MODERN_WEB, prefer_superset=True, compat_names=False)
    telling_bytes = len(re.findall(rb"[\0\x80-\xff]", sample))
    is_reliable = telling_bytes >= 8 and telling_bytes * found["confidence"] >= 2
    return found["encoding"] and codecs.lookup(found["encoding"]).name, is_reliable


def _is_utf_8(sample: bytes) -> bool:
    """chardet rules UTF-8 out at the first damaged byte, and logs have those where a write was cut short."""
    beyond_ascii = re.sub(r"[\0-\x7f]+", "", sample.decode(errors="surrogateescape"))
    return 5 * len(re.findall("[\udc80-\udcff]{1,3}", beyond_ascii)) <= len(re.sub(_UNDECODED, "", beyond_ascii)) + 1


def text_from(data: bytes) -> str:
    """The text, without a byte order mark. Bytes that do not fit the encoding become U+FFFD."""
    return data.decode(guess_encoding(data) or "utf-8", errors="replace").removeprefix("\ufeff")


def readable(text: str) -> str:
    """`text` with no lone surrogates, which stand for bytes that were not UTF-8. Other lines stay as they are."""
    if text.isascii() or not re.search(_UNDECODED, text):
        return text
    lines = text.split("\n")
    legacy = [number for number, line in enumerate(lines) if re.search(_UNDECODED, line)]
    undecoded = re.sub("[\0\ud800-\udc7f\udd00-\udfff]", "?", "\n".join(lines[number] for number in legacy))
    for number, line in zip(legacy, text_from(undecoded.encode(errors="surrogateescape")).split("\n"), strict=False):
        lines[number] = line
    return "\n".join(lines)

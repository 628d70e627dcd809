"""The ways in which a file that is not Unicode can be read. Only the user can say which is right."""

import contextlib
import unicodedata
from dataclasses import dataclass

from mcptray.common.text import guess_encoding

# The code pages in which Windows saves "ANSI" text, each with the name that people know it by.
_NAMES = {
    "gb18030": "gbk", "cp950": "big5", "cp932": "shift-jis", "cp949": "euc-kr",
    **{f"cp{number}": f"windows-{number}" for number in (1252, 1251, 1250, 1253, 1254, 1255, 1256, 1257, 1258, 874)},
}  # fmt: skip


@dataclass(frozen=True)
class Decoding:
    # What the user answers to choose it: "gbk", or "utf-8+gbk" if only the lines that are not UTF-8 are GBK.
    name: str
    text: str


def decodings(content: bytes) -> list[Decoding]:
    """Each that fits every byte, the guessed one first. Empty for binary data."""
    lines = content.removeprefix(b"\xef\xbb\xbf").splitlines(keepends=True)
    as_utf8 = [_decoded(line, "utf-8") for line in lines]
    guess = guess_encoding(b"".join(line for line, text in zip(lines, as_utf8, strict=True) if text is None))
    found = []
    for codec in dict.fromkeys([guess, *_NAMES]) if guess else ():
        whole = [_decoded(line, codec) for line in lines]
        # Two programs may have written to one file, each in its own encoding.
        mixed = [text or legacy for text, legacy in zip(as_utf8, whole, strict=True)]
        name = _NAMES.get(codec, codec)
        for label, texts in ((f"utf-8+{name}", mixed), (name, whole))[mixed == whole :]:
            if None not in texts:
                found.append(Decoding(label, "".join(filter(None, texts))))
    return found


def _decoded(line: bytes, codec: str) -> str | None:
    """None if the bytes do not fit, or give characters that nobody types."""
    with contextlib.suppress(UnicodeDecodeError):
        text = line.decode(codec)
        signs = () if codec == "utf-8" or text.isascii() else set(text)
        if all(sign.isascii() or unicodedata.category(sign) not in ("Cc", "Co") for sign in signs):
            return text
    return None

"""Mends strings: quotes that are curly, missing, doubled or unescaped, and backslashes meant as themselves."""

import re

from mcptray.common.regexes import regex
from mcptray.documents.repairing.edits import Edit, Kind, UnrepairableError
from mcptray.documents.syntax import Syntax

CURLY_DOUBLE = "“”„‟＂«»「」"
CURLY_SINGLE = "‘’‚＇"
QUOTES = "\"'" + CURLY_DOUBLE + CURLY_SINGLE

# A broken string is looked for this far, which keeps the work linear on a file of one long line.
_WINDOW = 4096
_SPACE = r"(?:[^\S\n]|[\u200b-\u200f\u202a-\u202e\u2060\ufeff])*+"
_COMMENT_OR_END = r"$|//\s|/\*|\#"
# What can come after a string: the end of the line, a bracket, or a delimiter and then the start of something else.
_FOLLOWER = regex(
    rf"""{_SPACE}(?:{_COMMENT_OR_END}|[\]}}］｝】]
        |[,，、;；:：=＝](?:{_SPACE}[,，])*+{_SPACE}
         (?:{_COMMENT_OR_END}|//|[{QUOTES}\[\]{{}}［］｛｝【】]|-?\d|(?i:true|false|null|none)\b
           |[\w-]++{_SPACE}[:：=＝]))""",
    re.VERBOSE | re.MULTILINE,
)
_LOOSE_FOLLOWER = regex(rf"{_SPACE}(?:[,，、;；:：=＝{{\[{QUOTES}]|//|\.[\w\"'])|[ \t]+(?:\d|true|false|[\w-]+ *=)")
_STRICT = {'"': regex(r'"(?:[^"\\\n]|\\[^\n])*+"'), "'": regex(r"'[^'\n]*+'")}
_SWALLOWED_DELIMITER = regex(r"(?:[\]}] *)*(?:,| *:| +=) *(?:[\[{] *)*$")
_SWALLOWED_SCALAR = regex(r"[\w-]+(?=: *(?:true|false|null|\d+) *(?:[,}]|$))")
_WRAPPED_REST = regex(r'\n([^"\n:]*)"[ \t]*(?:[,\]}]|\r?$)', re.MULTILINE)
_SURPLUS_QUOTE = regex(r'""([^"\s,:\]}][^"]*)"|"([^"]*[^"\s,:=\[{\\])""')
_MIXED_QUOTES = regex(f"\"[^{QUOTES}]+'|'[^{QUOTES}]+\"")
_UNESCAPED_QUOTE = regex(r'\\.|"')
_CONTROL = regex(r"[\x00-\x1f]")
_RUN = regex(r"\\+")
_ESCAPES = {
    "json": regex(r'["/bfnrt]|u[0-9a-fA-F]{4}'),
    "toml": regex(r'["bfnrte]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00[01][0-9a-fA-F]{5}'),
}
_CODE_POINT = regex(r"u[0-9a-fA-F]{4}")
_PATH_START = regex(r"(?:^|[=;]|^\w+:/+)(?:[A-Za-z]:|\.{1,2}|~|%\w+%|\$\{[\w:]+\})[\\/]|^\\\\\w")
_DRIVE_OR_FOLDER = regex(r"(?<![A-Za-z])[A-Za-z]:\\|[\w.]\\(?:[\w.@]{2}|[^\x00-\x7f])")
_FILE_NAME = regex(r"[\w.][\w.\\/@-]*\.[A-Za-z]\w{0,3}")
_CONTROL_THEN_NAME = regex(r"[bfnrte][\w.-]|x[0-9a-fA-F]{2}|[bfrt](?:\\|$)")


def is_followed_well(text: str, offset: int) -> bool:
    return _FOLLOWER.match(text, offset) is not None


def strict_end(text: str, start: int) -> int:
    """The end of a string in text that parses."""
    found = _STRICT[text[start]].match(text, start)
    assert found
    return found.end()


def scan_string(text: str, start: int, syntax: Syntax, is_value: bool) -> tuple[int, list[Edit]]:
    """The end of the string that opens at `start`, and the edits that make it a proper one."""
    opener = text[start]
    is_literal = syntax == "toml" and opener == "'"
    is_proper = opener == '"' or is_literal
    strict = _STRICT[opener].match(text, start) if is_proper else None
    if strict and _ends_here(text, strict):
        return strict.end(), [] if is_literal else content_edits(text, start + 1, strict.end() - 1, syntax)

    line = text[start : start + _WINDOW].partition("\n")[0].rstrip("\r")
    if is_proper and (doubled := re.match(r'""([^"\s,\]}][^"]*)""', line)):
        end = start + doubled.end()
        extra = [Edit(start, start + 1, "", "inner-quote"), Edit(end - 1, end, "", "inner-quote")]
        return end, extra + content_edits(text, start + 2, end - 2, syntax)

    if is_proper and (surplus := _with_surplus_quote(text, start, line, syntax)):
        return surplus

    stop, end = _find_end(text, start, line, is_value)
    quote = "'" if is_literal or (syntax == "toml" and opener in CURLY_SINGLE and "'" not in text[start:stop]) else '"'
    edits = [] if quote == "'" else content_edits(text, start + 1, stop, syntax)
    for first, last in ((start, start + 1), (stop, end)):
        if (old := text[first:last]) != quote:
            # TOML's last line may well end in a string, and a line break after it shows that nothing is missing.
            rest = text[last : last + _WINDOW]
            edits.append(Edit(first, last, quote, _kind_of(old, not (rest if syntax == "toml" else rest.strip()))))
    return end, edits


def _with_surplus_quote(text: str, start: int, line: str, syntax: Syntax) -> tuple[int, list[Edit]] | None:
    """`""a"` or `"a""`, as an editor that closes quotes by itself leaves them."""
    found = _SURPLUS_QUOTE.match(line)
    if not found or not is_followed_well(text, end := start + found.end()):
        return None
    first, last = found.span(found.lastindex or 0)
    surplus = start if first == 2 else end - 1
    return end, [
        Edit(surplus, surplus + 1, "", "inner-quote"),
        *content_edits(text, start + first, start + last, syntax),
    ]


def content_edits(text: str, start: int, end: int, syntax: Syntax) -> list[Edit]:
    """Makes `text[start:end]` fit to stand between double quotes."""
    raw = fixed = text[start:end]
    kinds: list[Kind] = []
    if "\\" in raw and has_bad_escape(raw, syntax):
        fixed = with_literal_backslashes(raw, syntax)
        kinds.append("backslash")
    if '"' in raw and (escaped := _UNESCAPED_QUOTE.sub(lambda found: found[0].rjust(2, "\\"), fixed)) != fixed:
        fixed = escaped
        kinds.append("inner-quote")
    if _CONTROL.search(raw if syntax == "json" else raw.replace("\t", "")):
        fixed = _CONTROL.sub(lambda found: "\\t" if found[0] == "\t" else f"\\u{ord(found[0]):04x}", fixed)
        kinds.append("control")
    return [Edit(start, end, fixed, kinds[0])] if kinds else []


def _kind_of(old_quote: str, is_last: bool) -> Kind:
    if not old_quote:
        return "cut-off" if is_last else "missing-quote"
    return "quote" if old_quote in "\"'" or old_quote.isspace() or len(old_quote) > 1 else "smart-quote"


def _ends_here(text: str, strict: re.Match[str]) -> bool:
    """Whether the quote that a strict parser would stop at is the one that the writer meant."""
    content, end = strict[0][1:-1], strict.end()
    if not content.isascii():
        curly = re.search(f"[{CURLY_DOUBLE}]", content)
        if curly and curly[0] == "”" and re.match(r"\s*[,，:：=\]}]", content[curly.end() :]):
            return False
    if content.startswith(("{", "[")) and content[-1] in "{[ " and text[end : end + 1].isalnum():
        return False
    if is_followed_well(text, end):
        return True
    if text[end : end + 1] == '"' and _SURPLUS_QUOTE.match(f'{strict[0]}"') and is_followed_well(text, end + 1):
        return False
    if text[end : end + 1] == '"' and (not content or _SWALLOWED_DELIMITER.search(content[-40:])):
        return False
    return _LOOSE_FOLLOWER.match(text, end) is not None and not content.endswith((", ", ": ", "= ", ": [", "= ["))


def _find_end(text: str, start: int, line: str, is_value: bool) -> tuple[int, int]:
    """The span of the closing quote, which is empty when the quote is missing."""
    opener = line[0]
    closers = "'" + CURLY_SINGLE if opener in "'" + CURLY_SINGLE else '"' + CURLY_DOUBLE
    if nested := re.match(r'"(?:\{ *".*?\}|\[ *".*?\])(?="\s*(?:[,\]}]|$))', line):
        return start + nested.end(), start + nested.end() + 1
    if (mixed := _MIXED_QUOTES.match(line)) and is_followed_well(text, start + mixed.end()):
        return start + mixed.end() - 1, start + mixed.end()
    fallback, inner_curlies = None, 0
    for found in re.finditer(f"[{closers}]", line[1:]):
        offset = found.start() + 1
        is_escaped = found[0] == '"' and line[offset - 1] == "\\" and line[offset - 2] != "\\"
        if is_escaped and not looks_like_path(line[1:offset]):
            continue
        ends_well = is_followed_well(text, start + offset + 1) or (
            found[0] != opener and found[0] in "”’" and _LOOSE_FOLLOWER.match(text, start + offset + 1) is not None
        )
        is_opening = found[0] in "\"'“‘" and offset > 1 and not is_escaped
        opens_next = is_opening and (not ends_well or line[offset + 1 : offset + 2] == '"')
        if opens_next and _SWALLOWED_DELIMITER.search(line, max(offset - 40, 1), offset):
            stop = start + _content_end(line[:offset], is_value)
            return fallback or (stop, stop)
        if ends_well:
            if inner_curlies % 2 == 0 or found[0] in "\"'":
                return start + offset, start + offset + 1
            fallback = fallback or (start + offset, start + offset + 1)
        inner_curlies += found[0] not in "\"'"
    if fallback:
        return fallback
    if len(line) >= _WINDOW - 1:
        raise UnrepairableError
    line_end = start + len(line)
    if wrapped := _WRAPPED_REST.match(text, line_end + text.startswith("\r", line_end)):
        # The line break is either part of a wrapped value or the gap between two; only a blank rest settles it.
        if wrapped[1].strip():
            raise UnrepairableError
        return line_end, wrapped.end(1) + 1
    stop = start + _content_end(line, is_value)
    if stop > start + 1 and text[stop - 1] in QUOTES and text[stop - 1] not in text[start + 1 : stop - 1]:
        return stop - 1, stop
    return stop, stop


def _content_end(rest: str, is_value: bool) -> int:
    """Where a string stops that has no closing quote: before the delimiters and the comment that it ran into."""
    if not is_value and (key := _SWALLOWED_SCALAR.match(rest, 1)):
        return key.end()
    rest = re.split(r"\s(?://|#) |, *[\w-]+ += *[\[{ ]*$", rest, maxsplit=1)[0]
    unpaired = {"]": rest.count("]") - rest.count("["), "}": rest.count("}") - rest.count("{")}
    end = len(rest)
    while end > 1:
        last = rest[end - 1]
        if last in unpaired and unpaired[last] > 0:
            unpaired[last] -= 1
        elif last in "[{" and (not is_value or rest[end - 2] in " ,[{"):
            unpaired["]" if last == "[" else "}"] += 1
        elif not (last.isspace() or last in ",，" or (not is_value and last in ":：=")):
            break
        end -= 1
    return end


def _lone(raw: str) -> list[int]:
    """The offset after each backslash that starts an escape other than a doubled backslash."""
    return [run.end() for run in _RUN.finditer(raw) if len(run[0]) % 2]


def has_bad_escape(raw: str, syntax: Syntax) -> bool:
    return any(not _ESCAPES[syntax].match(raw, offset) for offset in _lone(raw))


def is_garbled_path(raw: str) -> bool:
    r"""Whether a string that parses is a path such as `C:\temp\new`, which now holds a tab and a line break."""
    looks_like_path = _PATH_START.search(raw) or _FILE_NAME.fullmatch(raw)
    return bool(looks_like_path) and any(_CONTROL_THEN_NAME.match(raw, offset) for offset in _lone(raw))


def looks_like_path(raw: str) -> bool:
    return bool(_PATH_START.search(raw) or _DRIVE_OR_FOLDER.search(raw))


def with_literal_backslashes(raw: str, syntax: Syntax) -> str:
    """The text between the quotes, with the backslashes doubled that were not meant as escapes.

    In a path that is all of them. In other text, such as a regular expression, it is those that start no escape.
    """
    is_path = looks_like_path(raw) or is_garbled_path(raw)
    # The two backslashes that start a network path are both meant, unless the writer doubled the others too.
    is_share = is_path and re.match(r"\\\\[\w?.]", raw) is not None and "\\\\" not in raw[2:]

    def doubled(run: re.Match[str]) -> str:
        if len(run[0]) % 2 == 0:
            return run[0] * 2 if is_share else run[0]
        after = run.end()
        if is_path:
            is_meant = raw[after : after + 1] in ('"', "/") or (
                _CODE_POINT.match(raw, after) is not None and raw[after - 2 : after - 1] != ":"
            )
        else:
            is_meant = True
        return run[0] if is_meant and _ESCAPES[syntax].match(raw, after) else run[0] + "\\"

    return _RUN.sub(doubled, raw)

"""What the error of a tool call means: one of `causes`, or of these, which at a start have rules of their own."""

from enum import Enum

from mcptray.common.i18n import tr_noop
from mcptray.common.regexes import regex
from mcptray.doctor.causes import Cause, cause_in


class CallError(Enum):
    """Each row has a pattern, and a sample that it must match."""

    def __init__(self, pattern: str, sample: str, title: str, remedy: str) -> None:
        self.pattern = regex(pattern)
        self.sample, self.title, self.remedy = sample, title, remedy

    def named_in(self, error: str) -> str:
        found = self.pattern.search(error)
        return next(filter(None, found.groups()), "") if found else ""

    NO_VARIABLE = (
        r"\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)\W{0,2}(?: environment variable)?(?: is)? ?"
        r"(?:not (?:set|defined|configured)|required|missing|未设置|未配置)"
        r"|(?:KeyError: '|(?i:missing|please set|缺少|请设置)[^A-Z\n]{0,40})([A-Z][A-Z0-9]*_[A-Z0-9_]+)",
        "Error: NOTES_API_KEY environment variable is not set",
        tr_noop("A variable that it needs is not set"),
        tr_noop("Add the variable that the error names to the entry's env."),
    )
    QUOTA = (
        r"(?i)too many requests|rate.?limit(?:ed| exceeded| reached)|quota exceeded|exceeded .{0,20}quota"
        r"|insufficient.(?:quota|balance|credits)|余额不足",
        "HTTP 429 Too Many Requests",
        tr_noop("A service that it calls says that a limit or quota is used up"),
        tr_noop("Wait, or check your plan with that service."),
    )
    NO_PROGRAM = (
        r"spawn(?:Sync)? \S+ ENOENT|command not found|sh: \d+: \S+: not found|executable file not found"
        r"|is not recognized as an internal|不是内部或外部命令|Executable doesn't exist at",
        "spawn ffmpeg ENOENT",
        tr_noop("A program that it runs is not found"),
        tr_noop("Install that program. If you have it, add its folder to PATH in the entry's env."),
    )
    NO_MODULE = (
        r"No module named|Cannot find (?:module|package)",
        "No module named 'openpyxl'",
        tr_noop("A package that it needs is not installed"),
        tr_noop("Install that package where the server runs. For uvx, add --with and its name."),
    )
    ENCODING = (
        r"'(?!utf-?8)[\w-]+' codec can't (?:en|de)code",
        "'gbk' codec can't encode character",
        tr_noop("It uses a legacy encoding, not UTF-8"),
        tr_noop("Set PYTHONUTF8=1 in the entry's env."),
    )


# A call's own arguments can bring these about: a path, or the address of a page to fetch.
_PASSING = (Cause.NO_FILE, Cause.NO_ACCESS, Cause.HTTP_STATUS, Cause.UNKNOWN_HOST, Cause.REFUSED, Cause.UNREACHABLE)


def cause_of(error: str) -> CallError | Cause | None:
    error = error[:4000]
    if own := next((row for row in CallError if row.pattern.search(error)), None):
        return own
    found = cause_in(error)
    return found[0] if found else None


def is_lasting(cause: CallError | Cause | None) -> bool:
    """Whether the next call will meet it too, whatever its arguments."""
    return cause is not None and cause not in _PASSING

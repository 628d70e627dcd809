"""Finds the root of an error in what a program printed, whichever runtime or launcher printed it."""

import functools
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mcptray.common.regexes import regex

_LONGEST_HEADLINE = 160
_MOST_DETAILS = 5
_MOST_LINKS = 4
_MOST_LINES = 1500
PYTHON_FRAME = regex(r'File "([^"\n]+)", line (\d+)')
NODE_FRAME = regex(r"(?m)(?:^|\(|at )(?:file://)?((?:[A-Za-z]:)?[/\\][^\n()]*?\.[cm]?[jt]s):(\d+)")
# `TypeError: …`, `java.io.IOException: …`, `panic: …`, `error: …`, `notes: error: …`, `错误：…`
ERROR_LINE = regex(
    r"^(?:Uncaught |Unhandled exception\. |Exception in thread \"[^\"]*\" |PHP )?"
    r"(?:[\w.$]*(?:Error|Exception)\b|panic:|thread '.*' (?:\(\d+\) )?panicked|(?i:fatal)|(?:[\w.-]+: )?error[:\[]"
    r"|[×x] [A-Z]|docker: |错误|(?:[a-z_]\w*\.)+[A-Z]\w+: )"
)
_SOUNDS_BAD = regex(
    r"(?i)error|exception|fatal|fail|cannot|can't|could ?n[o']t|unable|invalid|denied|missing|not found|required"
    r"|refused|unknown|unrecogni[sz]ed|unsupported|no such|not (?:set|exist|supported|installed|defined|allowed|valid)"
    r"|skipping|please (?:provide|specify|set)|timed out|\bmust\b|expired|unauthori|错误|失败|无法|缺少|找不到|不存在"
    r"|拒绝|无效|超时|未设置|未配置"
    r"|不是|必须"
)
# Frames, carets, banners and pointers to help.
_SAYS_NOTHING = regex(
    r"^(?:at |Node\.js v\d|Bun v\d|npm notice|(?:\+ Exception Group )?Traceback|During handling|The above exception"
    r"|File \"|[\W_]+$|\W*\d+ -{4,}|\.\.\. \d+ |--- End of|goroutine \d|[\w./*()-]+\(.*\)$|\S+\.go:\d+|exit status \d"
    r"|note: run with|[Ss]tack backtrace|For (?:further|more) information|(?:See|Run|Try|Use) .{0,60}(?:-h|help)\b"
    r"|node:[\w/]+:\d+$|throw |Require stack|Emitted 'error'|(?:code|errno|syscall|requireStack|stack): |\d+ +\| "
    r"|[│╭╰] )"
)
# An error that says only that there was one.
_VAGUE = regex(
    r"(?i)(?:\W|fatal|error|exception|uncaught|unhandled|unexpected|an?\b|the\b|occurred|failed|failure|to\b|in\b"
    r"|during|while|with|due|start(?:ing|up)?|run(?:ning)?|initiali[sz]\w+|main|mcp|server|application|process"
    r"|command|exit(?:ed|ing)?|non-zero|code|status|\d|aborting|shutting down|runtime|aggregate|system"
    r"|connection closed"
    r"|错误|服务器?|启动|初始化|失败|退出)*+"
    r"|.*(?:errors in a TaskGroup|CancelledError|KeyboardInterrupt|operation on closed file|returned non-zero exit"
    r"|StopIteration|BrokenResourceError|ClosedResourceError|Event loop is closed|_enter_buffered_busy).*"
)
# `2026-01-05 10:00:00,123 - notes - ERROR - `, `[main] WARN `, `❌ `
_PREFIX = regex(
    r"(?:\[?(?:\d{2,4}[-/]\d\d[-/]\d\d[T ]+)?\d\d:\d\d:\d\d[\d.,:+Z]*\]?|\[(?!Errno|WinError|cause"
    r"|errors)[^\]]{1,60}\]:?"
    r"|(?:[\w.-]+ - )?(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|CRITICAL|SEVERE)\b(?::[\w.]+:|:)?"
    r"|[-|❌⚠✗✖🚨💥\ufe0f]|\s)*+"
)
_CALM = regex(r"(?i)\b(?:trace|debug|info|warn(?:ing)?)\b|⚠")
_GRAVE = regex(r"(?i)\b(?:error|fatal|critical|severe|panic)\b|[❌✗✖]")
_WARNING = regex(r"(?i)(?:npm |\(node:\d+\) .{0,12}|\S+:\d+: )?\w*warn(?:ing)?\b|info\b|debug\b|警告")
# What Java, Rust, uv, deno, Node and .NET put before the error that led to the one above.
_CAUSE = regex(r"(?i:caused by|cause):\s*|\[cause\]: |\[errors\]: \[|---> |[├╰]─▶ |[|`]-> ")
_WRAPPER = regex(
    r"(?:(?i:(?:fatal )?error|fatal|panic|docker): |[×x] (?=[A-Z])|Uncaught (?:\(in promise\) )?|Unhandled exception\. "
    r"|Exception in thread \"[^\"]*\" |\d+: |(?:[a-z_][\w$]*\.)+(?=[A-Z]\w+(?::|$))|Error response from daemon: )*+"
)
_NPM = regex(r"npm (?:error|ERR!) ?")
_NPM_ASIDE = regex(r"(?:A complete log|code|path|command|errno|syscall|signal|cwd|dest|Log files)\b|\S+\.log$|$")
_USAGE = regex(r"(?i)\s*(?:usage(?: of \S+)?(?::|$)|(?:available |sub)?(?:commands|options|flags):?$|用法|使用方法)")
_WRAPPED_START = regex(r" *(?:×|[├╰]─▶) | +(?:x|[|`]->|help:|hint:) ")


@dataclass(frozen=True)
class Failure:
    # The line with the root of the error, as it was printed.
    line: str = ""
    # That line among the errors that it led to, in the printed order, and then the lines that explain it.
    lines: tuple[str, ...] = ()
    # The same without the lines that explain it.
    errors: tuple[str, ...] = ()
    # The root without its time, level and wrappers: short enough for a title.
    headline: str = ""
    # If not, `line` is only the last thing that it said.
    is_error: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def lines_of(text: str) -> list[str]:
    """Without the source lines that a traceback quotes, which would match signs that the server never gave."""
    return [line.strip() for line in _indented_lines(text)]


def _indented_lines(text: str) -> list[str]:
    lines: list[str] = []
    after_frame = after_heading = is_wrapped = in_error_box = False
    for raw in text.split("\n"):
        line = raw[:2000].rstrip()
        if is_wrapped and not _WRAPPED_START.match(line) and (rest := re.match(r" +[│|]? {2,}(\S.*)", line)):
            lines[-1] = f"{lines[-1]} {rest[1]}"[:2000]  # uv wraps its messages.
            continue
        line = re.sub(r"^\s*\| ", "", line)  # The margin of an exception group.
        in_error_box = line.startswith("╭─ Error") or (in_error_box and line.startswith("│"))
        if in_error_box:
            line = f"Error: {line.strip('│ ')}" if line.startswith("│") else ""
        is_source = (after_frame and line.startswith("    ")) or (after_heading and not ERROR_LINE.match(line))
        if line.strip() and not is_source:
            lines.append(line)
        is_wrapped = bool(_WRAPPED_START.match(line)) and not is_source
        after_frame, after_heading = bool(PYTHON_FRAME.search(line)), bool(NODE_FRAME.fullmatch(line))
    return lines


def complaining_lines(text: str) -> list[str]:
    """The error that ended it, and every other line that sounds like one, warnings included."""
    return [*failure_in(text).lines, *(line for line in split_usage(text)[1] if _SOUNDS_BAD.search(line))]


def split_usage(text: str) -> tuple[list[str], list[str]]:
    """The lines of a usage text, and the others. Help speaks of errors and required things without meaning any."""
    usage, others, is_usage = [], [], False
    for line in _indented_lines(text):
        is_usage = bool(_USAGE.match(line)) or (is_usage and (line[0].isspace() or not _SOUNDS_BAD.search(line)))
        if is_usage:
            usage.append(line)
        else:
            others.append(line.strip())
    return usage, others


@functools.lru_cache(maxsize=16)
def failure_in(text: str) -> Failure:
    usage, lines = split_usage(text)
    lines = lines[-_MOST_LINES:]
    of_npm = [line for line in lines if _NPM.match(line)]
    lines = [line for line in lines if not _NPM.match(line)]
    # After `npm start`, npm only repeats that the server has failed.
    if of_npm and not (re.search("Lifecycle script|ELIFECYCLE", text) and _head(lines) is not None):
        return _of_npm(of_npm)
    if (head := _head(lines)) is None:
        last = [*usage[:1], *(line for line in lines if not _SAYS_NOTHING.match(line))][-1:]
        return Failure(last[0].strip(), (last[0].strip(),), (), _headline(last[0], ())) if last else Failure()
    links = _python_chain(lines, head) or [*_lead_up(lines, head), head, *_causes(lines, head)]
    root = _root(lines, links, head)
    details = _details(lines, root)
    shown = sorted({*links[:1], *links[-_MOST_LINKS:], root})
    errors = tuple(lines[index] for index in shown)
    said = tuple(dict.fromkeys([*errors, *details, *_details(lines, links[-1])]))
    return Failure(lines[root], said, errors, _headline(lines[root], details), is_error=True)


def _of_npm(printed: Sequence[str]) -> Failure:
    """npm states its error first, unless it passes on the output of an install script."""
    bare = {_NPM.sub("", line, 1).strip(): line for line in printed}
    code = [line for said, line in bare.items() if said.startswith("code ")][:1]
    told = [said for said in bare if not _NPM_ASIDE.match(said) and not _SAYS_NOTHING.match(said)] or list(bare)
    inner = [said for said in told if ERROR_LINE.match(said.removeprefix("gyp ERR! stack "))]
    root = (inner or told)[0]
    lines = [*code, *(bare[said] for said in told[told.index(root) :][:_MOST_DETAILS])]
    return Failure(bare[root], tuple(dict.fromkeys(lines)), (*code, bare[root]), _headline(root, ()), is_error=True)


def _level_and_message(line: str) -> tuple[str, str]:
    """What a logger put before the message, and the message. A JSON or logfmt record gives its fields."""
    fields: dict[str, object] = dict(re.findall(r'\b(level|msg|err|error)="?((?<=")(?:[^"\\]|\\.)*|\w+)', line))
    if line.startswith('{"'):
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError):
            fields = {}
    parts = [fields.get(key) for key in ("msg", "message", "event", "error", "err")]
    said = [str(part.get("message", part) if isinstance(part, dict) else part) for part in parts if part]
    if said and (line.startswith("{") or "msg" in fields):
        level = fields.get("level") or fields.get("severity") or ""
        # pino numbers its levels.
        return ("error" if level >= 50 else "info") if isinstance(level, int) else str(level), ": ".join(said)
    start = _PREFIX.match(line)
    assert start
    return start[0], line[start.end() :]


def _gravity(line: str) -> int:
    """2 for an error in a runtime's or logger's own form, 1 for words that sound like one, -1 for a mere remark."""
    level, message = _level_and_message(line)
    if _SAYS_NOTHING.match(line) or _CAUSE.match(line):
        return 0
    if _WARNING.match(message) or (_CALM.search(level) and not _GRAVE.search(level)):
        return -1
    return 2 if ERROR_LINE.match(message) or _GRAVE.search(level) else 1 if _SOUNDS_BAD.search(message) else 0


def _is_vague(line: str) -> bool:
    return _VAGUE.fullmatch(_bare(line)) is not None


def _head(lines: Sequence[str]) -> int | None:
    """Where the last error begins. One after which the server went on logging as usual counts only if no other does."""
    gravity = [_gravity(line) for line in lines]
    bad = [index for index, grade in enumerate(gravity) if grade > 0]
    telling = [index for index in bad if not _is_vague(lines[index]) or any(_causes(lines, index))]
    if not telling:
        return bad[-1] if bad else None
    went_on = max((index for index in range(telling[-1]) if gravity[index] < 0), default=-1)
    recent = [index for index in telling if index > went_on]
    grave = [index for index in recent if gravity[index] == 2]
    # Plain words come as a statement and then advice, so the first of the last run of them counts.
    first = recent[-1]
    while first - 1 in recent:
        first -= 1
    return grave[-1] if grave else first


def _python_chain(lines: Sequence[str], head: int) -> list[int]:
    """Python prints the first error first, and a sentence between each two."""
    links = [head]
    for index in range(head - 1, 0, -1):
        if lines[index].startswith(("The above exception", "During handling")):
            earlier = (at for at in range(index - 1, -1, -1) if ERROR_LINE.match(lines[at]))
            links.insert(0, next(earlier, index - 1))
        elif lines[index].startswith("Traceback") and not lines[index - 1].startswith(("The above", "During")):
            break
    return links if len(links) > 1 else []


def _lead_up(lines: Sequence[str], head: int) -> list[int]:
    start = head
    while start > max(head - 2, 0) and _gravity(lines[start - 1]) > 0:
        start -= 1
    return list(range(start, head))


def _causes(lines: Sequence[str], head: int) -> Iterator[int]:
    """A marker alone on its line, as Rust and deno print it, is followed by its errors, numbered if several."""
    is_listed = False
    for index in range(head + 1, min(len(lines), head + 500)):
        marker = _CAUSE.match(lines[index])
        if (marker and lines[index][marker.end() :]) or is_listed:
            yield index
        is_alone = bool(marker and not lines[index][marker.end() :])
        is_listed = is_alone or (is_listed and bool(re.match(r"\d+: ", "".join(lines[index + 1 : index + 2]))))


def _root(lines: Sequence[str], links: Sequence[int], head: int) -> int:
    deepest_first = [index for index in reversed(links) if index >= head]
    for earlier, later in reversed(list(itertools.pairwise(links))):
        # An error that was being handled may have been expected, and a missing key says less than its handler does.
        is_direct = any(line.startswith("The above exception") for line in lines[earlier:later])
        if later > head or not is_direct or lines[earlier].startswith("KeyError"):
            break
        deepest_first.insert(0, earlier)
    return next((index for index in deepest_first if not _is_vague(lines[index])), head)


def _details(lines: Sequence[str], root: int) -> list[str]:
    """The lines after an error that go on with it, and a launcher's hints."""
    details = []
    for line in lines[root + 1 : root + 40]:
        if re.match(r"at |Traceback|During handling|The above|goroutine|Require stack", line) or _gravity(line) < 0:
            break
        if not _SAYS_NOTHING.match(line) and not _CAUSE.match(line):
            details.append(re.sub(r" \[type=.*", "", line))  # Pydantic goes on to quote the value.
    hints = [line for line in lines[root + 1 :] if line.startswith(("hint:", "help:"))]
    return list(dict.fromkeys([*details[:_MOST_DETAILS], *hints[:2]]))


def _bare(line: str) -> str:
    message = _level_and_message(line.strip())[1]
    if marker := _CAUSE.match(message):
        message = message[marker.end() :]
    return _WRAPPER.sub("", message, 1).strip()


def _headline(line: str, details: Sequence[str]) -> str:
    said = _bare(line)
    if re.match(r"thread '.*panicked at \S+:$", said) and details:
        said = details[0]
    elif fields := re.findall(r"""["']?message["']?: ["'](.+)["']""", "\n".join(details)) if said[-1:] in "[{" else []:
        said = f"{said[:-1]}{fields[0]}"
    elif re.search(r"(?:[:：]|validation errors? for \S+)$", said) or _is_vague(line):
        said = f"{said.rstrip(':： ')}: {' '.join(map(_bare, details[:2]))}".strip(": ")
    if len(said) > _LONGEST_HEADLINE:
        # Go and others put the root last. A cut inside a word could halve a secret, which would then not be masked.
        start, end = (
            said[: _LONGEST_HEADLINE // 2].rpartition(" ")[0],
            said[-_LONGEST_HEADLINE // 2 :].partition(" ")[2],
        )
        said = f"{start} … {end}".strip()
    return said.rstrip(" {") or line.strip()[:_LONGEST_HEADLINE]

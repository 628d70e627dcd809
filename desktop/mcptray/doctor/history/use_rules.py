"""The server lists its tools, and then fails in use: its calls fail or hang, or it exits in mid-session."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from mcptray.common.fields import Field
from mcptray.common.i18n import tr, tr_noop
from mcptray.common.regexes import regex
from mcptray.doctor import stderr
from mcptray.doctor.causes import Cause
from mcptray.doctor.evidence import Evidence, ToolCall
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix, answer
from mcptray.doctor.history.call_errors import CallError, cause_of, is_lasting
from mcptray.doctor.history.use import SAME_MOMENT_SECONDS
from mcptray.doctor.ids import FindingId
from mcptray.doctor.signatures import Signature
from mcptray.doctor.values import with_env
from mcptray.logs.records import clock_text

_KEEPS_FAILING = 3
# A call by itself shows a hang only after this long: its user may just have changed their mind, or the tool be slow.
_LONE_SECONDS = {"hung": 3, "waiting": 10}
# The caller's own mistake, which the next call need not repeat.
_BAD_ARGUMENTS = regex(r"(?i)-32602|invalid (?:argument|param|input)|validation error|unknown tool")
_IDLE = regex(r"(?i)\bidle|inactiv|空闲")
_STARTS_CHILD = regex(r"""subprocess\.\w+\(|os\.(?:system|popen)\(|create_subprocess_|stdio: ?['"]inherit""")
_REFUSED_WRITE = regex(
    r"(?i)EROFS|read-only file|EACCES|Errno 13\]|WinError 5\]|unable to open database|ENOENT.{0,40}mkdir"
)
_UNTIL_SUCCESS = tr_noop("This warning goes when a call succeeds.")


def failing_calls(evidence: Evidence) -> Iterator[Finding]:
    calls = _calls(evidence)
    for failed in _runs(calls, ("error",)):
        failed = [call for call in failed if not _BAD_ARGUMENTS.search(call.error)]
        if not failed or failed[-1].time < evidence.view.use.edited:
            continue
        error = failed[-1].error
        cause, alike = cause_of(error), [call for call in failed if _is_alike(call.error, error)]
        if any(call.outcome == "ok" for call in calls):
            keeps_failing = len(alike) >= _KEEPS_FAILING
        else:
            keeps_failing = (
                len(failed) >= _KEEPS_FAILING
                or len(alike) > 1
                or is_lasting(cause)
                or _is_about_start_folder(evidence, error)
            )
        if keeps_failing:
            yield _failing(evidence, failed, cause)
            return


def _failing(evidence: Evidence, failed: Sequence[ToolCall], cause: CallError | Cause | None) -> Finding:
    error, launch = failed[-1].error, evidence.launch
    said = stderr.key_line(error)
    seen = f"{_counted(failed)}\n{said}"
    reason, fixes = said[:120] or tr("no reason is given"), tuple[Fix, ...]()
    remedy = tr("The Logs tab and `mcptray logs` show each call with its arguments.")
    if cause:
        reason, remedy = tr(cause.title), tr(cause.remedy)
    is_local = not evidence.entry.is_remote
    if _is_about_start_folder(evidence, error):
        reason = tr(
            "It writes below {folder}, where {client} starts it", folder=launch.cwd, client=evidence.client.title
        )
        remedy, fixes = tr("Start it in a folder that it may write to."), _other_folders(evidence)
    elif is_local and cause is CallError.NO_VARIABLE and (name := cause.named_in(error)) not in launch.env:
        question = Field(name, name, "secret", required=True)
        fixes = (
            evidence.edit(tr("Enter {name}", name=name), with_env(evidence.entry, **{name: answer(name)}), question),
        )
    elif is_local and cause is CallError.ENCODING and evidence.runs_python:
        entry = with_env(evidence.entry, PYTHONUTF8=1, PYTHONIOENCODING="utf-8")
        fixes = (evidence.edit(tr("Have it use UTF-8"), entry),) if entry != evidence.entry else ()
    title = tr("Calls to {tools} fail: {reason}", tools=_tools(failed), reason=reason)
    return Finding(FindingId.FAILING_CALLS, title, seen, f"{remedy} {tr(_UNTIL_SUCCESS)}", fixes, severity="warning")


def _is_about_start_folder(evidence: Evidence, error: str) -> bool:
    folder = evidence.launch.cwd
    is_closed = str(folder) == folder.anchor or folder.name.lower() == "system32"
    is_refused = _REFUSED_WRITE.search(error) and Signature.RELATIVE_NAME.search(error)
    return is_closed and bool(is_refused) and not evidence.entry.is_remote


def _other_folders(evidence: Evidence) -> tuple[Fix, ...]:
    script, wanted = evidence.folders.script, evidence.entry.cwd
    is_own = script and not re.search(r"node_modules|site-packages|[/\\](?:bin|Scripts)$", str(script.parent))
    folder = wanted or (script.parent if script and is_own else None)
    question = Field("folder", tr("The server's folder"), "folder", required=True)
    known = [evidence.started_in(tr("Start it in {folder}", folder=folder), folder)] if folder else []
    return (*known, evidence.started_in(tr("Choose the folder"), answer("folder"), question))


def unanswered_calls(evidence: Evidence) -> Iterator[Finding]:
    calls = _calls(evidence)
    has_worked = any(call.outcome == "ok" for call in calls)
    for hung in _runs(calls, ("hung", "waiting")):
        is_telling = not has_worked and any(call.seconds >= _LONE_SECONDS[call.outcome] for call in hung)
        if (len(hung) < 2 and not is_telling) or hung[-1].time < evidence.view.use.edited:
            continue
        seen = [_counted(hung)]
        if longest := max(call.seconds for call in hung):
            seen.append(tr("The longest wait was {seconds:.0f} s.", seconds=longest))
        remedy = tr("It may be waiting for the network, a sign-in or a prompt that nobody sees. Its log may say which.")
        source = evidence.folders.source
        if (child := _STARTS_CHILD.search(source)) and not re.search(r"\bstdin ?=|\binput ?=", source):
            seen.append(f"{evidence.folders.script}:{source.count(chr(10), 0, child.start()) + 1}: {child[0]}")
            remedy = tr(
                "A likely cause: it starts a program that inherits its stdin, which carries the protocol, and that "
                "program waits on it. The server must give its children another stdin, such as subprocess.DEVNULL."
            )
        title = tr("Calls to {tools} get no answer", tools=_tools(hung))
        remedy = f"{remedy} {tr(_UNTIL_SUCCESS)}"
        yield Finding(FindingId.UNANSWERED_CALLS, title, "\n".join(seen), remedy, severity="warning")
        return


def session_exit(evidence: Evidence) -> Iterator[Finding]:
    use = evidence.view.use
    worked = max((call.time for call in use.calls if call.outcome == "ok"), default=0)
    exits = [one for one in use.exits if one.time >= max(worked, use.edited)]
    if not exits:
        return
    last, client = exits[-1], evidence.client.title
    said = stderr.key_line(last.last_words)
    cut_off = [call for call in use.calls if call.outcome != "ok" and abs(call.time - last.time) < SAME_MOMENT_SECONDS]
    if cut_off:
        title = tr("The server exits during a call to {tool}", tool=_tools(cut_off[-1:]))
    elif _IDLE.search(said):
        title = tr("The server ends itself when it is idle")
    else:
        title = tr("The server exits in the middle of a session")
    if cause := cause_of(said):
        title = f"{title}: {tr(cause.title)}"
    if last.is_restarted:
        remedy = tr("mcptray starts it again, but whatever it held in memory is lost.")
    else:
        remedy = tr("{client} then has none of its tools until the server is started again.", client=client)
    seen = [
        f"{clock_text(last.time, with_date=True)[:19]} {stderr.shorten(last.account)}",
        stderr.explanation(last.last_words),
    ]
    finding = Finding(
        FindingId.SESSION_EXIT, title, "\n".join(seen), " ".join(filter(None, [remedy, cause and tr(cause.remedy)]))
    )
    yield replace(finding, severity="info" if last.is_restarted and len(exits) == 1 and not cut_off else "warning")


def _calls(evidence: Evidence) -> list[ToolCall]:
    """Without those that an exit cut off, which has a finding of its own."""
    use = evidence.view.use
    return [
        call
        for call in use.calls
        if call.outcome == "ok" or all(abs(call.time - one.time) >= SAME_MOMENT_SECONDS for one in use.exits)
    ]


def _runs(calls: Sequence[ToolCall], outcomes: Sequence[str]) -> Iterator[list[ToolCall]]:
    """The calls with such an outcome since the last success: of all tools together, then of each by itself."""
    for tool in (None, *dict.fromkeys(call.tool for call in reversed(calls))):
        latest = takewhile(lambda call: call.outcome != "ok", (it for it in calls[::-1] if tool in (None, it.tool)))
        if run := [call for call in latest if call.outcome in outcomes]:
            yield run[::-1]


def _is_alike(one: str, other: str) -> bool:
    """Three files that were not found are three mistakes of the caller's. One error three times is the server's."""
    cause = cause_of(one)
    return bool(is_lasting(cause) and cause is cause_of(other)) or (
        re.sub(r"[0-9a-f-]{8,}|\d{3,}", "", one) == re.sub(r"[0-9a-f-]{8,}|\d{3,}", "", other)
    )


def _tools(calls: Sequence[ToolCall]) -> str:
    names = list(dict.fromkeys(call.tool[:60] for call in calls))
    return ", ".join(names[:3]) + ("…" if len(names) > 3 else "")


def _counted(calls: Sequence[ToolCall]) -> str:
    when = clock_text(calls[-1].time, with_date=True)[:19]
    return tr("Calls in a row: {count}, the last at {time}.", count=len(calls), time=when)

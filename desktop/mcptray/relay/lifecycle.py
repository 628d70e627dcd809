"""When a session's process is started, rested and given up on, and what the app is told of it."""

from __future__ import annotations

import contextlib
import os
import time

from mcptray.common.managed import files
from mcptray.common.managed.reports import Incident, LastCall, SessionReport
from mcptray.protocol.invocation import Invocation
from mcptray.protocol.messages import Message, part
from mcptray.relay.backend import Backend
from mcptray.relay.client import ClientSide
from mcptray.relay.sources import Source

_FIRST_BACKOFF_SECONDS = 0.1
_LONGEST_BACKOFF_SECONDS = 30.0
# A request waits this long for the next start. Past that it is refused at once.
_LONGEST_WAIT_SECONDS = 2.0
# A process that has been up for this long was not part of a crash loop.
_SETTLE_SECONDS = 10.0
# In a row. At the first the server counts as failed, and at the second only a request starts it.
_FAILURES_TO_FAIL, _MOST_UNASKED_STARTS = 3, 6
_FAILING_CALLS = 5


class Lifecycle:
    """Used under the client's lock, apart from `publish` and `close`, which write files."""

    def __init__(self, invocation: Invocation, client: ClientSide, source: Source) -> None:
        self._invocation, self._client, self._source = invocation, client, source
        self._report = SessionReport(
            name=invocation.name,
            client=invocation.client,
            relay_pid=os.getpid(),
            began_at=time.time(),
            obeyed=source.order.given_at,
        )
        self._published: dict[str, object] = {}
        self._published_minute = 0.0
        self._incidents: list[Incident] = []
        self.checks_health = not invocation.is_trial
        # By the monotonic clock: the earliest next start, and the latest start, call or result.
        self.start_at = self._used_at = 0.0
        self._starts = self._failures = self._failed_calls = 0
        # The user, or a change of the source, has asked for a process that no request needs yet.
        self._wants_process = False
        self._is_only_refreshing = False
        # The number and the id of the latest process that was given a call.
        self._stateful = (0, 0)

    @property
    def is_backing_off(self) -> bool:
        return time.monotonic() < self.start_at

    @property
    def is_resting(self) -> bool:
        """The next start is too far off for a request to wait for it."""
        return self.start_at - time.monotonic() > _LONGEST_WAIT_SECONDS

    @property
    def failure_message(self) -> str:
        name, report = self._invocation.name, self._report
        advice = f"Run `mcptray doctor {name}` to find the cause."
        return "\n".join([f"The server '{name}' keeps failing. {report.reason}", *report.last_stderr, advice])

    def cut_off(self, backend: Backend) -> str:
        """The error for a call that was under way when its process ended."""
        text = f"The server '{self._invocation.name}' {backend.retired_because or 'ended'} during this request. "
        text += "The request was not repeated, and may have taken effect."
        is_crash = not backend.retired_because and backend.connection.ending()
        return "\n".join([text, self._report.reason, *self._report.last_stderr[-5:]]) if is_crash else text

    def new_order(self) -> str:
        """The action of an order that has not been obeyed yet, or an empty string."""
        order = self._source.order
        if order.given_at == self._report.obeyed:
            return ""
        self._report.obeyed = order.given_at
        self.reset(wants_process=order.action in ("start", "restart"))
        return order.action

    def reset(self, *, wants_process: bool) -> None:
        """Whatever made it fail may have been mended."""
        self._failures, self.start_at, self._wants_process = 0, 0.0, wants_process
        self._is_only_refreshing = False

    def should_start(self, is_stale: bool) -> bool:
        """For a session that has no process, and no request for one."""
        options = self._source.options
        # A process that was ended for being idle stays so, until it is used.
        is_eager = options.eager and self._failures < _MOST_UNASKED_STARTS and (self._failures or not self._starts)
        is_wanted = bool(self._wants_process or is_eager)
        if self._source.is_stopped or self.is_backing_off or self._invocation.is_trial or not (is_wanted or is_stale):
            return False
        self._is_only_refreshing = not is_wanted
        return True

    def is_unneeded(self, backend: Backend) -> bool:
        """For a process that has nothing to do."""
        if not backend.is_ready or self._invocation.is_trial:
            return False
        idle_seconds = 60 * self._source.options.idle_minutes
        is_idle = 0 < idle_seconds < time.monotonic() - self._used_at
        return is_idle or (self._is_only_refreshing and backend.is_fresh and backend.has_had_a_moment)

    def note_start(self) -> int:
        """Returns the process's number."""
        self._starts += 1
        self._wants_process, self._used_at = False, time.monotonic()
        return self._starts

    def note_unavailable(self, reason: str) -> None:
        self._wants_process = False
        if not self._source.is_stopped:
            self._fail("failed-start", reason, [])
            self._failures = max(self._failures, _MOST_UNASKED_STARTS)
            self.start_at = 0.0  # No process was started, so trying again costs nothing.
        self._client.wake()

    def note_call(self) -> None:
        self._used_at, self._report.last_call_at = time.monotonic(), time.time()

    def note_result(self, backend: Backend, reply: Message) -> None:
        self._used_at, self._failures = time.monotonic(), 0
        has_failed = "error" in reply or part(reply, "result").get("isError") is True
        self._failed_calls = self._failed_calls + 1 if has_failed else 0
        if self._failed_calls == _FAILING_CALLS:
            content = part(reply, "result").get("content")
            said = part(content[0]).get("text") if isinstance(content, list) and content else None
            reason = str(said or part(reply, "error").get("message") or "")[:2000]
            self._note_incident("failing-calls", reason, backend.connection.last_stderr().splitlines())

    def must_tell_of_lost_state(self, backend: Backend, reply: Message) -> bool:
        """True once for each process that follows one which had calls. Our own servers keep no state."""
        if not isinstance(part(reply, "result").get("content"), list) or backend.number <= self._stateful[0]:
            return False
        (_, earlier_pid), self._stateful = self._stateful, (backend.number, backend.connection.pid)
        return self._source.is_managed and earlier_pid not in (0, backend.connection.pid)

    def note_end(self, backend: Backend, last_words: list[str]) -> None:
        log, report = self._client.log, self._report
        if not backend.is_fresh:
            self._stateful = max(self._stateful, (backend.number, backend.connection.pid))
        if backend.retired_because and not backend.failure:
            report.restarts += "restarted" in backend.retired_because
            if self._source.is_managed:
                log.event(f"The server {backend.retired_because}, so this session has left its process.")
        elif reason := backend.failure or backend.connection.ending():
            self.checks_health &= not backend.may_choke_on_checks
            if backend.running_since and time.time() - backend.running_since > _SETTLE_SECONDS:
                self._failures = 0
            report.restarts += bool(backend.running_since)
            has_left = backend.connection.exit_code == 0 and backend.running_since and not backend.was_at_work
            kind = "crash" if backend.running_since else "failed-start"
            self._fail("" if has_left and not backend.failure else kind, reason, last_words, backend.connection.pid)

    def update(self, backend: Backend | None, is_opening: bool, tools: int) -> None:
        report = self._report
        if backend:
            is_up = backend.is_ready and backend.running_since
            report.state = "unhealthy" if backend.is_unhealthy else "running" if is_up else "starting"
        elif self._source.is_stopped:
            report.state = "stopped"
        elif self._failures >= _FAILURES_TO_FAIL:
            report.state = "failed"
        elif is_opening or self._wants_process:
            report.state = "starting"
        else:
            report.state = "backoff" if self.is_backing_off else "idle"
        report.tools, report.pid = tools, backend.connection.pid if backend else 0
        report.is_shared = backend.connection.is_shared if backend else report.is_shared
        report.running_since, report.latency_ms = (backend.running_since, backend.latency_ms) if backend else (0.0, 0.0)

    def publish(self) -> None:
        with self._client.lock:
            fields, incidents, self._incidents = dict(vars(self._report)), self._incidents, []
        data_dir = self._invocation.data_dir
        # A data folder that the user has deleted is not made again for this.
        if self._invocation.is_trial or not os.path.isdir(data_dir):
            return
        with contextlib.suppress(OSError):
            for incident in incidents:
                incident.reason = "\n".join(self._source.redacted_lines(incident.reason))
                incident.last_stderr = self._source.redacted_lines("\n".join(incident.last_stderr))
                incident.write(data_dir)
            if fields != self._published or not os.path.exists(self._report.path(data_dir)):
                self._published = fields
                files.write(self._report.path(data_dir), fields)
            if (minute := fields["last_call_at"] // 60) != self._published_minute:
                self._published_minute = minute
                LastCall(name=fields["name"], time=fields["last_call_at"]).write(data_dir)

    def close(self) -> None:
        self.publish()
        with contextlib.suppress(OSError):
            os.unlink(self._report.path(self._invocation.data_dir))

    def _fail(self, kind: str, reason: str, last_words: list[str], pid: int = 0) -> None:
        """With no `kind`, the server left by itself while it had nothing to do, which is no incident."""
        self._failures += 1
        self.start_at = time.monotonic() + min(
            _FIRST_BACKOFF_SECONDS * 2 ** min(self._failures - 1, 20), _LONGEST_BACKOFF_SECONDS
        )
        self._report.reason, self._report.last_stderr = reason, last_words
        self._client.log.event(reason, "error" if kind else "info")
        if kind == "crash" or (kind and self._failures == 1):
            self._note_incident(kind, reason, last_words, pid)

    def _note_incident(self, kind: str, reason: str, last_words: list[str], pid: int = 0) -> None:
        name, client = self._invocation.name, self._invocation.client
        incident = Incident(
            name=name, client=client, kind=kind, time=time.time(), pid=pid, reason=reason, last_stderr=last_words
        )
        self._incidents.append(incident)
        self._client.wake()

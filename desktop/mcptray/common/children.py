"""Starts a program so that it, and everything that it starts, ends with us, even if we are killed."""

import contextlib
import os
import sys
from collections.abc import Callable, Mapping

TYPE_CHECKING = False  # Importing `typing` would slow the relay's start.
if TYPE_CHECKING:
    import subprocess
    from typing import Any

# Inherited by every descendant, which is how one that left the process group is found.
MARK_VARIABLE = "MCPTRAY_TREE"

if sys.platform == "win32":
    import ctypes
    import subprocess
    from ctypes import wintypes

    _CREATE_SUSPENDED = 0x4
    _EXTENDED_LIMIT_INFORMATION = 9
    _KILL_ON_JOB_CLOSE = 0x2000
    _ASSIGN_AND_RESUME_RIGHTS = 0x0901

    _kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel32.CreateJobObjectW.restype = _kernel32.OpenProcess.restype = wintypes.HANDLE

    class _JobLimits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags matter here."""

        _fields_ = (
            ("time_limits", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set_limits", ctypes.c_size_t * 2),
            ("process_limit", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("priorities", wintypes.DWORD * 2),
            ("io_counters", ctypes.c_uint64 * 6),
            ("memory_limits", ctypes.c_size_t * 4),
        )

    class ProcessTree:
        """A job object. Windows ends the processes in it when its last handle closes, which is ours."""

        def __init__(self) -> None:
            self._job = wintypes.HANDLE(_kernel32.CreateJobObjectW(None, None))
            limits = _JobLimits(flags=_KILL_ON_JOB_CLOSE)
            if not _kernel32.SetInformationJobObject(
                self._job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
            ):
                raise ctypes.WinError(ctypes.get_last_error())

        def options(self, env: Mapping[str, str]) -> "dict[str, Any]":
            # Suspended, so that it cannot start a child of its own before it is in the job.
            flags = subprocess.CREATE_NO_WINDOW | _CREATE_SUSPENDED
            return {"env": {**env, MARK_VARIABLE: os.urandom(12).hex()}, "creationflags": flags}

        def adopt(self, pid: int) -> None:
            process = wintypes.HANDLE(_kernel32.OpenProcess(_ASSIGN_AND_RESUME_RIGHTS, False, pid))
            _kernel32.AssignProcessToJobObject(self._job, process)
            ctypes.WinDLL("ntdll").NtResumeProcess(process)
            _kernel32.CloseHandle(process)

        def note_exit(self) -> None:
            """A job holds its processes, and not their ids."""

        def end(self) -> None:
            job, self._job = self._job, wintypes.HANDLE()
            if job:
                _kernel32.TerminateJobObject(job, 1)
                _kernel32.CloseHandle(job)

else:
    # It waits for the end of its input, which comes when we close the pipe and also when we die. A shell, because it
    # costs a tenth of a Python's memory, and because Linux's parent-death signal reaches only one process.
    _GUARD = """
    exec >/dev/null 2>&1; cd /
    read -r mark && [ ${#mark} -eq 24 ] || exit
    read -r leader; read -r reaped && read -r _
    if [ -n "$reaped" ] && kill -s 0 "$leader"; then leader=; fi
    marked() {
        if [ -r /proc/self/environ ]; then grep -lsF "$mark" /proc/[0-9]*/environ | cut -d/ -f3
        # The mark is not among awk's arguments, where ps would find it.
        else { echo "$mark"; ps -AEww -o pid= -o command=; } | awk 'NR == 1 {m = $0; next} index($0, m) {print $1}'; fi
    }
    left=$(marked)
    kill -s TERM -- ${leader:+-$leader} $left; kill -s CONT -- ${leader:+-$leader} $left
    for pause in 0.02 0.08 0.2 0.2 0.5 0.5 0.5; do
        [ -n "$left" ] || kill -s 0 "$leader" || break
        sleep $pause; left=$(marked)
    done
    kill -s KILL -- ${leader:+-$leader} $left
    """

    def _popen(command: list[str], env: Mapping[str, str]) -> "subprocess.Popen[bytes]":
        from subprocess import PIPE, Popen

        return Popen(command, stdin=PIPE, bufsize=0, env=env, start_new_session=True)

    class ProcessTree:
        """A session of its own, watched by a guard process that outlives us just long enough to end it."""

        def __init__(self, start: "Callable[[list[str], Mapping[str, str]], Any]" = _popen) -> None:
            """`start` gives a process in a session of its own, with `wait` and an unbuffered `stdin`."""
            self._mark = os.urandom(12).hex()
            env = {"PATH": "/usr/bin:/bin:" + os.environ.get("PATH", "")}
            self._guard = start(["/bin/sh", "-c", _GUARD, "mcptray-guard"], env)
            self._tell(self._mark)

        def options(self, env: Mapping[str, str]) -> "dict[str, Any]":
            """What to pass to `Popen`, in place of `env`. Then call `adopt`."""
            marks = f"{env.get(MARK_VARIABLE, '')} {self._mark}".strip()
            return {"env": {**env, MARK_VARIABLE: marks}, "start_new_session": True}

        def adopt(self, pid: int) -> None:
            self._tell(str(pid))

        def note_exit(self) -> None:
            """Call this once the child is reaped, if `end` may come much later: its id can go to a stranger."""
            self._tell("reaped")

        def end(self) -> None:
            """Sends SIGTERM to all that is left, and SIGKILL two seconds later. Blocks until that is done."""
            self._guard.stdin.close()
            self._guard.wait()

        def _tell(self, line: str) -> None:
            with contextlib.suppress(BrokenPipeError, ValueError):  # ValueError: it has been ended.
                self._guard.stdin.write(f"{line}\n".encode())


def start_in_tree(
    command: str | list[str], env: Mapping[str, str], **options: "Any"
) -> "tuple[subprocess.Popen[bytes], ProcessTree]":
    """Like `Popen`. End the tree when the process has exited, or in order to end it."""
    from subprocess import Popen

    tree = ProcessTree()
    try:
        process = Popen(command, **options, **tree.options(env))
    except BaseException:
        tree.end()
        raise
    tree.adopt(process.pid)
    return process, tree

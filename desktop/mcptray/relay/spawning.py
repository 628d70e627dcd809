"""Starts a server on three pipes, in a process tree that ends with the relay.

On POSIX it gets by without `subprocess`, whose import would be a third of all that the relay adds to a start.
"""

from __future__ import annotations

import errno
import os
import signal
import sys
import threading
from collections.abc import Mapping, Sequence

from mcptray.common.children import ProcessTree, start_in_tree

TYPE_CHECKING = False  # Importing `typing` would slow the relay's start.
if TYPE_CHECKING:
    from typing import Any

if sys.platform == "win32":
    from subprocess import PIPE, Popen

    from mcptray.relay.batch import windows_command

    Piped = Popen[bytes]

    def start_piped(command: Sequence[str], env: Mapping[str, str]) -> tuple[Piped, ProcessTree]:
        return start_in_tree(windows_command(command, env), env, stdin=PIPE, stdout=PIPE, stderr=PIPE)

else:

    class Piped:
        """A process in a session of its own, with three pipes. What it has of `Popen` means the same."""

        def __init__(self, command: list[str], env: Mapping[str, str]) -> None:
            (their_input, our_input), (output, their_output), (errors, their_errors) = (os.pipe() for _ in range(3))
            self.stdin = open(our_input, "wb", 0)  # noqa: SIM115
            self.stdout, self.stderr = open(output, "rb"), open(errors, "rb")  # noqa: SIM115
            self.returncode: int | None = None
            self._waiting = threading.Lock()
            theirs = (their_input, their_output, their_errors)
            try:
                self.pid = _spawn(command, env, theirs)
            except BaseException:
                for ours in (self.stdin, self.stdout, self.stderr):
                    ours.close()
                raise
            finally:
                for descriptor in theirs:
                    os.close(descriptor)

        def wait(self) -> int:
            with self._waiting:
                if self.returncode is None:
                    try:
                        self.returncode = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
                    except ChildProcessError:  # Whoever started us ignores SIGCHLD, so no status is kept.
                        self.returncode = 0
                return self.returncode

    def _spawn(command: list[str], env: Mapping[str, str], streams: tuple[int, ...]) -> int:
        options: dict[str, Any] = {
            "file_actions": [(os.POSIX_SPAWN_DUP2, descriptor, number) for number, descriptor in enumerate(streams)],
            "setsigdef": (signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these, and a child would inherit that.
            "setsigmask": (),  # Likewise those that the relay holds.
        }
        # `posix_spawnp` looks in our own PATH. A shared server's is its client's, and ours may be the desktop's.
        folders = [] if "/" in command[0] else env.get("PATH", os.defpath).split(":")
        places = (os.path.join(folder or ".", command[0]) for folder in folders)
        program = next((it for it in places if os.path.isfile(it) and os.access(it, os.X_OK)), command[0])
        try:
            try:
                return os.posix_spawnp(program, command, env, setsid=True, **options)
            except NotImplementedError:  # A Python that was built for an old C library, as uv's are.
                return os.posix_spawnp(program, command, env, setpgroup=0, **options)
        except OSError as error:
            if error.errno != errno.ENOEXEC or command[0] == "/bin/sh":
                raise
            # A script with no `#!` line. Clients hand it to the shell.
            return _spawn(["/bin/sh", "-c", 'exec "$@"', "sh", *command], env, streams)

    def _start_guard(command: list[str], env: Mapping[str, str]) -> Piped:
        guard = Piped(command, env)
        guard.stdout.close()
        guard.stderr.close()
        return guard

    def start_piped(command: Sequence[str], env: Mapping[str, str]) -> tuple[Piped, ProcessTree]:
        tree = ProcessTree(_start_guard)
        try:
            process = Piped(list(command), tree.options(env)["env"])
        except BaseException:
            tree.end()
            raise
        tree.adopt(process.pid)
        return process, tree

"""What the shell's start-up files add to the environment. An app that is started from the desktop has none of it."""

import functools
import os
import sys
from collections.abc import Mapping
from dataclasses import replace

from mcptray.common.stored import DATA_VARIABLE
from mcptray.system.host import Host

_SHELL_SECONDS = 5
_MARK = "mcptray-environment:"
# Not `env`, which has no -0 on older Macs. Without quotes or `!`, which each shell treats in its own way.
_PRINTER = "import json, os, sys; print(sys.argv[1] + json.dumps(dict(os.environ)))"
# What describes that one shell, and what has already decided where our own files are.
_NOT_TAKEN = ("_", "PWD", "OLDPWD", "SHLVL", "HOME", DATA_VARIABLE)
# What a desktop session leaves in TERM.
_NO_TERMINAL = ("", "dumb", "linux")


def as_in_a_terminal(host: Host) -> Host:
    """The same host if we were started from one. Otherwise this waits for the user's shell."""
    if host.getenv("TERM") not in _NO_TERMINAL or not (variables := login_variables(host)):
        return host
    return replace(host, env={**host.env, **{name: it for name, it in variables.items() if name not in _NOT_TAKEN}})


def login_variables(host: Host) -> Mapping[str, str]:
    """Empty on Windows, and if the shell does not answer."""
    return {} if host.is_windows or not host.getenv("SHELL") else _ask_shell(tuple(host.env.items()))


@functools.cache
def _ask_shell(environment: tuple[tuple[str, str], ...]) -> dict[str, str]:
    import json
    import shlex
    import signal
    import subprocess
    import tempfile

    if sys.platform == "win32":
        return {}
    env = dict(environment)
    # Interactive too, since nvm and its like are set up in .bashrc and .zshrc.
    command = [env["SHELL"], "-i", "-l", "-c", shlex.join([sys.executable, "-I", "-S", "-c", _PRINTER, _MARK])]
    # Not a pipe, which an agent that the start-up files leave running would hold open.
    with tempfile.TemporaryFile() as output:
        try:
            quiet = subprocess.DEVNULL
            shell = subprocess.Popen(command, env=env, stdin=quiet, stdout=output, stderr=quiet, start_new_session=True)
        except OSError:
            return {}
        try:
            shell.wait(_SHELL_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()
        output.seek(0)
        said = os.fsdecode(output.read())
    try:
        return dict(json.loads(said.rpartition(_MARK)[2].partition("\n")[0] if _MARK in said else "{}"))
    except ValueError:
        return {}

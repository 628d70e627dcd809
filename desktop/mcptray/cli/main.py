"""The `mcptray` command. Each subcommand's module is imported only when it is needed."""

import atexit
import contextlib
import errno
import gc
import importlib
import inspect
import io
import os
import re
import sys
from typing import TYPE_CHECKING, Any

import click

from mcptray import __version__
from mcptray.cli import output
from mcptray.clients.editing.actions import one_action
from mcptray.common.errors import McptrayError, UsageError
from mcptray.common.fields import FieldError
from mcptray.common.i18n import set_language, tr, tr_noop
from mcptray.common.stored import StoredFileError
from mcptray.service.facade import Service
from mcptray.system.host import Host, refuse_store_python

if TYPE_CHECKING:
    from mcptray.clients.restarting import Lingering

# Module to the commands that it defines, each as a function named `<command>_command`.
_COMMANDS = {
    "supervision": ("supervise", "status", "start", "stop", "restart", "processes"),
    "configs": ("clients", "list", "uninstall", "enable", "disable", "record", "detach"),
    "leaving": ("repoint", "purge"),
    "managing": ("manage",),
    "updates": ("update", "rollback"),
    "servers": ("servers", "sync", "export"),
    "secrets": ("secrets",),
    "profiles": ("profile",),
    "history": ("history", "undo", "restore"),
    "install": ("install",),
    "importing": ("import",),
    "search": ("search",),
    "bundled": ("setup", "example", "serve"),
    "doctor": ("doctor", "mute"),
    "logs": ("logs",),
    "inspector": ("tools", "call", "login"),
    "preferences": ("preferences", "completion"),
}
_MODULES = {command: module for module, commands in _COMMANDS.items() for command in commands}
# Their commands end soon, and a search for cycles in a large config's data would take a quarter of their time.
_BRIEF_MODULES = ("configs", "history", "install", "importing", "search")
# Listed so that the test of translations knows of them.
_CLICK_TEXTS = (
    tr_noop("Usage:"),
    tr_noop("Options"),
    tr_noop("Commands"),
    tr_noop("Show this message and exit."),
    tr_noop("default: {default}"),
    tr_noop("Try '{command} {option}' for help."),
    tr_noop("Error: {message}"),
    tr_noop("Missing argument"),
    tr_noop("Missing option"),
    tr_noop("No such option {name!r}."),
    tr_noop("No such command {name!r}."),
    tr_noop("Invalid value for {param_hint}: {message}"),
    tr_noop("Aborted!"),
)


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.obj = Service(Host.current())
        ctx.obj.on_lingering = _offer_to_end
        with contextlib.suppress(StoredFileError):  # Told once a command runs, so that `--help` works all the same.
            set_language(ctx.obj.preferences.language())
        _translate_click()
        _translate_help(self)
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"mcptray.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        _translate_help(command)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.UsageError as error:
            from difflib import get_close_matches

            if near := get_close_matches(args[0], _MODULES, 1):
                hint = tr("Did you mean `mcptray {command}`?", command=near[0])
                raise click.UsageError(f"{error.message} {hint}", ctx) from error
            raise

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except McptrayError as error:
            output.error(str(error))
            ctx.exit(2 if isinstance(error, UsageError | FieldError) else 1)
        except BrokenPipeError:
            raise  # click ends quietly, as a command that is piped into `head` should.
        except OSError as error:
            # Windows' word for a write to a pipe whose reader has gone.
            if sys.platform == "win32" and error.errno == errno.EINVAL and not (error.winerror or error.filename):
                # Python would otherwise try again as it exits, and complain.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                ctx.exit(1)
            output.error(tr("The system refused: {reason}", reason=error))
            ctx.exit(1)


def _offer_to_end(lingering: "Lingering") -> None:
    output.message(lingering.text, "warning")
    if output.agrees(tr("End it by force?")):
        lingering.end()


def _translate_click() -> None:
    """click asks gettext, whose catalogues are binary files chosen by the environment and not by our preference."""
    for module in (click.core, click.decorators, click.exceptions, click.formatting):
        vars(module)["_"] = tr


def _translate_help(command: click.Command) -> None:
    command.help = "\n\n".join(map(tr, paragraphs(command)))
    # click would cut it short at a space, which Chinese does not have.
    command.short_help = re.split(r"(?<=\.)\s|(?<=。)", command.help)[0]
    for inner in getattr(command, "commands", {}).values():
        _translate_help(inner)
    for option in command.params:
        if isinstance(option, click.Option) and option.help:
            option.help = tr(option.help)


def paragraphs(command: click.Command) -> list[str]:
    """Each on one line, unless click is told to keep its lines."""
    written = inspect.cleandoc(command.help or "").split("\n\n")
    return [text if text.startswith("\b") else " ".join(text.split()) for text in written]


@click.group(cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--hidden", is_flag=True, help="Start in the tray, without the window.")
@click.version_option(__version__, message="mcptray %(version)s")
@click.pass_context
def mcptray(context: click.Context, hidden: bool) -> None:
    """Run, install, watch and repair local MCP servers.

    With no command, opens the tray app or raises the one that runs.
    """
    if context.invoked_subcommand is None:
        from mcptray.gui.start import open_app

        context.exit(open_app(context.obj, hidden=hidden))
    if context.invoked_subcommand not in ("detach", "purge"):
        refuse_store_python()
    context.obj.preferences.get()
    if context.invoked_subcommand != "supervise":
        context.with_resource(one_action())


def main() -> None:
    # Importing makes many objects and no garbage.
    gc.set_threshold(20_000)
    if sys.argv[1:] and _MODULES.get(sys.argv[1]) in _BRIEF_MODULES:
        gc.disable()
    # A last search is not worth its time when the process is about to end.
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows defaults to the legacy code page, which cannot hold every name.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # On Windows click would expand `~`, variables and wildcards in a server's arguments.
    mcptray(prog_name="mcptray", windows_expand_args=False)

"""The options that several commands have."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def combined(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """As if they stood above the function in this order."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def clients_option(*, required: bool) -> Callable[[Command], Command]:
    help = "A client's id, as `mcptray clients` lists them, or all. Repeats."
    return click.option("--client", "clients", metavar="ID", multiple=True, required=required, help=help)


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
project_option = click.option(
    "--project", type=click.Path(path_type=Path), metavar="DIR", help="Use this project's files."
)
allow_secret_option = click.option(
    "--allow-secret", is_flag=True, help="Write a key as it is, even into a project's shared file."
)
restart_option = click.option(
    "--restart", is_flag=True, help="If Claude Desktop is running, quit it, write, and start it again."
)
change_options = combined(
    click.option("--dry-run", is_flag=True, help="Print the diff and change nothing."), restart_option
)

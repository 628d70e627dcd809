"""`preferences` and `completion`."""

import click

from mcptray.cli import output
from mcptray.cli.options import (
    json_option,
)
from mcptray.common.errors import UsageError
from mcptray.common.fields import Field, check_values
from mcptray.common.i18n import LANGUAGES, tr
from mcptray.service.facade import Service

_PREFERENCES = (
    Field("language", "", "choice", choices=("system", *LANGUAGES)),
    Field("theme", "", "choice", choices=("system", "light", "dark")),
    Field("notifications", "", "boolean"),
    Field("preview_changes", "", "boolean"),
    Field("check_updates", "", "boolean"),
    Field("registry_url", ""),
    Field("start_at_login", "", "boolean"),
    Field("menu_entry", "", "boolean"),
    Field("secrets_in_file", "", "boolean"),
)


@click.command("preferences")
@click.argument("assignments", nargs=-1, metavar="[KEY=VALUE]...")
@json_option
@click.pass_obj
def preferences_command(service: Service, assignments: tuple[str, ...], as_json: bool) -> None:
    """Show or change the app's preferences."""
    if wrong := [text for text in assignments if "=" not in text]:
        raise UsageError(tr("“{text}” is not KEY=VALUE.", text=wrong[0]), tr("For example: language=zh_CN"))
    changes = check_values(_PREFERENCES, dict(text.split("=", 1) for text in assignments))
    if "start_at_login" in changes:
        service.desktop.set_start_at_login(changes.pop("start_at_login"))
    if "menu_entry" in changes:
        service.desktop.set_menu_entry(changes.pop("menu_entry"))
    if "secrets_in_file" in changes:
        service.preferences.allow_secrets_in_file(changes.pop("secrets_in_file"))
    stored = service.preferences.update(**changes) if changes else service.preferences.get()
    elsewhere = {
        "start_at_login": service.desktop.starts_at_login(),
        "menu_entry": service.desktop.has_menu_entry(),
        "secrets_in_file": service.preferences.allows_secrets_in_file(),
    }
    values = {field.key: (vars(stored) | elsewhere)[field.key] for field in _PREFERENCES}
    if as_json:
        output.as_json(values)
    else:
        rows = [(key, str(value).lower() if isinstance(value, bool) else value) for key, value in values.items()]
        output.table([tr("Preference"), tr("Value")], rows)


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion_command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands in a shell.

    For bash, add to ~/.bashrc: eval "$(mcptray completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "mcptray", "_MCPTRAY_COMPLETE", f"{shell}_source")

"""The `profile` command."""

import click

from mcptray.cli import output
from mcptray.cli.changes import carry_out, for_each, warn
from mcptray.cli.options import change_options, json_option
from mcptray.clients.editing.actions import one_action
from mcptray.common.i18n import tr
from mcptray.service.facade import Service


@click.group("profile")
def profile_command() -> None:
    """Keep named sets of which servers are on in which clients."""


@profile_command.command("save")
@click.argument("name")
@click.pass_obj
def save_command(service: Service, name: str) -> None:
    """Note which servers are on in which clients now."""
    warn(service.profiles.save(name))
    output.result(tr("Saved the profile {name}", name=name), "good")


@profile_command.command("use")
@click.argument("name")
@change_options
@click.pass_obj
def use_command(service: Service, /, name: str, **options: bool) -> None:
    """Switch its servers on and all others off, as one change."""
    plans, warnings = service.profiles.plan_use(name)
    warn(warnings)
    if not plans:
        output.result(tr("Nothing needed to change."))
    with one_action(service.profiles.title(name)):
        for_each(plans, lambda plan: carry_out(service, plan, **options))


@profile_command.command("remove")
@click.argument("name")
@click.pass_obj
def remove_command(service: Service, name: str) -> None:
    """Forget a profile. No server is changed."""
    service.profiles.remove(name)
    output.result(tr("Removed the profile {name}", name=name), "good")


@profile_command.command("list")
@json_option
@click.pass_obj
def list_command(service: Service, as_json: bool) -> None:
    """List the profiles, and mark those that are in use."""
    from mcptray.service.profiles import out_of_line

    listings = service.configs.listings()
    profiles = [
        (name, not out_of_line(profile, listings), {client: on for client, on in profile.items() if on})
        for name, profile in service.profiles.all().items()
    ]
    if as_json:
        output.as_json({"profiles": [dict(zip(("name", "active", "on"), it, strict=True)) for it in profiles]})
    elif profiles:
        rows = [
            [name, tr("in use") if active else "", ", ".join(sorted({it for names in on.values() for it in names}))]
            for name, active, on in profiles
        ]
        output.table([tr("Profile"), tr("State"), tr("Servers")], rows)
    else:
        output.message(tr("There is no profile yet. `mcptray profile save NAME` makes one."))

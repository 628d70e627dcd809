"""`mcptray serve`: a bundled server in the foreground."""

import os
import sys

import click


@click.command("serve")
@click.argument("kind")
@click.option("--set", "pairs", multiple=True, metavar="KEY=VALUE", help="A setting. Repeat it for each one.")
@click.option("--env-file", metavar="FILE", help="Read settings, secret ones too, from a .env file.")
@click.option("--http", metavar="[HOST:]PORT", help="Serve Streamable HTTP, on 127.0.0.1 unless a host is named.")
def serve_command(kind: str, pairs: tuple[str, ...], env_file: str | None, http: str | None) -> None:
    """Run a bundled server in the foreground.

    KIND is system, files, mysql, sqlite or scripts. It speaks on stdio unless --http is given. HTTP needs a bearer
    token: MCPTRAY_TOKEN, or else one that is made and shown.

    \b
    mcptray serve files --set root=~/notes --set write=true
    mcptray serve mysql --env-file .env --http 8000
    """
    from mcptray.common.bundled.kinds import kind_by_id

    command = kind_by_id(kind).command(*(f"--set={pair}" for pair in pairs))
    command += [f"{flag}={value}" for flag, value in (("--env-file", env_file), ("--http", http)) if value is not None]
    if sys.platform == "win32":
        import subprocess

        from mcptray.common.children import ProcessTree

        # Windows has no exec: its stand-in ends this process at once, and a client would take that for a crash.
        server = subprocess.Popen(command, stdin=sys.stdin, stdout=sys.stdout, stderr=sys.stderr)
        ProcessTree().adopt(server.pid)  # Or the server would outlive a kill of this process.
        sys.exit(server.wait())
    os.execv(command[0], command)

"""Something that the server only inherits breaks it: a variable, or what is in the folder where it starts."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix
from mcptray.doctor.ids import FindingId
from mcptray.doctor.signatures import Signature
from mcptray.doctor.stdio.rules.runtimes import with_uv_option
from mcptray.doctor.values import with_env


def socks_proxy(evidence: Evidence) -> Iterator[Finding]:
    if found := evidence.failed_with(Signature.LACKS_SOCKS):
        env = evidence.launch.env
        names = [name for name, text in env.items() if name.lower().endswith("_proxy") and text.startswith("socks")]
        package = "socksio" if "socksio" in found.string else "pysocks"
        added = with_uv_option(evidence.entry, "--with", package)
        fixes = [evidence.edit(tr("Add {words} to args", words=f"--with {package}"), added)] if added else []
        yield Finding(
            FindingId.INHERITED_VARIABLE,
            tr(
                "{names} names a SOCKS proxy, and the server lacks the package for one",
                names=", ".join(names) or "ALL_PROXY",
            ),
            stderr.shorten(found.string),
            tr("Give it the package {name}, use the proxy's HTTP port, or clear the variable for it.", name=package),
            (*fixes, *([_clearing(evidence, names)] if names else [])),
            symptom=found.string,
        )


def harmful_variables(evidence: Evidence) -> Iterator[Finding]:
    if names := evidence.experiments.harmful_variables:
        listed = ", ".join(names)
        yield Finding(
            FindingId.INHERITED_VARIABLE,
            tr("The server fails because of {names}", names=listed),
            "\n".join([stderr.explanation(evidence.complaints), tr("Without {names}, it gets further.", names=listed)]),
            tr("Correct the value where it is set, or clear it for this server."),
            (_clearing(evidence, list(names)),),
            proof="none",
        )


def _clearing(evidence: Evidence, names: list[str]) -> Fix:
    """What the entry itself sets was meant for this server, so the user decides on that."""
    entry = with_env(evidence.entry, **dict.fromkeys(names, ""))
    is_inherited = evidence.entry.env.keys().isdisjoint(names)
    return evidence.edit(tr("Clear {names} for this server", names=", ".join(names)), entry, automatic=is_inherited)


def harmful_folder(evidence: Evidence) -> Iterator[Finding]:
    if not (folder := evidence.experiments.empty_folder):
        return
    client, cwd = evidence.client.title, evidence.launch.cwd
    is_dotenv = evidence.folders.has_dotenv and re.search(r"extra_forbidden|\.env\b|dotenv", evidence.complaints)
    # A server that works on the project in its folder would be of no use in another.
    fix = evidence.started_in(tr("Start it in an empty folder of its own"), folder)
    yield Finding(
        FindingId.WORKING_DIRECTORY,
        tr("The server fails on the .env file in the folder where {client} starts it", client=client)
        if is_dotenv
        else evidence.titled(tr("The server does not work in the folder where {client} starts it", client=client)),
        "\n".join(
            [
                stderr.explanation(evidence.complaints),
                tr("{client} starts it in {folder}.", client=client, folder=cwd),
                tr("In an empty folder, it gets further."),
            ]
        ),
        tr("It reads or writes files in its current folder. Start it in another, or correct the file that it reads."),
        (replace(fix, automatic=bool(is_dotenv) or evidence.starts_at_root),),
        proof="none",
    )

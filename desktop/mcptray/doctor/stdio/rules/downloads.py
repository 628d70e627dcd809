"""The launcher fails before the server has run. The server's author cannot help with that."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import urlsplit

from mcptray.common.fields import Field
from mcptray.common.i18n import tr, tr_noop
from mcptray.common.regexes import regex
from mcptray.doctor import stderr
from mcptray.doctor.causes import Cause
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.failure import complaining_lines
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix, answer
from mcptray.doctor.ids import FindingId
from mcptray.doctor.signatures import Signature
from mcptray.doctor.stdio.rules.errors import trusting
from mcptray.doctor.stdio.rules.runtimes import with_uv_option
from mcptray.doctor.values import with_command_line, with_env
from mcptray.system.launchers import package_index, parse_call

_INDEX_OPTIONS = ("-i", "--index", "--index-url", "--default-index", "--registry")
_INDEX_VARIABLE = regex(r"(?i)npm_config_registry|(?:UV|PIP)_(?:DEFAULT_)?INDEX(?:_URL)?")
_OF_THE_NETWORK = (Cause.UNKNOWN_HOST, Cause.REFUSED, Cause.UNREACHABLE)
# What the launcher says, with the title and the remedy for it.
_KINDS = (
    (
        Signature.INVALID_NAME,
        tr_noop("{launcher} does not take this as a package's name"),
        tr_noop("Copy the name from the server's own documentation. A guessed name could run a stranger's code."),
    ),
    (
        Signature.NO_PROGRAM_IN_PACKAGE,
        tr_noop("{launcher} finds no such program to run"),
        tr_noop("Check the program's name, and that this package or project is the one that provides it."),
    ),
    (
        Signature.FAILED_BUILD,
        tr_noop("{launcher} cannot build or install a package that the server needs"),
        tr_noop("Install the tool that the message asks for, or use a Python or Node for which it comes ready-built."),
    ),
    (
        Signature.NO_FITTING_VERSION,
        tr_noop("{launcher} finds no version that fits"),
        tr_noop("Check any version in args. A mirror may not have the newest releases yet."),
    ),
)


def unknown_package(evidence: Evidence) -> Iterator[Finding]:
    found = evidence.failed_with(Signature.NO_SUCH_PACKAGE)
    # uv says the same of a registry that refuses it, with a hint.
    if not found or not evidence.failed_launcher or re.search(r"\b40[13] \w|--offline|disabled", evidence.failure.text):
        return
    title = tr("The registry has no such package")
    remedy = tr("Copy the name from the server's own documentation. A guessed name could run a stranger's code.")
    if "pull access denied" in found.string:
        title = tr("The registry has no such image, or shows it only after you sign in")
        remedy = tr("Check the image's name. Build it if it is your own, or run `docker login`.")
    elif mirror := _chosen_index(evidence):
        remedy += " " + tr("It was asked for at {mirror}, which may not have every package.", mirror=mirror)
    fixes = (*_naming(evidence), *(_other_index(evidence) if _chosen_index(evidence) else ()))
    yield Finding(FindingId.PACKAGE_NOT_FOUND, evidence.titled(title), _seen(evidence), remedy, fixes, proof="none")


def failed_download(evidence: Evidence) -> Iterator[Finding]:
    launcher, cause = evidence.failed_launcher, evidence.cause
    if not launcher or (evidence.failed_with(Signature.FAILED_BUILD) and cause is None):
        return
    fixes = list(_other_index(evidence))
    if cause in (Cause.CERTIFICATE, Cause.PROXY):
        remedy, fixes = tr(cause.remedy), list(trusting(evidence)) if cause is Cause.CERTIFICATE else []
    elif cause in _OF_THE_NETWORK or (evidence.failed_with(Signature.FAILED_FETCH) and cause is None):
        remedy = tr(
            "Check your connection. Behind a proxy or firewall, set HTTPS_PROXY in the entry's env, or use a mirror."
        )
    elif cause in (Cause.CREDENTIALS, Cause.NOT_SIGNED_IN, Cause.HTTP_STATUS):
        remedy = tr("The registry or mirror refuses the request. Use another one, or renew your sign-in to it.")
    else:
        return
    title = evidence.titled(tr("{launcher} cannot download the server", launcher=launcher))
    yield Finding(FindingId.DOWNLOAD_FAILED, title, _seen(evidence), remedy, tuple(fixes))


def launcher_error(evidence: Evidence) -> Iterator[Finding]:
    if not (launcher := evidence.failed_launcher):
        return
    cause, fixes = evidence.cause, list[Fix]()
    title = tr("{launcher} fails before the server runs", launcher=launcher)
    remedy = tr("The message is {launcher}'s own. Check its options in args, and its settings.", launcher=launcher)
    if kind := next((kind for kind in _KINDS if evidence.said(kind[0])), None):
        title, remedy = tr(kind[1], launcher=launcher), tr(kind[2])
        fixes += _naming(evidence) if kind[0] is Signature.INVALID_NAME else _older_python(evidence)
    elif cause in (Cause.DOCKER_IS_OFF, Cause.DOCKER_REFUSES):
        title, remedy = tr(cause.title), tr(cause.remedy)
    elif cause is Cause.NO_ACCESS:
        remedy = tr("Give your account access to that folder. A run with sudo may have left it to root.")
    elif cause is Cause.DISK_FULL:
        remedy = tr(cause.remedy)
    yield Finding(FindingId.LAUNCHER_ERROR, evidence.titled(title), _seen(evidence), remedy, tuple(fixes))


def _seen(evidence: Evidence) -> str:
    first = next((line for line in complaining_lines(evidence.complaints) if line.startswith("× ")), "")
    lines = dict.fromkeys(map(stderr.shorten, [first, *evidence.failure.lines]))
    return "\n".join([*lines, tr("The server itself never ran.")])


def _naming(evidence: Evidence) -> Iterator[Fix]:
    entry = evidence.entry
    if index := package_index(entry.argv):
        args = (*entry.args[: index - 1], answer("package"), *entry.args[index:])
        question = Field("package", tr("The package's name"), required=True)
        yield evidence.edit(tr("Enter the name"), replace(entry, args=args), question)


def _older_python(evidence: Evidence) -> Iterator[Fix]:
    """uv takes the newest Python, for which a package may have no build yet. It may download the one named here."""
    found = re.search(r"maximum supported version \((3\.\d+)|only has wheels .*`cp3(\d+)`", evidence.complaints, re.S)
    version = found and (found[1] or f"3.{found[2]}")
    if version and (entry := with_uv_option(evidence.entry, "--python", version)):
        yield evidence.edit(tr("Use {path}", path=f"Python {version}"), entry, automatic=False)


def _index_options(evidence: Evidence) -> list[int]:
    call = parse_call(evidence.entry.argv)
    if not call or call.launcher.source not in ("npm", "pypi", "project"):
        return []
    named = (option for option in call.options if call.argv[option.start].partition("=")[0] in _INDEX_OPTIONS)
    return [index for option in named for index in option if index < len(call.argv)]


def _chosen_index(evidence: Evidence) -> str:
    """The host of the registry that the entry names."""
    words = [evidence.entry.argv[index] for index in _index_options(evidence)]
    words += [text for name, text in evidence.entry.env.items() if _INDEX_VARIABLE.fullmatch(name)]
    found = re.search(r"https?://[^\s\[\]]+", " ".join(words))
    return urlsplit(found[0]).netloc.rpartition("@")[2] if found else ""


def _other_index(evidence: Evidence) -> Iterator[Fix]:
    """Never automatic: under the same name, another registry may have a stranger's package."""
    entry, options = evidence.entry, _index_options(evidence)
    variable = {"npm": "npm_config_registry", "bun": "npm_config_registry", "uv": "UV_DEFAULT_INDEX"}
    plain = with_command_line(entry, *(word for index, word in enumerate(entry.argv) if index not in options))
    plain = replace(plain, env={name: text for name, text in entry.env.items() if not _INDEX_VARIABLE.fullmatch(name)})
    if plain != entry:
        yield evidence.edit(tr("Use the default registry"), plain, automatic=False)
    if name := variable.get(evidence.failed_launcher):
        question = Field("registry", tr("The address of a registry or mirror"), required=True)
        yield evidence.edit(tr("Use another registry"), with_env(plain, **{name: answer("registry")}), question)

"""The rule about a remote server that wants credentials."""

from collections.abc import Iterator
from dataclasses import replace

from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import is_secret_name, redact
from mcptray.doctor.findings import Finding, Fix, PutEntry, Severity, Stage, answer
from mcptray.doctor.remote.evidence import RemoteEvidence
from mcptray.doctor.remote.manners import Manners
from mcptray.doctor.remote.wording import account_of
from mcptray.model import Entry


def credentials(evidence: RemoteEvidence) -> Iterator[Finding]:
    own, manners = evidence.own, evidence.manners
    if not own or not own.refusal or own.status not in (401, 403):
        return
    client, shown = manners.client, account_of(own)
    if challenge := own.refusal.headers.get("www-authenticate"):
        # What follows the word Bearer would be masked as a token.
        scheme, _, parameters = challenge.partition(" ")
        shown += f"\nWWW-Authenticate ({scheme[:20]}) {parameters[:200]}".rstrip()
    sent = [name for name in own.target.headers if is_secret_name(name)]
    severity: Severity = "error"
    fixes = [_ask_for_token(manners, next(iter(sent), "Authorization"))]
    if evidence.better:
        title = tr("The entry has the token, but not where the server looks for it")
        remedy = tr("Send it in the header Authorization, after the word Bearer.")
        fixes = _move_token(manners, evidence.better.target.headers["Authorization"])
    elif manners.unset_variables:
        # What is no variable's name may be the token itself.
        names = ", ".join(redact(name, [] if name.isupper() else [name]) for name in manners.unset_variables)
        title = tr("The token's variable {name} is not set for {client}", name=names, client=client.title)
        remedy = tr(
            "Set it in the environment that {client} itself starts in, then start it again.", client=client.title
        )
    elif sent:
        title = tr("The server refuses the credentials in the header {header}", header=sent[0])
        remedy = tr("The token may have expired, or may lack a permission. Enter a new one.")
    elif evidence.offers_sign_in:
        # The client keeps its sign-in to itself, so a healthy server refuses us too.
        severity, title = "warning", tr("The server needs you to sign in, so its tools cannot be checked from here")
        remedy = tr(
            "Sign in from {client}. If you have done that and see its tools, nothing is wrong.", client=client.title
        )
        fixes = []
    else:
        title = tr("The server wants credentials, and the entry sends none")
        remedy = tr("Add the token or key from the server's instructions as a header.")
    yield Finding("remote-auth", severity, Stage.HANDSHAKE, title, shown, remedy, tuple(fixes))


def _with_header(manners: Manners, name: str, value: str) -> Entry:
    entry = manners.entry
    headers = {other: text for other, text in entry.headers.items() if other.lower() != name.lower()}
    extra = {key: item for key, item in entry.extra.items() if key != manners.client.features.get("token_variable")}
    return replace(entry, headers=headers | {name: value}, extra=extra)


def _ask_for_token(manners: Manners, header: str) -> Fix:
    value = ("Bearer " if header.lower() == "authorization" else "") + answer("token")
    question = Field("token", tr("Token for the header {header}", header=header), "secret", required=True)
    return Fix(tr("Enter a token"), PutEntry(_with_header(manners, header, value)), False, (question,))


def _move_token(manners: Manners, header: str) -> list[Fix]:
    """Only what the entry itself spells out is moved: a variable's value is never copied into the file."""
    token, entry = header.removeprefix("Bearer "), manners.entry
    written = next((text for name, text in entry.headers.items() if name.lower() == "authorization"), None)
    summary = tr("Move the token to an Authorization header")
    if written is not None:
        summary = tr("Put Bearer before the token")
        header = f"Bearer {written.split()[-1]}"
    elif not any(token in str(text) for text in (*entry.env.values(), *entry.headers.values(), *entry.extra.values())):
        return []
    moved = _with_header(manners, "Authorization", header)
    env = {name: text for name, text in entry.env.items() if text not in (token, header)}
    return [Fix(summary, PutEntry(replace(moved, env=env)))]

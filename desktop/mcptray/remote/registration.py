"""Signing in where mcptray cannot register itself: with a client that the user has registered, or has a document for.

They are kept in `sign-in.json` by the server's URL, as its tokens are. A client's secret is in the `SecretStore`.
"""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NotRequired, TypedDict

from mcptray.common import stored
from mcptray.common.errors import McptrayError
from mcptray.common.fields import Field, FieldError
from mcptray.common.i18n import tr, tr_noop
from mcptray.common.secrets import SecretStore

if TYPE_CHECKING:
    import httpx2

FORMAT_VERSION = 1
# A registration names the port, so it cannot be whichever is free.
_PORT = 33419

FIELDS = (
    Field("client_id", tr_noop("Client id, or the address of a client metadata document"), required=True),
    Field("secret", tr_noop("Client secret, if it has one"), "secret"),
    Field("redirect_uri", tr_noop("Redirect address")),
)


class _Client(TypedDict):
    issuer: str
    client_id: str
    redirect_uri: str


class _Stored(TypedDict):
    # By the digest of the URL, which may hold a key.
    clients: NotRequired[dict[str, _Client]]


@dataclass(frozen=True)
class Terms:
    """What a server's authorization server asks of a client."""

    issuer: str
    registers: bool = False
    takes_documents: bool = False

    @property
    def redirect_uri(self) -> str:
        """Each issuer has its own, so that one cannot be given another's code (RFC 9700, 4.4.2)."""
        return f"http://127.0.0.1:{_PORT}/{_digest(self.issuer.rstrip('/'))[:8]}/callback"

    @property
    def needs(self) -> str:
        """What the user must do at the authorization server."""
        names = {"issuer": self.issuer, "uri": self.redirect_uri}
        if self.takes_documents:
            return tr(
                "Publish a Client ID Metadata Document that lists the redirect address {uri}, or register a client "
                "with that address at {issuer}.",
                **names,
            )
        return tr("Register a client at {issuer}, with the redirect address {uri}.", **names)

    def refusal(self, name: str) -> McptrayError:
        how = tr(
            "Then run `mcptray login {name} --client-id ID`, with its id or the document's URL, or choose "
            "Sign-in client in the server's Tools tab.",
            name=name,
        )
        return McptrayError(
            tr("Signing in needs a client id: the server lets no program register itself."), f"{self.needs} {how}"
        )


@dataclass(frozen=True)
class Registration:
    issuer: str
    client_id: str
    redirect_uri: str

    @property
    def is_document(self) -> bool:
        """Whether its id is the URL of a Client ID Metadata Document."""
        return self.client_id.startswith("https://")


class Registrations:
    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "sign-in.json"
        self._secrets = SecretStore(data_dir)

    def get(self, url: str) -> Registration | None:
        it = self._load().get(_digest(url))
        return Registration(it["issuer"], it["client_id"], it["redirect_uri"]) if it else None

    def secret(self, url: str) -> str | None:
        """This may wait for the keychain."""
        return self._secrets.get(_secret_name(url))

    def save(self, url: str, terms: Terms, client_id: str, secret: str = "", redirect_uri: str = "") -> None:
        """Raises FieldError."""
        it = Registration(terms.issuer, client_id.strip(), redirect_uri.strip() or terms.redirect_uri)
        if problems := _problems(it, terms, secret):
            raise FieldError(problems)
        if secret:
            self._secrets.set(_secret_name(url), secret)
        else:
            self._drop_secret(url)
        client = _Client(issuer=it.issuer, client_id=it.client_id, redirect_uri=it.redirect_uri)
        stored.save(self._path, FORMAT_VERSION, {"clients": self._load() | {_digest(url): client}})

    def forget(self, url: str) -> None:
        if (clients := self._load()).pop(_digest(url), None):
            stored.save(self._path, FORMAT_VERSION, {"clients": clients})
        self._drop_secret(url)

    def _drop_secret(self, url: str) -> None:
        if self._secrets.place(_secret_name(url)):
            self._secrets.delete(_secret_name(url))

    def _load(self) -> dict[str, _Client]:
        clients: dict[str, _Client] = stored.load(self._path, FORMAT_VERSION, _Stored).get("clients", {})
        return clients


async def terms_of(url: str, challenge: str, new_client: "Callable[[], httpx2.AsyncClient]") -> Terms:
    """Only reads metadata. `challenge` is the WWW-Authenticate of a refusal. Raises the SDK's OAuthError."""
    import httpx2
    from mcp.client.oauth import Challenge, OAuthSteps, StepContext

    refusal = Challenge.from_response(httpx2.Response(401, headers={b"WWW-Authenticate": challenge.encode()}), url)
    found = await OAuthSteps().discover(StepContext(server_url=url, challenge=refusal, http_client_factory=new_client))
    server = found.authorization_server
    return Terms(server.issuer, bool(server.registration_endpoint), server.client_id_metadata_document_supported)


def _problems(it: Registration, terms: Terms, secret: str) -> dict[str, str]:
    problems = {}
    if not it.client_id or not it.client_id.isprintable():
        problems["client_id"] = tr("A value is required.")
    elif it.is_document and not terms.takes_documents:
        problems["client_id"] = tr("{issuer} takes no metadata document. Register a client there.", issuer=it.issuer)
    elif "://" in it.client_id and not re.fullmatch(
        r"https://[\w.:-]+(?:/(?!\.\.?(?:/|$))[^\s/#\\]+)+/?", it.client_id
    ):
        # https://example.com/mcptray/client.json
        problems["client_id"] = tr("A document's address starts with https:// and has a path.")
    elif it.is_document and secret:
        problems["secret"] = tr("A metadata document has no secret.")
    # http://localhost:8080/callback
    found = re.fullmatch(
        r"http://(?:127\.0\.0\.1|localhost|\[::1\]):(\d{1,5})(?:/[\w/.~-]*)?", it.redirect_uri, re.ASCII
    )
    if not found or int(found[1]) > 65535:
        problems["redirect_uri"] = tr(
            "Give an address on this computer with a port, such as {uri}.", uri=terms.redirect_uri
        )
    return problems


def _secret_name(url: str) -> str:
    return f"oauth/client/{_digest(url)[:16]}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()

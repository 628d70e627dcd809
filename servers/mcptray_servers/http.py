"""Streamable HTTP: always behind a bearer token, and with the Host and Origin checks on for any address."""

import contextlib
import hmac
import ipaddress
import os
import secrets
import socket
import sys
from collections.abc import Generator
from typing import TYPE_CHECKING

from mcptray.common.errors import StartError
from mcptray.common.fields import FieldError
from mcptray.common.i18n import tr

if TYPE_CHECKING:
    from mcp.server import MCPServer
    from starlette.types import ASGIApp, Receive, Scope, Send

TOKEN_VARIABLE = "MCPTRAY_TOKEN"
_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")


class Listener:
    """Takes the port at once, so that a wrong address is reported before anything slow is done."""

    def __init__(self, address: str) -> None:
        self._host, port = parse_address(address)
        # Taken out of the environment, which scripts inherit.
        self._given_token = os.environ.pop(TOKEN_VARIABLE, "").strip()
        family = socket.AF_INET6 if ":" in self._host else socket.AF_INET
        try:
            self._socket = socket.create_server((self._host, port), family=family)
        except (OSError, TypeError) as error:  # TypeError: a name that cannot be encoded.
            message = tr(
                "Cannot listen on {address}: {reason}. Choose another port, or an address of this computer.",
                address=address,
                reason=getattr(error, "strerror", None) or error,
            )
            raise StartError(message) from error

    async def serve(self, server: "MCPServer") -> None:
        import uvicorn
        from mcp.server.transport_security import TransportSecuritySettings

        address, port = self._socket.getsockname()[:2]
        hosts = [_bracketed(name) + suffix for name in own_names(self._host, address) for suffix in ("", ":*")]
        checks = TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts])
        token = self._given_token or secrets.token_urlsafe(32)
        app = _behind_token(server.streamable_http_app(transport_security=checks), token)

        _say(tr("Serving at {url}", url=f"http://{_bracketed(self._host)}:{port}/mcp"))
        if not self._given_token:
            _say(tr("Clients must send this header. To keep one token, set {variable}.", variable=TOKEN_VARIABLE))
            _say(f"Authorization: Bearer {token}")
        if not ipaddress.ip_address(address).is_loopback:
            _say(tr("Other computers can reach this address, and the traffic is not encrypted."))

        class WebServer(uvicorn.Server):
            """Leaves signals to us. Its own shutdown waits for streams that never end, then prints tracebacks."""

            @contextlib.contextmanager
            def capture_signals(self) -> Generator[None]:
                yield

        await WebServer(uvicorn.Config(app, log_config=None, ws="none")).serve([self._socket])


def parse_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not (port.isascii() and port.isdigit() and len(port) <= 5 and int(port) <= 65535):
        raise FieldError({"--http": tr("Give a port, such as 8000, or a host and a port, such as 127.0.0.1:8000.")})
    return host.strip("[]") or "127.0.0.1", int(port)


def own_names(host: str, address: str) -> list[str]:
    """What a client may have typed to reach a socket that was asked for `host` and is bound to `address`."""
    names = [host, address, *_LOOPBACK_NAMES]
    if ipaddress.ip_address(address).is_unspecified:
        import psutil

        links = [link for links in psutil.net_if_addrs().values() for link in links]
        names += [link.address.partition("%")[0] for link in links if link.family in (socket.AF_INET, socket.AF_INET6)]
        names += [socket.gethostname(), f"{socket.gethostname()}.local"]
    return names


def _behind_token(app: "ASGIApp", token: str) -> "ASGIApp":
    """The SDK's own verifier would advertise an OAuth server that does not exist."""
    from starlette.responses import JSONResponse

    async def guarded(scope: "Scope", receive: "Receive", send: "Send") -> None:
        if scope["type"] != "lifespan":
            scheme, _, sent = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(sent.strip(), os.fsencode(token)):
                body = {"error": "invalid_token", "error_description": "Send the header Authorization: Bearer TOKEN."}
                await JSONResponse(body, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
                return
        await app(scope, receive, send)

    return guarded


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)

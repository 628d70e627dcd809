"""Remote MCP servers on loopback, in a thread of the test's process. One SDK server stands behind many front doors.

/mcp         streamable HTTP, both eras          /sse         the old HTTP+SSE transport
/modern/mcp  refuses `initialize`                /legacy/mcp  refuses the era without a handshake
/keyed/mcp   wants `X-Api-Key: KEY`              /oauth/mcp   wants a browser sign-in
"""

import asyncio
import base64
import hashlib
import json
import socket
import threading
from typing import Annotated
from urllib.parse import parse_qsl, urlencode

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from tests.support.waiting import wait_until

KEY = "open-sesame-4711"
MODERN = "2026-07-28"


class RemoteServers:
    def __init__(self):
        self.calls = []
        self.requests = []
        self.forgotten_sessions = set()
        self.refuse_messages = False
        self.sign_ins = 0
        self.deny_sign_in = False
        self.valid_tokens = set()
        # If set, nobody may register: the only client's id, secret and redirect address.
        self.only_client = None
        self._issued = 0
        self._challenge = ""
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        server = self._mcp_server()
        self._http, self._sse = server.streamable_http_app(), server.sse_app()
        config = uvicorn.Config(self._route, interface="asgi3", log_config=None, timeout_graceful_shutdown=1)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)
        self._thread.start()
        wait_until(lambda: self._server.started, "the remote server")

    def close(self):
        self._server.should_exit = True
        self._thread.join()

    def _mcp_server(self):
        server = MCPServer("far away", instructions="Be brief.", log_level="CRITICAL")

        @server.tool()
        def echo(text: str, times: int = 1) -> str:
            self.calls.append(text)
            return text * times

        @server.tool()
        def regional(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
            return region

        @server.tool()
        async def slow(context: Context) -> str:
            await context.report_progress(1, 2)
            try:
                await asyncio.sleep(3600)
            finally:
                self.calls.append("cancelled")
            return "never"

        return server

    async def _route(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._http(scope, receive, send)
        request = Request(scope, receive)
        self.requests.append((request.method, scope["path"], request.headers))
        if response := await self._own_response(request):
            return await response(scope, receive, send)
        if scope["path"].endswith("/mcp"):
            return await self._http(scope | {"path": "/mcp"}, receive, send)
        return await self._sse(scope, receive, send)

    async def _own_response(self, request):
        path, headers = request.url.path, request.headers
        is_modern = headers.get("mcp-protocol-version") == MODERN
        if headers.get("mcp-session-id") in self.forgotten_sessions:
            return Response(status_code=404)
        if path == "/messages/" and self.refuse_messages:
            return Response(status_code=503)
        if path == "/modern/mcp" and not is_modern:
            error = {"code": -32022, "message": "Unsupported protocol version", "data": {"supported": [MODERN]}}
            return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 400)
        if path == "/legacy/mcp" and is_modern:
            return Response("Bad Request", 400)
        if path == "/keyed/mcp" and KEY not in (headers.get("x-api-key"), headers.get("authorization", "")[7:]):
            return Response(status_code=401)
        if path == "/oauth/mcp" and headers.get("authorization", "").removeprefix("Bearer ") not in self.valid_tokens:
            challenge = f'Bearer resource_metadata="{self.url}/auth/resource"'
            return Response(status_code=401, headers={"WWW-Authenticate": challenge})
        return await self._authorization_server(request)

    async def _authorization_server(self, request):
        issuer = f"{self.url}/auth"
        match request.url.path:
            case "/auth/resource":
                return JSONResponse({"resource": f"{self.url}/oauth/mcp", "authorization_servers": [issuer]})
            case "/.well-known/oauth-authorization-server/auth":
                endpoints = {
                    f"{name}_endpoint": f"{issuer}/{name}" for name in ("authorization", "token", "registration")
                }
                if self.only_client:
                    del endpoints["registration_endpoint"]
                    endpoints["client_id_metadata_document_supported"] = "://" in self.only_client[0]
                return JSONResponse({"issuer": issuer, "code_challenge_methods_supported": ["S256"], **endpoints})
            case "/auth/registration":
                return JSONResponse(json.loads(await request.body()) | {"client_id": "registered"}, 201)
            case "/auth/authorization":
                self.sign_ins += 1
                query = request.query_params
                if self.only_client and (query["client_id"], query["redirect_uri"]) != self.only_client[::2]:
                    return Response("Unknown client", 400)
                self._challenge = query["code_challenge"]
                answer = {"error": "access_denied"} if self.deny_sign_in else {"code": "granted"}
                return RedirectResponse(f"{query['redirect_uri']}?{urlencode(answer | {'state': query['state']})}", 302)
            case "/auth/token":
                return self._token(dict(parse_qsl((await request.body()).decode())))
        return None

    def _token(self, form):
        if self.only_client and (form.get("client_id"), form.get("client_secret")) != self.only_client[:2]:
            return JSONResponse({"error": "invalid_client"}, 401)
        digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        is_proven = base64.urlsafe_b64encode(digest).decode().rstrip("=") == self._challenge
        if not is_proven and form.get("refresh_token") != "renewal-token":
            return JSONResponse({"error": "invalid_grant"}, 400)
        self._issued += 1
        self.valid_tokens.add(token := f"access-token-{self._issued}")
        return JSONResponse({"access_token": token, "token_type": "Bearer", "refresh_token": "renewal-token"})

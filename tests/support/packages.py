"""A registry on loopback for the real npm and uv, and a server to publish there in either language.

The server `notes` has a tool for each name in its release, and needs `helper`, whose release may be broken.
"""

import base64
import hashlib
import io
import json
import os
import shutil
import sys
import tarfile
import threading
import zipfile
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from tests.support.tools import NODE_BIN, tool

_NODE_SERVER = """#!/usr/bin/env node
const fs = require("fs"), helper = require("helper"), notes = __dirname + "/notes.txt", tools = TOOLS;
require("readline").createInterface({input: process.stdin}).on("line", line => {
  const {id, method, params} = JSON.parse(line);
  if (id === undefined) return;
  let result = {};
  if (method == "initialize") result = {protocolVersion: params.protocolVersion,
    capabilities: {tools: {}}, serverInfo: {name: "notes", version: "VERSION"}};
  else if (method == "tools/list") result = {tools};
  else if (method == "tools/call") {
    fs.appendFileSync(notes, params.arguments.note || "");
    result = {content: [], structuredContent: {version: "VERSION", helper: helper.version, args: process.argv.slice(2),
      file: __filename, notes: fs.readFileSync(notes, "utf8"), key: process.env.API_KEY, path: process.env.PATH}};
  } else if (method != "ping")
    return console.log(JSON.stringify({jsonrpc: "2.0", id, error: {code: -32601, message: "no"}}));
  console.log(JSON.stringify({jsonrpc: "2.0", id, result}));
});
"""
_PYTHON_SERVER = """import json, os, pathlib, sys
from helper import version
def main():
    notes = pathlib.Path(__file__).with_name("notes.txt")
    for line in sys.stdin:
        message = json.loads(line)
        method, params, reply = message.get("method"), message.get("params"), {"result": {}}
        if "id" not in message:
            continue
        if method == "initialize":
            reply["result"] = {"protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "VERSION"}}
        elif method == "tools/list":
            reply["result"] = {"tools": TOOLS}
        elif method == "tools/call":
            with notes.open("a") as file:
                file.write(params["arguments"].get("note", ""))
            reply["result"] = {"content": [], "structuredContent": {"version": "VERSION", "helper": version,
                "args": sys.argv[1:], "file": __file__, "notes": notes.read_text(),
                "key": os.environ.get("API_KEY"), "path": os.environ["PATH"]}}
        elif method != "ping":
            reply = {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
if __name__ == "__main__":
    main()
"""


class Registry:
    """`kind` is "npm" or "uv". Each release comes ten days after the one before."""

    def __init__(self, kind):
        self.kind = kind
        self.tags = {}
        self.requests = []
        # The Authorization header that it demands, if any.
        self.authorization = None
        # While it is clear, downloads wait, and `is_downloading` is set.
        self.may_download, self.is_downloading = threading.Event(), threading.Event()
        self.may_download.set()
        self._releases, self._files = {}, {}
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                registry._answer(self)

            do_HEAD = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}/"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.may_download.set()
        self._server.shutdown()
        self._server.server_close()

    def use_in(self, sandbox):
        """As the user's own settings. Returns the launcher's words."""
        if self.kind == "npm":
            tool("node/bin/node", "Node 24")
            sandbox.write(".npmrc", f"registry={self.url}\nfetch-retries=0\nupdate-notifier=false\naudit=false\n")
            programs = [NODE_BIN / name for name in ("node", "npm", "npx")]
        else:
            sandbox.write(".config/uv/uv.toml", f'index-url = "{self.url}"\npython-downloads = "never"\n')
            programs = [Path(sys.executable).with_name(name) for name in ("uv", "uvx")]
            programs = [path if path.exists() else Path(shutil.which(path.name)) for path in programs]
            programs.append(Path(sys.executable).resolve())
        folder = sandbox.home / "bin"
        folder.mkdir()
        for program in programs:
            (folder / ("python3" if program.name.startswith("python") else program.name)).symlink_to(program)
        sandbox.env["PATH"] = f"{folder}{os.pathsep}{sandbox.env['PATH']}"
        return ["npx", "-y"] if self.kind == "npm" else ["uvx"]

    def publish_helper(self, version, *, broken=False):
        if self.kind == "npm":
            code = 'require("gone")' if broken else f'exports.version = "{version}"'
            self._publish_tarball("helper", version, code, {})
        else:
            self._publish_wheel("helper", version, "" if broken else f'version = "{version}"', "", ())

    def publish_server(self, version, tools=None, *, broken=False, programs=("notes",), **manifest):
        """`tools` has each one's description."""
        tools = {"about": "Says what runs."} if tools is None else tools
        listed = [
            {"name": name, "description": text, "inputSchema": {"type": "object"}} for name, text in tools.items()
        ]
        code = (_NODE_SERVER if self.kind == "npm" else _PYTHON_SERVER).replace("VERSION", version)
        code = code.replace("TOOLS", json.dumps(listed)) + ("\nno_such_name()\n" if broken else "")
        if self.kind == "npm":
            fields = {"dependencies": {"helper": "*"}, "bin": dict.fromkeys(programs, "index.js")}
            self._publish_tarball("notes", version, code, fields | manifest)
        else:
            self._publish_wheel("notes", version, code, "Requires-Dist: helper\n", programs)

    def _publish_tarball(self, name, version, code, fields):
        manifest, packed = {"name": name, "version": version, **fields}, io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            for path, text in {"package.json": json.dumps(manifest), "index.js": code}.items():
                member = tarfile.TarInfo(f"package/{path}")
                member.size = len(text.encode())
                archive.addfile(member, io.BytesIO(text.encode()))
        self._add_tarball(manifest, packed)

    def publish_installed(self, folder):
        """An npm package from a `node_modules`, and all that it needs from there."""
        manifest, packed = json.loads((folder / "package.json").read_bytes()), io.BytesIO()
        if manifest["version"] not in self._releases.get(manifest["name"], ()):
            with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
                archive.add(folder, "package", filter=lambda it: None if it.name.endswith("/node_modules") else it)
            self._add_tarball(manifest, packed)
            for name in manifest.get("dependencies", {}) | manifest.get("peerDependencies", {}):
                places = (parent / "node_modules" / name for parent in (folder, *folder.parents))
                if found := next(filter(Path.is_dir, places), None):
                    self.publish_installed(found)

    def _add_tarball(self, manifest, packed):
        name, version = manifest["name"], manifest["version"]
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(packed.getvalue()).digest()).decode()
        file = f"{name.replace('/', '-')}-{version}.tgz"
        manifest["dist"] = {"tarball": f"{self.url}files/{file}", "integrity": integrity}
        self._add(name, version, file, packed.getvalue(), manifest)

    def _publish_wheel(self, name, version, code, requires, programs):
        packed, info = io.BytesIO(), f"{name}-{version}.dist-info"
        contents = {
            f"{name}.py": code,
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/entry_points.txt": "[console_scripts]\n" + "".join(f"{it} = {name}:main\n" for it in programs),
        }
        with zipfile.ZipFile(packed, "w") as archive:
            for path, text in contents.items():
                archive.writestr(path, text)
            archive.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in [*contents, f"{info}/RECORD"]))
        file = f"{name}-{version}-py3-none-any.whl"
        hashes = {"sha256": hashlib.sha256(packed.getvalue()).hexdigest()}
        self._add(
            name,
            version,
            file,
            packed.getvalue(),
            {"filename": file, "url": f"{self.url}files/{file}", "hashes": hashes},
        )

    def _add(self, name, version, file, content, described):
        day = date(2020, 1, 1) + timedelta(days=10 * len(self._files))
        self._releases.setdefault(name, {})[version] = (f"{day}T12:00:00Z", described)
        self._files[file] = content

    def _answer(self, request):
        self.requests.append(request.path)
        name, status, kind, body = unquote(request.path.strip("/").rpartition("/")[2]), 200, "application/json", b"{}"
        releases = self._releases.get(name)
        if self.authorization not in (None, request.headers.get("Authorization")):
            status = 401
        elif name in self._files:
            if not self.may_download.is_set():
                self.is_downloading.set()
                self.may_download.wait()
            body = self._files[name]
        elif not releases:
            status = 404
        elif self.kind == "npm":
            tags = {"latest": max(releases, key=lambda it: ("-" not in it, releases[it][0]))} | (
                self.tags if name == "notes" else {}
            )
            versions, times = ({version: release[index] for version, release in releases.items()} for index in (1, 0))
            body = json.dumps({"name": name, "dist-tags": tags, "versions": versions, "time": times}).encode()
        else:
            kind, found = (
                "application/vnd.pypi.simple.v1+json",
                [it | {"upload-time": time} for time, it in releases.values()],
            )
            body = json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": found}).encode()
        request.send_response(status)
        request.send_header("Content-Type", kind)
        request.send_header("Content-Length", str(len(body)))
        request.send_header("Cache-Control", "no-cache")
        request.end_headers()
        if request.command == "GET":
            request.wfile.write(body)

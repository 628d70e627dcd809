"""Checks that each well-known server of the gallery installs and lists tools.

usage: check_gallery.py fetch FOLDER [NAME]...   installs their newest releases there, and runs none of their code
       check_gallery.py start FOLDER [NAME]...   starts each as the gallery would, with made-up keys and no network

Run it with the project's environment, after `install_tools.py`. `fetch` prints who publishes each package and where
it says its source is: compare those with the gallery's publisher.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from importlib.metadata import distributions
from pathlib import Path

from mcptray.catalog.gallery import Offer, offers
from mcptray.common.fields import Field

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.rpc import Session
from tests.support.sandbox import Sandbox
from tests.support.tools import NODE_BIN, loopback_only

_PROGRAMS = os.pathsep.join([str(NODE_BIN), str(Path(sys.executable).parent), "/usr/bin", "/bin"])


def _settings(folder: Path) -> dict[str, str]:
    """With no network, npx takes a package from the project that it is started in, and uvx from its cache."""
    places = {f"UV_{name}_DIR": str(folder / name.lower()) for name in ("TOOL", "TOOL_BIN", "CACHE")}
    return places | {"PATH": _PROGRAMS, "UV_NO_BUILD": "1", "UV_PYTHON": sys.executable}


def fetch(offer: Offer, folder: Path) -> str:
    def run(*command: str) -> str:
        done = subprocess.run(command, env=os.environ | _settings(folder), cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    folder.mkdir(parents=True, exist_ok=True)
    if offer.command[0] == "npx":
        run("npm", "install", "--ignore-scripts", "--no-audit", "--prefix", ".", f"{offer.package}@latest")
        about = json.loads(run("npm", "view", "--json", offer.package))
        about = about[0] if isinstance(about, list) else about
        facts = [about.get(key) for key in ("version", "deprecated", "repository", "author", "maintainers")]
    else:
        options = offer.command[1 : offer.command.index(offer.package)]
        run("uv", "tool", "install", "--upgrade", *options, offer.package)
        (found,) = distributions(name=offer.package, path=list(map(str, folder.glob("tool/*/lib/*/site-packages"))))
        facts = [found.version, *(found.metadata.get_all(key) for key in ("Project-URL", "Author", "Author-email"))]
    return " ".join(str(fact) for fact in facts if fact)


def start(offer: Offer, folder: Path) -> str:
    with tempfile.TemporaryDirectory() as home, socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        subprocess.run(["git", "init", "-q", home], check=True)
        address = "{}:{}".format(*reserved.getsockname())
        entry = offer.draft().filled({it.key: _made_up(it, home, address) for it in offer.fields if it.required})
        env = _settings(folder) | {"UV_OFFLINE": "1", "npm_config_offline": "true"}
        sandbox = Sandbox(home)
        try:
            command = (*loopback_only(), "env", "-C", folder, entry.command, *entry.args)
            tools = Session(sandbox, *command, env=env | dict(entry.env)).tools()
        finally:
            sandbox.close()
    assert tools, "it lists no tools"
    return f"{len(tools)} tools"


def _made_up(field: Field, home: str, address: str) -> str:
    if field.type == "folder":
        return home
    if field.type == "choice":
        return f"http://{address}"
    return {"DSN": "sqlite:///:memory:", "url": f"redis://{address}/0"}.get(field.key, "made-up-0123456789")


def main(step: str, folder: str, *names: str) -> int:
    chosen = [it for it in offers().values() if not it.is_bundled and (it.name in names or not names)]
    failed = []
    for offer in chosen:
        try:
            said = {"fetch": fetch, "start": start}[step](offer, Path(folder, offer.name).resolve())
        except (AssertionError, BrokenPipeError) as error:
            failed.append(offer.name)
            said = f"FAILED: {error}"
        print(f"{offer.name} ({offer.publisher}, {offer.package}): {said}", flush=True)
    print(f"{len(chosen) - len(failed)} of {len(chosen)} passed.", *failed)
    return bool(failed)


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in ("fetch", "start"):
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))

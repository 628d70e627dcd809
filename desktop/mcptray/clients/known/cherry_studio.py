from typing import Any

from mcptray.clients.behaviour import SECOND_HAND
from mcptray.clients.dialects import Dialect
from mcptray.clients.sources import Sources
from mcptray.clients.traits import Client, Mark, NameRule, Tolerance
from mcptray.clients.variables import Variables
from mcptray.common.i18n import tr_noop

# Its link refuses any other field.
_FIELDS = ("type", "command", "args", "env", "baseUrl", "headers")


def _link(data: dict[str, Any]) -> str:
    import base64
    import json
    from urllib.parse import quote

    servers = {
        name: {"name": name} | {key: raw[key] for key in _FIELDS if key in raw}
        for name, raw in data["mcpServers"].items()
    }
    encoded = base64.b64encode(json.dumps({"mcpServers": servers}).encode())
    return f"cherrystudio://mcp/install?servers={quote(encoded, safe='')}"


CLIENT = Client(
    id="cherry-studio",
    title="Cherry Studio",
    mark=Mark("Ch", "#d1365a", "chat"),
    rank=230,
    # Never written: only its folder, which shows that the app is installed, exists.
    user_files=lambda host: [host.app_dir / "CherryStudio" / "install-link"],
    project_file="",
    sources=Sources(link=_link),
    syntax="json",
    key="mcpServers",
    holds_other_settings=False,
    has_own_env=False,
    tolerance=Tolerance(bom=None, comments=None, trailing_commas=None, invalid_entry=None),
    dialect=Dialect(
        url_keys=("baseUrl",), types={"stdio": "stdio", "http": "streamableHttp", "sse": "sse"}, honours_cwd=False
    ),
    names=NameRule(),
    variables=Variables(),
    features={},
    trust=None,
    commands=("cherry-studio",),
    apps=("Cherry Studio.app", "Programs/Cherry Studio"),
    processes=(r"/cherry[ -]?studio(\.exe)?",),
    advice=tr_noop("Confirm it in {client}, and switch it on there: a server from a link arrives switched off."),
    behaviour=SECOND_HAND,
    logs=None,
)

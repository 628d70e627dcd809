from dataclasses import replace

from mcptray.clients.known.trae import CLIENT as TRAE
from mcptray.clients.traits import Mark

CLIENT = replace(
    TRAE,
    id="trae-cn",
    title="Trae CN",
    mark=Mark("Tr", "#c23b32", "editor"),
    rank=170,
    user_files=lambda host: [host.app_dir / "Trae CN" / "User" / "mcp.json"],
    commands=("trae-cn",),
    apps=("Trae CN.app", "Programs/Trae CN"),
    processes=(r"/trae[ -]cn(\.exe)?", r"/trae cn\.app/contents/macos/[^/]+"),
)

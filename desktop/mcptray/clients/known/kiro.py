from mcptray.clients.behaviour import SECOND_HAND
from mcptray.clients.dialects import Dialect
from mcptray.clients.sources import Sources
from mcptray.clients.traits import RELOADS, Client, Mark, NameRule, Tolerance
from mcptray.clients.variables import NAME, Variables

CLIENT = Client(
    id="kiro",
    title="Kiro",
    mark=Mark("Kr", "#8440e0", "editor"),
    rank=190,
    user_files=lambda host: [host.home / ".kiro" / "settings" / "mcp.json"],
    project_file=".kiro/settings/mcp.json",
    # It keeps the servers of its Powers there.
    sources=Sources(inner_table=("powers", "mcpServers")),
    syntax="json",
    key="mcpServers",
    holds_other_settings=True,
    has_own_env=True,
    tolerance=Tolerance(bom=None, comments=None, trailing_commas=None, invalid_entry=None),
    dialect=Dialect(honours_cwd=False, off_flags={"disabled": True}),
    names=NameRule(),
    variables=Variables((rf"\$\{{{NAME}\}}",), "${%s}", keeps_unset=True),
    features={"hidden_tools": "disabledTools"},
    trust=None,
    commands=("kiro", "kiro-cli"),
    apps=("Kiro.app", "Programs/Kiro"),
    processes=(r"/kiro(-cli)?(\.exe)?", r"/kiro\.app/contents/macos/[^/]+"),
    advice=RELOADS,
    behaviour=SECOND_HAND,
    logs=None,
)

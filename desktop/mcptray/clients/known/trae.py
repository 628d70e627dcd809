from mcptray.clients.behaviour import SECOND_HAND
from mcptray.clients.spaceless import SpacelessDialect
from mcptray.clients.traits import Client, Mark, NameRule, Tolerance
from mcptray.clients.variables import Variables
from mcptray.common.i18n import tr_noop

CLIENT = Client(
    id="trae",
    title="Trae",
    mark=Mark("Tr", "#12805c", "editor"),
    rank=160,
    user_files=lambda host: [host.app_dir / "Trae" / "User" / "mcp.json"],
    project_file=".trae/mcp.json",
    syntax="json",
    key="mcpServers",
    holds_other_settings=False,
    has_own_env=False,
    tolerance=Tolerance(bom=None, comments=None, trailing_commas=None, invalid_entry=None),
    dialect=SpacelessDialect(honours_cwd=False),
    names=NameRule(),
    variables=Variables((r"\$\{(?P<editor>workspaceFolder)\}",)),
    features={},
    trust=None,
    commands=("trae",),
    apps=("Trae.app", "Programs/Trae"),
    processes=(r"/trae(\.exe)?", r"/trae\.app/contents/macos/[^/]+"),
    advice=tr_noop("Refresh the MCP servers in {client}, or start it again, to use the change."),
    project_advice=tr_noop("{client} reads a project's servers only once you allow that in its MCP settings."),
    behaviour=SECOND_HAND,
    logs=None,
)

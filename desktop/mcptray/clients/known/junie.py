from mcptray.clients.behaviour import SECOND_HAND
from mcptray.clients.dialects import Dialect
from mcptray.clients.traits import NEW_SESSION, Client, Mark, NameRule, Tolerance
from mcptray.clients.variables import Variables

CLIENT = Client(
    id="junie",
    title="Junie",
    mark=Mark("Ju", "#2c8536", "editor"),
    rank=220,
    user_files=lambda host: [host.home / ".junie" / "mcp" / "mcp.json"],
    project_file=".junie/mcp/mcp.json",
    syntax="json",
    key="mcpServers",
    holds_other_settings=False,
    has_own_env=False,
    tolerance=Tolerance(bom=None, comments=None, trailing_commas=None, invalid_entry=None),
    dialect=Dialect(honours_cwd=False),
    names=NameRule(),
    variables=Variables(),
    features={},
    trust=None,
    commands=("junie",),
    processes=(r"/junie(\.exe)?",),
    advice=NEW_SESSION,
    behaviour=SECOND_HAND,
    logs=None,
)

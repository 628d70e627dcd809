from tests.doctor.config.practice import COMMAND
from tests.support.clients import Fixture

FIXTURE = Fixture(
    user_file="{app}/Code/User/mcp.json",
    project_file=".vscode/mcp.json",
    key="servers",
    local={"type": "stdio", "command": "/opt/notes", "args": ["--fast"], "env": {"A": "1"}},
    remote={"type": "http", "url": "https://example.com/mcp", "headers": {"X-Team": "a"}},
    switch=None,
    healthy=f"""// mine
        {{"inputs": [{{"id": "key", "type": "promptString"}}],
        "servers": {{"notes": {{{COMMAND}, "env": {{"A": null}}, "dev": {{"watch": "*.py"}},}},}},}}""",
)

from tests.doctor.config.practice import COMMAND
from tests.support.clients import Fixture

FIXTURE = Fixture(
    user_file=".qoder/settings.json",
    project_file=".qoder/settings.json",
    key="mcpServers",
    local={"command": "/opt/notes", "args": ["--fast"], "env": {"A": "1"}},
    remote={"type": "http", "url": "https://example.com/mcp", "headers": {"X-Team": "a"}},
    switch='"disabled": true',
    healthy=f'{{"mcp": {{"excluded": ["old"]}}, "mcpServers": {{"notes": {{{COMMAND}, "disabled": false}}}}}}',
)

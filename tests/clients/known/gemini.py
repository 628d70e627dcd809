from tests.doctor.config.practice import COMMAND
from tests.support.clients import HOOKS, Fixture

FIXTURE = Fixture(
    user_file=".gemini/settings.json",
    project_file=".gemini/settings.json",
    key="mcpServers",
    local={"command": "/opt/notes", "args": ["--fast"], "env": {"A": "1"}},
    remote={"type": "http", "url": "https://example.com/mcp", "headers": {"X-Team": "a"}},
    switch='"excluded"',
    healthy=f"""{{/* mine */ {HOOKS}, "mcp": {{"allowed": ["notes"]}}, "tools": {{"discoveryCommand": "ls"}},
        "telemetry": {{"enabled": false, "otlpEndpoint": "http://localhost:4317"}},
        "mcpServers": {{"notes": {{{COMMAND}, "timeout": 30000, "trust": true}}}}}}""",
)

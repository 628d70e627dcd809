from tests.doctor.config.practice import COMMAND
from tests.support.clients import HOOKS, Fixture

FIXTURE = Fixture(
    user_file=".qwen/settings.json",
    project_file=".qwen/settings.json",
    key="mcpServers",
    local={"command": "/opt/notes", "args": ["--fast"], "env": {"A": "1"}},
    remote={"httpUrl": "https://example.com/mcp", "headers": {"X-Team": "a"}},
    switch='"excluded"',
    healthy=f"""\ufeff{{/* mine */ {HOOKS}, "env": {{"A": "1"}}, "mcp": {{"allowed": ["no*"], "excluded": ["*-old"]}},
        "modelProviders": {{"openai": [{{"id": "local", "baseUrl": "http://localhost:11434/v1"}}]}},
        "mcpServers": {{"notes": {{{COMMAND}, "timeout": 30000, "discoveryTimeoutMs": 60000}}}}}}""",
)

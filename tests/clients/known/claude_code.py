from tests.doctor.config.practice import COMMAND, ENTRY
from tests.support.clients import Fixture

FIXTURE = Fixture(
    user_file=".claude.json",
    project_file=".mcp.json",
    key="mcpServers",
    local={"type": "stdio", "command": "/opt/notes", "args": ["--fast"], "env": {"A": "1"}},
    remote={"type": "http", "url": "https://example.com/mcp", "headers": {"X-Team": "a"}},
    switch=None,
    healthy=f"""\ufeff{{"numStartups": 7, "oauthAccount": {{"emailAddress": "me@example.com"}},
        "cachedDynamicConfigs": {{"tips": {{"url": "https://example.com"}}}},
        "mcpServers": {{"notes": {{"type": "stdio", {COMMAND}, "env": {{}}}}}},
        "projects": {{"HOME_DIR": {{"history": [{{"display": "a\\tb"}}], "mcpServers": {{"diary": {ENTRY}}}}},
                      "/gone": {{"mcpServers": {{}}}}}}}}""",
    healthy_servers=2,
)

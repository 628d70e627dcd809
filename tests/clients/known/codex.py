from tests.doctor.config.practice import FIELDS
from tests.support.clients import Fixture

FIXTURE = Fixture(
    user_file=".codex/config.toml",
    project_file=".codex/config.toml",
    key="mcp_servers",
    local={"command": "/opt/notes", "args": ["--fast"], "env": {"A": "1"}},
    remote={"url": "https://example.com/mcp", "http_headers": {"X-Team": "a"}},
    switch="enabled = false",
    healthy=f"""\ufeffmodel = "o5"\r
notify = ["say", "done"]
[model_providers.local]
name = "Local"
base_url = "http://localhost:11434/v1"
env_key = "LOCAL_KEY"
[shell_environment_policy.set]
A = "1"
[otel.exporter.otlp-http]
endpoint = "http://localhost:4318"
protocol = "binary"
[mcp_servers."my.notes"] # mine
{FIELDS}startup_timeout_sec = 30.0
env_vars = ["HTTPS_PROXY"]
env = {{
  NOTES_DIR = 'C:\\temp\\new',
}}
[mcp_servers."my.notes".tools.list_notes]
approval_mode = "approve"
[projects.'C:\\Users\\me']
trust_level = "trusted"
""",
)

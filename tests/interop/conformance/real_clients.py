"""Each real client: its files, written down apart from the product, and how to ask it which servers it got."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.interop.conformance.loopback import URL

# No verdict may depend on how busy the machine is, so each client is given this long for a start.
PATIENCE = 120


@dataclass(frozen=True)
class RealClient:
    program: str
    # The arguments that make it connect to its servers.
    ask: tuple[str, ...]
    # From the home folder, and from the project's.
    user_file: str
    project_file: str
    key: str = "mcpServers"
    # It prints this for each server that works. Without it, the judge is the list of tools that it sends its model.
    connected: str = ""
    # What it needs in order to run unattended.
    env: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    # What it tolerates at the top of its file, and our edits must keep.
    untidy: str = ""
    # The fields of every local and every remote entry, and the client's own names for fields.
    local: dict = field(default_factory=dict)
    remote: dict = field(default_factory=dict)
    names: dict = field(default_factory=dict)
    reshape: Callable[[dict], dict] = dict

    def spelt(self, fields):
        """A field that is None is left out."""
        fields = (self.remote if "url" in fields else self.local) | fields
        return self.reshape({self.names.get(key, key): value for key, value in fields.items() if value is not None})

    def working(self, printed, sent_to_model):
        if self.connected:
            return set(re.findall(self.connected, re.sub(r"\x1b\[[\d;]*m", "", printed), re.MULTILINE))
        return set(re.findall(r"of_([a-z0-9]+)_end", sent_to_model))


def _one_list(fields):
    if "command" in fields:
        fields["command"] = [fields["command"], *fields.pop("args", [])]
    return fields


_MILLISECONDS = PATIENCE * 1000
_CLINE_MODEL = {"provider": "openai-compatible", "apiKey": "none", "model": "local", "baseUrl": URL}
REAL_CLIENTS = {
    "codex": RealClient(
        "codex",
        ("exec", "--skip-git-repo-check", "hello"),
        ".codex/config.toml",
        ".codex/config.toml",
        "mcp_servers",
        files={
            ".codex/config.toml": {
                "model": "local",
                "model_provider": "local",
                "mcp_optional_startup_grace_ms": 0,
                "model_providers": {"local": {"name": "local", "base_url": URL, "wire_api": "responses"}},
                "projects": {"@PROJECT": {"trust_level": "trusted"}},
            }
        },
        untidy="\ufeff# mine\r\n",
        local={"startup_timeout_sec": PATIENCE},
        names={"headers": "http_headers"},
    ),
    "claude-code": RealClient(
        "claude",
        ("mcp", "list"),
        ".claude.json",
        ".mcp.json",
        connected=r"^(\w+): .* - \S+ Connected$",
        env={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "MCP_TIMEOUT": str(_MILLISECONDS)},
        files={".claude.json": {"projects": {"@PROJECT": {"hasTrustDialogAccepted": True}}}},
        remote={"type": "http"},
    ),
    "gemini": RealClient(
        "gemini",
        ("--yolo", "-m", "gemini-2.5-flash", "-p", "hello"),
        ".gemini/settings.json",
        ".gemini/settings.json",
        env={"GEMINI_API_KEY": "none", "GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_CLI_NO_RELAUNCH": "true"},
        files={
            ".gemini/settings.json": {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": False},
            },
            ".gemini/trustedFolders.json": {"@PROJECT": "TRUST_FOLDER"},
        },
        untidy="// mine\n",
        remote={"type": "http"},
    ),
    "opencode": RealClient(
        "opencode",
        ("mcp", "list"),
        ".config/opencode/opencode.json",
        "opencode.json",
        "mcp",
        connected=r" (\w+) connected",
        env={"OPENCODE_DISABLE_MODELS_FETCH": "1"},
        untidy="// mine\n",
        local={"type": "local", "timeout": _MILLISECONDS},
        remote={"type": "remote"},
        names={"env": "environment"},
        reshape=_one_list,
    ),
    "cline": RealClient(
        "cline",
        ("--auto-approve", "false", "say hello"),
        ".cline/data/settings/cline_mcp_settings.json",
        "",
        files={
            ".cline/data/settings/providers.json": {
                "version": 1,
                "lastUsedProvider": "openai-compatible",
                "providers": {"openai-compatible": {"settings": _CLINE_MODEL, "updatedAt": "2026-01-01T00:00:00Z"}},
            }
        },
        local={"timeout": PATIENCE},
        remote={"type": "streamableHttp", "timeout": PATIENCE},
    ),
    "qwen": RealClient(
        "qwen",
        ("--auth-type", "openai", "hello"),
        ".qwen/settings.json",
        ".qwen/settings.json",
        env={"OPENAI_API_KEY": "none", "OPENAI_BASE_URL": URL, "OPENAI_MODEL": "local"},
        files={".qwen/settings.json": {"privacy": {"usageStatisticsEnabled": False}}},
        local={"discoveryTimeoutMs": _MILLISECONDS},
        remote={"discoveryTimeoutMs": _MILLISECONDS},
        names={"url": "httpUrl"},
    ),
}

"""Where each client keeps the user's own file. A function returns the file that is read, then any that are not."""

import os
from collections.abc import Callable
from pathlib import Path

from mcptray.system.host import Host


def claude_desktop(host: Host) -> list[Path]:
    name = "claude_desktop_config.json"
    real = host.app_dir / "Claude" / name
    if not host.is_windows:
        return [real]
    # Windows shows a packaged (MSIX) app its private copy if there is one, and otherwise the real file.
    packages = sorted((host.local_app_dir / "Packages").glob("Claude_*"))
    private = [package / "LocalCache" / "Roaming" / "Claude" / name for package in packages]
    existing = [path for path in (*private, real) if os.path.exists(path)]
    # A private copy is never created beside a real file, since it would hide that file's servers.
    creatable = [path for path in private if os.path.isdir(path.parent)]
    return list(dict.fromkeys([*existing, *creatable, real]))


def cursor(host: Host) -> list[Path]:
    return [host.home / ".cursor" / "mcp.json"]


def codex(host: Host) -> list[Path]:
    return [host.folder_from("CODEX_HOME", host.home / ".codex") / "config.toml"]


def claude_code(host: Host) -> list[Path]:
    return [host.folder_from("CLAUDE_CONFIG_DIR", host.home) / ".claude.json"]


def vscode(host: Host) -> list[Path]:
    stable, insiders = (host.app_dir / edition / "User" / "mcp.json" for edition in ("Code", "Code - Insiders"))
    only_insiders = os.path.isdir(insiders.parent) and not os.path.isdir(stable.parent)
    return [insiders, stable] if only_insiders else [stable, insiders]


def gemini(host: Host) -> list[Path]:
    return [host.folder_from("GEMINI_CLI_HOME", host.home) / ".gemini" / "settings.json"]


def windsurf(host: Host) -> list[Path]:
    new = (host.app_dir if host.is_windows else host.home / ".config") / "devin" / "mcp_config.json"
    old = host.home / ".codeium" / "windsurf" / "mcp_config.json"
    return [new, old] if os.path.isdir(new.parent) else [old, new]


def zed(host: Host) -> list[Path]:
    if host.is_windows:
        return [host.app_dir / "Zed" / "settings.json"]
    return [(host.xdg_config_dir if host.os == "linux" else host.home / ".config") / "zed" / "settings.json"]


def cline(host: Host) -> list[Path]:
    name = Path("settings", "cline_mcp_settings.json")
    usual_folder = host.home / ".cline"
    data = host.folder_from("CLINE_DATA_DIR", host.folder_from("CLINE_DIR", usual_folder) / "data")
    new = host.folder_from("CLINE_MCP_SETTINGS_PATH", data / name)
    old = host.app_dir / "Code" / "User" / "globalStorage" / "saoudrizwan.claude-dev" / name
    # A Cline that has never made its own folder is an old one, and a newer one will migrate this file.
    is_old = new == usual_folder / "data" / name and os.path.exists(old) and not os.path.isdir(usual_folder)
    return [old, new] if is_old else [new, old]


def opencode(host: Host) -> list[Path]:
    return [json_or_jsonc(host.xdg_config_dir / "opencode" / "opencode.json")]


def json_or_jsonc(path: Path) -> Path:
    commented = path.with_suffix(".jsonc")
    return commented if os.path.exists(commented) and not os.path.exists(path) else path


def former_places(host: Host, user_files: Callable[[Host], list[Path]], path: Path) -> list[Path]:
    """Where the file at `path` was before its client moved it, as Claude Desktop and Windsurf do when upgraded."""
    current, *others = user_files(host)
    # The two files of VS Code belong to two editions, which run side by side.
    return others if path == current and user_files is not vscode else []

"""Installs, into `.tools`, other people's programs for the interoperability tests and the benchmarks.

usage: install_tools.py [clients] [windows] [mysql] [peers]        (default: clients windows)

Node, Windows Python and Oracle MySQL come from conda-forge, so they need `micromamba`. Run it with the project's
environment, which has `uv`.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
TOOLS = ROOT / ".tools"

NPM_CLIENTS = (
    "@openai/codex@0.177.3",
    "@google/gemini-cli@0.72.0",
    "opencode-ai@1.19.5",
    "@anthropic-ai/claude-code@2.1.358",
    "cline@3.0.76",
    "@qwen-code/qwen-code@0.24.4",
    "@github/copilot@1.0.102",
    "@moonshot-ai/kimi-code@2.1.0",
    "@kilocode/cli-linux-x64@7.7.9",
    "@qoder-ai/qodercli@1.1.52",
    "@anthropic-ai/mcpb@2.1.2",
    "@modelcontextprotocol/inspector@2.12.0",
    "@modelcontextprotocol/conformance@0.2.0-alpha.12",
    "@modelcontextprotocol/server-filesystem@2026.8.31",
    "@modelcontextprotocol/server-memory@2026.8.31",
    "@modelcontextprotocol/server-everything@2026.8.31",
)
NPM_PEERS = (
    "add-mcp@2.4.0",
    "mcporter@0.12.3",
    "@bytebase/dbhub@2.1.0",
    "@modelcontextprotocol/server-sequential-thinking@2026.8.31",
    "@upstash/context7-mcp@4.7.1",
    "@playwright/mcp@0.0.86",
)
# A peer, whose environment also gives the doctor's tests version 1 of the SDK.
MCPM = "mcpm==2.15.0"
# The oldest Qt that we support. The latest needs Windows' ICU, which Wine 8 lacks.
QT_UNDER_WINE = "pyside6-essentials==6.8.*"


def run(*command: str | Path, env: dict[str, str] | None = None) -> None:
    subprocess.run(command, check=True, env=env, stdin=subprocess.DEVNULL)


def conda(name: str, *arguments: str) -> None:
    if not (TOOLS / name / "conda-meta").exists():
        channel = ("--override-channels", "-c", "conda-forge")
        run("micromamba", "create", "-q", "-y", "-r", TOOLS / "mamba", "-p", TOOLS / name, *channel, *arguments)


def npm(*packages: str) -> None:
    conda("node", "nodejs=24")
    node_bin = TOOLS / "node" / "bin"
    env = os.environ | {"PATH": f"{node_bin}{os.pathsep}{os.environ['PATH']}"}
    quiet = ("--no-audit", "--no-fund", "--loglevel=error")
    run(node_bin / "npm", "install", *quiet, "--save-exact", "--prefix", TOOLS / "npm", *packages, env=env)


def pypi(requirement: str) -> None:
    """Each in an environment of its own, since they disagree about the SDK's version."""
    folder = TOOLS / "python" / requirement.partition("=")[0]
    uv = (sys.executable, "-m", "uv", "-q", "--no-config")
    run(*uv, "venv", "--allow-existing", "--python", sys.executable, folder)
    run(*uv, "pip", "install", "--compile-bytecode", "--python", folder, requirement)


def clients() -> None:
    npm(*NPM_CLIENTS)
    pypi("mcp-server-time")
    pypi("mcp-server-git")
    pypi(MCPM)


def windows() -> None:
    conda("windows", "--platform", "win-64", "python=3.12")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    wanted = (*project["dependencies"], QT_UNDER_WINE)
    platform = ("--python-platform", "windows", "--python-version", "3.12", "--only-binary", ":all:")
    target = ("--target", TOOLS / "windows" / "Lib" / "site-packages")
    tests = ("pytest", "pytest-qt", "pytest-timeout", "hypothesis")
    run(sys.executable, "-m", "uv", "-q", "--no-config", "pip", "install", *platform, *target, *wanted, *tests)


def mysql() -> None:
    conda("mysql", "mysql-server")


def peers() -> None:
    npm(*NPM_CLIENTS, *NPM_PEERS)
    pypi(MCPM)
    pypi("mcp-proxy==0.13.0")


GROUPS = {group.__name__: group for group in (clients, windows, mysql, peers)}

if __name__ == "__main__":
    names = sys.argv[1:] or ["clients", "windows"]
    if not set(names) <= set(GROUPS):
        sys.exit(__doc__)
    if not shutil.which("micromamba"):
        sys.exit("micromamba is not on PATH. Install it, then run this again.")
    for name in names:
        GROUPS[name]()

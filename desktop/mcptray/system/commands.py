"""Finding programs as a shell would, and Windows' `cmd /c`."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from mcptray.system.host import Host
from mcptray.system.login_shell import login_variables

_DEFAULT_PATHEXT = ".COM;.EXE;.BAT;.CMD"

# Where installers put launchers, under the home folder.
_HOME_FOLDERS = (
    ".local/bin",
    ".cargo/bin",
    ".bun/bin",
    ".deno/bin",
    ".volta/bin",
    ".asdf/shims",
    ".pyenv/shims",
    ".npm-global/bin",
    ".docker/bin",
    ".local/share/mise/shims",
    ".local/share/pnpm",
    ".local/share/fnm/aliases/default/bin",
    "Library/Application Support/fnm/aliases/default/bin",
    "Library/pnpm",
    "go/bin",
    "scoop/shims",
)
_POSIX_FOLDERS = ("/opt/homebrew/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin", "/snap/bin")


def find_command(host: Host, name: str, path: str | None = None) -> Path | None:
    """The program that `name` starts, looked for in `path` or else in `user_path`. Links are not followed."""
    if os.path.dirname(name):
        return _first_program(host, [Path(name)])
    if path is None:
        # Our own PATH usually has it, and asking the login shell is slow.
        return find_command(host, name, host.getenv("PATH")) or find_command(host, name, user_path(host))
    return _first_program(host, (Path(folder, name) for folder in path_folders(host, path))) if name else None


def path_folders(host: Host, path: str) -> list[str]:
    folders = path.split(host.path_separator)
    return [folder.strip('"') if host.is_windows else folder for folder in folders if folder]


def user_path(host: Host) -> str:
    """Our PATH, then the login shell's, then the folders that installers are known to use."""
    folders = path_folders(host, host.getenv("PATH"))
    if not host.is_windows:
        folders += path_folders(host, login_variables(host).get("PATH", ""))
    folders += [str(folder) for folder in _known_folders(host) if os.path.isdir(folder)]
    return host.path_separator.join(dict.fromkeys(folders))


@lru_cache(maxsize=1024)  # It is asked of every entry and every process, for each pair of them.
def program_name(command: str) -> str:
    """`npx` for `C:\\nodejs\\NPX.cmd`."""
    path = PureWindowsPath(command.lower())
    return path.stem if path.suffix in (".exe", ".cmd", ".bat") else path.name


def is_same_file(first: Path, second: Path) -> bool:
    try:
        return os.path.samefile(first, second)
    except (OSError, ValueError):
        return False


def is_batch_file(command: str | Path) -> bool:
    return PureWindowsPath(command).suffix.lower() in (".cmd", ".bat")


def wrap_in_cmd(argv: Sequence[str]) -> tuple[str, ...]:
    """The command line behind `cmd /c`, once. Check it with `corrupted_by_cmd` first."""
    plain = unwrap_cmd(argv)
    # When the text after /c starts with a quote and holds more than two, cmd drops the first and the last.
    return ("cmd", "/c", "call", *plain) if " " in plain[0] else ("cmd", "/c", *plain)


def shell_line_for_cmd(words: Sequence[str]) -> tuple[str, ...]:
    """Word by word, since clients escape the quotes inside an argument in a way that cmd does not know."""
    if words[0].lower() == "cd" and words[1:] and words[1].lower() != "/d":
        words = [words[0], "/d", *words[1:]]  # Otherwise it stays on the drive where the client started it.
    return wrap_in_cmd(words)


def unwrap_cmd(argv: Sequence[str]) -> tuple[str, ...]:
    """The command line without `cmd /c`. One that needs cmd itself, for `&&` or `%NAME%` say, is left as it is."""
    if not is_cmd(argv):
        return tuple(argv)
    inner = list(argv[[word.lower() for word in argv].index("/c") + 1 :])
    if len(inner) == 1 and not is_batch_file(inner[0]) and not inner[0].lower().endswith(".exe"):
        if re.search(r"[&|<>^]", inner[0]):
            return tuple(argv)
        inner = [word.replace('"', "") for word in re.findall(r'(?:"[^"]*"|\S)+', inner[0])]
    if inner and inner[0].lower() == "call":
        del inner[0]
    if not inner or any(re.fullmatch(r"&&?|\|\|?|\d?[<>].*|.*%[A-Za-z_]\w{2,}%.*", word) for word in inner):
        return tuple(argv)
    return unwrap_cmd(inner)


def is_cmd(argv: Sequence[str]) -> bool:
    """Whether the command line is `cmd /c ...`, with or without switches such as /d and /s."""
    if not argv or PureWindowsPath(argv[0]).name.lower() not in ("cmd", "cmd.exe"):
        return False
    first_other = next((word for word in argv[1:] if word.lower() not in ("/d", "/s", "/q")), "")
    return first_other.lower() == "/c"


def corrupted_by_cmd(argv: Sequence[str]) -> str:
    """The first character of the command line that cmd would act on instead of passing it along, if any."""
    found = re.search(r'[&^|%<>"\r\n]', " ".join(argv))
    if not found and " " not in argv[0]:
        # Outside quotes, these end the program's name.
        found = re.search(r"[,;=(]", argv[0])
    return found[0] if found else ""


def without_batch_file(host: Host, batch_file: Path) -> tuple[str, ...] | None:
    """`node.exe` and the script that one of npm's `.cmd` launchers runs, or None for any other batch file."""
    folder = batch_file.parent
    if batch_file.stem.lower() in ("npx", "npm"):
        scripts = [f"node_modules/npm/bin/{batch_file.stem.lower()}-cli.js"]
    else:
        try:
            text = batch_file.read_text(encoding="utf-8", errors="replace")
        except OSError:
            return None
        scripts = re.findall(r'(?i)(?:node(?:\.exe)?"?|"%_prog%") +"%(?:~dp0|dp0%)\\?([^"%]+)" +%\*', text)
    node = find_command(host, "node.exe", str(folder)) or find_command(host, "node.exe")
    script = folder / scripts[0].replace("\\", "/") if scripts else None
    return (str(node), os.path.normpath(script)) if node and script and script.is_file() else None


def _first_program(host: Host, places: Iterable[Path]) -> Path | None:
    extensions = [ext for ext in (host.getenv("PATHEXT") or _DEFAULT_PATHEXT).lower().split(";") if ext]
    for place in places:
        if not host.is_windows:
            candidates = [str(place)] if os.path.isfile(place) and os.access(place, os.X_OK) else []
        elif place.suffix.lower() in extensions:
            candidates = [str(place)]
        else:
            # Never the bare name: beside npx.cmd lies a shell script called npx, which Windows cannot start.
            candidates = [f"{place}{extension}" for extension in extensions]
        if found := next(filter(os.path.isfile, candidates), None):
            return Path(found).absolute()
    return None


def _known_folders(host: Host) -> list[Path]:
    folders = [host.home / folder for folder in _HOME_FOLDERS]
    if host.is_windows:
        programs = host.folder_from("PROGRAMFILES", Path("C:/Program Files"))
        links = host.local_app_dir / "Microsoft" / "WinGet" / "Links"
        return [*folders, programs / "nodejs", host.app_dir / "npm", host.local_app_dir / "pnpm", links]
    nvm = host.folder_from("NVM_DIR", host.home / ".nvm").glob("versions/node/*/bin")
    newest_first = sorted(nvm, key=lambda bin: [int(part) for part in re.findall(r"\d+", bin.parent.name)])[::-1]
    return [*folders, *newest_first, *map(Path, _POSIX_FOLDERS)]

"""Measures mcptray beside its peers, and prints a Markdown table. Exits with 1 if a target is missed or not measured.

It needs Linux, the project's environment, and the peers: `python scripts/install_tools.py peers`.
"""

import argparse
import importlib
import os
import platform
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

# Each has a tuple BENCHMARKS of functions from Options to rows. A function's name is its name on the command line.
MODULES = (
    "managed",
    "locked",
    "sharing",
    "relay",
    "commands",
    "servers",
    "window",
    "flood",
)


def leave_the_network() -> None:
    """Starts this program again with only a loopback interface, so that ours and the peers get the same conditions."""
    if [name for _, name in socket.if_nameindex()] == ["lo"]:
        return
    unshare, ip = (shutil.which(name, path="/usr/sbin:/usr/bin:/sbin:/bin") for name in ("unshare", "ip"))
    if unshare and ip:
        prefix = [
            unshare,
            "-n" if os.geteuid() == 0 else "-rn",
            "/bin/sh",
            "-c",
            '"$0" link set lo up && exec "$@"',
            ip,
        ]
        if subprocess.run([*prefix, "true"]).returncode == 0:
            os.execv(unshare, [*prefix, sys.executable, *sys.argv])
    sys.exit("The peers run only without a network, which takes Linux with `unshare` and `ip`.")


def main() -> int:
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    from benchmarks.harness import HEADINGS, NotMeasuredError, Options, table_line

    modules = [importlib.import_module(f"benchmarks.{name}") for name in MODULES]
    benchmarks = {function.__name__: function for module in modules for function in module.BENCHMARKS}
    summaries = (f"  {name:10} {function.__doc__.splitlines()[0]}" for name, function in benchmarks.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="\n".join(["names:", *summaries]), formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="the benchmarks to run (default: all)")
    parser.add_argument("--rounds", type=int, metavar="N", help="rounds for each median (default: 3 to 301)")
    parser.add_argument("--flood-seconds", type=float, default=600, metavar="S", help="of a flood (default: 600)")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(benchmarks):
        parser.error(f"there is no benchmark {min(unknown)}; choose from {', '.join(benchmarks)}")
    if (arguments.rounds is not None and arguments.rounds < 1) or arguments.flood_seconds < 10:
        parser.error("give at least 1 round, and at least 10 seconds of flood")
    leave_the_network()

    load = os.getloadavg()[0]
    print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}, load {load:.1f}\n")
    print(table_line(HEADINGS), table_line(["---"] * len(HEADINGS)), sep="\n", flush=True)
    all_hold = True
    for name in arguments.names or benchmarks:
        started = time.monotonic()
        try:
            for row in benchmarks[name](Options(arguments.rounds, arguments.flood_seconds)):
                print(table_line(row.cells()), flush=True)
                all_hold &= row.holds is not False
        except NotMeasuredError as error:
            print(table_line([name, "", "", "", "", "not measured"]), flush=True)
            print(f"{name}: {error}", file=sys.stderr)
            all_hold = False
        if not sys.stdout.isatty():
            print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    return 0 if all_hold else 1


if __name__ == "__main__":
    sys.exit(main())

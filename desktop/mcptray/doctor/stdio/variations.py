"""Experiments that fit any server which fails: with less of what it inherits, and in an empty folder."""

import hashlib
import re
import tempfile
from dataclasses import replace
from pathlib import Path

from mcptray.common.i18n import tr
from mcptray.common.regexes import regex
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.fixes import PutEntry
from mcptray.doctor.signatures import Signature
from mcptray.doctor.stdio.runner import Runner
from mcptray.probe.run import Run

_PROXY = regex(r"(?i)(?:https?|all)_proxy|npm_config_(?:https_)?proxy")
# Each changes how a runtime starts, and means the same when it is empty as when it is unset.
_OF_RUNTIMES = regex(
    r"NODE_(?:OPTIONS|PATH)|PYTHON(?:PATH|HOME)|(?:LD|DYLD)_(?:LIBRARY_PATH|PRELOAD)|JAVA_TOOL_OPTIONS|_JAVA_OPTIONS"
    r"|ELECTRON_RUN_AS_NODE|SSL_CERT_(?:FILE|DIR)|SSLKEYLOGFILE|VIRTUAL_ENV|UV_PYTHON|DEBUG|(?i:no_proxy)"
)


async def harmful_variables(runner: Runner, evidence: Evidence) -> tuple[str, ...]:
    """The variables without which it gets further. Only an answer counts: without its proxy, it may merely hang."""
    failed, names = evidence.run, [name for name, text in evidence.launch.env.items() if text]
    proxies = tuple(filter(_PROXY.fullmatch, names))
    others = [(name,) for name in names if _OF_RUNTIMES.fullmatch(name)] if failed.ending != "timeout" else []
    groups = [group for group in (*others, proxies) if group]

    async def helps(cleared: tuple[str, ...]) -> bool:
        return (await runner.run(runner.fix_script(failed), env=dict.fromkeys(cleared, ""))).reach > failed.reach

    if not groups:
        return ()
    everything = tuple(name for group in groups for name in group)
    runner.note(tr("Trying it without {names}…", names=", ".join(everything)))
    if not await helps(everything):
        return ()
    for group in groups if len(groups) > 1 else ():
        if await helps(group):
            return group
    return everything


async def empty_folder(runner: Runner, evidence: Evidence) -> Path | None:
    """If it gets further in an empty folder, one in our data folder that it can keep."""
    failed = evidence.run
    with tempfile.TemporaryDirectory(prefix="mcptray-doctor-", ignore_cleanup_errors=True) as scratch:
        change = evidence.started_in("", scratch).change
        assert isinstance(change, PutEntry)
        if (await runner.run(runner.fix_script(failed), change.entry)).reach <= failed.reach:
            return None
    name = evidence.entry.name
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    folder = evidence.host.data_dir / "start-folders" / f"{re.sub(r'[^A-Za-z0-9_-]', '', name)[:40]}-{digest}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


async def help_text(runner: Runner, evidence: Evidence) -> str:
    """Only from a program that refuses its arguments, and itself points to --help."""
    is_refusal = evidence.failed_with(Signature.REFUSES_ARGUMENTS) or evidence.failed_with(Signature.LACKS_ARGUMENT)
    if not is_refusal or not re.search(r"(?i)(?:try|run|see|use)\b.{0,80}--help", evidence.complaints):
        return ""
    asking = replace(evidence.entry, args=(*evidence.entry.args[: evidence.server_args_start], "--help"))
    run: Run = await runner.run(runner.fix_script(evidence.run), evidence.wrapping.around(asking))
    return run.complaints

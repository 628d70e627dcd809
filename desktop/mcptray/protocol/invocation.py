"""The relay's command line. It is written into clients' files, so every form that was ever released must parse.

    mcptray-relay --data DIR --client ID --server NAME                          a bundled server
    mcptray-relay --data DIR --client ID --name NAME [--mend A,B] -- COMMAND    a recorded server
    mcptray-relay --data DIR --client ID --manage NAME [--mend A,B] -- COMMAND  a managed server

With `--fill answers`, which is never in a file, a session is a trial whose answers are remembered.
The data folder is spelt out because clients strip the variables that would lead to it.
"""

import os
from collections.abc import Iterator, Sequence

PROGRAM = "mcptray-relay"
# This client's sessions are trials, and leave no trace, since a diagnosis must write nothing.
UNLOGGED_CLIENT = "doctor"
# Its sessions are logged. Like the doctor, it is shown all tools, and only real answers.
INSPECTING_CLIENT = "inspector"


class Invocation:
    """Not a dataclass, since importing `dataclasses` would double the relay's start-up time."""

    def __init__(
        self,
        data_dir: str,
        client: str,
        name: str,
        command: Sequence[str] = (),
        mends: Sequence[str] = (),
        *,
        is_managed: bool = False,
        fills_answers: bool = False,
    ) -> None:
        self.data_dir = data_dir
        self.client = client
        self.name = name
        self.command = tuple(command)
        self.mends = tuple(mends)
        self.is_managed = is_managed
        self.fills_answers = fills_answers

    def replace(self, **changes: object) -> "Invocation":
        return Invocation(**vars(self) | changes)  # type: ignore[arg-type]

    @property
    def is_trial(self) -> bool:
        """A trial gets only real answers, and is not logged, reported or stopped."""
        return self.fills_answers or self.client == UNLOGGED_CLIENT

    @property
    def is_ours(self) -> bool:
        """Whether the client is mcptray itself, which must see the server as it is."""
        return self.is_trial or self.client == INSPECTING_CLIENT

    @property
    def is_bundled(self) -> bool:
        return not self.command

    def arguments(self) -> tuple[str, ...]:
        fill = ("--fill", "answers") if self.fills_answers else ()
        common = ("--data", self.data_dir, "--client", self.client, *fill)
        if self.is_bundled:
            return (*common, "--server", self.name)
        mends = ("--mend", ",".join(self.mends)) if self.mends else ()
        return (*common, "--manage" if self.is_managed else "--name", self.name, *mends, "--", *self.command)

    def secrets(self) -> Iterator[str]:
        """Those in the command and in our environment. A generator, so that its import happens on the log's thread."""
        from mcptray.common.masking.redaction import secret_arguments, secret_values

        yield from secret_values(os.environ)
        yield from secret_arguments(self.command)

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> "Invocation":
        """Raises ValueError when the arguments have neither form."""
        split = arguments.index("--") if "--" in arguments else len(arguments)
        command = arguments[split + 1 :]
        options = dict(zip(arguments[0:split:2], arguments[1:split:2], strict=False))
        is_managed = bool(command) and "--manage" in options
        name = options.get("--manage" if is_managed else "--name" if command else "--server")
        if split % 2 or not name or "--data" not in options:
            raise ValueError(
                f"usage: {PROGRAM} --data DIR --client ID (--server NAME | --name|--manage NAME -- COMMAND)"
            )
        mends = [mend for mend in options.get("--mend", "").split(",") if mend]
        data_dir, client = options["--data"], options.get("--client", "")
        return cls(data_dir, client, name, command, mends, is_managed=is_managed, fills_answers="--fill" in options)

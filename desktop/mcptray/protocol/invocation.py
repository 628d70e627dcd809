"""The relay's command line. It is written into clients' files, so every form that was ever released must parse.

    mcptray-relay --data DIR --client ID --server NAME                        a bundled server
    mcptray-relay --data DIR --client ID --name NAME [--mend A,B] -- COMMAND  anybody's server

The data folder is spelt out because clients strip the variables that would lead to it.
"""

import os
from collections.abc import Iterator, Sequence

PROGRAM = "mcptray-relay"
# Nothing is logged of this client's use of a bundled server, since a diagnosis must write nothing.
UNLOGGED_CLIENT = "doctor"


class Invocation:
    """Not a dataclass, since importing `dataclasses` would double the relay's start-up time."""

    __slots__ = ("client", "command", "data_dir", "mends", "name")

    def __init__(
        self, data_dir: str, client: str, name: str, command: Sequence[str] = (), mends: Sequence[str] = ()
    ) -> None:
        self.data_dir = data_dir
        self.client = client
        self.name = name
        self.command = tuple(command)
        self.mends = tuple(mends)

    @property
    def is_bundled(self) -> bool:
        return not self.command

    def arguments(self) -> tuple[str, ...]:
        common = ("--data", self.data_dir, "--client", self.client)
        if self.is_bundled:
            return (*common, "--server", self.name)
        mends = ("--mend", ",".join(self.mends)) if self.mends else ()
        return (*common, "--name", self.name, *mends, "--", *self.command)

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
        name = options.get("--name" if command else "--server")
        if split % 2 or not name or "--data" not in options:
            raise ValueError(f"usage: {PROGRAM} --data DIR --client ID (--server NAME | --name NAME -- COMMAND...)")
        mends = [mend for mend in options.get("--mend", "").split(",") if mend]
        return cls(options["--data"], options.get("--client", ""), name, command, mends)

"""The `mcptray-relay` program."""

import os
import sys

from mcptray.protocol.invocation import Invocation
from mcptray.relay.session import run


def main() -> None:
    try:
        invocation = Invocation.parse(sys.argv[1:])
    except ValueError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    # Not a normal exit, which would wait for, or crash on, the threads that are still blocked on a pipe.
    os._exit(run(invocation))


if __name__ == "__main__":
    main()

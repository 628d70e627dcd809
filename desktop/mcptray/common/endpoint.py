"""A local socket that belongs to one data folder, and to which only the same user can connect.

Each endpoint is a private folder under `run`. On POSIX it holds a Unix socket. Python on Windows has none, so there it
holds a loopback port and two secrets: the caller proves itself with one, and the listener with the other.
"""

import contextlib
import os
import socket
import sys
from collections.abc import Iterator

TYPE_CHECKING = False  # Importing `typing` would slow the relay's start.
if TYPE_CHECKING:
    import asyncio
    from collections.abc import Awaitable, Callable

    Handler = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]

FORMAT_VERSION = 1
# Of the messages on the supervisor's endpoint.
CONTROL_VERSION = 1
LINE_LIMIT = 64 * 1024 * 1024
_SECRET_BYTES = 32
# macOS allows 104 bytes for a socket's path, and Linux 108.
_LONGEST_PATH = 100
_GREETING_SECONDS = 5.0
# Windows takes two seconds to refuse a port on which nobody listens.
_CONNECT_SECONDS = 0.3


class Endpoint:
    over_tcp = sys.platform == "win32"

    def __init__(self, data_dir: str | os.PathLike[str], name: str) -> None:
        self._folder = os.path.join(os.path.abspath(data_dir), "run", file_name_for(name))
        self.path = os.path.join(self._folder, "address" if self.over_tcp else "socket")

    @classmethod
    def of_supervisor(cls, data_dir: str | os.PathLike[str]) -> "Endpoint":
        return cls(data_dir, "control")

    @classmethod
    def of_server(cls, data_dir: str | os.PathLike[str], name: str) -> "Endpoint":
        return cls(data_dir, f"server-{name}")

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            os.unlink(self.path)

    def connect(self) -> socket.socket:
        """A blocking socket. Raises OSError when nobody, or somebody else, is listening."""
        connection = self._new_socket()
        try:
            if self.over_tcp:
                self._connect_over_tcp(connection)
            else:
                self._check_owner()
                connection.settimeout(_GREETING_SECONDS)
                with self._short_path() as path:
                    connection.connect(path)
            connection.settimeout(None)
        except BaseException:
            connection.close()
            raise
        return connection

    async def open(self) -> "tuple[asyncio.StreamReader, asyncio.StreamWriter]":
        """`connect`, for asyncio."""
        import asyncio

        return await asyncio.open_connection(sock=await asyncio.to_thread(self.connect), limit=LINE_LIMIT)

    async def serve(self, handle: "Handler") -> "asyncio.Server":
        """Takes the place of any earlier listener. A connection is closed when `handle` returns."""
        import asyncio
        import hmac

        from mcptray.common.atomic import make_private_folder, write_atomically

        callers_secret, listeners_secret = os.urandom(_SECRET_BYTES), os.urandom(_SECRET_BYTES)

        async def admit(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            # Python 3.11 logs a handler that ends by cancellation as an error.
            ended = (OSError, asyncio.IncompleteReadError, asyncio.CancelledError)
            with contextlib.closing(writer), contextlib.suppress(*ended):
                if self.over_tcp:
                    offered = await asyncio.wait_for(reader.readexactly(_SECRET_BYTES), _GREETING_SECONDS)
                    if not hmac.compare_digest(offered, callers_secret):
                        return
                    writer.write(listeners_secret)
                await handle(reader, writer)

        make_private_folder(self._folder)
        self.remove()
        listener = self._new_socket()
        try:
            if self.over_tcp:
                if sys.platform == "win32":
                    listener.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
                listener.bind(("127.0.0.1", 0))
                listener.listen()
                address = (FORMAT_VERSION, listener.getsockname()[1], callers_secret.hex(), listeners_secret.hex())
                write_atomically(self.path, " ".join(map(str, address)).encode(), private=True)
            else:
                os.chmod(self._folder, 0o700)
                self._check_owner()
                with self._short_path() as path:
                    listener.bind(path)
                os.chmod(self.path, 0o600)
            return await asyncio.start_server(admit, sock=listener, limit=LINE_LIMIT)
        except BaseException:
            listener.close()
            raise

    def _new_socket(self) -> socket.socket:
        return socket.socket(socket.AF_INET if self.over_tcp else socket.AF_UNIX)

    def _connect_over_tcp(self, connection: socket.socket) -> None:
        try:
            with open(self.path, encoding="ascii") as file:
                version, port, *secrets = file.read().split()
            callers_secret, listeners_secret = map(bytes.fromhex, secrets)
            if int(version) != FORMAT_VERSION:
                raise ValueError(f"format version {version}")
            connection.settimeout(_CONNECT_SECONDS)
            connection.connect(("127.0.0.1", int(port)))
        except (ValueError, OverflowError) as error:
            raise ConnectionRefusedError(f"{self.path} holds no address: {error}") from error
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(_GREETING_SECONDS)
        # A stranger who took a stale port learns a secret that no listener accepts any more.
        connection.sendall(callers_secret)
        answer = b""
        while len(answer) < _SECRET_BYTES and (piece := connection.recv(_SECRET_BYTES - len(answer))):
            answer += piece
        if answer != listeners_secret:
            raise ConnectionRefusedError(f"another program has the port in {self.path}")

    def _check_owner(self) -> None:
        status = os.stat(self._folder)
        if sys.platform != "win32" and (status.st_uid != os.geteuid() or status.st_mode & 0o022):
            raise PermissionError(f"{self._folder} is not private to this user")

    @contextlib.contextmanager
    def _short_path(self) -> Iterator[str]:
        """The socket stays in the data folder however deep that is: a link leads there for the moment of the call."""
        if len(os.fsencode(self.path)) <= _LONGEST_PATH:
            yield self.path
            return
        with contextlib.ExitStack() as cleanup:
            if os.path.isdir("/proc/self/fd"):
                descriptor = os.open(self._folder, os.O_RDONLY)
                cleanup.callback(os.close, descriptor)
                link = f"/proc/self/fd/{descriptor}"
            else:
                link = f"/tmp/mcptray-{os.urandom(12).hex()}"
                os.symlink(self._folder, link)
                cleanup.callback(os.unlink, link)
            yield f"{link}/socket"


def file_name_for(name: str) -> str:
    """What `urllib.parse.quote(name, safe="")` gives, without the time that it takes to import."""
    return "".join(
        chr(byte) if bytes([byte]).isalnum() or byte in b"_.-~" else f"%{byte:02X}"
        for byte in name.encode(errors="replace")
    )

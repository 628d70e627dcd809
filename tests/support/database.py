"""A database server of the tests' own: its own data folder, loopback only, a free port, and no option file read.

It is MariaDB, unless MCPTRAY_TEST_MYSQLD names another server program, such as Oracle's `mysqld`.
"""

import atexit
import contextlib
import datetime
import functools
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pymysql
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.waiting import wait_until

ADMIN, ADMIN_PASSWORD = "admin", "all-powerful"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def write_certificate(folder, name):
    """A self-signed certificate for the host `localhost`, and its key."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    now, month = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=30)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - month, now + month)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    certificate_file, key_file = Path(folder, f"{name}.pem"), Path(folder, f"{name}-key.pem")
    certificate_file.write_bytes(certificate.public_bytes(pem))
    key_file.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    return certificate_file, key_file


class DatabaseServer:
    def __init__(self, program):
        self.program = Path(program).absolute()
        self.is_mariadb = b"MariaDB" in subprocess.check_output([self.program, "--no-defaults", "--version"])
        # Not under pytest's folder, whose path may be too long for a socket.
        self.folder = Path(tempfile.mkdtemp(prefix="mcptray-db-"))
        self.port = free_port()
        self.certificate, self.key = write_certificate(self.folder, "server")
        # The server may read and write here, so a statement that slips through would leave a trace.
        self.files = self.folder / "files"
        self.files.mkdir()
        self._process = None
        self._options = [
            "--no-defaults",
            f"--datadir={self.folder / 'data'}",
            f"--tmpdir={self.folder}",
            "--innodb-buffer-pool-size=64M",
            "--innodb-flush-log-at-trx-commit=0",
            "--innodb-doublewrite=0",
            "--innodb-log-file-size=16M" if self.is_mariadb else "--skip-log-bin",
            *(["--user=root"] if os.geteuid() == 0 else []),
        ]

    def create(self):
        if self.is_mariadb:
            base = self.program.parents[1]
            command = [base / "bin" / "mariadb-install-db", *self._options, f"--basedir={base}", "--skip-test-db"]
        else:
            command = [self.program, *self._options, "--initialize-insecure"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        (self.folder / "init.sql").write_text(
            f"CREATE USER IF NOT EXISTS {ADMIN}@'%' IDENTIFIED BY '{ADMIN_PASSWORD}';\n"
            f"GRANT ALL ON *.* TO {ADMIN}@'%' WITH GRANT OPTION;\n"
        )

    def start(self):
        log = self.folder / "server.log"
        options = [
            *self._options,
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            f"--socket={self.folder / 'socket'}",
            f"--pid-file={self.folder / 'pid'}",
            f"--init-file={self.folder / 'init.sql'}",
            f"--secure-file-priv={self.files}",
            f"--ssl-ca={self.certificate}",
            f"--ssl-cert={self.certificate}",
            f"--ssl-key={self.key}",
            "--skip-name-resolve",
            "--character-set-server=utf8mb4",
            *([] if self.is_mariadb else ["--mysqlx=OFF"]),
        ]
        with log.open("wb") as output:
            self._process = subprocess.Popen([self.program, *options], stdout=output, stderr=output)

        def is_ready():
            assert self._process.poll() is None, log.read_text()
            return b"ready for connections" in log.read_bytes()

        wait_until(is_ready, "the database server", seconds=150)

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    def remove(self):
        if self._process:
            self._process.kill()
            self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def connect(self, database=None):
        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user=ADMIN,
            password=ADMIN_PASSWORD,
            database=database,
            autocommit=True,
            ssl_disabled=True,
        )

    def run(self, *statements, database=None):
        """Runs statements as the all-powerful account, and returns the rows of the last."""
        with self.connect(database) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall())

    def settings(self, **changes):
        """For the bundled `mysql` server, with the all-powerful account."""
        return {"host": "127.0.0.1", "port": self.port, "user": ADMIN, "password": ADMIN_PASSWORD} | changes


@contextlib.contextmanager
def front(database, refuses=None):
    """The port of a proxy that offers no TLS, and answers statements that match `refuses` as TiDB does."""

    def pump(source, target, is_client):
        with contextlib.suppress(OSError), source.makefile("rb") as packets:
            while head := packets.read(4):
                body = bytearray(packets.read(int.from_bytes(head[:3], "little")))
                if head[3] == 0 and not is_client:
                    # In the greeting: the version, 13 bytes, and then the capabilities.
                    body[body.index(0) + 15] &= ~(pymysql.constants.CLIENT.SSL >> 8)
                if head[3] == 0 and is_client and refuses and re.search(refuses, body):
                    error = b"\xff" + (1235).to_bytes(2, "little") + b"#42000not supported"
                    source.sendall(len(error).to_bytes(3, "little") + b"\1" + error)
                else:
                    target.sendall(head + body)
        with contextlib.suppress(OSError), target:
            target.shutdown(socket.SHUT_RDWR)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                client, server = listener.accept()[0], socket.create_connection(("127.0.0.1", database.port))
                for ends in ((client, server, True), (server, client, False)):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]


def database_program():
    folders = os.pathsep.join(["/usr/sbin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"])
    return os.environ.get("MCPTRAY_TEST_MYSQLD") or shutil.which("mariadbd", path=folders)


@functools.cache
def database_server():
    """The one server of this test process, started on first use. A test that stops it starts it again."""
    if sys.platform == "win32":
        pytest.skip("the tests start a database server only on Linux and macOS")
    if not (program := database_program()):
        pytest.skip("there is no database server: install mariadb-server, or name a mysqld in MCPTRAY_TEST_MYSQLD")
    server = DatabaseServer(program)
    atexit.register(server.remove)
    server.create()
    server.start()
    return server

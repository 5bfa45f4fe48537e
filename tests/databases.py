"""Real PostgreSQL, MariaDB and MySQL servers in temporary folders, on loopback."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import OperationalError

from tests.needs import require, require_mysql


class Server:
    refuses_root = True

    def __init__(self):
        pytest.importorskip(self.driver)
        self.user = "nobody" if self.refuses_root and os.geteuid() == 0 else None
        # pytest's own folders are closed to other users.
        self.folder = Path(tempfile.mkdtemp(prefix="aucwatch-db-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.numbers = itertools.count()
        self.process = None

    def __enter__(self):
        try:
            subprocess.run(
                self.install_command(), user=self.user, cwd=self.folder, check=True, capture_output=True
            )
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.process:
            self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "log"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                self.serve_command(), user=self.user, cwd=self.folder, stdout=output, stderr=output
            )
        deadline = time.monotonic() + 120
        while True:
            try:
                return self.execute("SELECT 1")
            except OperationalError:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"the database did not start:\n{log.read_text()}")
                time.sleep(0.05)

    def crash(self):
        self.process.send_signal(self.crash_signal)
        self.process.wait()

    def execute(self, statement):
        engine = create_engine(self.url(self.own_database), poolclass=NullPool, isolation_level="AUTOCOMMIT")
        with engine.connect() as conn:
            conn.exec_driver_sql(statement)

    def new_database(self):
        name = f"store_{next(self.numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Postgres(Server):
    driver = "psycopg"
    own_database = "postgres"
    crash_signal = signal.SIGQUIT

    def url(self, database):
        return f"postgresql+psycopg://aucwatch@127.0.0.1:{self.port}/{database}"

    def install_command(self):
        return [
            require("initdb"),
            "-D",
            "data",
            "-U",
            "aucwatch",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        ]

    def serve_command(self):
        # A zone far from UTC shows up any use of the server's local time.
        settings = [
            "listen_addresses=127.0.0.1",
            "unix_socket_directories=",
            "fsync=off",
            "timezone=Asia/Tokyo",
        ]
        return [require("postgres"), "-D", "data", "-p", str(self.port), *(f"--{each}" for each in settings)]


class MariaDB(Server):
    """Left at its own defaults of Latin-1 and case-blind names, which the store has to overrule."""

    driver = "pymysql"
    own_database = "mysql"
    crash_signal = signal.SIGKILL

    def url(self, database):
        return f"mysql+pymysql://root@127.0.0.1:{self.port}/{database}"

    def options(self):
        return ["--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=8M"]

    def install_command(self):
        root_without_password = "--auth-root-authentication-method=normal"
        return [require("mariadb-install-db"), *self.options(), root_without_password, "--skip-test-db"]

    def serve_command(self):
        return [
            require("mariadbd"),
            *self.options(),
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            f"--socket={self.folder}/socket",
            "--default-time-zone=+09:00",
            "--innodb-flush-log-at-trx-commit=2",
            "--innodb-file-per-table=0",
        ]


class MySQL(Server):
    """Logged in to with a password, since MySQL's way of checking one has broken drivers."""

    driver = "pymysql"
    own_database = "mysql"
    crash_signal = signal.SIGKILL
    refuses_root = False  # and another user may not be able to reach the program in .venv
    password = "open-sesame"

    def url(self, database):
        return f"mysql+pymysql://root:{self.password}@127.0.0.1:{self.port}/{database}"

    def as_new_user(self, url):
        """A first login needs more of a driver than later ones, which the server has cached."""
        user = f"user_{next(self.numbers)}"
        self.execute(f"CREATE USER {user} IDENTIFIED BY '{self.password}'")
        self.execute(f"GRANT ALL ON *.* TO {user}")
        return url.replace("//root:", f"//{user}:")

    def command(self):
        return [
            require_mysql(),
            "--no-defaults",
            *(["--user=root"] if os.geteuid() == 0 else []),
            f"--datadir={self.folder}/data",
            "--innodb-redo-log-capacity=16M",
            "--innodb-flush-method=nosync",
            "--innodb-doublewrite=OFF",
        ]

    def install_command(self):
        setup = self.folder / "setup.sql"
        setup.write_text(f"ALTER USER root@localhost IDENTIFIED BY '{self.password}';\n")
        return [*self.command(), "--initialize-insecure", f"--init-file={setup}"]

    def serve_command(self):
        return [
            *self.command(),
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            f"--socket={self.folder}/socket",
            "--mysqlx=OFF",
            "--default-time-zone=+09:00",
            "--innodb-flush-log-at-trx-commit=2",
            "--innodb-file-per-table=0",
            "--skip-log-bin",
            "--performance-schema=OFF",
        ]

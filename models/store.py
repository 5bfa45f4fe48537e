"""The store: its connections, transactions and lease."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Self, TypeVar
from uuid import uuid4

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from . import leases, schema, state
from .engines import describe, explain, make_engine, resolve_url
from .errors import StoreError, StoreUnavailableError

T = TypeVar("T")
log = logging.getLogger("aucwatch")

RETRY_SECONDS = 120.0  # long enough for a database to restart or fail over
_LONGEST_WAIT_SECONDS = 10
_QUIET_SECONDS = 1  # a shorter wait is for a lock, and not worth a warning


class Store:
    def __init__(self, url: str, folder: Path) -> None:
        """Connects to nothing yet. Most callers want `open`."""
        self.engine = make_engine(resolve_url(url, folder))
        self._holder: str | None = None

    @classmethod
    def open(cls, url: str, folder: Path) -> Self:
        """Creates or migrates the tables if need be. A relative SQLite path resolves against `folder`."""
        store = cls(url, folder)
        try:
            if file := store.file:
                file.parent.mkdir(parents=True, exist_ok=True)
                retry(store._migrate)  # SQLite does not wait while another process turns WAL on
            else:
                store._migrate()
        except BaseException:
            store.close()
            raise
        return store

    @property
    def file(self) -> Path | None:
        return Path(str(self.engine.url.database)) if self.engine.name == "sqlite" else None

    def __str__(self) -> str:
        return describe(self.engine.url)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """All queries on this connection see the same moment."""
        with self._connect(writing=False) as conn:
            if self.engine.name == "postgresql":
                conn.execution_options(isolation_level="REPEATABLE READ")
            yield conn

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction. Writers take turns, and a run that has lost its lease commits nothing."""
        with self._connect(writing=True) as conn, conn.begin():
            state.new_version(conn)
            yield conn
            if self._holder:
                leases.renew(conn, self._holder)

    def reading(self, work: Callable[[Connection], T]) -> T:
        """`work` under `read`, done again if the database went away."""
        return retry(lambda: _within(self.read, work))

    def writing(self, work: Callable[[Connection], T]) -> T:
        """`work` under `write`, done again if the database went away."""
        return retry(lambda: _within(self.write, work))

    @contextmanager
    def lease(self, pause: Callable[[float], object] = time.sleep) -> Iterator[bool]:
        """Waits until no other run is at work, and keeps others waiting. Gives whether it had to wait."""
        holder = uuid4().hex
        waited = False
        while rival := self._claim(holder):
            if not waited:
                log.info("Waiting for another run to finish (%s)", rival)
                waited = True
            pause(0.5)
        ended = threading.Event()
        heart = threading.Thread(target=self._beat, args=(holder, ended), daemon=True)
        self._holder = holder
        heart.start()
        try:
            yield waited
        finally:
            self._holder = None
            ended.set()
            heart.join()
            with suppress(StoreError):  # it will expire
                self._on_lease(leases.release, holder)

    def _claim(self, holder: str) -> str | None:
        return retry(lambda: self._on_lease(leases.claim, holder))

    def _beat(self, holder: str, ended: threading.Event) -> None:
        while not ended.wait(leases.HEARTBEAT_SECONDS):
            with suppress(StoreError):  # the run's next write meets the same failure, and reports it
                self._on_lease(leases.renew, holder)

    def _on_lease(self, action: Callable[[Connection, str], T], holder: str) -> T:
        with self._connect(writing=True) as conn, conn.begin():
            state.take_turn(conn)
            return action(conn, holder)

    def _migrate(self) -> None:
        with self.read() as conn:
            if (revision := schema.stored_revision(conn)) == schema.REVISION:
                return
        with self._connect(writing=True) as conn:
            schema.migrate(conn)
        if revision and self.file:
            self._vacuum()

    def _vacuum(self) -> None:
        """SQLite keeps overwritten text in its free pages, and a migration may have removed a leak."""
        with closing(self.engine.raw_connection()) as connection:  # outside any transaction
            try:
                for statement in ("VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):
                    connection.cursor().execute(statement)
            except sqlite3.Error as error:
                log.warning("store %s: upgraded, but not compacted (%s); run VACUUM on it", self, error)

    @contextmanager
    def _connect(self, *, writing: bool) -> Iterator[Connection]:
        try:
            with self.engine.connect() as conn:
                yield conn.execution_options(writing=writing)
        except DBAPIError as error:
            raise explain(error, self.engine.url) from error


def _warn_of_outage(attempt: RetryCallState) -> None:
    if attempt.outcome and attempt.upcoming_sleep > _QUIET_SECONDS:
        log.warning("%s; trying again", attempt.outcome.exception())


def retry(attempt: Callable[[], T]) -> T:
    return Retrying(
        retry=retry_if_exception_type(StoreUnavailableError),
        wait=wait_exponential(multiplier=0.05, max=_LONGEST_WAIT_SECONDS),
        stop=stop_after_delay(RETRY_SECONDS),
        before_sleep=_warn_of_outage,
        reraise=True,
    )(attempt)


def _within(
    transaction: Callable[[], AbstractContextManager[Connection]], work: Callable[[Connection], T]
) -> T:
    with transaction() as conn:
        return work(conn)

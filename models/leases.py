"""The lease that lets one run at a time change the results. All of it runs in write transactions."""

import os
import socket
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import Connection, DateTime, delete, func, insert, select, update

from .errors import LeaseLostError
from .tables.ledger import Lease

HEARTBEAT_SECONDS = 10.0
EXPIRY_SECONDS = 90.0
_NAME = "run"


def claim(conn: Connection, holder: str) -> str | None:
    """Takes the lease, or describes the live process that has it."""
    now = _database_time(conn)
    held = conn.execute(select(Lease).where(Lease.name == _NAME)).first()
    if held is not None and held.holder != holder:
        expired = now - held.heartbeat > timedelta(seconds=EXPIRY_SECONDS)
        if not expired and not (held.host == _this_host() and _has_ended(held.pid)):
            return f"process {held.pid} on {held.host.partition(' ')[0]}"
    conn.execute(delete(Lease).where(Lease.name == _NAME))
    conn.execute(
        insert(Lease).values(name=_NAME, holder=holder, host=_this_host(), pid=os.getpid(), heartbeat=now)
    )
    return None


def renew(conn: Connection, holder: str) -> None:
    renewal = update(Lease).where(Lease.holder == holder).values(heartbeat=_database_time(conn))
    if not conn.execute(renewal).rowcount:
        raise LeaseLostError("another run took over the store while this one was paused; it will do the rest")


def release(conn: Connection, holder: str) -> None:
    conn.execute(delete(Lease).where(Lease.holder == holder))


def _database_time(conn: Connection) -> datetime:
    """Hosts' clocks may disagree, so all use the database's."""
    clock = {"sqlite": func.datetime, "postgresql": func.clock_timestamp}.get(
        conn.dialect.name, func.utc_timestamp
    )
    now = conn.execute(select(clock(type_=DateTime))).scalar_one()
    return now.astimezone(UTC).replace(tzinfo=None) if now.tzinfo else now


def _this_host() -> str:
    """Containers can share a host name and still number their processes apart."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.stat().st_ino if namespace.exists() else 0}"


def _has_ended(pid: int) -> bool:
    if os.name != "posix":  # where signal 0 is not a mere question
        return False
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False

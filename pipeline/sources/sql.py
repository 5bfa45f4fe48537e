"""A query's rows, streamed from any SQLAlchemy database."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy import exc

from ...models.engines import resolve_url
from ..config.sources import Input
from ..errors import InputError
from .formats import Request
from .streams import Chunk

_ROWS_FETCHED = 100_000
_ROWS_ALIVE = 128  # with more row objects at once, the garbage collector takes most of the time
_EXTRAS = {"postgres": "postgres", "postgresql": "postgres", "mysql": "mysql", "mariadb": "mysql"}


def query_chunks(place: Input, folder: Path, day: date | None, request: Request) -> Iterator[Chunk]:
    origin = f"the query for {day}" if day else "the query"
    url = _url(place, folder)
    try:
        # Never committed, so a query cannot change the warehouse by accident.
        engine = sa.create_engine(url, poolclass=sa.NullPool)
        with engine.connect() as connection, _execute(connection, place.query or "", day) as result:
            for rows in _batches(result, request, origin):
                yield Chunk(rows, origin, day)
    except ImportError as error:
        extra = _EXTRAS.get(url.get_backend_name())
        fix = f"run: pip install 'aucwatch[{extra}]'" if extra else "install it"
        raise InputError(f"{origin} needs the database driver {error.name}; {fix}") from None
    except exc.SQLAlchemyError as error:
        cause = (
            str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
        )  # the rest may quote the query
        for secret in filter(
            None, [url.password, *(v for k, v in url.query.items() if re.search("pass|token|key|secret", k))]
        ):
            cause = cause.replace(str(secret), "***")
        raise InputError(f"{origin} failed: {cause[:300]}") from None


def _url(place: Input, folder: Path) -> sa.URL:
    try:
        url = sa.make_url(place.url.get_secret_value() if place.url else "")
    except (exc.ArgumentError, ValueError):
        raise InputError(
            "`url` is not a database URL, such as postgresql://user:password@host/name"
        ) from None
    if url.username and "@" in f"{url.host}{url.database}":
        # The rest of the password would be taken for the host, and shown in errors.
        raise InputError("`url`: write an @ in the password as %40")
    if url.get_backend_name() == "sqlite" and url.database and not url.database.startswith("file:"):
        if not (path := folder / url.database).is_file():  # connecting would create it
            raise InputError(f"the database {url.database} does not exist")
        return url.set(database=str(path))
    return resolve_url(url.render_as_string(False), folder) if url.get_backend_name() in _EXTRAS else url


def _execute(connection: sa.Connection, query: str, day: date | None) -> sa.CursorResult[Any]:
    # SQLAlchemy would not see the parameter in PostgreSQL's `:date::text`.
    statement = sa.text(re.sub(r"(?<![:\w])(:(?:next_)?date)(?=::)", r"(\1)", query))
    streaming = connection.execution_options(stream_results=True, max_row_buffer=_ROWS_FETCHED)
    if day is None:
        return streaming.execute(statement)
    days = {"date": day, "next_date": day + timedelta(1)}
    texts = {name: str(value) for name, value in days.items()} | {"date_digits": f"{day:%Y%m%d}"}
    if connection.dialect.name != "sqlite":
        # Strictly typed databases want a date for a date column, and text for a Hive-style `dt`.
        with suppress(exc.ProgrammingError):
            return streaming.execute(statement, texts | days)
        connection.rollback()
    return streaming.execute(statement, texts)


def _batches(result: sa.CursorResult[Any], request: Request, origin: str) -> Iterator[pa.RecordBatch]:
    names, size = list(result.keys()), min(_ROWS_FETCHED, request.batch_rows)
    picked = {name: names.index(name) for name in request.pick(names, origin)}
    handfuls = result.partitions(min(_ROWS_ALIVE, size))
    while True:
        columns: dict[str, list[Any]] = {name: [] for name in picked}
        for rows in islice(handfuls, max(size // _ROWS_ALIVE, 1)):
            by_column = list(zip(*rows, strict=True))
            for name, index in picked.items():
                columns[name] += by_column[index]
        if not any(columns.values()):
            return
        yield pa.record_batch({name: _array(values) for name, values in columns.items()})


def _array(values: Sequence[Any]) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):  # SQLite mixes types in a column, and ids may pass 2**63
        return pa.array([None if value is None else str(value) for value in values], pa.string())

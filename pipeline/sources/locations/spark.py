"""A table or a Spark SQL query, whose rows stay on the executors unless they are a label log's."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from functools import cached_property, partial
from typing import Any

import pyarrow as pa

from ...common.batches import SparkPart
from ...common.limits import MAX_REPORT_ROWS
from ...config import Config, SourceConfig
from ...config.sources import Input, Join
from ...spark_session import spark_session, use_zone
from ..formats.read_spec import ReadSpec
from ..formats.streams import Chunk, MayHold
from .location import Days, Location, asks_for_date
from .paths import HIVE_DATE_KEYS


class SparkLocation(Location):
    def __init__(self, config: Config, place: Input, zone: str) -> None:
        self.place, self._config, self._zone = place, config, zone
        self._table = place.table if isinstance(place, SourceConfig) else None
        self.description = self._table or "the query"

    @property
    def is_dated(self) -> bool:
        return asks_for_date(self._query)

    @cached_property
    def _query(self) -> str:
        """A table that is partitioned by date is asked for a day at a time."""
        if not self._table:
            return self.place.query or ""
        with spark_session(self._config) as spark:
            partitions = [column for column in spark.catalog.listColumns(self._table) if column.isPartition]
        query = "select * from identifier(:table)"
        for column in partitions:
            if column.name.lower() in HIVE_DATE_KEYS:
                if column.dataType.startswith("timestamp"):
                    return f"{query} where {column.name} >= :date and {column.name} < :next_date"
                forms = ":date" if column.dataType == "date" else ":date_digits"
                if column.dataType.startswith(("string", "varchar", "char")):
                    forms = ":date, :date_digits"
                return f"{query} where {column.name} in ({forms})"
        return query

    def streams(
        self,
        days: Days,
        read_spec: ReadSpec,
        convert: Callable[[Chunk], Any],
        may_hold: MayHold | None = None,
    ) -> list[Any]:
        parts = [self._part(day, read_spec, convert) for day in ([None] if days is None else days)]
        return [partial(self._on_driver, part) for part in parts] if isinstance(self.place, Join) else parts

    def _on_driver(self, part: SparkPart) -> Iterator[Any]:
        """All of a label log's rows, a partition at a time."""
        with spark_session(self._config):
            for (pickled,) in part.frame.mapInArrow(_pickled, "rows binary").toLocalIterator():
                yield part.convert(pickle.loads(pickled))

    def _part(self, day: date | None, read_spec: ReadSpec, convert: Callable[[Chunk], Any]) -> SparkPart:
        origin = (self._table or "the query") + (f" for {day}" if day else "")
        bound = {"table": self._table} if self._table else {}
        if day:
            bound |= {"date": str(day), "next_date": str(day + timedelta(1)), "date_digits": f"{day:%Y%m%d}"}
        with spark_session(self._config) as spark:
            from .spark_columns import picked_columns  # it needs the extra, which the session has checked for

            # A table's TIMESTAMP partitions are named on the cluster's own clock.
            use_zone(spark, None if self._table else self._zone)
            frame = spark.sql(self._query, bound)
            frame, names = picked_columns(frame, read_spec, origin)
        # The driver reads a report whole, or enough of it to refuse it; of a log it needs only a preview.
        driver_rows = MAX_REPORT_ROWS + 1 if read_spec.whole else read_spec.batch_rows
        return SparkPart(
            frame, lambda rows: convert(Chunk(rows.rename_columns(names), origin, day)), driver_rows
        )


def _pickled(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for rows in batches:
        yield pa.record_batch({"rows": [pickle.dumps(rows)]})

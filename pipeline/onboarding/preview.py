"""The first rows of a reading, as aucwatch understands them."""

from dataclasses import dataclass, replace

import pandas as pd
import pyarrow as pa

from ..sources.formats.read_spec import ReadSpec
from ..sources.logs.read import LogInput
from ..sources.parsing.columns import ColumnSpecs
from ..sources.parsing.source_columns import report_specs
from ..sources.reading import Reading
from ..sources.reports.read import read_report

_ROWS_READ = 100_000


@dataclass(frozen=True)
class Preview:
    rows: pd.DataFrame
    roles: dict[str, str]  # role -> the column that plays it


def first_rows(reading: Reading) -> Preview | None:
    """None if the reading has no rows."""
    source = reading.source
    days = None if reading.partitions is None else reading.partitions[:1]
    if not reading.source.is_log:
        rows, failures = read_report(reading)
        for failure in failures.values():
            raise failure
        if rows.empty:
            return None
        specs = report_specs(source.config, source.source, dated=source.location.is_dated)
        roles = _roles(specs, source.location.columns(days, ReadSpec(specs, source.source), most_files=1))
        return Preview(rows[["day", *(spec.role for spec in specs.specs if spec.role in rows)]], roles)
    read = LogInput(reading, lambda _day: True, joined=False)
    for stream in source.location.streams(
        days, ReadSpec(read.specs, read.source, batch_rows=_ROWS_READ), lambda chunk: chunk
    ):
        for chunk in stream():
            if (rows := read.convert(replace(chunk, rows=chunk.rows[:_ROWS_READ])).rows).num_rows:
                plain = {
                    name: column.dictionary_decode() if isinstance(column, pa.DictionaryArray) else column
                    for name, column in zip(rows.schema.names, rows.columns, strict=True)
                }
                for name in plain.keys() & {"user", "request"}:
                    plain[name] = plain[name].cast(pa.string())
                frame = pa.table(plain).to_pandas(integer_object_nulls=True)
                return Preview(frame, _roles(read.specs, chunk.rows.schema.names))
    return None


def _roles(specs: ColumnSpecs, found: list[str]) -> dict[str, str]:
    return {role: column for role, column in specs.lenient().find(found, "").items() if column in found}

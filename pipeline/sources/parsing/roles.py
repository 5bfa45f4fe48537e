"""A raw batch's columns by role, with a row for each impression."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...config.sources import Scalar
from .cells import Column, constant, is_list
from .columns import ColumnSpec, ColumnSpecs
from .lists import by_item, item_counts, places_in_lists, request_numbers, unnested
from .matching import matching
from .positions import naming


class RoleColumns(NamedTuple):
    columns: dict[str, Column]  # where the input has a row per request, `list` is that row
    headers: dict[str, str]  # role -> the column's name in the input
    length: int


def columns_by_role(
    raw: pa.RecordBatch,
    specs: ColumnSpecs,
    origin: str,
    exclude: Mapping[str, Sequence[Scalar]],
    values: Mapping[str, Scalar],
) -> RoleColumns:
    raw = unnested(raw, specs.spellings)
    headers = dict(specs.find(raw.schema.names, origin))
    if _is_stray_request(raw, headers, specs):
        del headers["request"]
    positions = [spec for spec in specs.specs if spec.fix_unless_lists and spec.role not in headers]
    derived: dict[str, Column] = {}
    if (items := item_counts(raw, headers)) is not None:
        raw = by_item(raw, headers, origin, _excluded_requests(raw, headers, origin, exclude))
        derived = {spec.role: places_in_lists(items) for spec in positions} | {"list": request_numbers(items)}
    elif positions:
        _refuse_absent(positions[0], raw, origin)
    columns = {
        role: raw[name] if name in raw.schema.names else constant(values[name], raw.num_rows)
        for role, name in headers.items()
    }
    return RoleColumns(
        columns | derived, headers | {spec.role: spec.names[-1] for spec in positions}, raw.num_rows
    )


def _is_stray_request(raw: pa.RecordBatch, headers: Mapping[str, str], specs: ColumnSpecs) -> bool:
    """A list that is merely called `request` holds no request's id, and may have any length."""
    is_mapped = any(spec.role == "request" and spec.fix for spec in specs.specs)
    return not is_mapped and headers.get("request") in raw.schema.names and is_list(raw[headers["request"]])


def _excluded_requests(
    raw: pa.RecordBatch, headers: Mapping[str, str], origin: str, exclude: Mapping[str, Sequence[Scalar]]
) -> np.ndarray:
    """Those that `exclude` leaves out whole, such as requests that timed out before they were scored."""
    excluded = np.zeros(raw.num_rows, bool)
    for setting, listed in exclude.items():
        name = headers.get(f"exclude:{setting}", "")
        if name in raw.schema.names and not is_list(raw[name]):
            with naming(origin, name):
                excluded |= matching(raw[name], listed)
    return excluded


def _refuse_absent(spec: ColumnSpec, raw: pa.RecordBatch, origin: str) -> None:
    ColumnSpecs((replace(spec, fix=spec.fix_unless_lists),)).find(raw.schema.names, origin)

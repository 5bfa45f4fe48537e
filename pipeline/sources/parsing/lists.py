"""Nested fields as columns, and a log with a row per request as a row per item."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ...common.errors import InputError
from .cells import Column, flags, is_list, pc
from .columns import plain
from .positions import CellError
from .vectors import is_spark_vector, vector_name

_SAME_SUM = 1e-3  # how far from 1 rounded probabilities of two classes add up


def unnested(rows: pa.RecordBatch, spellings: Collection[str]) -> pa.RecordBatch:
    """An object's field becomes the column `outer.inner`, and so does that of a list of objects."""
    if not any(map(pa.types.is_nested, rows.schema.types)):
        return rows
    named = zip(rows.schema.names, rows.columns, strict=True)
    fields = [field for name, column in named for field in _fields(name, column, spellings)]
    return pa.RecordBatch.from_arrays([column for _, column in fields], [name for name, _ in fields])


def _fields(name: str, column: Column, spellings: Collection[str]) -> Iterator[tuple[str, Column]]:
    kind: Any = column.type
    if is_spark_vector(kind):
        yield vector_name(name, spellings), column
    elif isinstance(kind, pa.StructType) and kind.num_fields:
        for field, inner in zip(kind, column.flatten(), strict=True):
            yield from _fields(f"{name}.{field.name}", inner, spellings)
    elif is_list(column) and pa.types.is_struct(column.type.value_type):
        for inner_name, items in _fields(name, column.flatten(), spellings):
            yield inner_name, _in_lists_like(column, items)
    else:
        within = [inner for inner in spellings if inner.startswith(f"{plain(name)}.")]
        is_empty = within and is_list(column) and not _lengths(column).any()  # no item shows its fields
        yield from ((each, column) for each in (within if is_empty else [name]))


def nested_field(column: Column, path: Sequence[str]) -> Column:
    """Within objects, and lists of objects."""
    if not path:
        return column
    if is_list(column):
        return _in_lists_like(column, nested_field(column.flatten(), path))
    return nested_field(pc.struct_field(column, [path[0]]), path[1:])


def _in_lists_like(lists: Column, items: Column) -> Column:
    offsets = pa.array(np.append(0, np.cumsum(_lengths(lists))), pa.int32())
    return pa.ListArray.from_arrays(offsets, items, mask=lists.is_null())


def item_counts(rows: pa.RecordBatch, headers: Mapping[str, str]) -> np.ndarray | None:
    """Each request's number of items, or None if the rows are not requests.

    They are if their labels or keys are lists: a list beside one label is a probability vector.
    `headers` gives each role's column.
    """
    lists = _lists(rows, headers)
    if not _with_role(lists, headers, "label", "key"):
        return None
    return np.maximum.reduce([_lengths(column) for column in lists.values()])


def by_item(
    rows: pa.RecordBatch, headers: Mapping[str, str], origin: str, excused: np.ndarray | None = None
) -> pa.RecordBatch:
    """A row for each item, if the rows are requests. A list that is null is blank for each item.

    So is a list that is too short, in the requests that are `excused` because they will be left out.
    """
    if (items := item_counts(rows, headers)) is None:
        return rows
    lists = _lists(rows, headers)
    _refuse_one_hot(lists, headers, origin)
    _refuse_shared_amounts(rows, headers, origin)
    lengths = {name: _lengths(column) for name, column in lists.items()}
    requests = request_numbers(items)
    columns = {}
    for name in (name for name in rows.schema.names if name in headers.values()):
        if name not in lists:
            columns[name] = rows[name].take(requests)
        elif (is_whole := lengths[name] == items).all():
            columns[name] = lists[name].flatten()
        else:
            is_uneven = ~is_whole & flags(lists[name].is_valid())
            if (uneven := np.flatnonzero(is_uneven if excused is None else is_uneven & ~excused)).size:
                raise _uneven(lists, lengths, name, int(uneven[0]), origin)
            filled = np.repeat(is_whole, items)
            whole = lists[name].filter(is_whole).flatten()
            columns[name] = whole.take(pa.array(np.cumsum(filled) - 1, mask=~filled))
    return pa.record_batch(columns)


def request_numbers(items: np.ndarray) -> Column:
    """For each item, its request's row."""
    return pa.array(np.repeat(np.arange(len(items), dtype=np.int32), items))


def places_in_lists(items: np.ndarray) -> Column:
    """From 1."""
    starts = np.repeat((np.cumsum(items) - items).astype(np.int32), items)
    return pa.array(np.arange(1, len(starts) + 1, dtype=np.int32) - starts)


def in_slices(rows: pa.RecordBatch, most_items: int) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Each with its first row's index, and about that many items, so that flattening takes little memory."""
    items = max([rows.num_rows, *(int(_lengths(column).sum()) for column in rows.columns if is_list(column))])
    if items <= most_items:
        yield 0, rows
        return
    step = max(rows.num_rows * most_items // items, 1)
    for start in range(0, rows.num_rows, step):
        yield start, rows.slice(start, step)


def _lengths(lists: Column) -> np.ndarray:
    return pc.list_value_length(lists).fill_null(0).to_numpy()


def _lists(rows: pa.RecordBatch, headers: Mapping[str, str]) -> dict[str, Column]:
    return {
        name: rows[name] for name in headers.values() if name in rows.schema.names and is_list(rows[name])
    }


def _with_role(names: Collection[str], headers: Mapping[str, str], *kinds: str) -> list[str]:
    return [name for role, name in headers.items() if role.partition(":")[0] in kinds and name in names]


def _uneven(
    lists: Mapping[str, Column], lengths: Mapping[str, np.ndarray], name: str, row: int, origin: str
) -> CellError:
    longest = max(lengths, key=lambda other: lengths[other][row])
    cause = (
        f"holds a list of {lengths[name][row]} beside a list of {lengths[longest][row]} in {longest!r};"
        " a request's lists must have an entry for each item"
    )
    return CellError(origin, name, cause, lists[name][row].as_py(), row=row)


def _refuse_shared_amounts(rows: pa.RecordBatch, headers: Mapping[str, str], origin: str) -> None:
    """Repeated like the request's other columns, its revenue would count once for each item."""
    for name in _with_role(rows.schema.names, headers, "amount"):
        if not is_list(rows[name]) and rows[name].null_count < rows.num_rows:
            raise InputError(
                f"{origin}: {name!r} holds one amount for a whole request, which does not say what each item"
                " brought; export a list with an amount for each item"
            )


def _refuse_one_hot(lists: Mapping[str, Column], headers: Mapping[str, str], origin: str) -> None:
    """A label such as [0, 1] beside [0.3, 0.7] is one impression, and would be counted as two."""

    def pairs_adding_to_one(column: Column) -> bool:
        kind = column.type.value_type
        if not (len(column) and (pa.types.is_integer(kind) or pa.types.is_floating(kind))):
            return False
        return bool((_lengths(column) == 2).all()) and np.allclose(
            column.flatten().to_numpy(False).reshape(-1, 2).sum(axis=1), 1, atol=_SAME_SUM
        )

    labels, scores = _with_role(lists, headers, "label"), _with_role(lists, headers, "score")
    if labels and scores and all(pairs_adding_to_one(lists[name]) for name in labels + scores):
        raise InputError(
            f"{origin}: {labels[0]!r} and {scores[0]!r} hold pairs that add up to 1, which look like two"
            " classes rather than two items; export the label as a single 0 or 1"
        )

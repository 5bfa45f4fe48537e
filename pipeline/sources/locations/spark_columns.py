"""A Spark frame's columns, named and shaped as the Parquet reader would give them."""

from collections.abc import Iterator

from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.types import ArrayType, StructType, UserDefinedType

from ..formats.read_spec import ReadSpec
from ..parsing.vectors import SPARK_FIELDS, vector_name


def picked_columns(frame: DataFrame, read_spec: ReadSpec, origin: str) -> tuple[DataFrame, list[str]]:
    """The frame's own names are numbers, since `mapInArrow` takes a dot in a name for a nested field."""
    leaves = list(_leaves(frame.schema, read_spec, ()))
    picked = read_spec.pick([name for name, _ in leaves], origin)
    leaves = [(name, column) for name, column in leaves if name in picked]
    numbered = [column.alias(f"_{index}") for index, (_, column) in enumerate(leaves)]
    return frame.select(numbered), [name for name, _ in leaves]


def _leaves(fields: StructType, read_spec: ReadSpec, outer: tuple[str, ...]) -> Iterator[tuple[str, Column]]:
    for field in fields:
        path, kind = (*outer, field.name), field.dataType
        name, column = ".".join(path), _column(path)
        if isinstance(kind, UserDefinedType):
            kind, column = kind.sqlType(), functions.unwrap_udt(column)
        if isinstance(kind, ArrayType) and isinstance(kind.elementType, StructType):
            yield from _item_fields(kind.elementType, path)
        elif not isinstance(kind, StructType):
            yield name, column
        elif kind.names == SPARK_FIELDS:
            # Built anew because Spark cannot hand a null vector to Arrow as it is.
            vector = functions.struct(*(column[part].alias(part) for part in SPARK_FIELDS))
            yield vector_name(name, read_spec.specs.spellings), vector
        else:
            yield from _leaves(kind, read_spec, path)


def _item_fields(item: StructType, outer: tuple[str, ...]) -> Iterator[tuple[str, Column]]:
    """Each as a list of its own, so that Spark reads no other field."""
    for field in item:
        path = (*outer, field.name)
        if isinstance(field.dataType, StructType):
            yield from _item_fields(field.dataType, path)
        else:
            yield ".".join(path), _column(path)


def _column(path: tuple[str, ...]) -> Column:
    return functions.col(".".join(f"`{name.replace('`', '``')}`" for name in path))

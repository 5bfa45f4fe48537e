"""A classifier's probability vector, [P(no), P(yes)] or just [P(yes)], as a score."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa

from .cells import BadValueError, Column, flags, pc
from .columns import plain

SPARK_FIELDS = ["type", "size", "indices", "values"]
_SPARSE = 0  # Spark's `type`
_ROUNDING = 0.011  # how far from 1 two probabilities can add up when each has two decimals
_START = re.compile(r"[\[{]|DenseVector\(|\([\d.e-]+, ?[\[\d]")
_NUMBER = r"\d*\.?\d*(?:[eE][+-]?\d+)?"
# As Spark, Python, NumPy and PostgreSQL print a pair.
_DENSE_TEXT = rf"""^[\[{{][\s'"]*(?P<no>{_NUMBER})[\s'",]+(?P<yes>{_NUMBER})[\s'"]*[\]}}]$"""
_ONE_TEXT = rf"^\[ *{_NUMBER} *\]$"
_OTHER_TEXTS = {
    r"^DenseVector\((.*)\)$": r"\1",
    r"^\(2, ?\[0, ?1\], ?(\[.*\])\)$": r"\1",
    r"^\(2, ?\[0\], ?\[(.*)\]\)$": r"[\1,0]",
    r"^\(2, ?\[1\], ?\[(.*)\]\)$": r"[0,\1]",
    r"^\((.*)\)$": r"[\1]",
}
_FIX = "export the positive class's probability as a column of its own"
_NOT_A_PAIR = (
    f"holds a vector that is not the probabilities of two classes; {_FIX}. If it has a score for each item"
    " of a request, the label must be such a list too, or the `on` of its join must name the item"
)


def is_spark_vector(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.StructType) and [field.name for field in kind] == SPARK_FIELDS


def vector_name(name: str, wanted: Collection[str]) -> str:
    """Other tools show Spark's vector as a struct, so a config may name it by its field `values`."""
    return field if plain(field := f"{name}.values") in wanted else name


def holds_vectors(column: Column) -> bool:
    kind = column.type
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType) or is_spark_vector(kind)


def spells_vectors(text: Column) -> bool:
    """`text` is trimmed."""
    return any(_START.match(first) for first in text.drop_null()[:1].to_pylist())


def as_lists(vectors: Column) -> Column:
    """Spark's vectors, with the zeros that a sparse pair leaves out. Longer sparse ones come out empty."""
    kinds, sizes, indices, values = vectors.flatten()
    if not (sparse := flags(pc.equal(kinds, _SPARSE))).any():
        return values
    is_pair = flags(pc.equal(sizes, 2))
    indices, numbers = indices.filter(sparse & is_pair), values.filter(sparse & is_pair).flatten()
    pairs = np.zeros((len(vectors), 2))
    rows = np.flatnonzero(sparse & is_pair)[indices.value_parent_indices().to_numpy()]
    pairs[rows, indices.flatten().to_numpy()] = numbers.to_numpy()
    offsets = pa.array(np.append(0, np.cumsum(2 * is_pair)), pa.int32())
    filled = pa.ListArray.from_arrays(offsets, pa.array(pairs[is_pair].ravel()))
    return pc.if_else(sparse, filled.cast(values.type), values)


def positive_probabilities(vectors: Column) -> Column:
    """From lists or Spark's vectors."""
    if is_spark_vector(vectors.type):
        vectors = as_lists(vectors)
    elif not pc.equal(pc.list_value_length(vectors), 1).false_count:  # as Keras predicts
        alone = pc.list_element(vectors, 0)
        return alone if alone.type == pa.float32() else alone.cast(pa.float64())
    if (wrong := flags(pc.not_equal(pc.list_value_length(vectors), 2))).any():
        raise BadValueError(_NOT_A_PAIR, example=vectors.filter(wrong)[0].as_py())
    return _second_of_pairs(pc.list_element(vectors, 0), pc.list_element(vectors, 1), vectors)


def parse_positive_probabilities(text: Column) -> Column:
    """From trimmed text such as [0.58,0.42], or Spark's sparse (2,[1],[1.0])."""
    if not pc.match_substring_regex(text, _ONE_TEXT).false_count:
        return pc.utf8_trim(text, "[] ").cast(pa.float64())
    dense = text
    if pc.ends_with(text, ")").true_count:
        for pattern, replacement in _OTHER_TEXTS.items():
            dense = pc.replace_substring_regex(dense, pattern, replacement)
    no, yes = pc.extract_regex(dense, _DENSE_TEXT).flatten()
    if (wrong := flags(text.is_valid()) & ~flags(pc.and_(pc.not_equal(no, ""), pc.not_equal(yes, "")))).any():
        raise BadValueError(_NOT_A_PAIR, example=text.filter(wrong)[0].as_py())
    return _second_of_pairs(no, yes, text)


def _second_of_pairs(no: Column, yes: Column, written: Column) -> Column:
    """The sum tells a probability vector from logits, or from the scores of two tasks or items."""
    if yes.type not in (pa.float32(), pa.float64()):
        no, yes = no.cast(pa.float64()), yes.cast(pa.float64())
    if (wrong := flags(pc.greater(pc.abs(pc.subtract(pc.add(no, yes), 1)), _ROUNDING))).any():
        raise BadValueError(
            f"holds a pair of numbers that do not add up to 1, so it is no probability vector; {_FIX}",
            example=written.filter(wrong)[0].as_py(),
        )
    return yes

"""What the first values of a column could be."""

import re
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from ..sources.parsing.amounts import read_amounts
from ..sources.parsing.cells import BadValueError, Column, decoded, is_text, trimmed
from ..sources.parsing.labels import read_labels
from ..sources.parsing.numbers import read_numbers
from .vocabulary import ID, WORDS, singular, words_of

UNREADABLE = (BadValueError, pa.ArrowException)
_FEW_NAMES = 50
_NO_NUMBERS = pd.Series(np.empty(0)).astype(float)
_COUNT = r"\d{1,3}(?:[,. '’]\d{3})+|\d{1,12}"


class SampledColumn:
    def __init__(self, name: str, values: Column, *, is_per_item: bool = False) -> None:
        """`is_per_item` is for the entries of a request's list, whose name is often a plural."""
        self.name, self.words, self.is_per_item = name, words_of(name), is_per_item
        if is_per_item:
            self.words = (*self.words, *map(singular, self.words))
        self.values = values.dictionary_decode() if pa.types.is_dictionary(values.type) else values

    def matches(self, pattern: re.Pattern[str]) -> bool:
        return any(pattern.search(word) for word in self.words)

    def is_named(self, *roles: str) -> bool:
        return any(word in WORDS[role] for role in roles for word in self.words)

    @cached_property
    def is_id(self) -> bool:
        return self.matches(ID) or self.is_named("user", "key", "item")

    @cached_property
    def text(self) -> "pd.Series[str]":
        """Without blanks, and indexed by row."""
        try:
            return trimmed(decoded(self.values).cast(pa.string())).to_pandas().dropna()
        except UNREADABLE:
            return pd.Series([], dtype=str)

    @cached_property
    def distinct(self) -> list[str]:
        return list(self.text.unique())

    @cached_property
    def numbers(self) -> "pd.Series[float]":
        """The finite ones, by row. Empty unless the column holds only numbers."""
        try:
            numbers = read_numbers(self.values, None).to_pandas().astype(float)
        except UNREADABLE:
            return _NO_NUMBERS
        return numbers[np.isfinite(numbers)]

    @cached_property
    def amounts(self) -> "pd.Series[float] | None":
        """By row, under whichever decimal mark reads them: a run asks if both do."""
        for decimal in ".,":
            with suppress(*UNREADABLE):
                return read_amounts(self.values, decimal).to_pandas()
        return None

    @cached_property
    def counts(self) -> "pd.Series[float]":
        """By row, however thousands are marked. Empty unless all of the column's numbers are counts."""
        text = self.text[self.text.str.contains(r"\d")].str.removesuffix(".0")
        if not text.str.fullmatch(_COUNT).all():
            return _NO_NUMBERS
        return text.str.replace(r"\D", "", regex=True).astype(float)

    @cached_property
    def is_label(self) -> bool:
        """Whether it is written as labels are, with no need for `positive`."""
        try:
            read_labels(self.values, "", None, blank_means_no=False)
        except UNREADABLE:
            return False
        return True

    def labels(self, positive: str | None = None) -> "pd.Series[float]":
        if positive is not None:
            return (self.text == positive).astype(float)
        return read_labels(self.values, "", None, blank_means_no=False).to_pandas().dropna()

    @property
    def is_binary(self) -> bool:
        return len(self.distinct) == 2

    @cached_property
    def has_fractions(self) -> bool:
        return bool((self.numbers % 1).any())

    @cached_property
    def is_probability(self) -> bool:
        return self.has_fractions and bool(self.numbers.between(0, 1).all())

    @property
    def has_few_values(self) -> bool:
        return 0 < len(self.distinct) <= _FEW_NAMES

    @property
    def holds_names(self) -> bool:
        return (
            is_text(self.values)
            and self.has_few_values
            and all(any(map(str.isalpha, name)) for name in self.distinct)
            and self.numbers.empty
        )


def sample_auc(labels: "pd.Series[float]", scores: "pd.Series[float]") -> float:
    """By the rank sum of the rows that have both. It is 0.5 where they lack a class."""
    labels, scores = labels.align(scores, join="inner")
    positives, negatives = int(labels.sum()), int((labels == 0).sum())
    if not (positives and negatives):
        return 0.5
    return (scores.rank()[labels == 1].mean() - (positives + 1) / 2) / negatives


def rank_correlation(one: SampledColumn, other: SampledColumn) -> float:
    return pd.concat([one.numbers, other.numbers], axis=1).dropna().rank().corr().to_numpy()[0, 1]

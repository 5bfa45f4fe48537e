"""Logs of ranked lists: those with a row per request, and those with a request's id in each row."""

import numpy as np
import pandas as pd
import pyarrow as pa

from ..sources.parsing.cells import is_list, pc
from ..sources.parsing.lists import by_item
from .guess import Guess, names_of
from .sampled_column import SampledColumn
from .vocabulary import EVENTS, SCORE

_ITEMS_SAMPLED = 100_000
# Ids with several rows. The first rows of a shuffled log hold few, but a unique id is seldom logged twice.
_TELLING_REQUESTS, _TELLING_SHARE = 10, 0.2
_LONGEST_USUAL_LIST = 2000  # an id with more rows names a kind of request


def take_items(guess: Guess, rows: pa.RecordBatch, origin: str) -> None:
    """If the rows are requests, the sample becomes their items. Lists of other lengths are features."""
    lists = {
        name: SampledColumn(name, pc.list_flatten(rows[name]), is_per_item=True)
        for name in guess.sample
        if is_list(rows[name])
    }
    single = [column for name, column in guess.sample.items() if name not in lists]
    lengths = {name: pc.list_value_length(rows[name]).to_pandas() for name in lists}
    for leader in _leading_lists(list(lists.values()), single):
        # A list that is wrong in a few requests still belongs, so that a run says what is wrong with it.
        fits = {name: each.isna() | (each == lengths[leader.name]) for name, each in lengths.items()}
        own = [name for name in lists if fits[name][lengths[name] > 0].mean() > 0.5]
        has_scores = any(lists[name].has_fractions or lists[name].matches(SCORE) for name in own)
        if has_scores or not any(column.matches(SCORE) for column in guess.sample.values()):
            break
    else:
        return
    is_sound = np.logical_and.reduce([fits[name] for name in own])
    items = lengths[leader.name].fillna(0).where(is_sound, 0).to_numpy(int)
    items = np.where(np.cumsum(items) - items < _ITEMS_SAMPLED, items, 0)
    # A whole request's score or label, such as whether any item was clicked, is not an item's.
    shared = [column.name for column in single if not (column.matches(SCORE) or column.is_named(*EVENTS))]
    headers = {"key": leader.name} | {f"other:{name}": name for name in (*own, *shared)}
    flat = by_item(rows.filter(pa.array(items > 0)), headers, origin)
    guess.sample = {
        name: SampledColumn(name, flat[name], is_per_item=name in own) for name in flat.schema.names
    }
    guess.requests = pd.Series(np.repeat(np.arange(len(items)), items))


def _leading_lists(lists: list[SampledColumn], single: list[SampledColumn]) -> list[SampledColumn]:
    """Those that may make a row a request: its labels or, if they are in another file, its items."""
    labels = [column for column in lists if column.distinct and column.is_label]
    if named := [column for column in labels if column.is_named(*EVENTS)]:
        return named
    if any(column.is_named(*EVENTS) for column in single):
        return []
    return labels + [column for column in lists if column.is_named("item")]


def take_request(guess: Guess) -> None:
    """In a log with a row per impression. Call it once the user and the model have their columns."""
    if guess.has_lists:
        return
    candidates = guess.named("request")
    for column in candidates:
        requests = _numbered(guess, column, "user", "model", "business_line")
        scores = [each.numbers for each in guess.free() if each.matches(SCORE) or each.has_fractions]
        # A row that was logged twice is not two items.
        items = pd.concat([requests, *scores], axis=1, ignore_index=True).drop_duplicates()[0]
        sizes = items.value_counts()
        several = sizes > 1
        is_telling = several.sum() >= _TELLING_REQUESTS or several.mean() >= _TELLING_SHARE
        if is_telling and sizes.median() <= _LONGEST_USUAL_LIST:
            guess.columns["request"], guess.requests = column.name, requests
            if others := [each for each in candidates if each is not column and not each.text.is_unique]:
                guess.doubt("columns", f"request could also be {names_of(others)}")
            return


def _numbered(guess: Guess, column: SampledColumn, *roles: str) -> "pd.Series[int]":
    """A number for each id within those roles, by row."""
    within = [guess.sample[guess.columns[role]].text for role in roles if role in guess.columns]
    keys = pd.concat([column.text, *within], axis=1, ignore_index=True).dropna(subset=0)
    return keys.groupby(list(keys.columns), dropna=False).ngroup()

"""Take a cohort's collected rows through the later stages, on any runner."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ...config import OfflineSource, SourceConfig
from .bad_rows import Screening, screen
from .blocks import Block, Piece, Runner, Subtotal, add_subtotal
from .buffer_pool import BufferPool
from .cohorts import EVENTS, Cohort
from .input_stats import InputStats
from .plan import Plan, Ranking, Window, make_plan
from .pooled import (
    PooledTotals,
    Ranked,
    from_the_top,
    list_thresholds,
    ordered_pairs,
    place_negatives,
    place_positives,
    tally_positives,
)
from .score_table import ScoreTable
from .shard import Shard
from .shard_users import SlicePlaces, shard_users, slice_places
from .tally import Tally
from .task_profile import Profiles
from .user_placements import Placements, sum_placements
from .user_sums import sum_users


@dataclass(frozen=True)
class CollectedInput:
    """What is known about a source's rows once they have all been read."""

    source: SourceConfig
    gauc_weights: str
    stats: InputStats

    @cached_property
    def slice_places(self) -> SlicePlaces:
        return slice_places(self.stats)


class CohortSums(NamedTuple):
    plan: Plan
    profiles: Profiles
    screenings: dict[str, list[Screening]]  # by task and group
    subtotals: dict[Any, Any]  # those of `sum_users` and `sum_placements`
    threshold_terms: dict[Ranking, np.ndarray]
    totals: dict[Ranking, PooledTotals]


def run_stages(collected: CollectedInput, cohort: Cohort, work: Any, runner: Runner) -> CohortSums:
    """`work` holds the cohort's collected records, in the runner's own form."""
    subtotals, shards = runner.run(partial(shard_users, cohort, collected.slice_places, runner.pool), work)
    del work  # the next stages take over its memory
    source, profiles = collected.source, Profiles(cohort, subtotals)
    screenings = {
        task.name: [
            screen(group, task, profile, source, collected.stats)
            for group, profile in zip(cohort.groups, profiles.by_task[task.name], strict=True)
        ]
        for task in cohort.tasks
    }
    sampled_space = isinstance(source, OfflineSource) and source.scores_in_sampled_space
    plan = make_plan(cohort, profiles, screenings, collected.gauc_weights, sampled_space=sampled_space)
    sums = CohortSums(plan, profiles, screenings, {}, {}, {})

    passes, waiting = _Passes(sums, shards, runner), []
    for number in range(len(plan.windows)):
        waiting += passes.rank(number)
    del passes, shards
    if plan.scored:
        positives = {ranking: totals.positives for ranking, totals in sums.totals.items()}
        subtotals, _ = runner.run(partial(sum_placements, plan, positives), runner.merge(waiting))
        for key, value in subtotals.items():
            add_subtotal(sums.subtotals, key, value)
    return sums


class _Passes:
    """Runs the stages of `pooled.py` for each window, and carries their totals on to the next."""

    def __init__(self, sums: CohortSums, shards: Any, runner: Runner) -> None:
        self._sums, self._plan, self._runner = sums, sums.plan, runner
        self._shards, self._events = shards, runner.select(shards, EVENTS)

    def rank(self, number: int) -> list[Any]:
        """Gives the work that holds the users' placements."""
        sums, plan, window = self._sums, self._plan, self._plan.windows[number]
        ranked = self._with_positives(window) if window.rankings else {}
        subtotals, negatives = self._runner.run(
            partial(_main_pass, plan, number, ranked, self._runner.pool), self._shards
        )
        for ranking, (table, positives, _) in ranked.items():
            totals = sums.totals[ranking]
            by_cell = _tallied(subtotals.pop(ranking, None), table.cell_count, totals.negatives)
            totals.ordered_pairs[:] += ordered_pairs(table, positives, by_cell)
            from_the_top(by_cell, 2 * table.starts, totals.negatives)
            ranked[ranking] = Ranked(table, positives, by_cell)
        sums.subtotals.update(subtotals)
        if not ranked:
            return []

        terms, positives = self._runner.run(
            partial(_last_pass, plan, number, ranked, self._runner.pool), self._events
        )
        for ranking, values in terms.items():
            add_subtotal(sums.threshold_terms, ranking, values)
        return [negatives, positives]

    def _with_positives(self, window: Window) -> dict[Ranking, Ranked]:
        plan, run = self._plan, self._runner.run
        listed, _ = run(partial(_on_shard, plan, partial(list_thresholds, plan, window)), self._events)
        counts, low = plan.cohort.segment_counts, plan.cohort.score_type(window.low)
        tables = {
            each: ScoreTable(listed.pop(each, []), counts[each.slicing], low) for each in window.rankings
        }
        tallies, _ = run(
            partial(_on_shard, plan, partial(tally_positives, plan, window, tables)), self._events
        )
        ranked = {}
        for ranking, table in tables.items():
            earlier = self._sums.totals.setdefault(ranking, PooledTotals.of_no_rows(plan, ranking)).positives
            by_threshold = _tallied(tallies.get(ranking), len(table.thresholds), earlier)
            from_the_top(by_threshold, table.starts, earlier)
            ranked[ranking] = Ranked(table, by_threshold)
        return ranked


def _tallied(tally: Tally | None, places: int, totals: np.ndarray) -> np.ndarray:
    return tally.sums() if tally else np.zeros((places, totals.shape[1]))


def _on_shard(
    plan: Plan, stage: Callable[[Shard], Iterator[Subtotal]], _number: int, pieces: Iterable[Piece]
) -> Iterator[Subtotal]:
    return stage(Shard(plan.cohort, pieces))


def _main_pass(
    plan: Plan,
    number: int,
    ranked: Mapping[Ranking, Ranked],
    pool: BufferPool | None,
    key: int,
    pieces: Iterable[Piece],
) -> Iterator[Block | Subtotal]:
    """The first window's also takes the sums that need no table, so that most shards are read only once."""
    window = plan.windows[number]
    shard = Shard(plan.cohort, pieces, window.slicings if number else range(len(plan.cohort.segment_counts)))
    placements = Placements(plan, shard, key, number, pool)
    if not number:
        yield from sum_users(plan, shard, placements)
    yield from place_negatives(plan, window, ranked, shard, placements)


def _last_pass(
    plan: Plan,
    number: int,
    ranked: Mapping[Ranking, Ranked],
    pool: BufferPool | None,
    key: int,
    pieces: Iterable[Piece],
) -> Iterator[Block | Subtotal]:
    shard = Shard(plan.cohort, pieces, plan.windows[number].slicings)
    return place_positives(
        plan, plan.windows[number], ranked, shard, Placements(plan, shard, key, number, pool)
    )

"""Take a cohort's collected rows through the later stages, on any runner."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ...config import OfflineSource, SourceConfig
from .bad_rows import Screening, screen
from .blocks import Block, Piece, Runner, Subtotal, add_subtotal
from .cohorts import EVENTS, Cohort
from .input_stats import InputStats
from .plan import Plan, Ranking, Window, make_plan, windows_of
from .pooled import (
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
from .user_placements import PooledTotals, Sender, sum_placements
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
    for number, window in enumerate(list(windows_of(plan, profiles)) or [Window(())]):
        waiting += passes.rank(number, window)
    del passes, shards
    if plan.scored:
        sums.subtotals.update(
            runner.run(partial(sum_placements, plan, sums.totals), runner.merge(waiting))[0]
        )
    return sums


class _Passes:
    """Runs the stages of `pooled.py` for each window, and carries their totals on to the next."""

    def __init__(self, sums: CohortSums, shards: Any, runner: Runner) -> None:
        self._sums, self._plan, self._runner = sums, sums.plan, runner
        self._shards, self._events = shards, runner.select(shards, EVENTS)

    def rank(self, number: int, window: Window) -> list[Any]:
        """Gives the work that holds the users' placements."""
        sums, send = self._sums, Sender(self._plan, 0, number, self._runner.pool)
        ranked = self._with_positives(window) if window.rankings else {}
        subtotals, negatives = self._runner.run(partial(_main_pass, window, ranked, send), self._shards)
        for ranking, (table, positives, _) in ranked.items():
            totals = sums.totals[ranking]
            by_cell = _tallied(subtotals.pop(ranking, None), table.cell_count, totals.negatives)
            totals.ordered_pairs[:] += ordered_pairs(table, positives, by_cell)
            from_the_top(by_cell, 2 * table.starts, totals.negatives)
            ranked[ranking] = Ranked(table, positives, by_cell)
        sums.subtotals.update(subtotals)
        if not ranked:
            return []

        terms, positives = self._runner.run(partial(_last_pass, window, ranked, send), self._events)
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
    window: Window, ranked: Mapping[Ranking, Ranked], send: Sender, number: int, pieces: Iterable[Piece]
) -> Iterator[Block | Subtotal]:
    """The first window's also takes the sums that need no table, so that most shards are read only once."""
    plan, send = send.plan, send._replace(shard=number)
    slicings = window.slicings if send.window else range(len(plan.cohort.segment_counts))
    shard = Shard(plan.cohort, pieces, slicings)
    if not send.window:
        yield from sum_users(plan, shard, send)
    yield from place_negatives(plan, window, ranked, shard, send)


def _last_pass(
    window: Window, ranked: Mapping[Ranking, Ranked], send: Sender, number: int, pieces: Iterable[Piece]
) -> Iterator[Block | Subtotal]:
    return place_positives(
        send.plan,
        window,
        ranked,
        Shard(send.plan.cohort, pieces, window.slicings),
        send._replace(shard=number),
    )

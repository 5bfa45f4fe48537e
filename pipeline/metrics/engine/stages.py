"""Take a cohort's collected rows through the later stages, on any runner."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ...common.sums import CLASSES
from ...config import OfflineSource, SourceConfig
from .bad_rows import Screening, screen
from .blocks import Block, Piece, Runner, Subtotal, add_subtotal
from .cohorts import EVENTS, Cohort
from .curve_bins import CurveBins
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
    curves: dict[Ranking, CurveBins]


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
    totals = passes.totals()
    del passes, shards
    if plan.scored:
        sums.subtotals.update(runner.run(partial(sum_placements, plan, totals), runner.merge(waiting))[0])
    return sums


class _Passes:
    """Runs the stages of `pooled.py` for each window, and carries their totals on to the next."""

    def __init__(self, sums: CohortSums, shards: Any, runner: Runner) -> None:
        self._sums, self._plan, self._runner = sums, sums.plan, runner
        self._shards, self._events = shards, runner.select(shards, EVENTS)
        self._earlier: dict[tuple[Ranking, int], np.ndarray] = {}  # by class too; see `from_the_top`
        self._ordered_pairs: defaultdict[Ranking, Any] = defaultdict(float)  # by weighting and segment

    def rank(self, number: int, window: Window) -> list[Any]:
        """Gives the work that holds the users' placements."""
        plan, runner, ranked = self._plan, self._runner, dict[Ranking, Ranked]()
        if window.rankings:
            listed, _ = runner.run(
                partial(_on_shard, plan, partial(list_thresholds, plan, window)), self._events
            )
            ranked = {
                each: Ranked(self._table(each, window, listed.pop(each, []))) for each in window.rankings
            }
            tallies, _ = runner.run(
                partial(_on_shard, plan, partial(tally_positives, plan, window, ranked)), self._events
            )
            ranked = {
                each: Ranked(table, self._at_least(each, 1, table, self._by_cell(each, 1, table, tallies)))
                for each, (table, _, _) in ranked.items()
            }

        send = Sender(plan, 0, number, runner.pool)
        subtotals, negatives = runner.run(partial(_main_pass, window, ranked, send), self._shards)
        for each, (table, positives, _) in ranked.items():
            by_cell = self._by_cell(each, 0, table, subtotals)
            self._ordered_pairs[each] += ordered_pairs(table, positives[: len(plan.weightings)], by_cell[0])
            ranked[each] = Ranked(table, positives, self._at_least(each, 0, table, by_cell))
        self._sums.subtotals.update(subtotals)
        if not ranked:
            return []

        terms, positives = runner.run(partial(_last_pass, window, ranked, send), self._events)
        for each, values in terms.items():
            add_subtotal(self._sums.threshold_terms, each, values)
        for each in (each for each in ranked if not each.slicing):
            classes = self._sums.subtotals[each.scored, 0, CLASSES, each.column].totals[:, :2]
            self._sums.curves.setdefault(each, CurveBins(classes)).add(ranked[each])
        return [negatives, positives]

    def totals(self) -> dict[Ranking, PooledTotals]:
        return {
            ranking: PooledTotals(self._earlier[ranking, 0][0], self._earlier[ranking, 1], ordered)
            for ranking, ordered in self._ordered_pairs.items()
        }

    def _table(
        self, ranking: Ranking, window: Window, listed: list[tuple[np.ndarray, np.ndarray]]
    ) -> ScoreTable:
        cohort, task = self._plan.cohort, self._plan.scored[ranking.scored].task
        if not ranking.slicing:  # the curve needs thresholds also where there are no positives
            groups, scores = self._sums.profiles.sample(task, ranking.column, 0)
            inside = (scores >= np.float64(window.low)) & (scores < np.float64(window.high))
            listed.append((groups[inside], scores[inside]))
        segments, scores = zip((np.empty(0, np.int16), np.empty(0)), *listed, strict=True)
        return ScoreTable(
            np.concatenate(segments),
            np.concatenate(scores, dtype=cohort.score_type),
            cohort.segment_counts[ranking.slicing],
            window.low,
        )

    def _by_cell(
        self, ranking: Ranking, label: int, table: ScoreTable, tallies: dict[Any, Any]
    ) -> np.ndarray:
        if ranking in tallies:
            return tallies.pop(ranking).sums()
        return np.zeros(
            ((len(self._plan.weightings) if label else 1) + (not ranking.slicing), table.cell_count)
        )

    def _at_least(self, ranking: Ranking, label: int, table: ScoreTable, by_cell: np.ndarray) -> np.ndarray:
        earlier = self._earlier.setdefault((ranking, label), np.zeros((len(by_cell), len(table.starts) - 1)))
        return from_the_top(table, by_cell, earlier)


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
        yield from sum_users(plan, shard)
        yield from send.users_and_weights(shard) if plan.scored else ()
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

"""Take collected groups through the stages, on any runner, and write down their figures."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from ....models.results import DayResults, Row
from ...common.phrase import Phrase
from ...config import OfflineSource, SourceConfig
from ..segment import ScoredSegment, Segment
from ..table_rows import curve_row, offline_row, online_row, pair_row, slice_row
from .census import Census
from .clusters import sum_clusters
from .layout import Group, Layout, TaskLayout
from .plan import Plan, PlanKey, SliceCells, make_plan, range_rows, slice_cells
from .rank import BELOW, offsets_of, rank
from .screening import Screening, excluded_rows, screen
from .shuffle import Runner
from .split import split
from .survey import Survey, survey

_NO_ROWS = {"rows": 0, "positives": 0, "reason": Phrase("metrics.no_rows")}


@dataclass(frozen=True)
class Job:
    """A source's rows, once they are all collected."""

    source: SourceConfig
    gauc_weights: str
    layouts: tuple[Layout, ...]
    census: Census

    @cached_property
    def tasks(self) -> dict[int, list[TaskLayout]]:
        """By layout. A task that is not scored is skipped where the input lacks its events."""

        def logged(task: TaskLayout) -> bool:
            return all(f"label:{event}" in self.census.columns for event in (task.event, task.over) if event)

        return {
            index: [task for task in layout.tasks if task.scores or logged(task)]
            for index, layout in enumerate(self.layouts)
        }

    @cached_property
    def slices(self) -> list[tuple[SliceCells, ...]]:
        return [slice_cells(layout, self.census.slice_values) for layout in self.layouts]


def measure(job: Job, groups: list[Group], collected: Any, runner: Runner) -> list[DayResults]:
    """The figures of each of `groups`, whose records are the work `collected`."""
    sizes = {group: range_rows(job.census.sizes[group]) for group in groups}
    surveys, _ = runner.run(partial(survey, job.layouts, job.tasks, sizes), collected)
    screenings = {
        (group, task): screen(group, task, surveys[group, task.name], job.source, job.census)
        for group in groups
        for task in job.tasks[group.layout]
    }
    by_group: dict[Group, dict[PlanKey, Plan]] = {group: {} for group in groups}
    for (group, task), screening in screenings.items():
        by_group[group] |= _plans(job, group, task, surveys[group, task.name], screening)
    plans = {key: plan for of_group in by_group.values() for key, plan in of_group.items()}

    by_range, ranges = runner.run(partial(split, job.layouts, by_group), collected)
    del collected  # the next stages take over its memory
    offsets = {
        (key, lane): offsets_of(totals, plans[key].edges[lane]) for (key, lane), totals in by_range.items()
    }
    totals = {lane: of_ranges.sum(axis=0) for lane, of_ranges in by_range.items()}
    ranks, shards = runner.run(partial(rank, plans, offsets, totals), ranges)
    means = {
        lane: ranks[lane].sums[..., BELOW] / np.where(total > 0, total, 1) for lane, total in totals.items()
    }
    clusters, _ = runner.run(partial(sum_clusters, plans, means, job.gauc_weights), shards)

    figures = {group: DayResults(group.day, 0) for group in groups}
    for (group, task), screening in screenings.items():
        found = _Found(job, group, task, surveys[group, task.name], plans, ranks, clusters)
        figures[group].problems += screening.problems
        figures[group].failed += [(group.business_line, model, task.name) for model in screening.failed]
        found.add_offline(screening.scored, figures[group])
        if screening.online:
            found.add_online(figures[group])
    return list(figures.values())


def _plans(
    job: Job, group: Group, task: TaskLayout, survey: Survey, screening: Screening
) -> dict[PlanKey, Plan]:
    sampled_space = isinstance(job.source, OfflineSource) and job.source.scores_in_sampled_space
    plan = partial(make_plan, job.layouts[group.layout], task, survey, sampled_space=sampled_space)
    plans = {}
    if screening.scored:
        plans[PlanKey(group, task.name, False)] = plan(screening.scored, job.slices[group.layout])
    # A lane that holds every row gives the online counts too, at no cost.
    if screening.online and (not screening.scored or survey.unscored.any()):
        plans[PlanKey(group, task.name, True)] = plan([], ())
    return plans


@dataclass(frozen=True)
class _Found:
    """The stages' notes, seen from one task in one group."""

    job: Job
    group: Group
    task: TaskLayout
    survey: Survey
    plans: dict[PlanKey, Plan]
    ranks: dict[Any, Any]
    clusters: dict[Any, Any]

    def _key(self, model: str = "") -> Row:
        return {
            "business_line": self.group.business_line,
            "task": self.task.name,
            "model": model or self.group.model,
        }

    def add_offline(self, scored: list[int], figures: DayResults) -> None:
        key = PlanKey(self.group, self.task.name, False)

        def cell(lane: int, index: int) -> ScoredSegment:
            clusters, ranks = self.clusters[key, lane], self.ranks[key, lane]
            return ScoredSegment(clusters, ranks, index, self.task.kept, self.survey.has_users)

        for lane, index in enumerate(scored):
            model = self.task.scores[index].model
            row = self._key(model) | {
                "basis": "shared" if model else "served",
                "excluded": excluded_rows(self.survey, index),
                "sampling_rate": self.task.kept if self.task.kept < 1 else None,
            }
            if (key, lane) not in self.ranks:
                figures.offline.append(row | _NO_ROWS)
                continue
            whole = cell(lane, 0)
            figures.offline.append(row | offline_row(whole))
            figures.curves.append(self._key(model) | curve_row(whole))
            for name, _, values, first in self.plans[key].slices:
                for place in np.flatnonzero(
                    self.clusters[key, lane].counts[first : first + len(values)].any(axis=1)
                ):
                    named = self._key(model) | {"slice": name, "value": values[place]}
                    figures.slices.append(named | slice_row(cell(lane, first + int(place))))
        for (first, second), index in self.plans[key].pair_cells.items() if scored else ():
            products = self.clusters.get((key, first, second))
            if products is not None and self.clusters[key, first].counts[index].any():
                mine, other = (self.plans[key].lanes[lane].model for lane in (first, second))
                pair = pair_row(cell(first, index), cell(second, index), products)
                figures.pairs.append(self._key(mine) | {"other": other} | pair)

    def add_online(self, figures: DayResults) -> None:
        clusters = self.ranks.get((PlanKey(self.group, self.task.name, True), 0)) or self.clusters.get(
            (PlanKey(self.group, self.task.name, False), 0)
        )
        if clusters:
            row = online_row(Segment(clusters, 0, self.task.kept, self.survey.has_users))
        else:
            row = {"trials": 0, "events": 0, "reason": Phrase("metrics.no_trials", event=self.task.over)}
        row["impressions"] = self.survey.impressions if self.task.over else row["trials"]
        figures.online.append(self._key() | row | {"served": isinstance(self.job.source, OfflineSource)})

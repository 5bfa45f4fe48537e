"""Take collected groups through the later stages, on any runner."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ...config import OfflineSource, SourceConfig
from .bad_rows import Screening, screen
from .blocks import Runner
from .input_stats import InputStats
from .layout import Group, Layout, TaskLayout
from .limits import EngineLimits
from .rank import PLACEMENT, RowSums, offsets_of, rank
from .sort_plan import PlanKey, SliceSegments, SortPlan, make_plan, slice_segments
from .split import split
from .task_profile import TaskProfile, profile_tasks
from .user_sums import UserSums, sum_users


@dataclass(frozen=True)
class CollectedInput:
    """What is known about a source's rows once they have all been read."""

    source: SourceConfig
    gauc_weights: str
    layouts: tuple[Layout, ...]
    stats: InputStats
    limits: EngineLimits

    @cached_property
    def tasks(self) -> dict[int, list[TaskLayout]]:
        """By layout. A task that is not scored is skipped where the input lacks its events."""

        def logged(task: TaskLayout) -> bool:
            return all(f"label:{event}" in self.stats.columns for event in (task.event, task.over) if event)

        return {
            index: [task for task in layout.tasks if task.scores or logged(task)]
            for index, layout in enumerate(self.layouts)
        }

    @cached_property
    def slices(self) -> list[tuple[SliceSegments, ...]]:
        return [slice_segments(layout, self.stats.slice_values) for layout in self.layouts]


class TaskSums(NamedTuple):
    """What the stages found for one task in one group."""

    group: Group
    task: TaskLayout
    profile: TaskProfile
    screening: Screening
    plan: SortPlan | None  # None if no model gets offline metrics
    models: dict[int, tuple[UserSums, RowSums]]  # by place in the plan, for those that have rows
    pair_products: dict[tuple[int, int], np.ndarray]  # of the first model's user sums with the second's
    online: UserSums | None


def run_stages(collected: CollectedInput, groups: list[Group], work: Any, runner: Runner) -> list[TaskSums]:
    """`work` is the records of `groups`, in the runner's own form."""
    layouts, limits, pool = collected.layouts, collected.limits, runner.pool
    sizes = {group: collected.stats.sizes[group] for group in groups}
    profiles, _ = runner.run(partial(profile_tasks, layouts, collected.tasks, sizes, limits), work)

    screenings = {
        (group, task): screen(group, task, profiles[group, task.name], collected.source, collected.stats)
        for group in groups
        for task in collected.tasks[group.layout]
    }
    by_group: dict[Group, dict[PlanKey, SortPlan]] = {group: {} for group in groups}
    for (group, task), screening in screenings.items():
        by_group[group] |= _plans(collected, group, task, profiles[group, task.name], screening)
    plans = {key: plan for of_group in by_group.values() for key, plan in of_group.items()}

    by_range, ranges = runner.run(partial(split, layouts, by_group, limits, pool), work)
    del work  # the next stages take over its memory

    # From here on, subtotals are keyed by (plan, model), and the products of a pair by (plan, first, second).
    offsets = {
        (key, model): offsets_of(each, plans[key].edges[model]) for (key, model), each in by_range.items()
    }
    totals = {key: each.sum(axis=0) for key, each in by_range.items()}
    row_sums, shards = runner.run(partial(rank, plans, offsets, totals, pool), ranges)

    mean_placements = {
        key: row_sums[key].sums[..., PLACEMENT] / np.where(total > 0, total, 1)
        for key, total in totals.items()
    }
    user_sums, _ = runner.run(partial(sum_users, plans, mean_placements, collected.gauc_weights), shards)

    def task_sums(group: Group, task: TaskLayout, screening: Screening) -> TaskSums:
        key = PlanKey(group, task.name, online_only=False)
        plan = plans.get(key)
        models = [model for model in range(len(screening.scored)) if (key, model) in row_sums]
        pairs = [pair for pair in plan.pair_segments if (key, *pair) in user_sums] if plan else []
        return TaskSums(
            *(group, task, profiles[group, task.name], screening, plan),
            {model: (user_sums[key, model], row_sums[key, model]) for model in models},
            {pair: user_sums[key, *pair] for pair in pairs},
            # Rows that need no ranking reach their users a stage early.
            row_sums.get((key._replace(online_only=True), 0)) or user_sums.get((key, 0)),
        )

    return [task_sums(group, task, screening) for (group, task), screening in screenings.items()]


def _plans(
    collected: CollectedInput, group: Group, task: TaskLayout, profile: TaskProfile, screening: Screening
) -> dict[PlanKey, SortPlan]:
    source, layout = collected.source, collected.layouts[group.layout]
    sampled_space = isinstance(source, OfflineSource) and source.scores_in_sampled_space
    plan = partial(make_plan, layout, task, profile, collected.limits, sampled_space=sampled_space)
    plans = {}
    if screening.scored:
        plans[PlanKey(group, task.name, online_only=False)] = plan(
            screening.scored, collected.slices[group.layout]
        )
    # A model that has scored every row gives the online counts too, at no cost.
    if screening.online and (not screening.scored or profile.unscored.any()):
        plans[PlanKey(group, task.name, online_only=True)] = plan([], ())
    return plans

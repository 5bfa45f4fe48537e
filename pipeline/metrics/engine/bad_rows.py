"""Decide which of a task's metrics may be computed, given its bad rows, and say why the others may not."""

from typing import NamedTuple

from ...config import SourceConfig
from .input_stats import InputStats
from .layout import Group, Score, TaskLayout
from .task_profile import TaskProfile


class Screening(NamedTuple):
    scored: list[Score]  # those of the task's that get metrics
    online: bool  # whether it gets an online rate
    problems: list[str]
    failed: list[str]  # the models that they are about


def screen(
    group: Group, task: TaskLayout, profile: TaskProfile, source: SourceConfig, stats: InputStats
) -> Screening:
    def describe(model: str, bad: int, rows: int, field: str) -> str:
        return (
            f"{group.business_line} / {model} / {task.name} has no metrics: {bad:,} of {rows:,} rows "
            f"({bad / rows:.1%}) are bad. {_cause(group, field, source, stats)}"
        )

    models = [score.model or group.model for score in task.scores]
    if profile.undecided > source.max_excluded * profile.all_rows:
        failed = list(dict.fromkeys(models + [group.model] * task.online))
        faults = (profile.undecided, profile.all_rows, f"label:{task.over}")
        return Screening([], False, [describe(model, *faults) for model in failed], failed)
    allowed = source.max_excluded * profile.rows

    def problem(score: Score | None, unscored: int) -> str:
        faults = {f"label:{task.event}": profile.blank_labels, "weight": profile.bad_weights}
        if score:
            faults[f"score:{score.column}"] = unscored
        model = (score and score.model) or group.model
        return describe(model, sum(faults.values()), profile.rows, max(faults, key=faults.__getitem__))

    # Among score columns, one that is blank throughout is a model that did not run here.
    present = [score for score in task.scores if profile.unscored[score.column] < profile.usable]
    present = present or list(task.scores)
    scored = [score for score in present if profile.excluded(score.column) <= allowed]
    problems = [problem(score, profile.unscored[score.column]) for score in present if score not in scored]
    online = task.online and profile.rows - profile.usable <= allowed
    if task.online and not online and not problems:
        problems.append(problem(None, 0))
    failed = [score.model or group.model for score in present if score not in scored]
    return Screening(scored, online, problems, failed + [group.model] * (task.online and not online))


def _cause(group: Group, field: str, source: SourceConfig, stats: InputStats) -> str:
    kind, _, name = field.rpartition(":")
    column = name if kind == "score" else source.columns.get(name, name)
    example = stats.examples.get((group, field))
    if example is None:
        return f"Some of the input has no column {column!r}; add it, or correct its name in the config."
    fix = (
        f'If blank means no {name}, set blank_means_no = ["{name}"]; or'
        if kind == "label"
        else "Mend them, or"
    )
    return (
        f"In {example.origin}, column {column!r} holds {example.fault}, for example. "
        f"{fix} raise max_excluded (now {source.max_excluded:g}) to leave such rows out."
    )

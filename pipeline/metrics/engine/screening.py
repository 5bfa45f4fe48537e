"""Decide which of a task's figures may be computed, given its bad rows, and say why the others may not."""

from typing import NamedTuple

from ...config import SourceConfig
from .census import Census
from .layout import Group, Score, TaskLayout
from .survey import Survey


class Screening(NamedTuple):
    scored: list[int]  # the task's score columns that get figures
    online: bool
    problems: list[str]
    failed: list[str]  # the models that they are about


def excluded_rows(survey: Survey, index: int) -> int:
    return survey.rows - survey.usable + int(survey.unscored[index])


def screen(group: Group, task: TaskLayout, survey: Survey, source: SourceConfig, census: Census) -> Screening:
    def describe(model: str, bad: int, rows: int, field: str) -> str:
        return (
            f"{group.business_line} / {model} / {task.name} has no figures: {bad:,} of {rows:,} rows "
            f"({bad / rows:.1%}) are bad. {_cause(group, field, source, census)}"
        )

    models = [score.model or group.model for score in task.scores]
    if survey.undecided > source.max_excluded * survey.all_rows:
        failed = list(dict.fromkeys(models + [group.model] * task.online))
        faults = (survey.undecided, survey.all_rows, f"label:{task.over}")
        return Screening([], False, [describe(model, *faults) for model in failed], failed)
    allowed = source.max_excluded * survey.rows

    def problem(score: Score | None, unscored: int) -> str:
        faults = {f"label:{task.event}": survey.blank_labels, "weight": survey.bad_weights}
        if score:
            faults[f"score:{score.column}"] = unscored
        model = (score and score.model) or group.model
        return describe(model, sum(faults.values()), survey.rows, max(faults, key=faults.__getitem__))

    # Among score columns, one that is blank throughout is a model that did not run here.
    absent = survey.unscored == survey.usable
    present = [index for index in range(len(task.scores)) if absent.all() or not absent[index]]
    scored = [index for index in present if excluded_rows(survey, index) <= allowed]
    problems = [
        problem(task.scores[index], int(survey.unscored[index])) for index in present if index not in scored
    ]
    online = task.online and survey.rows - survey.usable <= allowed
    if task.online and not online and not problems:
        problems.append(problem(None, 0))
    failed = [models[index] for index in present if index not in scored]
    return Screening(scored, online, problems, failed + [group.model] * (task.online and not online))


def _cause(group: Group, field: str, source: SourceConfig, census: Census) -> str:
    kind, _, name = field.rpartition(":")
    column = name if kind == "score" else source.columns.get(name, name)
    example = census.examples.get((group, field))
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

"""From a file's first rows, guess what kind of input it is and which column plays which role."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from ..cells import TOTAL, BadValueError, Column, decoded, is_text, pc, trimmed
from ..columns import listed, plain
from ..labels import read_labels
from ..numbers import read_numbers
from ..times import Clock
from .vocabulary import SCORE, SCORE_WORDS, WORDS, task_of_score, word

_FEW_NAMES = 50
_LOOSE_WORDS = {
    "channel",
    "campaign",
    "line",
    "group",
    "version",
    "bucket",
    "label",
    "y",
    "target",
    "results",
}


@dataclass
class Guess:
    kind: str  # one of `draft.SECTIONS`, "label log" or "unknown"
    found: list[str]
    columns: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    doubts: dict[str, list[str]] = field(default_factory=dict)  # by the setting that they concern
    spare: list[str] = field(default_factory=list)  # columns of a few names, which no role took
    slices: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    zone: str | None = None

    def doubt(self, setting: str, text: str) -> None:
        self.doubts.setdefault(setting, []).append(text)


def recognise(rows: pa.RecordBatch, *, dated: bool) -> Guess:
    names = [name for name in dict.fromkeys(rows.schema.names) if name]
    values = {name: rows.column(rows.schema.names.index(name)) for name in names}
    values = {name: decoded(column) for name, column in values.items() if not pa.types.is_nested(column.type)}
    guess = Guess("unknown", names)

    def free() -> list[str]:
        return [name for name in values if name not in guess.columns.values()]

    def named(role: str) -> list[str]:
        return [name for known in WORDS[role] for name in free() if word(name) == known]

    def take(*roles: str, fits: Callable[[Column], bool] = lambda _column: True) -> bool:
        for role in roles:
            if choices := [name for name in named(role) if fits(values[name])]:
                guess.columns[role] = choices[0]
                if plain(choices[0]) != role and len(choices) > 1:
                    guess.doubt("columns", f"{role} could also be {listed(choices[1:])}")
                elif word(choices[0]) in _LOOSE_WORDS:
                    guess.doubt("columns", f"is {choices[0]} the {role.replace('_', ' ')}?")
        return bool(guess.columns.keys() & set(roles))

    if {"auc_delta", "online_lift"} <= set(map(plain, names)):
        return Guess("past experiments", names)
    take("time", "business_line", "model")
    if "time" not in guess.columns and (
        times := [name for name in free() if _holds_times(name, values[name])]
    ):
        if not dated:
            guess.columns["time"] = times[0]
        guess.doubt("columns", f"is {times[0]} the time of each row?")
    guess.keys = named("key")[:1] + named("item")[:1]
    counted = any((_numbers(values[name]) > 1).any() for name in named("impressions") + named("clicks"))
    # A log of orders may say of each row that it is one.
    only_events = bool(named("key")) and not any(
        _is_label(values[name]) and len(_distinct(values[name])) > 1
        for name in named("click") + named("conversion")
    )
    if take("auc", "gauc"):
        guess.kind = "AUC table"
        take("task", "auc_se", "rows", "positives", "logloss")
    elif only_events and not named("model") and not any(SCORE.search(word(name)) for name in free()):
        guess.kind = "label log"
    elif not counted and take("click", "conversion", fits=lambda c: _is_label(c) or len(_distinct(c)) == 2):
        _name_positives(guess, values)
        take("user", "weight")
        guess.kind = (
            "scored log" if _take_scores(guess, {name: values[name] for name in free()}) else "raw log"
        )
    elif take("impressions", "clicks", "conversions", "ctr", "cvr", "ctcvr"):
        guess.kind = "report"
    elif named("key"):
        take("user", "weight")
        unlabelled = _take_scores(guess, {name: values[name] for name in free() if SCORE.search(word(name))})
        guess.kind = "scored log" if unlabelled else "label log"
    guess.slices = named("slice") if guess.kind == "scored log" else []
    guess.spare = [name for name in free() if _holds_names(values[name]) and name not in named("slice")]
    if line := guess.columns.get("business_line"):
        guess.lines = [name for name in _distinct(values[line]) if not TOTAL.fullmatch(name)]
    if time := guess.columns.get("time"):
        guess.zone = getattr(values[time].type, "tz", None)
    return guess


def _name_positives(guess: Guess, values: dict[str, Column]) -> None:
    for event in ("click", "conversion"):
        if event in guess.columns and not _is_label(column := values[guess.columns[event]]):
            counts = Counter(trimmed(column.cast(pa.string())).drop_null().to_pylist())
            likelier = min(counts, key=lambda value: (word(value) not in WORDS[event], counts[value]))
            guess.settings.setdefault("positive", {})[event] = likelier
            guess.doubt("positive", f"does {likelier} mean a {event}?")


def _take_scores(guess: Guess, values: dict[str, Column]) -> bool:
    numbers = {name: found for name, column in values.items() if len(found := _numbers(column))}
    scores = [name for name in numbers if SCORE.search(word(name)) or word(name) in ("ctr", "cvr", "ctcvr")]
    if not scores:
        scores = [
            name
            for name, found in numbers.items()
            if (found % 1).any() and 0 <= found.min() <= found.max() <= 1
        ]
        if not scores and "model" not in guess.columns:  # without one, it could not be an online log
            scores = [name for name, found in numbers.items() if (found % 1).any()]
        if scores:
            guess.doubt("scores", f"no column is named like a score, so check {listed(scores)}")
    by_task: dict[str, Any] = {}
    for task in dict.fromkeys(map(task_of_score, scores)):
        columns = [name for name in scores if task_of_score(name) == task]
        models = {SCORE_WORDS.sub("", name).strip("_-. "): name for name in columns}
        if "" in models or (len(columns) == 1 and "model" in guess.columns):
            by_task[task] = chosen = next(
                (name for name in columns if word(name) == f"p{task}"), models.get("", columns[0])
            )
            if len(columns) > 1:
                guess.doubt(
                    "scores", f"the {task} score could also be {listed([c for c in columns if c != chosen])}"
                )
        else:
            by_task[task] = _pattern(models, guess.found) or models
    if (
        "ctr" in by_task
        and "click" not in guess.columns
        and "conversion" in guess.columns
        and len(by_task) == 1
    ):
        by_task = {"ctcvr": by_task["ctr"]}
        guess.doubt("scores", "there are conversions but no clicks, so the task is taken to be ctcvr")
    if by_task:
        guess.settings["scores"] = by_task
    return bool(by_task)


def _pattern(models: dict[str, str], found: list[str]) -> str | None:
    """`p_{model}`, if it matches just these columns. It then finds later models too."""
    patterns = {name.replace(model, "{model}") for model, name in models.items()}
    if len(patterns) > 1 or (pattern := patterns.pop()) == "{model}" or pattern.count("{model}") > 1:
        return None
    before, _, after = pattern.lower().partition("{model}")
    matches = [name for name in found if name.lower().startswith(before) and name.lower().endswith(after)]
    return pattern if len(matches) == len(models) else None


def _distinct(column: Column) -> list[str]:
    return trimmed(column.cast(pa.string())).drop_null().unique().to_pylist()


def _numbers(column: Column) -> np.ndarray:
    try:
        numbers = read_numbers(column, None).to_numpy(zero_copy_only=False)
    except (BadValueError, pa.ArrowException):
        return np.empty(0)
    return numbers[np.isfinite(numbers)]


def _is_label(column: Column) -> bool:
    try:
        read_labels(column, "", None, blank_means_no=False)
    except (BadValueError, pa.ArrowException):
        return False
    return True


def _holds_times(name: str, column: Column) -> bool:
    if pa.types.is_temporal(column.type):
        return True
    if len(_numbers(column)) and not re.search("time|date|day|_at$|ts$|时间|日期", word(name)):
        return False  # ids are as large as epoch times
    try:
        return Clock("UTC", "UTC", "dmy").read(column[:1]).blank is None
    except (BadValueError, pa.ArrowException):
        return False


def _holds_names(column: Column) -> bool:
    if not is_text(column) or not 0 < len(names := _distinct(column)) <= _FEW_NAMES:
        return False
    return bool(pc.all(pc.match_substring_regex(pa.array(names), r"\p{L}")).as_py())

"""Which columns of a log hold scores: never a predicted class, nor the probability of the negative class."""

import re
from typing import Any

from .classes import class_probabilities, class_sign, is_predicted_class, separation
from .guess import Guess, names_of
from .sampled_column import SampledColumn, rank_correlation
from .vocabulary import SCORE, model_in, task_of_score

_SAME_ORDER = 0.999  # a rank correlation that only rounding keeps from 1
_CLEARLY_REVERSED = 0.4  # a sample's AUC
_GIVES_THE_CLASS = 0.95  # a score's AUC for the class predicted from it; models may differ in threshold
_CLASS_SUFFIX = re.compile(r"(?i)(?<![v\d])(?:1(?:\.0)?|true|yes)(?=\W*$|:float$)")


def named_scores(guess: Guess) -> list[SampledColumn]:
    return [column for column in guess.free() if column.matches(SCORE) and not column.is_id]


def take_scores(guess: Guess) -> bool:
    """Says whether the log has predictions, even if none of them can be used."""
    classes = [
        c for c in named_scores(guess) if c.distinct and (c.is_label or c.is_binary) and not c.has_fractions
    ]
    positives, negatives = class_probabilities(guess)
    usable = [
        column
        for column in guess.free()
        if (column.has_fractions or column.numbers.nunique() > 2)
        and not (column.is_id or column in negatives)
    ]
    chosen = _without_margins(_named(usable, positives) or _unnamed(guess, usable, classes))
    if not chosen:
        if classes:
            why = f"{names_of(classes)} holds a predicted class, which gives no true AUC"
            _leave_open(guess, f"{why}; log the positive class's probability, and name it here")
        return bool(classes)
    if len(chosen) == 1 and (flaw := _flaw(guess, chosen[0], classes)):
        _leave_open(guess, f"{chosen[0].name} {flaw}; log the positive class's probability, and name it here")
        return True
    by_task = {}
    for task in dict.fromkeys(task_of_score(column.name) for column in chosen):
        columns = [column for column in chosen if task_of_score(column.name) == task]
        by_task[task] = _of_task(guess, task, columns, positives)
    guess.settings["scores"] = by_task
    if reversed_scores := [column for column in chosen if guess.auc_of(column) < _CLEARLY_REVERSED]:
        guess.doubt("scores", f"in the first rows, positives have the lower {names_of(reversed_scores)}")
    return True


def _leave_open(guess: Guess, why: str) -> None:
    guess.leave_open("scores", {"ctr": "..."}, why)


def _named(columns: list[SampledColumn], positives: list[SampledColumn]) -> list[SampledColumn]:
    """Whole numbers named like `credit_score`, and a plain `ctr`, are more often features than scores."""
    named = [column for column in columns if column.matches(SCORE) or column in positives]
    sure = [column for column in named if column.has_fractions or not model_in(column.words[-1])]
    tasks = {task_of_score(column.name) for column in sure}
    rates = [column for column in columns if column.words[-1] in {"ctr", "cvr", "ctcvr"} - tasks]
    return sure + rates


def _unnamed(guess: Guess, columns: list[SampledColumn], classes: list[SampledColumn]) -> list[SampledColumn]:
    if predicted := [column for column in classes if column.is_binary]:
        found = [c for c in columns if any(separation(each, c) >= _GIVES_THE_CLASS for each in predicted)]
    else:
        found = [c for c in columns if c.is_probability] or [c for c in columns if c.matches(SCORE)]
        if not (found or classes or "model" in guess.columns):  # with no model, it is no online log
            found = [column for column in columns if column.has_fractions]
    if not found:
        return []
    # A score tells the classes apart about as well as the best column does, which few features do.
    best = max(guess.auc_of(column) for column in found) - 0.5
    kept = [column for column in found if guess.auc_of(column) - 0.5 >= min(best, best * 2 / 3)]
    guess.doubt("scores", f"no column is clearly a score, so check {names_of(found)}")
    return kept


def _without_margins(columns: list[SampledColumn]) -> list[SampledColumn]:
    """A logit beside its probability is the same model, and gives no log loss."""
    probabilities = [column for column in columns if column.is_probability]
    return [
        column
        for column in columns
        if column.is_probability
        or not any(rank_correlation(column, other) >= _SAME_ORDER for other in probabilities)
    ]


def _flaw(guess: Guess, column: SampledColumn, classes: list[SampledColumn]) -> str | None:
    if class_sign(guess, column) < 0 and guess.auc_of(column) < 0.5:
        return "seems to be the negative class's probability"
    predicted = [each for each in classes if each.is_binary and not is_predicted_class(each, guess)]
    if predicted and column.is_probability and column.numbers.min() >= 0.5:
        return f"seems to be the probability of whichever class {predicted[0].name} holds"
    return None


def _of_task(guess: Guess, task: str, columns: list[SampledColumn], positives: list[SampledColumn]) -> Any:
    """One column, a pattern, or a column for each model."""
    lone = len(columns) == 1
    table = columns[0].name[: columns[0].name.find(".") + 1]
    table = table if all(column.name.startswith(table) for column in columns) else ""

    def model_of(column: SampledColumn) -> str:
        name = column.name.removeprefix(table)
        return model_in(_CLASS_SUFFIX.sub("", name) if lone or column in positives else name)

    models = {model_of(column): column.name for column in columns}
    names_no_model = "model" in guess.columns or columns[0] in positives or columns[0].name in models
    if len(models) == len(columns) and "" not in models and not (lone and names_no_model):
        models = _with_own_endings(models)
        pattern = _pattern(models, list(guess.sample))
        if not lone and not (pattern and all(column.is_probability for column in columns)):
            guess.doubt("scores", f"is each of {names_of(columns)} the score of a model?")
        return pattern or models
    chosen = max(
        columns,
        key=lambda column: (
            column.words[-1] == f"p{task}",
            column in positives,
            not model_of(column),
            column.is_probability,
            guess.auc_of(column),
        ),
    )
    if not lone:
        guess.doubt("scores", f"the {task} score could also be {names_of(c for c in columns if c != chosen)}")
    return chosen.name


def _with_own_endings(models: dict[str, str]) -> dict[str, str]:
    """Beside `pctr_dnn`, the last word of `pctr_clip_rank` belongs to the model's name."""
    around = [name.partition(model) for model, name in models.items()]
    beginnings, endings = ({parts[side] for parts in around} for side in (0, 2))
    if len(beginnings) == 1 and "" not in beginnings and "" in endings and all(parts[1] for parts in around):
        return {model + ending: before + model + ending for before, model, ending in around}
    return models


def _pattern(models: dict[str, str], found: list[str]) -> str | None:
    """`p_{model}`, if it matches just these columns. It then finds later models too."""
    patterns = {name.replace(model, "{model}") for model, name in models.items()}
    if len(patterns) > 1 or (pattern := patterns.pop()) == "{model}" or pattern.count("{model}") != 1:
        return None
    before, _, after = pattern.lower().partition("{model}")
    matches = [name for name in found if name.lower().startswith(before) and name.lower().endswith(after)]
    return pattern if len(matches) == len(models) else None

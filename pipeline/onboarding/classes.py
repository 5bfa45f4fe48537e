"""What a classifier writes beside its score: a predicted class, and the negative class's probability."""

import re
from itertools import combinations

from .guess import Guess, names_of
from .sampled_column import SampledColumn, rank_correlation, sample_auc
from .vocabulary import SCORE

_ROUNDING = 0.011  # how far from 1 two probabilities can add up when each has two decimals
_OPPOSITE_ORDER = -0.5  # two models of one task agree, and two classes' logits do not
_MOST_COMPARED = 30  # columns; comparing all those of a wide table of features would take minutes
_NEGATIVE = re.compile(
    r"(?:^p?|[^a-z\d]|(?<=[a-uw-z])(?=0))(?:0|0_0|false|no[nt]?|neg(?:ative)?)(?:_|$)|未|不"
)
_POSITIVE = re.compile(r"(?:^p?|[^a-z\d]|(?<=[a-uw-z])(?=1))(?:1|1_0|true|yes|pos(?:itive)?)(?:_|$)")


def possible_scores(guess: Guess) -> list[SampledColumn]:
    """In a wide table, those named like scores and the last ones, as predictions are appended."""
    columns = [column for column in guess.free() if column.has_fractions and not column.is_id]
    return sorted(columns, key=lambda column: column.matches(SCORE))[-_MOST_COMPARED:]


def is_predicted_class(column: SampledColumn, guess: Guess) -> bool:
    """Whether a column of two values is merely some score cut at a threshold."""
    scores = (score for score in possible_scores(guess) if score.is_probability or score.matches(SCORE))
    return column.is_binary and any(separation(column, score) == 1 for score in scores)


def separation(classes: SampledColumn, score: SampledColumn) -> float:
    """The AUC for whichever of a column's two values has the higher scores."""
    auc = sample_auc(classes.labels(classes.distinct[0]), score.numbers)
    return max(auc, 1 - auc)


def class_probabilities(guess: Guess) -> tuple[list[SampledColumn], list[SampledColumn]]:
    """Of each pair of columns that speak of two classes, the positive class's and the negative class's."""
    positives, negatives = [], []
    for pair in combinations(
        [column for column in possible_scores(guess) if column.numbers.nunique() > 1], 2
    ):
        one, other = pair
        signs = [class_sign(guess, column) for column in pair]
        sums = (one.numbers + other.numbers).dropna()
        add_up = one.is_probability and other.is_probability and (sums - 1).abs().max() <= _ROUNDING
        named_apart = sorted(signs) == [-1, 1] and _stem(one) == _stem(other)
        if not (add_up or (named_apart and rank_correlation(one, other) < _OPPOSITE_ORDER)):
            continue
        negative, positive = sorted(
            pair, key=lambda column: (class_sign(guess, column), guess.auc_of(column))
        )
        positives.append(positive)
        negatives.append(negative)
        if signs[0] == signs[1]:
            guess.doubt(
                "scores", f"is {positive.name}, and not {negative.name}, the positive class's probability?"
            )
        elif not add_up and not sums.abs().max() <= _ROUNDING:
            guess.doubt("scores", f"if {names_of(pair)} are logits, the true score is their difference")
    return positives, negatives


def class_sign(guess: Guess, column: SampledColumn) -> int:
    """1 if it is named for the positive class, and -1 if for the negative."""
    for event, positive in guess.settings.get("positive", {}).items():
        for value in sorted(guess.sample[guess.columns[event]].distinct, key=len, reverse=True):
            if column.name.casefold().endswith(value.casefold()):
                return 1 if value == positive else -1
    word = column.words[0]
    return 1 if word.endswith("1_0") else -1 if _NEGATIVE.search(word) else int(bool(_POSITIVE.search(word)))


def _stem(column: SampledColumn) -> str:
    return _POSITIVE.sub("", _NEGATIVE.sub("", column.words[0]))

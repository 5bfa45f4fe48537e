"""The area under the ROC curve."""

from ..metric import Metric, Scale
from ..phrase import Phrase
from ..sums import Estimate, Sums, class_of_one, has_both_classes, one_class


def auc(sums: Sums) -> Estimate | Phrase:
    """The weight of the rightly ordered pairs of a positive and a negative, over that of all pairs, P N.

    The error is that of DeLong, DeLong and Clarke-Pearson (1988), clustered as in Obuchowski (1997): each
    class's placements are summed by user, and take the small-sample factor of the users who have that class.
    """
    if not has_both_classes(sums):
        return one_class(sums)
    pairs, users = sums.totals["positives"] * sums.totals["negatives"], sums.users
    return Estimate(
        min(sums.ordered_pairs / pairs, 1.0),
        # A negative with more positives below it is worse placed, hence the sign.
        {"positive_placements": 1 / pairs, "negative_placements": -1 / pairs},
        users.total,
        {"positive_placements": users.with_positives, "negative_placements": users.with_negatives},
        if_too_few_users=class_of_one(sums),
    )


METRIC = Metric(
    "auc",
    "AUC",
    "higher",
    Scale(0, 1),
    position=1,
    has_error=True,
    is_alerted=True,
    has_pair_values=True,
    hint="0.5 is chance",
    formula=auc,
)


def outcome_auc(outcome: str) -> Metric:
    """AUC in which each positive weighs its amount of the outcome."""
    return Metric(
        f"{outcome}_auc",
        f"{outcome} AUC",
        "higher",
        Scale(0, 1),
        position=200,
        has_error=True,
        is_alerted=True,
        outcome=outcome,
        hint=f"each positive weighs its {outcome}",
    )

"""The area under the ROC curve."""

import math
from functools import partial

from ..metric import Metric, Scale
from ..phrase import Phrase
from ..sums import CLASSES, Estimate, Sums, class_of_one, has_both_classes, one_class, placements

_ROUNDING = 1e-9


def auc(sums: Sums, outcome: str | None = None) -> Estimate | Phrase:
    """The weight of the rightly ordered pairs of a positive and a negative, over that of all pairs, P N.

    The error is that of DeLong, DeLong and Clarke-Pearson (1988), clustered as in Obuchowski (1997): each
    class's placements are summed by user, and take the small-sample factor of the users who have that class.

    With amounts, a few big spenders decide the error. It is then the jackknife's (HC3 in MacKinnon and White
    1985), with Satterthwaite's (1946) degrees of freedom: 2 sum(h²)² / sum(h⁴) for users' shares h of the
    amount, as placements are close to uniform.
    """
    if not has_both_classes(sums):
        return one_class(sums)
    family = placements(outcome)
    if outcome and (reason := _why_no_weights(sums, outcome)):
        return reason
    totals, classes = sums.totals(family), sums.totals(CLASSES)
    ordered, pairs = sums.pairs(outcome)
    return Estimate(
        min(max(ordered / pairs, 0.0), 1.0),
        family,
        # A positive with more negatives above it is worse placed, hence the sign.
        {"negative_placements": 1 / pairs, "positive_placements": -1 / pairs},
        classes.users,
        {
            "negative_placements": classes.users_with["negatives"],
            "positive_placements": totals.users_with["share"],
        },
        2 * totals.of["share_squared"] ** 2 / totals.of_squares["share_squared"] if outcome else None,
        if_too_few_users=Phrase("metrics.one_with_amounts") if outcome else class_of_one(sums),
    )


def _why_no_weights(sums: Sums, outcome: str) -> Phrase | None:
    """A refund is a negative weight, which is sound for as long as the result is still a share."""
    if outcome not in sums.outcomes:
        return Phrase("metrics.no_amounts")
    ordered, pairs = sums.pairs(outcome)
    if math.isnan(pairs):
        return Phrase("metrics.amounts_in_part")
    if not sums.totals(placements(outcome)).users_with["share"]:
        return Phrase("metrics.no_positive_with_amount")
    is_share = pairs > 0 and -_ROUNDING <= ordered / pairs <= 1 + _ROUNDING
    return None if is_share else Phrase("metrics.negative_amounts")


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
        formula=partial(auc, outcome=outcome),
    )

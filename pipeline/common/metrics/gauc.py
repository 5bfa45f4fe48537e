"""Group AUC: the weighted mean of each user's own AUC."""

from ..metric import Metric, Scale
from ..phrase import Phrase
from ..sums import Estimate, Sums, has_both_classes, one_class


def gauc(sums: Sums) -> Estimate | Phrase:
    """sum(w AUC) / sum(w) over the users who have both classes (Zhou et al. 2018, Deep Interest Network)."""
    if not has_both_classes(sums):
        return one_class(sums)
    if not sums.has_users:
        return Phrase("metrics.no_users")
    if not (weight := sums.totals["gauc_weight"]):
        return Phrase("metrics.no_user_with_both_classes")
    mean = min(sums.totals["weighted_user_auc"] / weight, 1.0)
    return Estimate(
        mean,
        {"weighted_user_auc": 1 / weight, "gauc_weight": -mean / weight},
        sums.users.with_both,
        if_too_few_users=Phrase("metrics.one_user_with_both_classes"),
    )


def coverage(sums: Sums) -> float | None:
    """The share of rows whose users enter GAUC."""
    return sums.users.rows_with_both / sums.rows if sums.has_users else None


METRIC = Metric(
    "gauc",
    "GAUC",
    "higher",
    Scale(0, 1),
    position=2,
    has_error=True,
    depends_on_sampling=True,  # it changes which users have both classes
    hint="AUC within each user",
    formula=gauc,
    details={"gauc_coverage": coverage},
)

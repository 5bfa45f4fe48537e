"""Among many pairs of a metric and an outcome, some look linked by chance. Verdicts allow for that here.

This is Holm's (1979) step-down rule, with the true chance of the largest of several correlated statistics in
place of Bonferroni's sum, as in Westfall and Young (1993). Metrics that move together then count as few.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...models.results import Row
from ..common.metric import Metric
from ..common.phrase import Phrase
from ..stats.arrays import Floats
from ..stats.extremes import CorrelatedNormals
from .correlation import Correlation

# The chance, in one view of a line with no link, of any `tracks`; `opposes` has as much. The promise is 7%,
# and the rest is room for data that is far from normal. Days are many, so there it costs little.
FALSE_TRACKS = {"lift": 0.035, "daily": 0.025}


class Sample(NamedTuple):
    """What a correlation was worked out from, centred."""

    units: Floats  # days or experiments
    offline: Floats
    online: Floats


@dataclass(frozen=True)
class Judgement:
    """A verdict as it would stand if its pair were the only one tried."""

    row: Row  # all but the metric's name and the correlation's fields
    metric: Metric
    correlation: Correlation
    sample: Sample | None = None


def allowing_for_many_pairs(judgements: Sequence[Judgement]) -> list[Row]:
    """The rows of one line and view, in their order. A link that chance could explain becomes `unclear`."""
    rows = [
        one.row | {"metric": one.metric.name} | one.correlation.fields(one.row["view"]) for one in judgements
    ]
    tried = [index for index, one in enumerate(judgements) if one.sample and np.isfinite(one.correlation.r)]
    claims = [index for index in tried if rows[index]["verdict"] in ("tracks", "opposes")]
    if claims and len(tried) > 1:
        limit = _first_explained([judgements[index] for index in tried])
        for index in claims:
            if (correlation := judgements[index].correlation).chance >= limit:
                reason = Phrase("tracking.many_pairs", r=correlation.r, pairs=len(tried))
                rows[index] |= {"verdict": "unclear", "reason": reason}
    return rows


def _first_explained(tried: list[Judgement]) -> float:
    """From the strongest correlation down, the `chance` of the first that the pairs left could explain."""
    chances = np.array([one.correlation.chance for one in tried])
    allowed = FALSE_TRACKS[tried[0].row["view"]]
    by_model = defaultdict(list)  # models are taken as independent, which errs on the safe side
    for index, one in enumerate(tried):
        by_model[one.row["model"]].append(index)
    blocks = []
    for chance in np.sort(chances):
        left = chances >= chance
        if chance * left.sum() <= allowed:  # Bonferroni's sum is enough, and saves the work
            continue
        blocks = blocks or [
            (
                own,
                CorrelatedNormals(
                    _null_correlations([sample for index in own if (sample := tried[index].sample)])
                ),
            )
            for own in by_model.values()
        ]
        if chance * sum(normals.effective_count(chance, left[own]) for own, normals in blocks) > allowed:
            return chance
    return np.inf


def _null_correlations(samples: list[Sample]) -> Floats:
    """With no link, two estimates' correlation is that of their offline sides times that of the online."""
    units = np.unique(np.concatenate([sample.units for sample in samples]))
    sides = np.zeros((2, len(samples), len(units)))
    for index, (own, offline, online) in enumerate(samples):
        sides[:, index, np.searchsorted(units, own)] = offline, online
    sides /= np.linalg.norm(sides, axis=2, keepdims=True)
    return (sides[0] @ sides[0].T) * (sides[1] @ sides[1].T)

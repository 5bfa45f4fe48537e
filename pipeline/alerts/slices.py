"""Whether one slice, or a change in the slices' shares, explains an incident."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..common.metric import Metric
from ..common.phrase import Phrase
from ..stats.arrays import WEEK, Floats, Indices
from ..stats.history import LineHistory
from .causes import Finding, Strength
from .daily_values import gain_factor
from .incidents import Incident
from .significance import STRONG_Z

REFERENCE_DAYS = 2 * WEEK  # before an incident: whole weeks, so that weekdays even out
MIN_EXPLAINED_SHARE = 0.5  # of the incident's change: a cause must account for most of it
MIN_MIX_SHIFT = 0.1  # of the rows must have changed slices; shares wander by a few points anyway
MAX_ELSEWHERE_SHARE = (
    0.5  # of a slice's change: if the rest moved more than this, it is not that slice's alone
)
SLICE_Z = STRONG_Z + 0.5  # a little more than usual, as every slice is tried
MIN_RATE_RATIO = 0.01  # so that a slice whose events stopped still has a finite log


class _Profile(NamedTuple):
    """By slice value, over some days."""

    share: Floats
    rate: Floats
    log_rate_variance: Floats
    metric: Floats  # in its own units
    metric_variance: Floats


class _Slicing(NamedTuple):
    name: str
    values: list[str]
    old: _Profile
    new: _Profile

    def label(self, index: int) -> dict[str, str]:
        return {"slice": self.name, "value": self.values[index]}

    def largest_gain_in_share(self) -> Phrase:
        index = int((self.new.share - self.old.share).argmax())
        before, after = self.old.share[index], self.new.share[index]
        return Phrase("diagnosis.share_moved", **self.label(index), before=before, after=after)


class _LoneSlice(NamedTuple):
    position: int
    elsewhere: float  # the change in the other slices
    strength: float


def slice_findings(
    incident: Incident, metric: Metric, line: LineHistory, slices: pd.DataFrame
) -> list[Finding]:
    """The best evidence for each cause. A challenger is set against its baseline, others their past."""
    if slices.empty:
        return []
    day = (slices["day"] - pd.Timestamp(line.start)).dt.days
    own = True if incident.model is None else slices["model"] == line.models[incident.model]
    now = day.between(incident.window.first, incident.window.last)
    if incident.rule == "launch" and incident.against is not None:
        before = now & (slices["model"] == line.models[incident.against])
    else:
        before = own & (day < incident.window.began)
    served = {source.source for source in line.offline if source.basis == "served"}

    found: list[Finding] = []
    marked = slices.assign(after=own & now)[((own & now) | before) & (slices["weight"] > 0)]
    for (source, name), rows in marked.groupby(["source", "slice"]):
        codes, values = pd.factorize(rows["value"])
        after = rows["after"].to_numpy()
        if len(values) > 1 and after.any() and not after.all():
            old, new = (_profile(rows[side], metric, codes[side], len(values)) for side in (~after, after))
            slicing = _Slicing(str(name), list(values), old, new)
            if source in served:
                found += _explain_rate(incident, slicing)
            if source == incident.source:
                found += _explain_metric(incident, metric, slicing)
    return list({finding.cause: finding for finding in sorted(found, key=_rank)}.values())


def _rank(finding: Finding) -> tuple[float, str, str, str]:
    """Equally strong findings are ordered by their slice, so that every run names the same one."""
    named = finding.evidence.parameters.get("share_moved", finding.evidence).parameters
    return finding.strength, named["slice"], named["value"], finding.evidence.code


def _profile(rows: pd.DataFrame, metric: Metric, codes: Indices, values: int) -> _Profile:
    """Means over days by weight w. The metric's variance is sum(w² se²) / sum(w)², the log rate's Poisson."""

    def total(amounts: pd.Series) -> Floats:
        return np.bincount(codes, amounts.fillna(0).to_numpy(float), values).astype(float)

    weight = rows["weight"]
    scored = weight.where(rows[metric.name].notna())
    return _Profile(
        share=total(weight) / weight.sum(),
        rate=total(weight * rows["base_rate"]) / total(weight),
        log_rate_variance=1 / np.maximum(total(rows["positives"]), 1),
        metric=total(scored * rows[metric.name]) / total(scored),
        metric_variance=total((scored * rows[f"{metric.name}_se"]) ** 2) / total(scored) ** 2,
    )


def _explain_rate(incident: Incident, slicing: _Slicing) -> Iterator[Finding]:
    """The mix's effect is found by direct standardisation, as in Kitagawa (1955):

    mix = ln(sum(new share * old rate) / sum(old share * old rate)), where a new slice counts at its own rate.
    """
    if incident.outcome or incident.rate is None or incident.rate.z > -STRONG_Z:
        return  # slices hold a task's rate, and no amounts
    old, new = slicing.old, slicing.new
    standardised = np.nansum(new.share * np.where(old.share > 0, old.rate, new.rate))
    mix = np.log(standardised / np.nansum(old.share * old.rate))
    if np.isfinite(mix) and mix / incident.rate.size >= MIN_EXPLAINED_SHARE:
        moved = slicing.largest_gain_in_share()
        evidence = Phrase(
            "diagnosis.mix_moves_rate", share_moved=moved, task=incident.task, change=np.expm1(mix)
        )
        yield Finding("traffic_mix", evidence, Strength.MIX_MOVES_RATE)

    changes = np.log(np.maximum(new.rate / old.rate, MIN_RATE_RATIO))
    variances = old.log_rate_variance + new.log_rate_variance
    if lone := _lone_slice(changes, variances, new.share * old.rate, incident.rate.size):
        sizes = {"inside": np.expm1(changes[lone.position]), "elsewhere": np.expm1(lone.elsewhere)}
        evidence = Phrase(
            "diagnosis.rate_in_slice", task=incident.task, **slicing.label(lone.position), **sizes
        )
        yield Finding("slice", evidence, lone.strength)


def _explain_metric(incident: Incident, metric: Metric, slicing: _Slicing) -> Iterator[Finding]:
    """A pooled metric is no mean of its slices, so the mix is blamed for what did not happen within them."""
    if incident.offline is None or abs(incident.offline.z) < STRONG_Z:
        return
    old, new, whole = slicing.old, slicing.new, incident.offline.size / gain_factor(metric)
    changes = new.metric - old.metric
    known = np.isfinite(changes)
    within = (new.share * changes)[known].sum() / new.share[known].sum()
    total_variation = abs(new.share - old.share).sum() / 2
    if total_variation >= MIN_MIX_SHIFT and within / whole < 1 - MIN_EXPLAINED_SHARE:
        moved = slicing.largest_gain_in_share()
        evidence = Phrase("diagnosis.mix_moves_metric", share_moved=moved, metric=metric.name, within=within)
        yield Finding("traffic_mix", evidence, Strength.MIX_MOVES_METRIC)

    if lone := _lone_slice(changes, old.metric_variance + new.metric_variance, new.share, whole):
        sizes = {"inside": changes[lone.position], "elsewhere": lone.elsewhere}
        evidence = Phrase(
            "diagnosis.metric_in_slice", metric=metric.name, **slicing.label(lone.position), **sizes
        )
        yield Finding("slice", evidence, lone.strength)


def _lone_slice(changes: Floats, variances: Floats, weights: Floats, whole: float) -> _LoneSlice | None:
    """The slice that accounts for most of the `whole` change, if it moved and the others did not.

    explained = weight * (its change - the weighted mean change elsewhere) / whole
    """
    known = np.isfinite(changes + variances + weights)
    changes, variances, weights = (np.where(known, each, 0) for each in (changes, variances, weights))
    weights = weights / weights.sum()
    elsewhere = ((weights * changes).sum() - weights * changes) / (1 - weights)
    elsewhere_variance = ((weights**2 * variances).sum() - weights**2 * variances) / (1 - weights) ** 2
    excess = changes - elsewhere
    explained = weights * excess / whole
    is_significant = abs(excess) >= SLICE_Z * np.sqrt(variances + elsewhere_variance)
    is_alone = (changes * whole > 0) & (abs(elsewhere) < MAX_ELSEWHERE_SHARE * abs(changes))
    lone = known & is_significant & is_alone & (explained >= MIN_EXPLAINED_SHARE)
    if not lone.any():
        return None
    index = int(np.where(lone, explained, -np.inf).argmax())
    strength = Strength.SLICE + Strength.SLICE_BONUS * min(float(explained[index]), 1)
    return _LoneSlice(index, float(elsewhere[index]), strength)

"""Whether one slice, or a change in the slices' shares, explains an incident."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..common.phrase import Phrase
from ..stats.arrays import WEEK, Floats
from ..stats.history import LineHistory
from .causes import Finding
from .incidents import Incident
from .series import CLEAR

SLICE_COLUMNS = [
    *("day", "model", "source", "slice", "value"),
    *("positives", "weight", "base_rate", "auc", "auc_se"),
]
REFERENCE_DAYS = 2 * WEEK
MIX_SHIFT = 0.1  # the share of rows that must have changed slices


class _Profile(NamedTuple):
    """By slice value, over some days."""

    share: Floats
    rate: Floats
    log_rate_variance: Floats
    auc: Floats
    auc_variance: Floats


def first_day(incident: Incident, line: LineHistory) -> date:
    return line.date_of(incident.window.began - REFERENCE_DAYS)


def slice_findings(incident: Incident, line: LineHistory, slices: pd.DataFrame) -> list[Finding]:
    """The best evidence for each cause. A challenger is set against its baseline, others their past."""
    if slices.empty:
        return []
    day = (slices["day"] - pd.Timestamp(line.start)).dt.days
    own = True if incident.model is None else slices["model"] == line.models[incident.model]
    now = day.between(incident.window.first, incident.window.last)
    if incident.signal == "launch" and incident.against is not None:
        before = now & (slices["model"] == line.models[incident.against])
    else:
        before = own & (day < incident.window.began)
    served = {feed.source for feed in line.offline if feed.basis == "served"}

    found: list[Finding] = []
    marked = slices.assign(after=own & now)[((own & now) | before) & (slices["weight"] > 0)]
    for (source, name), rows in marked.groupby(["source", "slice"]):
        codes, values = pd.factorize(rows["value"])
        after = rows["after"].to_numpy()
        if len(values) > 1 and after.any() and not after.all():
            old, new = (_profile(rows[side], codes[side], len(values)) for side in (~after, after))
            labels = [{"slice": name, "value": value} for value in values]
            if source in served:
                found += _explain_rate(incident, old, new, labels)
            if source == incident.source:
                found += _explain_auc(incident, old, new, labels)
    return list({finding.cause: finding for finding in sorted(found, key=_rank)}.values())


def _rank(finding: Finding) -> tuple[float, str, str, str]:
    """Equally strong findings are ordered by their slice, so that every run names the same one."""
    named = finding.evidence.parameters.get("share_moved", finding.evidence).parameters
    return finding.strength, named["slice"], named["value"], finding.evidence.code


def _profile(rows: pd.DataFrame, codes: np.ndarray, values: int) -> _Profile:
    def total(amounts: pd.Series) -> Floats:
        return np.bincount(codes, amounts.fillna(0).to_numpy(float), values).astype(float)

    weight = rows["weight"]
    scored = weight.where(rows["auc"].notna())
    return _Profile(
        share=total(weight) / weight.sum(),
        rate=total(weight * rows["base_rate"]) / total(weight),
        log_rate_variance=1 / np.maximum(total(rows["positives"]), 1),
        auc=total(scored * rows["auc"]) / total(scored),
        auc_variance=total((scored * rows["auc_se"]) ** 2) / total(scored) ** 2,
    )


def _explain_rate(
    incident: Incident, old: _Profile, new: _Profile, labels: list[dict[str, str]]
) -> Iterator[Finding]:
    if incident.rate is None or incident.rate.z > -CLEAR:
        return
    # The rate that the new shares would give if every slice were as before; a new slice counts as it is.
    mix = np.log(
        np.nansum(new.share * np.where(old.share > 0, old.rate, new.rate)) / np.nansum(old.share * old.rate)
    )
    if np.isfinite(mix) and mix / incident.rate.size >= 0.5:
        evidence = Phrase(
            "diagnosis.mix_moves_rate",
            share_moved=_largest_move(old, new, labels),
            task=incident.task,
            change=np.expm1(mix),
        )
        yield Finding("traffic_mix", evidence, 7)
    changes, variances = (
        np.log(np.maximum(new.rate / old.rate, 0.01)),
        old.log_rate_variance + new.log_rate_variance,
    )
    if lone := _lone_mover(changes, variances, new.share * old.rate, incident.rate.size):
        index, rest, purity = lone
        evidence = Phrase(
            "diagnosis.rate_in_slice",
            task=incident.task,
            **labels[index],
            inside=np.expm1(changes[index]),
            elsewhere=np.expm1(rest),
        )
        yield Finding("slice", evidence, 3 + purity / 4)


def _explain_auc(
    incident: Incident, old: _Profile, new: _Profile, labels: list[dict[str, str]]
) -> Iterator[Finding]:
    if incident.auc is None or abs(incident.auc.z) < CLEAR:
        return
    changes = new.auc - old.auc
    known = np.isfinite(changes)
    within = (new.share * changes)[known].sum() / new.share[known].sum()
    if abs(new.share - old.share).sum() / 2 >= MIX_SHIFT and within / incident.auc.size < 0.5:
        evidence = Phrase(
            "diagnosis.mix_moves_metric",
            share_moved=_largest_move(old, new, labels),
            metric="auc",
            within=within,
        )
        yield Finding("traffic_mix", evidence, 6.5)
    if lone := _lone_mover(changes, old.auc_variance + new.auc_variance, new.share, incident.auc.size):
        index, rest, purity = lone
        evidence = Phrase(
            "diagnosis.metric_in_slice", metric="auc", **labels[index], inside=changes[index], elsewhere=rest
        )
        yield Finding("slice", evidence, 3 + purity / 4)


def _largest_move(old: _Profile, new: _Profile, labels: list[dict[str, str]]) -> Phrase:
    index = int((new.share - old.share).argmax())
    return Phrase("diagnosis.share_moved", **labels[index], before=old.share[index], after=new.share[index])


def _lone_mover(
    changes: Floats, variances: Floats, weights: Floats, whole: float
) -> tuple[int, float, float] | None:
    """The value whose change beyond the rest's is most of the `whole`; the rest's change; that share."""
    known = np.isfinite(changes + variances + weights)
    changes, variances, weights = (np.where(known, each, 0) for each in (changes, variances, weights))
    weights = weights / weights.sum()
    rest = ((weights * changes).sum() - weights * changes) / (1 - weights)
    rest_variance = ((weights**2 * variances).sum() - weights**2 * variances) / (1 - weights) ** 2
    beyond = changes - rest
    explained = weights * beyond / whole
    clear = abs(beyond) >= (CLEAR + 0.5) * np.sqrt(variances + rest_variance)
    lone = known & clear & (explained >= 0.5) & (changes * whole > 0) & (abs(rest) < abs(changes) / 2)
    if not lone.any():
        return None
    index = int(np.where(lone, explained, -np.inf).argmax())
    return index, float(rest[index]), min(float(explained[index]), 1)

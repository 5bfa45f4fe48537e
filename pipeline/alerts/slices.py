"""Whether one slice, or a change in the slices' shares, explains an incident."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from .causes import Finding
from .history import LineHistory
from .incidents import Incident
from .series import CLEAR
from .windows import WEEK, Floats
from .wording import percent, the_rate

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
            labels = [f"{name} = {value}" for value in values]
            if source in served:
                found += _explain_rate(incident, old, new, labels)
            if source == incident.source:
                found += _explain_auc(incident, old, new, labels)
    return list({finding.cause: finding for finding in sorted(found)}.values())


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


def _explain_rate(incident: Incident, old: _Profile, new: _Profile, labels: list[str]) -> Iterator[Finding]:
    if incident.rate is None or incident.rate.z > -CLEAR:
        return
    name = the_rate(incident.task)
    # The rate that the new shares would give if every slice were as before; a new slice counts as it is.
    mix = np.log(
        np.nansum(new.share * np.where(old.share > 0, old.rate, new.rate)) / np.nansum(old.share * old.rate)
    )
    if np.isfinite(mix) and mix / incident.rate.size >= 0.5:
        evidence = f"{_largest_move(old, new, labels)}; the mix alone moves {name} {percent(mix)}."
        yield Finding(7, "traffic_mix", evidence)
    changes, variances = (
        np.log(np.maximum(new.rate / old.rate, 0.01)),
        old.log_rate_variance + new.log_rate_variance,
    )
    if lone := _lone_mover(changes, variances, new.share * old.rate, incident.rate.size):
        index, rest, purity = lone
        evidence = (
            f"Where {labels[index]}, {name} moved {percent(changes[index])}; elsewhere {percent(rest)}."
        )
        yield Finding(3 + purity / 4, "slice", evidence)


def _explain_auc(incident: Incident, old: _Profile, new: _Profile, labels: list[str]) -> Iterator[Finding]:
    if incident.auc is None or abs(incident.auc.z) < CLEAR:
        return
    changes = new.auc - old.auc
    known = np.isfinite(changes)
    within = (new.share * changes)[known].sum() / new.share[known].sum()
    if abs(new.share - old.share).sum() / 2 >= MIX_SHIFT and within / incident.auc.size < 0.5:
        evidence = f"{_largest_move(old, new, labels)}; within slices, AUC moved only {within:+.4f}."
        yield Finding(6.5, "traffic_mix", evidence)
    if lone := _lone_mover(changes, old.auc_variance + new.auc_variance, new.share, incident.auc.size):
        index, rest, purity = lone
        evidence = f"Where {labels[index]}, AUC moved {changes[index]:+.4f}; elsewhere {rest:+.4f}."
        yield Finding(3 + purity / 4, "slice", evidence)


def _largest_move(old: _Profile, new: _Profile, labels: list[str]) -> str:
    index = int((new.share - old.share).argmax())
    return (
        f"Rows with {labels[index]} went from {old.share[index]:.0%} to {new.share[index]:.0%} of the traffic"
    )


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

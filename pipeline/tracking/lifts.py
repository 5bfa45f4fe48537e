"""A row for each experiment of one business line and task."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..config.experiments import Experiment
from .choice import choose
from .differences import Comparison, comparisons, online_log_ratio
from .evidence import MIN_EXPERIMENTS
from .experiments import Span, find_experiments
from .intervals import METRIC_SIGNS, Z, counted
from .line import Line, as_date
from .noise import MIN_DAYS, Average, NoiseHistory, error_correlation
from .rows import Rows, on_same_days

Row = dict[str, Any]
Histories = defaultdict[tuple[str, ...], NoiseHistory]

SPLIT_CHANGE = 0.2  # in log odds: from 50% to 55%, or from 10% to 12%


def measure_lifts(line: Line, declared: Sequence[Experiment], histories: Histories) -> list[Row]:
    """Oldest first. An experiment's figures rest on no day after its end."""
    traffic = line.traffic
    spans = find_experiments(traffic.impressions, traffic.models, as_date(traffic.first), declared)
    sources = _offline_sources(line, spans)
    rows = {
        span: _measure(line, span, sources[span], histories)
        for span in sorted(spans, key=lambda span: span.last)
    }

    # However long a challenger ran, and against however many baselines, it is one piece of evidence.
    longest: dict[str, Row] = {}
    for row in sorted(rows.values(), key=lambda row: (row["origin"] == "found", -row["days"])):
        if row["usable"] and longest.setdefault(row["model"], row) is not row and row["origin"] == "found":
            row["usable"] = False
            row["reasons"].append("the model is counted once, in another of its experiments")
    for row in rows.values():
        row["reason"] = "; ".join(row.pop("reasons")) or None
    return [rows[span] for span in spans]


def _days(line: Line, span: Span) -> tuple[float, float]:
    first, last = line.traffic.first + span.first, line.traffic.first + span.last
    endless = not line.traffic.models and span.first == span.last  # declared, and no traffic tells of an end
    return first, math.inf if endless else last


def _offline_sources(line: Line, spans: list[Span]) -> dict[Span, list[Comparison]]:
    """Best first. A new replay gives way to reported figures until it can bear a verdict of its own."""
    sources = list(line.sources.values())
    found = {span: comparisons(sources, span.model, span.baseline, *_days(line, span)) for span in spans}
    covered = Counter(
        (one.source.name, one.source.basis)
        for some in found.values()
        for one in some
        if one.source.basis != "served"
    )
    if max(covered.values(), default=0) >= MIN_EXPERIMENTS:
        counts = [(basis, count) for (_, basis), count in covered.items()]
        lead, _ = list(covered)[choose(counts, "lift", needed=MIN_EXPERIMENTS)]
        for some in found.values():
            some.sort(key=lambda one: one.source.name != lead)
    return found


def _measure(line: Line, span: Span, found: list[Comparison], histories: Histories) -> Row:
    first, last = _days(line, span)
    arms = line.arms(span.model, span.baseline, first, last)
    model, baseline = on_same_days(*(arm.settled("rate") for arm in arms))
    row: Row = line.key | {
        "model": span.model,
        "baseline": span.baseline,
        "origin": "declared" if span.declared else "found",
        "from": as_date(first),
        "to": None if math.isinf(last) else as_date(last),
        "running": span.first < len(line.traffic.impressions) <= span.last + 1,
        "days": len(model),
        "reasons": [],
    }
    row |= _split(*on_same_days(*(arm.take(arm["partial"] != 1) for arm in arms)))

    online = online_log_ratio(model, baseline, histories["online",])
    if online is None:
        row["reasons"].append(_why_no_lift(line, span, arms, model, baseline))
    else:
        row |= _online_fields(online)
        row["reasons"] += _wild_days(online, "online lift")
        if len(model) < MIN_DAYS:
            row["reasons"].append(f"only {counted(len(model), 'final day')}; {MIN_DAYS} are needed to count")

    if found:
        row |= _offline_fields(found[0], online, histories, row["reasons"])
    else:
        row["reasons"].append("no source has a final AUC for both models on the same day")
    if any(math.isnan(row.get(name, 0)) for name in ("auc_delta_se", "online_lift_se")):
        row["reasons"].append("too few days, and no counts, to give an interval")
    row["usable"] = bool(found) and online is not None and len(model) >= MIN_DAYS
    return row


def _online_fields(log_ratio: Average) -> Row:
    return {
        "online_lift": math.expm1(log_ratio.value),
        "online_lift_se": math.exp(log_ratio.value) * log_ratio.se,
        "online_lift_low": math.expm1(log_ratio.value - Z * log_ratio.se),
        "online_lift_high": math.expm1(log_ratio.value + Z * log_ratio.se),
        "errors_from": "users" if log_ratio.has_users else "days",
    }


def _offline_fields(
    comparison: Comparison, online: Average | None, histories: Histories, reasons: list[str]
) -> Row:
    source = comparison.source
    row: Row = {"source": source.name, "basis": source.basis}
    for metric in METRIC_SIGNS:
        if (daily := comparison.daily(metric)) is None:
            continue
        delta = histories[source.name, source.basis, metric].average(daily)
        row |= {f"{metric}_delta": delta.value, f"{metric}_delta_se": delta.se}
        if online is not None:
            row[f"{metric}_error_correlation"] = error_correlation(delta, online)
        if metric == "auc":
            row |= with_interval("auc_delta", delta.value, delta.se)
            row |= with_interval("relaimpr", *comparison.relaimpr(delta))
            reasons += _wild_days(delta, "AUC difference")
            if math.isnan(row["relaimpr"]):
                reasons.append("no RelaImpr, as the baseline's AUC is not clearly above 0.5")
        elif metric == "gauc":
            row["gauc_sampling_rate"] = comparison.days(metric)[0].last("sampling_rate")
    return row


def _wild_days(average: Average, figure: str) -> list[str]:
    days = average.wild_days
    return [f"the {figure} leaves out {counted(days, 'day')} far from the rest"] if days else []


def with_interval(name: str, value: Any, se: Any) -> Row:
    return {name: value, f"{name}_low": value - Z * se, f"{name}_high": value + Z * se}


def _split(model: Rows, baseline: Rows) -> Row:
    known = (model["impressions"] > 0) & (baseline["impressions"] > 0)
    if not known.any():
        return {}
    own, other = model["impressions"][known], baseline["impressions"][known]
    odds, luck = np.log(own / other), 5 * np.sqrt(1 / own + 1 / other)
    share = own / (own + other)
    changed = (odds - luck).max() - (odds + luck).min() > SPLIT_CHANGE
    return {"first_share": share[0], "last_share": share[-1], "split_changed": bool(changed)}


def _why_no_lift(line: Line, span: Span, arms: tuple[Rows, Rows], model: Rows, baseline: Rows) -> str:
    for name in (span.model, span.baseline):
        if not len(line.online_of(name).between(*_days(line, span))):
            return f"{name} has no online figures on these days"
    if not len(arms[0]):
        return "no one source has both models' online figures on the same day"
    if not len(model):
        arriving = any((arm["provisional"] == 1).any() for arm in arms)
        return "its events are still arriving" if arriving else "no complete day has a rate for both models"
    if model["rate"].any() and baseline["rate"].any():
        return "there are too few events to compare"
    return f"{span.baseline if model['rate'].any() else span.model} has had no events"

"""An incident in a sentence, with its figures."""

from collections.abc import Callable
from math import expm1

from ...models.results import Row
from ...models.tables.alerts import NOTE
from ..config.tasks import BUILT_IN_TASKS, rate_name
from .history import LineHistory
from .incidents import Incident
from .series import CLEAR, Change

CRITICAL_FALL = -0.10

_MISSING = {
    "model_missing_online": "has had no online figures since {since}, while its offline ones go on",
    "model_missing_offline": "has had no offline figures since {since}, while it still has traffic",
    "line_missing_online": "has had no online figures since {since}, while its offline ones go on",
    "line_missing_offline": "has had no offline figures since {since}, while it still has traffic",
    "no_events": "has had traffic but no events for {rate} since {since}",
}
_NOTES = {
    "extra_clicks": " Extra clicks account for it: per impression, results hold.",
    "worse_offline_better_online": " Except on shared rows, a better ranker can have a lower AUC.",
}


def the_rate(task: str | None) -> str:
    return ("" if task in BUILT_IN_TASKS else "the ") + rate_name(task or "")


def percent(log_ratio: float) -> str:
    return f"{expm1(log_ratio):+.1%}"


def severity(incident: Incident) -> str:
    if incident.kind == NOTE:
        return NOTE
    steep = (
        incident.rate is not None and incident.rate.z <= -CLEAR and expm1(incident.rate.size) <= CRITICAL_FALL
    )
    return "critical" if steep or incident.worsenings or incident.kind == "worse_than_random" else "warning"


def summary(incident: Incident, line: LineHistory) -> str:
    who = f"All of {line.name}" if incident.model is None else f"{line.models[incident.model]} in {line.name}"
    since, rate = line.date_of(incident.window.began), the_rate(incident.task)
    if incident.kind == "missing_data":
        return (
            f"{who} {_MISSING[incident.pattern].format(since=since, rate=rate)} (source {incident.source})."
        )
    if incident.kind == "worse_than_random":
        constant = incident.pattern == "constant_score"
        what = (
            "gives every row the same score"
            if constant
            else f"has an AUC of {incident.level:.3f}, under 0.5,"
        )
        return f"{who} {what} for task {incident.task} (source {incident.source}, from {since})."

    launch = incident.signal == "launch"
    online = _clause(rate, incident.rate, launch, lambda size: f"{abs(expm1(size)):.1%}")
    offline = _clause(
        f"{incident.basis or ''} AUC".strip(), incident.auc, launch, lambda size: f"{abs(size):.4f}"
    )
    first, second = (offline, online) if incident.pattern.startswith("auc") else (online, offline)
    joint = "and" if incident.kind == "degradation" else "while"
    yardstick = "its usual level" if incident.against is None else line.models[incident.against]
    remark = _NOTES.get(incident.pattern, "") if incident.kind == NOTE else ""
    if incident.worsenings:
        day, size = incident.worsenings[-1]
        remark = f" By {line.date_of(day)}, {rate} was down {-expm1(size):.1%}."
    return f"{who}: {first} {joint} {second}, against {yardstick}, since {since}.{remark}"


def _clause(name: str, change: Change | None, launch: bool, amount: Callable[[float], str]) -> str:
    if change is None:
        return f"there is no {name.removeprefix('the ')} to compare"
    if abs(change.z) < 2:
        margin = f"{'-' if change.size < 0 else '+'}{amount(change.size)} ± {amount(2 * change.se)}"
        return f"{name} {'is level' if launch else 'held'} ({margin})"
    if launch:
        return f"{name} is {amount(change.size)} {'higher' if change.size > 0 else 'lower'}"
    return f"{name} {'rose' if change.size > 0 else 'fell'} {amount(change.size)}"


def figures(incident: Incident, line: LineHistory) -> Row:
    auc, rate = incident.auc, incident.rate
    known = {
        "against": None if incident.against is None else line.models[incident.against],
        "basis": incident.basis,
        "auc": incident.level,
        "auc_change": auc and auc.size,
        "auc_change_se": auc and auc.se,
        "online_change": rate and expm1(rate.size),
        "online_change_se": rate and rate.se * (1 + expm1(rate.size)),
        "worsenings": len(incident.worsenings) or None,
    }
    return {name: value for name, value in known.items() if value is not None}

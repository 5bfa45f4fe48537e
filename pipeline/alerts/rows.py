"""An incident as a row of the table `alerts`, with phrases where the table has sentences."""

from math import expm1

from ...models.results import Row
from ...models.tables.alerts import NOTE
from ..common.metric import Metric
from ..common.phrase import Phrase
from ..stats.history import LineHistory
from ..stats.noise.trailing import Change
from .daily_values import gain_factor
from .incidents import NO_DATA_DAYS, Incident, Reason
from .patterns import offline_pattern
from .significance import SIGNIFICANT_Z, STRONG_Z

CRITICAL_FALL = -0.10  # relative: a tenth of the clicks or sales is worth waking someone for


def alert_row(incident: Incident, line: LineHistory) -> Row:
    """Without the diagnosis, and the columns that record how people handled it."""
    resolved = None if incident.resolved is None else line.date_of(incident.resolved)
    return {
        "kind": incident.kind,
        "pattern": incident.pattern,
        "signal": incident.rule,
        "severity": _severity(incident),
        "business_line": line.name,
        "model": _name(line, incident.model),
        "task": incident.task,
        "source": incident.source,
        "began": line.date_of(incident.window.began),
        "fired": line.date_of(incident.fired),
        "last_seen": resolved or line.date_of(line.days - 1),
        "resolved": resolved,
        "resolution": incident.ending and _resolution(incident.ending.reason),
        "summary": _summary(incident, line),
        "figures": _numbers(incident, line),
    }


def _name(line: LineHistory, model: int | None) -> str | None:
    return None if model is None else line.models[model]


def _severity(incident: Incident) -> str:
    if incident.kind == NOTE:
        return NOTE
    rate = incident.rate
    is_steep = rate is not None and rate.z <= -STRONG_Z and expm1(rate.size) <= CRITICAL_FALL
    is_critical = is_steep or incident.worsenings or incident.kind == "worse_than_random"
    return "critical" if is_critical else "warning"


def _resolution(reason: Reason) -> Phrase:
    if reason is Reason.NO_DATA:
        return Phrase("alerts.ended_without_data", days=NO_DATA_DAYS)
    return Phrase("alerts.ended", reason=reason.name.lower())


def _summary(incident: Incident, line: LineHistory) -> Phrase:
    subject = Phrase("alerts.subject", line=line.name, model=_name(line, incident.model))
    since = line.date_of(incident.window.began).isoformat()
    where = {"subject": subject, "source": incident.source, "since": since}
    if incident.rule == "events" or incident.pattern == "constant_score":
        return Phrase(f"alerts.{incident.pattern}", **where, task=incident.task)
    if incident.rule == "chance":
        return Phrase("alerts.auc_below_half", **where, task=incident.task, auc=incident.auc)
    if (metric := incident.metric) is None:
        return Phrase(f"alerts.missing_{incident.rule}", **where)

    first, second = _rate_clause(incident), _metric_clause(incident, metric)
    if incident.pattern in (offline_pattern(metric, improved=True), offline_pattern(metric, improved=False)):
        first, second = second, first
    return Phrase(
        "alerts.change",
        subject=subject,
        first=first,
        second=second,
        agree=incident.kind == "degradation",
        against=_name(line, incident.against),
        since=since,
        remark=_remark(incident, metric, line),
    )


def _rate_clause(incident: Incident) -> Phrase:
    rate = incident.rate
    amounts = {"size": expm1(rate.size), "margin": expm1(SIGNIFICANT_Z * rate.se)} if rate else {}
    return Phrase("alerts.rate_change", task=incident.task, movement=_movement(incident, rate), **amounts)


def _metric_clause(incident: Incident, metric: Metric) -> Phrase:
    change = _in_own_units(incident)
    amounts = {"size": change.size, "margin": SIGNIFICANT_Z * change.se} if change else {}
    movement = _movement(incident, change)
    return Phrase(
        "alerts.metric_change", metric=metric.name, basis=incident.basis, movement=movement, **amounts
    )


def _in_own_units(incident: Incident) -> Change | None:
    if incident.metric is None or incident.offline is None:
        return None
    (size, se, z), factor = incident.offline, gain_factor(incident.metric)
    return Change(size / factor, se / abs(factor), z * incident.metric.sign)


def _movement(incident: Incident, change: Change | None) -> str:
    """A challenger differs from its baseline; anything else has moved over time."""
    if change is None:
        return "unknown"
    up, down, flat = ("higher", "lower", "level") if incident.rule == "launch" else ("rose", "fell", "held")
    return flat if abs(change.z) < SIGNIFICANT_Z else up if change.size > 0 else down


def _remark(incident: Incident, metric: Metric, line: LineHistory) -> Phrase | None:
    if incident.worsenings:
        day, size = incident.worsenings[-1]
        return Phrase(
            "alerts.worsened", task=incident.task, day=line.date_of(day).isoformat(), size=expm1(size)
        )
    if incident.pattern == "extra_clicks":
        return Phrase("alerts.extra_clicks")
    if (incident.kind, incident.pattern) == (NOTE, "worse_offline_better_online"):
        return Phrase("alerts.not_on_shared_rows", metric=metric.name)
    return None


def _numbers(incident: Incident, line: LineHistory) -> Row:
    numbers = {"against": _name(line, incident.against), "basis": incident.basis, "auc": incident.auc}
    if (metric := incident.metric) and (change := _in_own_units(incident)):
        numbers |= {f"{metric.name}_change": change.size, f"{metric.name}_change_se": change.se}
    if rate := incident.rate:
        relative = expm1(rate.size)
        numbers |= {"online_change": relative, "online_change_se": rate.se * (1 + relative)}  # delta method
    numbers["worsenings"] = len(incident.worsenings) or None
    return {name: value for name, value in numbers.items() if value is not None}

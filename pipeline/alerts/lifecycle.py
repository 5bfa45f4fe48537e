"""Match what is found now with the stored alerts, so that each keeps its id and what people did about it."""

import hashlib
from base64 import b32encode
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime, timedelta

from ...models.results import Row
from ...models.tables.alerts import NOTE, OPEN_STATES
from ..common.phrase import Phrase
from .causes import Finding
from .changes import SourceProblem

SOURCE_SIGNALS = {"missing_data": "source_late", "run_failed": "source_failed"}
_UNHANDLED = dict.fromkeys(
    ("acknowledged_at", "silenced_until", "closed_at", "handled_by", "note", "announced")
)
_NEAR = timedelta(3)
CLOSED = Phrase("alerts.ended", reason="closed")
_RETRACTED = Phrase("alerts.ended", reason="retracted")
_SOURCE_RECOVERED = Phrase("alerts.ended", reason="source_recovered")


def reconcile(stored: Sequence[Row], found: Sequence[Row]) -> Iterator[Row]:
    """Each stored alert as it now stands, and the new ones. Both lists cover the same lines."""
    candidates: defaultdict[tuple[object, ...], list[Row]] = defaultdict(list)
    for alert in sorted(stored, key=lambda alert: alert["state"] == "retracted"):
        candidates[_subject(alert)].append(alert)

    unmatched = list(found)
    # Corrected data may move an incident by a few days, but only after exact matches have found each other.
    for matches in (_same_day, _overlap):
        waiting, unmatched = unmatched, []
        for finding in waiting:
            alike = candidates[_subject(finding)]
            if earlier := next((alert for alert in alike if matches(alert, finding)), None):
                alike.remove(earlier)
                yield _updated(earlier, finding)
            else:
                unmatched.append(finding)

    yield from _created(unmatched, {alert["id"] for alert in stored})
    for alert in (alert for alike in candidates.values() for alert in alike):
        yield alert | {"state": "retracted", "resolution": _RETRACTED}


def reconcile_sources(
    stored: Sequence[Row], problems: Sequence[SourceProblem], yesterday: date
) -> Iterator[Row]:
    """An alert takes in the days next to its own. Any other is news, whatever people did about that alert."""
    grouped: defaultdict[tuple[str, str], list[SourceProblem]] = defaultdict(list)
    for problem in sorted(problems, key=lambda problem: problem.day or date.min):
        grouped[problem.source, problem.kind].append(problem)

    for alert in stored:
        if alert["figures"]:  # emptied once the problem is gone, which may be long after it was closed
            unclaimed = grouped[alert["source"], alert["kind"]]
            if own := _continuing(alert, unclaimed):
                unclaimed[:] = [problem for problem in unclaimed if problem not in own]
                since = {"fired": alert["fired"], "began": alert["began"]}
                yield _updated(alert, _source_finding(own, yesterday) | since)
            else:
                ending = {"resolved": max(yesterday, alert["fired"]), "resolution": _SOURCE_RECOVERED}
                yield _updated(alert, ending | {"figures": {}})
    findings = [_source_finding(group, yesterday) for group in grouped.values() if group]
    yield from _created(findings, {alert["id"] for alert in stored})


def _continuing(alert: Row, problems: list[SourceProblem]) -> list[SourceProblem]:
    days = {date.fromisoformat(day) for day in alert["figures"]["days"]}
    own = []
    for problem in problems:
        if problem.day is None:
            if alert["figures"]["whole_source"]:
                own.append(problem)
        elif any(problem.day + timedelta(step) in days for step in range(-_NEAR.days, _NEAR.days + 1)):
            days.add(problem.day)
            own.append(problem)
    return own


def _source_finding(group: list[SourceProblem], yesterday: date) -> Row:
    latest = group[-1]
    days = sorted({problem.day or yesterday for problem in group})
    summary = Phrase(
        f"alerts.{SOURCE_SIGNALS[latest.kind]}",
        source=latest.source,
        days=len(days),
        first=days[0].isoformat(),
        last=days[-1].isoformat(),
        problem=latest.message,
    )
    return {
        "kind": latest.kind,
        "pattern": SOURCE_SIGNALS[latest.kind],
        "signal": SOURCE_SIGNALS[latest.kind],
        "severity": "warning" if latest.kind == "missing_data" else "critical",
        **dict.fromkeys(("business_line", "model", "task", "resolved", "resolution")),
        "source": latest.source,
        "began": days[0],
        "fired": days[0],
        "last_seen": max(yesterday, days[-1]),
        "summary": summary,
        "figures": {
            "days": [problem.day.isoformat() for problem in group if problem.day],
            "whole_source": group[0].day is None,
        },
        "diagnosis": [Finding("source", Phrase("diagnosis.source_problem", problem=group[0].message))],
    }


def announce(alert: Row, now: datetime) -> Row:
    """Ends a silence that is over, and raises `announcements` if the channels should be told something."""
    told = alert["announced"]
    if alert["state"] == "silenced" and alert["silenced_until"] <= now:
        alert = alert | {"silenced_until": None}
        alert["state"] = _open_state(alert)
        told = None
    is_back = alert["state"] == "acknowledged" and told == "resolved"  # after a retraction
    if (alert["state"] == "firing" or is_back) and alert["kind"] != NOTE and told != "firing":
        event = "firing"
    elif alert["announced"] == "firing" and (alert["state"] not in OPEN_STATES or alert["kind"] == NOTE):
        event = "resolved"
    else:
        return alert
    return alert | {"announced": event, "announcements": alert["announcements"] + 1}


def _subject(alert: Row) -> tuple[object, ...]:
    return alert["business_line"], alert["task"], alert["model"], alert["signal"]


def _same_day(alert: Row, finding: Row) -> bool:
    return alert["fired"] == finding["fired"]


def _overlap(alert: Row, finding: Row) -> bool:
    if alert["closed_at"] and finding["fired"] > alert["resolved"]:
        return False  # what fires after a person closed the alert is news to them
    return alert["began"] - _NEAR <= finding["last_seen"] and finding["began"] - _NEAR <= alert["last_seen"]


def _updated(alert: Row, finding: Row) -> Row:
    updated = alert | finding
    if alert["closed_at"]:
        closing = {"resolved": alert["resolved"], "last_seen": alert["last_seen"]}
        return updated | closing | {"state": "resolved", "resolution": CLOSED}
    if not updated["resolved"] and _worsenings(finding) > _worsenings(alert):  # news, even if acknowledged
        updated |= {
            "acknowledged_at": None,
            "announced": alert["announced"] if alert["silenced_until"] else None,
        }
    return updated | {"state": "resolved" if updated["resolved"] else _open_state(updated)}


def _worsenings(alert: Row) -> int:
    return alert.get("figures", {}).get("worsenings", 0)


def _open_state(alert: Row) -> str:
    return "silenced" if alert["silenced_until"] else "acknowledged" if alert["acknowledged_at"] else "firing"


def _created(findings: Sequence[Row], taken: Collection[str]) -> Iterator[Row]:
    ids = set(taken)
    for finding in findings:
        key = repr(
            (*_subject(finding), finding["business_line"] or finding["source"], finding["fired"].isoformat())
        )
        while (alert_id := b32encode(hashlib.sha256(key.encode()).digest())[:8].decode().lower()) in ids:
            key += "'"
        ids.add(alert_id)
        yield _updated(_UNHANDLED | {"id": alert_id, "announcements": 0}, finding)

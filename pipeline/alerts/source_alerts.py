"""Alerts about a source that is late or cannot be read. They follow the run's problems, not the history."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from ...models.results import Row
from ..common.phrase import Phrase
from .causes import Finding
from .changes import SourceProblem
from .lifecycle import created, updated

SAME_OUTAGE_DAYS = 3  # bad days this close are one outage, even with a weekend between them

_PATTERNS = {"missing_data": "source_late", "run_failed": "source_failed"}
_RECOVERED = Phrase("alerts.ended", reason="source_recovered")


def reconcile_sources(
    stored: Sequence[Row], problems: Sequence[SourceProblem], yesterday: date
) -> Iterator[Row]:
    """An alert takes in bad days near its own. Any other raises a new one, even if the first was handled."""
    grouped: defaultdict[tuple[str, str], list[SourceProblem]] = defaultdict(list)
    for problem in sorted(problems, key=lambda problem: problem.day or date.min):
        grouped[problem.source, problem.kind].append(problem)

    for alert in stored:
        if alert["figures"]:  # emptied once the problem is gone, which may be long after it was closed
            unclaimed = grouped[alert["source"], alert["kind"]]
            if own := _same_outage(alert, unclaimed):
                unclaimed[:] = [problem for problem in unclaimed if problem not in own]
                since = {"fired": alert["fired"], "began": alert["began"]}
                yield updated(alert, _row(own, yesterday) | since)
            else:
                ending = {"resolved": max(yesterday, alert["fired"]), "resolution": _RECOVERED}
                yield updated(alert, ending | {"figures": {}})
    new = [_row(group, yesterday) for group in grouped.values() if group]
    yield from created(new, {alert["id"] for alert in stored})


def _same_outage(alert: Row, problems: list[SourceProblem]) -> list[SourceProblem]:
    days = {date.fromisoformat(day) for day in alert["figures"]["days"]}
    near = [timedelta(step) for step in range(-SAME_OUTAGE_DAYS, SAME_OUTAGE_DAYS + 1)]
    own = []
    for problem in problems:
        if problem.day is None:
            if alert["figures"]["whole_source"]:
                own.append(problem)
        elif any(problem.day + step in days for step in near):
            days.add(problem.day)
            own.append(problem)
    return own


def _row(group: list[SourceProblem], yesterday: date) -> Row:
    latest = group[-1]
    days = sorted({problem.day or yesterday for problem in group})
    summary = Phrase(
        f"alerts.{_PATTERNS[latest.kind]}",
        source=latest.source,
        days=len(days),
        first=days[0].isoformat(),
        last=days[-1].isoformat(),
        problem=latest.message,
    )
    return {
        "kind": latest.kind,
        "pattern": _PATTERNS[latest.kind],
        "signal": _PATTERNS[latest.kind],
        "severity": "warning" if latest.kind == "missing_data" else "critical",
        **dict.fromkeys(("business_line", "model", "task", "outcome", "resolved", "resolution")),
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

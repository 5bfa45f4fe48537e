"""A reading's label logs: joining them to its batches, and dropping the results that they cannot support."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from ....models.results import RESULT_LISTS, DayResults, group_of
from ...common.errors import InputError
from ...config import OfflineSource, SourceConfig
from ...spark_session import spark_session
from ..label_join.attribution import Attribution, DayAccount
from ..label_join.label_log import LabelLog
from ..label_join.matcher import Claims, Matcher
from ..parsing.cells import Column
from ..parsing.normalise import Rows
from ..parsing.source_columns import amount_column
from ..reading import Reading
from .converter import Join
from .unknown_amounts import drop_outcome_auc


@dataclass(frozen=True)
class _LocalJoin:
    attribution: Attribution

    def __call__(self, rows: Rows) -> tuple[dict[str, Column], list[Claims]]:
        columns, claims = self.attribution.matcher(rows)
        self.attribution.record(claims)
        return columns, []


@dataclass(frozen=True)
class _SparkJoin:
    """Its claims reach the driver with the batch's tallies, so a task that runs twice counts once."""

    broadcast: Any

    def __call__(self, rows: Rows) -> tuple[dict[str, Column], list[Claims]]:
        matcher: Matcher = self.broadcast.value
        columns, claims = matcher(rows)
        return columns, [claims]


class JoinedLabels:
    def __init__(self, reading: Reading, logs: list[LabelLog]) -> None:
        self._reading, self._logs, self._config = reading, logs, reading.source.config
        self._attributions = {
            labels.event: labels.attribution(reading.day, reading.source.location, reading.partitions)
            for labels in logs
            if labels.covers(reading.day)
        }
        self._refuse_rival_logs()
        self.joins = {event: self._join(attribution) for event, attribution in self._attributions.items()}

    def narrowed(self, source: SourceConfig) -> SourceConfig:
        """With no label file in the window, an event's tasks are unknown, not 0, and so are not scored."""
        for labels in (labels for labels in self._logs if labels.event not in self._attributions):
            if not labels.location.inputs(None):
                raise InputError(f"join.{labels.event}: no file matches {labels.location.description}")
            tasks = self._config.tasks_of(labels.event)
            scores = {
                task: given for task, given in getattr(source, "scores", {}).items() if task not in tasks
            }
            if not scores and (labels.event == "click" or isinstance(source, OfflineSource)):
                raise InputError(
                    f"join.{labels.event}: {labels.location.description} lacks the file for"
                    f" {self._reading.day}; if that log starts later, set `start`"
                )
            if scores:
                source = source.model_copy(update={"scores": scores})
        return source

    def account(self, days: list[DayResults], tallies: Iterable[Any]) -> None:
        """Records how the events matched, and drops the tasks and outcomes that cannot be trusted."""
        for claims in (key for key in tallies if isinstance(key, Claims)):
            self._attributions[claims.event].record(claims)
        for join in self.joins.values():
            if isinstance(join, _SparkJoin):
                join.broadcast.destroy()
        for labels in self._logs if days else ():
            attribution = self._attributions.get(labels.event)
            accounts = attribution.account({each.day: each.rows for each in days}) if attribution else {}
            for results in days:
                account = accounts.get(results.day) or DayAccount({"logged": 0, "matched": {}})
                self._settle(results, labels, account)

    def _settle(self, results: DayResults, labels: LabelLog, account: DayAccount) -> None:
        attribution = self._attributions.get(labels.event)
        logged_on = results.day - timedelta(labels.source.day_offset)
        matches: dict[str, Any] = account.matches | labels.window_account(logged_on)
        results.label_matches = (results.label_matches or {}) | {labels.event: matches}
        outcomes, unknown = attribution.outcomes if attribution else (), account.unknown_outcomes
        is_covered = attribution and labels.covers(logged_on) and attribution.reaches(logged_on)
        if account.problem or not is_covered:
            _drop_tasks(results, self._config.tasks_of(labels.event), account.problem)
            unknown = dict.fromkeys(outcomes, account.problem)
        elif matches["missing"] and not matches["matched"]:  # its events may all be in the missing files
            unknown = dict.fromkeys(outcomes)
        for outcome, problem in unknown.items():
            matches.setdefault("unknown", []).append(outcome)
            _drop_tasks(results, [outcome], problem)
            drop_outcome_auc(results, outcome, labels.event)

    def _join(self, attribution: Attribution) -> Join:
        if attribution.log.source.engine == "local":
            return _LocalJoin(attribution)
        with spark_session(self._config) as spark:
            return _SparkJoin(spark.sparkContext.broadcast(attribution.matcher))

    def _refuse_rival_logs(self) -> None:
        for outcome in self._config.outcomes:
            holders = [
                f"join.{event}" for event, each in self._attributions.items() if outcome in each.outcomes
            ]
            if len(holders) > 1:
                raise InputError(
                    f"the logs of {' and '.join(holders)} each have the column"
                    f" {amount_column(self._config, outcome)!r}; name the one that gives {outcome} in"
                    f" join.{outcome}"
                )


def _drop_tasks(results: DayResults, tasks: Collection[str], problem: str | None) -> None:
    """With a problem, the run fails and the store keeps what it has for them."""
    if problem:
        results.problems += [problem] * (problem not in results.problems)
        results.failed += [
            group_of(row) for row in (*results.offline, *results.online) if row["task"] in tasks
        ]
    for rows in (getattr(results, name) for name in RESULT_LISTS):
        rows[:] = [row for row in rows if row["task"] not in tasks]

"""The business line and task that a page is about."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

from sqlalchemy import Connection

from ..models import catalog
from ..pipeline.config.tasks import rate_name
from . import filters, formats
from .colours import NEUTRAL, Stroke, assign_colours, strokes_for
from .components import Child
from .visit import Visit

_ABOUT_A_LINE = ("model", "models", "focus", "versus", "source", "threshold")


@dataclass(frozen=True)
class Line:
    tasks: list[str]
    colours: dict[str, str]
    days: dict[tuple[str, str], tuple[date, date]]  # (side, task) -> first and last day


def read_line(conn: Connection, name: str) -> Line:
    by_model, by_task = defaultdict(list), defaultdict(list)
    for span in formats.records(catalog.spans(conn, name)):
        days = (span["first"].date(), span["last"].date())
        by_model[span["model"]] += days
        by_task[span["side"], span["task"]] += days
    tasks = {task for _, task in by_task} | catalog.tested_tasks(conn, name)
    return Line(
        sorted(tasks, key=formats.task_order),
        assign_colours((model, min(days), max(days)) for model, days in by_model.items()),
        {key: (min(days), max(days)) for key, days in by_task.items()},
    )


@dataclass(frozen=True)
class Subject:
    name: str
    task: str
    line: Line

    def days(self, *sides: str) -> tuple[date, date] | None:
        """The first and last day with figures on any of these sides."""
        ends = [day for side in sides for day in self.line.days.get((side, self.task), ())]
        return (min(ends), max(ends)) if ends else None

    def colour(self, model: str) -> str:
        """A model known only from past experiments is grey."""
        return self.line.colours.get(model, NEUTRAL)

    def strokes(self, models: list[str]) -> dict[str, Stroke]:
        return strokes_for(models, self.line.colours)

    def controls(self, visit: Visit) -> list[Child]:
        lines = {line: line for line in visit.cached(catalog.lines)}
        tasks = {task: rate_name(task) for task in self.line.tasks}
        return [
            filters.select(visit, "Business line", "line", self.name, lines, _ABOUT_A_LINE),
            filters.segments(visit, "Task", "task", self.task, tasks, ("source", "threshold")),
        ]


def choose_subject(visit: Visit) -> Subject:
    lines = visit.cached(catalog.lines)
    name = visit.choose("line", lines, lines[0])
    line = visit.cached(read_line, name)
    return Subject(name, visit.choose("task", line.tasks, line.tasks[0]), line)

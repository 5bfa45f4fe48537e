"""What a source's own columns lack: names or a date, which its path may give."""

import re
from datetime import date
from typing import Any

from ..config.write import toml
from ..sources.parsing.columns import listed
from .guess import Guess
from .survey import Found
from .vocabulary import EVENTS, MODEL


def _match_tasks_to_labels(guess: Guess) -> None:
    """Drops the scores whose label is absent or, if that would leave none, gives them the label there is."""
    scores = guess.settings.get("scores", {})
    events = {event for event in EVENTS if event in guess.columns or f"join.{event}" in guess.settings}
    measurable = {"ctr": {"click"}, "cvr": {"click", "conversion"}, "ctcvr": {"conversion"}}
    unlabelled = [task for task in scores if not measurable[task] <= events]
    if not events or not unlabelled:
        return
    if len(unlabelled) == len(scores):
        (event,) = events
        task = "ctr" if event == "click" else "ctcvr"
        scores[task] = scores.pop(unlabelled.pop(0))
        guess.doubt("scores", f"the only label is taken for the {event}, so the task is {task}")
    for task in unlabelled:
        guess.doubt("scores", f"to measure {task} = {toml(scores.pop(task))}, name or join its label")


def fill_gaps(source: Found, lines: set[str]) -> None:
    """A role that no column has may be in the path; failing that, every row gets one value."""
    guess = source.guess
    if guess.kind == "past experiments":
        return
    _match_tasks_to_labels(guess)
    scores = guess.settings.get("scores", {}).values()
    per_model = bool(scores) and all(isinstance(given, dict) or "{model}" in given for given in scores)
    lacking = [role for role in ("model", "business_line")[per_model:] if role not in guess.columns]
    models = [name for name in guess.spare if guess.sample[name].matches(MODEL)] or guess.spare
    if lacking[:1] == ["model"] and len(models) == 1 and not guess.kind.endswith(" log"):
        guess.columns[lacking.pop(0)] = models[0]
        guess.doubt("columns", f"is {models[0]} the model?")
        guess.spare.remove(models[0])
    pieces = source.path.split("/")
    wildcard = next(
        (index for index, piece in enumerate(pieces) if piece.count("*") == 1 and "=" not in piece), None
    )
    if lacking and wildcard is not None:
        before, _, after = pieces[wildcard].partition("*")
        depth = wildcard - len(pieces)
        varying = {
            file.name.split("/")[depth].removeprefix(before).removesuffix(after) for file in source.files
        }
        if len(varying) > 1 and not any(re.match(r"\d|part|data_", name) for name in varying):
            role = lacking.pop(-1 if varying & lines else 0)
            pieces[wildcard] = f"{before}{{{role}}}{after}"
            source.path = "/".join(pieces)
            guess.doubt("path", f"are {listed(sorted(varying)[:5])} {role.replace('_', ' ')}s?")
    values: dict[str, Any] = {}
    for role in lacking:
        values[role] = next(iter(lines)) if role == "business_line" and len(lines) == 1 else "main"
        other = (
            f" If it is one of {listed(guess.spare)}, map that under `columns` instead."
            if guess.spare
            else ""
        )
        guess.doubt(
            "values", f"no column looks like the {role.replace('_', ' ')}, so all rows get this name.{other}"
        )
    if not guess.has_dates and "{date" not in source.path:
        values["time"] = min(
            date.fromtimestamp(source.files[-1].modified / 1e9),
            date.fromordinal(date.today().toordinal() - 2),
        )
        guess.doubt("values", "no column or path gives a date, so all rows get this one")
    if values:
        guess.settings["values"] = values

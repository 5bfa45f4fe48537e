"""What a source's own columns lack: labels from another file, and names or a date from its path."""

import re
from datetime import date
from typing import Any

from ..config.sources import FileOptions
from ..config.write import toml
from ..sources.parsing.columns import listed, plain
from .guess import Guess
from .survey import Found
from .vocabulary import EVENTS, MODEL


def join_labels(found: list[Found]) -> list[Found]:
    """Returns all but the files that became another's labels."""
    logs = [each for each in found if each.guess.kind in ("scored log", "raw log")]
    unlabelled = [log for log in logs if not log.guess.columns.keys() & set(EVENTS)]
    takers = {"label log": logs, "raw log": unlabelled}
    return [
        each
        for each in found
        if not [log for log in takers.get(each.guess.kind, ()) if _join(log.guess, each)]
    ]


def _join(guess: Guess, labels: Found) -> bool:
    theirs = labels.guess
    keys = {
        key: other
        for key in guess.keys
        for other in theirs.keys
        if guess.sample[key].words[-1] == theirs.sample[other].words[-1]
    }
    if not keys or guess.keys[0] not in keys:
        return False
    on = list(keys) if all(plain(key) == plain(other) for key, other in keys.items()) else keys
    join = {"path": labels.path, "on": on[0] if isinstance(on, list) and len(on) == 1 else on}
    join |= {"time": theirs.columns["time"]} if "time" in theirs.columns else {}
    join |= {key: value for key, value in theirs.settings.items() if key in FileOptions.model_fields}
    named_in_path = "click" if re.search("click|clk|点击", labels.path.lower()) else "conversion"
    events = [event for event in EVENTS if event in theirs.columns] or [named_in_path]
    events = [event for event in events if event not in guess.columns]
    for event in events:
        label = {"label": theirs.columns[event]} if event in theirs.columns else {}
        guess.settings[f"join.{event}"] = join | label | {"window_days": 1 if event == "click" else 7}
        meaning = f"does {label['label']} in this file mark a" if label else "is each row of this file a"
        guess.doubt(f"join.{event}", f"{meaning} {event}, and is that your attribution window?")
    return bool(events)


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

"""Join a log to the files that hold its labels or amounts."""

import re

from ..config.sources import FileOptions
from ..config.write import toml
from ..sources.parsing.columns import plain
from .amount_columns import KNOWN_AT_ONCE
from .guess import Guess
from .sampled_column import SampledColumn
from .survey import Found
from .vocabulary import EVENTS, singular

_MOST_REPEATED = 0.01  # of an id that names one impression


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
    if not (keys := _keys(guess, theirs)):
        return False
    on = list(keys) if all(plain(key) == plain(other) for key, other in keys.items()) else keys
    join = {"path": labels.path, "on": on[0] if isinstance(on, list) and len(on) == 1 else on}
    join |= {"time": theirs.columns["time"]} if "time" in theirs.columns else {}
    join |= {key: value for key, value in theirs.settings.items() if key in FileOptions.model_fields}
    is_prompt = bool(theirs.amounts) and set(theirs.amounts.values()) <= set(KNOWN_AT_ONCE)
    usual = "click" if is_prompt or re.search("click|clk|点击", labels.path.lower()) else "conversion"
    events = [event for event in EVENTS if event in theirs.columns] or [usual]
    # A log of plays is not to take the place of a log of clicks.
    events = [
        e for e in events if e not in guess.columns and not (is_prompt and f"join.{e}" in guess.settings)
    ]
    for event in events:
        label = {"label": theirs.columns[event]} if event in theirs.columns else {}
        guess.settings[f"join.{event}"] = join | label | {"window_days": 1 if event == "click" else 7}
        meaning = f"does {label['label']} in this file mark a" if label else "is each row of this file a"
        guess.doubts[f"join.{event}"] = [f"{meaning} {event}, and is that your attribution window?"]
    outcomes = {name: column for name, column in theirs.outcomes.items() if name not in guess.outcomes}
    for outcome, column in outcomes.items():
        guess.joined_outcomes[outcome] = column
        # One event's log gives its amounts by itself, unless the impressions have such a column too.
        if len(events) != 1 or is_prompt or plain(column) in map(plain, guess.sample):
            setting = f"join.{outcome if outcome.isascii() else toml(outcome)}"
            guess.settings[setting] = join | {"window_days": 1 if is_prompt else 7}
            guess.doubt(setting, f"is that the window within which {column} counts?")
    return bool(events or outcomes)


def _keys(guess: Guess, theirs: Guess) -> dict[str, str]:
    """The log's column -> the label log's. An impression's own id is better than its request's."""

    def shared(*roles: str) -> list[tuple[SampledColumn, SampledColumn]]:
        pairs = ((ours, other) for ours in guess.all_named(*roles) for other in theirs.all_named(*roles))
        return [pair for pair in pairs if _spellings(pair[0]) & _spellings(pair[1])]

    # A plain `id` numbers the rows of its own file, unless there is no other.
    ids = shared("key") if guess.all_named("key") else shared("row")
    items = shared("item")[:1]
    if unique := [pair for pair in ids if pair[0].text.duplicated().mean() <= _MOST_REPEATED]:
        pairs = unique[:1] + items
    elif ids:
        pairs = ids[:1] + (items or shared("position")[:1])
    else:
        pairs = [] if guess.all_named("key", "row") else items
    return {ours.name: other.name for ours, other in pairs}


def _spellings(column: SampledColumn) -> set[str]:
    return set(map(singular, column.words))

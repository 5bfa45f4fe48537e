"""A model's colour and dash, the same on every page whatever the filters."""

from collections import Counter
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

# Ten colours that stay apart under colour blindness (Petroff 2021, "Accessible Color Sequences").
PALETTE = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#94a4a2", "#832db6"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd"),
)
DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
NEUTRAL = "#8791a1"
ALERT = "#e0492a"


class Stroke(NamedTuple):
    colour: str = NEUTRAL
    dash: str = "solid"


def assign_strokes(spans: Iterable[tuple[str, date, date]]) -> dict[str, Stroke]:
    """For one line's (model, first day, last day).

    Models choose in order of arrival, so a new one never changes another's. Each takes a colour that no
    model still running has, if there is one; a colour that is used again gets another dash.
    """
    strokes: dict[str, Stroke] = {}
    ends: dict[str, date] = {}
    for first, model, last in sorted((first, model, last) for model, first, last in spans):
        running = Counter(strokes[other].colour for other, end in ends.items() if end >= first)
        used = Counter(stroke.colour for stroke in strokes.values())
        _, uses, index = min((running[colour], used[colour], i) for i, colour in enumerate(PALETTE))
        strokes[model] = Stroke(PALETTE[index], DASHES[uses % len(DASHES)])
        ends[model] = last
    return strokes


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"

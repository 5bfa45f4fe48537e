"""The causes that a diagnosis can name, and what to check for each."""

from typing import NamedTuple

from ...models.results import Row

_ADVICE = {
    "leak": (
        "Suspected leak",
        "List the features added or changed since then, and check that each is known before the impression.",
    ),
    "skew": (
        "Training/serving skew",
        "Score a few served requests again offline, and compare each feature with the one logged in serving.",
    ),
    "calibration": (
        "Calibration or score shift",
        "Check the calibration layer, the sampling correction, and features that fell back to defaults.",
    ),
    "gauc": (
        "AUC is up but GAUC is not",
        "The gain is in telling users apart, not in ordering one user's items. Look at new user features.",
    ),
    "slice": ("One slice explains it", "Look at releases, feature coverage and logging for that slice."),
    "traffic_mix": (
        "The traffic mix explains it",
        "Find out what changed the traffic, and compare by slice.",
    ),
    "nothing": (
        "Nothing stands out",
        "Check releases, candidate sources, business rules and logging around the first day.",
    ),
    "unlogged_factors": (
        "Hypothesis: factors that are not logged",
        "Ask whether prices, stock or competitors' offers changed on those days.",
    ),
    "constant_score": (
        "The score is a constant",
        "Check that the model loads, and is not serving a fallback.",
    ),
    "reversed": (
        "Scores or labels may be reversed",
        "Check the score's sign, and which label value is positive.",
    ),
    "absent": ("Rows are absent", "Check the job that writes this source, and whether a name in it changed."),
    "no_events": (
        "The events are absent",
        "Check the log of events, and the job that joins it to the traffic.",
    ),
    "source": (
        "The source needs attention",
        "`aucwatch show runs` has each attempt; `aucwatch check` tries it.",
    ),
}


class Finding(NamedTuple):
    strength: float  # how much the evidence, when present, says about the cause; it orders the findings
    cause: str
    evidence: str

    def as_row(self) -> Row:
        title, next_check = _ADVICE[self.cause]
        return {"cause": self.cause, "title": title, "evidence": self.evidence, "next_check": next_check}

"""A possible cause of an alert."""

from typing import NamedTuple

from ..common.phrase import Phrase


class Finding(NamedTuple):
    cause: str  # `text.diagnosis.advice` has the title and the next check of each
    evidence: Phrase
    strength: float = 1  # how much such evidence says about the cause; it only orders an alert's findings

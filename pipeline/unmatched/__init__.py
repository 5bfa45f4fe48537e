"""Warnings about names that match nothing, for `run` and `check`. None of this needs numpy or pandas."""

from collections.abc import Sequence
from datetime import date

from ...models.series import Series
from ..config import Config
from .entries import unmatched_entries
from .sides import unmatched_sides


def unmatched_names(config: Config, series: Sequence[Series], *, known_from: date = date.min) -> list[str]:
    """`series` may lack names that were last used before `known_from`."""
    warnings = [*unmatched_sides(config, series), *unmatched_entries(config, series, known_from)]
    return list(dict.fromkeys(warnings))

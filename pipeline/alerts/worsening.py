"""An open alert's days are set aside, so a further fall has to be looked for within them."""

from typing import NamedTuple

import numpy as np

from ..stats.arrays import WEEK
from ..stats.noise.trailing import Residuals
from ..stats.windows import median, trailing

FURTHER_FALL = np.log(0.9)


class Worsening(NamedTuple):
    day: int  # the second at the lower level
    size: float  # from the level before the alert


def worsenings(
    departures: Residuals, size: float, fired: int, ended: int | None, z: float
) -> list[Worsening]:
    """Each step down from the week before that also lies well below the depth last reported.

    A drift makes no step, and the end of a sales event no new depth.
    """
    days = fired + np.flatnonzero(np.isfinite(departures.size[fired:ended]))
    away = departures.size[days]
    if len(days) < 3:
        return []
    latest = np.arange(2, len(days))
    before, _ = median(trailing(away, latest - 1, 0, WEEK))
    level = np.maximum(away[latest], away[latest - 1])
    step = np.minimum(FURTHER_FALL, -z * np.sqrt(departures.independent[days[latest]]))
    found: list[Worsening] = []
    for index in np.flatnonzero(level - before <= step):
        if level[index] - (found[-1].size if found else size) <= step[index]:
            found.append(Worsening(int(days[latest[index]]), float(away[index + 1 : index + 3].mean())))
    return found

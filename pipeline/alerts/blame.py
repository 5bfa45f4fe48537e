"""When the gap between two models changes, which of them moved?"""

from math import log1p

from ..stats.noise.trailing import Window
from .monitor import Monitor, Pair
from .significance import STRONG_Z

# Costs are -2 ln(probability), the scale of z².
MOVE_COST = 8.0  # that some other model moved: about 2%
RATE_RISE_COST = 12.0  # about 0.25%, as faults lower a rate far more often than they raise it
NO_HISTORY_COST = 1.5  # about what a model that stayed costs on average, so that being new decides nothing
HISTORY_DEGREES = (
    4  # heavy tails: in a sales event every model is far from its history, which then says little
)


def who_moved(pair: Pair, window: Window, monitors: list[Monitor]) -> Pair:
    """The model that moved, then the one that stayed. With nothing to tell them apart, the newer moved.

    Of the two hypotheses "this model stayed", the likelier wins. Over the metrics whose gap changed,

        cost = (v + 1) ln(1 + t² / v) + sum over the other models of min(z², the cost of a move)

    The first term is -2 ln of Student's density for the model's t against its own history. In the second,
    each other model's z against this one is either noise or a move of its own, whichever costs less.
    """
    changed = [each for each in monitors if (gap := each.change(*pair, window)) and abs(gap.z) >= STRONG_Z]
    newer, older = pair
    newer_stayed, older_stayed = (sum(_cost(each, model, window) for each in changed) for model in pair)
    return (older, newer) if newer_stayed < older_stayed else pair


def _cost(monitor: Monitor, stayed: int, window: Window) -> float:
    cost = NO_HISTORY_COST
    if own := monitor.change(stayed, None, window):
        cost = (HISTORY_DEGREES + 1) * log1p((own.size / own.se) ** 2 / HISTORY_DEGREES)
    rise_cost = MOVE_COST if monitor.metric else RATE_RISE_COST
    for other in monitor.normal_models(window.last):
        if other != stayed and (gap := monitor.change(other, stayed, window)):
            cost += min(gap.z**2, rise_cost if gap.size > 0 else MOVE_COST)
    return cost

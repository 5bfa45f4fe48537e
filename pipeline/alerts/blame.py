"""When the gap between two models changes, which of them moved?"""

from math import log1p

from ..stats.noise.trailing import Window
from .series import CLEAR
from .signals import Pair, Signal

# Costs are twice a negative log-probability. Faults lower a rate far more often than they raise it.
MOVE_COST = 8.0
RATE_RISE_COST = 12.0
UNKNOWN_COST = 1.5


def mover(pair: Pair, window: Window, rates: list[Signal], aucs: list[Signal]) -> Pair:
    """The model that moved, then the one that stayed. With nothing to tell them apart, the newer moved.

    A model that stayed is in keeping with its own history, and few of the others have moved against it.
    """
    rise_costs = dict.fromkeys(rates, RATE_RISE_COST) | dict.fromkeys(aucs, MOVE_COST)
    gaps = {signal: signal.change(*pair, window) for signal in rise_costs}
    witnesses = [signal for signal, gap in gaps.items() if gap and abs(gap.z) >= CLEAR]

    def cost_of_staying(model: int) -> float:
        return sum(_cost(signal, model, window, rise_costs[signal]) for signal in witnesses)

    newer, older = pair
    return (older, newer) if cost_of_staying(newer) < cost_of_staying(older) else pair


def _cost(signal: Signal, still: int, window: Window, rise_cost: float) -> float:
    own = signal.change(still, None, window)
    # Heavy tails: during a sales event every model is far from its history, which then decides nothing.
    cost = UNKNOWN_COST if own is None else 5 * log1p((own.size / own.se) ** 2 / 4)
    for other in signal.normal_models(window.last):
        if other != still and (gap := signal.change(other, still, window)):
            cost += min(gap.z**2, rise_cost if gap.size > 0 else MOVE_COST)
    return cost

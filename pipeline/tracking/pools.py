"""Which experiments may be judged together: never across sources, bases or, for GAUC, sampling rates."""

from dataclasses import dataclass

import numpy as np

from .choice import choose
from .evidence import MIN_EXPERIMENTS
from .rows import Rows

MAX_EXPERIMENTS = 500  # the latest; more would add time, and next to no precision


@dataclass(frozen=True)
class Pool:
    source: str | None
    basis: str
    experiments: Rows  # oldest first


def pool_for(lifts: Rows, source: str | None, basis: str) -> Pool:
    """A source's experiments, and the imported ones of its basis.

    An imported one that states no basis is taken to have compared its models on the same test rows.
    """
    imported, bases = lifts["origin"] == "imported", lifts["basis"]
    unstated = lifts.codes("basis") < 0
    measured = ~imported & (lifts["source"] == source) & (bases == basis)
    alike = (bases == basis) | unstated & (basis != "served")
    return Pool(source, basis, lifts.take(measured | imported & alike).take(slice(-MAX_EXPERIMENTS, None)))


def best_pool(lifts: Rows, metric: str) -> Pool | None:
    lifts = usable(lifts, metric)
    keys = {
        (None if origin == "imported" else source, basis or "reported"): None
        for (origin, source, basis), _ in lifts.groups("origin", "source", "basis")
    }
    pools = [pool_for(lifts, *key) for key in sorted(keys, key=lambda key: key[0] is None)]
    if metric == "gauc":
        pools = [
            Pool(pool.source, pool.basis, experiments)
            for pool in pools
            for _, experiments in pool.experiments.groups("gauc_sampling_rate")
        ]
    return (
        pools[choose([(pool.basis, len(pool.experiments)) for pool in pools], "lift", MIN_EXPERIMENTS)]
        if pools
        else None
    )


def usable(lifts: Rows, metric: str) -> Rows:
    return lifts.take((lifts["usable"] == 1) & np.isfinite(lifts[f"{metric}_delta"]))

"""Models with offline figures and no traffic, and what each would be tested against."""

from collections.abc import Collection, Iterator, Sequence

from ..config.experiments import Experiment
from .experiments import line_baselines
from .line import Line

ABANDONED_DAYS = 28  # a model that has not been scored for this long is no longer a candidate


def find_candidates(
    line: Line, declared: Sequence[Experiment], tested: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Each candidate with its baseline. `tested` are the models known to have had traffic."""
    scored: dict[str, set[float]] = {}
    for source in line.sources.values():
        for model, rows in source.models.items():
            scored.setdefault(model, set()).update(rows["day"].tolist())
    if not scored:
        return
    latest = max(max(days) for days in scored.values())
    current = [model for model in sorted(scored) if latest - max(scored[model]) <= ABANDONED_DAYS]
    stated = {challenger: entry.baseline for entry in declared for challenger in entry.challengers}

    if line.traffic.impressions.any():
        baseline = line.traffic.models[line_baselines(line.traffic.impressions)[-1]]
    else:
        # Nothing tells which model serves: take a declared baseline, a tested model, or the oldest.
        ranks = [
            (model not in stated.values(), model not in tested, -len(scored[model])) for model in current
        ]
        baseline = current[ranks.index(min(ranks))]
    for model in current:
        if model != baseline and model not in tested and model not in stated.values():
            yield model, stated.get(model, baseline)

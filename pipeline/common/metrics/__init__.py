"""The one list of offline metrics. Each file here defines a `METRIC`, and all else follows from the list.

The files must load without numpy or pandas, as a run with nothing to do reads the list too.
"""

from importlib import import_module
from pkgutil import iter_modules

from ..metric import Metric

_found: list[Metric] = [import_module(f"{__name__}.{file.name}").METRIC for file in iter_modules(__path__)]

METRICS = {
    metric.name: metric for metric in sorted(_found, key=lambda metric: (metric.position, metric.name))
}
COMPARED_METRICS = {name: metric for name, metric in METRICS.items() if metric.is_compared}

"""`[outcomes]` and `[metrics]` that no source gives."""

from collections.abc import Collection, Iterator, Sequence

from ...models.series import Series
from ..config import Config
from ..sources.parsing.source_columns import amount_column


def defined_metrics(config: Config) -> set[str]:
    """Those that show whether a definition is in use. A log that is not served gives only OUTCOME_auc."""
    return {name for name, metric in config.all_metrics.items() if metric.outcome or name in config.metrics}


def unused_definitions(config: Config, series: Sequence[Series], metrics: Collection[str]) -> Iterator[str]:
    # A source that has given nothing yet may give them.
    if not series or {source.name for source in config.sources} - {each.source for each in series}:
        return
    given = {each.task for each in series}
    given |= {metric.outcome for name, metric in config.all_metrics.items() if name in metrics}
    for name in config.outcomes:
        if name not in given:
            yield (
                f"no source gives the outcome {name!r}; is there a column {amount_column(config, name)!r}?"
                f" If it has another name, set outcomes.{name}.column"
            )
    for name in config.metrics:
        if name not in metrics:
            yield (
                f"no source gives the metric {name!r}; it is read from an AUC table's column of that name,"
                f" or from the one in columns.{name}"
            )

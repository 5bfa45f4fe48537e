"""`[outcomes]` and `[metrics]` that no source gives."""

from collections.abc import Collection, Iterator, Sequence

from ...models.series import Series
from ..common.errors import InputError
from ..config import Config
from ..sources.parsing.source_columns import amount_column


def defined_metrics(config: Config) -> set[str]:
    """Those that show whether a definition is in use. A log that is not served gives only OUTCOME_auc."""
    return {name for name, metric in config.all_metrics.items() if metric.outcome or name in config.metrics}


def unused_definitions(config: Config, series: Sequence[Series], metrics: Collection[str]) -> Iterator[str]:
    # A source that has given nothing yet may give them.
    if not series or {source.name for source in config.sources} - {each.source for each in series}:
        return
    given = {
        *metrics,
        *(each.task for each in series),
        *(name for each in config.sources for name in each.join),
    }
    given |= {metric.outcome for name, metric in config.all_metrics.items() if name in metrics}
    if config.past_experiments and not given >= {*config.outcomes, *config.metrics}:
        given |= _in_past_experiments(config)
    for name in config.outcomes:
        if name not in given:
            yield (
                f"no source gives the outcome {name!r}; is there a column {amount_column(config, name)!r}?"
                f" If it has another name, set outcomes.{name}.column"
            )
    for name in config.metrics:
        if name not in given:
            yield (
                f"no source gives the metric {name!r}; it is read from an AUC table's column of that name,"
                f" or from the one in columns.{name}"
            )


def _in_past_experiments(config: Config) -> set[str]:
    from ..sources.reports.past_experiments import read_past_experiments  # it loads pandas

    try:
        past = read_past_experiments(config)
    except InputError:  # which is reported by itself; the files may give any of them
        return {*config.outcomes, *config.metrics}
    return {*past["outcome"], *(name for name in config.metrics if past[f"{name}_delta"].notna().any())}

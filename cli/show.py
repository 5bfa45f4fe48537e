"""`aucwatch show`."""

import sys
from enum import StrEnum, auto
from typing import Annotated

import typer

from ..pipeline.common.errors import ConfigError
from ..pipeline.common.metrics import COMPARED_METRICS, METRICS
from .common import DEFAULT_CONFIG, ConfigOption, DateOption, FromOption, ToOption, day_span, load, log


class What(StrEnum):
    offline = auto()
    online = auto()
    slices = auto()
    pairs = auto()
    lifts = auto()
    tracking = auto()
    forecasts = auto()
    alerts = auto()
    runs = auto()


class Format(StrEnum):
    table = auto()
    json = auto()
    csv = auto()


_METRIC_COLUMNS = " ".join(METRICS)
_DELTA_COLUMNS = " ".join(f"{name}_delta" for name in COMPARED_METRICS)
# A table shows what fits a terminal, so of the standard errors only AUC's. JSON and CSV have every field.
_TABLE_COLUMNS = {
    What.offline: f"day source business_line model task rows positives auc auc_se {_METRIC_COLUMNS} "
    "provisional partial reason",
    What.slices: f"day source business_line model task slice value rows positives "
    f"auc auc_se {_METRIC_COLUMNS}",
    What.pairs: f"day source business_line model other task rows auc_delta auc_delta_se {_DELTA_COLUMNS}",
    What.lifts: f"business_line task model baseline from to basis auc_delta auc_delta_se {_DELTA_COLUMNS} "
    "online_lift online_lift_se reason",
    What.tracking: "business_line task metric view model basis n r r_low r_high verdict",
    What.forecasts: "business_line task model baseline auc_delta lift lift_low lift_high "
    "chance_positive reason",
    What.alerts: "id kind severity business_line model task fired resolved state summary",
    What.runs: "source day status started finished rows match_rate error",
}
_COUNTS = ("rows", "positives", "excluded", "impressions", "days", "agreed")


def show(
    what: Annotated[What, typer.Argument(metavar="WHAT", help=f"One of: {', '.join(What)}.")],
    form: Annotated[Format, typer.Option("--format", help="JSON and CSV have every field.")] = Format.table,
    day: DateOption = None,
    first: FromOption = None,
    last: ToOption = None,
    line: Annotated[
        str | None, typer.Option("--line", "--business-line", help="Only this business line.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="Only this model.")] = None,
    task: Annotated[str | None, typer.Option(help="Only this task.")] = None,
    source: Annotated[str | None, typer.Option(help="Only this source.")] = None,
    slices: Annotated[bool, typer.Option("--slices", help="With offline: a row per slice value.")] = False,
    notes: Annotated[
        bool, typer.Option("--notes", help="With alerts: notes too, which are never sent.")
    ] = False,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Print stored metrics, verdicts, alerts or runs."""
    # Imported here, so that `--help` does not wait for pandas.
    from ..pipeline.queries import Selection, named_table
    from ..pipeline.stores import open_store
    from .printing import as_csv, as_json, as_table

    if slices and what not in (What.offline, What.slices):
        raise ConfigError("--slices goes with `show offline`")
    what = What.slices if slices else what
    selection = Selection(line, task, *day_span(day, first, last), model=model, source=source)
    settings = load(config)
    with open_store(settings) as store, store.read() as conn:
        rows = named_table(conn, settings, what, selection, with_notes=notes)

    if form is Format.table:
        if rows.empty:
            log.info("No %s %s.", what, "yet" if selection == Selection() else "match")
            return
        columns = dict.fromkeys(_TABLE_COLUMNS.get(what, "").split() or rows.columns)
        rows = rows[list(columns)].dropna(axis="columns", how="all")
    counts = {*_COUNTS, *(each.count_name for each in settings.all_tasks.values())}
    text = {Format.table: as_table, Format.json: as_json, Format.csv: as_csv}[form](rows, counts)
    sys.stdout.buffer.write(text.encode())  # UTF-8 whatever the locale, as cron's often is not
    sys.stdout.flush()

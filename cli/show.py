"""`aucwatch show`."""

import sys
from enum import StrEnum, auto
from typing import Annotated

import typer

from ..pipeline.common.errors import ConfigError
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


# A table shows what fits a terminal; JSON and CSV have every field.
_TABLE_COLUMNS = {
    What.offline: "day source business_line model task rows positives auc auc_se gauc ne calibration "
    "provisional partial reason",
    What.slices: "day source business_line model task slice value rows positives auc auc_se gauc calibration",
    What.pairs: "day source business_line model other task rows auc_delta auc_delta_se gauc_delta ne_delta",
    What.lifts: "business_line task model baseline from to basis auc_delta auc_delta_se online_lift "
    "online_lift_se reason",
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
    """Print stored figures, verdicts, alerts or runs."""
    from ..pipeline.queries import Selection, view
    from ..pipeline.stores import open_store
    from .printing import as_csv, as_json, as_table

    if slices and what not in (What.offline, What.slices):
        raise ConfigError("--slices goes with `show offline`")
    what = What.slices if slices else what
    selection = Selection(line, model, task, source, *day_span(day, first, last))
    settings = load(config)
    with open_store(settings) as store, store.read() as conn:
        rows = view(conn, settings, what, selection, notes=notes)

    if form is Format.table:
        if rows.empty:
            log.info("No %s %s.", what, "yet" if selection == Selection() else "match")
            return
        rows = rows[_TABLE_COLUMNS.get(what, "").split() or rows.columns].dropna(axis="columns", how="all")
    counts = {*_COUNTS, *(each.count_name for each in settings.all_tasks.values())}
    text = {Format.table: as_table, Format.json: as_json, Format.csv: as_csv}[form](rows, counts)
    sys.stdout.buffer.write(text.encode())  # UTF-8 whatever the locale, as cron's often is not
    sys.stdout.flush()

"""Try each source as a run would, on one day where days can be read apart, and store nothing."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from difflib import get_close_matches

from ...models.results import DayResults
from ..common.errors import AucwatchError, InputError, with_example
from ..common.progress import Progress
from ..compute import compute, read_input
from ..config import Config, OfflineSource, SourceConfig
from ..sources.formats.read_spec import ReadSpec
from ..sources.label_join.matches import match_rates
from ..sources.parsing.columns import plain
from ..sources.parsing.source_columns import log_specs
from ..sources.reading import QUERY_LOOKBACK_DAYS, Reading, readings_of
from ..sources.source import Source
from .preview import Preview, first_rows

_MOST_BYTES_READ = 4 << 30


@dataclass
class Trial:
    source: Source
    kind: str = ""
    days: set[date] = field(default_factory=set)
    preview: Preview | None = None
    results: list[DayResults] = field(default_factory=list)
    read_whole: bool = False  # no other day can hold a name that `results` lack
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def try_sources(config: Config, day: date | None, progress: Progress) -> list[Trial]:
    trials = [Trial(Source(config, source)) for source in config.sources]
    # Sources that are read whole go first, so that the others can be tried on a day that all share.
    pending = []
    for trial in trials:
        try:
            readings = _readings(trial, day)
            if readings[0].days is None:
                _read(trial, readings, day, progress)
            else:
                pending.append((trial, readings))
        except AucwatchError as error:
            trial.errors.append(with_example(error))
    today = config.today()

    def merit(reading: Reading) -> tuple[bool, bool, int, date]:
        held = min(reading.days or ())
        own_files = bool(reading.source.location.inputs(reading.day and [reading.day]))
        return (
            held < today,
            own_files and (reading.awaited_marker is None),
            sum(held in other.days for other in trials),
            held,
        )

    for trial, readings in pending:
        try:
            _read(trial, sorted(readings, key=merit, reverse=True)[:QUERY_LOOKBACK_DAYS], day, progress)
        except AucwatchError as error:
            trial.errors.append(with_example(error))
    return trials


def _readings(trial: Trial, day: date | None) -> list[Reading]:
    source, location = trial.source, trial.source.location
    readings = readings_of(source, day, day)
    if location.is_listed:
        if not location.files(None):
            raise InputError(f"no file matches {location.description}")
        files = location.files(None)
        trial.notes.append(
            f"{len(files):,} file{'s' * (len(files) > 1)}, {sum(f.size for f in files) / 1e6:,.1f} MB"
        )
        trial.days = {held for reading in readings for held in reading.days or ()}
    elif location.is_dated and not day and not source.source.start:
        trial.notes.append(f"a first run asks for the last {QUERY_LOOKBACK_DAYS} days; set `start` for more")
    if not readings:
        raise InputError(f"holds no rows of {day}" if day else "every day that it holds is before `start`")
    if source.day_offsets and source.day_offsets.possible != {0}:
        trial.notes.append(
            "rows lie outside their partition's date, or may, so neighbouring partitions are read too"
        )
    return readings


def _read(trial: Trial, readings: list[Reading], day: date | None, progress: Progress) -> None:
    source = trial.source
    trial.kind = _kind(source.source, source.is_log)
    if not source.location.is_listed and source.source.start and source.location.is_dated and not day:
        readings = [*readings, *readings_of(source, source.source.start, source.source.start)]
    for reading in readings:
        if preview := first_rows(reading):
            trial.preview = preview
            break
    else:
        asked = "" if readings[0].days is None else " on the days tried; name one with --date"
        raise InputError(f"has no rows{asked}")
    if reading.awaited_marker:
        trial.notes.append(f"a run will wait for the marker {source.source.marker}")
    files = source.location.files(reading.partitions)
    if reading.days is None and sum(file.size for file in files) > _MOST_BYTES_READ:
        trial.notes.append(
            "only the first rows were read; with {date} in the path, a run reads just new days"
        )
        return
    computed = compute(read_input(reading, lambda found: day in (None, found)), progress)
    trial.results = [results for results in computed if results.rows]
    trial.days |= {results.day for results in trial.results}
    only_day = source.location.is_listed and len(trial.days) == 1
    trial.read_whole = not day and (reading.days is None or only_day)
    trial.errors += [problem for results in trial.results for problem in results.problems]
    if trial.days and min(trial.days) >= source.config.today():
        trial.notes.append("a run takes only days before today, and there are none yet")
    _note_joins(trial)
    _note_misspelled_scores(trial, reading)


def _kind(source: SourceConfig, row_level: bool) -> str:
    if isinstance(source, OfflineSource):
        return "scored log" if row_level else "AUC table"
    return "raw log" if row_level else "report"


def _note_joins(trial: Trial) -> None:
    rates = match_rates({results.day: results.label_matches for results in trial.results})
    for event in trial.source.source.join:
        if not (days := [day for day in rates if event in rates[day]]):
            trial.notes.append(f"join.{event}: no event is dated on the days that were read")
            continue
        day = max(days)
        scope = "that day's impressions" if day - timedelta(1) not in rates else "an impression"
        advice = "; do both logs write the key alike?" if not rates[day][event] else ""
        trial.notes.append(
            f"join.{event}: {rates[day][event]:.1%} of the events of {day} match {scope}{advice}"
        )


def _note_misspelled_scores(trial: Trial, reading: Reading) -> None:
    """Models come and go, so a run accepts a file that lacks one's column."""
    source, location = trial.source.source, trial.source.location
    scores = source.scores.values() if isinstance(source, OfflineSource) else ()
    if wanted := [column for given in scores if isinstance(given, dict) for column in given.values()]:
        read_spec = ReadSpec(log_specs(trial.source.config, source, dated=location.is_dated), source)
        found = {plain(name): name for name in location.columns(reading.partitions, read_spec, most_files=1)}
        unused = [found[name] for name in found.keys() - map(plain, wanted)]
        for column in wanted:
            if plain(column) not in found and (nearest := get_close_matches(column, unused, n=1)):
                trial.notes.append(f"scores: no column {column!r}; did you mean {nearest[0]!r}?")

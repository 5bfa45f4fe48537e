"""Which of an input's columns plays which role."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal, TypeVar

from ...common.errors import InputError
from ...config import Config, OfflineSource, SourceConfig
from ...config.sources import REPORTED_METRICS

Kind = Literal["name", "number", "other"]  # readers decode a "name" as a dictionary
AnySource = TypeVar("AnySource", bound=SourceConfig)

_USUAL_TIMES = ("timestamp", "date", "day", "dt")
_MOST_LISTED = 40
_NOT_LISTED = (
    " The input's own names may be data, so only `check` lists them. If a text file has no header row,"
    " name its columns with `header`."
)


@lru_cache(maxsize=1 << 12)
def plain(name: str) -> str:
    """A column's name, less the differences of case, width and spacing that saving a file brings."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip("\ufeff \t\r\n").casefold())


def unqualified(name: str) -> str:
    """Less the table's name that Hive puts before a column's, as in `t.click`."""
    table, _, column = name.partition(".")
    return column if column and table.isidentifier() and "." not in column else name


@dataclass(frozen=True)
class ColumnSpec:
    role: str
    names: tuple[str, ...]  # the first that the input has is used
    kind: Kind = "other"
    fix: str | None = None  # what to say if it has none; None when the role is optional


@dataclass(frozen=True)
class ColumnSpecs:
    """What to take from an input."""

    specs: tuple[ColumnSpec, ...]
    supplied: tuple[str, ...] = ()  # columns that the path or `values` add
    one_of: tuple[
        tuple[tuple[str, ...], str], ...
    ] = ()  # optional roles of which one must exist, and the fix
    strict: "ColumnSpecs | None" = None  # what lenient needs were made from

    @property
    def spellings(self) -> frozenset[str]:
        return frozenset(plain(name) for spec in self.specs for name in spec.names)

    def lenient(self) -> "ColumnSpecs":
        return ColumnSpecs(
            tuple(replace(spec, fix=None) for spec in self.specs), self.supplied, strict=self.strict or self
        )

    def supplying(self, names: Iterable[str]) -> "ColumnSpecs":
        return replace(self, supplied=tuple(dict.fromkeys((*self.supplied, *names))))

    def find(
        self, found: Sequence[str], origin: str, nameable: Sequence[str] | None = None
    ) -> dict[str, str]:
        """Role -> column. `nameable` is for names that may be data: an error lists only those."""
        try:
            return _find(self, tuple(found))
        except _AbsentError as absent:
            raise absent.explained(origin, found, found if nameable is None else nameable) from None
        except InputError as error:
            raise InputError(f"{origin}: {error}") from None

    def pick(
        self, found: Sequence[str], origin: str, nameable: Sequence[str] | None = None
    ) -> dict[str, Kind]:
        """The columns to read. `items.click` may lie within `items`, which only reading that will show."""
        within = {
            name: outer
            for spec in self.specs
            for name in spec.names
            for outer in (found if "." in name and plain(name) not in map(plain, found) else ())
            if outer and plain(name).startswith(f"{plain(outer)}.")
        }
        roles = self.find([*found, *within], origin, found if nameable is None else nameable)
        kinds = dict[str, Kind]()
        for spec in self.specs:
            if (column := roles.get(spec.role)) in within:
                kinds[within[column]] = "other"
            elif column is not None and column in found:
                kinds[column] = spec.kind if kinds.get(column, spec.kind) == spec.kind else "other"
        return kinds


class _AbsentError(Exception):
    def __init__(self, name: str | None, fix: str) -> None:
        """`name` is None if any of several columns would do."""
        self.name, self.fix = name, fix

    def explained(self, origin: str, found: Sequence[str], nameable: Sequence[str]) -> InputError:
        example = listed(found) if set(found) - set(nameable) else None
        headerless = "" if nameable or not found else _NOT_LISTED
        if self.name is None:
            columns = f"; the columns are {listed(nameable)}" if nameable else "."
            return InputError(f"{origin}: {self.fix}{columns}{headerless}", example)
        nearest = get_close_matches(self.name, nameable, n=1, cutoff=0.75)
        hint = f" (is it {nearest[0]!r}?)" if nearest else ""
        among = f" among {listed(nameable)}" if nameable else ""
        return InputError(f"{origin}: no column {self.name!r}{hint}{among}. {self.fix}{headerless}", example)


@lru_cache(maxsize=256)
def _find(specs: ColumnSpecs, found: tuple[str, ...]) -> dict[str, str]:
    return _roles(specs, found, qualified=_is_qualified(specs.strict or specs, found, specs.supplied))


def _is_qualified(specs: ColumnSpecs, found: tuple[str, ...], supplied: tuple[str, ...]) -> bool:
    """Whether `t.click` serves for `click`.

    A nested field is written the same way, and `item.weight` is no row's weight. So it serves only in an
    input that lacks a required column otherwise, and in which several needed names are written so.
    """
    if (
        sum(
            name != unqualified(name) and not specs.spellings.isdisjoint((name, unqualified(name)))
            for name in map(plain, found)
        )
        < 2
    ):
        return False
    try:
        _roles(specs.supplying(supplied), found, qualified=False)
    except _AbsentError:
        return True
    return False


def _roles(specs: ColumnSpecs, found: tuple[str, ...], *, qualified: bool) -> dict[str, str]:
    roles = {}
    for spec in specs.specs:
        for name in spec.names:
            matches = [column for column in found if column == name]
            matches = matches or [column for column in found if plain(column) == plain(name)]
            if qualified and not matches:
                matches = [column for column in found if unqualified(plain(column)) == plain(name)]
            matches = matches or [column for column in specs.supplied if plain(column) == plain(name)][:1]
            if len(matches) > 1:
                fix = "keep one" if len(set(map(plain, matches))) == 1 else "name one in full"
                raise InputError(f"{len(matches)} columns are called {name!r}; {fix}")
            if matches:
                roles[spec.role] = matches[0]
                break
        else:
            if spec.fix:
                raise _AbsentError(spec.names[0], spec.fix)
    for choices, fix in specs.one_of:
        if not roles.keys() & set(choices):
            raise _AbsentError(None, fix)
    return roles


def listed(names: Sequence[str]) -> str:
    shown = [name[:60] if name.isprintable() else ascii(name[:60]) for name in names if name]
    more = f" and {len(shown) - _MOST_LISTED} more" if len(shown) > _MOST_LISTED else ""
    return ", ".join(shown[:_MOST_LISTED]) + more or "(none)"


def events_of(config: Config, tasks: Iterable[str] | None = None) -> list[str]:
    chosen = [config.all_tasks[name] for name in (config.all_tasks if tasks is None else tasks)]
    return list(dict.fromkeys(event for task in chosen for event in (task.event, task.over) if event))


def _role(
    source: SourceConfig, role: str, kind: Kind, *, required: bool = False, key: str = ""
) -> ColumnSpec:
    mapped = source.columns.get(role)
    if isinstance(mapped, str):
        names = (mapped, role) if role in source.values else (mapped,)
        return ColumnSpec(key or role, names, kind, f"Correct columns.{role}.")
    fix = f'Name it with columns = {{ {role} = "..." }}'
    if role in ("business_line", "model"):
        fix += f', or give every row the same with values = {{ {role} = "..." }}'
    return ColumnSpec(key or role, (role,), kind, f"{fix}." if required else None)


def _time(source: SourceConfig, dated: bool) -> ColumnSpec:
    if "time" in source.columns:
        return _role(source, "time", "other")
    if dated:
        return ColumnSpec("time", ("time", "timestamp"))
    fix = 'Name it with columns = { time = "..." }, or put {date} in the path or :date in the query.'
    return ColumnSpec("time", ("time", *_USUAL_TIMES), "other", fix)


def _filters(source: SourceConfig) -> list[ColumnSpec]:
    def names(column: str) -> tuple[str, ...]:
        return (column, mapped) if isinstance(mapped := source.columns.get(column), str) else (column,)

    def kind(column: str) -> Kind:
        return "name" if column in ("business_line", "model") else "other"

    return [
        ColumnSpec(f"exclude:{name}", names(name), kind(name), "Correct `exclude`.")
        for name in source.exclude
    ]


def log_specs(config: Config, source: SourceConfig, *, dated: bool) -> ColumnSpecs:
    offline = source if isinstance(source, OfflineSource) else None
    scores = offline.scores if offline else {}
    counted = offline is None or offline.served
    specs = [
        _time(source, dated),
        _role(source, "business_line", "name", required=True),
        _role(source, "user", "other"),
        _role(source, "weight", "number"),
        *_filters(source),
    ]
    per_task = models if isinstance(models := source.columns.get("model"), dict) else {}
    specs += [
        ColumnSpec(f"model:{task}", (name,), "name", "Correct columns.model.")
        for task, name in per_task.items()
    ]
    unmapped = {task for task, given in scores.items() if isinstance(given, str) and "{model}" not in given}
    if (unmapped := unmapped - per_task.keys()) or counted:
        specs.append(_role(source, "model", "name", required=bool(unmapped) or not per_task))

    required = events_of(config, [*scores, *source.negative_sampling])
    events = events_of(config) if counted else required
    for event in events:
        wanted = (event in required or event in source.blank_means_no) and event not in source.join
        specs.append(_role(source, event, "name", required=wanted, key=f"label:{event}"))
    for event, join in source.join.items():
        specs += [
            ColumnSpec(f"key:{name}", (name,), "other", f"Correct join.{event}.on.") for name in join.keys
        ]

    one_of = []
    if offline is None and not source.join:
        one_of.append((tuple(f"label:{event}" for event in events), _ONLINE_FIX))
    for task, given in scores.items():
        if isinstance(given, dict):  # models come and go, so a file may lack some
            specs += [ColumnSpec(f"score:{name}", (name,), "number") for name in given.values()]
            roles = tuple(f"score:{name}" for name in given.values())
            one_of.append((roles, f"no column of scores.{task} ({listed([*given.values()])}) exists"))
        else:
            specs.append(ColumnSpec(f"score:{given}", (given,), "number", f"Correct scores.{task}."))
    for name in offline.slices if offline else ():
        specs.append(ColumnSpec(f"slice:{name}", (name,), "name", "Correct `slices`."))
    return ColumnSpecs(tuple(specs), tuple(source.values), tuple(one_of))


_ONLINE_FIX = (
    "no online figure was found. Under `columns`, name `impressions` and `clicks` or the rate `ctr` for a"
    " report, or `click` for a log with a row per impression"
)


def report_specs(config: Config, source: SourceConfig, *, dated: bool) -> ColumnSpecs:
    time = _time(source, dated)
    if dated and "time" not in source.columns:
        # A path may give the day of the export; the days that it covers must not be pooled under that.
        time = replace(time, names=(*time.names, "date", "day", "日期"))
    specs = [
        time,
        _role(source, "business_line", "name", required=True),
        _role(source, "model", "name", required=True),
        *_filters(source),
    ]
    if isinstance(source, OfflineSource):
        specs += [
            _role(source, "task", "name"),
            *(_role(source, name, "number") for name in REPORTED_METRICS),
        ]
        fix = 'no AUC was found. Name it with columns = { auc = "..." } or, for scored rows, give `scores`'
        return ColumnSpecs(tuple(specs), tuple(source.values), ((("auc", "gauc"), fix),))
    figures = (*(f"{event}s" for event in events_of(config)), *config.all_tasks)
    specs += [_role(source, name, "number") for name in ("impressions", *figures)]
    return ColumnSpecs(tuple(specs), tuple(source.values), ((figures, _ONLINE_FIX),))


def label_specs(event: str, source: SourceConfig) -> ColumnSpecs:
    join, setting = source.join[event], f"join.{event}"
    specs = [
        ColumnSpec(f"key:{name}", (name,), "other", f"Correct {setting}.on.") for name in join.keys.values()
    ]
    specs += [
        ColumnSpec(f"exclude:{name}", (name,), "other", f"Correct {setting}.exclude.")
        for name in join.exclude
    ]
    if join.time:
        specs.append(ColumnSpec("time", (join.time,), "other", f"Correct {setting}.time."))
    else:
        specs.append(ColumnSpec("time", ("time", *_role(source, "time", "other").names)))
    if join.label:
        specs.append(ColumnSpec("label", (join.label,), "name", f"Correct {setting}.label."))
    elif join.label is None:
        past = "converted" if event == "conversion" else f"{event.removesuffix('e')}ed"
        specs.append(ColumnSpec("label", (event, f"is_{event}", f"is_{past}", f"has_{event}"), "name"))
        # These may as well mean something else, so label_column.py judges them by the data.
        usual = (past, f"{event}_label", "label", "target", "y", "y_true", "truth", "ground_truth", "actual")
        specs += [ColumnSpec(f"usual_label:{name}", (name,), "name") for name in usual]
    return ColumnSpecs(tuple(specs))


def is_log(config: Config, source: SourceConfig, found: Iterable[str] | None) -> bool | None:
    """Whether the source has a row per impression. None when only its columns, `found`, can tell."""
    if isinstance(source, OfflineSource):
        return bool(source.scores)
    events = events_of(config)
    counts = {"impressions", *(f"{event}s" for event in events)}
    if source.join or source.columns.keys() & set(events):
        return True
    if source.columns.keys() & (counts | config.all_tasks.keys()):
        return False
    if found is None:
        return None
    names = {plain(name) for name in found}
    if all("." in name for name in names):
        names = set(map(unqualified, names))
    return bool(names & set(events)) and "impressions" not in names


def has_model_columns(source: SourceConfig) -> bool:
    scores = source.scores.values() if isinstance(source, OfflineSource) else ()
    return any(isinstance(given, dict) or "{model}" in given for given in scores)


def with_models_of(source: AnySource, found: Iterable[str]) -> AnySource:
    """The source with a score column per model for just the models in `found`, patterns spelled out."""
    if not isinstance(source, OfflineSource):
        return source
    found = list(dict.fromkeys(found))
    known, scores = {plain(name) for name in found}, dict(source.scores)
    known |= set(map(unqualified, known))
    for task, given in source.scores.items():
        if isinstance(given, dict):
            scores[task] = {model: name for model, name in given.items() if plain(name) in known} or given
        elif "{model}" in given:
            pattern = re.compile(re.escape(given).replace(r"\{model\}", "(.+)"), re.IGNORECASE)
            matches = filter(None, (pattern.fullmatch(name.strip()) for name in found))
            scores[task] = {match[1]: match[0] for match in matches} or given
    return source.model_copy(update={"scores": scores})

"""Which of an input's columns plays which role."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal, TypeVar

from ..config import Config, OfflineSource, SourceConfig
from ..config.sources import REPORTED_METRICS
from ..errors import InputError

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
class Need:
    role: str
    names: tuple[str, ...]  # the first that the input has is used
    kind: Kind = "other"
    fix: str | None = None  # what to say if it has none; None when the role is optional


@dataclass(frozen=True)
class Needs:
    """What to take from an input."""

    needs: tuple[Need, ...]
    supplied: tuple[str, ...] = ()  # columns that the path or `values` add
    one_of: tuple[
        tuple[tuple[str, ...], str], ...
    ] = ()  # optional roles of which one must exist, and the fix
    strict: "Needs | None" = None  # what lenient needs were made from

    @property
    def spellings(self) -> frozenset[str]:
        return frozenset(plain(name) for need in self.needs for name in need.names)

    def lenient(self) -> "Needs":
        return Needs(
            tuple(replace(need, fix=None) for need in self.needs), self.supplied, strict=self.strict or self
        )

    def supplying(self, names: Iterable[str]) -> "Needs":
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
            for need in self.needs
            for name in need.names
            for outer in (found if "." in name and plain(name) not in map(plain, found) else ())
            if outer and plain(name).startswith(f"{plain(outer)}.")
        }
        roles = self.find([*found, *within], origin, found if nameable is None else nameable)
        kinds = dict[str, Kind]()
        for need in self.needs:
            if (column := roles.get(need.role)) in within:
                kinds[within[column]] = "other"
            elif column is not None and column in found:
                kinds[column] = need.kind if kinds.get(column, need.kind) == need.kind else "other"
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
def _find(needs: Needs, found: tuple[str, ...]) -> dict[str, str]:
    return _roles(needs, found, qualified=_is_qualified(needs.strict or needs, found, needs.supplied))


def _is_qualified(needs: Needs, found: tuple[str, ...], supplied: tuple[str, ...]) -> bool:
    """Whether `t.click` serves for `click`.

    A nested field is written the same way, and `item.weight` is no row's weight. So it serves only in an
    input that lacks a required column otherwise, and in which several needed names are written so.
    """
    if (
        sum(
            name != unqualified(name) and not needs.spellings.isdisjoint((name, unqualified(name)))
            for name in map(plain, found)
        )
        < 2
    ):
        return False
    try:
        _roles(needs.supplying(supplied), found, qualified=False)
    except _AbsentError:
        return True
    return False


def _roles(needs: Needs, found: tuple[str, ...], *, qualified: bool) -> dict[str, str]:
    roles = {}
    for need in needs.needs:
        for name in need.names:
            matches = [column for column in found if column == name]
            matches = matches or [column for column in found if plain(column) == plain(name)]
            if qualified and not matches:
                matches = [column for column in found if unqualified(plain(column)) == plain(name)]
            matches = matches or [column for column in needs.supplied if plain(column) == plain(name)][:1]
            if len(matches) > 1:
                fix = "keep one" if len(set(map(plain, matches))) == 1 else "name one in full"
                raise InputError(f"{len(matches)} columns are called {name!r}; {fix}")
            if matches:
                roles[need.role] = matches[0]
                break
        else:
            if need.fix:
                raise _AbsentError(need.names[0], need.fix)
    for choices, fix in needs.one_of:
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


def _role(source: SourceConfig, role: str, kind: Kind, *, required: bool = False, key: str = "") -> Need:
    mapped = source.columns.get(role)
    if isinstance(mapped, str):
        names = (mapped, role) if role in source.values else (mapped,)
        return Need(key or role, names, kind, f"Correct columns.{role}.")
    fix = f'Name it with columns = {{ {role} = "..." }}'
    if role in ("business_line", "model"):
        fix += f', or give every row the same with values = {{ {role} = "..." }}'
    return Need(key or role, (role,), kind, f"{fix}." if required else None)


def _time(source: SourceConfig, dated: bool) -> Need:
    if "time" in source.columns:
        return _role(source, "time", "other")
    if dated:
        return Need("time", ("time", "timestamp"))
    fix = 'Name it with columns = { time = "..." }, or put {date} in the path or :date in the query.'
    return Need("time", ("time", *_USUAL_TIMES), "other", fix)


def _filters(source: SourceConfig) -> list[Need]:
    def names(column: str) -> tuple[str, ...]:
        return (column, mapped) if isinstance(mapped := source.columns.get(column), str) else (column,)

    def kind(column: str) -> Kind:
        return "name" if column in ("business_line", "model") else "other"

    return [Need(f"exclude:{name}", names(name), kind(name), "Correct `exclude`.") for name in source.exclude]


def log_needs(config: Config, source: SourceConfig, *, dated: bool) -> Needs:
    offline = source if isinstance(source, OfflineSource) else None
    scores = offline.scores if offline else {}
    counted = offline is None or offline.served
    needs = [
        _time(source, dated),
        _role(source, "business_line", "name", required=True),
        _role(source, "user", "other"),
        _role(source, "weight", "number"),
        *_filters(source),
    ]
    per_task = models if isinstance(models := source.columns.get("model"), dict) else {}
    needs += [
        Need(f"model:{task}", (name,), "name", "Correct columns.model.") for task, name in per_task.items()
    ]
    unmapped = {task for task, given in scores.items() if isinstance(given, str) and "{model}" not in given}
    if (unmapped := unmapped - per_task.keys()) or counted:
        needs.append(_role(source, "model", "name", required=bool(unmapped) or not per_task))

    required = events_of(config, [*scores, *source.negative_sampling])
    events = events_of(config) if counted else required
    for event in events:
        wanted = (event in required or event in source.blank_means_no) and event not in source.join
        needs.append(_role(source, event, "name", required=wanted, key=f"label:{event}"))
    for event, join in source.join.items():
        needs += [Need(f"key:{name}", (name,), "other", f"Correct join.{event}.on.") for name in join.keys]

    one_of = []
    if offline is None and not source.join:
        one_of.append((tuple(f"label:{event}" for event in events), _ONLINE_FIX))
    for task, given in scores.items():
        if isinstance(given, dict):  # models come and go, so a file may lack some
            needs += [Need(f"score:{name}", (name,), "number") for name in given.values()]
            roles = tuple(f"score:{name}" for name in given.values())
            one_of.append((roles, f"no column of scores.{task} ({listed([*given.values()])}) exists"))
        else:
            needs.append(Need(f"score:{given}", (given,), "number", f"Correct scores.{task}."))
    for name in offline.slices if offline else ():
        needs.append(Need(f"slice:{name}", (name,), "name", "Correct `slices`."))
    return Needs(tuple(needs), tuple(source.values), tuple(one_of))


_ONLINE_FIX = (
    "no online figure was found. Under `columns`, name `impressions` and `clicks` or the rate `ctr` for a"
    " report, or `click` for a log with a row per impression"
)


def report_needs(config: Config, source: SourceConfig, *, dated: bool) -> Needs:
    time = _time(source, dated)
    if dated and "time" not in source.columns:
        # A path may give the day of the export; the days that it covers must not be pooled under that.
        time = replace(time, names=(*time.names, "date", "day", "日期"))
    needs = [
        time,
        _role(source, "business_line", "name", required=True),
        _role(source, "model", "name", required=True),
        *_filters(source),
    ]
    if isinstance(source, OfflineSource):
        needs += [
            _role(source, "task", "name"),
            *(_role(source, name, "number") for name in REPORTED_METRICS),
        ]
        fix = 'no AUC was found. Name it with columns = { auc = "..." } or, for scored rows, give `scores`'
        return Needs(tuple(needs), tuple(source.values), ((("auc", "gauc"), fix),))
    figures = (*(f"{event}s" for event in events_of(config)), *config.all_tasks)
    needs += [_role(source, name, "number") for name in ("impressions", *figures)]
    return Needs(tuple(needs), tuple(source.values), ((figures, _ONLINE_FIX),))


def label_needs(event: str, source: SourceConfig) -> Needs:
    join, setting = source.join[event], f"join.{event}"
    needs = [Need(f"key:{name}", (name,), "other", f"Correct {setting}.on.") for name in join.keys.values()]
    needs += [
        Need(f"exclude:{name}", (name,), "other", f"Correct {setting}.exclude.") for name in join.exclude
    ]
    if join.time:
        needs.append(Need("time", (join.time,), "other", f"Correct {setting}.time."))
    else:
        needs.append(Need("time", ("time", *_role(source, "time", "other").names)))
    if join.label:
        needs.append(Need("label", (join.label,), "name", f"Correct {setting}.label."))
    elif join.label is None:
        past = "converted" if event == "conversion" else f"{event.removesuffix('e')}ed"
        needs.append(Need("label", (event, f"is_{event}", f"is_{past}", f"has_{event}"), "name"))
        # These may as well mean something else, so label_column.py judges them by the data.
        usual = (past, f"{event}_label", "label", "target", "y", "y_true", "truth", "ground_truth", "actual")
        needs += [Need(f"usual_label:{name}", (name,), "name") for name in usual]
    return Needs(tuple(needs))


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

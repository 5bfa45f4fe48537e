"""Write a short, commented config for the sources that a survey found."""

import re
import textwrap
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from tzlocal import get_localzone_name

from ...config import Config
from ...config.write import toml
from ...errors import AucwatchError, ConfigError
from ..columns import listed, plain
from ..source import open_source
from .preview import first_rows
from .survey import Found, survey

SECTIONS = {
    "scored log": "offline",
    "AUC table": "offline",
    "report": "online",
    "raw log": "online",
    "past experiments": "past_experiments",
}
_WIDTH = 100


@dataclass(frozen=True)
class Draft:
    text: str
    sources: list[tuple[str, str]]  # path and kind
    passed_over: list[str]


def draft_config(paths: Sequence[str], folder: Path, timezone: str | None = None) -> Draft:
    found, passed_over = survey(paths, folder)
    sources = [source for source in found if source.guess.kind in SECTIONS]
    for labels in (source for source in found if source.guess.kind == "label log"):
        if not any([_join(source, labels) for source in sources]):  # noqa: C419
            passed_over.append(
                f"{labels.path}: no label, count, rate or AUC among {listed(labels.guess.found)}"
            )
    if not sources:
        raise ConfigError("found no log, report or AUC table. " + "; ".join(passed_over[:3]))
    lines = {line for source in sources for line in source.guess.lines}
    head = ["# `aucwatch check` shows how this config reads your files.", "", *_timezone(timezone, sources)]
    blocks = [head]
    for source in sources:
        _fill_gaps(source, lines)
        name = _name(source, sources)
        _try(source, "\n".join([*head, *_block(source, name)]), folder)
        blocks.append(_block(source, name))
    if passed_over:
        blocks.append([line for reason in passed_over for line in _comment(f"Not used: {reason}")])
    text = "\n\n".join("\n".join(block) for block in blocks) + "\n"
    return Draft(text, [(source.path, source.guess.kind) for source in sources], passed_over)


def _timezone(given: str | None, sources: list[Found]) -> list[str]:
    zones = [
        zone
        for source in sources
        if (zone := source.guess.zone) and "/" in zone and not zone.startswith("Etc/")
    ]
    try:
        zone = given or next(iter(zones), None) or (get_localzone_name() or "UTC").removeprefix("Etc/")
    except (KeyError, ValueError):
        zone = "UTC"
    meaning = "where your day starts, and the zone of times that name none"
    origin = "This one is from your files" if zones else "This one is this machine's"
    return [
        *_comment(f"The time zone {meaning}." if given else f"CHECK: {meaning}. {origin}."),
        f"timezone = {toml(zone)}",
    ]


def _join(source: Found, labels: Found) -> bool:
    guess, theirs = source.guess, labels.guess
    event = "click" if re.search("click|clk|点击", labels.path.lower()) else "conversion"
    keys = [key for key in guess.keys if plain(key) in map(plain, theirs.keys)]
    if not guess.kind.endswith(" log") or event in guess.columns or guess.keys[:1] != keys[:1] or not keys:
        return False
    join = {"path": labels.path, "on": keys if len(keys) > 1 else keys[0]}
    join |= {"time": theirs.columns["time"]} if "time" in theirs.columns else {}
    guess.settings[f"join.{event}"] = join | {"window_days": 1 if event == "click" else 7}
    guess.doubt(f"join.{event}", f"is each row of this file a {event}, and is that your attribution window?")
    return True


def _fill_gaps(source: Found, lines: set[str]) -> None:
    """A role that no column has may be in the path; failing that, every row gets one value."""
    guess = source.guess
    if guess.kind == "past experiments":
        return
    tasks = guess.settings.get("scores", {})
    if "ctr" in tasks and "conversion" not in guess.columns and "join.conversion" not in guess.settings:
        for task in [task for task in tasks if task != "ctr"]:
            guess.doubt("scores", f"to measure {task} = {toml(tasks.pop(task))}, name or join its label")
    scores = tasks.values()
    per_model = bool(scores) and all(isinstance(given, dict) or "{model}" in given for given in scores)
    lacking = [role for role in ("model", "business_line")[per_model:] if role not in guess.columns]
    if lacking[:1] == ["model"] and len(guess.spare) == 1 and not guess.kind.endswith(" log"):
        guess.columns[lacking.pop(0)] = guess.spare[0]
        guess.doubt("columns", f"is {guess.spare.pop()} the model?")
    pieces = source.path.split("/")
    wildcard = next(
        (index for index, piece in enumerate(pieces) if piece.count("*") == 1 and "=" not in piece), None
    )
    if lacking and wildcard is not None:
        before, _, after = pieces[wildcard].partition("*")
        depth = wildcard - len(pieces)
        varying = {
            file.name.split("/")[depth].removeprefix(before).removesuffix(after) for file in source.files
        }
        if len(varying) > 1 and not any(re.match(r"\d|part|data_", name) for name in varying):
            role = lacking.pop(-1 if varying & lines else 0)
            pieces[wildcard] = f"{before}{{{role}}}{after}"
            source.path = "/".join(pieces)
            guess.doubt("path", f"are {listed(sorted(varying)[:5])} {role.replace('_', ' ')}s?")
    values: dict[str, Any] = {}
    for role in lacking:
        values[role] = next(iter(lines)) if role == "business_line" and len(lines) == 1 else "main"
        other = (
            f" If it is one of {listed(guess.spare)}, map that under `columns` instead."
            if guess.spare
            else ""
        )
        guess.doubt(
            "values", f"no column looks like the {role.replace('_', ' ')}, so all rows get this name.{other}"
        )
    if "time" not in guess.columns and "{date" not in source.path:
        values["time"] = min(
            date.fromtimestamp(source.files[-1].modified / 1e9),
            date.fromordinal(date.today().toordinal() - 2),
        )
        guess.doubt("values", "no column or path gives a date, so all rows get this one")
    if values:
        guess.settings["values"] = values


def _name(source: Found, sources: list[Found]) -> str | None:
    """From the last fixed word of its path."""

    def wish(found: Found) -> str:
        fixed = re.sub(r"\{[^}]*\}|[^/]*=[^/]*|(?:\.\w+)+$", "", found.path)
        return ([*re.findall(r"[^\W\d_]\w*[^\W_]", fixed)] or [SECTIONS[found.guess.kind]])[-1][:50].lower()

    if source.guess.kind == "past experiments":
        return None
    earlier = [wish(other) for other in sources[: sources.index(source)]].count(wish(source))
    return f"{wish(source)}_{earlier + 1}" if earlier else wish(source)


def _try(source: Found, text: str, folder: Path) -> None:
    """What would stop a run, such as an ambiguous date, is said in the config."""
    config = Config.model_validate(tomllib.loads(text) | {"folder": folder})
    try:
        for section in config.sources:
            for reading in open_source(config, section).readings()[-1:]:
                first_rows(reading)
    except AucwatchError as error:
        source.guess.doubt("path", str(error))


def _block(source: Found, name: str | None) -> list[str]:
    guess = source.guess
    columns = {role: column for role, column in guess.columns.items() if plain(column) != role}
    settings = {"name": name, "path": source.path, "columns": columns} | guess.settings
    lines = [f"# {guess.kind[0].upper()}{guess.kind[1:]}", f"[[{SECTIONS[guess.kind]}]]"]
    for key, value in settings.items():
        lines += [line for doubt in guess.doubts.get(key, ()) for line in _comment(f"CHECK: {doubt}")]
        lines += [f"{key} = {toml(value)}"] if value else []
    if guess.kind == "scored log" and "user" not in guess.columns:
        lines.append('# No user id was found. Add user = "..." to `columns` for GAUC and for errors by user.')
    if guess.kind == "scored log" and ("model" in guess.columns or "{model}" in source.path):
        lines.append(
            "# served = true  # if these rows are all the live traffic: they then give online rates too"
        )
    if guess.slices:
        lines.append(f"# slices = {toml(guess.slices)}")
    return lines


def _comment(text: str) -> list[str]:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.wrap(
        printable, _WIDTH, initial_indent="# ", subsequent_indent="#   ", break_long_words=False
    )

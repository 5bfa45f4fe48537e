"""Write a short, commented config for the sources that a survey found."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tzlocal import get_localzone_name

from ..common.errors import AucwatchError, ConfigError, InputError, with_example
from ..config.load import checked_config
from ..config.write import toml
from ..sources.parsing.columns import plain
from .definitions import Definition, name_outcomes, outcomes_of, own_metrics_of
from .gaps import fill_gaps
from .label_files import join_labels
from .questions import note_questions
from .served import take_served
from .survey import Found, survey, unrecognised

SECTIONS = {
    "scored log": "offline",
    "AUC table": "offline",
    "report": "online",
    "raw log": "online",
    "past experiments": "past_experiments",
}
_DEFINED = {"outcomes": "# An amount per impression", "metrics": "# A metric of your own"}
_WIDTH = 100


@dataclass(frozen=True)
class Draft:
    text: str
    errors: list[AucwatchError]  # `text` has them too, but without their examples


def draft_config(paths: Sequence[str], folder: Path, timezone: str | None = None) -> Draft:
    found, passed_over = survey(paths, folder)
    name_outcomes([each.guess for each in found])
    sources = _sources_among(join_labels(found), passed_over)
    if not sources:
        reasons = "; ".join(map(with_example, passed_over[:3]))
        raise ConfigError(f"found no log, report or AUC table. {reasons}")
    zone, remark = _timezone(timezone, sources)
    checked_config({"timezone": zone})
    lines = {line for source in sources for line in source.guess.lines}
    blocks = [
        ["# `aucwatch check` shows how this config reads your files."],
        [*_comment(remark), f"timezone = {toml(zone)}"],
    ]
    for source in sources:
        fill_gaps(source, lines)
    take_served(sources)
    guesses = [source.guess for source in sources]
    shared: dict[str, Any] = {"timezone": zone, "folder": folder}
    outcomes = outcomes_of(guesses)
    for section, defined in {"outcomes": outcomes, "metrics": own_metrics_of(guesses, outcomes)}.items():
        shared[section] = {name: definition.settings for name, definition in defined.items()}
        blocks += [_defining_block(section, name, definition) for name, definition in defined.items()]
    errors: list[AucwatchError] = []
    for source in sources:
        guess, settings = source.guess, _settings(source, _name(source, sources))
        errors += note_questions(guess, SECTIONS[guess.kind], settings, shared)
        blocks.append(_block(source, settings))
    if passed_over:
        blocks.append([line for reason in passed_over for line in _comment(f"Not used: {reason}")])
    errors += [reason for reason in passed_over if reason.example]
    return Draft("\n\n".join("\n".join(block) for block in blocks) + "\n", errors)


def _sources_among(found: list[Found], passed_over: list[InputError]) -> list[Found]:
    """Any table can look like a log or a report, so one with no telling name yields to one that has them."""
    sure = {SECTIONS.get(each.guess.kind) for each in found if not each.guess.by_values_alone}
    sources = []
    for each in found:
        kind = each.guess.kind
        if kind not in SECTIONS:
            passed_over.append(unrecognised(each.path, each.guess))
        elif each.guess.by_values_alone and SECTIONS[kind] in sure:
            passed_over.append(InputError(f"{each.path}: if it is a {kind}, give it to `init` by itself"))
        else:
            sources.append(each)
    return sources


def _timezone(given: str | None, sources: list[Found]) -> tuple[str, str]:
    """The zone, and a remark on it."""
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
    return zone, f"The time zone {meaning}." if given else f"CHECK: {meaning}. {origin}."


def _name(source: Found, sources: list[Found]) -> str | None:
    """From the last fixed word of its path."""

    def wish(found: Found) -> str:
        fixed = re.sub(r"\{[^}]*\}|[^/]*=[^/]*|(?:\.\w+)+$", "", found.path)
        return ([*re.findall(r"[^\W\d_]\w*[^\W_]", fixed)] or [SECTIONS[found.guess.kind]])[-1][:50].lower()

    if source.guess.kind == "past experiments":
        return None
    earlier = [wish(other) for other in sources[: sources.index(source)]].count(wish(source))
    return f"{wish(source)}_{earlier + 1}" if earlier else wish(source)


def _settings(source: Found, name: str | None) -> dict[str, Any]:
    columns = {role: column for role, column in source.guess.columns.items() if plain(column) != role}
    settings = {"name": name, "path": source.path, "columns": columns | source.guess.mapped_outcomes}
    settings |= source.guess.settings
    return {key: value for key, value in settings.items() if value}


def _defining_block(section: str, name: str, definition: Definition) -> list[str]:
    return [
        _DEFINED[section],
        f"[{section}.{name if name.isascii() else toml(name)}]",
        *_comment(f"CHECK: {definition.doubt}" if definition.doubt else ""),
        *(f"{key} = {toml(value)}" for key, value in definition.settings.items()),
    ]


def _block(source: Found, settings: dict[str, Any]) -> list[str]:
    guess = source.guess
    title = f"# {guess.kind[0].upper()}{guess.kind[1:]}" + ", with a row per request" * guess.has_lists
    lines = [title, f"[[{SECTIONS[guess.kind]}]]"]
    for key in dict.fromkeys(["name", "path", "columns", *settings, *guess.doubts]):
        lines += [line for doubt in guess.doubts.get(key, ()) for line in _comment(f"CHECK: {doubt}")]
        if key in settings:
            lines.append(f"{key} = {toml(settings[key])}")
        elif key in guess.undecided:
            lines.append(f"# {key} = {toml(guess.undecided[key])}")
    if guess.kind == "scored log" and "user" not in guess.columns:
        lines.append('# No user id was found. Add user = "..." to `columns` for GAUC and for errors by user.')
    if guess.kind == "scored log" and guess.requests is None:
        lines.append('# No request id was found. Add request = "..." to `columns` for request AUC and NDCG.')
    has_arms = "model" in guess.columns or "{model}" in source.path
    if guess.kind == "scored log" and has_arms and "served" not in settings:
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

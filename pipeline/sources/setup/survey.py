"""Sort the files under some paths into sources."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from ...config.sources import Input
from ...errors import ConfigError, InputError
from ..columns import Need, Needs, listed
from ..formats import Request, columns_of, loads
from ..paths import File, Files
from .recognise import Guess, recognise
from .templates import shape, template, with_date
from .vocabulary import WORDS

_ROWS_SAMPLED = 5000
_MOST_SHAPES = 300


@dataclass
class Found:
    path: str
    guess: Guess
    files: list[File]


def survey(paths: Sequence[str], folder: Path) -> tuple[list[Found], list[str]]:
    """The sources, with paths as seen from `folder`, and why any other files were passed over."""
    shapes: defaultdict[tuple[str, str], list[File]] = defaultdict(list)
    for path in paths:
        remote = "://" in path
        place = path if remote else os.path.abspath(Path(path).expanduser())  # noqa: PTH100
        if not (files := Files(Input(path=place), folder).list()):
            raise ConfigError(f"no file matches {path}")
        for file in files:
            # Files named one by one, as by the shell's `*`, may join; two named folders stay apart.
            shapes["" if file.path == place else path, shape(file.name)].append(file)
    alike: defaultdict[object, list[Found]] = defaultdict(list)
    passed_over = []
    if len(shapes) > _MOST_SHAPES:
        raise ConfigError(
            f"those paths hold {len(shapes)} differently named kinds of file; name one file of each source"
        )
    for (given, _), files in shapes.items():
        files.sort(key=lambda file: (with_date(file.name) != file.name and file.name, file.size))
        try:
            guess = _recognise(files)
        except InputError as error:
            passed_over.append(str(error))
            continue
        if guess.kind == "unknown":
            passed_over.append(f"{files[-1].name}: no label, count, rate or AUC among {listed(guess.found)}")
            continue
        name = files[-1].name
        likeness = (
            given,
            guess.kind,
            name.count("/"),
            Path(name).suffix,
            repr(guess.columns),
            repr(guess.settings),
        )
        alike[likeness].append(Found(template([file.name for file in files]), guess, files))
    everything = {file.name for files in shapes.values() for file in files}
    return [found for group in alike.values() for found in _joined(group, everything, folder)], passed_over


def _recognise(files: list[File]) -> Guess:
    known = Needs(tuple(Need(word, (word,)) for words in WORDS.values() for word in words))
    file = next((file for file in reversed(files) if file.size), files[-1])
    request = Request(known, Input(), batch_rows=_ROWS_SAMPLED)
    found = columns_of(file, request)
    every = Needs(tuple(Need(name, (name,)) for name in found if name and found.count(name) == 1))
    load = next(loads(file, replace(request, needs=every)), None)
    rows = load().slice(0, _ROWS_SAMPLED) if load else pa.record_batch({name: pa.nulls(0) for name in found})
    # The date in a path is `{date}`, which needs no column.
    dates = [
        name
        for name, value in file.fields
        if file.day and value.replace("-", "") in f"{file.day:%Y%m%d}" and name not in found
    ]
    return recognise(rows.drop_columns(dates), dated=with_date(file.name) != file.name)


def _joined(group: list[Found], everything: set[str], folder: Path) -> list[Found]:
    """One source, unless its path would also take in files of another kind."""
    files = [file for found in group for file in found.files]
    path = template([file.name for file in files])
    matched = {file.name for file in Files(Input(path=path), folder).list()}
    own = {file.name for file in files}
    if len(group) > 1 and (
        matched & everything != own or ("*" in path and not matched <= everything and "{date" not in path)
    ):
        return group
    group[0].guess.lines = list(dict.fromkeys(line for found in group for line in found.guess.lines))
    return [Found(path, group[0].guess, files)]

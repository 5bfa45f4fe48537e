"""Try a drafted source, and write into it what a run would ask for."""

import tomllib
from typing import Any

from ..common.errors import AucwatchError, InputError
from ..config.load import checked_config
from ..config.write import toml
from ..sources.reading import readings_of
from ..sources.source import Source
from .guess import Guess
from .preview import first_rows

# The value that a commented-out line starts with. It also lets the trial go on to the next question.
_EXAMPLES = {
    "date_order": "dmy",
    "time_format": "%Y-%m-%d %H:%M:%S",
    "percent": True,
    "decimal": ".",
    "encoding": "gb18030",
    "not_amounts": "conversion",
}


def note_questions(
    guess: Guess, section: str, source: dict[str, Any], shared: dict[str, Any]
) -> list[AucwatchError]:
    """Returns what would stop a run. `source` holds the settings that will be written, and `shared` the
    rest of the config.
    """
    errors: list[AucwatchError] = []
    if "scores" in guess.undecided or section == "past_experiments":
        return errors
    assumed: dict[str, Any] = {}
    # Read back as a config would be, since keys such as `join.click` are dotted.
    source = tomllib.loads("\n".join(f"{key} = {toml(value)}" for key, value in source.items()))
    while error := _first_error(shared | {section: [source | assumed]}):
        asked = error.setting if isinstance(error, InputError) and error.setting not in source else None
        if asked in assumed:
            break
        errors.append(error)
        if asked is None:
            guess.doubt("path", str(error))
            break
        if asked not in guess.undecided:
            guess.leave_open(asked, _EXAMPLES[asked], str(error))
        assumed[asked] = guess.undecided[asked]
    return errors


def _first_error(document: dict[str, Any]) -> AucwatchError | None:
    try:
        config = checked_config(document)
        for reading in readings_of(Source(config, config.sources[0]))[-1:]:
            first_rows(reading)
    except AucwatchError as error:
        return error
    return None

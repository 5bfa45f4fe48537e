"""Every sentence that is stored, shown or sent about results. No logic may read one.

The phrase `AREA.NAME` is worded by the function `NAME` in `AREA.py`, which takes its parameters by name.
"""

from importlib import import_module
from typing import Any

from ...models.results import Row
from ..common.phrase import Phrase


def sentence(phrase: Phrase) -> str:
    """Phrases among its parameters are worded first."""
    area, _, name = phrase.code.partition(".")
    parameters = {key: _worded(value) for key, value in phrase.parameters.items()}
    return getattr(import_module(f"{__name__}.{area}"), name)(**parameters)


def with_sentences(row: Row) -> Row:
    """A row for the store: its phrases become sentences, for SQL users, and are kept under `phrases`."""
    if Phrase not in map(type, row.values()):
        return row
    phrases = {field: value for field, value in row.items() if isinstance(value, Phrase)}
    sentences = {field: sentence(phrase) for field, phrase in phrases.items()}
    return row | sentences | {"phrases": {field: phrase.as_json() for field, phrase in phrases.items()}}


def _worded(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_worded(each) for each in value]
    return sentence(value) if isinstance(value, Phrase) else value

"""Something to tell a reader, as a code and parameters. Only `pipeline.text` turns it into a sentence."""

import math
from typing import Any, Self


class Phrase:
    """`code` is `AREA.NAME`, a function in `text/AREA.py`. Parameters are JSON values, phrases or lists."""

    __slots__ = ("code", "parameters")

    def __init__(self, code: str, /, **parameters: Any) -> None:
        self.code, self.parameters = code, parameters

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Phrase) and self.as_json() == other.as_json()

    def __hash__(self) -> int:
        return hash(self.code)

    def __repr__(self) -> str:
        return f"Phrase({self.as_json()})"

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code} | {name: _as_json(value) for name, value in self.parameters.items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        parameters = {name: _from_json(value) for name, value in stored.items() if name != "code"}
        return cls(stored["code"], **parameters)


def _as_json(value: Any) -> Any:
    if isinstance(value, Phrase):
        return value.as_json()
    if isinstance(value, list | tuple):
        return [_as_json(each) for each in value]
    value = value.item() if hasattr(value, "item") else value  # a NumPy scalar
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_json(each) for each in value]
    return Phrase.from_json(value) if isinstance(value, dict) else value

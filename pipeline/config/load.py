"""Read `aucwatch.toml`, and say in one line what is wrong with it."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import SecretStr, ValidationError
from pydantic_core import ErrorDetails

from ..common.errors import ConfigError
from .root import Config
from .variables import hide_variables

Location = tuple[str | int, ...]

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")


def load_config(path: str | Path) -> Config:
    path = Path(path)
    used: dict[str, SecretStr] = {}
    try:
        document = _expand(_read(path), (), used)
        return checked_config(document | {"folder": path.resolve().parent, "variables": used})
    except ConfigError as error:
        message = hide_variables(str(error), used)
    raise ConfigError(f"{path}: {message}") from None


def checked_config(document: dict[str, Any]) -> Config:
    try:
        return Config.model_validate(document)
    except ValidationError as error:
        raise ConfigError(_explain(error.errors(include_url=False), document)) from None


def _read(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text("utf-8-sig")
    except FileNotFoundError:
        raise ConfigError("no such file; give --config, or write one with `aucwatch init PATH`") from None
    except OSError as error:
        raise ConfigError(f"cannot read the config: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError("not UTF-8 text; save it as UTF-8") from None
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        pasted = re.search("[\u00a0\u3000“”‘’]", text)  # hard to see, and what chat and web pages leave
        hint = "; look for curly quotes or a no-break space" if pasted else ""
        raise ConfigError(f"not valid TOML: {error}{hint}") from None
    if "folder" in document:
        raise ConfigError("unknown key 'folder'; paths resolve against the config's own folder")
    if "variables" in document:
        raise ConfigError("unknown key 'variables'; ${NAME} is taken from the environment")
    return document


def _expand(value: Any, where: Location, used: dict[str, SecretStr]) -> Any:
    """Fills in `${NAME}` after parsing, so that a quote in a password cannot change the document."""

    def look_up(match: re.Match[str]) -> str:
        escaped, name = match.groups()
        if escaped:
            return match[0][1:]
        if name not in os.environ:
            raise ConfigError(f"{_name(where)}: the environment variable {name} is not set")
        used[name] = SecretStr(os.environ[name])
        return os.environ[name]

    if isinstance(value, dict):
        return {key: _expand(item, (*where, key), used) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand(item, (*where, index), used) for index, item in enumerate(value)]
    return _VARIABLE.sub(look_up, value) if isinstance(value, str) else value


def _explain(errors: list[ErrorDetails], document: dict[str, Any]) -> str:
    """A value that may take several forms fails once for each; the deepest failure is the telling one."""
    places = [_as_written(error["loc"], document) for error in errors]
    where = max((place for place in places if place[: len(places[0])] == places[0]), key=len)
    here = [error for error, place in zip(errors, places, strict=True) if place == where]
    message = _wording(here, where)
    return f"{_name(where)}: {message}" if where else message


def _wording(errors: list[ErrorDetails], where: Location) -> str:
    if own := next((error for error in errors if error["type"] == "value_error"), None):
        message = own["msg"].removeprefix("Value error, ")
        stray = re.match(r"unknown key '(\w+)'", message)
        if stray and where and stray[1] in Config.model_fields:
            return f"{stray[0]}; move it above the first [section], where it applies to the whole config"
        return message
    if missing := [repr(error["loc"][-1]) for error in errors if error["type"] == "missing"]:
        return f"needs {' and '.join(missing)}"
    if errors[0]["type"] == "list_type" and len(where) == 1:
        return f"write it as [[{where[0]}]], with two pairs of brackets"
    if errors[0]["type"] == "model_type":
        return "should be a table, as in [section] or { key = value }"
    forms = dict.fromkeys(error["msg"].removeprefix("Input should be ") for error in errors)
    return f"should be {' or '.join(forms)}" if errors[0]["msg"] not in forms else errors[0]["msg"]


def _as_written(location: Location, document: Any) -> Location:
    """Drops the steps that pydantic adds, such as the names of a union's members."""
    kept = []
    for step in location:
        children = dict(enumerate(document)) if isinstance(document, list) else document
        if isinstance(children, dict) and step in children:
            document = children[step]  # pyright: ignore[reportArgumentType]
            kept.append(step)
    return tuple(kept)


def _name(where: Location) -> str:
    """As in `[[offline]] 2, columns.time`."""
    if len(where) > 1 and isinstance(where[1], int):
        return f"[[{where[0]}]] {where[1] + 1}, {_name(where[2:])}".removesuffix(", ")
    return ".".join(step for step in where if isinstance(step, str))

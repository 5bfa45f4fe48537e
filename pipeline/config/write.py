"""Values as they are written in a config."""

import json
import re
from datetime import date
from typing import Any


def toml(value: Any) -> str:
    if isinstance(value, dict):
        keys = [key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _literal(key) for key in value]
        pairs = [f"{key} = {toml(item)}" for key, item in zip(keys, value.values(), strict=True)]
        return "{ " + ", ".join(pairs) + " }"
    if isinstance(value, date):
        return str(value)
    return re.sub(r"\$\{[A-Za-z_]\w*\}", r"$\g<0>", _literal(value))  # `${NAME}` would be filled in


def _literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

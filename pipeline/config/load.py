"""Read `aucwatch.toml`."""

import tomllib
from pathlib import Path

from .root import Config


def load_config(path: Path) -> Config:
    return Config.model_validate(tomllib.loads(path.read_text("utf-8-sig")) | {"folder": path.resolve().parent})

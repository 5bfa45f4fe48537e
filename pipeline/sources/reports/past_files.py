"""Where `[[past_experiments]]` lie. A run with nothing to do lists them, so this needs no pandas."""

from contextlib import suppress

from ...common.digests import digest
from ...common.errors import InputError
from ...config import Config
from ...config.sources import Input
from ..locations.files import FileLocation


def past_locations(config: Config) -> list[FileLocation]:
    return [FileLocation(Input(**past.model_dump()), config.folder) for past in config.past_experiments]


def past_fingerprint(config: Config) -> str:
    versions = []
    for location in past_locations(config):
        with suppress(InputError):
            versions.append((location.place.model_dump_json(), location.version(None)))
    return digest(versions)

"""The kind of location that a config names."""

from ...config import Config, SourceConfig
from ...config.sources import Input
from .files import FileLocation
from .location import Location


def open_location(config: Config, source: SourceConfig, label_log: Input | None = None) -> Location:
    """The source's own location, or that of one of its label logs."""
    place = label_log or source
    if place.path:
        return FileLocation(place, config.folder)
    # A query runs in the zone of its times. These imports load Arrow, which a listing of files must not.
    zone = place.naive_timezone or source.naive_timezone or source.timezone or config.timezone
    if source.engine == "spark" and not place.url:
        from .spark import SparkLocation

        return SparkLocation(config, place, zone)
    from .sql import SqlLocation

    return SqlLocation(place, config.folder, zone)

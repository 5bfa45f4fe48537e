"""`aucwatch serve`."""

from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from .common import DEFAULT_CONFIG, ConfigOption, load, log, sigterm_as_interrupt, sleep_until_interrupted

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8050
HostOption = Annotated[
    str, typer.Option(help="The address to listen on. Beyond loopback, people must sign in.")
]
PortOption = Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes any free one.")]


def serve(
    host: HostOption = DEFAULT_HOST,
    port: PortOption = DEFAULT_PORT,
    schedule: Annotated[
        bool, typer.Option("--schedule", help="Also do `run` on the configured schedule.")
    ] = False,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Serve the dashboard."""
    from ..dashboard.server.listener import serving
    from ..pipeline.stores import open_store

    settings = load(config)
    with suppress(KeyboardInterrupt), sigterm_as_interrupt(), ExitStack() as running:
        store = running.enter_context(open_store(settings))
        url = running.enter_context(serving(settings, store, host, port))
        if schedule:
            from ..pipeline.schedule import in_background

            running.enter_context(in_background(settings))
        log.info("The dashboard is at %s (Ctrl+C stops it)", url)
        sleep_until_interrupted()

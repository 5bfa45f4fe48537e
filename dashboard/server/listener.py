"""Serve the site with waitress."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from ...models.store import Store
from ...pipeline.common.errors import AucwatchError, ConfigError
from ...pipeline.config import Config
from .site import create_site


@contextmanager
def serving(config: Config, store: Store, host: str, port: int) -> Iterator[str]:
    """Serves in the background, and gives the dashboard's address. Port 0 takes any free one."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of every request that waits
    with _listen(config, host, port) as listener:
        connections: dict[int, Any] = {}
        server = create_server(
            create_site(config, store),
            map=connections,
            sockets=[listener],
            connection_limit=1000,  # a browser keeps six open
            asyncore_use_poll=True,
            max_request_body_size=32 * 2**20,
            ident="aucwatch",
        )
        stopping = threading.Event()

        def answer() -> None:
            while not stopping.is_set():
                wasyncore.loop(timeout=0.2, use_poll=True, map=connections, count=1)

        thread = threading.Thread(target=answer, daemon=True)
        thread.start()
        try:
            yield _url(listener) + config.dashboard.prefix
        finally:
            server.task_dispatcher.shutdown()
            stopping.set()
            thread.join()
            wasyncore.close_all(connections)


def _listen(config: Config, host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):
        raise ConfigError(f"--host {host!r} is not an address or a known name") from None
    family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    if not (ip_address(address[0]).is_loopback or config.dashboard.password or config.dashboard.user_header):
        raise ConfigError(
            f"--host {host} would open the dashboard to anyone on the network; "
            "set [dashboard] password, or user_header and trusted_proxies"
        )
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise AucwatchError(
            f"cannot listen on {host}:{port}: {reason}; give another --port or --host"
        ) from None


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

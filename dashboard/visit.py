"""What a page is given to draw itself."""

import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any, TypeVar

import pandas as pd
from sqlalchemy import Connection

from ..pipeline.config.root import Config
from .address import Address

T = TypeVar("T")

EARLIEST_DAY, LATEST_DAY = date(1900, 1, 1), date(2200, 1, 1)


class Memo:
    """The latest results from one version of the store, shared by all readers."""

    def __init__(self, size: int = 1000) -> None:
        self._size = size
        self._version: str | None = None
        self._results: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    def get(self, version: str, key: Hashable, compute: Callable[[], T]) -> T:
        with suppress(KeyError):
            return self._results[version, key]
        with self._lock:  # when new data lands, everyone asks for the same thing at once
            if version != self._version:
                self._version, self._results = version, {}
            if (version, key) not in self._results:
                self._results[version, key] = compute()
                if len(self._results) > self._size:
                    del self._results[next(iter(self._results))]
            return self._results[version, key]


@dataclass
class Visit:
    config: Config
    conn: Connection
    version: str
    address: Address
    memo: Memo
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # those drawn so far, for downloads
    remarks: list[str] = field(default_factory=list)  # on filters that could not be honoured

    def cached(self, read: Callable[..., T], *args: Hashable) -> T:
        """`read(conn, *args)`, kept until the store changes. Do not alter the result."""
        return self.memo.get(self.version, (read, args), lambda: read(self.conn, *args))

    def choose(self, name: str, options: Sequence[str], default: T) -> str | T:
        """The URL's value for this filter, if it is one of the options."""
        wanted = self.address.get(name)
        if wanted in options:
            return str(wanted)
        if wanted is not None:
            self.remarks.append(f"There is no {name} “{wanted}” here, so that filter is ignored.")
        return default

    def day(self, name: str) -> date | None:
        text = self.address.get(name)
        if text is None:
            return None
        try:
            return min(max(date.fromisoformat(text), EARLIEST_DAY), LATEST_DAY)
        except ValueError:
            self.remarks.append(f"“{text}” is not a day such as 2026-03-01, so that filter is ignored.")
            return None

"""Kill `run` with SIGKILL at seeded points, race runs, and compare the outcome with an undisturbed run's.

    python -m benchmarks.crashes [--kills 200] [--races 20]

A trial starts with no store. It loads simulated logs with two faults, then corrected ones with one more day,
so kills fall in the migration, first writes, replacements, the analysis and delivery. Half of the kills come
at a chosen SQL statement or commit, the rest at a chosen time.
"""

import argparse
import json
import multiprocessing
import os
import pkgutil
import random
import signal
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from pathlib import Path
from typing import Any

import apprise.plugins
import numpy as np
import pandas as pd
from aucwatch.models.tables import Base
from aucwatch.pipeline.config import Config, load_config
from aucwatch.pipeline.run import run
from aucwatch.pipeline.stores import open_store
from sqlalchemy import DateTime, Engine, event, select

FIRST_DAY = date(2026, 3, 1)
DAYS = 40
CONFIG = """
store = "{store}"
offline = [
  {{ name = "log", path = "{{date}}.parquet", served = true, scores = {{ ctr = "p" }}, slices = ["slot"] }},
  {{ name = "training", path = "auc.csv" }},
]
online = [{{ path = "report.csv" }}]
notify = [{{ url = "json://127.0.0.1:{port}/" }}]
"""
# These tell how the result was reached, which a kill may change.
BOOKKEEPING = {"runs", "leases", "store_state", "source_reads", "fingerprint", "manifest", "attempts"}
FIGURES = ("offline_metrics", "offline_slices", "offline_curves", "online_metrics", "source_days")

Contents = dict[str, list[dict[str, Any]]]

# Children fork from a server that has done the imports, so that kills fall in the work.
_processes = multiprocessing.get_context("forkserver")
_LATE_IMPORTS = (
    "metrics.from_logs",
    "sources.logs.read",
    "sources.reports.read",
    "job.analyse_tracking",
    "job.alert_rows",
)
_processes.set_forkserver_preload(
    ["alembic.command", "scipy.special", "sqlalchemy.dialects.sqlite", "psycopg", "pymysql"]
    + [f"apprise.plugins.{plugin.name}" for plugin in pkgutil.iter_modules(apprise.plugins.__path__)]
    + [f"aucwatch.pipeline.{name}" for name in ("run", *_LATE_IMPORTS)]
)


@dataclass(frozen=True)
class Reference:
    contents: Contents
    messages: Counter[str]
    statements: int
    seconds: float


def write_inputs(folder: Path, phase: int) -> None:
    """Phase 1 adds a day, mends the log's inverted scores, and deepens the fall in clicks."""
    days = [FIRST_DAY + timedelta(number) for number in range(DAYS + phase)]
    for day in days[DAYS - 3 :]:
        rng = np.random.default_rng(day.toordinal())
        chance, slot = rng.uniform(0, 0.5, 4000), rng.integers(0, 2, 4000)
        log = {"business_line": "search", "model": "dnn", "user": rng.integers(0, 500, 4000), "slot": slot}
        log |= {"click": rng.random(4000) < chance, "p": chance if phase else 1 - chance}
        pd.DataFrame(log).to_parquet(folder / f"{day}.parquet")
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        [{"time": day, "business_line": "feed", "model": model} for day in days for model in "ab"]
    )
    noise = rng.normal(size=(len(rows), 2))
    fall = (rows["model"] == "b") & (rows["time"] >= days[DAYS - 4])
    clicks = 250_000 * (1 + 0.003 * noise[:, 0]) * np.where(fall, 0.8 - 0.1 * phase, 1)
    rows.assign(auc=0.75 + 0.0003 * noise[:, 1]).to_csv(folder / "auc.csv", index=False)
    rows.assign(impressions=5_000_000, clicks=clicks.round()).to_csv(folder / "report.csv", index=False)


def contents(config: Config) -> Contents:
    found = {}
    with open_store(config) as store, store.read() as conn:
        for table in Base.metadata.sorted_tables:
            kept = [c for c in table.c if c.name not in BOOKKEEPING and not isinstance(c.type, DateTime)]
            if table.name not in BOOKKEEPING:
                rows = conn.execute(select(*kept).order_by(*table.primary_key)).mappings()
                found[table.name] = list(map(dict, rows))
    return found


def half_days(found: Contents, *whole_states: Contents) -> int:
    """Stored days that match none of the states, or have vanished."""

    def by_day(state: Contents) -> defaultdict[tuple[str, date], list[object]]:
        days = defaultdict(list)
        for name in FIGURES:
            for row in state.get(name, []):
                days[row["source"], row["day"]].append(row | {"provisional": None})
        return days

    days, wholes = by_day(found), list(map(by_day, whole_states))
    return sum(all(days[key] != whole[key] for whole in wholes) for key in {*days, *wholes[0]})


def _child(path: Path, phase: int, fatal_statement: int, fatal_second: float | None, report: Any) -> None:
    def die() -> None:
        os.kill(os.getpid(), signal.SIGKILL)

    statements, started = count(1), time.monotonic()
    for name in ("before_cursor_execute", "commit"):
        event.listen(Engine, name, lambda *_: next(statements) == fatal_statement and die())
    if fatal_second is not None:
        threading.Timer(fatal_second, die).start()
    result = _run(load_config(path), phase)
    report.put((next(statements) - 1, time.monotonic() - started, result))
    os._exit(0)


def _run(config: Config, phase: int) -> int:
    """How many days it stored."""
    result = run(config, today=FIRST_DAY + timedelta(DAYS + phase))
    if result.failures or result.undelivered:
        raise RuntimeError(result)
    return sum(map(len, result.stored.values()))


class Trials:
    """`new_store` gives the URL of an empty database."""

    def __init__(self, folder: Path, new_store: Callable[[], str], port: int, inbox: list[str]) -> None:
        self.folder, self.new_store, self.port, self.inbox = folder, new_store, port, inbox
        self.numbers = count()
        self.tally: Counter[str] = Counter()
        self.references = []
        for path, phase in self._phases():
            [(statements, seconds, _)] = self._spawn(path, phase)
            self.references.append(
                Reference(contents(load_config(path)), Counter(inbox), statements, seconds)
            )

    def kill(self, kills: int, seed: int) -> None:
        rng, goal = random.Random(seed), self.tally["kills"] + kills
        while self.tally["kills"] < goal:
            for path, phase in self._phases():
                reference = self.references[phase]
                if self.tally["kills"] == goal:
                    return
                if rng.random() < 0.5:
                    finished = self._spawn(path, phase, statement=rng.randint(1, reference.statements))
                else:
                    finished = self._spawn(path, phase, second=rng.uniform(0, reference.seconds))
                self.tally["kills"] += not finished
                before = self.references[0].contents if phase else {}
                self.tally["half days"] += half_days(contents(load_config(path)), before, reference.contents)
                _run(load_config(path), phase)
                self._compare(path, reference)

    def race(self) -> None:
        for path, phase in self._phases():
            outcomes = self._spawn(path, phase, runs=2)
            self.tally["races"] += 1
            self.tally["days done twice"] += min(days for _, _, days in outcomes)
            self._compare(path, self.references[phase])

    def _phases(self) -> Iterator[tuple[Path, int]]:
        path = self.folder / str(next(self.numbers)) / "aucwatch.toml"
        path.parent.mkdir()
        path.write_text(CONFIG.format(store=self.new_store(), port=self.port))
        for phase in (0, 1):
            write_inputs(path.parent, phase)
            self.inbox.clear()
            yield path, phase

    def _spawn(
        self, path: Path, phase: int, *, runs: int = 1, statement: int = 0, second: float | None = None
    ) -> list[tuple[int, float, int]]:
        """The statements, seconds and stored days of each run that finished."""
        report = _processes.SimpleQueue()
        children = [
            _processes.Process(target=_child, args=(path, phase, statement, second, report))
            for _ in range(runs)
        ]
        for child in children:
            child.start()
        for child in children:
            child.join()
            if child.exitcode not in (0, -signal.SIGKILL):
                raise RuntimeError(f"a run ended with status {child.exitcode}")
        return [report.get() for child in children if child.exitcode == 0]

    def _compare(self, path: Path, reference: Reference) -> None:
        self.tally["wrong results"] += contents(load_config(path)) != reference.contents
        self.tally["lost messages"] += (reference.messages - Counter(self.inbox)).total()
        self.tally["repeated messages"] += (Counter(self.inbox) - reference.messages).total()


@contextmanager
def trials(folder: Path, new_store: Callable[[], str]) -> Iterator[Trials]:
    inbox: list[str] = []

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            inbox.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["message"])
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield Trials(folder, new_store, server.server_port, inbox)
        finally:
            server.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--races", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        trials(Path(folder), lambda: "sqlite:///aucwatch.db") as each,
    ):
        each.kill(options.kills, options.seed)
        while each.tally["races"] < options.races:
            each.race()
    print("| Count | |\n|---|---:|")
    print(f"| messages of an undisturbed trial | {sum(r.messages.total() for r in each.references)} |")
    for name, number in each.tally.items():
        print(f"| {name} | {number} |")


if __name__ == "__main__":
    main()

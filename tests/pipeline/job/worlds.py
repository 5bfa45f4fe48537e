"""Simulated sources that ordinary things happen to. Each knows which of its days have lost or gained rows."""

import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pandas as pd

from tests.site import day, log_rows

ROWS_A_PART = 240
SCORED = 'served = true\nscores = { ctr = "pctr", cvr = "pcvr" }\n'


class World:
    """`parts` holds the rows by UTC day and part. Subclasses write them out."""

    section = "offline"

    def __init__(self, site):
        self.site, self.parts, self.corrupt, self._written = site, {}, set(), {}
        self.name, self.zone, self.excluding, self.alias, self.weights = (
            None,
            "UTC",
            False,
            None,
            "impressions",
        )

    def new_part(self, number, part, seed):
        rows = log_rows(
            number, rows=ROWS_A_PART, hours=range(part * 12, part * 12 + 12), seed=seed * 2 + part
        )
        first = (number * 2 + part) * 1000
        return rows.sort_values("time").assign(request=range(first, first + ROWS_A_PART))

    def settings(self):
        lines = [f'timezone = "{self.zone}"', f'gauc_weights = "{self.weights}"', "deadline_hours = inf"]
        lines += [f"[[{self.section}]]", self.place(), 'naive_timezone = "UTC"']
        lines += [f'name = "{self.name}"'] * bool(self.name)
        lines += ["exclude = { position = [1] }"] * self.excluding
        lines += [f'rename.model.dnn = "{self.alias}"'] * bool(self.alias)
        return "\n".join(lines)

    def rows(self):
        return pd.concat([self.new_part(1, 0, 0)[:0], *(self.parts[key] for key in sorted(self.parts))])

    def sync(self, files):
        """Touches only the files that differ."""
        texts = {
            name: rows if isinstance(rows, str) else rows.to_csv(index=False) for name, rows in files.items()
        }
        for name in self._written.keys() - texts.keys():
            path = self.site.folder / name
            path.unlink()
            if not any(path.parent.iterdir()):
                shutil.rmtree(path.parent)
        for name, text in texts.items():
            if self._written.get(name) != text:
                (self.site.folder / name).parent.mkdir(parents=True, exist_ok=True)
                (self.site.folder / name).write_text(text)
        self._written = texts


class DailyLogs(World):
    def place(self):
        return f'path = "logs/{{date}}/*.csv"\n{SCORED}'

    def files(self):
        files = {f"logs/{day(number)}/{part}.csv": rows for (number, part), rows in self.parts.items()}
        return files | {f"logs/{day(number)}/extra.csv": "no,such\ncolumns,here\n" for number in self.corrupt}

    def write(self):
        self.sync(self.files())


class RollingLog(World):
    def place(self):
        return f'path = "log.csv"\n{SCORED}'

    def write(self):
        self.sync({"log.csv": self.rows().drop(columns=["model"] * bool(self.corrupt))})


class RollingReport(World):
    section = "online"

    def place(self):
        return 'path = "report.csv"'

    def write(self):
        groups = self.rows().groupby(["time", "business_line", "model", "position"], as_index=False)
        report = groups.agg(impressions=("click", "size"), clicks=("click", "sum"))
        self.sync({"report.csv": report.drop(columns=["model"] * bool(self.corrupt))})


class JoinedLogs(DailyLogs):
    """Here it is the label log that expires: the impressions stay."""

    def __init__(self, site):
        super().__init__(site)
        self.impressions = {}

    def place(self):
        join = 'path = "orders/{date}/*.csv", on = "request", time = "paid", window_days = 1'
        return f"{super().place()}join.conversion = {{ {join} }}"

    def files(self):
        self.impressions |= {key: rows for key, rows in self.parts.items() if len(rows) == ROWS_A_PART}
        files = {
            f"logs/{day(number)}/{part}.csv": rows.drop(columns="conversion")
            for (number, part), rows in self.impressions.items()
        }
        for (number, part), rows in self.parts.items():
            orders = rows[rows["conversion"] == 1].assign(paid=lambda own: own["time"] + timedelta(minutes=5))
            files[f"orders/{day(number)}/{part}.csv"] = orders[["request", "paid"]]
        return files | {
            f"orders/{day(number)}/extra.csv": "no,such\ncolumns,here\n" for number in self.corrupt
        }


class DailyQuery(World):
    def place(self):
        query = 'query = "select * from log where date(time) = :date"\nstart = 2026-02-27\nreread_days = 99'
        return f'url = "sqlite:///warehouse.db"\n{query}\nnearby_days = 1\n{SCORED}'

    def write(self):
        with closing(sqlite3.connect(self.site.folder / "warehouse.db")) as conn:
            rows = self.rows().drop(columns=["model"] * bool(self.corrupt))
            rows.to_sql("log", conn, index=False, if_exists="replace")

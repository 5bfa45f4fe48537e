"""Save a small store of the newest schema, for later releases to open.

Run `python -m tests.migrations.save_store` once for each new revision, and never again once it is released.
"""

import gzip
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pandas as pd
from aucwatch.models.schema import REVISION

from tests.site import LOG, REPORT, Site, day, log_rows, report_rows

SETTINGS = f"""{LOG}
slices = ["position"]
[[offline]]
name = "replay"
path = "replay.csv"
scores = {{ ctr = {{ dnn = "pctr", "双塔" = "inverted", candidate = "rounded" }} }}
{REPORT}
[[past_experiments]]
path = "past.csv"
"""


def fill(site):
    site.log(1, 2, 3, models=["dnn", "双塔"])
    rows = pd.concat([log_rows(number, rows=4000) for number in (1, 2, 3)]).drop(columns="model")
    site.write("replay.csv", rows.assign(inverted=1 - rows["pctr"], rounded=rows["pctr"].round(1)))
    site.write("report.csv", report_rows([1, 2, 3]))
    past = [
        {"business_line": "feed", "task": "ctr", "model": f"m{n}", "baseline": f"m{n - 1}"}
        | {"from": day(-300 + 20 * n), "to": day(-286 + 20 * n), "auc_delta": 0.002 * (n % 5 - 1)}
        | {"auc_delta_se": 2e-4, "online_lift": 0.01 * (n % 5 - 1) + 0.002 * (n % 2), "online_lift_se": 0.002}
        for n in range(1, 13)
    ]
    site.write("past.csv", pd.DataFrame(past))
    assert not site.run(today=4).failures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        fill(Site(Path(folder), SETTINGS))
        with closing(sqlite3.connect(Path(folder, "aucwatch.db"))) as conn:
            dump = "\n".join(conn.iterdump())
    saved = Path(__file__).with_name("saved") / f"{REVISION}.sql.gz"
    saved.parent.mkdir(exist_ok=True)
    saved.write_bytes(gzip.compress(dump.encode(), mtime=0))
    print(saved)

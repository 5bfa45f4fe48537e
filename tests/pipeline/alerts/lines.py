"""Simulated lines, judged without a store."""

from datetime import timedelta

import numpy as np
import pandas as pd
from aucwatch.pipeline.alerts.columns import ONLINE_COLUMNS, offline_columns, pair_columns, slice_columns
from aucwatch.pipeline.alerts.detect import detect
from aucwatch.pipeline.alerts.diagnosis import diagnose
from aucwatch.pipeline.alerts.rows import alert_row
from aucwatch.pipeline.config import Config
from aucwatch.pipeline.job.analyse_alerts import ALERTED_METRICS, worded
from aucwatch.pipeline.stats.history import line_histories

from benchmarks.alert_histories import START, World, quiet_line, reports

WORLD = World()
SLICE_COLUMNS = slice_columns(ALERTED_METRICS)


def quiet(models=2, seed=0, days=90, world=WORLD):
    return quiet_line("feed", np.random.default_rng(seed), models, world, days)


WHOLE = {"partial": False, "provisional": False}


def on(day):
    return START + timedelta(day)


def stored(line, world=WORLD, basis="reported"):
    """The line as the store's offline and online tables would hold it."""
    scored, counted = (frame.assign(day=pd.to_datetime(frame["time"])) for frame in reports(line, world))
    offline = scored.assign(source="training", basis=basis, **WHOLE).reindex(
        columns=offline_columns(ALERTED_METRICS)
    )
    tasks = {"ctr": ("clicks", "impressions")}
    if "conversions" in counted:
        tasks |= {"cvr": ("conversions", "clicks"), "ctcvr": ("conversions", "impressions")}
    online = pd.concat(
        counted.assign(
            task=task, events=counted[events], trials=counted[trials], rate=counted[events] / counted[trials]
        )
        if world.counts
        else counted.assign(task=task, rate=counted[task])
        for task, (events, trials) in tasks.items()
    )
    online = online.assign(source="report", served=False, rate_buckets=None, **WHOLE)
    return offline, online.reindex(columns=ONLINE_COLUMNS).reset_index(drop=True)


def history(offline, online, through=None):
    """Every source is taken to hold every day, as it would with other lines in it."""
    last = pd.concat([offline["day"], online["day"]]).max().date() if through is None else on(through)
    offline, online = (frame[frame["day"] <= pd.Timestamp(last)] for frame in (offline, online))
    days = [on(day) for day in range((last - START).days + 1)]
    delivered = dict.fromkeys({*offline["source"], *online["source"]}, days)
    (line,) = line_histories(
        offline, online, pd.DataFrame(columns=pair_columns(ALERTED_METRICS)), delivered, last
    )
    return line


def judge(offline, online, through=None, closed=(), **config):
    return detect(history(offline, online, through), Config.model_validate(config), ALERTED_METRICS, closed)


def as_stored(incident, line, config, slices):
    """With its sentences and its diagnosis."""

    def read_slices(first, last):
        return slices[slices["day"].between(*pd.to_datetime([first, last]))]

    return worded(alert_row(incident, line) | {"diagnosis": diagnose(incident, line, config, read_slices)})


def rows(frame, first, last=10_000, model=None):
    chosen = frame["day"].between(pd.Timestamp(on(first)), pd.Timestamp(on(last)))
    return chosen if model is None else chosen & (frame["model"] == f"m{model}")

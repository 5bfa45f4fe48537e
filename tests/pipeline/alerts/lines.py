"""Simulated lines, judged without a store."""

import numpy as np
import pandas as pd
from aucwatch.pipeline.alerts.columns import slice_columns
from aucwatch.pipeline.alerts.detect import detect
from aucwatch.pipeline.alerts.diagnosis import diagnose
from aucwatch.pipeline.alerts.rows import alert_row
from aucwatch.pipeline.config import Config
from aucwatch.pipeline.job.analyse_alerts import worded

from benchmarks.alert_frames import history, on, stored
from benchmarks.alert_histories import World, quiet_line

__all__ = ["history", "on", "stored"]

WORLD = World()
ALERTED_METRICS = Config().alerted_metrics
SLICE_COLUMNS = slice_columns(ALERTED_METRICS[:1])


def quiet(models=2, seed=0, days=90, world=WORLD):
    return quiet_line("feed", np.random.default_rng(seed), models, world, days)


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

"""Whatever the store holds, the analysis ends, and every null has a reason."""

import numpy as np
import pandas as pd
import pytest
from aucwatch.pipeline.common.buckets import pack
from aucwatch.pipeline.config.experiments import Experiment
from aucwatch.pipeline.config.outcomes import Outcome
from aucwatch.pipeline.text.verdicts import exchange_sentence, verdict_sentence
from aucwatch.pipeline.tracking.analysis import over_all_lines
from aucwatch.pipeline.tracking.rolling import rolling_correlation

from tests.pipeline.tracking.frames import amounts, analysed, day, offline, online, past

pytestmark = pytest.mark.filterwarnings("error")


def messy_line(random):
    def column(days, usual, *odd):
        """Noisy, rounded or constant, with none, some or all of its values odd."""
        values = (usual * np.exp(random.normal(0, random.choice([0, 0.01, 0.2]), days))).round(
            random.choice([2, 9])
        )
        return np.where(
            random.random(days) < random.choice([0, 0, 0, 0.1, 0.7, 1]), random.choice(odd, days), values
        )

    def extras(days, field):
        flags = {
            flag: random.random(days) < random.choice([0, 0, 0.3]) for flag in ("partial", "provisional")
        }
        share = random.choice([0, 0.5, 1])
        held = [pack(random.normal(0, 1e-4, 32)) if random.random() < share else None for _ in range(days)]
        return flags | {f"{field}_buckets": held, f"{field}_se": column(days, 0.002, 0, np.nan)}

    frames = []
    for index in range(random.integers(1, 10)):
        first, length = (0, 90) if index == 0 else (random.integers(80), random.choice([1, 3, 10, 50]))
        days = [first + offset for offset in range(length) if offset == 0 or random.random() < 0.9]
        n = len(days)
        if random.random() < 0.85:
            shown = column(n, random.choice([20, 1e6]), 1, np.nan).round()
            frames.append(
                online(f"m{index}", days, column(n, 0.05, 0, 1, np.nan), shown, **extras(n, "rate"))
            )
            amount = column(n, 3, 0, -4, 1e6, np.nan) * random.choice([1, 1, -1])
            frames.append(amounts(f"m{index}", days, amount, shown, **extras(n, "rate")))
        for basis in ("shared", "served", "reported"):
            if random.random() < 0.6:
                fields = {"gauc": column(n, 0.6, np.nan), "sampling_rate": column(n, 0.1, np.nan)}
                fields |= {"rows": column(n, 1e4, 2, np.nan), "positives": column(n, 300, 1, np.nan)}
                auc = column(n, random.uniform(0.6, 0.7), 0.5, 1, np.nan)
                frames.append(offline(f"m{index}", days, auc, basis, basis, **fields, **extras(n, "auc")))
    count = random.choice([0, 5, 12])
    fields = {name: column(count, 0.01, 0, np.nan) for name in ("auc_delta", "gauc_delta", "online_lift")}
    fields |= {f"{name}_se": column(count, 0.001, 0, np.nan) for name in list(fields)}
    dates = {"from": pd.NaT, "to": pd.NaT} if random.random() < 0.3 else {}
    return frames, past(count, **fields, **dates)


@pytest.mark.parametrize("seed", [*range(15), 28, 161, 215])
def test_results_are_finite_and_ordered_or_null_with_a_reason(seed):
    random = np.random.default_rng(seed)
    frames, history = messy_line(random)
    entry = Experiment(
        business_line="feed", baseline="m1", challengers=["m2"], first=day(seed % 120 - 9).date()
    )
    result = analysed(
        *frames, past=history, experiments=[entry] * (seed % 2), outcomes={"revenue": Outcome()}
    )

    for rows, field, bounds, reason in (
        (result.lifts, "online_lift", "online_lift", "reason"),
        (result.lifts, "auc_delta", "auc_delta", "reason"),
        (result.tracking, "r", "r", "reason"),
        (result.tracking.query("view == 'lift'"), "exchange_rate", "exchange", "exchange_reason"),
        (result.forecasts, "lift", "lift", "reason"),
    ):
        assert not np.isinf(rows.select_dtypes(float)).any(axis=None)
        assert rows[rows[field].isna()][reason].notna().all()
        assert not ((rows[f"{bounds}_low"] > rows[field]) | (rows[field] > rows[f"{bounds}_high"])).any()
    assert result.forecast_record[["lift", "score", "score_without_auc"]].notna().all(axis=None)
    assert over_all_lines(result.lifts).empty

    sentences = [verdict_sentence(row) for _, row in result.tracking.iterrows()]
    sentences += [exchange_sentence(row) for _, row in result.tracking.query("view == 'lift'").iterrows()]
    sentences += result.tracking["ranking"].dropna().tolist()
    assert not any("nan" in sentence or "None" in sentence for sentence in sentences)
    sides = [[frame for frame in frames if name in frame] for name in ("basis", "rate")]
    if all(sides):
        assert not (rolling_correlation(*map(pd.concat, sides))["r"].abs() > 1).any()

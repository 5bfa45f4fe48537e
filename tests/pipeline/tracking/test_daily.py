import numpy as np
import pandas as pd
import pytest
from aucwatch.pipeline.text.verdicts import verdict_sentence
from aucwatch.pipeline.tracking.correlation import Correlation
from aucwatch.pipeline.tracking.rolling import rolling_correlation

from tests.pipeline.tracking.frames import analysed, day, offline, online, only

pytestmark = pytest.mark.filterwarnings("error")

MOVES, OTHER, NOISE = np.random.default_rng(3).normal(size=(3, 200))
AUC, RATE = 0.75 + 0.002 * MOVES, 0.05 * np.exp(0.02 * (0.8 * MOVES + 0.6 * NOISE))


def verdict(*frames, metric="auc"):
    return only(analysed(*frames).tracking, f"view == 'daily' and metric == '{metric}'")


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.05, 0.29, "unrelated"),
        (-0.3, 0.3, "unrelated"),
        (0.01, 0.31, "tracks"),
        (-0.5, -0.1, "opposes"),
        (-0.1, 0.4, "unclear"),
        (np.nan, np.nan, "unclear"),
    ],
)
def test_the_verdict_follows_from_the_interval(low, high, expected):
    assert Correlation(50, (low + high) / 2, low, high).verdict == expected


def test_without_autocorrelation_or_calendar_r_is_close_to_pearsons():
    row = verdict(offline("dnn", 200, AUC), online("dnn", 200, RATE))
    assert row["r"] == pytest.approx(np.corrcoef(AUC, RATE)[0, 1], abs=0.04)
    assert verdict_sentence(row) == "Days with a better AUC have had a better CTR, over 200 days."


def test_lower_ne_counts_as_better():
    frames = offline("dnn", 200, AUC, ne=1.6 - AUC), online("dnn", 200, RATE)
    assert verdict(*frames, metric="ne")["verdict"] == "tracks"


def test_served_rows_are_preferred_unless_they_cover_few_days():
    frames = offline("dnn", 200, 1.5 - AUC), online("dnn", 200, RATE)
    for days, basis, expected in ((150, "served", "tracks"), (30, "shared", "opposes")):
        row = verdict(offline("dnn", days, AUC[:days], "log", "served"), *frames)
        assert (row["basis"], row["verdict"]) == (basis, expected)


def test_missing_partial_and_provisional_days_are_gaps():
    index = np.arange(200)
    scores = offline("dnn", 200, np.where(index % 10 == 0, np.nan, AUC), partial=index % 10 == 1)
    rates = online("dnn", 200, RATE, provisional=index >= 190)[index % 10 != 2]
    row = verdict(scores, rates)
    assert (row["n"], row["verdict"]) == (133, "tracks")


def test_a_change_of_sampling_rate_is_no_move_in_gauc():
    sampled = np.arange(200) // 3 % 2
    scores = offline("dnn", 200, AUC, gauc=0.6 + 0.002 * (OTHER + 2 * sampled), sampling_rate=1 - sampled / 2)
    assert (
        verdict(scores, online("dnn", 200, RATE * (1 + 0.04 * sampled)), metric="gauc")["verdict"]
        == "unrelated"
    )


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        ([offline("dnn", 20, AUC[:20]), online("dnn", 20, RATE[:20])], "20 complete, final days"),
        ([offline("dnn", 200, 0.75), online("dnn", 200, RATE)], "AUC does not move"),
        ([offline("dnn", 200, AUC), online("dnn", 200, 0.05)], "the online rate does not move"),
        ([offline("dnn", 200, AUC)], "no online figures"),
        ([offline("dnn", 200, np.nan), online("dnn", 200, RATE)], "no offline AUC"),
    ],
)
def test_an_unclear_verdict_says_what_is_missing(frames, reason):
    row = verdict(*frames)
    assert row["verdict"] == "unclear"
    assert np.isnan(row["r"])
    assert reason in row["reason"]


def test_weekly_results_get_a_verdict():
    weeks = range(0, 7 * 60, 7)
    assert verdict(offline("dnn", weeks, AUC[:60]), online("dnn", weeks, RATE[:60]))["verdict"] == "tracks"


def test_the_rolling_correlation_shows_a_link_that_turns_and_a_gap():
    turned = np.where(np.arange(200) < 100, AUC, 1.5 - AUC)
    days = [*range(100), *range(160, 260)]
    rolling = rolling_correlation(offline("dnn", days, turned), online("dnn", days, RATE)).set_index("day")
    assert rolling.loc[day(90), "r_low"] > 0.3
    assert rolling.loc[day(250), "r_high"] < -0.3
    assert np.isnan(rolling.loc[day(150), "r"])
    assert rolling_correlation(offline("dnn", 5, AUC[:5]), pd.DataFrame()).empty

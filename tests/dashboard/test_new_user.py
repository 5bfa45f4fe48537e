"""From simulated logs with a row per request to the answer, with `init`, `run` and the dashboard alone."""

import json
import re
from datetime import UTC, datetime, timedelta

import numpy as np
from aucwatch.pipeline.config import load_config
from scipy.special import expit

from tests.command import aucwatch, show
from tests.dashboard.reader import site

USERS, REQUESTS, CANDIDATES, ITEMS = 20_000, 3_000, 20, 6
LOOKED_AT = 0.9 ** np.arange(ITEMS)
BASELINE, CLICKBAIT = "gbdt", "cover_net"
# By how much noise each model misjudges the user's moment and an item's quality, and how it weighs covers.
MODELS = {
    BASELINE: (1.0, 1.0, 0.0),
    "session_a": (0.3, 2.2, 0.0),
    "item_a": (2.0, 0.4, 0.0),
    "session_b": (0.5, 1.6, 0.0),
    "item_b": (1.7, 0.6, 0.0),
    "session_c": (0.1, 3.0, 0.0),
    "item_c": (3.0, 0.1, 0.0),
    "session_d": (0.4, 1.9, 0.0),
    "item_d": (2.4, 0.3, 0.0),
    "session_e": (0.1, 2.5, 0.0),
    CLICKBAIT: (1.0, 1.0, 0.6),
}
TEST_DAYS = (5, 5, 5, 5, 10)  # of each pair of challengers, in turn


def served_lists(rng, model, habits):
    """Each request's items in the order shown. This world is built unlike the demo's."""
    moment_noise, quality_noise, cover_weight = MODELS[model]
    moment = 0.6 * habits[:, None] + 0.8 * rng.normal(size=(len(habits), 1))
    quality, cover = rng.normal(size=(2, len(habits), CANDIDATES))

    def guess(truth, noise):
        return (truth + noise * rng.normal(size=truth.shape)) / (1 + noise**2)

    score = expit(
        -2.5 + 1.5 * guess(moment, moment_noise) + guess(quality, quality_noise) + cover_weight * cover
    )
    order = np.argsort(-score)[:, :ITEMS]
    score, quality, cover = (np.take_along_axis(each, order, 1) for each in (score, quality, cover))
    click = rng.random(score.shape) < LOOKED_AT * expit(-2.5 + 1.5 * moment + quality + 0.6 * cover)
    buys = click & (rng.random(score.shape) < expit(-0.5 - 2 * cover))
    return {
        "pctr": score.round(5),
        "clicked": click,
        "revenue": (buys * rng.lognormal(3 - 0.4 * cover, 0.6)).round(2),
        "watch_seconds": (click * rng.gamma(2, 20 * np.exp(-0.8 * cover))).round(),
    }


def write_logs(folder, seed=3):
    rng, challengers = np.random.default_rng(seed), list(MODELS)[1:]
    habits = rng.normal(size=USERS)
    first = datetime.now(UTC).date() - timedelta(sum(TEST_DAYS))
    folder.mkdir()
    for day, test in enumerate(np.repeat(range(len(TEST_DAYS)), TEST_DAYS).tolist()):
        arm_of = np.random.default_rng((seed, test)).choice(3, USERS, p=[0.4, 0.3, 0.3])
        visitors, date, lines = rng.integers(USERS, size=REQUESTS), first + timedelta(day), []
        for arm, model in enumerate([BASELINE, *challengers[2 * test : 2 * test + 2]]):
            users = visitors[arm_of[visitors] == arm]
            lists = {name: rows.tolist() for name, rows in served_lists(rng, model, habits[users]).items()}
            for user, *columns in zip(users, *lists.values(), strict=True):
                items = [dict(zip(lists, item, strict=True)) for item in zip(*columns, strict=True)]
                time = f"{date}T{len(lines) % 24:02}:30:00Z"
                request = {"ts": time, "request_id": f"{day}-{len(lines)}", "user_id": f"u{user}"}
                lines.append(json.dumps(request | {"model": model, "items": items}))
        (folder / f"{date}.jsonl").write_text("\n".join(lines))


def test_a_new_user_learns_that_auc_misleads_and_that_the_click_winner_loses_revenue(
    tmp_path, monkeypatch, reader
):
    write_logs(tmp_path / "requests")
    monkeypatch.chdir(tmp_path)
    aucwatch("init", "requests")
    assert re.search(f"firing: {CLICKBAIT} .* CTR is .* higher, but", aucwatch("run").stderr)
    alerts = show("alerts", config=tmp_path / "aucwatch.toml")
    causes = {alert["diagnosis"][0]["cause"] for alert in alerts if alert["model"].startswith("session")}
    assert causes == {"between_requests"}

    with site(load_config(tmp_path / "aucwatch.toml")) as url:
        reader.open(url)
        assert "Do not rely on AUC" in reader.text
        assert re.search("Trust (Request AUC|NDCG)", reader.text)
        assert re.search(
            rf"{CLICKBAIT}\s+in main, against {BASELINE}\s+Wins on CTR, loses on revenue", reader.text
        )

        reader.go("Tracking")
        assert re.search("(Request AUC|NDCG) has called CTR best: 10 of 10 experiments", reader.text)
        assert "A better AUC has meant a worse CTR" in reader.text

        reader.go("Alerts")
        assert re.search(rf"{CLICKBAIT} in main: .*\s+Likeliest cause: Clickbait", reader.text)
        assert re.search(
            r"session_e in main: .*\s+Likeliest cause: The gain is between requests", reader.text
        )

"""The Model page and `show` on a log with a row per request, which two models have scored."""

import json

import numpy as np
import pytest

from tests.dashboard.reader import site
from tests.site import Site, day

SETTINGS = """
[outcomes.revenue]
column = "items.revenue"
[[offline]]
path = "{date}.jsonl"
columns = { click = "items.click" }
scores = { ctr = "items.pctr_{model}" }
slices = ["platform"]
"""


@pytest.fixture(scope="module")
def lists(tmp_path_factory):
    """`pooled` knows which users click, and on <b>ios</b> nothing of items. `sharp` knows only items."""
    lists, rng = Site(tmp_path_factory.mktemp("lists"), SETTINGS), np.random.default_rng(0)
    with (lists.folder / f"{day(1)}.jsonl").open("w") as log:
        for user in range(1500):
            keen, appeal = rng.uniform(0.02, 0.9), rng.uniform(0.5, 1, 6)
            platform = "<b>ios</b>" if user % 2 else "web"
            guess = rng.permutation(appeal) if user % 2 else appeal
            clicks = rng.random(6) < keen * appeal**2
            items = [
                {
                    "click": int(click),
                    "revenue": click * 2.5,
                    "pctr_sharp": right / 2,
                    "pctr_pooled": keen * seen,
                }
                for click, right, seen in zip(clicks, appeal, guess, strict=True)
            ]
            request = {"business_line": "feed", "user": user, "platform": platform, "items": items}
            print(json.dumps(request), file=log)
    lists.run(today=9)
    return lists


@pytest.mark.parametrize(("model", "rival"), [("pooled", "sharp"), ("sharp", "pooled")])
def test_paired_differences_by_slice_equal_shows_whichever_model_comes_first(reader, lists, model, rival):
    rows = [*lists.show("pairs"), *lists.show("pairs", "--slices")]
    assert [row.get("value") for row in rows] == [None, "<b>ios</b>", "web"]
    deltas = [row["request_auc_delta"] * (1 if row["model"] == model else -1) for row in rows]
    (own,) = lists.show("offline", "--model", model)
    with site(lists.config) as url:
        reader.open(url, "model", model=model, versus=rival)
        assert reader.column("differences", 1) == ["", "<b>ios</b>", "web"]
        assert reader.column("differences", 5) == [f"{delta:+.4f}" for delta in deltas]
        assert list(reader.download("differences")["request_auc_delta"].astype(float)) == deltas
        assert ("better in AUC" in reader.text) == (model == "pooled")
        tile = reader.page.inner_text(".tile:has-text('Request AUC')")
        assert f"{own['request_auc']:.4f}" in tile
        assert f"covers {own['request_coverage']:.0%} of rows" in tile
        assert reader.page.locator(".hint").count() == 0
        reader.page.close()

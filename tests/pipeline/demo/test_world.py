"""What a model is worth follows from what it sees."""

import numpy as np
import pytest
from aucwatch.pipeline.demo import world
from aucwatch.pipeline.demo.world import BaseRates, PerCause, World
from sklearn.metrics import roc_auc_score

RATES = BaseRates(click=-3.3, purchase=-3.9)
BASELINE = PerCause(mood=0.5, context=0.5, relevance=0.5, lure=0.1, intent=0.8)
WORLD = World(np.random.default_rng(5))
REQUESTS = WORLD.requests(np.random.default_rng(6), 40_000)


def shown_by(skills):
    return REQUESTS.truth.of_items(world.rank(REQUESTS.seen_with(skills)))


def true_lifts(**changed):
    """In clicks and in revenue."""
    ours, theirs = shown_by(BASELINE._replace(**changed)), shown_by(BASELINE)
    clicks = [world.click_chance(RATES, shown).mean() for shown in (ours, theirs)]
    revenue = [WORLD.expected_revenue(RATES, REQUESTS.users, shown).mean() for shown in (ours, theirs)]
    return clicks[0] / clicks[1] - 1, revenue[0] / revenue[1] - 1


@pytest.mark.parametrize("cause", ["mood", "context"])
def test_knowing_the_user_or_the_moment_raises_auc_and_changes_nothing_online(cause):
    rng = np.random.default_rng(7)
    replay = WORLD.requests(rng, 20_000, candidates=world.POSITIONS)
    click = WORLD.respond(rng, RATES, replay.users, replay.truth).click
    before, after = (
        world.click_score(RATES, replay.seen_with(skills), skills)
        for skills in (BASELINE, BASELINE._replace(**{cause: 0.9}))
    )
    assert roc_auc_score(click.ravel(), after.ravel()) > roc_auc_score(click.ravel(), before.ravel()) + 0.01
    assert true_lifts(**{cause: 0.9}) == (0, 0)


def test_knowing_items_wins_clicks_and_revenue():
    assert min(true_lifts(relevance=0.7)) > 0.05


def test_knowing_lures_wins_clicks_and_loses_revenue():
    clicks, revenue = true_lifts(lure=0.8)
    assert clicks > 0.05
    assert revenue < -0.15


def test_items_are_shown_by_falling_score_and_the_scores_are_calibrated():
    seen = REQUESTS.seen_with(BASELINE)
    scores = world.click_score(RATES, seen.of_items(world.rank(seen)), BASELINE)
    best = -np.sort(-world.click_score(RATES, seen, BASELINE))[:, : world.POSITIONS]
    np.testing.assert_allclose(scores, best, rtol=1e-5)
    assert scores.mean() == pytest.approx(world.click_chance(RATES, shown_by(BASELINE)).mean(), rel=0.05)


def test_users_do_on_average_what_is_expected_of_them():
    rng, shown = np.random.default_rng(8), shown_by(BASELINE)
    days = [WORLD.respond(rng, RATES, REQUESTS.users, shown) for _ in range(10)]
    click, revenue = np.array([day.click for day in days]), np.array([day.revenue for day in days])
    np.testing.assert_allclose(click.mean((0, 1)), world.click_chance(RATES, shown).mean(0), rtol=0.02)
    assert revenue.mean() == pytest.approx(
        WORLD.expected_revenue(RATES, REQUESTS.users, shown).mean(), rel=0.03
    )
    assert not revenue[~click].any()

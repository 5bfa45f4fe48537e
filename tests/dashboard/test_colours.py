from datetime import date, timedelta

from aucwatch.dashboard.colours import PALETTE, assign_colours, strokes_for

START = date(2026, 1, 1)
# A baseline, and a new challenger every ten days that runs for a month.
SPANS = [("baseline", START, START + timedelta(600))] + [
    (f"challenger_{number}", START + timedelta(10 * number), START + timedelta(10 * number + 30))
    for number in range(50)
]


def test_models_that_run_together_never_share_a_colour():
    colours = assign_colours(SPANS)
    for day in (START + timedelta(age) for age in range(600)):
        running = [colours[model] for model, first, last in SPANS if first <= day <= last]
        assert len(set(running)) == len(running)


def test_later_days_and_models_change_no_colour():
    then = START + timedelta(255)
    earlier = assign_colours((model, first, min(last, then)) for model, first, last in SPANS if first <= then)
    assert earlier.items() <= assign_colours(SPANS).items()


def test_more_models_than_colours_on_one_chart_differ_by_dash():
    models = [f"m{number:02}" for number in range(3 * len(PALETTE))]
    strokes = strokes_for(models, assign_colours((model, START, START) for model in models))
    assert len(set(strokes.values())) == len(models)

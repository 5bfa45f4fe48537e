"""Whether a scored log is to give the online results too."""

from collections.abc import Sequence

from .guess import Guess
from .survey import Found

_MOST_ABOVE_SCORES = 2  # the click rate over the mean score; dropping negatives raises it further
_MOST_SHARED = 0.01  # of ids, those that several models have


def take_served(sources: Sequence[Found]) -> None:
    """Only for a log with requests or amounts that looks live, and gives what no online source does."""
    online = [each.guess for each in sources if each.guess.kind in ("report", "raw log")]
    given = {outcome for guess in online for outcome in (*guess.outcomes, *guess.joined_outcomes)}
    live = [each.guess for each in sources if _looks_live(each)]
    if len(live) == 1 and (not online or {*live[0].outcomes, *live[0].joined_outcomes} - given):
        live[0].settings["served"] = True
        live[0].doubt(
            "served",
            "these rows look like live traffic, so they give the online results too. Remove this line if"
            " they were replayed, or if negatives were sampled.",
        )


def _looks_live(source: Found) -> bool:
    guess = source.guess
    scores = guess.settings.get("scores", {})
    has_arms = "model" in guess.columns or "{model}" in source.path
    if not (
        scores
        and has_arms
        and all(isinstance(name, str) and name in guess.sample for name in scores.values())
    ):
        return False
    if guess.requests is None and not (guess.outcomes or guess.joined_outcomes):
        return False
    return not (_is_replayed(guess) or _lacks_negatives(guess))


def _is_replayed(guess: Guess) -> bool:
    """Each model then has its own copy of a request."""
    ids = [column for column in guess.sample.values() if column.is_named("key")]
    if not ids or "model" not in guess.columns:
        return False
    models = guess.sample[guess.columns["model"]].text
    return all((models.groupby(column.text).nunique() > 1).mean() > _MOST_SHARED for column in ids)


def _lacks_negatives(guess: Guess) -> bool:
    label = guess.sample.get(guess.columns.get("click", ""))
    positive = guess.settings.get("positive", {}).get("click")
    if label is None or not (label.is_label or positive):
        return False
    clicks = label.labels(positive)
    if guess.requests is not None and clicks.groupby(guess.requests).max().all():
        return True
    score = guess.sample.get(guess.settings["scores"].get("ctr", ""))
    return bool(score and score.is_probability and clicks.mean() > _MOST_ABOVE_SCORES * score.numbers.mean())

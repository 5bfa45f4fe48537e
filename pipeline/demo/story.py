"""What happens in the simulated company: its models, experiments and mishaps. Days count from 0."""

from dataclasses import dataclass, replace

DAYS = 90
FOREVER = 10**6  # a demo that is run again later goes on from where it stopped

SALES_EVENT = range(52, 55)
WINNER, WINNER_LINE = "din_v2", "feed"
WINNER_RAMP = range(24, 28)  # then it is the baseline
HOLDBACK = range(WINNER_RAMP.stop, 36)
ROLLED_BACK, ROLLBACK_LINE, ROLLBACK_DAY = "mmoe", "ads", 44
LEAKING, LEAK_LINE, LEAK = "masknet", "ads", range(86, FOREVER)
BROKEN, BROKEN_LINE, SERVING_FAULT = "dnn_v1", "search", range(84, FOREVER)
BROKEN_PLATFORM = "android"
STOCK_OUT_LINE, STOCK_OUT = "search", range(68, 73)  # no log records it
CANDIDATE = "hstu"
FIRST_BASELINE = "dnn_v1"


@dataclass(frozen=True)
class Line:
    name: str
    impressions: int  # on an ordinary day
    click_logit: float
    purchase_logit: float


LINES = (
    Line("feed", 60_000, -3.3, -3.7),
    Line("search", 50_000, -3.0, -3.3),
    Line("ads", 50_000, -3.5, -3.9),
)


@dataclass(frozen=True)
class Model:
    """Each skill is the share of one cause's variance that the model sees."""

    name: str
    mood: float  # how ready the user is to click at all: raises AUC, but reorders nothing
    match: float  # how well an item suits the user: decides what is shown
    intent: float  # how ready the user is to buy: most of the purchase AUC, and reorders nothing
    bargains: float  # a side effect of its ranking, on price and stock, which no log records


# Each challenger: its days, then per line its gains over the baseline at matching items and at reading
# users, and its side effect on purchases.
_CHALLENGERS: dict[str, tuple[range, list[tuple[float, float, float]]]] = {
    "deepfm": (range(0, 12), [(0.04, 0.03, 0.09), (-0.05, 0.04, -0.06), (0.06, -0.03, 0.06)]),
    "wide_deep": (range(0, 12), [(-0.07, -0.04, 0.06), (-0.1, -0.03, 0.03), (-0.04, 0.01, 0.12)]),
    WINNER: (range(12, 24), [(0.14, 0.04, 0.06), (0.03, 0.01, -0.12), (0.01, 0.04, -0.03)]),
    "xdeepfm": (range(12, 24), [(-0.01, 0.01, -0.12), (0.07, -0.04, 0.09), (-0.09, -0.06, -0.09)]),
    "dcn_v2": (range(24, 36), [(0.03, -0.03, 0.12), (0.11, 0.06, 0.06), (0.1, 0.03, -0.09)]),
    "autoint": (range(24, 36), [(-0.1, 0.03, -0.06), (-0.03, -0.06, -0.09), (-0.06, -0.01, 0.09)]),
    ROLLED_BACK: (range(36, 48), [(0.06, 0.06, -0.03), (0.05, 0.03, 0.12), (0.0, 0.0, 0.0)]),
    "fibinet": (range(36, 48), [(-0.05, -0.06, -0.09), (-0.07, 0.01, 0.06), (0.04, 0.06, 0.09)]),
    "dien": (range(48, 60), [(0.1, -0.01, -0.09), (0.09, -0.01, -0.09), (0.12, -0.04, -0.06)]),
    "ple": (range(48, 60), [(-0.04, 0.04, 0.12), (0.0, 0.04, -0.03), (-0.11, 0.03, 0.03)]),
    "bst": (range(60, FOREVER), [(0.07, 0.01, 0.03), (0.04, -0.03, 0.06), (0.07, 0.04, 0.06)]),
    LEAKING: (range(60, FOREVER), [(0.0, -0.03, 0.06), (-0.04, 0.03, 0.09), (0.03, -0.03, -0.03)]),
    CANDIDATE: (range(78, FOREVER), [(0.11, 0.04, 0.0), (0.06, 0.03, 0.0), (-0.03, 0.01, 0.0)]),
}
MODEL_NAMES = (FIRST_BASELINE, *_CHALLENGERS)


def traffic(line: Line, day: int) -> dict[Model, float]:
    """Each model that is scored that day, with its share of the users: 0 for a candidate."""
    names = [name for name, (days, _) in _CHALLENGERS.items() if day in days]
    shares = {name: 0.0 if name == CANDIDATE else 0.25 for name in names}
    if line.name == WINNER_LINE and day in WINNER_RAMP:  # new tests wait for the ramp to end
        shares = {WINNER: 0.5 + 0.1 * (day - WINNER_RAMP.start)}
    if line.name == WINNER_LINE and day in HOLDBACK:
        shares[FIRST_BASELINE] = 0.05
    if line.name == ROLLBACK_LINE and day >= ROLLBACK_DAY:
        shares.pop(ROLLED_BACK, None)
    shares[_baseline(line, day)] = 1 - sum(shares.values())
    return {_model(line, name): share for name, share in shares.items()}


def _baseline(line: Line, day: int) -> str:
    return WINNER if line.name == WINNER_LINE and day >= WINNER_RAMP.stop else FIRST_BASELINE


def _model(line: Line, name: str) -> Model:
    if name == FIRST_BASELINE:
        return Model(name, mood=0.55, match=0.55, intent=0.85, bargains=0.0)
    days, gains = _CHALLENGERS[name]
    base = _model(line, _baseline(line, days[-1]))
    if (line.name, name) == (ROLLBACK_LINE, ROLLED_BACK):
        # It tells users apart better and items worse: a higher AUC, and fewer clicks.
        return replace(base, name=name, mood=base.mood + 0.26, match=base.match - 0.17)
    matching, reading, bargains = gains[LINES.index(line)]
    return Model(
        name,
        base.mood + matching / 3 + reading,
        base.match + matching,
        base.intent + reading,
        base.bargains + bargains,
    )

"""A challenger has no history, so from its first days it is held against its baseline's level."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...models.tables.alerts import NOTE
from ..config.experiments import Experiment
from ..stats.arrays import WEEK, Flags, Floats
from ..stats.experiments import find_experiments
from ..stats.mean_difference import sequential_mean
from ..stats.noise.trailing import Change, Residuals, Window
from ..stats.source_choice import PREFERRED_BASES
from ..stats.windows import first_true, streak
from .incidents import Incident, Reason, earliest
from .patterns import SUSPECT_AUC_GAIN, Verdict, outruns
from .series import CLEAR, recovery
from .signals import Signal
from .watchlist import Watchlist, diluted

TRIAL_DAYS = 4 * WEEK  # by then the gap has a history, and shifts in it are found as any other
BETTER_AUC = 0.001
# A challenger that merely loses is no news, unless it loses this much: with AUC level, and with AUC worse.
LOSS_AT_LEVEL_AUC = 0.05
LOSS_AT_WORSE_AUC = 0.10


@dataclass
class _Lead:
    """The challenger's lead in one figure: on each day, and as known so far on each day of its trial."""

    signal: Signal
    daily: Residuals
    so_far: Floats  # rows: size, standard error, z

    def on(self, trial_day: int) -> Change | None:
        known = self.so_far[:, trial_day]
        return Change(*known.tolist()) if np.isfinite(known).all() else None


def find_launches(
    watchlist: Watchlist, traffic: Floats, declared: Sequence[Experiment], troubled: Flags
) -> Iterator[Incident]:
    """`troubled` marks each model's days that another incident already explains."""
    line = watchlist.line
    if not watchlist.rates or len(line.models) < 2:
        return
    # Each task may have models of its own.
    traffic = traffic * np.any([rate.readings.feed.present for rate in watchlist.rates], axis=0)
    for span in find_experiments(traffic.T, line.models, line.start, declared, hindsight=False):
        if {span.model, span.baseline} <= set(line.models) and span.last >= 0 and span.first < line.days:
            model, baseline = line.models.index(span.model), line.models.index(span.baseline)
            first = max(span.first, 0)
            launched = span.declared or bool(traffic[:, :first].any() and not traffic[model, :first].any())
            sound = ~(troubled[model] | troubled[baseline])
            while first is not None:
                trial = slice(first, min(span.last + 1, first + TRIAL_DAYS, line.days))
                if not (incident := _judge(watchlist, model, baseline, trial, sound, launched)):
                    break
                yield incident
                if not incident.ending or incident.ending.reason != Reason.RETIRED:
                    break
                # A pause ends the alert but not the experiment, so the model's return is a new trial.
                first = first_true(traffic[model, : span.last + 1] > 0, incident.ending.day + 1)


def _judge(
    watchlist: Watchlist, model: int, baseline: int, trial: slice, sound: Flags, launched: bool
) -> Incident | None:
    def leads(signals: Sequence[Signal], head_start: int = 0) -> list[_Lead]:
        return [_lead(signal, model, baseline, trial, sound, head_start) for signal in signals]

    rates = leads(watchlist.rates)
    by_preference = sorted(
        watchlist.aucs, key=lambda auc: PREFERRED_BASES["lift"].index(auc.readings.feed.basis)
    )
    aucs = leads(by_preference, head_start=WEEK)  # a replay may end when the launch begins
    feeders = leads([watchlist.feeder] if watchlist.feeder else [])
    for offset, day in enumerate(range(trial.start, trial.stop)):
        rate_lead, rate = _best(rates, offset)
        if rate_lead is None or rate is None or not np.isfinite(rate_lead.daily.size[day]) or not sound[day]:
            continue
        auc_lead, auc = _best(aucs, offset)
        basis = auc_lead and auc_lead.signal.readings.feed.basis
        verdict = _verdict(watchlist, rate, auc, basis, launched and offset >= 2)
        if verdict is None:
            continue
        if rate.size < 0 and verdict.pattern != "auc_rose" and diluted(rate, _best(feeders, offset)[1]):
            verdict = Verdict(NOTE, "extra_clicks")
        lead, change = (
            (auc_lead, auc) if auc_lead and auc and verdict.pattern == "auc_rose" else (rate_lead, rate)
        )
        recovered = recovery(lead.daily, change.size, day, 3, lead.signal.watch.gap.smallest)
        # Promoting a worse model ends its experiment but not its fault, so only a note ends with it.
        apart = first_true(streak(np.isnan(lead.daily.size[: len(sound) - watchlist.lag])) >= WEEK, day)
        ending = earliest(
            (recovered, Reason.GAP_CLOSED),
            watchlist.departure(model, lead.signal.present[model], day),
            (apart, Reason.EXPERIMENT_ENDED) if verdict.kind == NOTE else None,
        )
        return Incident(
            *verdict,
            signal="launch",
            task=watchlist.task,
            model=model,
            window=Window(trial.start, trial.start, day),
            ending=ending,
            lag=watchlist.lag,
            source=(auc_lead or rate_lead).signal.readings.feed.source,
            basis=basis,
            against=baseline,
            auc=auc,
            rate=rate,
        )
    return None


def _best(leads: list[_Lead], trial_day: int) -> tuple[_Lead | None, Change | None]:
    return next(((lead, change) for lead in leads if (change := lead.on(trial_day))), (None, None))


def _verdict(
    watchlist: Watchlist, rate: Change, auc: Change | None, basis: str | None, launched: bool
) -> Verdict | None:
    """Models that differ from the first stored day on were not `launched`: only opposite signs count then."""
    habits = watchlist.limits.rate.gap
    z = habits.z - 0.5  # far fewer days are tested than for shifts
    moved = abs(rate.z) >= z and abs(rate.size) >= habits.smallest
    better = auc is not None and auc.z >= 2 and auc.size >= BETTER_AUC
    worse = auc is not None and auc.z <= -2 and auc.size <= -BETTER_AUC
    if moved and rate.size < 0:
        if better:
            return Verdict("divergence", "better_offline_worse_online")
        if launched and auc and not worse and auc.size > -BETTER_AUC and rate.size <= -LOSS_AT_LEVEL_AUC:
            return Verdict("divergence", "online_fell")
        if launched and rate.size <= -LOSS_AT_WORSE_AUC:
            return Verdict("degradation", "both_fell" if worse else "online_fell")
    elif moved and worse and auc and auc.z <= -CLEAR:
        return Verdict("divergence" if basis == "shared" else NOTE, "worse_offline_better_online")
    suspect = (
        launched
        and auc
        and auc.z >= z
        and auc.size >= max(SUSPECT_AUC_GAIN, watchlist.limits.auc.gap.smallest)
    )
    if suspect and auc and (outruns(auc, rate) or (rate.z < CLEAR and rate.size + 2 * rate.se < auc.size)):
        return Verdict("divergence", "auc_rose")
    return None


def _lead(signal: Signal, model: int, baseline: int, trial: slice, sound: Flags, head_start: int) -> _Lead:
    """A weighted mean of same-day gaps, so that neither a ramp nor a sales event biases it."""
    noise, readings = signal.watch.gap.noise, signal.readings
    gaps = readings.values[model] - readings.values[baseline]
    sampling = readings.gap_variance(model, baseline)
    days = slice(max(trial.start - head_start, 0), trial.stop)
    by_bucket = readings.log_rate_buckets(model, days) - readings.log_rate_buckets(baseline, days)
    so_far = sequential_mean(np.where(sound[days], gaps[days], np.nan), sampling[days], by_bucket, noise)
    daily = Residuals(gaps, noise.persistent_variance(sampling), sampling + noise.sd**2)
    return _Lead(signal, daily, so_far[:, trial.start - days.start :])

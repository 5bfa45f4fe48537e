"""What a move means, given what the other rates and metrics did on the same days."""

from math import expm1
from typing import NamedTuple

from .amounts import amount_level, error_by_user
from .challengers import Z_DISCOUNT
from .daily_values import AUC
from .incidents import TaskRate
from .monitor import FOLLOWING_SHARE
from .moves import Move
from .patterns import (
    HARMLESS,
    MIN_UPSTREAM_SHARE,
    Changes,
    Classification,
    classify_offline_shift,
    classify_rate_shift,
    is_excused_by_surge,
)
from .requests import REQUEST_AUC, classify_request_loss, pull_apart
from .significance import DECISIVE_Z, SIGNIFICANT_Z, STRONG_Z
from .task_context import TaskContext, leading_rate


class Reading(NamedTuple):
    classification: Classification
    seen: Changes
    rate: Move | None
    offline: Move | None
    upstream: TaskRate | None
    request_auc: Move | None  # where it fell while AUC, which is then `offline`, rose


def read_move(context: TaskContext, move: Move) -> Reading:
    rate, offline = (
        (move, move.seen_in(context.offline)) if move.is_rate else (move.seen_in(context.rates), move)
    )
    offline, request_auc = _pulled_apart(context, move) or (offline, None)
    upstream = leading_rate((each, move.change_in(each)) for each in context.upstream_rates)
    seen = Changes(
        rate=rate and rate.change,
        offline=offline and offline.change,
        upstream_rate=upstream and upstream.change,
        metric=(offline and offline.monitor.metric) or context.metrics[0],
        basis=offline and offline.monitor.source.basis,
        is_line_wide=move.model is None,
        days=move.window.last - move.window.first + 1,
        outcome=context.outcome,
    )
    if move.is_rate:
        classification = classify_rate_shift(move.change, seen, context.settings.min_auc_change)
    elif is_excused_by_surge(move.change, seen):
        classification, request_auc = HARMLESS, None
    elif request_auc:
        classification = classify_request_loss(seen.rate, seen.basis)
    elif move.change.size > 0 and seen.metric != context.metrics[0]:
        classification = HARMLESS
    else:
        classification = classify_offline_shift(move.change, seen)
    return Reading(classification, seen, rate, offline, upstream, request_auc)


def _pulled_apart(context: TaskContext, move: Move) -> tuple[Move, Move] | None:
    """AUC and request AUC in the move's source, if it is one of them, and they rose and fell."""
    if move.monitor.metric not in (AUC, REQUEST_AUC):
        return None
    alike = [each for each in context.offline if each.source is move.monitor.source]
    auc, within = (move.seen_in(each for each in alike if each.metric == of) for of in (AUC, REQUEST_AUC))
    return (
        (auc, within) if auc and within and pull_apart(auc.change, within.change, context.settings) else None
    )


def may_be_a_few_users(move: Move) -> bool:
    """Whether big spenders who came or went could have made a move in an amount. They are in one arm each."""
    monitor, change = move.monitor, move.change
    if not monitor.daily.is_amount:
        return False
    parameters = monitor.detectors.history if move.against is None else monitor.detectors.gap
    if abs(change.z) < parameters.z - Z_DISCOUNT or change.se > parameters.max_se:
        return True
    by_user = error_by_user(monitor.daily, move.model, move.against, move.window, parameters.level_days)
    # The error is a share of the amount, so the change is taken as one too: a log would outgrow it.
    if -expm1(-abs(change.size)) < STRONG_Z * by_user:
        return True
    models = monitor.normal_models(move.window.last) if move.model is None else []
    changes = (monitor.change(model, None, move.window) for model in models)
    return any(each and each.size / change.size < FOLLOWING_SHARE for each in changes)


def follows_a_rate(context: TaskContext, move: Move) -> bool:
    """Whether an outcome got worse only as its clicks or conversions moved, which is their task's to report.

    Where that is plain, both start from their new levels, so that a later fault of the outcome's own shows.
    """
    if not (context.outcome and move.is_rate and move.change.size < 0):
        return False
    level = amount_level(move.monitor.daily, context.sign, move.model, move.against, move.window, move.change)
    growth = level.growth(move.change)
    # Each rate's change, in the direction in which the amount went.
    rates = [
        each if growth.size > 0 else -each for each in map(move.change_in, context.upstream_rates) if each
    ]
    if growth.size < 0 and any(rate.z <= -SIGNIFICANT_Z for rate in rates):
        return False  # less revenue from more clicks is news, whatever became of conversions
    size = abs(growth.size)
    if any(rate.z >= DECISIVE_Z and rate.size >= MIN_UPSTREAM_SHARE * size for rate in rates):
        for monitor in (move.monitor, *context.upstream_rates):
            monitor.accept_level(move.model, move.window.first, move.window.last)
        return True
    least = move.monitor.detectors.gap.z * growth.se
    return any(rate.z >= STRONG_Z and size - rate.size < least for rate in rates)

"""What a query adds to the stored reason of a row."""

from collections.abc import Iterable

from .language import _


def measured_before_change(settings: str, reason: str) -> str:
    """`reason` is the row's own, or empty."""
    change = _("measured before a change of {settings}").format(settings=settings)
    return several_reasons([reason, change])


def task_reason(task: str, reason: str) -> str:
    return _("{task}: {reason}").format(task=task, reason=reason)


def amount_without_error(days: int) -> str:
    return _("no error yet: a report needs {days} final days to show its noise").format(days=days)


def several_reasons(reasons: Iterable[str]) -> str:
    return _("; ").join(filter(None, reasons))

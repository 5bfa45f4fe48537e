"""Why an input gave no result."""

from .language import _


def positive_unmatched(event: str) -> str:
    return _("no row has a value that positive.{event} lists").format(event=event)

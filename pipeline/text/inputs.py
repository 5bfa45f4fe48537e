"""Why an input gave no result."""

from .language import _


def positive_unmatched(event: str) -> str:
    return _("no row has a value that positive.{event} lists").format(event=event)


def amount_in_some_files() -> str:
    return _("some of the report's files lack this amount, or hold a spreadsheet error in its place")


def amount_without_impressions() -> str:
    return _("the report gives this amount without its impressions")

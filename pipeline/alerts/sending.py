"""Send one message through Apprise, and tell truly whether it was accepted."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from logging.handlers import BufferingHandler
from typing import Any
from urllib.parse import quote, unquote

import requests
from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyType
from apprise.conversion import convert_between

from .messages import Message

UNUSABLE_URL = "Apprise cannot use this URL; see its documentation for the service's form"
_TITLE_LENGTH = 120
_ERROR_LENGTH = 300
_REASON_FIELDS = ("errcode", "errmsg", "code", "msg", "error", "message")
_watching = threading.Lock()


class Sender:
    def __init__(self, url: str) -> None:
        self._url = url
        # With no image addresses, a message makes no one fetch Apprise's logo.
        asset = AppriseAsset(app_id="aucwatch", app_desc="aucwatch", image_url_mask="", image_url_logo="")
        with _apprise_log():
            self.service: NotifyBase | None = Apprise.instantiate(url, asset=asset)

    def send(self, message: Message) -> str | None:
        """None if the channel accepted it, else why not, free of secrets."""
        if self.service is None:
            return UNUSABLE_URL
        with _apprise_log() as records, _http_outcomes() as outcomes:
            try:
                accepted = self._notify(self.service, message)
            except Exception as error:  # one plugin's bug must not stop the run or the other channels
                return f"Apprise failed with {type(error).__name__}"
        if outcomes:
            failure = _http_failure(outcomes[-1], accepted)
        else:
            failure = None if accepted else _logged_failure(records)
        return failure and _without_secrets(failure, self._url)[:_ERROR_LENGTH]

    def _notify(self, service: NotifyBase, message: Message) -> bool:
        if service.service_name != "E-Mail":  # plain-text mail acts on nothing, so names stay as they are
            message = message.defused()
        if service.service_name == "Pager Duty":
            self._pair_with_incident(service, message)

        target = service.resolve_format(NotifyFormat.TEXT)
        ours = NotifyFormat.MARKDOWN if target == NotifyFormat.MARKDOWN else NotifyFormat.TEXT

        def body(candidate: Message) -> str:
            # Escaped here, since Apprise would escape the link too. Markdown breaks only at a blank line.
            text = f"{convert_between(NotifyFormat.TEXT, ours, candidate.text)}\n{candidate.footer}"
            return text.replace("\n", "\n\n") if ours == NotifyFormat.MARKDOWN else text

        def fits(candidate: Message) -> bool:
            whole = body(candidate) if service.title_maxlen else f"{candidate.title}\r\n{body(candidate)}"
            return (
                len(convert_between(ours, target, whole).encode()) <= service.body_maxlen
            )  # WeCom counts bytes

        message = message.shortened(
            min(service.title_maxlen or service.body_maxlen // 8, _TITLE_LENGTH), fits
        )
        return service.notify(
            title=message.title, body=body(message), notify_type=NotifyType(message.tone), body_format=ours
        )

    def _pair_with_incident(self, pager: Any, message: Message) -> None:
        """Left alone, the message that an alert is resolved would open a second incident."""
        pager.dedup = f"aucwatch-{message.incident}"
        pager.action = "resolve" if message.tone == "success" else "trigger"


def _http_failure(outcome: requests.Response | Exception, accepted: bool) -> str | None:
    if isinstance(outcome, Exception):
        return None if accepted else f"no answer from the service ({type(outcome).__name__})"
    first = (outcome.history or [outcome])[0]
    if first.request.method != outcome.request.method and first.status_code != HTTPStatus.SEE_OTHER:
        return f"redirected with HTTP {first.status_code}, which drops the message; check the URL"
    try:
        reply = dict(outcome.json())
    except (ValueError, TypeError):
        reply = {"error": outcome.text} if re.fullmatch(r"[a-z_]{1,60}", outcome.text) else {}  # as Slack's
    if accepted and reply.get("errcode") in (0, "0", None):  # DingTalk and WeCom refuse with HTTP 200
        return None
    # Never the whole reply, which may echo the request with its credentials.
    details = [f"{field} {reply[field]}" for field in _REASON_FIELDS if field in reply]
    return ", ".join([f"refused with HTTP {outcome.status_code}", *details])


def _logged_failure(records: list[logging.LogRecord]) -> str:
    """Apprise gives a mail server's reply only in its debug log."""
    lines = [(record.levelno, record.getMessage()) for record in records]
    telling = [text for level, text in lines if level >= logging.WARNING or "Exception" in text]
    return "; ".join(dict.fromkeys(telling)) or "refused"


def _without_secrets(text: str, url: str) -> str:
    """Any part of a URL can be its secret, even the host, and a service may quote it back."""
    written = re.split(r"[?&][\w-]+=|[/:@?&=#,]", url.partition("://")[2])
    parts = {form for part in written for form in (part, unquote(part), quote(unquote(part), safe=""))}
    for part in sorted(parts - {""}, key=len, reverse=True):
        pattern = re.escape(part) if len(part) > 5 else rf"(?<!\w){re.escape(part)}(?!\w)"
        text = re.sub(pattern, "***", text, flags=re.IGNORECASE)
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


@contextmanager
def _apprise_log() -> Iterator[list[logging.LogRecord]]:
    """Apprise's log holds URLs, so it goes nowhere but here."""
    logger, handler = logging.getLogger("apprise"), BufferingHandler(capacity=10_000)
    with _watching:
        before = logger.handlers, logger.propagate, logger.level
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.DEBUG)
        try:
            yield handler.buffer
        finally:
            logger.handlers, logger.propagate, level = before
            logger.setLevel(level)


@contextmanager
def _http_outcomes() -> Iterator[list[requests.Response | Exception]]:
    """This thread's responses. Apprise keeps them to itself, and has no hook that would show them."""
    outcomes: list[requests.Response | Exception] = []
    request, thread = requests.Session.request, threading.get_ident()

    def watched(*args: Any, **kwargs: Any) -> requests.Response:
        seen = outcomes if threading.get_ident() == thread else []
        try:
            seen.append(response := request(*args, **kwargs))
        except requests.RequestException as error:
            seen.append(error)
            raise
        return response

    requests.Session.request = watched
    try:
        yield outcomes
    finally:
        requests.Session.request = request

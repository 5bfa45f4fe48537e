"""Signed messages for Feishu and Lark robots. Apprise's plugins ignore the secret in `feishu://secret@token`."""

import hmac
import json
import time
from base64 import b64encode
from typing import Any

import requests
from apprise import NotifyBase
from apprise.plugins.feishu import NotifyFeishu
from apprise.plugins.lark import NotifyLark


def needs_signature(service: NotifyBase) -> bool:
    return isinstance(service, NotifyFeishu | NotifyLark) and bool(service.user)


def post_signed(robot: Any, title: str, body: str) -> bool:
    """Answers and logs as a plugin's `notify` does."""
    robot.throttle()
    timestamp = str(int(time.time()))
    signature = hmac.digest(f"{timestamp}\n{robot.user}".encode(), b"", "sha256")  # the message is empty
    payload = {
        "timestamp": timestamp,
        "sign": b64encode(signature).decode(),
        "msg_type": "text",
        "content": {"text": f"{title}\n{body}"},
    }
    try:
        return requests.post(
            robot.webhook_url
            if isinstance(robot, NotifyLark)
            else robot.notify_url.format(token=robot.token),
            data=json.dumps(payload, ensure_ascii=False).encode(),  # escapes would pass the size limit
            headers={"Content-Type": "application/json; charset=utf-8"},
            verify=robot.verify_certificate,
            timeout=robot.request_timeout,
        ).ok
    except requests.RequestException as error:
        robot.logger.debug("Socket Exception: %s", error)
        return False

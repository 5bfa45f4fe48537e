"""Each service's own Apprise plugin, with its fixed address pointed at a server on loopback."""

import json
import logging

import pytest
import requests
from apprise.plugins import dingtalk, feishu, pagerduty, slack, wecombot
from aucwatch.pipeline.alerts.delivery import deliver

from tests.delivery.examples import announce, deliveries, notifying

SECRET = "s3cretT0ken"
SERVICES = ["slack", "teams", "pagerduty", "dingtalk", "feishu", "wecom", "webhook"]


@pytest.fixture
def urls(webhook, monkeypatch):
    local = f"http://{webhook.address}"
    monkeypatch.setattr(slack.NotifySlack, "webhook_url", local)
    monkeypatch.setattr(dingtalk.NotifyDingTalk, "notify_url", local + "/{token}")
    monkeypatch.setattr(feishu.NotifyFeishu, "notify_url", local + "/{token}")
    monkeypatch.setattr(wecombot.NotifyWeComBot, "notify_url", local + "/{key}")
    monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, "us", local)
    return {
        "slack": f"slack://T1AAAAAAA/B1BBBBBBB/{SECRET}",
        "teams": f"workflow://{webhook.address}/flow1/{SECRET}",
        "pagerduty": f"pagerduty://{SECRET}@apikey1",
        "dingtalk": f"dingtalk://{SECRET}",
        "feishu": f"feishu://{SECRET}",
        "wecom": f"wecombot://{SECRET}",
        "webhook": f"json://user:{SECRET}@{webhook.address}/hook",
    }


@pytest.fixture(autouse=True)
def _teams_over_plain_http(monkeypatch, webhook):
    """The Teams plugin takes any host, but only HTTPS."""
    post = requests.post
    secure, plain = f"https://{webhook.address}", f"http://{webhook.address}"
    monkeypatch.setattr(requests, "post", lambda url, **options: post(url.replace(secure, plain), **options))


def send(store, url, **changed):
    config = notifying(url)
    announce(store, config, **changed)
    return deliver(store, config)


@pytest.mark.parametrize("service", SERVICES)
def test_names_cannot_mention_tag_or_link(store, webhook, urls, service):
    name = '<!channel> <at user_id="all">x</at> @all @here [pay](https://evil.example) 模型'
    assert send(store, urls[service], model=name, summary=f"CTR of {name} fell") == []

    (payload,) = webhook.received
    text = json.dumps(payload, ensure_ascii=False)
    for active in ("<!", "<at", "@all", "@here", "](", "https://evil", "github.com"):
        assert active not in text
    assert "模型" in text
    assert "https://ml.example.com/auc/alerts?id=0a1b2c3d" in text


@pytest.mark.parametrize(
    ("service", "limit", "body"),
    [
        ("teams", 1000, lambda payload: payload["attachments"][0]["content"]["body"][-1]["text"]),
        ("pagerduty", 1024, lambda payload: payload["payload"]["summary"]),
        ("wecom", 2048, lambda payload: payload["text"]["content"]),
    ],
)
def test_a_long_message_is_cut_to_the_services_limit_and_keeps_its_link(
    store, webhook, urls, service, limit, body
):
    send(store, urls[service], model="型" * 190, summary="点击率_下降" * 500)
    text = body(webhook.received[0])
    assert limit * 0.8 < len(text.encode()) <= limit
    assert "alerts?id=0a1b2c3d" in text


@pytest.mark.parametrize(
    ("service", "reply"),
    [
        ("dingtalk", {"errcode": 310000, "errmsg": "keywords not in content"}),
        ("wecom", {"errcode": 93000, "errmsg": "invalid webhook url"}),
        ("feishu", {"code": 19024, "msg": "Key Words Not Found"}),
    ],
)
def test_a_refusal_under_http_200_is_shown_and_tried_again(store, webhook, urls, service, reply):
    webhook.reply = lambda _: (200, reply)
    send(store, urls[service])
    (row,) = deliveries(store)
    assert row["state"] == "failed"
    assert all(str(value) in row["error"] for value in reply.values())

    webhook.reply = lambda _: (200, {"errcode": 0, "code": 0})
    deliver(store, notifying(urls[service]))
    assert deliveries(store)[0]["state"] == "sent"


@pytest.mark.parametrize("service", SERVICES)
def test_a_secret_that_the_service_quotes_back_reaches_neither_log_nor_store(
    store, webhook, urls, service, caplog
):
    caplog.set_level(logging.DEBUG, "apprise")
    webhook.reply = lambda _: (403, {"error": f"bad token {SECRET}"})
    (failure,) = send(store, urls[service])

    assert "HTTP 403, error bad token ***" in failure
    assert SECRET not in caplog.text
    assert not any(SECRET.encode() in file.read_bytes() for file in store.file.parent.iterdir())


def test_a_url_that_apprise_cannot_use_fails_without_being_shown(store, caplog):
    (failure,) = send(store, f"nosuchservice://{SECRET}")
    assert "cannot use this URL" in failure
    assert SECRET not in failure + caplog.text


def test_pagerduty_resolves_the_incident_that_the_alert_opened(store, webhook, urls):
    send(store, urls["pagerduty"])
    send(store, urls["pagerduty"], id="other")
    send(store, urls["pagerduty"], event="resolved")
    opened, other, closed = ((payload["event_action"], payload["dedup_key"]) for payload in webhook.received)
    assert (opened[0], closed[0]) == ("trigger", "resolve")
    assert opened[1] == closed[1] != other[1]


def test_mail_is_plain_text_with_names_as_they_are_and_no_added_header(store, mailbox):
    send(store, mailbox.url, model="<b>模型@2</b>\r\nBcc: x@example.com", summary="<b>模型@2</b> fell")
    (mail,) = mailbox.received
    assert mail.get_content_type() == "text/plain"
    assert "<b>模型@2</b> fell" in mail.get_content()
    assert "<b>模型@2</b>" in mail["Subject"]
    assert mail["Bcc"] is None


def test_a_mail_servers_refusal_is_shown(store, mailbox):
    mailbox.refusal = "552 mailbox is full"
    (failure,) = send(store, mailbox.url)
    assert "mailbox is full" in failure
    assert deliveries(store)[0]["state"] == "failed"


def test_a_redirect_to_a_sign_in_page_is_not_counted_as_sent(store, webhook, urls):
    webhook.reply = lambda _: (302, "")
    (failure,) = send(store, urls["webhook"])
    assert "redirected with HTTP 302" in failure

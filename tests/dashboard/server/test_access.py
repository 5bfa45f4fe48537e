import re

import pytest
from aucwatch.dashboard.server.access import USER_KEY, Gate
from aucwatch.dashboard.server.listener import serving
from aucwatch.dashboard.server.site import create_site
from aucwatch.pipeline.config import Config
from aucwatch.pipeline.config.dashboard import DashboardSettings
from werkzeug import Client, Response

from tests.command import aucwatch
from tests.dashboard.server.client import CALLBACK, ask, signed

PROXY = {"user_header": "X-Forwarded-User", "trusted_proxies": ["127.0.0.2"]}


def through_gate(settings, headers, method="POST", peer="127.0.0.1"):
    """The reply of an app that only says who the user is."""

    def app(environ, start_response):
        return Response(str(environ[USER_KEY]))(environ, start_response)

    gate = Gate(app, DashboardSettings(**settings))
    headers = {"Host": "127.0.0.1:8050"} | headers
    return Client(gate).open("/", method=method, headers=headers, environ_base={"REMOTE_ADDR": peer})


def test_every_route_but_healthz_needs_the_password(site, store):
    settings = {"password": "口令 pass", "prefix": "/auc/"}
    origin = site(**settings).removesuffix("/auc/")
    rules = create_site(Config(dashboard=settings), store).app.url_map.iter_rules()
    paths = {re.sub("<.*?>", "x", rule.rule) for rule in rules} - {"/auc/healthz"}
    assert {"/auc/", "/auc/metrics", f"/auc/{CALLBACK}"} < paths

    for path in [*paths, "/auc/healthz/", "/auc/healthz/../metrics"]:
        assert ask(origin + path).status == ask(origin + path, post={}).status == 401, path
    assert ask(f"{origin}/auc/healthz").status == 200
    assert ask(f"{origin}/auc/", signed("wrong")).status == 401
    assert ask(f"{origin}/auc/", signed("口令 pass", user="other")).status == 401
    assert ask(f"{origin}/auc/", signed("口令 pass")).status == 200
    assert "is at /auc/" in ask(f"{origin}/", signed("口令 pass")).text


def test_an_unknown_host_name_is_refused(site):
    url = site(public_url="https://ml.example.com/")
    hosts = {"localhost:1": 200, "[::1]:1": 200, "ML.example.com": 200, "evil.example": 400, "[": 400}
    assert {host: ask(url, {"Host": host}).status for host in hosts} == hosts


def test_the_user_header_counts_only_from_the_trusted_proxy(site):
    url, named = site(**PROXY), {"X-Forwarded-User": "ana"}
    assert ask(url, named, source="127.0.0.2").status == 200
    assert ask(url, source="127.0.0.2").status == 403
    assert ask(url, named | {"X-Forwarded-For": "127.0.0.2"}).status == 403
    assert ask(url, {"X_Forwarded_User": "ana"}, source="127.0.0.2").status == 403
    assert ask(url, named | {"Host": "evil.example"}, source="127.0.0.2").status == 400


def test_the_app_learns_who_signed_in():
    both, named = PROXY | {"password": "pass"}, {"X-Forwarded-User": "李雷".encode().decode("latin-1")}
    assert through_gate(both, named, peer="127.0.0.2").text == "李雷"
    assert through_gate(both, named | signed("pass")).text == "aucwatch"
    assert through_gate({}, named).text == "None"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://127.0.0.1:8050"}, 200),
        ({"Origin": "https://ml.example.com"}, 200),
        ({"Origin": "http://127.0.0.1:9999"}, 403),
        ({"Origin": "https://evil.example"}, 403),
        ({"Origin": "null"}, 403),
        ({}, 200),
    ],
)
def test_another_sites_page_cannot_call_back_even_with_the_password(headers, status):
    settings = {"password": "pass", "public_url": "https://ml.example.com/"}
    assert through_gate(settings, headers | signed("pass")).status_code == status


def test_a_link_from_another_site_opens():
    assert through_gate({}, {"Sec-Fetch-Site": "cross-site"}, method="GET").status_code == 200


def test_pages_may_load_nothing_from_other_hosts_nor_be_framed(site):
    policy = ask(site()).headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "frame-ancestors 'none'" in policy
    assert not re.search(r"https?:|\*|unsafe-eval", policy)


def test_listening_beyond_loopback_needs_a_way_to_sign_in(tmp_path, store):
    (config := tmp_path / "aucwatch.toml").write_text("")
    refusal = aucwatch("serve", "--host", "0.0.0.0", "--port", 0, config=config, status=2).stderr
    assert "set [dashboard] password" in refusal

    with serving(Config(dashboard={"password": "pass"}), store, "0.0.0.0", 0) as url:
        assert ask(f"http://127.0.0.1:{url.rpartition(':')[2]}").status == 401


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('password = ""', "is empty"),
        ('user_header = "X-User"', "together"),
        ('user_header = "X-User"\ntrusted_proxies = ["0.0.0.0/0"]', "would let anyone"),
        ('public_url = "ml.example.com"', "https://"),
    ],
)
def test_settings_that_would_not_protect_are_refused(tmp_path, text, message):
    (config := tmp_path / "aucwatch.toml").write_text(f"[dashboard]\n{text}")
    assert message in aucwatch("serve", config=config, status=2).stderr

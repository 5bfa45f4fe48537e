"""The manual's own nginx settings, with a real nginx and a real browser."""

import re
import socket
import subprocess
import time
from pathlib import Path

import pytest
from aucwatch.models.alerts import get_alert
from aucwatch.models.tables.alerts import Alert
from playwright.sync_api import expect, sync_playwright
from sqlalchemy import insert, update

from tests.dashboard.server.client import CALLBACK, ask, signed
from tests.needs import require
from tests.pipeline.notifications.examples import alert

MANUAL = Path(__file__).resolve().parents[3] / "docs" / "access.md"
ID = alert()["id"]


@pytest.fixture
def nginx(site, tmp_path):
    """The dashboard's address through nginx, its own address, and that of another site."""
    program = require("nginx")
    direct = site(prefix="/auc/", user_header="X-Forwarded-User", trusted_proxies=["127.0.0.1"])
    locations = re.search(r"```nginx\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        port, other_port = first.getsockname()[1], second.getsockname()[1]
    temporary = [f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")]
    (tmp_path / "htpasswd").write_text("ana:{PLAIN}pass\n")
    (tmp_path / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log off; {" ".join(temporary)}
            server {{
                listen 127.0.0.1:{port};
                {locations.replace("http://127.0.0.1:8050", direct.removesuffix("/auc/"))}
            }}
            server {{ listen 127.0.0.1:{other_port}; default_type text/html; return 200 "another site"; }}
        }}""")
    with subprocess.Popen([program, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as server:
        try:
            while not (tmp_path / "nginx.pid").exists():
                assert server.poll() is None
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}/auc/", direct, f"http://127.0.0.1:{other_port}/"
        finally:
            server.terminate()


def test_only_healthz_answers_without_signing_in(nginx):
    url, direct, _ = nginx
    claimed = {"X-Forwarded-User": "ana"}
    assert ask(f"{url}healthz").status == 200
    for path in ("", "metrics", "_dash-layout", "assets/icon.svg"):
        assert ask(url + path, claimed).status == 401
        assert ask(direct + path).status == 403
        assert ask(direct + path, claimed, source="127.0.0.2").status == 403
        assert ask(url + path, signed("pass", "ana")).status == 200


def test_a_user_acknowledges_under_their_name_and_another_site_cannot(nginx, store):
    url, _, other_site = nginx
    with store.write() as conn:
        conn.execute(insert(Alert).values(alert()))

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium"))
        page = browser.new_page(http_credentials={"username": "ana", "password": "pass"})
        errors, requests = [], []
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("request", lambda request: requests.append(request))
        page.goto(f"{url}alerts?id={ID}")
        page.get_by_role("button", name="Acknowledge").click(timeout=60_000)
        expect(page.get_by_text("ana", exact=True)).to_be_visible(timeout=60_000)
        assert errors == []
        assert [request.url for request in requests if not request.url.startswith(url)] == []
        assert store.reading(lambda conn: get_alert(conn, ID))["state"] == "acknowledged"

        store.writing(lambda conn: conn.execute(update(Alert).values(state="firing")))
        press = [request.post_data for request in requests if "acknowledge" in (request.post_data or "")][-1]
        page.goto(other_site)
        with page.expect_response(url + CALLBACK) as reply:
            options = {"method": "POST", "mode": "no-cors", "credentials": "include", "body": press}
            page.evaluate("([url, options]) => { fetch(url, options) }", [url + CALLBACK, options])
        assert reply.value.status == 403
        assert store.reading(lambda conn: get_alert(conn, ID))["state"] == "firing"

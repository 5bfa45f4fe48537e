import logging

import pytest
from playwright.sync_api import sync_playwright

from tests.dashboard import company
from tests.dashboard.reader import Reader, site
from tests.needs import require

# No name resolves, so not even a faulty page could reach another host.
_FLAGS = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@pytest.fixture(scope="module")
def browser_context():
    """Shared, so that Plotly is compiled once. Playwright's event loop must not outlive the module."""
    chromium = require("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_FLAGS)
        yield browser.new_context(viewport={"width": 1280, "height": 900})


@pytest.fixture
def reader(browser_context, caplog):
    with browser_context.new_page() as page:
        reader = Reader(page)
        yield reader
    assert reader.faults == []
    assert not [
        each for each in caplog.get_records("call") if each.exc_info and each.levelno >= logging.ERROR
    ]


@pytest.fixture(scope="module")
def url(config):
    """Of the dashboard on the module's own `config`."""
    with site(config) as url:
        yield url


@pytest.fixture
def files(tmp_path):
    company.write_files(tmp_path)
    return tmp_path

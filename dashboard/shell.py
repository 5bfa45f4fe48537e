"""The frame around every page, and which page a URL leads to."""

from collections.abc import Callable
from typing import NamedTuple

from dash import dcc, html
from dash.development.base_component import Component

from ..models import catalog
from ..pipeline.config.dashboard import DashboardSettings
from .address import Address
from .components import Child, callout, heading, link
from .pages import alerts, model, overview, runs, tracking
from .visit import Visit

POLL_SECONDS = 15


class Page(NamedTuple):
    title: str
    render: Callable[[Visit], list[Child]]
    needs_figures: bool
    keeps: tuple[str, ...] = ()  # filters that it takes over from the page before


PAGES = {
    "": Page("Overview", overview.render, True),
    "tracking": Page("Tracking", tracking.render, True, ("line", "task")),
    "model": Page("Model", model.render, True, ("line", "task")),
    "alerts": Page("Alerts", alerts.render, False),
    "runs": Page("Runs", runs.render, False),
}


def layout(settings: DashboardSettings) -> Component:
    icon = html.Img(src=f"{settings.prefix}assets/icon.svg", width=26, height=26, alt="")
    top = [
        link([icon, "aucwatch"], settings.prefix, "brand"),
        html.Nav(id="nav"),
        html.Button(id="theme", title="Switch between light and dark"),
    ]
    return html.Div(
        [
            html.Header(html.Div(top, className="top-row"), className="top"),
            html.Div(settings.notice, className="notice") if settings.notice else None,
            html.Main(id="page"),
            dcc.Location(id="url", refresh=False),
            dcc.Interval(id="poll", interval=POLL_SECONDS * 1000),
            *(dcc.Store(id=name) for name in ("drawn", "changed", "acted")),
        ]
    )


def navigation(address: Address, firing: int) -> list[Child]:
    links = []
    for path, page in PAGES.items():
        href = address.to(path, **{name: address.get(name) for name in page.keeps})
        count = html.Span(firing, className="count", title="Firing") if path == "alerts" and firing else None
        links.append(link([page.title, count], href, current="page" if path == address.page else None))
    return links


def render(visit: Visit) -> list[Child]:
    page = PAGES.get(visit.address.page)
    if page is None:
        return [heading("No such page", "Pick one from the bar above.")]
    if page.needs_figures and not visit.cached(catalog.lines):
        return [_welcome(visit)]
    title, *rest = page.render(visit)
    remarks = html.Div([callout(remark) for remark in visit.remarks], className="remarks")
    return [title, remarks, *(part for part in rest if part is not None)]


def _welcome(visit: Visit) -> Component:
    steps = [
        ("aucwatch init logs/", "writes a config from your files; the present one has no source."),
        ("aucwatch check", "shows how each source is read, and stores nothing."),
        ("aucwatch run", "reads every day. This page then fills by itself."),
    ]
    if visit.config.sources:
        del steps[0]
    failures = ["Runs have been tried; ", link("see what went wrong", visit.address.to("runs")), "."]
    tried = catalog.run_days(visit.conn) or len(catalog.runs_without_a_day(visit.conn))
    parts = [
        heading("No figures yet", "The store is empty. To fill it:"),
        html.Ol([html.Li([html.Code(command), " ", words]) for command, words in steps]),
        callout(failures) if tried else None,
        html.P(["To look around first, try ", html.Code("aucwatch demo"), "."], className="note"),
    ]
    return html.Section(parts, className="card welcome")

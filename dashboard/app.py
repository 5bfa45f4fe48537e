"""The Dash app: one callback draws whatever page the URL names, from one moment of the store."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import flask
from dash import Dash, Input, Output, State, no_update

from ..models import reads
from ..models.alerts import count_firing
from ..models.errors import StoreError
from ..models.store import Store
from ..pipeline.config.root import Config
from . import actions, files, shell, threshold
from .address import Address
from .components import heading
from .visit import Memo, Visit

log = logging.getLogger("aucwatch")

_INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="PREFIXassets/icon.svg">{%css%}</head>
<body>{%app_entry%}<footer>{%config%}{%scripts%}{%renderer%}</footer></body>
</html>"""


def create_app(config: Config, store: Store) -> Dash:
    prefix = config.dashboard.prefix
    app = Dash(
        __name__,
        title="aucwatch",
        update_title=None,
        url_base_pathname=prefix,
        index_string=_INDEX.replace("PREFIX", prefix),
        suppress_callback_exceptions=True,  # pages bring their own components
    )
    app.layout = shell.layout(config.dashboard)
    memo = Memo()

    @contextmanager
    def open_visit(address: Address) -> Iterator[Visit]:
        with store.read() as conn:
            yield Visit(config, conn, reads.version(conn), address, memo)

    @app.callback(
        Output("page", "children"),
        Output("nav", "children"),
        Output("drawn", "data"),
        Input("url", "pathname"),
        Input("url", "search"),
        Input("changed", "data"),
        Input("acted", "data"),
    )
    def draw(path: str | None, query: str | None, *_: object) -> tuple[Any, Any, Any]:
        address = Address.parse(prefix, path or prefix, query or "")
        try:
            with open_visit(address) as visit:
                firing = count_firing(visit.conn)
                return shell.render(visit), shell.navigation(address, firing), stamp(visit.version, firing)
        except StoreError as error:
            trouble = heading("The store does not answer", f"{error}. This page tries again by itself.")
        except Exception:  # or the page before would stay, under this page's URL
            log.exception("Could not draw %r", address.changed())
            trouble = heading("This page could not be drawn", "The server's log says why.")
        return trouble, shell.navigation(address, 0), None

    def stamp(version: str, firing: int) -> str:
        """A silence lapses and data grows stale by the clock alone."""
        return f"{version} {firing} {config.today()}"

    @app.callback(
        Output("changed", "data"),
        Input("poll", "n_intervals"),
        State("drawn", "data"),
        prevent_initial_call=True,
    )
    def poll(polls: int, drawn: str | None) -> Any:
        try:
            with store.read() as conn:
                return no_update if stamp(reads.version(conn), count_firing(conn)) == drawn else polls
        except StoreError:
            return no_update  # what is on the page is better than nothing

    @app.server.get(f"{prefix}download/<table>.csv")
    def download(table: str) -> flask.Response:
        address = Address(prefix, "", flask.request.args.to_dict(flat=False))
        with open_visit(replace(address, page=address.get("path") or "")) as visit:
            shell.render(visit)
        if table not in visit.tables:
            flask.abort(404)
        return files.csv_response(visit.tables[table])

    app.server.add_url_rule(f"{prefix}plotly.js", view_func=files.plotly_response)
    threshold.register(app)
    actions.register(app, store)
    return app

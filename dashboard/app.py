"""The Dash app."""

from typing import TYPE_CHECKING

from dash import Dash, html

from ..pipeline.config.root import Config

if TYPE_CHECKING:
    from ..models.store import Store


def create_app(config: Config, store: "Store") -> Dash:
    app = Dash(__name__, title="aucwatch", url_base_pathname=config.dashboard.prefix)
    app.layout = html.Main([html.H1("aucwatch"), html.P(config.dashboard.notice)])
    return app

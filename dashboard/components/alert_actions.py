"""Acknowledging, silencing and closing an alert: the only writes that the dashboard makes."""

from datetime import timedelta
from typing import Any

import flask
from dash import ALL, Dash, Input, Output, State, ctx, dcc, html, no_update

from ...models import alerts
from ...models.errors import StoreError
from ...models.store import Store
from ...pipeline import queries
from ...pipeline.job.analyse_alerts import close_alert
from ...pipeline.queries import Row
from .cards import Child, callout

_SILENCES = {"silence-day": timedelta(1), "silence-week": timedelta(7)}
_BUTTONS = {
    "acknowledge": ("Acknowledge", "Say that someone is on it; it stays open until it ends"),
    "silence-day": ("Silence for a day", "It is announced again if it still fires by then"),
    "silence-week": ("Silence for a week", "It is announced again if it still fires by then"),
    "close": ("Close", "Accept the present level as normal; needs a note"),
}
_MAX_NOTE_LENGTH = 2000  # characters: a few paragraphs, and no pasted log


def controls(alert: Row) -> Child:
    buttons = [
        html.Button(
            text,
            id={"action": action, "alert": alert["id"]},
            title=hint,
            className="button primary" if action == "acknowledge" else "button",
        )
        for action, (text, hint) in _BUTTONS.items()
        if (action, alert["state"]) != ("acknowledge", "acknowledged")
    ]
    # What is being typed outlasts a redraw for new data, but not a change to the alert.
    draft = f"{alert['id']} {alert['state']} {alert['note']}"
    note = dcc.Input(
        id="note",
        value="",
        placeholder="Add a note",
        maxLength=_MAX_NOTE_LENGTH,
        autoComplete="off",
        persistence=draft,
        persistence_type="memory",
    )
    return html.Div(
        [html.Div([note, *buttons], className="inline"), html.Div(id="refusal")], className="actions"
    )


def register(app: Dash, store: Store) -> None:
    @app.callback(
        Output("acted", "data"),
        Output("refusal", "children"),
        Input({"action": ALL, "alert": ALL}, "n_clicks"),
        State("note", "value"),
        prevent_initial_call=True,
    )
    def act(_clicks: list[int | None], note: str | None) -> tuple[Any, Any]:
        button = ctx.triggered_id
        if button is None or not ctx.triggered[0]["value"]:  # the buttons were drawn, not pressed
            return no_update, no_update
        action, alert_id = button["action"], button["alert"]
        signed = {"by": flask.g.get("user"), "note": (note or "").strip()[:_MAX_NOTE_LENGTH] or None}
        if action == "close" and not signed["note"]:
            return no_update, callout("Add a note that says why this alert can be closed.")
        try:
            with store.write() as conn:
                if action == "acknowledge":
                    alerts.acknowledge(conn, alert_id, **signed)
                elif action == "close":
                    close_alert(conn, alert_id, **signed)
                else:
                    alerts.silence(conn, alert_id, alerts.utc_now() + _SILENCES[action], **signed)
                return queries.version(conn), None
        except (alerts.AlertNotOpenError, StoreError) as error:
            return no_update, callout(f"Nothing was changed: {error}.", "bad")

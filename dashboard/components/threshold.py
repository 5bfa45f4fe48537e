"""The threshold slider and its confusion matrix. Every step is sent at once, so dragging needs no request."""

import numpy as np
import pandas as pd
from dash import ALL, ClientsideFunction, Dash, Input, Output, State, dcc, html

from ...pipeline.queries import records
from .. import formats
from ..context import PageContext
from .cards import Child, card, facts

# In the order that the card shows them.
_READINGS: dict[str, formats.Format] = {
    "threshold": "{:.4g}".format,
    **dict.fromkeys(("tp", "fn", "fp", "tn"), formats.count),
    **dict.fromkeys(("precision", "recall"), formats.share),
    "f1": formats.short_decimal,
    "accuracy": formats.share,
}


def choose_step(context: PageContext, roc: pd.DataFrame) -> int:
    """The row of `roc` nearest to the URL's threshold, or else the one with the best F1."""
    try:
        return int(
            np.argmin(np.abs(roc["threshold"].to_numpy() - float(context.address.get("threshold") or "")))
        )
    except ValueError:
        return _best_step(roc)


def _best_step(roc: pd.DataFrame) -> int:
    return int(np.argmax(roc["f1"].to_numpy()))


def threshold_card(roc: pd.DataFrame, step: int) -> Child:
    points = records(roc)[::-1]
    steps = [
        {
            "threshold": point["threshold"],
            "false_positive_rate": point["fpr"],
            "true_positive_rate": point["tpr"],
            "texts": [write(point[name]) for name, write in _READINGS.items()],
        }
        for point in points
    ]
    start, best = len(steps) - 1 - step, len(steps) - 1 - _best_step(roc)  # the slider runs from low to high
    shown = dict(zip(_READINGS, steps[start]["texts"], strict=True))

    def reading(name: str) -> Child:
        return html.Span(shown[name], id={"reading": name})

    def cell(name: str, words: str, tone: str) -> Child:
        parts = [html.Strong(reading(name)), html.Span(words, className="note")]
        return html.Div(parts, className=f"matrix-cell {tone}")

    def side(words: str) -> Child:
        return html.Span(words, className="note")

    slider = dcc.Slider(
        id="threshold",
        min=0,
        max=max(len(steps) - 1, 1),
        step=1,
        value=start,
        marks={best: "Best F1"},
        disabled=len(steps) == 1,
        updatemode="drag",
        allow_direct_input=False,
    )
    matrix = [
        *map(side, ("", "Predicted positive", "Predicted negative")),
        *(side("Positive"), cell("tp", "true positives", "good"), cell("fn", "false negatives", "bad")),
        *(side("Negative"), cell("fp", "false positives", "bad"), cell("tn", "true negatives", "good")),
    ]
    scores = {"Precision": "precision", "Recall": "recall", "F1": "f1", "Accuracy": "accuracy"}
    body = [
        html.Div([html.H3(["Score ≥ ", reading("threshold")]), slider]),
        html.Div(matrix, className="matrix"),
        facts({title: reading(name) for title, name in scores.items()}),
    ]
    return card(
        "Threshold",
        "The result of calling every row at or above this score positive; it is the dot on the ROC curve.",
        html.Div(body, className="threshold"),
        dcc.Store(id="threshold-steps", data=steps),
    )


def register(app: Dash) -> None:
    app.clientside_callback(
        ClientsideFunction("aucwatch", "showThreshold"),
        Output({"reading": ALL}, "children"),
        Output("roc", "figure"),
        Input("threshold", "value"),
        State("threshold-steps", "data"),
        prevent_initial_call=True,
    )

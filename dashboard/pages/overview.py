"""Overview: where AUC can be trusted, what is firing, and how fresh the data is."""

from collections import Counter

import pandas as pd
from dash import html

from ...models import catalog
from ...pipeline.config.tasks import rate_name
from ...pipeline.tracking.intervals import counted
from ...pipeline.tracking.wording import exchange_sentence, verdict_sentence
from .. import formats
from ..components import Child, answer, heading, row, scripted, status
from ..formats import Row
from ..standings import TREND_DAYS, Key, read_latest_experiments, read_standings
from ..table import Cell, Column, table_card, verdict_cell
from ..visit import Visit
from .alerts import alert_table, open_alerts
from .runs import freshness

_IN_WORDS = {
    "tracks": "better AUC, better {rate}",
    "opposes": "better AUC, worse {rate}",
    "unrelated": "AUC says little about {rate}",
    "unclear": "no clear link yet",
}
_VERBS = {"tracks": "holds", "opposes": "misleads", "unrelated": "says little", "unclear": "is unproven"}
_DOWNLOADED = ("model", "source", "auc_day", "auc", "auc_se", "rate_day", "rate")
_DOWNLOADED_OF_LIFT = (
    "verdict",
    "n",
    "r",
    "r_low",
    "r_high",
    "exchange_rate",
    "exchange_low",
    "exchange_high",
)


def render(visit: Visit) -> list[Child]:
    standings = visit.cached(read_standings)
    judged = {task for (_, task), standing in standings.items() if "source" in standing or "lift" in standing}
    tasks = sorted(judged or {task for _, task in standings}, key=formats.task_order)
    alerts = open_alerts(visit)
    raised = formats.records(alerts)
    explanation = "Open alerts, worst first; open one for its diagnosis."
    title = heading("Can we trust AUC?", "Whether models that scored better offline also did better online.")
    return [
        html.Div([title, _alerts_status(visit, raised), freshness(visit)], className="masthead"),
        row(*(_task_answer(visit, task, standings) for task in tasks)),
        _lines_card(visit, tasks, standings, Counter(alert["business_line"] for alert in raised)),
        alert_table(visit, "Needs attention", explanation, alerts, page_size=5) if raised else None,
    ]


def _task_answer(visit: Visit, task: str, standings: dict[Key, Row]) -> Child:
    topic, rate = formats.task_title(task), rate_name(task)
    lines = {line: found for (line, of), found in standings.items() if of == task and line is not None}
    figures = {}
    if levels := sorted(found["auc"] for found in lines.values() if "auc" in found):
        figures["Level of AUC"] = " to ".join(
            dict.fromkeys(f"{level:.2f}" for level in (levels[0], levels[-1]))
        )
    verdicts = [found["lift"] for found in lines.values() if "lift" in found]
    if not verdicts:
        if not any("source" in found for found in lines.values()):
            lack = ("No offline figures yet", "Add an [[offline]] source with scores or daily AUC.")
        elif not any("rate" in found for found in lines.values()):
            lack = ("No online results yet", "Add an [[online]] source, or set served = true.")
        else:
            lack = (
                "No experiment to judge by yet",
                "It takes A/B tests; import old ones with [[past_experiments]].",
            )
        return answer(topic, None, "quiet", *lack, figures)

    tally = Counter(found["verdict"] for found in verdicts)
    overall = standings.get((None, task), {}).get("lift") or max(verdicts, key=lambda found: found["n"])
    tone, headline = headline_for(tally, overall["verdict"], len(lines), rate)
    detail = [_by_verdict(verdicts), html.Br()] if len(lines) > 1 and len(tally) > 1 else []
    detail.append(_in_words(overall, among_others=len(lines) > 1))
    if overall["basis"] == "served":
        detail.append(" These AUCs are from each model's own traffic, so they may not be comparable.")
    if overall["n"] and overall["agreed"] is not None:
        figures["Offline and online agreed"] = f"{overall['agreed']:.0f} of {counted(overall['n'], 'time')}"
    return answer(topic, None, tone, headline, detail, figures, _picture(visit, task))


def headline_for(tally: Counter[str], overall: str, lines: int, rate: str) -> tuple[str, str]:
    """A tone and words. Among many lines a few verdicts are luck, so a few do not speak for the task."""
    right, wrong = tally["tracks"], tally["opposes"] + tally["unrelated"]
    if right and (tally["opposes"] or overall in ("opposes", "unrelated")):
        return "warn", f"Mixed: AUC predicts {rate} {_where(right, lines)}"
    if right and (overall == "tracks" or 2 * right >= tally.total()):
        return "good", f"Trust AUC {_where(right, lines)}"
    if wrong and not right:
        return "bad", f"Do not rely on AUC {_where(wrong, lines)}"
    if overall == "tracks":
        return "good", f"AUC predicts {rate}, over all lines together"
    if overall != "unclear":
        return "bad", "Do not rely on AUC, over all lines together"
    return "warn", f"{'Little' if right else 'No'} evidence yet that AUC predicts {rate}"


def _by_verdict(verdicts: list[Row]) -> str:
    parts = []
    for verdict, verb in _VERBS.items():
        if names := sorted(found["business_line"] for found in verdicts if found["verdict"] == verdict):
            parts.append(f"{verb} in {' and '.join(names) if len(names) <= 2 else f'{len(names)} lines'}")
    return f"It {'; it '.join(parts)}."


def _in_words(overall: Row, *, among_others: bool) -> str:
    whose = f"In {overall['business_line']}" if overall["business_line"] else "Over all lines"
    if overall["verdict"] == "unclear":
        return f"{whose if among_others else 'So far'}, {overall['reason']}."
    if overall["verdict"] == "unrelated" or overall["exchange_rate"] is None:
        return f"{whose}: {verdict_sentence(overall)}" if among_others else verdict_sentence(overall)
    return f"{whose}, {exchange_sentence(overall)}" if among_others else exchange_sentence(overall)


def _picture(visit: Visit, task: str) -> Child:
    rate = rate_name(task)
    points = [
        {
            "x": lift["auc_delta"],
            "y": lift["online_lift"],
            "href": visit.address.to("tracking", line=lift["business_line"], task=task),
            "title": f"{lift['model']} in {lift['business_line']}: "
            f"AUC {formats.difference(lift['auc_delta'])}, {rate} {formats.lift(lift['online_lift'])}",
        }
        for lift in visit.cached(read_latest_experiments, task)
    ]
    if not points:
        return None
    caption = html.Figcaption("A dot per experiment, filled if both agree.", className="note")
    return html.Figure(
        [scripted("Quadrants", points=points, across="Gain in AUC", up=f"Lift in {rate}"), caption]
    )


def _where(some: int, lines: int) -> str:
    return (
        "here" if lines == 1 else f"in all {lines} lines" if some == lines else f"in {some} of {lines} lines"
    )


def _alerts_status(visit: Visit, raised: list[Row]) -> Child:
    firing = [alert for alert in raised if alert["state"] == "firing"]
    href = visit.address.to("alerts")
    if not firing:
        handled = f"{len(raised)} acknowledged or silenced" if raised else "No alert is open"
        return status("good", "Nothing is firing", handled, href)
    places = list(dict.fromkeys(alert["business_line"] or f"source {alert['source']}" for alert in firing))
    others = f" and {len(places) - 3} more" if len(places) > 3 else ""
    return status(
        "bad", f"{counted(len(firing), 'alert')} firing", f"In {', '.join(places[:3])}{others}", href
    )


def _lines_card(visit: Visit, tasks: list[str], standings: dict[Key, Row], raised: Counter[str]) -> Child:
    lines = sorted(visit.cached(catalog.lines), key=lambda line: -raised[line])

    def name(row: Row) -> Cell:
        line = row["line"]
        models = (standings.get((line, task), {}).get("model") for task in tasks)
        note = next(filter(None, models), "no recent figures")
        return Cell(href=visit.address.to("tracking", line=line), note=note, hint=line)

    def alerts(row: Row) -> Cell:
        href = visit.address.to("alerts", line=row["line"])
        return Cell(text=f"{row['alerts']} open", tone="bad", href=href) if row["alerts"] else Cell(text="–")

    columns = [Column("line", "Business line", style="name", more=name)]
    for task in tasks:
        columns += _task_columns(visit, task, standings)
    return table_card(
        visit,
        "lines",
        "Business lines",
        f"The busiest model's latest figures and last {TREND_DAYS} days, beside the verdict: a high AUC "
        "need not predict results.",
        _download(standings),
        [*columns, Column("alerts", "Alerts", style="number group minor", more=alerts)],
        rows=[{"line": line, "alerts": raised[line]} for line in lines],
        page_size=15,
    )


def _task_columns(visit: Visit, task: str, standings: dict[Key, Row]) -> list[Column]:
    rate = rate_name(task)

    this_year = visit.config.today().year

    def level(row: Row, figure: str, write: formats.Format) -> Cell:
        found = standings.get((row["line"], task), {})
        if figure not in found:
            return Cell()
        day = found[f"{figure}_day"]
        when = formats.day(day).removesuffix(f" {this_year}") + (
            "" if found[f"{figure}_settled"] else ", not final"
        )
        note = formats.listed(formats.margin(found[f"{figure}_se"], write), when) if figure == "auc" else when
        return Cell(text=write(found[figure]), order=found[figure], spark=found[f"{figure}_trend"], note=note)

    def trust(row: Row) -> Cell:
        found = standings.get((row["line"], task), {})
        href = visit.address.to("tracking", line=row["line"], task=task)
        if "lift" not in found:
            daily = found.get("daily")
            return Cell(
                text="No verdict", tone="quiet", href=href, note=daily and f"day to day: {daily['verdict']}"
            )
        lift = found["lift"]
        note = f"{_IN_WORDS[lift['verdict']].format(rate=rate)} · {counted(lift['n'], 'test')}"
        hint = f"{verdict_sentence(lift)} AUC: {formats.BASES.get(lift['basis'], 'as imported')}."
        return verdict_cell(lift) | Cell(href=href, note=note, hint=hint)

    return [
        Column(
            f"{task} auc",
            f"{rate} model's AUC",
            style="group minor",
            more=lambda row: level(row, "auc", formats.decimal),
        ),
        Column(f"{task} rate", rate, style="minor", more=lambda row: level(row, "rate", formats.rate)),
        Column(f"{task} trust", f"Does AUC predict {rate}?", more=trust),
    ]


def _download(standings: dict[Key, Row]) -> pd.DataFrame:
    return pd.DataFrame(
        {"business_line": line, "task": task}
        | {name: found.get(name) for name in _DOWNLOADED}
        | {name: found.get("lift", {}).get(name) for name in _DOWNLOADED_OF_LIFT}
        for (line, task), found in standings.items()
    )

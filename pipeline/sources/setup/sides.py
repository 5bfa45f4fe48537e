"""Do the offline and online sides speak of the same lines, models and counts?"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from ....models.figures import group_of
from ..columns import listed
from ..names import likeness
from .draft import toml
from .trial import Trial

_GAPS_SHOWN = 5


def compare_sides(trials: Sequence[Trial]) -> list[str]:
    offline, online = (
        [(f.day, row) for t in trials for f in t.figures for row in getattr(f, side)]
        for side in ("offline", "online")
    )
    if any(trial.errors for trial in trials) and not (offline and online):
        return []
    if not online:
        hint = "add an [[online]] source, or `served = true` if the scored rows are all the live traffic"
        return [f"There are no online figures to compare with; {hint}."] if offline else []
    if not offline:
        return list(_gaps(trials))
    findings = []
    if shared := {day for day, _ in offline} & {day for day, _ in online}:
        offline, online = ([(day, row) for day, row in side if day in shared] for side in (offline, online))
    else:
        findings.append("The offline and online rows that were read share no day.")
    for role in ("business_line", "model"):
        ours, theirs = ({row[role] for _, row in side} for side in (offline, online))
        # Served rows put the log's own names on both sides, which would hide a report's other spelling.
        if (stated := {row[role] for _, row in online if not row["served"]}) - ours:
            theirs = stated
        label = role.replace("_", " ").capitalize()
        for side, only in (("offline", ours - theirs), ("online", theirs - ours)):
            if only:
                findings.append(f"{label}s with {side} figures only: {listed(sorted(only))}")
        for section, renames in likely_renames(ours, theirs).items():
            findings.append(
                f"  If they are the same, add to the [[{section}]] source: rename.{role} = {toml(renames)}"
            )
    return [*findings, *_gaps(trials)] or ["Both sides have the same business lines and models."]


def likely_renames(offline: set[str], online: set[str]) -> dict[str, dict[str, str]]:
    """By section. Retrains and buckets fold into their model; otherwise the offline name is kept."""
    renames: defaultdict[str, dict[str, str]] = defaultdict(dict)
    left = {"offline": offline - online, "online": online - offline}
    for section, others in (("offline", online), ("online", offline)):
        for name in sorted(left[section]):
            stems = [other for other in others if re.fullmatch(re.escape(other) + r"[-_.@][\d_-]{4,}", name)]
            if stem := max(stems, key=len, default=None):
                renames[section][f"{name[: len(stem) + 1]}*"] = stem
                left[section].discard(name)
                left["online" if section == "offline" else "offline"].discard(stem)
    spelled = {likeness(name): name for name in sorted(left["offline"])}
    for cutoff in (1, 0.7):
        for name in sorted(left["online"]):
            # Versions differ by a digit, and are different models.
            rivals = [
                key
                for key in spelled
                if re.findall(r"\d+", key) == re.findall(r"\d+", name) or not re.search(r"\d", name)
            ]
            if nearest := get_close_matches(likeness(name), rivals, n=1, cutoff=cutoff):
                renames["online"][name] = spelled.pop(nearest[0])
                left["online"].discard(name)
    if len(spelled) == len(left["online"]) == 1:
        renames["online"][left["online"].pop()] = spelled.popitem()[1]
    return dict(renames)


def _gaps(trials: Sequence[Trial]) -> Iterator[str]:
    """Where an `[[online]]` source and served rows both give a figure, and where two of one kind do."""
    claims = defaultdict(dict)
    rivals = set()
    for trial in trials:
        name = trial.source.source.name
        for figures in trial.figures:
            for row in figures.online:
                claim = claims[figures.day, *group_of(row)]
                if row["served"] in claim:
                    rivals.add((claim[row["served"]][0], name))
                claim[row["served"]] = (name, row)
    for one, other in sorted(rivals):
        yield f"{one} and {other} both give some online figures, which a run refuses; `exclude` one."
    gaps = [
        (served["rate"] / stated["rate"] - 1, key, claim)
        for key, claim in claims.items()
        if len(claim) == 2
        and (served := claim[True][1]).get("rate") is not None
        and (stated := claim[False][1]).get("rate")
    ]
    if gaps:
        yield "An [[online]] source wins over served rows where both give a figure. The widest gaps:"
    for gap, (day, line, model, task), claim in sorted(gaps, key=lambda gap: -abs(gap[0]))[:_GAPS_SHOWN]:
        sides = [
            f"{name} {row['rate']:.3%}" + (f" of {row['trials']:,.0f}" if row.get("trials") else "")
            for name, row in (claim[False], claim[True])
        ]
        yield f"  {day} {line} {model} {task}: {sides[0]}, {sides[1]} ({gap:+.1%})"

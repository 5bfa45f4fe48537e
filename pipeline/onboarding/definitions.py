"""The `[outcomes]` and `[metrics]` that the sources' columns call for."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..common.errors import ConfigError
from ..common.metrics.auc import outcome_auc
from ..config.load import checked_config
from ..sources.parsing.columns import listed, plain
from ..sources.reports.amount_names import MONEY, TIME_SPENT, ends_with
from .amount_columns import KNOWN_AT_ONCE
from .guess import Guess
from .vocabulary import OWN_METRIC

_UNWANTED = r"costs?|spend|refunds?|returns?|complaints?|latency|loss|error|miss|rmse|mse|mae"


@dataclass
class Definition:
    settings: dict[str, Any] = field(default_factory=dict)
    doubt: str | None = None


def name_outcomes(guesses: Sequence[Guess]) -> None:
    """A source's first amount of a kind takes the kind's name. Others keep their own, in every source."""
    further = set()
    for guess in guesses:
        kinds = set()
        for name in sorted(
            guess.amounts, key=lambda name: guess.sample[name].words[-1] != guess.amounts[name]
        ):
            if guess.amounts[name] in kinds:
                further.add(guess.sample[name].words[-1])
            kinds.add(guess.amounts[name])
    for guess in guesses:
        for name, kind in guess.amounts.items():
            word = guess.sample[name].words[-1]
            outcome = word if word in further else kind
            if _may_define("outcomes", outcome):
                guess.outcomes.setdefault(outcome, name)


def outcomes_of(guesses: Sequence[Guess]) -> dict[str, Definition]:
    """Also maps an outcome's column in each source that calls it something else."""
    holders = defaultdict[str, list[Guess]](list)
    for guess in guesses:
        for outcome in (*guess.outcomes, *guess.joined_outcomes):
            holders[outcome].append(guess)
    definitions = {outcome: _outcome(outcome, own, guesses) for outcome, own in holders.items()}
    for guess in guesses:
        if guess.kind == "past experiments" and (column := guess.sample.get("outcome")):
            tasks = guess.sample["task"].distinct if "task" in guess.sample else []
            named = (name for name in column.distinct if name not in tasks and _may_define("outcomes", name))
            definitions = {name: _past_outcome(name) for name in named} | definitions
    return definitions


def _past_outcome(name: str) -> Definition:
    if ends_with(name, f"{MONEY}|{TIME_SPENT}"):
        return Definition()
    return _with_direction(name)


def _with_direction(name: str) -> Definition:
    better = "lower" if ends_with(name, _UNWANTED) else "higher"
    return Definition({"better": better}, f"is a {better} {name} better?")


def _outcome(outcome: str, holders: list[Guess], guesses: Sequence[Guess]) -> Definition:
    joined = [guess.joined_outcomes[outcome] for guess in holders if outcome in guess.joined_outcomes]
    own = [guess.outcomes[outcome] for guess in holders if outcome in guess.outcomes]
    # Any source with a column of this name would give it, and a label log cannot map its own.
    unwanted = {plain(name) for guess in guesses if guess not in holders for name in guess.sample}
    column = next(iter(joined), None) or next(
        name for name in (*own, outcome, f"{outcome}_amount") if plain(name) not in unwanted
    )
    for guess in holders:
        # Unless it is mapped, a label log's column of that name would claim the outcome too.
        has_join = any(setting.startswith("join.") for setting in guess.settings)
        if outcome in guess.outcomes and (has_join or plain(guess.outcomes[outcome]) != plain(column)):
            guess.mapped_outcomes[outcome] = guess.outcomes[outcome]
    definition = Definition({"column": column} if plain(column) != outcome else {})
    kinds = {guess.amounts[guess.outcomes[outcome]] for guess in holders if outcome in guess.outcomes}
    if not joined and kinds <= set(KNOWN_AT_ONCE):
        definition.settings["maturity_days"] = 0
    if len(names := {plain(name): name for name in (*joined, *own)}) > 1:
        definition.doubt = f"are {listed(list(names.values()))} the same amount, in the same unit?"
    return definition


def own_metrics_of(guesses: Sequence[Guess], outcomes: Collection[str]) -> dict[str, Definition]:
    """Of AUC tables, the usual ranking metrics that are not built in; of past experiments, any other too."""
    definitions, outcome_aucs = {}, {outcome_auc(name).name for name in outcomes}
    for guess in guesses:
        for column in guess.free() if guess.kind == "AUC table" else ():
            name = re.sub(r"_?@_?", "_at_", column.words[-1])
            if column.matches(OWN_METRIC) and _may_define("metrics", name):
                guess.columns[name], definitions[name] = column.name, Definition()
        for column in guess.sample if guess.kind == "past experiments" else ():
            name = plain(column).removesuffix("_delta")
            if name != plain(column) and name not in outcome_aucs and _may_define("metrics", name):
                definitions.setdefault(
                    name, Definition() if OWN_METRIC.search(name) else _with_direction(name)
                )
    return definitions


def _may_define(section: str, name: str) -> bool:
    try:
        checked_config({section: {name: {}}})
    except ConfigError:
        return False
    return True

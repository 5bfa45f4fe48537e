"""The `[outcomes]` and `[metrics]` that the sources' columns call for."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..common.errors import ConfigError
from ..config.load import checked_config
from ..sources.parsing.columns import listed, plain
from .amount_columns import KNOWN_AT_ONCE
from .guess import Guess
from .vocabulary import OWN_METRIC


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
            definitions = {name: Definition() for name in named} | definitions
    return definitions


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


def own_metrics_of(guesses: Sequence[Guess]) -> dict[str, Definition]:
    """The usual ranking metrics that are not built in. Higher is better for each."""
    definitions = {}
    for guess in guesses:
        for column in guess.free() if guess.kind == "AUC table" else ():
            name = re.sub(r"_?@_?", "_at_", column.words[-1])
            if column.matches(OWN_METRIC) and _may_define("metrics", name):
                guess.columns[name], definitions[name] = column.name, Definition()
    return definitions


def _may_define(section: str, name: str) -> bool:
    try:
        checked_config({section: {name: {}}})
    except ConfigError:
        return False
    return True

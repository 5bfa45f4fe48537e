"""What `init` makes of one kind of file, and how sure it is."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..sources.parsing.columns import listed, plain
from .sampled_column import SampledColumn, sample_auc
from .vocabulary import EVENTS, LOOSE_WORDS, WORDS, task_of_score


@dataclass(eq=False)
class Guess:
    sample: dict[str, SampledColumn] = field(default_factory=dict)
    kind: str = "unknown"  # or one of `draft.SECTIONS`, or "label log"
    by_values_alone: bool = False  # no column's name bears out `kind`
    columns: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    # Settings that the data cannot settle. They are written commented out, so that a run asks for them.
    undecided: dict[str, Any] = field(default_factory=dict)
    doubts: dict[str, list[str]] = field(default_factory=dict)  # by the setting that they concern
    spare: list[str] = field(default_factory=list)  # columns of a few names, which no role took
    slices: list[str] = field(default_factory=list)
    requests: "pd.Series[int] | None" = None  # a number for each sampled row's request
    amounts: dict[str, str] = field(default_factory=dict)  # column -> the usual name of such an outcome
    # Outcome -> column: its own, those of them that `columns` must name, and its label logs'.
    outcomes: dict[str, str] = field(default_factory=dict)
    mapped_outcomes: dict[str, str] = field(default_factory=dict)
    joined_outcomes: dict[str, str] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    zone: str | None = None
    has_dates: bool = False  # in its columns, even if they cannot be read

    def doubt(self, setting: str, text: str) -> None:
        self.doubts.setdefault(setting, []).append(text)

    def leave_open(self, setting: str, likeliest: Any, why: str) -> None:
        self.undecided[setting] = likeliest
        self.doubt(setting, why)

    @property
    def has_lists(self) -> bool:
        return any(column.is_per_item for column in self.sample.values())

    def free(self) -> list[SampledColumn]:
        taken = {*self.columns.values(), *self.amounts}
        return [column for name, column in self.sample.items() if name not in taken]

    def all_named(self, *roles: str) -> list[SampledColumn]:
        """The columns that are called as these roles usually are, the likeliest first."""
        columns = self.sample.values()
        found = [each for role in roles for word in WORDS[role] for each in columns if word in each.words]
        return list(dict.fromkeys(found))

    def named(self, *roles: str) -> list[SampledColumn]:
        """Those of them that are free."""
        free = set(self.free())
        return [column for column in self.all_named(*roles) if column in free]

    def take(self, *roles: str, fits: Callable[[SampledColumn], bool] = lambda _column: True) -> bool:
        """Gives each role the column that is named for it. Says whether any of them has one."""
        for role in roles:
            if role not in self.columns and (choices := list(filter(fits, self.named(role)))):
                chosen, *others = choices
                self.columns[role] = chosen.name
                if plain(chosen.name) != role and others:
                    self.doubt("columns", f"{role} could also be {names_of(others)}")
                elif chosen.words[-1] in LOOSE_WORDS:
                    self.doubt("columns", f"is {chosen.name} the {role.replace('_', ' ')}?")
        return bool(self.columns.keys() & set(roles))

    def auc_of(self, score: SampledColumn) -> float:
        """In the sample, against its task's label or else the other. With no label it is 0.5."""
        for event in EVENTS if task_of_score(score.name) == "ctr" else EVENTS[::-1]:
            label = self.sample.get(self.columns.get(event, ""))
            positive = self.settings.get("positive", {}).get(event)
            if label and (label.is_label or positive):
                return sample_auc(label.labels(positive), score.numbers)
        return 0.5

    def take_by_values(self, role: str, chosen: SampledColumn, *others: SampledColumn) -> None:
        self.columns[role] = chosen.name
        rivals = f" It could also be {names_of(others)}." if others else ""
        self.doubt("columns", f"{chosen.name} is taken for `{role}` by its values.{rivals}")


def names_of(columns: Iterable[SampledColumn]) -> str:
    return listed([column.name for column in columns])

"""The `time_format` setting: strptime's directives, as a pattern that reads a whole column at once."""

import re
from functools import cache
from typing import NamedTuple

EPOCH_SECONDS = "%s"
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%D": "%m/%d/%y", "%e": "%d"}
_DATE_DIRECTIVES = "YymbBdj"
# Directive -> its group in the pattern, and its digits when padded with zeros.
_NUMBERS = {
    "Y": ("Y", 4),
    "y": ("y", 2),
    "m": ("m", 2),
    "d": ("d", 2),
    "j": ("j", 3),
    "H": ("hour", 2),
    "I": ("hour", 2),
    "M": ("minute", 2),
    "S": ("second", 2),
}
_OTHERS = {
    "b": r"(?P<b>[a-z]{3})",
    "B": r"(?P<B>[a-z]+)",
    "a": r"[a-z]{3}",
    "A": r"[a-z]+",
    "f": r"\d{1,9}",
    "p": r"(?P<meridiem>[AP]M|上午|下午)",
    "z": r"(?:(?P<utc>Z)|(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)",
    "Z": r"(?P<zone>[a-z][\w/+-]*)",
    "%": "%",
}


class TimePattern(NamedTuple):
    regex: str
    date_groups: list[str]  # each is named for its directive
    digits: int | None  # the length of a value, if it is nothing but digits


def checked_time_format(time_format: str) -> str:
    if time_format != EPOCH_SECONDS:
        time_pattern(time_format)
    return time_format


@cache
def time_pattern(time_format: str) -> TimePattern:
    spelled_out = re.sub("%.", lambda found: _SHORTHANDS.get(found[0], found[0]), time_format)
    tokens = re.findall(r"%-?.?|\s+|.", spelled_out)
    directives = [token[-1] for token in tokens if token.startswith("%") and token != "%%"]
    pieces = []
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if not token.startswith("%"):
            pieces.append(r"\s+" if token.isspace() else re.escape(token))
        elif token[-1] in _NUMBERS:
            group, digits = _NUMBERS[token[-1]]
            # Where numbers touch, only their full widths tell where one ends.
            padded = token[-1] in "Yy" or ("-" not in token and (_is_number(before) or _is_number(after)))
            pieces.append(rf"(?P<{group}>\d{{{digits if padded else 1},{digits}}})")
        elif token != "%" and token[-1] in _OTHERS:
            pieces.append(_OTHERS[token[-1]])
        else:
            known = " ".join(f"%{letter}" for letter in (*_NUMBERS, *_OTHERS))
            raise ValueError(f"`time_format` cannot use {token}; it takes {known}, or {EPOCH_SECONDS} alone")
    _check_complete(directives)
    return TimePattern(
        f"(?i)^{''.join(pieces)}$",
        [letter for letter in directives if letter in _DATE_DIRECTIVES],
        sum(_NUMBERS[token[-1]][1] for token in tokens) if all(map(_is_number, tokens)) else None,
    )


def _is_number(token: str) -> bool:
    return token.startswith("%") and token[-1] in _NUMBERS


def _check_complete(directives: list[str]) -> None:
    def count(letters: str) -> int:
        return sum(letter in letters for letter in directives)

    if twice := [letters for letters in ("Yy", "mbBj", "dj", "HI", *"MSpzZ") if count(letters) > 1]:
        raise ValueError(f"`time_format` gives %{twice[0][0]} twice; %m is the month, and %M the minute")
    if not (count("Yy") and count("mbBj") and count("dj")):
        raise ValueError('`time_format` needs a year, a month and a day, as in "%Y%m%d" or "%d/%m/%y %H:%M"')
    if count("I") != count("p"):
        raise ValueError("in `time_format`, %I and %p go together; %H is the hour of a 24-hour clock")

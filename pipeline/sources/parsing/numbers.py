"""Numbers, as programs and spreadsheets in different countries write them."""

from collections.abc import Collection, Mapping

import pyarrow as pa

from .cells import BadValueError, Column, decoded, flags, is_text, pc, trimmed
from .vectors import holds_vectors, parse_positive_probabilities, positive_probabilities, spells_vectors

_GROUPED_BY_THREE = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"  # the one form that both conventions can claim
_POINTS_JUDGED = 1000  # decimals are rarely all three digits long for more
_OTHER = {".": ",", ",": "."}


def _pattern(decimal: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{_OTHER[decimal]} '’]\d{{2,3}})*[{_OTHER[decimal]} '’]\d{{3}}"
    return rf"(?i)^[+-]?(?:(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?|inf|infinity)$"


def read_numbers(column: Column, decimal: str | None, may_be_grouped: bool = False) -> Column:
    """Scores and weights: floats of the stored width, or float64. A score may be a probability vector."""
    if holds_vectors(column):
        return positive_probabilities(column)
    column = decoded(column)
    if column.type in (pa.float32(), pa.float64()):
        return column
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.string())  # the direct cast is not always to the nearest float
    if not is_text(column):
        if pa.types.is_temporal(column.type):
            raise BadValueError("holds times, not numbers")
        return column.cast(pa.float32() if column.type == pa.float16() else pa.float64(), safe=False)
    if decimal != ",":
        try:
            return column.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    text = trimmed(column)
    if spells_vectors(text):
        return parse_positive_probabilities(text)
    if decimal != ",":
        try:
            return text.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    return parse_numbers(
        text, decimal or decimal_mark({"": text}, never_grouped=[] if may_be_grouped else [""])
    )


def has_doubtful_points(text: Column) -> bool:
    """Whether every point in it may mark thousands, as in prices of 15.000 and 2.500."""
    pointed = text.filter(pc.match_substring(text, "."))[:_POINTS_JUDGED]
    return bool(pc.all(pc.match_substring_regex(pointed, _GROUPED_BY_THREE)).as_py())


def parse_numbers(text: Column, decimal: str) -> Column:
    """`text` is trimmed. A % sign divides by 100."""
    percent = pc.ends_with(text, "%")
    bare = _bare(text)
    if (unreadable := flags(pc.invert(pc.match_substring_regex(bare, _pattern(decimal))))).any():
        raise BadValueError(
            f"holds a value that is not a number with {decimal!r} as its decimal mark",
            example=text.filter(unreadable)[0].as_py(),
        )
    digits = pc.replace_substring(
        pc.replace_substring_regex(bare, f"[{_OTHER[decimal]} '’]", ""), decimal, "."
    )
    numbers = digits.cast(pa.float64())
    return pc.if_else(percent, pc.divide(numbers, 100.0), numbers)


def _bare(text: Column) -> Column:
    return pc.replace_substring(pc.utf8_rtrim(text, "% "), "−", "-")


def decimal_mark(
    columns: Mapping[str, Column], *, whole: Collection[str] = (), never_grouped: Collection[str] = ()
) -> str:
    """The decimal mark of one file's trimmed columns. Only values such as 1,234 and 1.234 leave doubt."""
    bare = {name: _bare(text.drop_null().unique()) for name, text in columns.items()}
    votes = {".": 0, ",": 0}
    doubtful: dict[str, list[str]] = {}
    for name, text in bare.items():
        fits = {mark: flags(pc.match_substring_regex(text, _pattern(mark))) for mark in votes}
        for mark in votes:
            votes[mark] += int((fits[mark] & ~fits[_OTHER[mark]]).sum())
        if values := text.filter(pc.match_substring_regex(text, _GROUPED_BY_THREE)).to_pylist():
            doubtful[name] = values
    if any(votes.values()) or not doubtful:
        return "," if votes[","] > votes["."] else "."
    for name, values in doubtful.items():
        if name in never_grouped:
            return values[0][-4]
        if name in whole and (fractions := [value for value in values if not value.endswith("000")]):
            return _OTHER[fractions[0][-4]]
    name, (example, *_) = next(iter(doubtful.items()))
    if any(flags(pc.match_substring_regex(text, r"^\d{4,}$|\d[ '’]\d")).any() for text in bare.values()):
        if name not in whole:
            return example[-4]  # this file does not group its thousands with it
    elif example[-4] == "," and name in whole:
        return "."  # nobody counts impressions to three decimal commas
    numbers = f"the numbers of column {name!r}" if name else "its numbers"
    raise BadValueError(
        f"the {example[-4]!r} in {numbers} could be a decimal mark or mark thousands;"
        ' set decimal = "." or decimal = ","',
        example=example,
        setting="decimal",
    )

"""From the paths of some files to one path that also stands for those still to come."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from itertools import takewhile

from ..sources.formats.file import PART_FILE

_DATE = re.compile(
    r"(?<![\d.])20\d\d(?P<a>[-_./]?|/month=|年)(?:0[1-9]|1[0-2])(?P<b>(?P=a)|/day=|月)(?:0[1-9]|[12]\d|3[01])"
    r"(?P<hour>[01]\d|2[0-3])?(?!\d)"
)
_RANDOM = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}|\d+")


def with_date(path: str) -> str:
    """Only the last date becomes `{date}`: an earlier, different one is part of a fixed folder or a range."""
    if not (matches := list(_DATE.finditer(path))):
        return path

    def placeholder(match: re.Match[str]) -> str:
        if re.sub(r"\D", "", match[0])[:8] != re.sub(r"\D", "", matches[-1][0])[:8]:
            return match[0]
        form = f"%Y{match['a']}%m{match['b']}%d" + "%H" * bool(match["hour"])
        if "=" in form:
            return re.sub("%.", r"{date:\g<0>}", form)
        return "{date}" if form == "%Y-%m-%d" else f"{{date:{form}}}"

    return _DATE.sub(placeholder, path)


def date_in(path: str) -> date | None:
    """The one that becomes `{date}`."""
    for match in list(_DATE.finditer(path))[-1:]:
        with suppress(ValueError):
            return date.fromisoformat(re.sub(r"\D", "", match[0])[:8])
    return None


def shape(path: str) -> str:
    """Files of one shape are taken to have the same columns."""
    return _RANDOM.sub("#", re.sub(r"=[^/]*/", "=/", path))


def template(paths: Sequence[str]) -> str:
    """The paths are equally deep. What varies, apart from the date, becomes `*`."""
    rows = {tuple(re.split(r"/(?![^{]*\})", with_date(path))) for path in paths}
    pieces = [_generalised(sorted(set(column))) for column in zip(*rows, strict=False)]
    if PART_FILE.search(pieces[-1]) and "{date" not in pieces[-1]:
        pieces[-1] = "*" + "".join(re.findall(r"\.(?:parquet|orc|csv|jsonl?)(?:\.\w+)?$", pieces[-1]))
    return "/".join(pieces)


def _generalised(names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    tokens = [re.findall(r"\{[^}]*\}|[^\W_]+|.", name) for name in names]
    before = _shared_start(tokens)
    after = _shared_start([name[len(before) :][::-1] for name in tokens])[::-1]
    return "".join([*before, "*", *after])


def _shared_start(lists: list[list[str]]) -> list[str]:
    return [alike[0] for alike in takewhile(lambda alike: len(set(alike)) == 1, zip(*lists, strict=False))]

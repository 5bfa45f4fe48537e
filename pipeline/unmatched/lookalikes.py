"""When two names seem to stand for one line or model."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher
from functools import lru_cache

# In a shorter word, one other letter makes another model: dnn, din and dien.
_SHORTEST_MISTYPED_WORD = 5
_MISTYPED_SIMILARITY = 0.8  # one letter in five
_DATE_OR_BUCKET = re.compile(r"(.+?[-_.@])\d[\d_-]{3,}")


@lru_cache(maxsize=1 << 14)
def _words(name: str) -> tuple[str, ...]:
    """`DNN-v02` has the words dnn and 2."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    words = re.findall(r"\d+|[^\W\d_]+", re.sub(r"v(?=\d)", " ", name))
    return tuple(word.lstrip("0") or "0" for word in words) or (name,)


@lru_cache(maxsize=1 << 14)
def spelling(name: str) -> str:
    """Equal for names that differ only in case or punctuation."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(_words(name)))


def is_misspelling(one: str, other: str) -> bool:
    """Names that differ in a number are versions, and never misspellings."""
    if spelling(one) == spelling(other):
        return True
    ours, theirs = _words(one), _words(other)
    differing = [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
    if len(ours) != len(theirs) or len(differing) != 1:
        return False
    word, rival = sorted(differing[0], key=len)
    if word.isdigit() or word[0] != rival[0]:
        return False
    return sorted(word) == sorted(rival) or (
        len(word) >= _SHORTEST_MISTYPED_WORD
        and SequenceMatcher(None, word, rival).ratio() >= _MISTYPED_SIMILARITY
    )


def _is_longer_form(one: str, other: str) -> bool:
    """As `prod_dnn_v2` is of `dnn_v2`."""
    shorter, longer = sorted((set(_words(one)), set(_words(other))), key=len)
    return shorter <= longer and not all(word.isdigit() for word in shorter)


def likely_renames(offline: Collection[str], online: Collection[str]) -> dict[str, dict[str, str]]:
    """By side. Retrains and buckets fold into their model; otherwise the offline name is kept."""
    renames: dict[str, dict[str, str]] = {"offline": {}, "online": {}}
    left = {"offline": set(offline) - set(online), "online": set(online) - set(offline)}
    for side, other_side in (("offline", "online"), ("online", "offline")):
        stems = {spelling(name): name for name in sorted(left[other_side])}
        for name in sorted(left[side]):
            if (match := _DATE_OR_BUCKET.fullmatch(name)) and (stem := stems.get(spelling(match[1]))):
                renames[side][f"{match[1]}*"] = stem
                left[side].discard(name)
                left[other_side].discard(stem)
    for alike in (lambda one, other: spelling(one) == spelling(other), is_misspelling, _is_longer_form):
        pairs = [
            (name, twin) for name in sorted(left["online"]) for twin in left["offline"] if alike(name, twin)
        ]
        for name, twin in pairs:
            if sum(name == other for other, _ in pairs) == 1:  # a name like several is none of them
                renames["online"][name] = twin
                left["online"].discard(name)
                left["offline"].discard(twin)
    return {side: entries for side, entries in renames.items() if entries}

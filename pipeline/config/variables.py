"""Keep the values of `${NAME}` out of messages. Any of them may be a secret."""

import re
from collections.abc import Mapping

from pydantic import SecretStr

_SHORTEST_SECRET = 4  # hiding shorter values would garble messages
_DAY_LENGTH = len("2026-03-01")


def hide_variables(text: str, variables: Mapping[str, SecretStr]) -> str:
    """Puts `${NAME}` back, also where a value was quoted with escapes, or a database changed its case."""
    names = {
        form.lower(): name
        for name, secret in variables.items()
        if len(value := secret.get_secret_value()) >= _SHORTEST_SECRET
        for form in (value, repr(value)[1:-1])
    }
    if not names:
        return text
    forms = sorted(names, key=len, reverse=True)
    groups = [f"({re.escape(form)})" for form in forms]
    # Days and names that are already in place stay, even if they contain a value such as a year.
    longer = sum(len(form) > _DAY_LENGTH for form in forms)
    pattern = "|".join([*groups[:longer], r"\d{4}-\d\d-\d\d", *groups[longer:], r"\$\{\w+\}"])
    return re.sub(
        pattern,
        lambda found: f"${{{names[forms[found.lastindex - 1]]}}}" if found.lastindex else found[0],
        text,
        flags=re.IGNORECASE,
    )

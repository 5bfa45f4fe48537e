"""Keep the values of `${NAME}` out of messages. Any of them may be a secret."""

import re
from collections.abc import Mapping

from pydantic import SecretStr

_SHORTEST_SECRET = 4  # hiding shorter values would garble messages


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
    # A name that is already in place stays, even if it contains a value.
    pattern = "|".join([*(f"({re.escape(form)})" for form in forms), r"\$\{\w+\}"])
    return re.sub(
        pattern,
        lambda found: f"${{{names[forms[found.lastindex - 1]]}}}" if found.lastindex else found[0],
        text,
        flags=re.IGNORECASE,
    )

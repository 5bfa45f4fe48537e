"""Short tokens that change when a value does."""

from hashlib import blake2b


def digest(*values: object) -> str:
    """Of the values' `repr`, so they must not be sets, whose order varies between processes."""
    return blake2b(repr(values).encode(), digest_size=16).hexdigest()

"""The `[[notify]]` sections."""

from pydantic import SecretStr

from .base import Section


class Channel(Section):
    url: SecretStr

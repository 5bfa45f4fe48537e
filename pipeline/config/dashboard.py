"""The `[dashboard]` section."""

from pydantic import SecretStr

from .base import Section


class DashboardSettings(Section):
    password: SecretStr | None = None
    prefix: str = "/"
    public_url: str | None = None
    notice: str | None = None  # shown on every page

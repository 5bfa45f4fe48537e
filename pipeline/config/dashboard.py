"""The `[dashboard]` section."""

import re
from ipaddress import ip_network
from typing import Self
from urllib.parse import urlsplit

from pydantic import SecretStr, field_validator, model_validator

from .base import Section


class DashboardSettings(Section):
    password: SecretStr | None = None
    user_header: str | None = None  # where a proxy that has signed the user in puts their name
    trusted_proxies: list[str] = []  # addresses or networks; only their `user_header` counts
    prefix: str = "/"
    public_url: str | None = None
    notice: str | None = None  # shown on every page

    @field_validator("password")
    @classmethod
    def _not_empty(cls, password: SecretStr) -> SecretStr:
        if not password.get_secret_value():
            raise ValueError("is empty; give a password or leave the key out")
        return password

    @field_validator("user_header")
    @classmethod
    def _header_name(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9-]+", name):
            raise ValueError(
                "should be a header name of letters, digits and hyphens, such as X-Forwarded-User"
            )
        return name

    @field_validator("trusted_proxies")
    @classmethod
    def _networks(cls, proxies: list[str]) -> list[str]:
        for proxy in proxies:
            if ip_network(proxy, strict=False).prefixlen == 0:
                raise ValueError(f"{proxy} would let anyone name the user; give the proxy's own address")
        return proxies

    @field_validator("prefix")
    @classmethod
    def _between_slashes(cls, prefix: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9._~/-]*", prefix):
            raise ValueError("should be a path of letters, digits and - . _ ~, such as '/auc/'")
        return re.sub("/+", "/", f"/{prefix}/")

    @field_validator("public_url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.query:
            raise ValueError("should be the dashboard's plain address, such as 'https://ml.example.com/auc/'")
        return url.rstrip("/") + "/"

    @model_validator(mode="after")
    def _header_comes_with_its_proxies(self) -> Self:
        if bool(self.user_header) != bool(self.trusted_proxies):
            raise ValueError("give user_header and trusted_proxies together")
        return self

    def link(self, page: str) -> str | None:
        """The page's address for a message; a `public_url` that is only a host gets the prefix."""
        if self.public_url is None:
            return None
        return self.public_url + (self.prefix[1:] if urlsplit(self.public_url).path == "/" else "") + page

"""Who may use the dashboard."""

import hmac
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Request, Response
from werkzeug.exceptions import BadRequest, Forbidden, HTTPException, NotFound, Unauthorized

from ...pipeline.config.dashboard import DashboardSettings

PASSWORD_USER = "aucwatch"
USER_KEY = "aucwatch.user"


class Gate:
    """Stands before the whole WSGI app, so that no route, callback or hook of Dash runs ahead of it."""

    def __init__(self, app: WSGIApplication, settings: DashboardSettings) -> None:
        self.app, self.settings = app, settings
        self.proxies = [ip_network(proxy, strict=False) for proxy in settings.trusted_proxies]
        self.public = urlsplit(settings.public_url or "")

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ, populate_request=False)
        try:
            if request.path != f"{self.settings.prefix}healthz":
                environ[USER_KEY] = self._admit(request)
                self._check_origin(request)
                self._check_path(request)
        except HTTPException as refusal:
            response = Response(f"{refusal.description}\n", refusal.code)
            if isinstance(refusal, Unauthorized):
                response.headers["WWW-Authenticate"] = 'Basic realm="aucwatch", charset="UTF-8"'
            return response(environ, start_response)
        return self.app(environ, start_response)

    def _admit(self, request: Request) -> str | None:
        """The user's name, if anyone has to sign in."""
        if user := self._proxy_user(request):
            self._check_host(request)
            return user
        if self.settings.password:
            # A browser sends the password only to the host it was typed for, so any name will do.
            self._check_password(request, self.settings.password.get_secret_value())
            return PASSWORD_USER
        if self.settings.user_header:
            raise Forbidden("Open the dashboard through its proxy, signed in.")
        self._check_host(request)
        return None

    def _proxy_user(self, request: Request) -> str | None:
        peer = _address(request.remote_addr or "")
        if not self.settings.user_header or not peer or not any(peer in proxy for proxy in self.proxies):
            return None
        # WSGI hands over a header's bytes as Latin-1.
        return request.headers.get(self.settings.user_header, "").encode("latin-1").decode(errors="replace")

    def _check_password(self, request: Request, password: str) -> None:
        given = request.authorization
        offered = f"{given.username}:{given.password}" if given and given.type == "basic" else ""
        if not hmac.compare_digest(offered.encode(), f"{PASSWORD_USER}:{password}".encode()):
            raise Unauthorized(f'Sign in as "{PASSWORD_USER}".')

    def _check_host(self, request: Request) -> None:
        """Another site can point its own name at this address and then read it as its own (DNS rebinding)."""
        host = _authority(f"//{request.headers.get('Host', '')}")[0]
        if not host or not (host in ("localhost", self.public.hostname) or _address(host)):
            raise BadRequest("Unknown host name. If it is the dashboard's, set [dashboard] public_url.")

    def _check_origin(self, request: Request) -> None:
        """A browser adds the user's credentials also to a request that another site's page makes."""
        if request.method in ("GET", "HEAD"):
            return
        if site := request.headers.get("Sec-Fetch-Site"):
            ours = site == "same-origin"
        else:  # over plain HTTP to another machine, browsers send only Origin
            homes = [_authority(f"//{request.headers.get('Host', '')}"), _authority(self.public.geturl())]
            ours = request.origin is None or _authority(request.origin) in [home for home in homes if home[0]]
        if not ours:
            raise Forbidden(
                "This request came from another site. Behind a proxy, set [dashboard] public_url."
            )

    def _check_path(self, request: Request) -> None:
        if not f"{request.path}/".startswith(self.settings.prefix):
            raise NotFound(
                f"The dashboard is at {self.settings.prefix}. A proxy must pass on the whole path."
            )


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None


def _authority(url: str) -> tuple[str | None, int | None]:
    try:
        parts = urlsplit(url)
        return parts.hostname, parts.port
    except ValueError:
        return None, None

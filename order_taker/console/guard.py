"""The one door that every request passes before it reaches a route."""

from collections.abc import Callable
from urllib.parse import parse_qsl, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from order_taker.console.access import SESSION_SECONDS, Access, local, matches
from order_taker.console.pages import Pages

MAX_FORM_BYTES = 1_000_000
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # With `no-referrer`, browsers send a form's Origin as "null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
WRONG_HOST = "The console does not answer to this host name. Set `console.public_host` to it, and start it again."
FOREIGN = "Nothing was done: the request did not come from the console's own page. Reload that page, and try again."


class Guard:
    def __init__(self, app: ASGIApp, access: Access, pages: Pages, clock: Callable[[], float]) -> None:
        self._app, self._access, self._pages, self._clock = app, access, pages, clock

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        try:
            instead = await self._check(Request(scope, receive))
        except ClientDisconnect:
            return
        await (instead or self._app)(scope, receive, with_headers)

    async def _check(self, request: Request) -> Response | None:
        access, host, origin = self._access, request.headers.get("host", ""), request.headers.get("origin")
        reads = request.method in ("GET", "HEAD")
        if reads and request.scope["path"].startswith("/static/"):
            # They hold no data, and the pages that refuse need them.
            return None
        if not access.answers_to(host):
            return self._pages.refusal(WRONG_HOST, 400)
        if not ((reads and origin is None) or access.is_own(origin or "", host)):
            return self._pages.refusal(FOREIGN, 403)
        if reads and (token := request.query_params.get("token")) is not None:
            return self._admit(request) if access.is_token(token) else self._pages.sign_in(_query(request), wrong=True)
        if access.is_signed_in(request.cookies.get(access.cookie, ""), self._clock()):
            return None if reads else await self._read_form(request)
        if reads:
            return self._pages.sign_in(_query(request))
        # An action is not done after signing in. It leads back to the page that it was on.
        page = request.headers.get("referer", "").removeprefix(origin or "").partition("?")[0]
        return self._pages.sign_in([], back=local(page))

    def _admit(self, request: Request) -> Response:
        """The redirect takes the token out of the address bar."""
        query = urlencode(_query(request))
        response = RedirectResponse(local(request.scope["path"]) + (query and f"?{query}"), 303)
        # Strict would keep the cookie back whenever a link is opened from another app.
        secure, access = request.scope["scheme"] == "https", self._access
        response.set_cookie(
            access.cookie, access.sign_in(self._clock()), SESSION_SECONDS, secure=secure, httponly=True, samesite="lax"
        )
        return response

    async def _read_form(self, request: Request) -> Response | None:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_FORM_BYTES:
                return self._pages.refusal("Nothing was done: that is too long. Go back, and shorten it.", 413)
        request.state.form = form = dict(parse_qsl(body.decode(errors="replace")))
        return None if matches(form.get("key", ""), self._access.form_key) else self._pages.refusal(FOREIGN, 403)


def _query(request: Request) -> list[tuple[str, str]]:
    return [(name, value) for name, value in request.query_params.multi_items() if name != "token"]

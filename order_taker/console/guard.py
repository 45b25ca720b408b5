"""The one door that every request passes before it reaches a route."""

from collections.abc import Callable
from urllib.parse import parse_qsl, quote

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from order_taker.console.access import Access, matches

MAX_FORM_BYTES = 1_000_000
SESSION_SECONDS = 30 * 86_400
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
WRONG_HOST = "The console does not answer to this host name. Set console.public_host to it, and start it again.\n"
FOREIGN = "Nothing was done: the request did not come from the console's own page. Reload that page, and try again.\n"


class Guard:
    def __init__(self, app: ASGIApp, access: Access, sign_in: Callable[[bool], Response]) -> None:
        """`sign_in` makes the page that asks for the token, and is told whether a wrong one was given."""
        self._app, self._access, self._sign_in = app, access, sign_in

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
        if not access.answers_to(host):
            return PlainTextResponse(WRONG_HOST, 400)
        reads = request.method in ("GET", "HEAD")
        if not ((reads and origin is None) or access.is_own(origin or "", host)):
            return PlainTextResponse(FOREIGN, 403)
        if reads and request.scope["path"].startswith("/static/"):
            # They hold no data, and the page that asks for the token needs them.
            return None
        if reads and (token := request.query_params.get("token")) is not None:
            return self._admit(request) if matches(token.strip(), access.token) else self._sign_in(True)
        if not matches(request.cookies.get(access.cookie, ""), access.session):
            return self._sign_in(False)
        return None if reads else await self._read_form(request)

    def _admit(self, request: Request) -> Response:
        """The redirect takes the token out of the address bar."""
        response = RedirectResponse("/" + quote(request.scope["path"].lstrip("/")), 303)
        # Strict would keep the cookie back whenever a link is opened from another app.
        secure, access = request.scope["scheme"] == "https", self._access
        response.set_cookie(
            access.cookie, access.session, SESSION_SECONDS, secure=secure, httponly=True, samesite="lax"
        )
        return response

    async def _read_form(self, request: Request) -> Response | None:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_FORM_BYTES:
                return PlainTextResponse("Nothing was done: that is too long. Go back, and shorten it.\n", 413)
        request.state.form = form = dict(parse_qsl(body.decode(errors="replace")))
        return None if matches(form.get("key", ""), self._access.form_key) else PlainTextResponse(FOREIGN, 403)

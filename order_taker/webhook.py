"""Hears the forge's deliveries. One only says which repo or board to poll, so losing or repeating one does no harm."""

import asyncio
import hmac
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from tempfile import SpooledTemporaryFile
from urllib.parse import unquote_plus

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from order_taker.config.settings import Webhook
from order_taker.errors import Problem

MAX_BODY = 25 * 2**20
# More of a body than this waits on disk, so that those who cannot sign cannot fill the memory.
IN_MEMORY = 2**20
# GitHub gives up after this long.
PATIENCE = 10
MAX_CONNECTIONS = 64


class Repository(msgspec.Struct):
    id: int = 0
    full_name: str = ""


class Delivery(msgspec.Struct):
    repository: Repository | None = None
    # A card. Its delivery names no repo.
    projects_v2_item: dict[str, object] | None = None


def read_secret(settings: Webhook) -> bytes:
    path = settings.secret_file
    try:
        secret = Path(path).read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise Problem(f"Cannot read webhook.secret_file, {path}: {error.strerror}. Put the secret there.") from None
    except UnicodeDecodeError:
        raise Problem(f"webhook.secret_file, {path}, is not UTF-8 text. Save it as that.") from None
    if not secret:
        raise Problem(f"webhook.secret_file, {path}, is empty. Put the webhook's secret there.")
    return secret.encode()


class Listener:
    def __init__(self, settings: Webhook, wake: Callable[[int, str], None], wake_board: Callable[[], None]) -> None:
        """`wake` is given a repo's id and its name."""
        self._secret, self._wake, self._wake_board = read_secret(settings), wake, wake_board
        try:
            family, *_, address = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)[0]
            listening = socket.create_server(address, family=family)
        except OSError as error:
            cause = f"Cannot listen for webhooks on {settings.host}:{settings.port}: {error.strerror}."
            raise Problem(f"{cause} Change webhook.host or webhook.port.") from None
        app = Starlette(routes=[Route("/webhook", self._receive, methods=["POST"])])
        self._server = uvicorn.Server(
            uvicorn.Config(
                app,
                log_config=None,
                log_level="error",
                lifespan="off",
                server_header=False,
                limit_concurrency=MAX_CONNECTIONS,
                timeout_graceful_shutdown=1,
            )
        )
        self._thread = threading.Thread(target=self._server.run, args=([listening],), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()

    async def _receive(self, request: Request) -> Response:
        try:
            async with asyncio.timeout(PATIENCE):
                body = await self._signed_body(request)
        except (TimeoutError, ClientDisconnect):
            raise _refusal(408, "The body did not arrive in time.") from None
        delivery = _delivery(body)
        if repo := delivery.repository:
            self._wake(repo.id, repo.full_name)
        if delivery.projects_v2_item:
            self._wake_board()
        return Response(status_code=204)

    async def _signed_body(self, request: Request) -> bytes:
        too_large = _refusal(413, "The body is over the limit of 25 MB.")
        if int(request.headers.get("content-length", 0)) > MAX_BODY:
            raise too_large
        if not (signature := request.headers.get("x-hub-signature-256")):
            raise _refusal(401, "There is no X-Hub-Signature-256. Give the webhook its secret.")
        digest = hmac.new(self._secret, digestmod="sha256")
        with SpooledTemporaryFile(IN_MEMORY) as body:
            async for chunk in request.stream():
                if body.tell() + len(chunk) > MAX_BODY:
                    raise too_large
                digest.update(chunk)
                body.write(chunk)
            if not hmac.compare_digest(signature.encode(), f"sha256={digest.hexdigest()}".encode()):
                raise _refusal(401, "The signature is wrong. The webhook's secret must match webhook.secret_file.")
            body.seek(0)
            return body.read()


def _refusal(status: int, reason: str) -> HTTPException:
    """GitHub shows the reason under Recent Deliveries."""
    return HTTPException(status, reason, {"Connection": "close"})


def _delivery(body: bytes) -> Delivery:
    # Unless its content type is changed, a webhook sends its JSON in a form.
    if body.startswith(b"payload="):
        body = unquote_plus(body.removeprefix(b"payload=").decode(errors="replace")).encode()
    try:
        return msgspec.json.decode(body, type=Delivery)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return Delivery()

"""Fetches attachments and job logs. They may come from hosts that must never see the token."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

import requests
import urllib3

from order_taker import __version__
from order_taker.forge.client import TIMEOUT_SECONDS

CHUNK = 64 * 1024
MAX_REDIRECTS = 5
MAX_SECONDS = 30


class Unavailable(Exception):
    """Its text is the reason, for people. It never holds the address, which may be signed."""


class NotFound(Unavailable):
    pass


class Source(NamedTuple):
    """Where a download may lead."""

    forge: str
    allows: Callable[[str], bool]
    # For the first address alone.
    token: str = ""


def is_secure(url: str, server: str) -> bool:
    return urlsplit(url).scheme == "https" or url.startswith(f"{server}/")


def not_attached(forge: str) -> str:
    return f"it is not an attachment on {forge}"


def download(url: str, source: Source, cap: int) -> bytes:
    data = bytearray()
    for chunk in _chunks(url, source):
        data += chunk
        if len(data) > cap:
            raise Unavailable(f"it is larger than {cap // 2**20} MB")
    return bytes(data)


def download_tail(url: str, source: Source, cap: int) -> bytes:
    """The last whole lines that fit in `cap` bytes. Half a line might hold half a secret, which no pattern finds."""
    tail, size = b"", 0
    for chunk in _chunks(url, source):
        tail, size = (tail + chunk)[-cap:], size + len(chunk)
    return tail.partition(b"\n")[2] if size > cap else tail


def _chunks(url: str, source: Source) -> Iterator[bytes]:
    deadline = time.monotonic() + MAX_SECONDS
    try:
        for hop in range(MAX_REDIRECTS + 1):
            if not source.allows(url):
                raise Unavailable(f"it leads away from {source.forge}" if hop else not_attached(source.forge))
            with _get(url, "" if hop else source.token) as response:
                if response.is_redirect:
                    url = urljoin(url, response.headers["location"])
                    continue
                if response.status_code != 200:
                    kind = NotFound if response.status_code == 404 else Unavailable
                    raise kind(f"the server answered {response.status_code}")
                # `read1` returns what has come, so that a trickle cannot outlast the deadline.
                while chunk := response.raw.read1(CHUNK, decode_content=True):
                    if time.monotonic() > deadline:
                        raise Unavailable("it took too long to download")
                    yield chunk
                return
    except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError):
        raise Unavailable("the download failed") from None
    raise Unavailable("it redirects too many times")


def _get(url: str, token: str) -> requests.Response:
    return requests.get(
        url,
        headers={"User-Agent": f"order_taker/{__version__}"} | ({"Authorization": f"Bearer {token}"} if token else {}),
        # With no `auth` of ours, requests would send what ~/.netrc holds for the host.
        auth=lambda request: request,
        allow_redirects=False,
        stream=True,
        timeout=TIMEOUT_SECONDS,
    )

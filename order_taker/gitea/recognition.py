"""Tells whether a clone's address is on a Gitea. Nothing that could sign anyone in is sent."""

import re

import requests

from order_taker.config.addresses import canonical
from order_taker.gitea.credentials import API

OVER_HTTP = re.compile(r"(https?://)(?:[^/]*@)?([^/]+(?:/[^/]+)*?)/[^/]+/[^/]+/*", re.IGNORECASE)
OVER_SSH = re.compile(r"(?:ssh://(?:[^@/]+@)?|[^@/]+@)([\w.-]+)[:/].+")
TIMEOUT_SECONDS = 5
# What a server that shows nothing to guests answers.
SIGN_IN = "Only signed in user is allowed to call APIs"


def server_of(clone_url: str) -> str:
    """Its address, or nothing. One that is cloned over SSH is looked for at its host's own HTTPS address."""
    if found := OVER_HTTP.fullmatch(clone_url):
        server = canonical(found[1] + found[2])
    else:
        server = canonical(f"https://{found[1]}") if (found := OVER_SSH.fullmatch(clone_url)) else ""
    return server if server and _answers(server) else ""


def _answers(server: str) -> bool:
    try:
        # With no `auth` of ours, requests would send what ~/.netrc holds for the host.
        url = f"{server}{API}/version"
        answer = requests.get(url, auth=lambda request: request, allow_redirects=False, timeout=TIMEOUT_SECONDS).json()
    except (requests.RequestException, ValueError):
        return False
    return isinstance(answer, dict) and (set(answer) == {"version"} or SIGN_IN in str(answer.get("message")))

"""Git over HTTP, through `git http-backend`."""

import base64
import re
import subprocess
from urllib.parse import urlencode

from . import workflows
from .access import Grant
from .git import environment
from .site import Site
from .wire import Refused, Request, Response, not_found

PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?(/info/refs|/git-upload-pack|/git-receive-pack)")


def serve(site: Site, request: Request) -> Response:
    """Git runs outside the mutex, so that a slow push holds up no poll."""
    found = PATH.fullmatch(request.path)
    pushing = "git-receive-pack" in (request.query.get("service"), request.path.rpartition("/")[2])
    with site.mutex:
        repo = found and site.names.get(found[1].lower())
        if not found or not repo or not repo.accessible:
            raise not_found()
        grant = _grant(site, request)
        if (pushing or repo.private) and not grant:
            return Response(401, b"Invalid username or token.\n", {"WWW-Authenticate": 'Basic realm="GitHub"'})
        barred = grant and (pushing or repo.private) and not grant.allows("contents", writing=pushing)
        if barred or (pushing and not repo.can_push):
            return Response(403, b"Write access to repository not granted.\n", {"Content-Type": "text/plain"})
        site.sync(repo)
    unentitled = grant if grant and pushing and not site.may_push_workflows(grant) else None
    if unentitled and (refusal := workflows.refusal(repo, unentitled, request.body)):
        return refusal
    cgi = {
        "GIT_PROJECT_ROOT": str(repo.path),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
        "PATH_INFO": found[2],
        "QUERY_STRING": urlencode(request.query),
        "REQUEST_METHOD": request.method,
        "CONTENT_TYPE": request.headers.get("content-type", ""),
        "CONTENT_LENGTH": str(len(request.body)),
        "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
    }
    command = ["git", "-c", f"http.receivepack={pushing}", "-c", "receive.hideRefs=refs/pull", "http-backend"]
    output = subprocess.run(command, env=environment() | cgi, input=request.body, capture_output=True).stdout
    if pushing and request.method == "POST":
        with site.mutex:
            repo.pushed_at = site.clock.now()
            for one in site.repos.values():
                if one.source is repo.source:
                    site.sync(one)
    head, _, body = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Response(int(headers.pop("Status", "200" if output else "500")[:3]), body, headers)


def _grant(site: Site, request: Request) -> Grant | None:
    encoded = request.headers.get("authorization", "").partition(" ")[2]
    try:
        return site.access.grant(base64.b64decode(encoded).decode().partition(":")[2])
    except (ValueError, Refused):
        return None

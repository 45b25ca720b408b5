"""Users, repos, the rate limit and the App."""

from ..access import App
from ..clock import stamp
from ..model import Account
from ..routing import Call, route
from ..wire import Refused, Response, not_found

LONG_AGO = dict.fromkeys(("created_at", "updated_at"), "2020-01-01T00:00:00Z")


def _profile(call: Call, account: Account) -> Response:
    blank = dict.fromkeys(("name", "bio", "blog", "company", "email", "hireable", "location"))
    counts = dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0)
    return Response.of(call.show.user(account) | blank | counts | LONG_AGO)


def _app(call: Call) -> App:
    if call.site.app is None:
        raise not_found()
    return call.site.app


@route("GET", "/user")
def viewer(call: Call) -> Response:
    if call.user.type == "Bot":
        raise Refused(403, "Resource not accessible by integration")
    return _profile(call, call.user)


@route("GET", "/users/{login}")
def user(call: Call) -> Response:
    account = call.site.accounts.get(call.args["login"].lower())
    if account is None:
        raise not_found()
    return _profile(call, account)


@route("GET", "/rate_limit")
def rate_limit(call: Call) -> Response:
    resources = {name: call.site.access.quota(call.user, name).figures() for name in ("core", "graphql", "search")}
    return Response.of({"resources": resources, "rate": resources["core"]})


@route("GET", "~")
def repo(call: Call) -> Response:
    # GitHub does not say how often a private repo's changes, so here it does every second. The ETag follows it.
    clone_token = f"A{call.site.clock.now():028d}" if call.repo.private else ""
    details = {"network_count": 0, "subscribers_count": 0, "temp_clone_token": clone_token}
    parent = call.repo.parent
    family = {"parent": call.show.repo(parent), "source": call.show.repo(parent.source)} if parent else {}
    return Response.of(call.show.repo(call.repo) | details | family)


@route("GET", "/app", jwt=True)
def app(call: Call) -> Response:
    app = _app(call)
    return Response.of(
        {
            "id": app.id,
            "node_id": f"A_{app.id}",
            "slug": app.slug,
            "name": app.slug,
            "owner": call.show.user(call.site.ghost),
            "description": None,
            **dict.fromkeys(("external_url", "html_url"), f"{call.site.url}/apps/{app.slug}"),
            "permissions": app.permissions,
            "events": [],
            **LONG_AGO,
        }
    )


@route("GET", "~/installation", jwt=True)
def installation(call: Call) -> Response:
    app = _app(call)
    return Response.of(
        {
            "id": app.installation_id,
            "app_id": app.id,
            "app_slug": app.slug,
            "target_id": call.repo.owner.id,
            "target_type": "User",
            "repository_selection": "all",
            "access_tokens_url": f"{call.show.api}/app/installations/{app.installation_id}/access_tokens",
            "repositories_url": f"{call.show.api}/installation/repositories",
            "html_url": f"{call.site.url}/settings/installations/{app.installation_id}",
            "permissions": app.permissions,
            "events": [],
            **dict.fromkeys(("account", "single_file_name", "suspended_by", "suspended_at")),
            **LONG_AGO,
        }
    )


@route("POST", "/app/installations/{id}/access_tokens", jwt=True)
def access_token(call: Call) -> Response:
    app = _app(call)
    if int(call.args["id"]) != app.installation_id:
        raise not_found()
    grant = call.site.access.issue(call.user, app.token_seconds, dict(app.permissions))
    return Response.of(
        {"token": grant.token, "expires_at": stamp(grant.expires_at), "permissions": app.permissions}, 201
    )

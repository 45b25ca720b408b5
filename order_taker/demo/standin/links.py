"""The many URL fields that GitHub's description requires of users and repos."""

from functools import lru_cache

USER = {
    "events": "events{/privacy}",
    "followers": "followers",
    "following": "following{/other_user}",
    "gists": "gists{/gist_id}",
    "organizations": "orgs",
    "received_events": "received_events",
    "repos": "repos",
    "starred": "starred{/owner}{/repo}",
    "subscriptions": "subscriptions",
}
REPO = """
    archive assignees blobs branches collaborators comments commits compare contents contributors deployments
    downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
    languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags
    teams trees
"""


@lru_cache(maxsize=1024)
def user_links(url: str) -> dict[str, str]:
    return {"url": url} | {f"{name}_url": f"{url}/{path}" for name, path in USER.items()}


@lru_cache(maxsize=1024)
def repo_links(url: str) -> dict[str, str]:
    return {"url": url} | {f"{name}_url": f"{url}/{name.replace('_', '/')}" for name in REPO.split()}

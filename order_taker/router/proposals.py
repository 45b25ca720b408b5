"""Opens a pull request and asks for its reviewers, giving up only what GitHub refuses."""

from order_taker.core.values import PullRequest, ReviewRequest
from order_taker.github import payloads
from order_taker.github.errors import Refused
from order_taker.github.writes import Writer

# A word of GitHub's refusal, and the option to turn off. Only a fork's owner may let maintainers push to it.
DISPENSABLE = {"draft": "draft", "fork_collab": "maintainer_can_modify", "fork collab": "maintainer_can_modify"}


def open_pull(github: Writer, write: PullRequest, title: str, body: str) -> payloads.PullRequest:
    options = ({"draft": True} if write.draft else {}) | ({"maintainer_can_modify": True} if write.head_repo else {})
    while True:
        try:
            return github.open_pull(write.head, write.base, title, body, write.head_repo, options)
        except Refused as refusal:
            # Those two refusals quote a branch, whose name may hold any word.
            said = str(refusal).lower().partition("already exists")[0].partition("no commits")[0]
            refused = [option for word, option in DISPENSABLE.items() if word in said and options.get(option)]
            if refusal.status != 422 or not refused:
                raise
            options[refused[0]] = False


def ask_reviewers(github: Writer, write: ReviewRequest) -> dict[str, str]:
    """Those who could not be asked, each with why. GitHub refuses a whole list for one name in it."""
    owner = github.name.partition("/")[0].lower()
    # A team goes by its slug alone, which would name another team here.
    foreign = [name for name in write.reviewers if "/" in name and name.partition("/")[0] != owner]
    refused = dict.fromkeys(foreign, f"Only a team of {owner} can review here.")
    names = [name for name in write.reviewers if name not in refused]
    if not (names and (refusal := _ask(github, write.number, names))):
        return refused
    if refusal.status != 422 or len(names) == 1:
        return dict.fromkeys(names, str(refusal)) | refused
    return {name: str(one) for name in names if (one := _ask(github, write.number, [name]))} | refused


def _ask(github: Writer, number: int, names: list[str]) -> Refused | None:
    try:
        github.request_reviews(number, names)
    except Refused as refusal:
        return refusal
    return None

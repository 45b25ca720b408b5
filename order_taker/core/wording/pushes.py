"""What to do about a push that GitHub refused for want of a right."""

import re

# The daemon reads its token again only when the API refuses it, and an App's keeps the rights that it was made with.
RESTART = "Then restart the daemon, which still holds the old token."
WORKFLOWS_FOR_A_TOKEN = (
    "Run `gh auth refresh --scopes workflow`, or add the `workflow` scope in the token's settings on GitHub. "
    "A fine-grained token needs write access to Workflows."
)
WORKFLOWS_FOR_AN_APP = "Give the App write access to Workflows, and accept that change on its installation."
DENIED = r"(remote|ERROR): (Write access to repository not granted|Permission to \S+ denied)"
# The first that matches git's output is given.
ADVICE = {
    r"rejected\].*refusing to allow (a GitHub App|an integration) to create or update": (
        "The App may not change files in `.github/workflows`. Merging a base branch whose workflows changed can count "
        f"as that. {WORKFLOWS_FOR_AN_APP} {RESTART}"
    ),
    r"rejected\].*refusing to allow .* to create or update workflow": (
        f"The token may not change files in `.github/workflows`. {WORKFLOWS_FOR_A_TOKEN} {RESTART}"
    ),
    r"rejected\].*Unable to determine if workflow can be created or updated": (
        "GitHub ran out of time while it looked for changes to `.github/workflows`, so another try may pass. "
        "If none does, give the token the `workflow` scope, or an App or a fine-grained token write access to "
        f"Workflows. {RESTART}"
    ),
    DENIED: (
        "The daemon's account needs write access to the repo. A classic token also needs the `repo` scope, and an App "
        f"or a fine-grained token write access to Contents. {RESTART} "
        "To do without write access, set `push_repo` in the config to a fork that the account can push to."
    ),
}


def advice(output: str) -> str:
    """Empty when git's own words are all that there is to say."""
    return next((text for pattern, text in ADVICE.items() if re.search(pattern, output)), "")

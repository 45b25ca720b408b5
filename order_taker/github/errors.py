"""The two ways in which a request fails: for now, or for a reason that will last."""


class GitHubError(Exception):
    pass


class Outage(GitHubError):
    """Worth waiting out. A write may have been applied all the same."""


class Limited(Outage):
    """A rate limit: the request was not carried out."""


class BadCredentials(Outage):
    """Nothing is given up over this, since the user can mend it."""


class Refused(GitHubError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"GitHub answered {status}: {message}")
        self.status = status

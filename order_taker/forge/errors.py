"""The two ways in which a request fails: for now, or for a reason that will last."""


class ForgeError(Exception):
    pass


class Outage(ForgeError):
    """Worth waiting out. A write may have been applied all the same."""


class OutOfReach(Outage):
    """It says nothing of this request, since any other for the repo would fail too."""


class Limited(Outage):
    """A rate limit: the request was not carried out. By itself this is GraphQL's quota, and REST still answers."""


class AllLimited(Limited, OutOfReach):
    """A secondary limit, or REST's quota, without which nothing can be polled or posted."""


class BadCredentials(OutOfReach):
    """Nothing is given up over this, since the user can mend it."""


class NoRepo(OutOfReach):
    def __init__(self, forge: str, name: str) -> None:
        super().__init__(
            f"{forge} has no repo {name} that this token may read. Check the name, and the token's access."
        )


class Refused(ForgeError):
    def __init__(self, forge: str, status: int, message: str) -> None:
        super().__init__(f"{forge} answered {status}: {message}")
        self.forge, self.status, self.message = forge, status, message

    @property
    def is_missing(self) -> bool:
        return self.status in (404, 410)

    def of_repo(self, name: str) -> OutOfReach:
        """What it means when it is the repo itself that was asked for."""
        return NoRepo(self.forge, name) if self.status == 404 else OutOfReach(str(self))


class NoRoute(Refused):
    """The server lacks the feature, so no token or setting would help."""

    def __init__(self, forge: str, message: str) -> None:
        super().__init__(forge, 404, message)
        self.args = (message,)


class Unless:
    """A refusal with this status means that what was wanted is already so."""

    def __init__(self, status: int) -> None:
        self._status = status

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> bool:
        return isinstance(error, Refused) and error.status == self._status

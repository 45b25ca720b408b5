"""What a check is, and what the checks share."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from msgspec import Struct

from order_taker.config import LOCAL, Config
from order_taker.config.settings import ForgeKind, GitHub
from order_taker.core.text.redaction import redact
from order_taker.errors import Problem
from order_taker.forge.api import Forge
from order_taker.forge.checkup import Checkup, Results, Status
from order_taker.forge.errors import BadCredentials, ForgeError, Limited
from order_taker.forge.values import Repository
from order_taker.paths import Paths
from order_taker.system.environment import without_tokens

T = TypeVar("T")
__all__ = ["Check", "Exam", "Finding", "Results", "Status", "each_repo", "need", "only"]


class Finding(Struct, frozen=True):
    check: str
    subject: str
    status: Status
    message: str


class Skipped(Exception):
    pass


def need(value: T | None, what: str) -> T:
    if not value:
        raise Skipped(f"Not checked without {what}.")
    return value


@dataclass
class Exam:
    paths: Paths
    # The shell's at first. Checks in `environment.py` make it the daemon's.
    environ: Mapping[str, str]
    shell: Mapping[str, str] = field(init=False)
    # Each of these is filled in by the check that proves it.
    loaded: Config | None = None
    signed_in: Forge | None = None
    _checkup: Checkup | None = None
    login: str = ""
    secrets: list[str] = field(default_factory=list)
    # The secrets in env_file. Agents are given these, so they are apart from the tokens above.
    private: set[str] = field(default_factory=set)
    repositories: dict[str, Repository] = field(default_factory=dict)
    # The fork of each that has a `push_repo`, as the forge names it now.
    forks: dict[str, str] = field(default_factory=dict)
    # Each repo's base branch, and its tip on the origin.
    bases: dict[str, tuple[str, str]] = field(default_factory=dict)
    passed: set[tuple[str, str]] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.shell = self.environ

    @property
    def config(self) -> Config:
        return need(self.loaded, "a working config")

    @property
    def kind(self) -> ForgeKind:
        return self.loaded.file.forge.kind if self.loaded else GitHub.kind

    @property
    def forge(self) -> Forge:
        return need(self.signed_in, f"a sign-in to {self.kind.title}")

    @property
    def checkup(self) -> Checkup:
        return need(self._checkup, f"a sign-in to {self.kind.title}")

    def sign_in(self, forge: Forge) -> None:
        checkup = forge.checkup()
        checkup.sign_in()
        self.signed_in, self._checkup = forge, checkup

    @property
    def child_environ(self) -> dict[str, str]:
        """What the daemon would give git and the agents."""
        return without_tokens(self.environ, self.secrets)


Subjects = Callable[[Exam], Iterable[str]]


def only(subject: str) -> Subjects:
    return lambda _: [subject]


def each_repo(exam: Exam) -> Iterable[str]:
    return exam.loaded.repos if exam.loaded else ()


def each_clone(exam: Exam) -> Iterable[str]:
    """A repo that only workers work on needs none on this machine."""
    return [name for name in each_repo(exam) if LOCAL in exam.config.repos[name].run_on]


class Check(NamedTuple):
    name: str
    subjects: Subjects
    run: Callable[[Exam, str], Results]

    def findings(self, exam: Exam, starting: Callable[[str], None]) -> Iterator[Finding]:
        for subject in self.subjects(exam):
            starting(subject)
            results = list(self._results(exam, subject))
            if all(status in ("ok", "warning") for status, _ in results):
                exam.passed.add((self.name, subject))
            secrets = [*exam.secrets, *exam.private]
            yield from (Finding(self.name, subject, status, redact(text, secrets)) for status, text in results)

    def _results(self, exam: Exam, subject: str) -> Results:
        """However a check ends, the others still run."""
        try:
            yield from self.run(exam, subject)
        except Skipped as reason:
            yield "skipped", str(reason)
        except (Problem, BadCredentials) as problem:
            yield "failed", str(problem)
        except Limited as error:
            yield "failed", f"{str(error).rstrip('.')}. Try again later."
        except ForgeError as error:
            key = f"{exam.kind.key}.{exam.kind.address_key}"
            yield "failed", f"{str(error).rstrip('.')}. Check the network and {key}, then try again."
        except OSError as error:
            yield "failed", f"{error}. Check that it exists, and that you may use it."
        except Exception as error:
            yield "failed", f"The check itself broke ({type(error).__name__}: {error}). Please report this as a bug."

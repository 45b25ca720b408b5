"""Checks of git, and of each repo's clone."""

import shlex
import shutil
from pathlib import Path

from order_taker.config import repo_name
from order_taker.doctor.exam import Exam, Results, need
from order_taker.errors import Problem
from order_taker.forges import api_url, server_url
from order_taker.host import remotes
from order_taker.host.git import Git, GitError, Origin
from order_taker.views.text import one_line

IMPATIENT = ("http.lowSpeedLimit=1", "http.lowSpeedTime=15")


def program(exam: Exam, _: str) -> Results:
    if not shutil.which("git", path=exam.environ.get("PATH")):
        raise Problem("git is not on PATH. Install it.")
    try:
        yield "ok", f"{Git(Path('/'), exam.child_environ)('--version')}."
    except GitError as error:
        raise Problem(f"{one_line(str(error))} Mend git's own settings, or install it again.") from None


def clone(exam: Exam, name: str) -> Results:
    need(("git", "git") in exam.passed, "git")
    path = exam.config.repos[name].clone
    fix = f"Clone {name} there, or correct its path in {exam.paths.config}."
    if not path.is_dir():
        raise Problem(f"There is no directory {path}. {fix}")
    try:
        Git(path, exam.child_environ)("rev-parse", "--show-toplevel")
    except GitError as error:
        raise Problem(f"{path} is not a clone that git can use ({one_line(str(error), 400)}). {fix}") from None
    yield "ok", f"The clone is {path}."


def origin(exam: Exam, name: str) -> Results:
    git = _git(exam, name)
    in_clone = f"git -C {shlex.quote(str(git.cwd))}"
    if not git.succeeds("remote", "get-url", "origin"):
        raise Problem(f"The clone has no remote named origin. Run `{in_clone} remote add origin URL`.")
    url, known = git("remote", "get-url", "origin"), exam.repositories.get(name)
    # A repo that was renamed answers to both names. A path, or a mirror's URL, may name no repo at all.
    server = server_url(api_url(exam.config.file.forge, exam.environ))
    named = repo_name(url, server) if ":" in url else ""
    names, fork = (name, known.full_name.lower() if known else name), exam.config.repos[name].push_repo
    if named and named not in (*names, fork, exam.forks.get(name)):
        if remotes.named(git, server).get("upstream") in names:
            raise Problem(
                f"The origin of {git.cwd} is {named}, and its upstream is {name}. "
                f'To push to that fork, set "push_repo": "{named}" in the entry for {name} in {exam.paths.config}.'
            )
        raise Problem(
            f"The origin of {git.cwd} is {named}, not {name}. "
            f"Correct the path in the config, or run `{in_clone} remote set-url origin URL`."
        )
    repository = need(known, "access to the repo")
    watched = _watched(exam, name)
    target = remotes.fork(git, watched, exam.forks.get(name, fork)) if fork else watched
    pusher, destination = target.reach(git.using(*IMPATIENT))
    hosted = target.hosts(target.address(git))
    git, remote = reach_origin(exam, name)
    base = exam.config.repos[name].base_branch or repository.default_branch
    try:
        if not (listed := git("ls-remote", remote, f"refs/heads/{base}")):
            raise Problem(f"The origin has no branch {base} to start work from. Push it, or set base_branch.")
        exam.bases[name] = base, listed.split()[0]
        # Only this shows whether a fine-grained token or an App may push. A dry run sends nothing.
        if hosted and git.commit_of("HEAD"):
            options = ("--dry-run", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
            pusher("push", *options, destination, "HEAD:refs/heads/order-taker-doctor")
    except GitError as error:
        fix = f"Give the token {exam.kind.push_access}" if hosted else f"Make `{in_clone} fetch` work"
        raise Problem(f"The origin cannot be used ({one_line(str(error), 400)}). {fix}.") from None
    yield "ok", f"{name if fork else 'The origin'} answers, and has {base}."


def identity(exam: Exam, name: str) -> Results:
    # Otherwise git makes an address up from the host's name.
    git = _git(exam, name).using("user.useConfigOnly=true")
    if not all(git.succeeds("var", f"GIT_{role}_IDENT") for role in ("AUTHOR", "COMMITTER")):
        raise Problem(
            "There is no git identity to commit with. "
            "Run `git config --global user.name NAME` and `git config --global user.email ADDRESS`."
        )
    yield "ok", f"Commits are by {git('var', 'GIT_AUTHOR_IDENT').rsplit(' ', 2)[0]}."


def reach_origin(exam: Exam, name: str) -> tuple[Git, str]:
    """A git for the clone, and the remote to give it."""
    return _watched(exam, name).reach(_git(exam, name).using(*IMPATIENT))


def _watched(exam: Exam, name: str) -> Origin:
    repo = Origin(exam.forge.server, exam.repositories[name].full_name, exam.forge.credentials.token)
    return remotes.watched(_git(exam, name), repo, name, bool(exam.config.repos[name].push_repo))


def _git(exam: Exam, name: str) -> Git:
    need(("clone", name) in exam.passed, "a clone")
    return Git(exam.config.repos[name].clone, exam.child_environ)

"""Checks of the sign-in to the forge, and of what it may do. All of them only read."""

from order_taker import forges
from order_taker.config import Repo
from order_taker.core.intake.door import is_bot
from order_taker.core.machine import Machine
from order_taker.doctor.exam import Exam, Results, need
from order_taker.errors import Problem
from order_taker.forge.errors import Refused
from order_taker.forge.forks import find_fork
from order_taker.store.peeking import recorded_machine
from order_taker.takeover import follows_ruby


def token(exam: Exam, _: str) -> Results:
    section = exam.config.file.forge
    credentials = forges.sign_in(section, exam.environ, exam.config.repos)
    forge = forges.connect(section, exam.environ, credentials)
    try:
        exam.login = forge.account().login
    finally:
        exam.secrets = credentials.secrets()
    exam.sign_in(forge)
    yield "ok", f"Signed in to {forge.api_url} as {exam.login}, by {credentials.source}."
    if credentials.problem:
        yield "failed", credentials.problem


def version(exam: Exam, _: str) -> Results:
    yield from exam.checkup.version() if exam.signed_in else ()


def enterprise(exam: Exam, _: str) -> Results:
    yield from exam.checkup.enterprise() if exam.signed_in else ()


def scopes(exam: Exam, _: str) -> Results:
    yield from exam.checkup.scopes(exam.config.repos)


def workflows(exam: Exam, _: str) -> Results:
    yield from exam.checkup.workflows()


def calls(exam: Exam, name: str) -> Results:
    need(("access", name) in exam.passed, "access to the repo")
    yield from exam.checkup.calls(exam.repositories[name], exam.config.repos[name])


def writers(exam: Exam, name: str) -> Results:
    if name in exam.repositories:
        yield from exam.checkup.writers(exam.repositories[name], exam.config.repos[name], exam.login)


def own_account(exam: Exam, _: str) -> Results:
    login, file, bots = need(exam.login, f"a sign-in to {exam.kind.title}"), exam.config.file, _as_a_bot(exam)
    people = [name for name in exam.config.repos if name not in bots]
    if file.own_account:
        why = "as the config says"
    elif file.github.app_id:
        why = "the default for an App"
    else:
        why = "the default after the Ruby tool" if bots else "the default"
    if alone := [name for name, repo in bots.items() if set(repo.authorized_authors) <= {login.lower()}]:
        cause = f'own_account is "bot" ({why}), so {login} is never heard. It is the only author of {", ".join(alone)}.'
        choice = "" if file.github.app_id else f', or set own_account to "person" if {login} is yours'
        yield "failed", f"{cause} In {exam.paths.config}, add your own handle to authorized_authors{choice}."
    elif bots:
        where = f" in {', '.join(bots)}" if people else ""
        yield "ok", f'own_account is "bot" ({why}), so {login} is never heard{where}.'
    if people:
        where = f" in {', '.join(people)}" if bots else " wherever it is an authorized author"
        why = "since it is the only author" if bots else why
        yield "ok", f'own_account is "person" ({why}), so what {login} writes by hand is heard{where}.'


def bot(exam: Exam, _: str) -> Results:
    login = exam.login
    if login.lower() not in _authors(exam):
        return
    bots = _as_a_bot(exam)
    if any(login.lower() in repo.authorized_authors for name, repo in exam.config.repos.items() if name not in bots):
        cause = f"Replies are posted as {login}, an authorized author, whom {exam.kind.title} will not notify of them."
        app = " or a GitHub App (github.app_id)" * hasattr(exam.config.file.forge, "app_id")
        yield "warning", f"{cause} Use a bot account's token ({exam.kind.key}.token_file){app}."


def authors(exam: Exam, _: str) -> Results:
    for handle in _authors(exam) if exam.signed_in else ():
        try:
            exam.forge.account(handle)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            yield "warning", f"{exam.kind.title} has no account named {handle}. Correct it in {exam.paths.config}."


def access(exam: Exam, name: str) -> Results:
    app = exam.config.file.github.app_id
    grant = "install the App on it" if app else f"give {exam.login} and its token write access to it"
    try:
        standing = exam.forge.open(name).repository()
    except Refused as refusal:
        raise Problem(f"It cannot be read. {refusal}. Check its name in the config, and {grant}.") from None
    exam.repositories[name] = standing
    if standing.archived:
        raise Problem(
            f"It is archived, and so read-only. Unarchive it on {exam.kind.title}, or remove it from the config."
        )
    # An App's own permissions do not show here. The origin's check tries a push.
    may_write = bool(app or standing.may_push)
    if exam.config.repos[name].push_repo:
        yield from _fork(exam, name, may_write)
    elif may_write:
        yield "ok", "The App can reach it." if app else f"{exam.login} has write access."
    else:
        raise Problem(
            f"{exam.login} has no write access, so it cannot push. In the repo's settings, {grant}. "
            "Or set push_repo to a fork that it can push to."
        )
    if not standing.has_issues:
        yield "warning", "Issues are turned off. Turn them on in the repo's settings."


def _fork(exam: Exam, name: str, may_write: bool) -> Results:
    settings = exam.config.repos[name]
    try:
        fork = find_fork(exam.forge, settings.push_repo, exam.repositories[name])
    except Problem as problem:
        raise Problem(" ".join(str(problem).split())) from None
    if not (exam.config.file.github.app_id or fork.may_push):
        raise Problem(f"{exam.login} cannot push to {fork.full_name}. Give it write access, or mend push_repo.")
    exam.forks[name] = fork.full_name.lower()
    yield "ok", f"Branches go to the fork {fork.full_name}, and pull requests are opened here."
    needs = {
        "labels": settings.labels.waiting or settings.labels.approved,
        "reviewers": settings.pull_request.reviewers,
    }
    if not may_write and (wanted := [what for what, is_set in needs.items() if is_set]):
        cause = (
            f"{exam.login} has no write access to {name}, so {exam.kind.title} may refuse its {' and '.join(wanted)}."
        )
        yield "warning", f"{cause} Ask for access, or take them out of the config."


def _authors(exam: Exam) -> list[str]:
    repos = exam.loaded.repos.values() if exam.loaded else ()
    return sorted({handle for repo in repos for handle in repo.authorized_authors})


def _as_a_bot(exam: Exam) -> dict[str, Repo]:
    """The repos in which the account is not heard."""
    file = exam.config.file
    after_ruby = not (file.own_account or file.github.app_id) and follows_ruby(_machine(exam), exam.paths)
    return {name: repo for name, repo in exam.config.repos.items() if is_bot(repo, file, after_ruby, exam.login)}


def _machine(exam: Exam) -> Machine:
    if not exam.paths.store.exists():
        return Machine()
    need(("store", "event log") in exam.passed, "a sound event log")
    return recorded_machine(exam.paths.store)

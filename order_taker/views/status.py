"""The state of everything, as `status --json` gives it. Scripts read this: add fields, and change none."""

from datetime import UTC, datetime

from msgspec import Struct

from order_taker.config import LOCAL
from order_taker.core.records import Outgoing
from order_taker.core.steps.chores import next_time
from order_taker.core.thread import Thread
from order_taker.core.values import Key
from order_taker.core.wording.team import backlog
from order_taker.errors import Problem
from order_taker.health import Health, RepoHealth, read_health
from order_taker.host import api
from order_taker.store import Standing
from order_taker.system.presence import daemon_pid
from order_taker.system.shortage import disk_problem
from order_taker.takeover import not_taken_over
from order_taker.views.backend import Backend
from order_taker.views.workers import WorkerStatus, worker_statuses

# Of each kind in each repo, so that `status` stays quick and short after years.
RECENT: dict[Standing, int] = {"open": 100, "flagged": 100, "archived": 10}
RUBY_PHASES = {"plan": "planning", "work": "working", "archived": "archived"}


class Abandoned(Struct):
    reason: str
    text: str


class ThreadStatus(Struct):
    ref: str
    number: int
    title: str
    url: str
    agent: str | None
    session_id: str | None
    phase: str
    activity: str
    needs_you: bool
    pull_request: int | None
    pull_request_url: str | None
    branch: str | None
    workspace: str | None
    queued_comments: int
    abandoned_writes: list[Abandoned]
    updated_at: str | None
    # None until it has one.
    machine: str | None


class RubyThreadStatus(Struct):
    number: int
    agent: str | None
    phase: str
    pull_request: int | None


class ChoreStatus(Struct):
    title: str
    cron: str
    next_at: str | None
    # Why its last issue was not opened, or why its next may not be.
    problem: str | None


class RepoStatus(Struct):
    name: str
    last_poll_at: str | None
    problem: str | None
    threads: list[ThreadStatus]
    threads_not_shown: int
    # The Ruby tool's, until the repo's first poll.
    not_taken_over: list[RubyThreadStatus]
    chores: list[ChoreStatus]


class HeldAgent(Struct):
    agent: str
    reason: str
    resets_at: str | None
    machine: str


class DaemonStatus(Struct):
    alive: bool
    pid: int | None
    account: str | None
    quota_left: int | None
    problems: list[str]
    notices: list[str]
    orders_waiting: int
    paused: bool
    held_agents: list[HeldAgent]
    workers: list[WorkerStatus]


class Status(Struct):
    daemon: DaemonStatus
    repos: list[RepoStatus]


def timestamp(seconds: float | None) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds") if seconds else None


def status(backend: Backend, everything: bool = False) -> Status:
    health = read_health(backend.paths)
    daemon, bad_config = daemon_status(backend, health), _config_problem(backend)
    if bad_config and not (daemon.alive or backend.repos()):
        raise Problem(bad_config)
    repos = [_repo(backend, name, repo, health, everything, bool(bad_config)) for name, repo in backend.repos().items()]
    return Status(daemon, repos)


def daemon_status(backend: Backend, health: Health) -> DaemonStatus:
    pid = daemon_pid(backend.paths)
    problems = dict(health.problems) if pid else {}
    if problem := _config_problem(backend):
        problems.setdefault("config", problem)
    if cards := backend.store.machine().backlog:
        problems["backlog"] = backlog(cards)
    # Looked at here, since a daemon with a full disk cannot write its report.
    if problem := disk_problem(backend.paths.state):
        problems["disk"] = problem
    return DaemonStatus(
        alive=pid is not None,
        pid=pid,
        account=health.account or None,
        quota_left=health.quota,
        problems=list(dict.fromkeys(problems.values())),
        notices=list(filter(None, [*health.notices, health.hint])) if pid else [],
        orders_waiting=len(backend.store.machine().waiting),
        paused=backend.store.machine().paused,
        held_agents=_held_agents(backend),
        workers=worker_statuses(backend, health, pid is not None),
    )


def _config_problem(backend: Backend) -> str:
    try:
        _ = backend.config
    except Problem as problem:
        return str(problem)
    return ""


def why_held(held: HeldAgent) -> str:
    who = held.agent if held.machine == LOCAL else f"{held.agent} on {held.machine}"
    if held.reason == "logged_out":
        return f"{who} is held until it is signed in again."
    when = f", at {datetime.fromisoformat(held.resets_at).astimezone():%H:%M on %b %-d}" if held.resets_at else ""
    return f"{who} is held until its usage limit resets{when}."


def _held_agents(backend: Backend) -> list[HeldAgent]:
    """A lost login stands until a run succeeds, however many tries it lets through."""
    return [
        HeldAgent(hold.agent, hold.reason, timestamp(hold.resets_at), hold.machine)
        for holds in backend.store.machine().all_holds.values()
        for hold in holds.values()
        if hold.reason == "logged_out" or hold.until > backend.store.clock()
    ]


def _repo(
    backend: Backend, name: str, repo: int | None, health: Health, everything: bool, bad_config: bool
) -> RepoStatus:
    polled = health.repos.get(name, RepoHealth())
    # Nothing is being tried once the daemon has gone.
    problem = (polled.summary if daemon_pid(backend.paths) else polled.problem) or (
        not bad_config and LOCAL in backend.config.repos[name].run_on and backend.host.ask(api.CheckClone(name))
    )
    threads: list[Thread] = []
    total = 0
    if repo:
        for standing, limit in RECENT.items():
            threads += backend.store.threads(repo, standing, -1 if everything else limit)
            total += backend.store.count(repo, standing)
    shown = [thread_status(name, thread) for thread in threads]
    inherited: list[RubyThreadStatus] = []
    try:
        for number, old in not_taken_over(backend.store, backend.paths, name).items():
            inherited.append(RubyThreadStatus(number, old.agent, RUBY_PHASES[old.phase], old.pr_number))
    except Problem as damage:
        problem = str(damage)
    chores = [] if bad_config else _chores(backend, name)
    return RepoStatus(name, timestamp(polled.last_poll), problem or None, shown, total - len(shown), inherited, chores)


def _chores(backend: Backend, name: str) -> list[ChoreStatus]:
    machine, now = backend.store.machine(), backend.store.clock()
    listed = backend.config.repos[name].chores
    return [
        ChoreStatus(one.title, one.cron, timestamp(next_time(machine, name, one, now)), _hold(backend, name, one.title))
        for one in listed
    ]


def _hold(backend: Backend, name: str, title: str) -> str | None:
    machine = backend.store.machine()
    if not (known := machine.chores.get((name, title))):
        return None
    if (order := machine.orders.get(known.order)) and order.answer and order.answer.refusal:
        return f"The last one was not opened. {order.answer.refusal}"
    repo = machine.repos.get(name) if known.number else None
    is_open = repo and known.number not in backend.store.thread(Key(repo.id, known.number)).life.closed
    return f"None is opened while #{known.number} is open." if is_open else None


def activity(thread: Thread) -> str:
    """An epic's part is kept with the archived threads until its turn comes."""
    over = thread.epics.landed or thread.life.has_ended or thread.number in thread.life.closed
    is_waiting = thread.epics.parent and not (thread.live or over)
    return thread.activity or ("not started" if is_waiting else "")


def thread_status(repo: str, thread: Thread) -> ThreadStatus:
    return ThreadStatus(
        ref=f"{repo}#{thread.number}",
        number=thread.number,
        title=thread.title,
        url=thread.conversation.url,
        agent=thread.agent,
        session_id=thread.session.id or None,
        phase=thread.phase,
        activity=activity(thread),
        needs_you=thread.needs_you,
        pull_request=thread.pull.number if thread.pull else None,
        pull_request_url=thread.pull.url if thread.pull else None,
        branch=thread.workspace.branch if thread.workspace else None,
        workspace=thread.workspace.path if thread.workspace else None,
        queued_comments=len(thread.queued),
        abandoned_writes=[_abandoned(item) for item in thread.outbox.abandoned],
        updated_at=timestamp(thread.updated),
        machine=thread.work.placement.machine or None,
    )


def _abandoned(item: Outgoing) -> Abandoned:
    return Abandoned(item.reason, getattr(item.write, "text", ""))

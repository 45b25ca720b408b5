"""Looks for whatever would keep an issue from being answered. It changes nothing, here or on the forge.

To add a check, write a function that takes the exam and a subject and yields results, and list it below.
"""

from collections.abc import Callable, Iterator

from order_taker.config import AGENTS
from order_taker.doctor import (
    account,
    agents,
    board,
    clones,
    daemon,
    environment,
    sandbox,
    settings,
    signing,
    state,
    verify,
    webhook,
)
from order_taker.doctor.exam import Check, Exam, Finding, each_repo, only

# In order: a check may need what an earlier one found, and is skipped without it.
CHECKS = [
    Check("config", only("config"), settings.config),
    Check("ruby_config", only("config"), settings.unread),
    Check("env_file", only("env_file"), environment.env_file),
    Check("poll_interval", only("poll_interval_seconds"), settings.poll_interval),
    Check("caps", only("cost caps"), settings.caps),
    Check("assignment", only("start_on"), settings.assignment),
    Check("webhook", webhook.subjects, webhook.secret),
    Check("token", only("token"), account.token),
    Check("version", only("server"), account.version),
    Check("enterprise", only("server"), account.enterprise),
    Check("scopes", only("token scopes"), account.scopes),
    Check("workflows", only("workflow files"), account.workflows),
    Check("authors", only("authorized_authors"), account.authors),
    Check("environment", only("service"), environment.service),
    Check("git", only("git"), clones.program),
    Check("access", each_repo, account.access),
    Check("calls", each_repo, account.calls),
    Check("writers", each_repo, account.writers),
    Check("clone", each_repo, clones.clone),
    Check("origin", each_repo, clones.origin),
    Check("identity", each_repo, clones.identity),
    Check("signing", each_repo, signing.commit),
    Check("verify", each_repo, verify.command),
    Check("board", board.subjects, board.access),
    Check("board_columns", board.subjects, board.columns),
    Check("board_workflows", board.subjects, board.workflows),
    Check("agent_version", lambda _: AGENTS, agents.version),
    Check("agent_login", lambda _: AGENTS, agents.login),
    Check("agent_sandbox", lambda _: AGENTS, agents.own_sandbox),
    Check("agent_args", lambda _: AGENTS, agents.dropped_arguments),
    Check("unsandboxed", only("sandbox"), sandbox.reach),
    Check("sandbox", sandbox.repos, sandbox.confinement),
    Check("user", only("user"), agents.user),
    Check("state", only("state directory"), state.directory),
    Check("store", only("event log"), state.store),
    Check("server", only("event log"), state.server),
    Check("backlog", board.subjects, state.backlog),
    Check("own_account", only("own_account"), account.own_account),
    Check("bot", only("bot account"), account.bot),
    Check("ruby_state", only("Ruby tool"), state.ruby_state),
    Check("ruby_agent", only("Ruby tool"), daemon.ruby_agent),
    Check("service", only("service"), daemon.service),
    Check("folders", only("service"), daemon.folders),
    Check("console", only("console"), daemon.console),
    Check("daemon", only("daemon"), daemon.process),
    Check("last_poll", each_repo, daemon.last_poll),
]


def examine(exam: Exam, starting: Callable[[str], None]) -> Iterator[Finding]:
    for check in CHECKS:
        yield from check.findings(exam, starting)


__all__ = ["Exam", "Finding", "examine"]

"""Prepares an agent's turn: its prompt, its command line and its deadlines."""

from contextlib import suppress
from pathlib import Path

from order_taker.agents import CLIS, Turn, verdicts
from order_taker.agents.prompting import Seed, prompt
from order_taker.context import Context
from order_taker.core import messages
from order_taker.core.redaction import REDACTED
from order_taker.core.speech import remark
from order_taker.core.thread import Run, Thread
from order_taker.core.transcript import transcript
from order_taker.errors import Problem
from order_taker.host.git import GitError
from order_taker.host.project import instructions, read_project
from order_taker.host.rundir import Request, RunDir
from order_taker.host.site import Launch, Site
from order_taker.router.screenshots import fetch_screenshots

# Claude would otherwise stay alive after its result, for as long as a background command runs.
AGENT_ENV = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}


def prepare_turn(
    context: Context, site: Site, thread: Thread, run: Run, directory: RunDir
) -> tuple[Launch, Request, bytes]:
    assert run.agent
    settings, cli = site.settings, CLIS[run.agent]
    workspace = thread.workspace if run.stage == "work" else None
    cwd = Path(workspace.path) if workspace else site.planning_directory()
    read_only = not workspace and settings.plan_access == "read_only"
    seed = None if thread.session else _seed(context, site, thread, run)
    shots = fetch_screenshots(context, thread, run.messages, seed.history if seed else [], directory.path)
    text = prompt(thread, run, seed, read_only, _briefing(context, site, thread, run), shots)
    for token in context.client.credentials.secrets():
        text = text.replace(token, REDACTED) if len(token) > len(REDACTED) else text
    schema = verdicts.work(with_threads=bool(thread.feedback)) if workspace else None
    turn = Turn(
        prompt=text,
        cwd=cwd,
        session=thread.session,
        env=site.env,
        read_only=read_only and not site.confines,
        args=getattr(settings.agent_args, run.agent),
        schema=verdicts.lenient(schema) if schema and run.agent == "claude" else schema,
        images=[shot.path for shot in shots if shot.path],
    )
    argv = cli.argv(turn, directory.path)
    launch = Launch(
        argv=argv, cwd=cwd, env=AGENT_ENV, directory=directory.path, agent=run.agent, read_only=not workspace
    )
    request = Request(
        stage=run.stage,
        agent=run.agent,
        timeout=settings.run_timeout_seconds,
        stall_timeout=settings.stall_timeout_seconds,
        session=turn.session,
        totals=thread.totals,
        wants_verdict=turn.schema is not None,
    )
    return launch, request, cli.stdin(turn)


def _briefing(context: Context, site: Site, thread: Thread, run: Run) -> dict[str, str]:
    """The instruction files that this session has not been given yet."""
    if run.stage in thread.briefed:
        return {}
    settings, project = site.settings, thread.project
    with site.clone() as clone:
        if run.stage == "plan" and settings.instructions is None:
            # Being offline, or a mistake in the repo's file, must not stop a conversation.
            with suppress(GitError, Problem):
                project = read_project(clone.git, clone.fetch(context.base_branch(thread.key.repo, settings)))
        return instructions(clone.git, settings, project, {run.stage} if thread.briefed else {run.stage, None})


def _seed(context: Context, site: Site, thread: Thread, run: Run) -> Seed:
    """A read-only Claude has no git, so it is given what it would have looked up."""
    history, left_out = transcript(context.store.entries(thread.key), run.messages)
    if left_out:
        notice = remark(thread, messages.history_cut(left_out))
        context.store.append(thread.key, notice, source=f"history_cut:{thread.key.slug}:{run.id}")
    commits = diff = ""
    try:
        with site.clone() as clone:
            diff = clone.diff(pull) if (pull := thread.pull or thread.subject) else ""
            commits = clone.git("log", "-10", "--no-show-signature", "--format=%h %as %<(100,trunc)%s")
    except GitError as error:
        diff = diff or (f"It could not be read: {context.redact(str(error))}" if thread.pull else "")
    commits = "\n".join(line.rstrip() for line in commits.splitlines())
    return Seed(site.origin.name, history, left_out, commits, diff)

"""Sees a thread's run through: launches it unless that was done, and waits for its result."""

from pathlib import Path

from msgspec.structs import replace

from order_taker.agents import CLIS, Turn, verdicts
from order_taker.agents.prompting import Seed, prompt
from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core import messages
from order_taker.core.redaction import REDACTED
from order_taker.core.speech import say
from order_taker.core.thread import Run, Thread
from order_taker.core.transcript import transcript
from order_taker.core.values import Usage
from order_taker.host import runs
from order_taker.host.git import Git, GitError
from order_taker.host.rundir import Request, Result, RunDir
from order_taker.host.site import Site, clone_problem

# Claude would otherwise stay alive after its result, for as long as a background command runs.
AGENT_ENV = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}


def attend(context: Context, site: Site, thread: Thread, settings: Repo, lock: int | None) -> e.Event:
    run = thread.run
    assert run
    directory = RunDir.of(context.paths, thread.key, run.id)
    if not runs.was_launched(directory):
        if problem := clone_problem(site.path):
            raise GitError(problem)
        directory.path.mkdir(parents=True, exist_ok=True)
        turn = _turn(context, site, thread, run, settings)
        request = Request(
            stage=run.stage,
            agent=run.agent,
            argv=CLIS[run.agent].argv(turn, directory.path),
            cwd=str(turn.cwd),
            timeout=settings.run_timeout_seconds,
            stall_timeout=settings.stall_timeout_seconds,
            session=turn.session,
            totals=thread.totals,
            wants_verdict=turn.schema is not None,
        )
        runs.launch(directory, request, CLIS[run.agent].stdin(turn), turn.env, lock)
    return _ended(context, run, runs.collect(directory))


def _turn(context: Context, site: Site, thread: Thread, run: Run, settings: Repo) -> Turn:
    working = run.stage == "work" and thread.workspace
    cwd = Path(working.path) if working else site.path
    read_only = not working and settings.plan_access == "read_only"
    text = prompt(thread, run, None if thread.session else _seed(context, site, thread, run, cwd), read_only)
    for token in context.client.credentials.secrets():
        text = text.replace(token, REDACTED) if len(token) > len(REDACTED) else text
    return Turn(
        prompt=text,
        cwd=cwd,
        session=thread.session,
        env=site.env | AGENT_ENV,
        read_only=read_only,
        args=getattr(settings.agent_args, run.agent),
        schema=verdicts.WORK if working else None,
    )


def _seed(context: Context, site: Site, thread: Thread, run: Run, cwd: Path) -> Seed:
    """A read-only Claude has no git, so it is given what it would have looked up."""
    history, left_out = transcript(context.store.entries(thread.key), run.messages)
    if left_out:
        notice = say(thread.place, messages.history_cut(left_out))
        context.store.append(thread.key, notice, source=f"history_cut:{thread.key.slug}:{run.id}")
    commits = diff = ""
    try:
        commits = Git(cwd, site.env)("log", "-10", "--no-show-signature", "--format=%h %as %<(100,trunc)%s")
        if thread.pull:
            with site.clone() as clone:
                diff = clone.diff(thread.pull)
    except GitError as error:
        diff = f"It could not be read: {context.redact(str(error))}" if thread.pull else ""
    commits = "\n".join(line.rstrip() for line in commits.splitlines())
    return Seed(site.origin.name, history, left_out, commits, diff)


def _ended(context: Context, run: Run, result: Result) -> e.RunEnded:
    """Redacted here as well as in the outbox, so that no secret is cut in two by a split, or kept in the log."""
    clean, verdict = context.redact, result.verdict
    return e.RunEnded(
        run=run.id,
        status=result.status,
        session=result.session_id or "",
        heard=result.prompt_heard,
        text="" if verdict else clean(result.text),
        verdict=verdict and replace(verdict, reply=clean(verdict.reply), title=verdict.title and clean(verdict.title)),
        error=clean(result.error),
        seconds=result.duration_seconds,
        model=result.model or "",
        usage=Usage(result.input_tokens, result.output_tokens, result.cost_usd),
        totals=result.session_totals,
        resets_at=result.resets_at or 0,
    )

"""Launches an agent's turn, and collects any run."""

import shutil
from contextlib import suppress
from pathlib import Path

from order_taker.agents import CLIS, Turn
from order_taker.agents.probing import check_read_only
from order_taker.core import events as e
from order_taker.core.text.redaction import REDACTED
from order_taker.core.values import PERSON, Usage
from order_taker.errors import Problem
from order_taker.host import api, attachments, runs, steering
from order_taker.host.checkout.tasks import HandOver
from order_taker.host.git import GitError
from order_taker.host.rundir import Request, Result, RunDir
from order_taker.host.site import Launch, Site


def launch(site: Site, asked: api.LaunchTurn, tokens: list[str], lock: int | None) -> None:
    run, cli, settings = RunDir.of(site.paths, site.key, asked.run), CLIS[asked.agent], site.settings
    if runs.was_launched(run):
        return
    prompt, images = _lay_out(site, run.path / "image", asked, tokens)
    if is_steered := asked.stage == "work" and cli.is_steerable:
        # A sandbox can be shown only what exists when it starts.
        site.attachments.mkdir(parents=True, exist_ok=True)
    turn = Turn(
        prompt=prompt,
        cwd=_directory(site, asked),
        session=asked.session,
        forks=asked.forks,
        forgets_model=asked.forgets_model,
        env=site.env,
        read_only=asked.read_only and not site.confines,
        args=asked.args,
        schema=asked.schema,
        images=images,
        is_steered=is_steered,
        readable=[site.attachments] if asked.stage != "review" and site.attachments.exists() else [],
    )
    if turn.read_only:
        check_read_only(cli, site.env)
    wanted = Launch(
        argv=cli.argv(turn, run.path),
        cwd=turn.cwd,
        env=cli.run_env(site.env),
        directory=run.path,
        agent=asked.agent,
        read_only=asked.stage != "work",
    )
    request = Request(
        stage=asked.stage,
        agent=asked.agent,
        timeout=settings.run_timeout_seconds,
        stall_timeout=settings.stall_timeout_seconds,
        session=asked.session,
        forks=asked.forks,
        totals=asked.totals,
        wants_verdict=asked.schema is not None,
        is_steered=is_steered,
    )
    runs.start(site, run, wanted, request, cli.stdin(turn), lock)


def steer(site: Site, asked: api.SteerTurn, tokens: list[str]) -> None:
    run, receipt = RunDir.of(site.paths, site.key, asked.run), steering.receipt_for(asked.run, asked.messages)
    prompt, images = _lay_out(site, run.path / f"image-{receipt}", asked, tokens)
    line = CLIS[asked.agent].steering(prompt, images, receipt)
    steering.leave(run.steering, receipt, steering.Note(asked.messages, line.decode()))


def _lay_out(
    site: Site, stem: Path, asked: api.LaunchTurn | api.SteerTurn, tokens: list[str]
) -> tuple[str, list[Path]]:
    """Save its images and files. Returns the whole prompt, and the images' paths."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    images = [Path(f"{stem}-{number}{picture.suffix}") for number, picture in enumerate(asked.images, 1)]
    for path, picture in zip(images, asked.images, strict=True):
        path.write_bytes(picture.data)
    prompt = asked.prompt + attachments.save(site.attachments, asked.files, tokens)
    for token in tokens:
        prompt = prompt.replace(token, REDACTED) if len(token) > len(REDACTED) else prompt
    return prompt, images


def _directory(site: Site, asked: api.LaunchTurn) -> Path:
    if asked.stage == "work" or asked.reading.is_workspace:
        return Path(site.workspace.path)
    return site.review_checkout if asked.stage == "review" else site.planning_directory(asked.reading)


def collect(site: Site, asked: api.CollectRun) -> list[e.Event]:
    run = RunDir.of(site.paths, site.key, asked.run)
    result = runs.collect(run)
    shutil.rmtree(run.copies, ignore_errors=True)
    site.finished(run.path)
    ended: list[e.Event] = [e.Steered(asked.run, result.steered)] if result.steered else []
    ended.append(_turn_ended(asked.run, result) if result.agent else _command_ended(asked, result))
    # The run's answer is not lost with a workspace that cannot be read. The next step meets that, and says so.
    with suppress(GitError, Problem):
        if result.stage in ("work", "setup"):
            times = run.request.stat().st_mtime, run.result.stat().st_ctime
            return [site.hand_over(HandOver(PERSON, asked.run if result.agent else "", *times)), *ended]
    return ended


def _turn_ended(run: str, result: Result) -> e.RunEnded:
    return e.RunEnded(
        run=run,
        status=result.status,
        session=result.session_id or "",
        heard=result.prompt_heard,
        text="" if result.verdict else result.text,
        verdict=result.verdict,
        error=result.error,
        seconds=result.duration_seconds,
        model=result.model or "",
        usage=Usage(result.input_tokens, result.output_tokens, result.cost_usd),
        totals=result.session_totals,
        resets_at=result.resets_at or 0,
    )


def _command_ended(asked: api.CollectRun, result: Result) -> e.CommandEnded:
    return e.CommandEnded(
        asked.run, result.stage, asked.command, result.status, result.exit_status, result.text, result.duration_seconds
    )

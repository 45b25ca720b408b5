"""Launches a shell command: a hook in the workspace, or `verify` or evidence on a clean checkout."""

from pathlib import Path

from order_taker.core.values import SETUP
from order_taker.core.wording.unpublished import left_empty
from order_taker.host import api, runs
from order_taker.host.checkout.tasks import HandOver
from order_taker.host.copying import copy_files
from order_taker.host.hooks import RUN, VERIFY, hook_env
from order_taker.host.kept_checkout import KeptCheckout
from order_taker.host.rundir import Request, RunDir
from order_taker.host.site import Launch, Site


def launch(site: Site, asked: api.LaunchCommand, lock: int | None) -> None:
    run, settings = RunDir.of(site.paths, site.key, asked.run), site.settings
    if runs.was_launched(run):
        return
    run.path.mkdir(parents=True, exist_ok=True)
    if asked.stage == "setup":
        site.hand_over(HandOver(SETUP))
    if candidate := asked.candidate:
        head = candidate.base if asked.stage == "before" else candidate.head
        with site.clone() as clone:
            site.restore(clone, candidate)
            clone.fill(head)
            site.stores(clone, candidate.base_tip).stock(head)
        cwd, timeout = site.verify_checkout, settings.verify_timeout_seconds
        script = [VERIFY, asked.stage, asked.command, *_check_out(site, asked, run, head)]
    else:
        cwd, timeout, head = Path(site.workspace.path), settings.hook_timeout_seconds, ""
        script = [RUN, asked.stage, asked.command]
    env = hook_env(site, asked.stage, cwd, head)
    wanted = Launch(argv=["/bin/sh", "-c", *script], cwd=cwd, env=env, directory=run.path)
    runs.start(site, run, wanted, Request(stage=asked.stage, agent=None, timeout=timeout), b"", lock)


def set_up_ahead(site: Site, asked: api.SetUpAhead) -> None:
    """From what the origin has, so that none of the agent's code runs before the policy has seen it."""
    KeptCheckout(site).begin(asked.hooks, site.workspace.published)


def _check_out(site: Site, asked: api.LaunchCommand, run: RunDir, head: str) -> tuple[str, str, str, str]:
    """Returns what the run still has to do, as `VERIFY` takes it: setup, teardown, copies and a note."""
    kept, hooks = KeptCheckout(site), asked.hooks
    if not kept.is_wanted(hooks, head):
        kept.release()
        with site.clone() as clone:
            note = left_empty(site.check_out_to_verify(clone, head))
        copy_files(site.settings, run.copies)
        return hooks.setup, hooks.teardown, str(run.copies), note
    empty, failed = kept.prepare(hooks, head)
    if not failed:
        return "", "", "", left_empty(empty)
    # The run fails as it would have with `setup` in it.
    how = "timed out" if failed.timed_out else "failed"
    note = "\n".join(filter(None, [left_empty(empty), failed.text.replace("\0", ""), f"`setup` {how}."]))
    return f"exit {max(1, failed.exit_status or 0)}", "", "", note

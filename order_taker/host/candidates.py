"""Makes a candidate, reads it for the gates and the faces, and pushes it."""

import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec.structs import replace

from order_taker.config import Repo
from order_taker.core import events as e
from order_taker.core.steps.policy import Patch
from order_taker.core.values import Candidate, Names
from order_taker.errors import Problem
from order_taker.host import api, copies, inspection
from order_taker.host.checkout.tasks import Prepare, Undo
from order_taker.host.git import QUIET, SETTINGS, GitError
from order_taker.host.redaction import Redactor
from order_taker.host.site import Site, clone_problem

# No program that the repo's attributes name is run.
DIFF = ("diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")


def make(site: Site, asked: api.MakeCandidate) -> list[e.Event]:
    """Afterwards the clone has the candidate's commits, and every gate reads them from there."""
    with site.clone() as clone:
        base, tip = clone.fetch_both(site.workspace.base, site.workspace.branch)
        workspace = site.mend(clone, site.workspace)
        site.stock(clone, workspace, base, tip)
        with suppress(GitError):
            site.copy_agent_files(clone, workspace, base, tip)
        report = site.do(clone, workspace, Prepare(base, tip, asked.sync, asked.authors, asked.message))
        head = site.head(clone, workspace)
        if report.conflicts:
            return [e.InventoryTaken(report.inventory), e.Conflicted(report.conflicts)]
        if clone.git.contains(base, head) or (head == tip and not asked.needs_pull):
            return [e.InventoryTaken(replace(report.inventory, head="")), e.NothingCommitted(asked.sync)]
        candidate = Candidate(clone.merge_base(workspace.base, base, head), head, tip, base)
        return [e.InventoryTaken(report.inventory), e.CandidateMade(candidate, asked.sync)]


def undo(site: Site, asked: api.Undo) -> list[e.Event]:
    with site.clone() as clone:
        base, tip = clone.fetch_both(site.workspace.base, site.workspace.branch)
        report = site.do(clone, site.mend(clone, site.workspace), Undo(base, tip, asked.runs, asked.is_pushed))
    conflicts = Names(report.conflicts, len(report.conflicts))
    return [e.InventoryTaken(report.inventory), report.undone or e.UndoFailed(conflicts=conflicts)]


def inspect(site: Site, asked: api.Inspect, tokens: list[str], redactor: Redactor) -> Patch:
    candidate = asked.candidate
    with site.clone() as clone:
        site.restore(clone, candidate)
        clone.fill(candidate.base, candidate.onto)
        known = [
            candidate.base_tip,
            candidate.onto,
            *(clone.published_ancestors(candidate) if asked.ask_origin else ()),
        ]
        guarded = copies.read_copies(site.settings)
        copied = copies.names(site.settings)
        patch = inspection.inspect(clone.git, candidate, known, tokens, guarded, copied, site.agent_files)
        return redactor.everything_in(replace(patch, pointers=site.stores(clone, candidate.base_tip).faults(candidate)))


def push(site: Site, candidate: Candidate) -> bool:
    with site.clone() as clone:
        site.restore(clone, candidate)
        return clone.own.push(candidate, site.workspace.branch)


def diff(settings: Repo, env: Mapping[str, str], asked: api.ReadDiff, redact: Callable[[str], str]) -> api.Diff:
    if problem := clone_problem(settings.clone):
        raise Problem(problem)
    options, candidate = [word for setting in SETTINGS for word in ("-c", setting)], asked.candidate
    start = ["git", "--no-replace-objects", *options, "-c", "core.quotePath=false", *DIFF]
    ends = ["--end-of-options", candidate.base, candidate.head]
    command = [*start, "--patch", *ends]
    env = {**env, **QUIET, "GIT_NO_LAZY_FETCH": "1"}
    nothing, pipe = subprocess.DEVNULL, subprocess.PIPE
    with subprocess.Popen(command, cwd=settings.clone, env=env, stdin=nothing, stdout=pipe, stderr=nothing) as git:
        assert git.stdout
        patch = git.stdout.read(asked.max_bytes)
        if cut := len(patch) == asked.max_bytes:
            git.kill()
    counted = subprocess.run(
        [*start, "--numstat", *ends], cwd=settings.clone, env=env, stdin=nothing, capture_output=True, check=False
    )
    if counted.returncode or (git.returncode and not cut):
        raise Problem(
            f"The clone no longer has {candidate.head[:7]}. If it was published, its pull request has the diff."
        )
    # The last piece is empty, or a part of a line in which a secret might not be known.
    whole_lines = patch.rpartition(b"\n")[0].decode(errors="replace")
    return api.Diff(redact(whole_lines), cut, redact(counted.stdout.decode(errors="replace")))

"""What the demo has made on the forge, and its removal."""

import time
from collections.abc import Callable
from functools import partial

from order_taker.core import events as e
from order_taker.core.branches import issue_of
from order_taker.core.intake.activity import Subject
from order_taker.core.text.marker import read_marker
from order_taker.core.values import Closing, Key
from order_taker.demo import story
from order_taker.demo.on_repo.target import Target
from order_taker.demo.world import uninterrupted
from order_taker.errors import Problem
from order_taker.forge.errors import Refused
from order_taker.host.clone import Clone
from order_taker.store import Store

TITLE = f"[order_taker demo] {story.TITLE}"
BODY = f"{story.BODY}\n\n`order_taker demo --on` wrote this, about a toy project on a branch of its own."
# Signals are ignored meanwhile, so a step that was slow to fail is not tried again.
PAUSES, RETRY_WITHIN = (1, 2), 10


class Traces:
    """Each thing is noted before it is asked for, since it may be made though no answer comes."""

    def __init__(self, target: Target, clone: Clone, store: Store) -> None:
        self._target, self._writer, self._clone, self._store = target, target.writer, clone, store
        self._branches: list[str] = []
        self._asked_for_issue = False
        self._issue = 0
        self.done: list[str] = []
        self.left: list[str] = []

    @property
    def issue_url(self) -> str:
        return f"{self._target.url}/issues/{self._issue}" if self._issue else ""

    def push_base(self) -> None:
        """It shares no history with the repo, so it brings no code or workflow of the user's into play."""
        git, base, default = self._clone.git, self._target.base, self._target.repo.default_branch
        if default not in self._clone.remote_branches(default):
            raise Problem(
                f"{self._writer.name} is empty, and {self._target.forge.title} would make the demo's branch its "
                "default. Push a commit there first."
            )
        for name, text in story.FILES.items():
            (git.cwd / name).write_text(text)
        git("add", "--all")
        git("commit", "--quiet", "--message", "Add the demo's toy project")
        outward, remote = self._clone.origin.reach(git)
        with uninterrupted():
            self._branches.append(base)
            outward("push", remote, f"HEAD:refs/heads/{base}")

    def open_issue(self) -> Subject:
        with uninterrupted():
            self._asked_for_issue = True
            try:
                issue = self._writer.open_issue(TITLE, self._target.sealed(BODY))
            except Refused:
                self._asked_for_issue = False
                raise
            self._issue = issue.number
        return issue

    def close_pull(self, number: int) -> None:
        self._writer.edit_pull(number, {"state": "closed"})

    def remove(self) -> None:
        """Call once the daemon is gone. No step's failure stops the next."""
        url = self._target.url
        if self._issue:
            named = f"{self._target.prefix}issue-{self._issue}"
            self._try(self._note_work_branches, f"There may be a branch {named}. Delete it.")
            self._try(self._close_pulls, f"A pull request into {self._target.base} may be open. Close it: {url}/pulls")
        # The base goes last, since a pull request needs it.
        for branch in reversed(self._branches):
            advice = f"The branch {branch} may remain. Delete it: git push {url}.git --delete {branch}"
            self._try(partial(self._delete, branch), advice)
        if self._asked_for_issue and not self._issue:
            self._try(self._find_issue, f'An issue "{TITLE}" may have been opened. Close it: {url}/issues')
        if self._issue:
            self._try(self._close_issue, f"Issue #{self._issue} may be open. Close it: {self.issue_url}")

    def _try(self, step: Callable[[], None], otherwise: str) -> None:
        began = time.monotonic()
        for pause in (*PAUSES, 0):
            try:
                step()
                return
            except Exception as error:
                if not pause or time.monotonic() > began + RETRY_WITHIN:
                    self.left.append(f"{otherwise}\n  ({' '.join(str(error).split())})")
                    return
            time.sleep(pause)

    def _note_work_branches(self) -> None:
        """The daemon takes a name that the origin lacks, and logs it before any push. No other is ours to delete."""
        for entry in self._store.entries(Key(self._target.repo.id, self._issue)):
            branch = entry.event.workspace.branch if isinstance(entry.event, e.WorkspaceOpened) else ""
            if branch.startswith(self._target.prefix) and issue_of(branch) and branch not in self._branches:
                self._branches.append(branch)

    def _close_pulls(self) -> None:
        for pull in [one for branch in self._branches[1:] for one in self._writer.pulls_from(branch)]:
            if pull.as_pull.base == self._target.base and not pull.closed_at:
                self.close_pull(pull.number)
                self.done.append(f"Closed pull request #{pull.number}.")

    def _delete(self, branch: str) -> None:
        """With git, which still works when the API's quota is spent."""
        if branch in self._clone.remote_branches(branch):
            git, remote = self._clone.origin.reach(self._clone.git)
            git("push", remote, f":refs/heads/{branch}")
            self.done.append(f"Deleted the branch {branch}.")

    def _find_issue(self) -> None:
        for issue in self._writer.subjects_since(self._target.since):
            marker = read_marker(issue.opening.body)
            if marker and marker.id == self._target.marker and issue.opening.author.id == self._target.me.id:
                self._issue = issue.number
                return
        raise Problem(f"{self._target.forge.title}'s answer to its creation was lost, and it is not listed yet.")

    def _close_issue(self) -> None:
        if not self._writer.subject(self._issue).closed_at:
            self._writer.close(Closing(self._issue, "not_planned"))
            self.done.append(f"Closed issue #{self._issue}.")

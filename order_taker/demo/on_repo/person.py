"""Plays the person through the forge's API, checks that each step happened, and measures on the way."""

import time
from collections.abc import Callable
from pathlib import Path

from order_taker.core import events as e
from order_taker.core import values as v
from order_taker.core.thread import Thread
from order_taker.demo import story
from order_taker.demo.auto import expect
from order_taker.demo.narration import as_shown, narrate
from order_taker.demo.on_repo.target import Target
from order_taker.demo.on_repo.traces import TITLE, Traces
from order_taker.demo.phone import first_added
from order_taker.demo.screen import Screen
from order_taker.demo.world import Desk, Overdue
from order_taker.errors import Problem
from order_taker.forge import measures
from order_taker.forge.errors import Refused
from order_taker.forge.measures import Seen, eventually
from order_taker.forge.values import PullState
from order_taker.host.clone import Clone

METHODS = ("merge", "squash", "rebase")
# The forge's answer to a method that the repo or one of its rules does not allow.
NOT_ALLOWED = 405
SUMMARY = "One question."


class Person:
    def __init__(
        self, target: Target, desk: Desk, clone: Clone, traces: Traces, screen: Screen, seen: dict[str, Seen]
    ) -> None:
        self._target, self._writer, self._desk, self._clone = target, target.writer, desk, clone
        self._traces, self._screen, self._seen = traces, screen, seen
        self._forge, self._measures = target.forge.title, target.forge.measures(target.repo.full_name)
        self._number = 0
        # The thread's events that have been shown.
        self._events: list[e.Event] = []

    def play(self) -> None:
        self._file()
        session = self._thread.session.id
        self._answer()
        pull, workspace = self._go()
        self._review(pull)
        self._merge(pull)
        expect(not Path(workspace.path).exists(), "the thread was not cleaned up")
        expect(self._thread.session.id == session, "the thread did not keep one session")

    def _file(self) -> None:
        issue = self._traces.open_issue()
        self._number = issue.number
        self._show(f"opened issue #{issue.number}", f"**{TITLE}**\n\n{story.BODY}")
        with self._screen.waiting("Looking for it in the list of issues across repos"):
            self._seen |= self._measures.after_opening(issue.number)
        self._hear("the issue", lambda message: message.kind == "issue")
        expect(self._is_answered(self._turn()), "the issue got no plan")

    def _answer(self) -> None:
        comment = self._comment(story.ANSWER)
        with self._screen.waiting("Looking for it in the list of comments"):
            self._seen |= self._measures.after_commenting(comment)
        self._hear("the comment", lambda message: message.id == f"comment:{comment}")
        expect(self._is_answered(self._turn()), "the comment got no answer")
        expect(not self._thread.workspace, "work did not wait for the go word")

        self._target.wait_past(next(one.at for one in self._writer.comments(self._number) if one.id == comment))
        self._writer.edit_comment(comment, self._target.sealed(f"{story.ANSWER} Thanks."))
        self._screen.aside(f"You edit that comment, to see what {self._forge} says of that.")
        notes = [note for note in self._writer.comments(self._number) if note.id == comment]
        expect(notes, "the edited comment is not among its issue's comments")
        with self._screen.waiting("Asking who edited it"):
            self._seen |= self._measures.after_editing(notes[0], self._target.me)

    def _go(self) -> tuple[v.Pull, v.Workspace]:
        comment = self._comment(story.GO.replace(story.GO_WORD, self._target.go_word))
        self._hear("the go word", lambda message: message.id == f"comment:{comment}")
        commands = [event for event in self._turn() if isinstance(event, e.CommandEnded)]
        pull, workspace = self._thread.pull, self._thread.workspace
        expect(pull and workspace, "the go word led to no pull request")
        assert pull and workspace
        verified = [event.status for event in commands if event.stage == "verify"]
        expect(verified[-1:] == ["succeeded"], "the work was not verified")
        expect(self._desk.agent or verified == ["failed", "succeeded"], "the scripted slip was not caught and repaired")
        return pull, workspace

    def _review(self, pull: v.Pull) -> None:
        head = self._settled(pull).head.sha

        def diff(*args: str) -> str:
            return self._clone.git("diff", f"HEAD...{head}", *args)

        self._screen.tell()
        self._screen.diff(f"Files changed in #{pull.number}", diff())
        spot = first_added(diff)
        expect(spot, "the pull request adds no line to review")
        assert spot
        line, summary = v.LineComment(*spot, self._target.sealed(story.REVIEW)), self._target.sealed(SUMMARY)
        # Nobody can approve their own pull request, or request changes on it.
        self._writer.review(v.ReviewPost(pull.number, head, "COMMENT", summary, (line,)))
        began = time.monotonic()
        self._show(f"reviewed #{pull.number}, at {line.path}:{line.line}", story.REVIEW)
        try:
            self._hear("the review", lambda message: message.kind == "inline")
        except Overdue:
            self._seen[measures.REVIEW] = Seen(False, f"The daemon had not heard it after {measures.PATIENCE:g} s.")
            raise
        self._seen[measures.REVIEW] = Seen(True, f"The daemon heard it after {time.monotonic() - began:.1f} s.")
        turn = self._turn()
        expect(any(one.place.review_thread for one in self._comments(turn)), "the review got no reply")
        expect(any(isinstance(event, e.Pushed) for event in turn), "the review led to no new commit")

    def _merge(self, pull: v.Pull) -> None:
        before = self._clone.git.commit_of("HEAD^{commit}")
        if refusals := self._try_to_merge(pull):
            self._traces.close_pull(pull.number)
            self._show(f"closed #{pull.number}", f"{self._forge} refused the merge.")
        with self._screen.waiting("The daemon's turn"):
            self._wait(lambda thread: thread.phase == "archived" and not thread.busy, "the thread's end")
        if refusals:
            raise Problem(f"The merge was refused, so the demo closed the pull request instead. {' '.join(refusals)}")
        merged = self._clone.fetch_base(self._target.base)
        expect(self._clone.git("diff", "--name-only", before, merged), "the fix was not merged")
        expect(eventually(lambda: self._writer.subject(self._number).closed_at), "the issue was not closed")
        if any(isinstance(event, e.WriteQueued) and isinstance(event.write, v.Closing) for event in self._events):
            self._screen.aside(
                f"It closed the issue, which {self._forge} does only for a merge into the default branch."
            )

    def _try_to_merge(self, pull: v.Pull) -> list[str]:
        """Why not, if it was refused. A rule can forbid a method that the repo's settings allow, so each is tried."""
        state = self._settled(pull, mergeable=True)
        if state.base.ref != self._target.base:
            return [f"Someone changed its base to {state.base.ref}, and the demo merges only into its own."]
        refusals: dict[str, None] = {}
        for method in METHODS:
            try:
                self._writer.merge(pull.number, method, state.head.sha)
            except Refused as refusal:
                refusals[f"{str(refusal).strip().rstrip('.')}."] = None
                if refusal.status != NOT_ALLOWED:
                    break
                time.sleep(1)
            else:
                self._show(f"merged #{pull.number}", f"Into `{self._target.base}`, by the method `{method}`.")
                return []
        return list(refusals)

    def _settled(self, pull: v.Pull, mergeable: bool = False) -> PullState:
        """The forge takes a moment to show a push in a pull request, and then to work out whether it can be merged."""
        pushed = [event.head for event in self._events if isinstance(event, e.Pushed)][-1]
        states: list[PullState] = []

        def is_settled() -> bool:
            state = self._target.forge.checks(self._writer.name).pull_state(pull.number, "")[0]
            assert state
            states.append(state)
            return states[-1].head.sha == pushed and not (mergeable and states[-1].mergeable is None)

        eventually(is_settled)
        expect(states[-1].head.sha == pushed, "the pull request does not show what was pushed")
        return states[-1]

    @property
    def _key(self) -> v.Key:
        return v.Key(self._target.repo.id, self._number)

    @property
    def _thread(self) -> Thread:
        return self._desk.backend.store.thread(self._key)

    def _comment(self, text: str) -> int:
        self._show(f"commented on #{self._number}", text)
        return self._writer.comment(v.Place(self._number), self._target.sealed(text)).id

    def _show(self, did: str, text: str) -> None:
        self._screen.tell()
        self._screen.post(f"{self._target.me.login} {did}", text, "blue")

    def _hear(self, what: str, is_it: Callable[[v.Message], bool]) -> None:
        def is_heard(_: Thread) -> bool:
            return any(isinstance(event, e.MessageAccepted) and is_it(event.message) for event in self._events)

        with self._screen.waiting("The daemon polls"):
            self._wait(is_heard, f"the daemon to hear {what}", measures.PATIENCE)

    def _turn(self) -> list[e.Event]:
        """Waits until it is the person's turn again, and returns what followed their last words."""
        with self._screen.waiting("The daemon's turn"):
            self._wait(lambda thread: not thread.busy or (thread.needs_you and not thread.outbox.waiting), "an answer")
        return self._events[max(at for at, event in enumerate(self._events) if isinstance(event, e.MessageAccepted)) :]

    def _wait(self, condition: Callable[[Thread], bool], what: str, seconds: float = 0) -> None:
        def is_so() -> bool:
            thread, entries = self._desk.backend.store.latest(self._key, len(self._events))
            for entry in entries:
                self._events.append(entry.event)
                self._tell(entry.event)
            return condition(thread)

        self._desk.wait(is_so, what, seconds or (0 if self._desk.agent else 2 * measures.PATIENCE))

    def _tell(self, event: e.Event) -> None:
        # With one account, each of the daemon's own comments comes back to it and is declined.
        if not isinstance(event, e.MessageDeclined):
            narrate(self._screen, event)
        who = f"the daemon ({self._desk.agent or 'scripted agent'})"
        match self._written(event):
            case v.Comment(place, text):
                did = "replied" if place.review_thread else "commented"
                self._screen.post(f"{who} {did} on #{place.number}", as_shown(text), "green")
            case v.PullRequest() as pull:
                self._screen.post(f"{who} opened a pull request", as_shown(f"**{pull.title}**\n\n{pull.text}"), "green")
        if isinstance(event, e.WriteRefused | e.WriteAbandoned):
            self._screen.aside(f"One of the daemon's writes failed: {event.reason}", "yellow")

    def _written(self, event: e.Event) -> v.AnyWrite | None:
        """The write that the forge has taken, if the event says so."""
        queued = self._events[event.write - 1] if isinstance(event, e.WriteDone) else None
        return queued.write if isinstance(queued, e.WriteQueued) else None

    def _comments(self, turn: list[e.Event]) -> list[v.Comment]:
        return [write for write in map(self._written, turn) if isinstance(write, v.Comment)]

    def _is_answered(self, turn: list[e.Event]) -> bool:
        """A message about a failed run is a comment too, but no answer."""
        runs = [event.status for event in turn if isinstance(event, e.RunEnded)]
        return runs[-1:] == ["succeeded"] and bool(self._comments(turn))

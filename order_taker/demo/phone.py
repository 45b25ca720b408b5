"""What the person can do on GitHub. Each move shows what follows from it, and returns when it is their turn again."""

from collections.abc import Callable
from functools import partial

from order_taker.core import events as e
from order_taker.core.thread import Thread
from order_taker.core.values import Key
from order_taker.demo import story
from order_taker.demo.narration import as_shown, narrate
from order_taker.demo.screen import Screen
from order_taker.demo.standin import Inline, Issue, Item, Pull
from order_taker.demo.standin.diff import places
from order_taker.demo.standin.model import thread_of
from order_taker.demo.world import World
from order_taker.views.text import one_line
from order_taker.views.timeline import is_routine, timeline

ISSUE = 1


class Phone:
    def __init__(self, world: World, screen: Screen) -> None:
        self.world, self._github, self._screen = world, world.github, screen
        self._key = Key(world.repo.id, ISSUE)
        self._events_shown = 0
        self._posts_shown: set[int] = set()
        self.seen_head = ""

    @property
    def thread(self) -> Thread:
        return self.world.backend.store.thread(self._key)

    @property
    def events(self) -> list[e.Event]:
        return [entry.event for entry in self.world.backend.store.entries(self._key)]

    @property
    def issue(self) -> Issue | None:
        return self.world.repo.issues.get(ISSUE)

    @property
    def pull(self) -> Pull | None:
        self._github.sync(self.world.repo)
        return next(reversed(self.world.repo.pulls), None)

    def file(self, title: str, body: str = "") -> None:
        self._move(
            f"opened issue #{ISSUE}",
            f"**{title}**\n\n{body}",
            lambda: self._github.open_issue(self.world.repo, title, body or title, by=story.PERSON),
        )

    def comment(self, text: str) -> None:
        place = self.pull or self.issue
        assert place
        self._move(f"commented on #{place.number}", text, lambda: self._github.comment(place, text, by=story.PERSON))

    def diff(self, pull: Pull) -> None:
        self._screen.tell()
        self._screen.diff(f"Files changed in #{pull.number}", self._github.diff(pull))
        self.seen_head = pull.head_sha

    def review(self, pull: Pull, text: str) -> None:
        """The comment goes on the first line that was added."""
        if spot := first_added(partial(self._github.diff, pull)):
            self._review(pull, text, *spot)
        else:
            self.comment(text)

    def _review(self, pull: Pull, text: str, path: str, line: int) -> None:
        self._move(
            f"reviewed #{pull.number}, at {path}:{line}",
            text,
            lambda: self._github.inline(pull, text, path, line, by=story.PERSON),
        )

    def merge(self, pull: Pull) -> None:
        self._move(f"merged #{pull.number}", pull.title, lambda: self._github.merge(pull, by=story.PERSON))

    def log(self) -> None:
        for moment in timeline(self.world.backend.store.entries(self._key), self.world.backend.forge):
            if not is_routine(moment):
                self._screen.aside(one_line(moment.summary), "")

    def _move(self, heading: str, text: str, act: Callable[[], object]) -> None:
        self._screen.tell()
        self._screen.post(f"{story.PERSON} {heading}", text, "blue")
        before = self.thread.version
        act()

        def my_turn() -> bool:
            thread = self.thread
            self._catch_up(thread)
            return thread.version > before and (not thread.busy or (thread.needs_you and not thread.outbox.waiting))

        with self._screen.waiting("The daemon's turn"):
            self.world.wait(my_turn, "the daemon's answer")

    def _catch_up(self, thread: Thread) -> None:
        if thread.version == self._events_shown:
            return
        for event in self.events[self._events_shown : thread.version]:
            narrate(self._screen, event)
            if isinstance(event, e.WriteDone) and event.url:
                self._show_next_post()
        self._events_shown = thread.version

    def _show_next_post(self) -> None:
        unseen = (item for item in self._github.written() if item.body and item.id not in self._posts_shown)
        if item := next(unseen, None):
            self._posts_shown.add(item.id)
            text = as_shown(item.body or "")
            title = f"**{item.title}**\n\n" if isinstance(item, Pull) else ""
            agent = (self.thread.agent or self.world.agent) if self.world.agent else "scripted agent"
            self._screen.post(f"{story.BOT} ({agent}) {_did(item)}", title + text, "green")


def first_added(diff: Callable[..., str]) -> tuple[str, int] | None:
    """A path and a line. `diff` takes further arguments for `git diff`."""
    for path in diff("--name-only", "-z").split("\0")[:-1]:
        for line, _, hunk in places(diff("--", path), "RIGHT"):
            if hunk[-1].startswith("+"):
                return path, line
    return None


def _did(item: Item) -> str:
    number = thread_of(item).number
    if isinstance(item, Pull):
        return f"opened pull request #{number}"
    return f"replied on #{number}, at {item.place.path}" if isinstance(item, Inline) else f"commented on #{number}"

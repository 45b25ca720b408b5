"""The dashboard's screen and keys."""

import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Static

from order_taker.config import LOCAL
from order_taker.dashboard import lines
from order_taker.dashboard.entries import Entry, entries_of, most_relevant, successor
from order_taker.dashboard.pane import Pane
from order_taker.errors import Problem
from order_taker.host import api
from order_taker.store import StoreError, Turn
from order_taker.system.files import tail
from order_taker.views import orders, run_tail
from order_taker.views.backend import Backend
from order_taker.views.daemon_log import record
from order_taker.views.overview import Listed, Overview, Pulse
from order_taker.views.secrets import scrubber
from order_taker.views.text import one_line
from order_taker.views.timeline import facet_of

TICK_SECONDS = 0.5
NOTICE_SECONDS = 6
LIMITS: dict[Turn, int] = {"running": 100, "queued": 30, "yours": 50, "archived": 5}
NO_THREADS = "No threads yet. File an issue in a watched repo, and its agent's output appears here."


class Dashboard(App[None]):
    TITLE = "order_taker"
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    Screen { background: #14171f; color: #dde2ec; }
    #header, #keys, #problems { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
    #header { background: #1e2330; }
    #workers { height: auto; max-height: 3; padding: 0 1; }
    #keys { background: #1e2330; height: auto; max-height: 3; text-wrap: wrap; padding: 0 0 0 1; }
    #problems { height: auto; max-height: 3; color: #ff8a85; text-wrap: wrap; }
    #left { width: 42%; max-width: 56; }
    Pane {
        background: #14171f; border: round #3b4459; overflow: hidden auto;
        border-title-color: #dde2ec; border-title-style: bold; border-subtitle-color: #8b95a7;
        scrollbar-size-vertical: 1; scrollbar-gutter: stable; scrollbar-background: #14171f; scrollbar-color: #3b4459;
    }
    #threads { height: 1fr; }
    #log { height: 24%; max-height: 10; padding-left: 1; }
    #output { width: 1fr; padding-left: 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, action, priority=True)
        for key, action in {
            "up,k": "select(-1)",
            "down,j": "select(1)",
            "tab": "cycle(1)",
            "shift+tab": "cycle(-1)",
            "left": "history(-1)",
            "right": "history(1)",
            "pageup": "page(-1)",
            "pagedown": "page(1)",
            "escape": "let_go",
            "enter": "resume",
            "s": "stop",
            "y": "confirm",
            "o": "open",
            "r": "poll",
            "p": "pause",
            "q,ctrl+c": "quit",
        }.items()
    ]

    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend, self._overview, self._scrub = backend, Overview(backend), scrubber(backend)
        self._threads, self._recent, self._output = Pane(id="threads"), Pane(id="log"), Pane(id="output")
        self._header, self._problems, self._keys = Static(id="header"), Static(id="problems"), Static(id="keys")
        self._machines = Static(id="workers")
        self._entries: list[Entry] = []
        self._at_line: dict[int, Entry] = {}
        self._selected: Entry | None = None
        # Whether the person made the selection, and the earlier run of its thread that they went back to.
        self._chosen, self._earlier = False, ""
        self._drawn: tuple[object, object] = None, None
        self._stopping: Listed | None = None
        self._notice, self._notice_until = Text(), 0.0

    def compose(self) -> ComposeResult:
        yield self._header
        yield self._machines
        yield self._problems
        with Horizontal():
            with Vertical(id="left"):
                yield self._threads
                yield self._recent
            yield self._output
        yield self._keys

    def on_mount(self) -> None:
        self._threads.border_title, self._recent.border_title = "Threads", "Log"
        self.set_interval(TICK_SECONDS, self.draw)

    def on_pane_resized(self) -> None:
        self.draw()

    # Drawing.

    def draw(self) -> None:
        backend, now = self._backend, self._backend.store.clock()
        backend.refresh()
        pulse = self._overview.pulse()
        _show(self._header, lines.header(pulse, now))
        self._machines.display = bool(pulse.workers)
        _show(self._machines, lines.workers(pulse))
        self._problems.display = bool(pulse.problems)
        _show(self._problems, Text("\n".join(f"! {one_line(self._scrub(text), 400)}" for text in pulse.problems)))
        if now > self._notice_until:
            self._stopping, self._notice = None, lines.keys(self.size.width - 1)
        _show(self._keys, self._notice)
        self._draw_threads(now, pulse)
        try:
            self._draw_output()
        except api.Failed as failure:
            # A worker's answer is on its way, or the worker is away.
            self._output.border_title, self._output.border_subtitle, self._drawn = "Output", "", (None, None)
            self._output.show(lines.note(one_line(self._scrub(str(failure)), 400), self._output.room, self.console))
        logged = tail(backend.paths.log).splitlines()[-max(1, self._recent.size.height) :]
        self._recent.show([lines.logged(record(line.encode()), self._recent.room, self._scrub) for line in logged])

    def _draw_threads(self, now: float, pulse: Pulse) -> None:
        groups = [(group, entries_of(group)) for group in self._overview.groups(LIMITS)]
        self._entries = [entry for _, entries in groups for entry in entries]
        before = self._selected
        kept = successor(self._entries, before) if before and self._chosen else None
        if not kept:
            self._chosen, self._earlier = False, ""
        self._selected = kept or most_relevant(self._entries, before)
        drawn: list[Text] = []
        room = self._threads.room
        self._at_line = {}
        for group, entries in groups:
            if group.total or group.turn != "archived":
                drawn.append(Text.assemble(" ", lines.heading(group)))
            for entry in entries:
                self._at_line |= {len(drawn): entry, len(drawn) + 1: entry}
                drawn += lines.entry(
                    entry, entry is self._selected, room, now, self._scrub, entry.listed.machine(pulse)
                )
            if more := group.total - len(group.threads):
                drawn.append(Text(f" and {more:,} more", lines.MUTED))
            drawn += [Text()] * (2 * (len(self._entries) + len(groups)) <= self._threads.size.height)
        self._threads.show(drawn)
        if self._selected and (not before or before.id != self._selected.id):
            self._reveal()

    def _reveal(self) -> None:
        line = next((line for line, entry in self._at_line.items() if entry is self._selected), 0)
        # With the line above it, which may be its heading.
        top = min(max(self._threads.scroll_offset.y, line + 2 - self._threads.size.height), max(0, line - 1))
        self._threads.scroll_to(y=top, animate=False)

    def _run(self, entry: Entry) -> tuple[str, list[str]]:
        """The run to show, and all that its thread has on disk."""
        runs = self._backend.host_of(entry.key, 0).ask(api.ListRuns(entry.key))
        return self._earlier or (entry.run.id if entry.run else "".join(runs[-1:])), runs

    def _draw_output(self) -> None:
        pane, entry = self._output, self._selected
        if not entry:
            pane.border_title, pane.border_subtitle, self._drawn = "Output", "", (None, None)
            pane.show(lines.note(NO_THREADS, pane.room, self.console))
            return
        name, runs = self._run(entry)
        place = f"←→ run {runs.index(name) + 1}/{len(runs)} · " if name in runs and len(runs) > 1 else ""
        pane.border_subtitle = Content(place + ("esc: auto" if self._chosen else "auto"))
        host = self._backend.host_of(entry.key, 0)
        if entry.listed.thread.machine == LOCAL:
            info = host.ask(api.DescribeRun(entry.key, name))
        else:
            # A worker's answers are of different ages, so the one that is drawn says whether it is new.
            info = output.info if (output := host.ask(api.ReadOutput(entry.key, name))) else None
        state = (entry.key, name, pane.room), info
        # Lines must not slide away from someone who has scrolled back to read them.
        if state == self._drawn or (state[0] == self._drawn[0] and not pane.is_vertical_scroll_end):
            return
        self._drawn = state
        if found := run_tail.read_tail(host, entry.key, name, self._scrub):
            pane.show(lines.output(found, f"order_taker logs {entry.listed.short} --all", pane.room, self.console))
        else:
            why = "It is starting." if entry.run else "It has had no run yet, or none in the last keep_runs_days."
            pane.show(lines.note(why, pane.room, self.console))
        about = [
            entry.listed.short,
            *((found.stage, facet_of(entry.listed.thread, name), found.agent) if found else ()),
        ]
        pane.border_title = Content(one_line(" · ".join(filter(None, about))))
        pane.scroll_to(y=pane.max_scroll_y, animate=False, immediate=True, force=True)

    def _tell(self, text: str, colour: str = "") -> None:
        self._notice = Text(one_line(self._scrub(text), 400), colour)
        self._notice_until = self._backend.store.clock() + NOTICE_SECONDS
        self.draw()

    # Keys.

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and event.key != "y":
            self._stopping, self._notice_until = None, 0
        await super().on_event(event)

    def _choose(self, entry: Entry) -> None:
        self._selected, self._chosen, self._earlier = entry, True, ""
        self.draw()
        self._reveal()

    def on_pane_clicked(self, click: Pane.Clicked) -> None:
        if click.pane is self._threads and click.line in self._at_line:
            self._choose(self._at_line[click.line])

    def action_select(self, step: int) -> None:
        if self._selected:
            index = self._entries.index(self._selected) + step
            self._choose(self._entries[min(max(index, 0), len(self._entries) - 1)])

    def action_cycle(self, step: int) -> None:
        if among := [entry for entry in self._entries if entry.run] or self._entries:
            index = among.index(self._selected) + step if self._selected in among else 0
            self._choose(among[index % len(among)])

    def action_history(self, step: int) -> None:
        name, runs = "", list[str]()
        with suppress(api.Failed):
            name, runs = self._run(self._selected) if self._selected else (name, runs)
        if self._selected and name in runs:
            wanted = runs[min(max(runs.index(name) + step, 0), len(runs) - 1)]
            # Among reviewers that run side by side, the selected one need not be the last.
            own = self._selected.run.id if self._selected.run else runs[-1]
            self._chosen, self._earlier = True, "" if wanted == own else wanted
            self.draw()

    def action_page(self, step: int) -> None:
        pane = self._output
        self._chosen = self._selected is not None
        pane.scroll_to(y=pane.scroll_offset.y + step * (pane.size.height - 1), animate=False, immediate=True)
        self.draw()

    def action_let_go(self) -> None:
        self._chosen, self._drawn = False, (None, None)
        self.draw()

    def _do(self, action: Callable[[], str]) -> None:
        try:
            self._tell(action())
        except (Problem, StoreError, OSError) as problem:
            self._tell(str(problem), lines.RED)

    def _target(self) -> Listed | None:
        if not self._selected:
            self._tell("There is no thread yet.", lines.AMBER)
        return self._selected.listed if self._selected else None

    def action_poll(self) -> None:
        self._do(lambda: orders.poll(self._backend))

    def action_pause(self) -> None:
        self._do(lambda: (orders.unpause if self._backend.store.machine().paused else orders.pause)(self._backend))

    def action_stop(self) -> None:
        # It asks, since the selection can move by itself just before the key is pressed.
        if target := self._target():
            self._tell(f"Stop {target.short}? Press y to stop it, or any other key to leave it.", lines.AMBER)
            self._stopping = target

    def action_confirm(self) -> None:
        if target := self._stopping:
            self._stopping = None
            self._do(lambda: orders.stop(self._backend, target.thread.key))

    def action_open(self) -> None:
        if target := self._target():
            url = target.thread.open_pull.url if target.thread.open_pull else target.thread.conversation.url
            if url.startswith(("https://", "http://")):
                self.open_url(url)
                self._tell(f"Opening {url}")
            else:
                self._tell(f"{target.short} has not been read from {self._backend.forge} yet.", lines.AMBER)

    def action_resume(self) -> None:
        if target := self._target():
            self._do(lambda: self._resume(target))

    def _resume(self, target: Listed) -> str:
        if not (target.thread.session.id or target.thread.runs):
            raise Problem(f"{target.short} has no session yet. Wait for its first answer.")
        command = [sys.executable, "-m", "order_taker", "resume", "--", target.ref]
        # Ctrl-C is the agent's to handle.
        previous = signal.signal(signal.SIGINT, lambda *_: None)
        try:
            with self.suspend():
                if subprocess.run(command, env=self._backend.environ).returncode == 1:
                    # The screen is about to cover what it said.
                    with suppress(EOFError):
                        input("Press Enter to go back to the dashboard. ")
        finally:
            signal.signal(signal.SIGINT, previous)
        return f"Back from {target.short}."


def _show(widget: Static, text: Text) -> None:
    """An update lays the whole screen out again."""
    if widget.content != text:
        widget.update(text)


def show_dashboard(backend: Backend) -> None:
    # Opened first, so that a store which cannot be is told of in plain words.
    _ = backend.store
    dashboard = Dashboard(backend)
    # Left to its default, it would end the process with the terminal still in Textual's hands.
    signal.signal(signal.SIGTERM, lambda number, _: dashboard.exit(return_code=128 + number))
    dashboard.run()
    if dashboard.return_code:
        raise SystemExit(dashboard.return_code)

"""A world in which one thing happens at a time, in an order that the test chooses, and the daemon can die anywhere.

The poller, router, outbox, store and git are real. The clock stands still until it is moved, and `Model` takes the
place of the supervisor and the agent, so the same choices always give the same history.
"""

import math
import threading
from contextlib import ExitStack, contextmanager
from queue import SimpleQueue
from unittest.mock import patch

from structlog.testing import capture_logs

from order_taker.core.intake.unlogged import Unchecked
from order_taker.core.steps import showing
from order_taker.daemon import open_context
from order_taker.github.client import Client
from order_taker.host import runs
from order_taker.host.git import Git
from order_taker.poller import Poller
from order_taker.poller.orders import answer_waiting
from order_taker.router import Outbox, Router
from order_taker.store import Store
from tests.support.model import Model
from tests.support.world import SKIPPED_WAIT, World

EPOCH = 1_800_000_000
MOVES = ("poll", "route", "act", "send")


class Crash(BaseException):
    """Not an `Exception`, so that nothing in the daemon can handle it."""


class Fuse:
    """Counts the moments just before and just after each effect of one kind, and blows at the chosen one."""

    def __init__(self, kind=None, moment=0):
        self._kind, self._left, self.blown = kind, moment, False

    def burn(self, kind):
        if kind == self._kind:
            self._left -= 1
            self.blown = self._left <= 0
        # A dead process has no effects, even in a `finally`.
        if self.blown:
            raise Crash


class Worker:
    """One of the router's background actions. It moves only while the test waits for it."""

    def __init__(self, work):
        self.awaited, self.done = None, False
        self._go, self._back = SimpleQueue(), SimpleQueue()
        self.thread = threading.Thread(target=self._run, args=[work], daemon=True)
        self.thread.start()

    def _run(self, work):
        error = None
        try:
            self._await_turn()
            work()
        except BaseException as caught:
            error = caught
        self.done = True
        self._back.put(error)

    def _await_turn(self):
        if not self._go.get():
            raise Crash

    def park(self, run):
        self.awaited = run
        self._back.put(None)
        self._await_turn()

    def advance(self):
        self._go.put(True)
        if error := self._back.get(timeout=60):
            raise error

    def kill(self):
        self._go.put(False)
        self.thread.join()


class Lockstep(World):
    def __init__(self, root):
        super().__init__(root)
        self.configure(max_runs_per_hour=1000)
        self.model = Model(self.git)
        # Every write that ever took effect, even if the daemon deleted it again.
        self.posted = {}
        self.fuse, self._fuses, self._actions = Fuse(), [], []
        self._patches = ExitStack()
        self.logs = self._patches.enter_context(capture_logs())
        for owner, name, replacement in (
            (Store, "transaction", self._fused_commit(Store.transaction)),
            (Client, "_send", self._fused("request", Client._send)),
            (Git, "_run", self._fused("git", Git._run)),
            # The timers of two long runs could otherwise leave no wait long enough to count as rest.
            (showing, "PROGRESS_EVERY", 600),
            (runs, "launch", self._fused("launch", self.model.launch)),
            (runs, "collect", self._parking(runs.collect)),
        ):
            self._patches.enter_context(patch.object(owner, name, replacement))
        self.restart()
        self.rest()

    def now(self):
        return EPOCH + self._skipped

    # Crashing.

    def _fused(self, kind, effect):
        def fused(*args, **options):
            self.fuse.burn(kind)
            result = effect(*args, **options)
            self.fuse.burn(kind)
            return result

        return fused

    def _fused_commit(self, transaction):
        @contextmanager
        def fused(store):
            nested, before = store._db.in_transaction, store._db.total_changes
            with transaction(store):
                yield
                kind = "nothing" if nested or store._db.total_changes == before else "commit"
                self.fuse.burn(kind)
            self.fuse.burn(kind)

        return fused

    def _parking(self, collect):
        def parking(run):
            if self.model.is_live(run.path):
                [worker] = [one for one in self._actions if one.thread is threading.current_thread()]
                worker.park(run.path)
            return collect(run)

        return parking

    def arm(self, crashes):
        """Each is a `Fuse`'s kind and moment, counted from the restart after the one before it."""
        self._fuses = [Fuse(*crash) for crash in crashes]
        self._next_fuse()

    def _next_fuse(self):
        self.fuse = self._fuses.pop(0) if self._fuses else Fuse()

    def stop(self):
        for worker in self._actions:
            worker.kill()
        self._actions = []
        super().stop()

    def restart(self):
        """Only what is on disk is kept. Live runs carry on."""
        self.stop()
        self.fuse = Fuse()
        self.context = open_context(self.paths, self.env, self.now)
        self.poller, self.outbox = Poller(self.context), Outbox(self.context)
        self.router = Router(self.context, self.outbox, lambda work: self._actions.append(Worker(work)))
        self._next_fuse()

    # Moving.

    def move(self, name):
        """One step of one loop. Returns how long that loop would wait, which is 0 if it has more to do."""
        try:
            loops = {"poll": self._poll, "route": self._route, "act": self._act, "send": self.outbox.step}
            return self.restart() if name == "restart" else loops[name]()
        except Crash:
            self.restart()
            return 0
        finally:
            self.posted |= {item.id: item for item in self.github.written()}

    def _route(self):
        answer_waiting(self.context)
        return self.router.step()

    def _poll(self):
        self.poll()
        return math.inf

    def _act(self):
        ready = next((worker for worker in self._actions if not self.model.is_live(worker.awaited)), None)
        if not ready:
            return math.inf
        ready.advance()
        if ready.done:
            self._actions.remove(ready)
        return 0

    def rest(self):
        """Go on until nothing is left but live runs, and a poll finds nothing new."""
        polled_at = None
        for _ in range(500):
            before = self.store.position()
            wait = min(self.move(name) for name in ("route", "act", "send"))
            if not wait or self.store.position() != before:
                continue
            # After a restart, the router waits for the first poll.
            if self.context.unchecked_in(self.repo.id) != Unchecked(all_but=False):
                self.move("poll")
            elif wait <= SKIPPED_WAIT:
                self.skip(wait + 0.001)
            elif polled_at == before:
                return
            else:
                polled_at = before if self.move("poll") else None
        latest = [self.store.entries(key)[-6:] for key in self.store.changed_since(self.store.position() - 3)[0]]
        raise AssertionError(f"the daemon never came to rest: {self.logs[-3:]} {latest}")

    def close(self):
        with self._patches:
            self.model.close()
            super().close()

"""What a person may order, from a comment or from the terminal. Each rule gives its events, or says why it cannot."""

from msgspec import Struct

from order_taker.config import Repo
from order_taker.core import events as e
from order_taker.core.outlook import Machines
from order_taker.core.steps.conversation import say
from order_taker.core.thread import Thread
from order_taker.core.values import Orders, Place
from order_taker.core.wording import messages, unpublished
from order_taker.errors import Problem


class Order(Struct, frozen=True):
    by: str
    place: Place
    # The id of the comment that gave it, if one did.
    comment: int = 0
    rest: str = ""
    # What stands below it in its comment, and the answers to what stood above.
    below: Orders | None = None
    answers: tuple[str, ...] = ()
    machines: Machines = {}


def cleanup(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    if not (thread.live or thread.ending):
        raise Problem("It is already archived, so there is nothing to clean up.")
    return [e.CleanupRequested(order.by)]


def publish(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    """Release the candidate that is held, or else ask for one to be made of the workspace."""
    if thread.gates and thread.gates.state == "held":
        return _release(thread, order)
    _require_no_planning(thread)
    if not thread.workspace or thread.ending or thread.stage != "work":
        raise Problem(unpublished.NOTHING_WAITING)
    retrying = len(thread.inbox) > len(thread.queued)
    if thread.runs or thread.publishing or thread.pushing or thread.undoing or retrying:
        raise Problem(
            "The work is still under way, so this publishes nothing. Wait for its reply, or `/stop` it first."
        )
    if _came_before(thread, order, thread.unpublished.notice, thread.unpublished.notice_id):
        raise Problem("The agent has worked on since then. Read its reply, and comment `/publish` again.")
    return [e.CandidateRequested(order.by)]


def publish_shown(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    """From a face that showed a commit, which the order names. It releases that one, and no other."""
    gates = thread.gates
    if gates and gates.candidate.head != order.rest and gates.state != "published":
        now = gates.candidate.head[:7]
        raise Problem(f"Nothing was published: the work has changed to {now} since then. Look at it again.")
    if thread.run and thread.run.stage == "work":
        raise Problem("Nothing was published: the agent is working, and may change it. Wait for its reply, or stop it.")
    return _release(thread, order)


def _release(thread: Thread, order: Order) -> list[e.Event]:
    gates = thread.gates
    if gates and gates.state == "failed":
        raise Problem(unpublished.STILL_FAILED)
    if not gates or gates.state != "held" or thread.ending:
        raise Problem(unpublished.NOTHING_WAITING)
    if _came_before(thread, order, gates.notice, gates.notice_id):
        raise Problem(
            f"The work has changed to {gates.candidate.head[:7]} since then. Comment `/publish` again for that."
        )
    return [e.PublishRequested(order.by, gates.candidate.head)]


def _came_before(thread: Thread, order: Order, notice: int, notice_id: int) -> bool:
    """Comment ids rise with time, so a lower one was written before its author could have seen the notice."""
    unposted = (
        notice and not notice_id and any(item.id > notice and item.write.urgent for item in thread.outbox.waiting)
    )
    return bool(order.comment and (unposted or order.comment < notice_id))


def stop(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    if thread.terminal and not thread.terminal.recalled_by:
        # Someone who was told that a comment waits for the terminal wants that comment answered.
        halts = thread.can_stop and "terminal" not in thread.session.waits
        return [e.TerminalRecalled(order.by), *([e.StopRequested(order.by)] if halts else [])]
    if not (thread.can_stop and thread.enrolled):
        raise Problem("Nothing is running or waiting to run. Your turn.")
    # A run says so itself when it has ended, a held reply when it is posted, and an epic when it has paused.
    told = [] if thread.run or thread.draft or thread.has_parts_to_stop else say(order.place, messages.STOPPED)
    return [e.StopRequested(order.by), *told]


def sync(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    _require_no_planning(thread)
    if not ((thread.workspace or thread.work.placement.carried) and thread.stage == "work"):
        raise Problem("No work has started here, so there is no branch to bring up to date. Your turn.")
    return [e.SyncRequested(order.by)]


def _require_no_planning(thread: Thread) -> None:
    if thread.uses_workspace and thread.stage != "work" and not thread.ending:
        raise Problem("This is back in planning, so its work stays as it is. Your turn: give your go word first.")


def review(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    on_a_pull = order.place.number in thread.pulls.numbers or (thread.is_pull and order.place.number == thread.number)
    pull = order.place.number if on_a_pull else thread.open_pull.number if thread.open_pull else 0
    if not pull:
        raise Problem("There is no pull request here to review. Your turn.")
    if thread.reviews.asked or (thread.reviews.current and thread.reviews.current.opened.pull):
        raise Problem("A review is already on its way. My turn.")
    first, _, others = order.rest.partition(" ")
    deep = first.lower().rstrip(".!,:") == "deep"
    focus = (others if deep else order.rest).strip()
    return [e.ReviewRequested(order.by, pull, deep, "" if focus.lower().rstrip(".!") == "please" else focus)]


def status(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    return [e.StatusRequested(order.place)]


def show_help(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    return say(order.place, messages.HELP)

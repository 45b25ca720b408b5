"""An issue that the daemon opens for `new` or a chore. It is the user's own request, and its text is the order's."""

from msgspec.structs import replace

from order_taker.config import Repo
from order_taker.config.settings import OnlyIf
from order_taker.core import events as e
from order_taker.core.intake import hearing
from order_taker.core.intake.activity import Account, Note, Subject
from order_taker.core.intake.door import Door
from order_taker.core.outlook import Machines
from order_taker.core.text.marker import read_marker
from order_taker.core.thread import Thread
from order_taker.core.values import Key, NewIssue, Place, Reaction
from order_taker.core.wording.pull_text import MAX_TITLE
from order_taker.errors import Problem

MAX_BODY = 60_000


def issue_of(order: int, given: e.OrderGiven) -> NewIssue:
    return NewIssue(0, " ".join(given.title.split()), given.text, order=order)


def check(given: e.OrderGiven, settings: Repo, machines: Machines) -> None:
    """Raises what would keep it from starting as it was meant, while it can still be typed again."""
    if not 0 < len(issue_of(0, given).title) <= MAX_TITLE:
        raise Problem(f"An issue needs a title, of {MAX_TITLE} characters at most.")
    if len(given.text) > MAX_BODY:
        raise Problem(f"The body has more than {MAX_BODY:,} characters, which is the limit. Shorten it.")
    for event in begin(Thread(Key(0, 1)), given, settings, machines, 1, 1, ""):
        if isinstance(event, e.MessageDeclined | e.CommandRefused):
            raise Problem(
                event.reason if isinstance(event, e.CommandRefused) else f"It would not start: {event.reason}."
            )


def begin(
    thread: Thread, given: e.OrderGiven, settings: Repo, machines: Machines, issue: int, at: int, url: str
) -> list[e.Event]:
    """`issue` is GitHub's id of it."""
    author, title = Account(given.by, 0), issue_of(0, given).title
    body = given.text.partition("\n")[2] if read_marker(given.text) else given.text
    note = Note(
        kind="issue",
        id=issue,
        node_id="",
        place=Place(thread.number),
        author=author,
        at=at,
        url=url,
        body=body,
        title=title,
    )
    outright = replace(settings, start_on=["opened"], only_if=OnlyIf())
    door = Door(outright, frozenset({author.id}), is_addressed=True, go="`new --go`" * given.go, machines=machines)
    heard = hearing.hear(thread, note, door, hearing.Backstory(Subject(note, at), [note]))
    said = [one for one in heard if not (isinstance(one, e.WriteQueued) and isinstance(one.write, Reaction))]
    return [*said, *[e.ChoreAssigned()] * given.is_chore]

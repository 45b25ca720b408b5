"""The nouns that events are made of. They are stored for good: add fields with defaults, and rename none."""

from collections.abc import Callable, Collection
from typing import ClassVar, Literal, NamedTuple

from msgspec import Struct

from order_taker.agents.base import RunStatus as RunStatus
from order_taker.agents.base import Usage as Usage
from order_taker.config import Agent


class Value(Struct, frozen=True, omit_defaults=True):
    pass


class Key(NamedTuple):
    """Names a stream of the log. It holds the repository's id, so a rename changes nothing."""

    repo: int
    number: int

    @property
    def slug(self) -> str:
        return f"{self.repo}-{self.number}"


class Place(Value, frozen=True):
    """Where on GitHub something was said: an issue or pull request, or one review thread of it."""

    number: int
    review_thread: int = 0


MessageKind = Literal[
    "issue",
    "pull",
    "comment",
    "review",
    "inline",
    "terminal",
    "reply",
    "host",
    "assigned",
    "labeled",
    "moved",
    "plan",
    "unassigned",
    "unlabeled",
]


OPENING = "opening"


class Quote(Value, frozen=True):
    """Someone else's mail in a message."""

    text: str
    # How many lines of the message's own text stand below it.
    below: int = 0


class Message(Value, frozen=True):
    """Text for an agent. A `host` message is the daemon's own, and its title names the prompt that words it."""

    id: str
    kind: MessageKind
    place: Place
    text: str
    author: str = ""
    title: str = ""
    trusted: bool = True
    path: str = ""
    line: int = 0
    hunk: str = ""
    # GitHub's time of it. The fold gives this machine's to one that has none.
    at: int = 0
    # They are no part of `text`, so nothing that reads words or addresses sees them.
    quotes: tuple[Quote, ...] = ()
    # The first line, when it is about several. A side is LEFT for the old code, and RIGHT for the new.
    start_line: int = 0
    side: str = ""
    start_side: str = ""
    # Whether those lines have changed since. Their numbers are then those of the commit that was reviewed.
    outdated: bool = False
    # Why it is given, if not to be answered: it was said to another person, or it is a new text or title.
    role: Literal["", "aside", "edit", "title"] = ""
    # Of the text as GitHub had it, by which an edit is noticed.
    digest: str = ""
    # An edit has the `origin` of what it changes, and the text that was given before.
    changes: str = ""
    was: str = ""
    # The agent that it names with a tag, when the session is already another's.
    asks_for: Agent | None = None

    @property
    def origin(self) -> str:
        """Names the text on GitHub. An opening has several ids."""
        return self.changes or (OPENING if self.kind in ("issue", "pull") else self.id)

    @property
    def asks(self) -> bool:
        """Whether a person waits for its answer."""
        return self.kind != "host" and not self.role

    @property
    def size(self) -> int:
        more = len(self.was) + sum(len(quote.text) + 100 for quote in self.quotes)
        return len(self.text) + len(self.title) + len(self.hunk) + len(self.path) + more + 200

    @property
    def is_blank(self) -> bool:
        return not (self.text.strip() or self.quotes)

    @property
    def lines(self) -> str:
        return f"{self.start_line}-{self.line}" if self.start_line else str(self.line or "")

    def worded(self, quoting: Callable[[str], str]) -> str:
        """Its text, with each quote in its place."""
        own = self.text.split("\n") if self.text else []
        parts: list[str] = []
        done = 0
        for quote in self.quotes:
            above = max(done, len(own) - quote.below)
            parts += ["\n".join(own[done:above]).strip("\n"), quoting(quote.text)]
            done = above
        return "\n\n".join(filter(None, [*parts, "\n".join(own[done:]).strip("\n")]))


class Orders(Value, frozen=True):
    """What is still to be done of a comment: its commands, then its text. Intake has read its words."""

    by: str
    place: Place
    # The id of the comment, if it is on GitHub.
    comment: int = 0
    lines: tuple[str, ...] = ()
    messages: tuple[Message, ...] = ()
    # How the text gives a go, whether it holds the cleanup word, and the agent that it names.
    go: str = ""
    ends: bool = False
    agent: Agent | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.lines or self.messages)

    def following(self, earlier: "Orders | None") -> "Orders":
        """Both, in order. People often correct a command by posting the whole comment again."""
        if not earlier:
            return self
        lines = tuple(line for line in earlier.lines if line not in self.lines or line.lower() == "/undo")
        again = {message.text for message in self.messages}
        messages = tuple(message for message in earlier.messages if message.text not in again)
        words = self.go or earlier.go, self.ends or earlier.ends, self.agent or earlier.agent
        return Orders(self.by, self.place, self.comment, lines + self.lines, messages + self.messages, *words)


class Pull(Value, frozen=True):
    number: int
    url: str
    head: str
    base: str
    author: str = ""
    fork: bool = False
    # That fork, in lower case. Empty once it is deleted.
    head_repo: str = ""

    def is_by(self, login: str) -> bool:
        return self.author.lower() == login.lower()


class Workspace(Value, frozen=True):
    path: str
    branch: str
    # Another name than `branch` when that one is the user's own, since a branch has one checkout.
    local_branch: str
    base: str
    # The newest commit of this work that the origin is known to have; at first, where it started.
    published: str
    round: int = 0
    # A private clone, in which no git of the host's may run.
    sandboxed: bool = False
    # The fork that `branch` is in, in lower case. Empty for the watched repo, which always has `base`.
    push_repo: str = ""
    # The remote under which git has `base` here.
    base_remote: str = "origin"


class Instruction(Value, frozen=True):
    path: str
    stage: str | None = None


class Project(Value, frozen=True):
    """A repo's `.order_taker.json`, as one commit of its base branch has it."""

    commit: str = ""
    verify: str | None = None
    setup: str | None = None
    teardown: str | None = None
    instructions: tuple[Instruction, ...] = ()
    setup_inputs: tuple[str, ...] = ()


class Hooks(Value, frozen=True):
    setup: str = ""
    teardown: str = ""
    # The files that decide what `setup` does.
    inputs: tuple[str, ...] = ()


class Reading(Value, frozen=True):
    """The code that a planning turn reads. With no commit, it is the user's clone as it stands."""

    commit: str = ""
    branch: str = ""
    # The pull request whose head it is.
    pull: int = 0
    # Why it may be behind the origin.
    offline: str = ""
    # It is the thread's own workspace, as after `/plan`.
    is_workspace: bool = False


class FailedCheck(Value, frozen=True):
    name: str
    detail: str = ""


class Candidate(Value, frozen=True):
    base: str
    head: str
    # The branch's tip on the origin when this was made, or empty when it had none.
    onto: str = ""
    # The base branch's tip on the origin at the same moment.
    base_tip: str = ""

    @property
    def is_pushed(self) -> bool:
        return self.head == self.onto


# Who can change a workspace, besides an agent's run, which goes by its id.
PERSON, SETUP, HOST = "person", "setup", "host"


def may_commit(by: Collection[str], authors: Collection[str]) -> bool:
    """Whether the host commits a file that all of `by` changed. It cannot commit one author's lines alone."""
    if SETUP in by or HOST in by:
        return False
    return PERSON in authors if PERSON in by else all(author in authors for author in by)


class Names(Value, frozen=True):
    """The first few of some paths."""

    first: tuple[str, ...] = ()
    count: int = 0


class Uncommitted(Value, frozen=True):
    """The uncommitted files that the same authors changed."""

    by: tuple[str, ...]
    files: Names
    # They are repositories of their own, whose files no commit here can hold.
    nested: bool = False


class Deed(Value, frozen=True):
    """Something that the host did in a workspace, and must own up to."""

    kind: Literal[
        "committed",
        "replayed",
        "unchanged",
        "saved_branch",
        "saved_overwritten",
        "set_aside",
        "remade",
        "pushed",
        "reverted",
        "taken_out",
    ]
    # The commit that it made, or the ref that it saved to.
    result: str = ""
    names: Names = Names()


class Inventory(Value, frozen=True):
    """What a workspace holds that the origin lacks."""

    # The tip of the thread's branch, if the origin lacks it or pushed commits were taken off it.
    head: str = ""
    # Whether a person made some of those commits, since the last candidate.
    by_person: bool = False
    # Whether someone has pushed that tip from the workspace by themselves.
    is_pushed: bool = False
    # Whether the agent has files staged where git hooks check commits, so that a hook has most likely refused them.
    is_refused: bool = False
    # The other branches on which commits were made here.
    elsewhere: tuple[str, ...] = ()
    unfinished: Literal["", "merge", "rebase"] = ""
    uncommitted: tuple[Uncommitted, ...] = ()
    empty_submodules: Names = Names()
    # The latest few, so that a repeat after a crash still reports them.
    deeds: tuple[Deed, ...] = ()

    @property
    def has_commits(self) -> bool:
        return bool(self.head or self.elsewhere or self.unfinished)


class ThreadOutcome(Value, frozen=True):
    """What the agent did about one review thread, named by the id of its first comment."""

    id: int
    outcome: Literal["fixed", "deferred", "rejected", "needs_human"]
    reply: str = ""


SEVERITIES = ("critical", "high", "medium", "low")


class Objection(Value, frozen=True):
    severity: Literal["critical", "high", "medium", "low"]
    reason: str
    file: str | None = None
    line: int | None = None

    @property
    def rank(self) -> int:
        return SEVERITIES.index(self.severity)

    @property
    def is_serious(self) -> bool:
        return self.severity in ("critical", "high")


class Part(Value, frozen=True):
    """Of an epic. One that the agent proposed has its text, and a sub-issue that a person wrote only its number."""

    title: str = ""
    body: str = ""
    number: int = 0


PartState = Literal["new", "waiting", "started", "merged", "closed", "skipped", "theirs"]


class Verdict(Value, frozen=True):
    status: Literal["done", "needs_input", "failed"]
    reply: str
    title: str | None = None
    threads: tuple[ThreadOutcome, ...] = ()
    objections: tuple[Objection, ...] = ()
    parts: tuple[Part, ...] = ()
    # A shell command whose output shows the change.
    evidence: str | None = None
    # A new description for the open pull request.
    description: str | None = None


class Picture(Value, frozen=True):
    """For an agent. No event holds one."""

    # Its media subtype, after a dot.
    suffix: str
    data: bytes


class AgentFile(Value, frozen=True):
    """A file for an agent. No event holds one."""

    # With no directory.
    name: str
    data: bytes


Stage = Literal["triage", "plan", "work", "review", "verify", "before", "after", "setup", "teardown", "recheck"]


class Write(Value, frozen=True, tag_field="kind"):
    """Something for the outbox to do on GitHub."""

    # What people wait for goes ahead of every other write.
    urgent: ClassVar[bool] = False
    # Sending it twice would make two of something.
    creates: ClassVar[bool] = False
    # Nobody misses it, so it is dropped at the first refusal.
    optional: ClassVar[bool] = False


class Comment(Write, frozen=True, tag="comment"):
    urgent = creates = True

    place: Place
    text: str
    # A later part of a long text, which must not overtake the part before it.
    continues: bool = False


class PullRequest(Write, frozen=True, tag="pull_request"):
    urgent = creates = True

    head: str
    base: str
    title: str
    text: str
    footer: str
    # What did not fit in the body, to follow as comments.
    overflow: tuple[str, ...] = ()
    # The fork that `head` is in, if it is in one.
    head_repo: str = ""
    draft: bool = False
    reviewers: tuple[str, ...] = ()


class ReviewRequest(Write, frozen=True, tag="review_request"):
    number: int
    # Logins, and teams as `org/team`.
    reviewers: tuple[str, ...]


class PullText(Value, frozen=True):
    """The parts of a pull request that follow the work."""

    title: str
    # The agent's description, the host's line, and what the gates found.
    summary: str
    account: str = ""
    checks: str = ""


class Revision(Write, frozen=True, tag="revision"):
    """Put this in place of what we last wrote in a pull request, wherever that still stands."""

    urgent = True
    number: int
    wanted: PullText


class Deletion(Write, frozen=True, tag="deletion"):
    place: Place
    comment: int


class Resolution(Write, frozen=True, tag="resolution"):
    place: Place


class Reaction(Write, frozen=True, tag="reaction"):
    optional = True

    on: MessageKind
    # An issue's number, or a comment's id. A review can be named only by its node id.
    id: int
    node_id: str = ""


class Edit(Write, frozen=True, tag="edit"):
    optional = True

    comment: int
    text: str


class Label(Write, frozen=True, tag="label"):
    number: int
    name: str
    on: bool


Column = Literal["ready", "running", "blocked", "review", "done", "failed"]


class Move(Write, frozen=True, tag="move"):
    """Set a card's Status, adding the card to the board if it is not there."""

    number: int
    column: Column


class NewIssue(Write, frozen=True, tag="issue"):
    urgent = creates = True

    part: int
    title: str
    text: str
    # For a fork, and not a part: the position of its `ForkRequested`.
    fork: int = 0
    # For `new` or a chore: its order's id.
    order: int = 0


class Attachment(Write, frozen=True, tag="attachment"):
    """Make an issue a sub-issue."""

    urgent = True

    parent: int
    issue_id: int


class Closing(Write, frozen=True, tag="closing"):
    number: int
    reason: Literal["completed", "not_planned"] = "completed"


class LineComment(Value, frozen=True):
    path: str
    line: int
    text: str


class ReviewPost(Write, frozen=True, tag="review"):
    urgent = creates = True

    number: int
    commit: str
    event: str
    text: str
    comments: tuple[LineComment, ...] = ()


AnyWrite = (
    Comment
    | PullRequest
    | Revision
    | ReviewRequest
    | Deletion
    | Resolution
    | Reaction
    | Edit
    | Label
    | ReviewPost
    | Move
    | NewIssue
    | Attachment
    | Closing
)


class FirstRead(Struct, frozen=True):
    """An opening text, as in `Note`."""

    title: str
    body: str
    attached: str = ""

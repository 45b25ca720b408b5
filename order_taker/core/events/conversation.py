"""What people say, what the host tells the agent, and the reply."""

from order_taker.core.events.base import Event
from order_taker.core.values import FirstRead, Message, Place, Verdict


class HistoryRead(Event, frozen=True, tag="history_read"):
    messages: tuple[Message, ...] = ()
    title: str = ""
    url: str = ""
    # Why the issue's own text is not to be worked from.
    unusable: str = ""


class MessageAccepted(Event, frozen=True, tag="message_accepted"):
    message: Message


class MessageNoted(Event, frozen=True, tag="message_noted"):
    """It goes along with the next turn, and starts none."""

    message: Message


class EditSeen(Event, frozen=True, tag="edit_seen"):
    """This state of a text has been judged, whether or not anything came of it."""

    origin: str
    digest: str


class MessageDeclined(Event, frozen=True, tag="message_declined"):
    author: str
    url: str
    reason: str
    # An authorized person's opening text that was untouched, on a forge that names no editors.
    first_read: FirstRead | None = None


class CommandGiven(Event, frozen=True, tag="command_given"):
    by: str
    command: str
    place: Place

    @property
    def only_asks(self) -> bool:
        """Its whole effect is its reply, so it is no new word on the work."""
        return self.command in ("status", "help")


class AnswersFound(Event, frozen=True, tag="answers_found"):
    """GitHub has answers of ours to these messages, though the log does not."""

    messages: tuple[str, ...]
    # Whatever the log has under way was finished long since.
    overtaken: bool = False
    # GitHub's time of the latest of those answers.
    until: int = 0


class TextRequested(Event, frozen=True, tag="text_requested"):
    """The issue's text cannot be used, and nobody has said in a comment what is wanted."""


class AgentPrompted(Event, frozen=True, tag="agent_prompted"):
    prompt: str
    detail: str = ""
    # Set when this begins a new exchange, whose answer goes here.
    place: Place | None = None


class RetryCancelled(Event, frozen=True, tag="retry_cancelled"):
    pass


class ReplyDrafted(Event, frozen=True, tag="reply_drafted"):
    """The agent says that it is done. Its reply is held until the work is published, or cannot be."""

    verdict: Verdict


class DraftPosted(Event, frozen=True, tag="reply_released"):
    pass

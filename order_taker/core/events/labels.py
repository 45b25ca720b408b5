"""Labels."""

from order_taker.core.events.base import Event


class LabelSeen(Event, frozen=True, tag="label_seen"):
    number: int
    name: str
    on: bool


class TriggerSeen(Event, frozen=True, tag="trigger_seen"):
    """Its assignment to us, or a label of `start_on`. Taking one off withdraws the thread."""

    # The label's name in lower case, and empty for the assignment.
    label: str
    on: bool

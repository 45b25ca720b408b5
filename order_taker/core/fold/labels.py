"""The labels that are on, or about to be."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.records import (
    Labels,
)
from order_taker.core.thread import Thread
from order_taker.core.values import Label


def apply(thread: Thread, event: e.Event, at: float) -> Labels:
    labels = thread.labels
    match event:
        case e.LabelSeen(number, name, on) | e.WriteQueued(Label(number, name, on)):
            others = [label for label in labels.on if label != (number, name)]
            return replace(labels, on=[*others, (number, name)] if on else others)
        case e.TriggerSeen(label, on):
            return replace(labels, triggers=[one for one in labels.triggers if one != label] + [label] * on)
        case e.MessageAccepted(message) if message.kind in ("assigned", "labeled"):
            trigger = message.title.casefold() if message.kind == "labeled" else ""
            return replace(labels, triggers=[*(one for one in labels.triggers if one != trigger), trigger])
        case e.WriteDone() if event.at and not event.url:
            return replace(labels, changed_at=event.at, added=_added(thread, event))
    return labels


def _added(thread: Thread, done: e.WriteDone) -> dict[int, dict[str, int]]:
    added, item = thread.labels.added, thread.outgoing(done.write)
    match item and item.write:
        case Label(number, name, True):
            return added | {number: added.get(number, {}) | {name.casefold(): done.at}}
    return added

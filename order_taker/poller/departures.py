"""Cards that people have taken out of Ready or Running, or off the board."""

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core.intake.door import door_of
from order_taker.core.intake.withdrawing import is_under_way, withdraw
from order_taker.core.ledger import LAG, Change, Track
from order_taker.core.steps.board import moves_of
from order_taker.core.steps.conversation import remark
from order_taker.core.thread import Thread
from order_taker.core.values import Column, Key
from order_taker.core.wording import team


def held_in(thread: Thread, card: Key, track: Track) -> Column | None:
    """Ready or Running, if the card is known to have stood there, so that its absence is someone's doing."""
    column = thread.board[card.number].column if card.number in thread.board else None
    is_settled = not (track.trouble or track.left or track.gone or card.number in moves_of(thread))
    # A move to Ready that was declined ordered nothing, so there is nothing to take back.
    is_ordered = column == "running" or (column == "ready" and bool(thread.life.go or thread.epics.deferred_to))
    return column if is_ordered and is_settled and thread.live and not thread.life.withdrawn else None


def depart(context: Context, thread: Thread, track: Track, time: int) -> None:
    """What has not begun is withdrawn at once. For the rest, the timeline is to say who did it."""
    if events := withdraw(thread, _how(track), "", is_authorized=False):
        context.store.append(thread.key, events)
    else:
        track.left = time


def judge(context: Context, settings: Repo, thread: Thread, track: Track, timeline: list[Change], time: int) -> None:
    """It leaves `track.left` set while the timeline may only be late."""
    me = context.account()
    # Our own write may have come in the same second as a person's move.
    latest = [one for one in timeline[-1:] if one.at >= track.updated and not track.is_ours(one, me)]
    change = next((one for one in latest if track.gone == (not one.status)), None)
    if not change and time < track.left + LAG:
        return
    track.left = 0
    authorized = door_of(settings, context.config.file, context.store.machine(), me).authorized
    is_authorized = change is not None and change.by.id in authorized and not change.automated
    events = withdraw(thread, _how(track), change.by.login if change else "", is_authorized)
    is_unexplained = not (events or change) and is_under_way(thread)
    context.store.append(thread.key, remark(thread, team.WHO_TOOK_THE_CARD) if is_unexplained else events)


def _how(track: Track) -> str:
    return team.CARD_REMOVED if track.gone else team.CARD_MOVED

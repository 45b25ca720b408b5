"""Why an agent's run may not start yet. Each reason is said once."""

import math

from order_taker.config import Agent, Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.outlook import Outlook, Presence
from order_taker.core.steps.conversation import remark
from order_taker.core.thread import HOUR, Thread
from order_taker.core.wording import messages

# A wait shorter than this is not worth a comment.
PATIENCE = 60
# A limit lifts at about its reset time. With no such time, or a past one, try again after a while.
AFTER_RESET, STALE_RESET, UNKNOWN_RESET = 15, 60, 900
# Every try leaves a line in the session, so they thin out. A new login lifts the hold at once.
FIRST_LOGIN_RETRY, LAST_LOGIN_RETRY = 15, 1800


def agent_for(thread: Thread, settings: Repo) -> Agent:
    return thread.next_agent or settings.stages.of(thread.stage).agent or settings.default_agent


def obstacle(thread: Thread, settings: Repo, agent: Agent, outlook: Outlook) -> a.Action | None:
    return (
        _paused(thread, outlook)
        or _held(thread, agent, outlook)
        or _capped(thread, settings, outlook)
        or _throttled(thread, settings, outlook.now)
    )


def in_queue(thread: Thread, place: int, now: float) -> a.Action | None:
    """Its pool is full, and this thread is at `place`, counting from one."""
    return _wait(thread, "queue", messages.queued(place), now, patient=True) if thread.queued else None


def _wait(
    thread: Thread, reason: e.WaitReason, text: str, now: float, until: float = math.inf, patient: bool = False
) -> a.Action:
    if reason in thread.session.waits:
        return a.Wait(until)
    if patient and now < thread.conversation.waiting_since + PATIENCE:
        return a.Wait(min(until, thread.conversation.waiting_since + PATIENCE))
    return a.Record([e.WaitAnnounced(reason), *remark(thread, text)])


def _paused(thread: Thread, outlook: Outlook) -> a.Action | None:
    return _wait(thread, "paused", messages.PAUSED, outlook.now, patient=True) if outlook.paused else None


def _held(thread: Thread, agent: Agent, outlook: Outlook) -> a.Action | None:
    hold = outlook.holds.get(agent)
    if not hold or hold.until <= outlook.now:
        return None
    # Someone who writes after the alert may well have signed in again.
    if hold.reason == "logged_out" and "logged_out" in thread.session.waits and not thread.conversation.nudges:
        return None
    text = messages.waiting_for(hold) + _offer(thread, hold, outlook)
    return _wait(thread, hold.reason, text, outlook.now, hold.until, patient=True)


def _offer(thread: Thread, hold: e.AgentHeld, outlook: Outlook) -> str:
    held = {agent for agent, other in outlook.holds.items() if other.until > outlook.now} | {hold.agent}
    here = outlook.machines.get(thread.machine, Presence())
    free = [agent for agent in here.agents if agent not in held]
    return messages.agent_offered(free[0]) if free and hold.reason == "usage_limit" else ""


def _capped(thread: Thread, settings: Repo, outlook: Outlook) -> a.Action | None:
    spent = max(thread.session.spent, outlook.spent_on_epic)
    if (cap := settings.max_cost_per_thread) is not None and spent >= cap:
        return _wait(
            thread, "thread_cost", messages.thread_capped(spent, cap, bool(outlook.spent_on_epic)), outlook.now
        )
    if (cap := outlook.max_cost_per_day) is not None and outlook.spent_today >= cap:
        return _wait(thread, "day_cost", messages.day_capped(outlook.spent_today, cap), outlook.now, outlook.tomorrow)
    return None


def _throttled(thread: Thread, settings: Repo, now: float) -> a.Action | None:
    limit = settings.max_runs_per_hour
    recent = [start for start in thread.session.run_starts if start > now - HOUR]
    if len(recent) < limit:
        return None
    until = recent[-limit] + HOUR
    if thread.session.throttled_at is None or thread.session.throttled_at <= now - HOUR:
        return a.Record([e.Throttled(limit), *remark(thread, messages.throttled(limit, until - now))])
    return a.Wait(until)


def hold_agent(thread: Thread, agent: Agent, ended: e.RunEnded, outlook: Outlook) -> list[e.Event]:
    """A usage limit or a lost login is nobody's bad work: hold the agent on its machine, say so once, and retry."""
    now, earlier = outlook.now, outlook.holds.get(agent)
    if ended.status == "usage_limit":
        fallback = now + (STALE_RESET if ended.resets_at else UNKNOWN_RESET)
        until = ended.resets_at + AFTER_RESET if ended.resets_at > now else fallback
        hold = e.AgentHeld(agent, "usage_limit", now, until, ended.resets_at, thread.machine)
        is_news = "usage_limit" not in thread.session.waits or (
            ended.resets_at > now and not (earlier and earlier.until > now)
        )
        text = messages.usage_limit(hold) + _offer(thread, hold, outlook)
    else:
        since = earlier.since if earlier and earlier.reason == "logged_out" else now
        until = now + min(LAST_LOGIN_RETRY, FIRST_LOGIN_RETRY + now - since)
        hold = e.AgentHeld(agent, "logged_out", since, until, machine=thread.machine)
        is_news, text = since == now, messages.logged_out(agent, thread.machine)
    if thread.ending or thread.halted:
        return [hold, *remark(thread, messages.paragraphs(messages.run_refused(hold), messages.RETRY))]
    told = [e.WaitAnnounced(hold.reason), *remark(thread, text)] if is_news else []
    return [hold, e.AgentPrompted("unavailable"), *told]

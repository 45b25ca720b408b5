"""The agent, its runs and what they cost."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.records import (
    Run,
    Session,
)
from order_taker.core.thread import HOUR, Thread
from order_taker.core.values import Place, Usage

UNAVAILABLE = ("usage_limit", "logged_out")


def apply(thread: Thread, event: e.Event, at: float) -> Session:
    session, run = thread.session, thread.run
    match event:
        case e.Imported():
            return replace(session, agent=event.agent, id=event.session)
        case e.AgentChosen() if event.agent != session.agent:
            return replace(session, agent=event.agent, id="", totals=Usage(), briefed=[], waits=[])
        case e.MoveRequested() if run:
            return replace(session, run=replace(run, stopping=True))
        case e.Moved():
            return replace(session, id="", totals=Usage(), briefed=[], waits=[], used_at=thread.version + 1)
        case e.MachineReturned():
            return replace(session, waits=[reason for reason in session.waits if reason != "machine"])
        case e.SessionForked():
            return replace(session, totals=event.totals)
        case e.TerminalOpened():
            return replace(session, used_at=thread.version + 1)
        case e.TerminalClosed():
            return replace(session, waits=[reason for reason in session.waits if reason != "terminal"])
        case e.RunStarted():
            return _start(thread, event, at)
        case e.SteeringTried() if run and run.id == event.run:
            return replace(session, run=replace(run, passed=[*run.passed, *event.messages]))
        case e.RunEnded() if run and run.id == event.run:
            return _end(thread, run, event)
        case e.RunEnded() if reviewer := thread.reviewer(event.run):
            counts = thread.reviews.current and not reviewer.stopping and event.status not in UNAVAILABLE
            return replace(_pay(session, event), waits=[] if counts else session.waits)
        case e.CommandStarted():
            return replace(session, run=Run(event.run, event.stage, at, command=event.command))
        case e.CommandEnded() | e.AnswersFound(overtaken=True):
            return replace(session, run=None)
        case e.StopRequested():
            return replace(session, waits=[], run=run and replace(run, stopping=True))
        case e.CleanupRequested() if run:
            return replace(session, run=replace(run, messages=[]))
        case e.AgentPrompted(place=Place()) | e.SyncRequested():
            return replace(session, seconds=0, cost=None)
        case e.CandidateRequested() | e.Undone() | e.Withdrawn():
            return replace(session, asking=False)
        case e.WaitAnnounced():
            return replace(session, waits=[*session.waits, event.reason])
        case e.PlannedOffline():
            return replace(session, offline=event.cause)
        case e.SessionLost():
            return replace(session, id="", totals=Usage(), briefed=[])
        case e.Throttled():
            return replace(session, throttled_at=at)
    return session


def _start(thread: Thread, event: e.RunStarted, at: float) -> Session:
    session, messages = thread.session, thread.given(event)
    if any(message.asks for message in messages):
        session = replace(session, seconds=0, cost=None)
    starts = [*(start for start in session.run_starts if start > at - HOUR), at]
    run = Run(event.run, event.stage, at, event.agent, messages, model=thread.choices.model)
    session = replace(session, run=run, run_starts=starts, used_at=thread.version + 1)
    return replace(session, agent=event.agent, last_stage=event.stage, offline="")


def _pay(session: Session, event: e.RunEnded) -> Session:
    session = replace(session, seconds=session.seconds + event.seconds)
    if (cost := event.usage.cost_usd) is None:
        return replace(session, tokens=session.tokens + event.usage.input_tokens + event.usage.output_tokens)
    return replace(session, spent=round(session.spent + cost, 6), cost=(session.cost or 0) + cost)


def _end(thread: Thread, run: Run, event: e.RunEnded) -> Session:
    session, verdict = _pay(thread.session, event), event.verdict
    briefed = [*session.briefed, run.stage] if event.heard and run.stage not in session.briefed else session.briefed
    session = replace(
        session, run=None, id=event.session or session.id, totals=event.totals or session.totals, briefed=briefed
    )
    if event.status in UNAVAILABLE:
        return replace(session, run_starts=session.run_starts[:-1])
    is_done = verdict.status == "done" if verdict else thread.unpublished.tidying and event.status == "succeeded"
    earlier = session.prose if thread.conversation.nudges[-1:] == ["verdict"] else ""
    return replace(
        session,
        waits=[],
        asking=not is_done,
        questioned=run.stage == "plan" and bool({"?", "？"} & set(event.text)),
        gave_up=bool(verdict and verdict.status == "failed"),
        prose="" if verdict or run.stage == "plan" else max(event.text, earlier, key=len),
    )

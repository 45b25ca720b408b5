"""Prepares an agent's turn: its prompt, its images and its arguments."""

from msgspec import Struct
from msgspec.structs import astuple

from order_taker.config import Repo
from order_taker.config.arguments import arguments
from order_taker.context import Context
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.outlook import Presence
from order_taker.core.records import Run
from order_taker.core.steps.forks import may_copy_session
from order_taker.core.steps.work import pull_in_hand
from order_taker.core.thread import Thread
from order_taker.core.values import Key, Message, Reading, Usage
from order_taker.host import api
from order_taker.prompts import verdicts
from order_taker.prompts.building import Pointed, Screenshot, Seed, prompt, steering_prompt
from order_taker.router.references import follow_references
from order_taker.router.reviews import reviewer_prompt
from order_taker.router.screenshots import fetch_screenshots
from order_taker.router.templates import templates_for


class Material(Struct, frozen=True):
    """What a turn is given that may be slow to get. It is gathered before the run starts, and so holds no slot."""

    seed: Seed | None = None
    briefing: dict[str, str] = {}
    shots: list[Screenshot] = []
    missed: list[e.Event] = []
    reviewer_prompt: str = ""
    reading: Reading = Reading()
    pointed: Pointed = Pointed()
    templates: dict[str, str] = {}


def purpose(thread: Thread, run: Run) -> object:
    """What was gathered for one run serves another while this is the same."""
    review = thread.reviews.current
    for_whom = review and review.opened if run.facet else (run.messages, thread.session.id, thread.session.briefed)
    return run.stage, run.facet, for_whom, thread.work.project, thread.choices.base, thread.machine


def gather(context: Context, thread: Thread, settings: Repo, run: Run) -> Material:
    """It changes nothing, so the run may yet be called off."""
    if run.facet:
        return Material(reviewer_prompt=reviewer_prompt(context, thread, settings, run))
    reading = Reading() if run.stage == "work" else _reading(context, thread, settings)
    seed = None if thread.session.id else _seed(context, context.scope(thread, settings), thread, run, reading)
    history = seed.history if seed else _inherited(context, thread, run)
    shots, missed = fetch_screenshots(context, thread, run.messages, history)
    pointed, unread = follow_references(context, thread, settings, run.messages, history)
    briefing, templates = _briefing(context, thread, settings, run), templates_for(context, thread, settings, run)
    return Material(seed, briefing, shots, missed + unread, "", reading, pointed, templates)


def prepare_turn(
    context: Context, thread: Thread, settings: Repo, run: Run, material: Material
) -> tuple[api.LaunchTurn, list[e.Event]]:
    """With what the agent could not be given."""
    assert run.agent
    scope, args = context.scope(thread, settings), arguments(settings, run.agent, run.stage, run.model)
    seed, briefing, shots, missed, text, reading, pointed, templates = astuple(material)
    if run.facet:
        return api.LaunchTurn(scope, run.id, run.stage, run.agent, text, True, args, verdicts.review()), []
    may_write = settings.plan_access == "full" and not reading.is_workspace
    read_only = run.stage == "triage" or (run.stage == "plan" and not may_write)
    inherited = [] if seed else _inherited(context, thread, run)
    session, totals = thread.session.id, thread.session.totals if thread.session.id else Usage()
    origin = context.store.thread(Key(thread.key.repo, thread.forks.origin.origin)) if thread.forks.origin else thread
    is_confined = settings.name in context.host.presence.get(thread.machine, Presence()).sandboxed
    if forks := may_copy_session(thread, origin, settings) and not is_confined:
        session, totals, seed = origin.session.id, origin.session.totals, None
    inventory = context.host.ask(api.TakeInventory(scope, run.id)).inventory if run.stage == "work" else None
    launch = api.LaunchTurn(
        scope=scope,
        run=run.id,
        stage=run.stage,
        agent=run.agent,
        prompt=prompt(
            thread,
            run,
            settings.forge.title,
            seed,
            read_only,
            briefing,
            shots,
            inherited,
            inventory,
            reading,
            pointed,
            templates,
        ),
        read_only=read_only,
        args=args,
        schema=verdicts.for_session(thread, run.stage),
        session=session,
        forks=forks,
        forgets_model=bool(session) and thread.choices.had_model,
        totals=totals,
        images=tuple(shot.picture for shot in shots if shot.picture),
        reading=reading,
        files=pointed.saved,
    )
    missed = [
        *[e.SessionForked(totals)] * forks,
        *missed,
        *([e.PlannedOffline(reading.offline)] if reading.offline else []),
    ]
    return launch, [*([e.HistoryCut(seed.left_out)] if seed and seed.left_out else []), *missed]


def steer(context: Context, thread: Thread, settings: Repo, action: a.Steer) -> list[e.Event]:
    """With what the agent could not be given."""
    assert thread.run and thread.run.agent
    shots, missed = fetch_screenshots(context, thread, action.messages, [])
    pointed, unread = follow_references(context, thread, settings, action.messages, [])
    ids = tuple(message.id for message in action.messages)
    text = steering_prompt(thread, thread.run, settings.forge.title, action.messages, shots, pointed)
    images, scope = tuple(shot.picture for shot in shots if shot.picture), context.scope(thread, settings)
    context.host.ask(api.SteerTurn(scope, action.run, thread.run.agent, ids, text, images, pointed.saved))
    return [*missed, *unread, e.SteeringTried(action.run, ids)]


def _reading(context: Context, thread: Thread, settings: Repo) -> Reading:
    if thread.uses_workspace:
        return Reading(is_workspace=True)
    base = thread.choices.base or context.base_branch(thread.key.repo, settings)
    return context.host.ask(api.ChooseReading(context.scope(thread, settings), base, pull_in_hand(thread)))


def _inherited(context: Context, thread: Thread, run: Run) -> list[Message]:
    """A sub-issue can have had a session before it became a part."""
    is_new_part = any(message.kind == "host" and message.title == "part" for message in run.messages)
    return context.inheritance(thread) if is_new_part else []


def _briefing(context: Context, thread: Thread, settings: Repo, run: Run) -> dict[str, str]:
    """The instruction files that this session has not been given yet."""
    if run.stage in thread.session.briefed:
        return {}
    stages = (run.stage,) if thread.session.briefed else (run.stage, None)
    # Opening the workspace has just read the repo's own list.
    base = "" if run.stage == "work" else context.base_branch(thread.key.repo, settings)
    return context.host.ask(api.ReadInstructions(context.scope(thread, settings), thread.work.project, stages, base))


def _seed(context: Context, scope: api.Scope, thread: Thread, run: Run, reading: Reading) -> Seed:
    history, left_out = context.transcript(thread, run.messages)
    background = context.host.ask(api.ReadBackground(scope, thread.pull or thread.pulls.subject, reading.commit))
    return Seed(scope.full_name, history, left_out, background.commits, background.diff)

"""Goes on with a comment once the command that it waited for is done."""

from order_taker.config import Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.fold import after
from order_taker.core.intake.orders import carry_out, must_wait, refuse
from order_taker.core.outlook import Outlook
from order_taker.core.thread import Thread
from order_taker.core.values import Orders
from order_taker.core.wording import changes


def next_in_commands(thread: Thread, settings: Repo, outlook: Outlook) -> list[a.Action]:
    if asked := thread.choices.base_asked:
        return [a.FindBase(asked.branch)]
    if (held := thread.commands.held) and not (thread.undoing or must_wait(thread, held)):
        return [a.RecordAnyTime(_resume(thread, settings, held, outlook))]
    # A reply is signed by the agent that wrote it.
    if (agent := thread.choices.agent) and not thread.run and (not thread.draft or thread.inbox):
        return [a.RecordAnyTime([e.AgentChosen(agent)])]
    return []


def after_base(thread: Thread, settings: Repo, checked: e.BaseChecked, outlook: Outlook) -> list[e.Event]:
    asked = thread.choices.base_asked
    if not asked or asked.branch != checked.branch:
        return []
    held = thread.commands.held or Orders("", asked.place)
    if not checked.exists:
        return [
            e.OrdersResumed(),
            *refuse(thread, "base", changes.no_base(checked, settings.name), held, asked.answers),
        ]
    chosen, answers = e.BaseChosen(checked.branch), (*asked.answers, changes.base_chosen(checked.branch))
    return [chosen, *_resume(after(thread, chosen), settings, held, outlook, *answers)]


def after_undo_failed(thread: Thread, failed: e.UndoFailed) -> list[e.Event]:
    held = thread.commands.held or Orders("", thread.place)
    return [e.OrdersResumed(), *refuse(thread, "undo", changes.not_undone(failed), held)]


def _resume(thread: Thread, settings: Repo, held: Orders, outlook: Outlook, *answers: str) -> list[e.Event]:
    resumed = e.OrdersResumed()
    return [resumed, *carry_out(after(thread, resumed), settings, held, outlook.machines, answers)]

"""Lets a person play the phone, with a suggested move at every turn."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from order_taker.config import Agent
from order_taker.demo import story
from order_taker.demo.auto import play_alone
from order_taker.demo.phone import Phone
from order_taker.demo.screen import Screen
from order_taker.demo.world import open_world

SETTING = (
    f"You are away from your desk, with a phone. At home the daemon watches {story.REPO}, a small program that splits "
    "a bill. The daemon and git are real. GitHub is a local stand-in, and it all lives in a temporary directory."
)
SCRIPTED = "The agent is scripted: no model is called. To use your own, add --agent claude or --agent codex."
REAL = (
    "The agent is your real {agent}, on your own login and usage. After the go word it runs commands without asking, "
    "and it keeps its transcript where it always does."
)
HELP = """Press Enter for the suggested move, or type a comment of your own. Also:
  diff          see the pull request's changes
  review TEXT   comment on its first new line
  merge         merge it
  log           see the thread's events
  quit          leave"""
FAREWELL = (
    "That was a thread's whole life, in one agent session. At your desk, you could have opened that same session in "
    "your terminal with `order_taker resume tab#1`.\n\n"
    "To use it on a repo of your own, run `order_taker init` in its clone."
)


class Move(NamedTuple):
    hint: str
    make: Callable[[], None]


def play(agent: Agent | None, auto: bool) -> None:
    screen = Screen()
    with open_world(agent) as world:
        screen.tell("order_taker demo\n", "bold")
        screen.tell(f"{SETTING}\n")
        screen.tell(f"{REAL.format(agent=agent) if agent else SCRIPTED}", "yellow")
        phone = Phone(world, screen)
        if auto:
            play_alone(phone)
        else:
            _take_turns(phone, screen)
        finished = phone.thread.phase == "archived"
    screen.tell(f"\n{FAREWELL}" if finished else "\nThe demo has ended, and its directory is gone.")


def _take_turns(phone: Phone, screen: Screen) -> None:
    screen.tell(f"\n{HELP}")
    with suppress(EOFError):
        while phone.thread.phase != "archived":
            move = _suggest(phone)
            screen.tell(f"\nEnter: {move.hint}", "bold")
            said = screen.ask()
            if said.lower() in ("quit", "exit", "q"):
                return
            if said:
                _obey(phone, screen, said)
            else:
                move.make()


def _suggest(phone: Phone) -> Move:
    issue, pull = phone.issue, phone.pull
    if not issue:
        return Move(f'file the issue "{story.TITLE}"', lambda: phone.file(story.TITLE, story.BODY))
    if not pull:
        if all(comment.via_api for comment in issue.comments) and phone.thread.phase == "planning":
            return Move(f'answer "{story.ANSWER}"', lambda: phone.comment(story.ANSWER))
        return Move(f'say the go word, which here is "{story.GO_WORD}"', lambda: phone.comment(story.GO))
    if phone.seen_head != pull.head_sha:
        return Move("see the new diff" if phone.seen_head else "see the diff", lambda: phone.diff(pull))
    if not pull.inline:
        return Move(f'review "{story.REVIEW}"', lambda: phone.review(pull, story.REVIEW))
    return Move("merge it", lambda: phone.merge(pull))


def _obey(phone: Phone, screen: Screen, said: str) -> None:
    word, _, rest = said.partition(" ")
    pull = phone.pull
    match word.lower(), rest.strip():
        case "help" | "?", "":
            screen.tell(HELP)
        case "log", "":
            phone.log()
        case ("diff" | "merge" | "review", "") if not pull:
            screen.tell(f'There is no pull request yet. The go word, "{story.GO_WORD}", starts the work.')
        case "diff", "" if pull:
            phone.diff(pull)
        case "merge", "" if pull:
            phone.merge(pull)
        case "review", text if pull:
            phone.review(pull, text or story.REVIEW)
        case _ if phone.issue:
            phone.comment(said)
        case _:
            phone.file(said)

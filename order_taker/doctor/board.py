"""Checks of the board. All of them only read."""

from order_taker.doctor.exam import Exam, Results, need
from order_taker.errors import Problem
from order_taker.forge.boards import Project, explain, title
from order_taker.forge.errors import Refused

# The built-in workflows that do something other than write Status begin so.
HARMLESS = ("auto-add", "auto-archive", "auto-close")


def subjects(exam: Exam) -> list[str]:
    return [title(exam.loaded.file.board)] if exam.loaded and exam.loaded.file.board else []


def access(exam: Exam, _: str) -> Results:
    board = need(exam.config.file.board, "a board")
    exam.checkup.require_boards()
    try:
        project = exam.forge.project(board)
        count = len(project.items(project.layout()))
        may_write = project.standing()[0]
    except Refused as refusal:
        raise Problem(explain(board, refusal)) from None
    if not may_write:
        raise Problem(f"{exam.login} may read it but not move its cards. Give it write access in the board's settings.")
    yield "ok", f"{exam.login} has write access. It holds {count} item{'s' * (count != 1)}."


def columns(exam: Exam, subject: str) -> Results:
    layout = _project(exam, subject).layout()
    if layout.fault:
        raise Problem(f"It {layout.fault}")
    yield "ok", f"It has the columns {', '.join(dict.fromkeys(layout.names.values()))}."


def workflows(exam: Exam, subject: str) -> Results:
    enabled = _project(exam, subject).standing()[1]
    if writers := [name for name in enabled if not name.casefold().startswith(HARMLESS)]:
        cause = f"These workflows write Status: {', '.join(writers)}. Their moves start nothing, and may be undone."
        yield "warning", f"{cause} Turn them off under Workflows in the board's menu."
    if any(name.casefold().startswith("auto-close") for name in enabled):
        cause = "Auto-close issue may close an issue that reaches Done, which ends its thread before the merge."
        yield "warning", f"{cause} Turn it off under Workflows in the board's menu."


def _project(exam: Exam, subject: str) -> Project:
    need(("board", subject) in exam.passed, "access to the board")
    return exam.forge.project(need(exam.config.file.board, "a board"))

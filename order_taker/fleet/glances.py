"""Asks a worker in the background, for a loop or a screen that must not wait for it."""

import threading
import time
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any

from order_taker.host import api
from order_taker.system.threads import in_background

# An answer is asked for again after the first, and no longer given after the second.
REFRESH_SECONDS, KEPT_SECONDS = 1, 10


@dataclass
class _Question:
    is_open: Future[Any] | None = None
    answer: Future[Any] | None = None
    answered_at: float = 0


class Glances:
    def __init__(self, name: str, host: api.Host, patience: float) -> None:
        self._name, self._host, self._patience = name, host, patience
        self._questions: dict[object, _Question] = {}
        self._lock = threading.Lock()

    def ask(self, request: api.Request[api.Reply]) -> api.Reply:
        """The latest answer to the same request, which may be some seconds old. With none, it raises `Pending`."""
        with self._lock:
            now = time.monotonic()
            self._questions = {
                asked: one
                for asked, one in self._questions.items()
                if one.is_open or now < one.answered_at + KEPT_SECONDS
            }
            question = self._questions.setdefault(request, _Question())
            if not (question.is_open or (question.answer and now < question.answered_at + REFRESH_SECONDS)):
                coming = Future[Any]()
                in_background(lambda: self._fetch(request, question, coming))
                question.is_open = coming
            answer = question.answer or question.is_open
        assert answer
        if not wait([answer], self._patience).done:
            raise api.Pending(f"Waiting for {self._name} to answer.")
        reply: api.Reply = answer.result()
        return reply

    def _fetch(self, request: api.Request[Any], question: _Question, coming: Future[Any]) -> None:
        try:
            coming.set_result(self._host.ask(request))
        except Exception as error:
            coming.set_exception(error)
        with self._lock:
            question.is_open, question.answer, question.answered_at = None, coming, time.monotonic()

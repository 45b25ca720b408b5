"""The console's pages and actions. A page reads projections, and an action appends events and redirects."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, time, timedelta
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlencode

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from order_taker.console.access import Access, local
from order_taker.console.chart import charts
from order_taker.console.guard import Guard
from order_taker.console.pages import Notice, Pages
from order_taker.core.values import Candidate
from order_taker.errors import Problem
from order_taker.host import api
from order_taker.store import StoreError, Turn
from order_taker.views import orders, receipt, run_tail
from order_taker.views.backend import Backend
from order_taker.views.diff import Diff, read_diff
from order_taker.views.overview import Listed
from order_taker.views.story import story
from order_taker.views.timeline import facet_of
from order_taker.views.usage import usage

THREAD = "/threads/{owner}/{repo}/{number}"
FRONT_PAGE: dict[Turn, int] = {"yours": 30, "running": 30, "queued": 10, "archived": 5}
PAGE = 50
SPANS = (7, 30, 90)
MAX_TAKES = 20
FAILURES = (Problem, StoreError, OSError)
UNEXPECTED = "Something went wrong in the console. Its own output has the cause."
PLAINLY = {"Not Found": "There is no such page.", "Method Not Allowed": "That address cannot be used in this way."}


def application(backend: Backend, access: Access) -> ASGIApp:
    pages = Pages(backend, access)
    site = Site(backend, pages)
    read = {
        "/": site.threads,
        "/state": site.state,
        "/usage": site.usage,
        "/take": site.takes,
        THREAD: site.thread,
        f"{THREAD}/publish": site.confirm_publish,
        f"{THREAD}/cleanup": site.confirm_cleanup,
    }
    act = {
        "/pause": site.pause,
        "/unpause": site.unpause,
        "/take": site.take,
        f"{THREAD}/say": site.say,
        f"{THREAD}/stop": site.stop,
        f"{THREAD}/cleanup": site.cleanup,
        f"{THREAD}/publish": site.publish,
    }
    routes = [
        *(Route(path, site.fresh(page)) for path, page in read.items()),
        *(Route(path, site.fresh(action), methods=["POST"]) for path, action in act.items()),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]
    app = Starlette(
        routes=routes, exception_handlers=dict.fromkeys((HTTPException, *FAILURES, Exception), site.problem)
    )
    # It would name the host that a proxy asked for, which is not the one that the browser did.
    app.router.redirect_slashes = False
    return Guard(app, access, pages, backend.store.clock)


class Site:
    def __init__(self, backend: Backend, pages: Pages) -> None:
        self._backend, self._pages = backend, pages
        self._read_diff = lru_cache(4)(lambda repo, candidate: read_diff(backend.host, repo, candidate, pages.scrub))

    def fresh(self, endpoint: Callable[[Request], Response]) -> Callable[[Request], Response]:
        def refreshed(request: Request) -> Response:
            self._backend.refresh()
            return endpoint(request)

        return refreshed

    # Pages.

    def _page(self, request: Request, name: str, **values: object) -> Response:
        notice = self._pages.take(request.query_params.get("notice", ""))
        return self._pages.render(name, notice=notice, here=request.scope["path"], **values)

    def problem(self, request: Request, error: Exception) -> Response:
        status, text = 500, str(error) if isinstance(error, FAILURES) else UNEXPECTED
        if isinstance(error, HTTPException):
            status, text = error.status_code, PLAINLY.get(error.detail, error.detail)
        # Anyone may ask for a static file. And the header may fail as the page did.
        if not request.scope["path"].startswith("/static/"):
            with suppress(Exception):
                return self._pages.render("problem", status, text=text)
        return self._pages.refusal(text, status)

    def state(self, _: Request) -> Response:
        """What every page has, for one with nothing else that is live."""
        return self._pages.render("page")

    def threads(self, request: Request) -> Response:
        query = request.query_params
        only = {turn: PAGE for turn in FRONT_PAGE if turn == query.get("turn")}
        search, skip = query.get("q", "").strip(), _number(request, "skip") if only else 0
        groups = self._pages.overview.groups(only or FRONT_PAGE, skip, search)

        def after(turn: Turn, shown: int) -> str:
            return "/?" + urlencode({"turn": turn, "skip": skip + shown} | ({"q": search} if search else {}))

        return self._page(request, "threads", groups=groups, search=search, skip=skip, after=after)

    def thread(self, request: Request) -> Response:
        listed = self._find(request)
        thread, told, skip = listed.thread, story(self._backend, listed), _number(request, "skip")
        runs, asked = self._backend.host.ask(api.ListRuns(thread.key)), request.query_params.get("run")
        run = asked if asked and asked in runs else thread.runs[0].id if thread.runs else "".join(runs[-1:])
        stamp = f"{told.receipt.base}-{told.receipt.head}" if told.receipt else "none"
        # The diff is the bulk of the page, so one that follows it live says which it already has.
        has_diff = request.headers.get("x-has-diff") == stamp
        return self._page(
            request,
            "thread",
            listed=listed,
            story=told,
            moments=told.moments[skip : skip + PAGE],
            skip=skip,
            runs=runs,
            run=run,
            facet=facet_of(thread, run),
            tail=run_tail.read_tail(self._backend.host, thread.key, run, self._pages.scrub),
            stamp=stamp,
            has_diff=has_diff,
            diff=None if has_diff else self._diff(listed, told.candidate),
            receipt=receipt.rows(told.receipt) if told.receipt else [],
        )

    def confirm_publish(self, request: Request) -> Response:
        listed = self._find(request)
        try:
            orders.check_publish(self._backend, listed.thread, request.query_params.get("head", listed.held))
        except Problem as problem:
            return self._back(_address(listed), Notice(str(problem), is_problem=True))
        return self._page(request, "publish", listed=listed, story=story(self._backend, listed))

    def confirm_cleanup(self, request: Request) -> Response:
        return self._page(request, "cleanup", listed=self._find(request))

    def usage(self, request: Request) -> Response:
        span = days if (days := _number(request, "days")) in SPANS else 30
        first = datetime.fromtimestamp(self._backend.store.clock()).date() - timedelta(span - 1)
        report = usage(self._backend, datetime.combine(first, time()).timestamp())
        spend, runs = charts(report.days, first, span)
        return self._page(request, "usage", report=report, spend=spend, runs=runs, span=span, spans=SPANS)

    def takes(self, request: Request) -> Response:
        takes = list(reversed(self._backend.store.machine().takes.values()))[:MAX_TAKES]
        return self._page(request, "take", takes=takes, example=next(iter(self._backend.repos()), "repo"))

    def _find(self, request: Request) -> Listed:
        ref = "{owner}/{repo}#{number}".format_map(request.path_params)
        try:
            return Listed(self._backend.parse(ref)[0], self._backend.find(ref))
        except Problem as problem:
            raise HTTPException(404, str(problem)) from None

    def _diff(self, listed: Listed, candidate: Candidate | None) -> Diff | str:
        """Or else why there is none."""
        if not candidate:
            return "Nothing has been committed yet."
        try:
            return self._read_diff(self._backend.settings(listed.thread.key).name, candidate)
        except FAILURES as problem:
            return str(problem)

    # Actions.

    def _back(self, address: str, notice: Notice) -> Response:
        return RedirectResponse(f"{address}?notice={self._pages.keep(notice)}", 303)

    def _do(self, request: Request, address: str, action: Callable[[], str]) -> Response:
        form = request.scope["path"]
        try:
            return self._back(address, Notice(action(), form=form))
        except FAILURES as problem:
            return self._back(address, Notice(str(problem), is_problem=True, form=form, typed=request.state.form))

    def pause(self, request: Request) -> Response:
        return self._do(request, "/", lambda: orders.pause(self._backend))

    def unpause(self, request: Request) -> Response:
        return self._do(request, local(_field(request, "back")), lambda: orders.unpause(self._backend))

    def take(self, request: Request) -> Response:
        ref, publish = _field(request, "ref"), _field(request, "publish") == "yes"
        return self._do(request, "/take", lambda: orders.ask_to_take(self._backend, ref, publish))

    def say(self, request: Request) -> Response:
        listed, text = self._find(request), _field(request, "text").replace("\r\n", "\n")
        thread = listed.thread
        return self._do(
            request, _address(listed), lambda: orders.say(self._backend, thread.key, text, thread.place.number)
        )

    def stop(self, request: Request) -> Response:
        listed = self._find(request)
        return self._do(request, _address(listed), lambda: orders.stop(self._backend, listed.thread.key))

    def cleanup(self, request: Request) -> Response:
        listed = self._find(request)
        return self._do(request, _address(listed), lambda: orders.cleanup(self._backend, listed.thread.key))

    def publish(self, request: Request) -> Response:
        listed, head = self._find(request), _field(request, "head")
        return self._do(request, _address(listed), lambda: orders.publish(self._backend, listed.thread.key, head))


def _address(listed: Listed) -> str:
    return f"/threads/{listed.repo}/{listed.thread.number}"


def _field(request: Request, name: str) -> str:
    return str(request.state.form.get(name, ""))


def _number(request: Request, name: str) -> int:
    given = request.query_params.get(name, "")
    return int(given) if given.isdecimal() and len(given) < 10 else 0

"""The console's pages and actions. A page reads projections, and an action appends events and redirects."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date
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

from order_taker.config import LOCAL
from order_taker.console.access import Access, local
from order_taker.console.chart import charts
from order_taker.console.guard import Guard
from order_taker.console.pages import Notice, Pages
from order_taker.core.events import OrderGiven, OrderKind
from order_taker.core.machine import OrderRecord
from order_taker.core.values import Candidate
from order_taker.errors import Problem
from order_taker.host import api
from order_taker.store import StoreError, Turn
from order_taker.views import orders, receipt, run_tail
from order_taker.views.backend import Backend
from order_taker.views.diff import Diff, read_diff
from order_taker.views.order_list import OrderList
from order_taker.views.overview import Listed
from order_taker.views.story import story
from order_taker.views.timeline import facet_of
from order_taker.views.usage import usage

THREAD = "/threads/{owner}/{repo}/{number}"
FRONT_PAGE: dict[Turn, int] = {"yours": 30, "running": 30, "queued": 10, "archived": 5}
# How long a page waits for a worker. What comes later is there at the page's next refresh.
PATIENCE = 1
PAGE = 50
SPANS = (7, 30, 90)
MAX_ORDERS, THREADS_ORDERS = 30, 3
# How long a form waits for the daemon's answer, so that a refusal finds what was typed still there.
PATIENCE = 5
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
        "/take": site.take_form,
        "/new": site.new_form,
        THREAD: site.thread,
        f"{THREAD}/publish": site.confirm_publish,
        f"{THREAD}/cleanup": site.confirm_cleanup,
    }
    act = {
        "/pause": site.pause,
        "/unpause": site.unpause,
        "/take": site.take,
        "/new": site.new,
        "/withdraw": site.withdraw,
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
        self._orders = OrderList(backend)
        self._read_diff = lru_cache(4)(
            lambda key, repo, candidate: read_diff(backend.host_of(key, PATIENCE), repo, candidate, pages.scrub)
        )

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
        host, asked = self._backend.host_of(thread.key, PATIENCE), request.query_params.get("run")
        runs, run, tail, unread = list[str](), "", None, ""
        try:
            runs = host.ask(api.ListRuns(thread.key))
            run = asked if asked and asked in runs else thread.runs[0].id if thread.runs else "".join(runs[-1:])
            tail = run_tail.read_tail(host, thread.key, run, self._pages.scrub)
        except api.Failed as failure:
            unread = str(failure)
        stamp = f"{told.receipt.base}-{told.receipt.head}" if told.receipt else "none"
        # The diff is the bulk of the page, so one that follows it live says which it already has.
        has_diff = request.headers.get("x-has-diff") == stamp
        diff = None if has_diff else unread if unread and told.candidate else self._diff(listed, told.candidate)
        if told.candidate and isinstance(diff, str) and thread.machine != LOCAL:
            # So that the page asks for it again.
            stamp = "unread"
        return self._page(
            request,
            "thread",
            listed=listed,
            story=told,
            orders=self._orders.rows(THREADS_ORDERS, thread.key),
            moments=told.moments[skip : skip + PAGE],
            skip=skip,
            runs=runs,
            run=run,
            facet=facet_of(thread, run),
            tail=tail,
            unread=unread,
            stamp=stamp,
            has_diff=has_diff,
            diff=diff,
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
        report = usage(self._backend, since := self._backend.store.clock() - span * 86_400)
        spend, runs = charts(report.days, date.fromtimestamp(since), date.fromtimestamp(since + span * 86_400))
        return self._page(request, "usage", report=report, spend=spend, runs=runs, span=span, spans=SPANS)

    def take_form(self, request: Request) -> Response:
        return self._form(request, "take")

    def new_form(self, request: Request) -> Response:
        return self._form(request, "new")

    def _form(self, request: Request, name: str) -> Response:
        """With `again`, it holds what was typed for that order."""
        again = self._backend.store.machine().orders.get(_number(request, "again"))
        typed = {"typed": _typed_for(again.given)} if again else {}
        repos = list(self._backend.config.repos)
        return self._page(request, name, orders=self._orders.rows(MAX_ORDERS), repos=repos, **typed)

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
            return self._read_diff(listed.thread.key, self._backend.settings(listed.thread.key).name, candidate)
        except FAILURES as problem:
            return str(problem)

    # Actions.

    def _back(self, address: str, notice: Notice) -> Response:
        return RedirectResponse(f"{address}?notice={self._pages.keep(notice)}{'' if notice.text else '#orders'}", 303)

    def _do(self, request: Request, address: str, action: Callable[[], str]) -> Response:
        form = request.scope["path"]
        try:
            return self._back(address, Notice(action(), form=form))
        except FAILURES as problem:
            return self._back(address, Notice(str(problem), is_problem=True, form=form, typed=request.state.form))

    def _order(self, request: Request, address: str, give: Callable[[], OrderRecord]) -> Response:
        """It claims nothing. The order's own row says what becomes of it."""

        def act() -> str:
            orders.answered(self._backend, give(), PATIENCE)
            return ""

        return self._do(request, address, act)

    def withdraw(self, request: Request) -> Response:
        back, order = local(_field(request, "back")), _whole_number(_field(request, "order"))
        return self._do(request, back, lambda: orders.withdraw(self._backend, order))

    def pause(self, request: Request) -> Response:
        return self._do(request, "/", lambda: orders.pause(self._backend))

    def unpause(self, request: Request) -> Response:
        return self._do(request, local(_field(request, "back")), lambda: orders.unpause(self._backend))

    def take(self, request: Request) -> Response:
        ref, publish = _field(request, "ref"), _field(request, "publish") == "yes"
        return self._order(request, "/take", lambda: orders.take(self._backend, ref, publish))

    def new(self, request: Request) -> Response:
        repo, title, body, go = (_field(request, name) for name in ("repo", "title", "body", "go"))
        return self._order(request, "/new", lambda: orders.new(self._backend, repo, title, body, go == "yes"))

    def say(self, request: Request) -> Response:
        return self._on_thread(request, "say", _field(request, "text").replace("\r\n", "\n"))

    def stop(self, request: Request) -> Response:
        return self._on_thread(request, "stop")

    def cleanup(self, request: Request) -> Response:
        return self._on_thread(request, "cleanup")

    def publish(self, request: Request) -> Response:
        listed, head = self._find(request), _field(request, "head")
        return self._order(request, _address(listed), lambda: orders.publish(self._backend, listed.thread.key, head))

    def _on_thread(self, request: Request, kind: OrderKind, text: str = "") -> Response:
        backend, thread = self._backend, (listed := self._find(request)).thread
        number = thread.place.number if kind == "say" else 0
        return self._order(
            request,
            _address(listed),
            lambda: orders.give(backend, orders.on_thread(backend, kind, thread.key, text, number)),
        )


def _typed_for(given: OrderGiven) -> dict[str, str]:
    ticked = "yes" * given.go
    take = {"ref": f"{given.repo}#{given.number}", "publish": ticked}
    return take | {"repo": given.repo, "title": given.title, "body": given.text, "go": ticked}


def _address(listed: Listed) -> str:
    return f"/threads/{listed.repo}/{listed.thread.number}"


def _field(request: Request, name: str) -> str:
    return str(request.state.form.get(name, ""))


def _number(request: Request, name: str) -> int:
    return _whole_number(request.query_params.get(name, ""))


def _whole_number(given: str) -> int:
    return int(given) if given.isdecimal() and len(given) < 10 else 0

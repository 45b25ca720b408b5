"""The console over HTTP: who is let in, and what each page and action does."""

import json
import re
import signal
import socket
import stat
import subprocess
import sys
from contextlib import contextmanager
from html import unescape
from types import SimpleNamespace

import pytest
import requests

from order_taker.console.access import SESSION_SECONDS, Access
from order_taker.console.server import Console
from order_taker.core import events as e
from order_taker.core.values import Key
from order_taker.errors import Problem
from order_taker.views.backend import Backend
from tests.support.browser import serving
from tests.support.faces import backend_with, titled
from tests.support.gates import nothing_published, secret, work, writes
from tests.support.once import played_once
from tests.support.story import gated, sha
from tests.support.world import GO, commit, wait_for

THREAD = "/threads/acme/widgets/1"


class Visitor(requests.Session):
    def __init__(self, link):
        super().__init__()
        self.trust_env, self.link, self.origin = False, link, link.partition("/?")[0]

    def sign_in(self):
        self.key = re.search(r'name="key" value="(\w+)"', self.get(self.link).text)[1]
        return self

    def page(self, path, **options):
        return self.get(self.origin + path, **options)

    def act(self, path, headers=None, **form):
        return self.post(
            self.origin + path, {"key": self.key} | form, headers={"Origin": self.origin} | (headers or {})
        )


@contextmanager
def visiting(backend):
    with serving(backend) as console, Visitor(console.links[0]) as made:
        made.backend, made.token = backend, console.access.token
        yield made.sign_in()
    backend.store.close()


@pytest.fixture
def visitor(w):
    with visiting(Backend(w.paths, w.env)) as made:
        yield made


@pytest.fixture
def owner(tmp_path):
    """Signed in to a console that has one thread, and no world behind it."""
    backend = backend_with(tmp_path, titled("A private title").plan(), console={"public_host": "desk.example.test"})
    with visiting(backend) as made:
        yield made


def paused(owner):
    return owner.backend.store.machine().paused


def signed_in(owner):
    """`requests` keeps its cookies back from a Host header that it does not know."""
    [(name, value)] = owner.cookies.items()
    return {"Cookie": f"{name}={value}"}


def test_the_console_needs_its_token(owner):
    stranger = Visitor(owner.link)
    stranger.key = owner.key

    assert "private" in owner.page(THREAD).text
    for path in ("/", "/usage", "/take", THREAD, f"{THREAD}/publish", "/nowhere", "/?token=", "/?token=é"):
        refused = stranger.page(path)
        assert (refused.status_code, "private" in refused.text, owner.key in refused.text) == (401, False, False)
    assert stranger.act("/pause").status_code == stranger.act(f"/pause?token={owner.token}").status_code == 401
    assert not paused(owner)


def test_the_token_is_in_a_private_file_and_in_the_link(owner):
    file = owner.backend.paths.console_token

    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert owner.link.startswith("http://127.0.0.1:") and owner.link.endswith(f"/?token={file.read_text().strip()}")


def test_signing_in_trades_the_token_for_a_guarded_cookie_and_stays_on_the_console(owner):
    def sign_in(path, **headers):
        return Visitor(owner.link).page(f"{path}?token={owner.token}", headers=headers, allow_redirects=False).headers

    welcome = sign_in(THREAD)
    cookie = welcome["Set-Cookie"]
    assert welcome["Location"] == THREAD
    assert "HttpOnly" in cookie and "SameSite" in cookie and owner.token not in cookie
    assert sign_in("//other.test/")["Location"] == "/other.test/"
    assert "Secure" in sign_in("/", **{"X-Forwarded-Proto": "https"})["Set-Cookie"]


def test_the_console_answers_only_to_its_own_host_names(owner):
    # A Host header is only a word: each of these requests goes to the console.
    for host, status in {"other.test": 400, "127.0.0.1.other.test": 400, "": 400, "localhost:9": 200}.items():
        assert owner.page("/", headers=signed_in(owner) | {"Host": host}).status_code == status


def test_the_console_refuses_actions_from_other_sites(owner):
    for origin in ("http://other.test", "null", "http://127.0.0.1:9", None):
        assert owner.act("/pause", {"Origin": origin}).status_code == 403
    assert owner.page("/", headers={"Origin": "http://other.test"}).status_code == 403
    assert owner.act("/pause", key="").status_code == owner.act("/pause", key="é").status_code == 403
    assert owner.page("/pause").status_code == 405
    assert not paused(owner)


def test_a_huge_form_is_refused(owner):
    assert owner.act(f"{THREAD}/say", text="x" * 1_000_000).status_code == 413


def test_a_proxy_may_or_may_not_pass_the_public_name_on(owner):
    public = signed_in(owner) | {"Origin": "https://desk.example.test"}

    assert owner.act("/pause", public).ok and paused(owner)
    assert owner.act("/unpause", public | {"Host": "desk.example.test"}).history and not paused(owner)


def test_every_response_has_a_strict_content_security_policy(owner):
    refused = Visitor(owner.link).page("/?token=é")
    for response in (refused, owner.page("/"), owner.page("/nowhere"), owner.page("/static/console.js")):
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_the_console_shows_html_as_text(tmp_path):
    html = "<b id=bold>{}</b>".format
    story = titled(html("title"), f"```\n{html('body')}\n```").plan(f"**Sure.** {html('reply')}")

    with visiting(backend_with(tmp_path, story)) as owner:
        listing, page = owner.page("/").text, owner.page(THREAD).text

    assert "<b id=bold>" not in listing + page
    assert html("title") in unescape(listing)
    assert all(html(where) in unescape(page) for where in ("title", "body", "reply"))


def test_the_console_publishes_only_the_commit_that_was_confirmed(tmp_path):
    story = gated(publish="manual")
    story.say("Add another.").turn(head=sha(2))

    with visiting(backend_with(tmp_path, story.gate(sha(2)), publish="manual")) as owner:
        stale = owner.act(f"{THREAD}/publish", head=sha(1)).text
        owner.act(f"{THREAD}/publish", head=sha(2))
        waiting = owner.backend.store.machine().waiting

    assert "Nothing was published" in stale
    assert [(order.given.kind, order.given.text) for order in waiting] == [("publish", sha(2))]


@played_once
def browsed(w, visitor):
    (w.clone / ".env").write_text("PASSWORD=correct-horse-battery\n")
    w.configure(copy_files=[".env"], publish="manual")
    secrets = [w.github.token, secret(), "correct-horse-battery", w.paths.console_token.read_text().strip()]
    told = " ".join(secrets)
    w.agent.on(stage="writing", shell=f"echo {told} && {commit(text=told)}", reply=f"I found {told}")
    w.open(f"{GO} with {told}", title=f"About {told}")
    w.github.requests.clear()

    pages = [visitor.page(path).text for path in ("/", THREAD, f"{THREAD}/cleanup", "/usage", "/take")]
    visitor.act("/take", ref="widgets#7")
    visitor.act(f"{THREAD}/say", text="Carry on.")
    return SimpleNamespace(secrets=secrets, pages=pages, asked=[request.path for request in w.github.requests])


def test_no_credential_reaches_the_browser(browsed):
    assert all(text in browsed.pages[1] for text in ("greeting.txt", "blocked", "I found [redacted]"))
    assert not [one for one in browsed.secrets for page in browsed.pages if one in page]


def test_the_console_asks_github_nothing(browsed):
    assert not browsed.asked


def test_an_issue_is_taken_as_a_dry_run_then_stopped_and_cleaned_up(w, visitor):
    issue = w.github.open_issue(w.repo, "From long ago", "Please add a greeting.", by="alice")
    w.skip(60)
    page = visitor.act("/take", ref="gadgets#1").text
    assert "is not a watched repo" in page and "gadgets#1" in page
    assert "No daemon is running." in visitor.act("/take", ref="widgets#1").text
    visitor.act("/take", ref="widgets#99", publish="yes")
    assert [order.given.go for order in w.store.machine().waiting] == [False, True]

    w.agent.on(stage="writing", shell=commit(), times=1)
    w.work()
    page = visitor.page("/take").text
    assert f'href="{THREAD}"' in page and "has no issue or pull request #99" in page
    page = visitor.page(THREAD).text
    assert "dry run" in page and "Publish…" in page
    assert nothing_published(w) and not writes(w)

    # What was typed comes back with its refusal.
    page = visitor.act(f"{THREAD}/say", text="/review <b>").text
    assert "no pull request here" in page and "/review &lt;b&gt;</textarea>" in page

    w.agent.on(hold="tool")
    visitor.act(f"{THREAD}/say", text="One\r\nmore thing")
    w.work()
    assert "One\nmore thing" in w.held()[0].prompt and "make test" in visitor.page(THREAD).text
    assert "<b>Stop</b>" in visitor.act(f"{THREAD}/stop").text
    w.until(lambda: not w.thread(issue).runs)
    assert w.events(issue, e.RunEnded)[-1].status == "stopped"

    assert "rescue ref" in visitor.page(f"{THREAD}/cleanup").text and w.thread(issue).live
    visitor.act(f"{THREAD}/cleanup")
    w.work()
    assert w.thread(issue).phase == "archived"
    assert "already archived" in visitor.act(f"{THREAD}/cleanup").text


def test_the_list_puts_your_turn_first_and_pages_and_usage_is_charted(w, visitor):
    assert "No threads yet" in visitor.page("/").text and "No agent has run" in visitor.page("/usage").text
    issue = w.open(title="Needle")
    history = w.events(issue)
    with w.store.transaction():
        for number in range(100, 160):
            w.store.append(Key(w.repo.id, number), history)
        w.store.append(Key(w.repo.id, 159), [e.RunStarted("later", "plan", "claude")])

    def listed(path):
        return list(map(int, re.findall(r'href="/threads/acme/widgets/(\d+)"', visitor.page(path).text)))

    assert listed("/") == [*range(158, 128, -1), 159]
    assert listed("/?turn=yours&skip=30") == [*range(128, 99, -1), 1]
    assert (listed("/?q=%23105"), len(listed("/?q=nEEd")), listed("/?q=%25")) == ([105], 31, [])
    assert listed(f"/?turn=yours&skip={'9' * 30}")[0] == 158

    page = visitor.page("/usage?days=7").text
    assert re.findall(r"<title>[\d-]+: (.*?)</title>", page) == ["$0.37", "61"]
    for path in ("/threads/acme/widgets/2", "/threads/acme/other/1", "/threads/acme/widgets/x"):
        assert visitor.page(path).status_code == 404
    assert "scripted answer" in visitor.page(f"{THREAD}?run=../..").text


def test_a_thread_shows_its_review_and_the_start_of_a_huge_diff(w, visitor):
    w.configure(publish="manual", review="single")
    objection = {"severity": "low", "reason": "Too many.", "file": "numbers", "line": 7}
    w.agent.on(stage="read-only", verdict={"objections": [objection]})
    work(w, "seq 100000 > numbers && git add -A && git commit -qm Count")

    page = visitor.page(THREAD).text

    assert "<pre>low numbers:7: Too many.</pre>" in page
    assert "only the start of the diff" in page and "<span>3000</span>" in page and "<span>9000</span>" not in page


def test_the_command_prints_a_link_keeps_its_token_and_names_what_is_wrong(w):
    process = w.spawn("console", "--port", "0")
    link = wait_for(lambda: re.search(r"http://\S+(?=\n)", process.log.read_text()))[0]
    with Visitor(link) as visitor:
        assert "No daemon" in visitor.sign_in().page("/").text
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0 and process.log.read_text().count("token=") == 1

    backend = Backend(w.paths, w.env)
    w.paths.console_token.chmod(0o644)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(Problem, match="--port"):
        Console(backend, taken.getsockname()[1])
    assert link.endswith(w.paths.console_token.read_text().strip())
    assert stat.S_IMODE(w.paths.console_token.stat().st_mode) == 0o600
    w.paths.console_token.write_text("\n")
    with pytest.raises(Problem, match="Delete it"):
        Console(backend, 0)
    backend.store.close()


def test_the_links_name_each_way_in():
    def links(host, public):
        return [link.removesuffix("/?token=t") for link in Access("t", host, public).links(host, 8788)]

    assert links("::1", "") == ["http://[::1]:8788"]
    assert links("127.0.0.1", "Desk.test") == ["http://127.0.0.1:8788", "https://desk.test"]
    assert links("0.0.0.0", "desk.test") == ["http://127.0.0.1:8788", "http://desk.test:8788"]
    with pytest.raises(Problem, match="no https://"):
        links("127.0.0.1", "https://desk.test")


def test_other_commands_import_neither_face():
    code = "import sys, order_taker.cli as c; c.order_taker(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()

    assert "order_taker.cli.commands.console" in loaded
    assert not {"textual", "starlette", "uvicorn", "jinja2", "markdown_it"} & set(loaded)


def test_an_epic_lists_its_parts_and_a_review_is_a_gate_while_it_runs(w, visitor):
    w.configure(review="single")
    w.agent.on(stage="writing", verdict={"parts": [{"title": name, "body": f"Do {name}."} for name in ("A", "B")]})
    w.agent.on("Do A.", stage="writing", shell=commit())
    nit = {"severity": "low", "reason": "A <nit>.", "file": None, "line": None}
    w.agent.on("You are reviewing", hold="tool", verdict={"objections": [nit]})
    first, second = w.open(GO).sub_issues

    def words(number, part):
        page = visitor.page(f"/threads/acme/widgets/{number}").text
        section = page.partition(f'id="{part}"')[2].partition("</section>")[0]
        return " ".join(re.sub(r"<[^>]*>", " ", section).split())

    assert re.search(f"A review widgets#{first.number} .* B not started widgets#{second.number}", words(1, "parts"))
    assert "Review under way" in words(first.number, "gates")
    w.release()
    assert "Review 1 objection low: A &lt;nit&gt;." in words(first.number, "gates")


def test_the_server_ends_a_sign_in_after_30_days(owner):
    [(name, value)] = owner.cookies.items()
    session, until, signature = value.split(".")

    def status(cookie):
        return Visitor(owner.link).page("/", headers={"Cookie": f"{name}={cookie}"}).status_code

    assert (status(value), status(session), status(f"{session}.{int(until) + 1}.{signature}")) == (200, 401, 401)
    access, now = Access(owner.token, "", ""), owner.backend.store.clock()
    assert [status(access.sign_in(now - SESSION_SECONDS + left)) for left in (600, -1)] == [200, 401]


def test_every_error_is_a_styled_page(owner, monkeypatch):
    stranger = Visitor(owner.link)
    errors = [
        owner.page("/", headers={"Host": "other.test"}),
        owner.act("/pause", key=""),
        owner.page("/nowhere"),
        owner.page("/threads/acme/widgets/9"),
        stranger.page("/static/nothing"),
        owner.page("/pause"),
        owner.act(f"{THREAD}/say", text="x" * 1_000_000),
    ]
    monkeypatch.setattr("order_taker.views.overview.read_health", lambda _: 1 / 0)
    errors.append(owner.page("/"))

    assert [error.status_code for error in errors] == [400, 403, 404, 404, 404, 405, 413, 500]
    assert all("console.css" in error.text and "`" not in error.text for error in errors)
    assert "order_taker status" not in errors[3].text and "No daemon" not in errors[4].text
    assert stranger.page("/static/console.css", headers={"Host": "other.test"}).ok


@pytest.mark.parametrize(
    ("ready", "order"),
    [([], [1, *range(30, 18, -1)]), ([19, 99, 1, 29], [19, 30, 1, *range(28, 19, -1), 29])],
    ids=["by time", "by the board"],
)
def test_the_queue_is_listed_in_its_order_across_pages(tmp_path, ready, order):
    story = titled("Waits")
    backend = backend_with(tmp_path, story)
    backend.paths.health.write_text(json.dumps({"ready": [[story.key.repo, number] for number in ready]}))
    for number in range(30, 18, -1):
        backend.store.append(Key(story.key.repo, number), [entry.event for entry in story.entries])
    # A later event does not send a thread to the back.
    heard = next(entry.event for entry in story.entries if isinstance(entry.event, e.MessageAccepted))
    backend.store.append(story.key, [heard])

    with visiting(backend) as owner:
        pages = owner.page("/").text + owner.page("/?turn=queued&skip=10").text

    assert list(map(int, re.findall(r'href="/threads/acme/widgets/(\d+)"', pages))) == order


def test_the_usage_page_goes_back_whole_days_from_now_and_names_a_repo_that_is_no_longer_watched(w, visitor):
    w.github.merge(w.build()[1])
    w.settle()
    visitor.backend.store.clock = lambda: w.now() + 7 * 86_400 - 600
    other, clone = w.add_repo("acme/gadgets")
    w.configure(repos={other.full_name: {"path": str(clone)}})
    page = visitor.page("/usage?days=7").text
    assert "<dt>Runs</dt><dd>1</dd>" in page
    assert (page.count("1 opened, 1 merged, 0 closed unmerged"), "<b>acme/widgets</b>" in page) == (2, True)

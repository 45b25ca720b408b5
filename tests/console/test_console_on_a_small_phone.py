"""The console in Chromium at 320 px, with the usual text and with text twice as large."""

import os
import signal
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect

from order_taker.core import events as e
from order_taker.views import orders
from order_taker.views.backend import Backend
from tests.support.browser import PUBLIC_NAME, SMALL_PHONE, chromium, chromium_path, serving
from tests.support.gates import work
from tests.support.model_stub import ModelStub, Shell, Structured
from tests.support.programs import real_programs
from tests.support.proxy import free_port, https_proxy
from tests.support.world import GO, commit, wait_for

pytestmark = pytest.mark.programs
expect.set_options(timeout=30_000)

THREAD = "/threads/acme/widgets/1"
ANSWER = """Use `greet()`:

| Option | What it costs in the long run | Lines |
|---|:-:|--:|
| `inline` | Nothing <b>at all</b> | 12 |

> A quoted thought.

    indented(code)
"""
# What reaches past the screen's edge, other than inside a box that scrolls sideways.
STICKING_OUT = """() => [...document.querySelectorAll("body *")].filter((one) => {
  for (let up = one.parentElement; up; up = up.parentElement) {
    if (getComputedStyle(up).overflowX === "auto") return false;
  }
  return one.getBoundingClientRect().right > 320.5;
}).map((one) => one.outerHTML.slice(0, 80))"""
either_size = pytest.mark.parametrize("text_size", [16, 32])


@pytest.fixture(scope="module")
def browser():
    if not chromium_path():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    with chromium() as made:
        yield made


@contextmanager
def phone_on(w, browser, text_size=16, sign_in=True):
    backend, complaints = Backend(w.paths, w.env), []
    with (
        closing(backend.store),
        serving(backend) as console,
        browser.new_context(**SMALL_PHONE, base_url=console.origin, ignore_https_errors=True) as context,
    ):
        page = context.new_page()
        page.backend, page.console = backend, console
        context.new_cdp_session(page).send("Page.setFontSizes", {"fontSizes": {"standard": text_size}})
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on("console", lambda said: "Content Security" in said.text and complaints.append(said.text))
        if sign_in:
            page.goto(console.links[0])
        yield page
    assert not complaints


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).tap()


def assert_fits(page):
    assert page.evaluate(STICKING_OUT) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert "`" not in page.inner_text("body")


@either_size
def test_every_page_fits_and_an_answer_keeps_its_shape(w, browser, text_size):
    w.configure(publish="manual", verify="echo all is well")
    w.agent.on(shell=commit("a/rather/long/path/to/greeting.txt"), times=1)
    issue = w.open(GO)
    w.agent.on(reply=ANSWER)
    w.say(issue, "How is it used?")

    with phone_on(w, browser, text_size) as page:
        assert page.evaluate("parseFloat(getComputedStyle(document.body).fontSize)") == text_size * 15 / 16
        press(page, "Pause")
        assert "order_taker unpause" not in page.inner_text("main")
        for path in (
            "/",
            "/new",
            "/take",
            "/usage",
            f"{THREAD}/publish",
            f"{THREAD}/cleanup",
            "/no",
            "/static/no",
            THREAD,
        ):
            page.goto(path)
            assert_fits(page)

        answer = page.locator("#last-word")
        assert answer.locator("td").all_inner_texts() == ["inline", "Nothing <b>at all</b>", "12"]
        expect(answer.locator("td").last).to_have_css("text-align", "right")
        expect(answer.locator("blockquote")).to_have_text("A quoted thought.")
        expect(answer.locator("pre")).to_have_text("indented(code)")
        press(page, "Unpause")
        assert THREAD in page.url and not w.store.machine().paused
        page.goto("/?token=wrong")
        assert_fits(page)


@either_size
def test_a_refused_form_keeps_all_that_was_typed(w, browser, text_size):
    w.open()
    with phone_on(w, browser, text_size) as page:
        page.goto("/take")
        ref, real = page.get_by_label("Issue or pull request"), page.get_by_label("No dry run")
        real.check()
        for wrong in ("wigdets#7", "other.test/acme/widgets/issues/7"):
            ref.fill(wrong)
            press(page, "Take it")
            expect(page.locator("#notice.problem")).to_be_visible()
            assert (ref.input_value(), real.is_checked()) == (wrong, True)
            assert_fits(page)
        ref.fill(f"{w.github.url.partition('://')[2]}/acme/widgets/issues/7")
        press(page, "Take it")
        assert [order.given.go for order in w.store.machine().waiting] == [True]
        assert (ref.input_value(), real.is_checked()) == ("", False)

        # A sign-in that ran out is a refusal too.
        page.goto(THREAD)
        page.get_by_role("textbox").fill("A long thought")
        page.context.clear_cookies()
        press(page, "Say")
        page.get_by_label("Access token").fill(page.console.links[0])
        press(page, "Sign in")
        assert page.url.endswith(THREAD)
        expect(page.get_by_role("textbox")).to_have_value("A long thought")


def test_every_page_follows_the_daemon(w, browser):
    w.open()
    w.stop()
    with phone_on(w, browser) as first:
        press(first, "Pause")
        pages = [first]
        for path in ("/usage", "/nowhere", f"{THREAD}/cleanup"):
            pages.append(first.context.new_page())
            pages[-1].goto(path)

        def all_say(state):
            for page in pages:
                expect(page.locator("#state")).to_have_text(state)

        all_say("No daemon")
        daemon = w.spawn("run")
        all_say("Paused")
        orders.unpause(first.backend)
        all_say("Online")
        expect(first.locator("main")).not_to_contain_text("paused", ignore_case=True)
        daemon.send_signal(signal.SIGTERM)
        all_say("No daemon")


def test_search_finds_a_thread_by_what_its_row_shows(w, browser):
    w.build()
    w.open(title="Éclair für die Straße")
    found = {
        "Add a greeting": ["widgets#1", "ACME/Widgets#1", "PR #2", "pr 2", "#2", "widgets#2", "1"],
        "Éclair für die Straße": [
            "éclair",
            "ÉCLAIR",
            "e\u0301clair",
            "STRASSE",
            f"{w.github.url}/acme/widgets/issues/3",
        ],
        None: ["gadgets#1", "PR #9", "%"],
    }
    with phone_on(w, browser) as page:
        assert "PR #2" in page.inner_text("#groups")
        for title, searches in found.items():
            for search in searches:
                page.get_by_role("searchbox").fill(search)
                with page.expect_navigation():
                    page.keyboard.press("Enter")
                assert page.locator("#groups b").all_inner_texts() == [title] * bool(title), search


@pytest.mark.parametrize("lines", [6000, 100_000])
def test_a_large_diff_names_and_counts_every_file(w, browser, lines):
    w.configure(publish="manual")
    work(w, f"seq {lines} > big && seq 2 > 'the éclair' && printf '\\0' > zero && git add -A && git commit -qm Count")
    with phone_on(w, browser) as page:
        page.goto(THREAD)
        summaries = [" ".join(text.split()) for text in page.locator("#diff summary").all_inner_texts()]
        assert summaries == [f"big +{lines} \u22120", "the éclair +2 \u22120", "zero +0 \u22120"]
        # Only a cut by bytes leaves the small files unread.
        assert page.locator("#diff .file").nth(1).locator(".added").count() == (2 if lines == 6000 else 0)
        assert "left out" in page.locator("#diff .file").first.inner_text()


@either_size
def test_the_say_box_stays_in_view_with_its_draft(w, browser, text_size):
    issue = w.open()
    with phone_on(w, browser, text_size) as page:
        page.goto(THREAD)
        box = page.get_by_role("textbox")
        box.fill("Half a thought")
        w.agent.on(shell="seq 200", hold="tool", times=1)
        w.say(issue, "And then?")
        page.locator("#output.active").get_by_text("Running").wait_for()
        expect(box).to_be_in_viewport(ratio=1)
        expect(box).to_be_focused()
        w.release()

        for link, place in (("The run before", "run 1 of 2"), ("The run after", "run 2 of 2")):
            with page.expect_navigation():
                page.get_by_label(link).tap()
            expect(page.locator(".pager")).to_contain_text(place)
            expect(box).to_have_value("Half a thought")
            expect(box).to_be_in_viewport(ratio=1)
        press(page, "Say")
        expect(box).to_have_value("")
        assert [order.given.text for order in w.store.machine().waiting] == ["Half a thought"]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_real_agent_is_stopped_and_resumed(make_world, browser, agent):
    with ModelStub() as stub:
        w = make_world()
        w.env |= real_programs(w.bin, w.home, stub)
        bypass = {"claude": ["--dangerously-skip-permissions"], "codex": ["--dangerously-bypass-approvals-and-sandbox"]}
        w.configure(default_agent=agent, agent_args=bypass)
        began = w.root / "began"
        stub.script(Shell(f"echo half > half.txt; touch {began}; sleep 600"))
        stub.default = lambda _: Shell("sleep 600")
        w.spawn("run")
        wait_for(lambda: w.store.machine().repos)
        issue = w.github.open_issue(w.repo, "Greet", f"Please add a greeting. {GO}", by="alice")
        wait_for(began.exists)

        with phone_on(w, browser) as page:
            page.goto(THREAD)
            expect(page.locator("#output")).to_contain_text("half.txt")
            press(page, "Stop")
            expect(page.get_by_role("button", name="Stop")).to_have_count(0)
            assert wait_for(lambda: w.events(issue, e.RunEnded))[-1].status == "stopped"
            session = w.thread(issue).session.id

            stub.script(Shell(commit()), Structured({"status": "done", "reply": "It greets now.", "title": "Greet"}))
            page.get_by_role("textbox").fill("Carry on.")
            press(page, "Say")
            expect(page.locator("#head")).to_contain_text("pull request #2", timeout=90_000)
            expect(page.locator("#diff")).to_contain_text("half.txt")

        assert session and w.thread(issue).session.id == session
        assert stub.turns[-1].contains("Carry on.") and stub.turns[-1].contains("echo half")


@pytest.mark.parametrize("more", ["", "proxy_set_header Host $http_host;"])
def test_it_works_through_a_reverse_proxy_with_https(w, browser, more):
    _issue, port = w.open(), free_port()
    w.configure(console={"public_host": f"{PUBLIC_NAME}:{port}"})
    with phone_on(w, browser, sign_in=False) as page, https_proxy(w.root / "nginx", port, page.console.origin, more):
        asked = f"https://{PUBLIC_NAME}:{port}{THREAD}?skip=1#timeline"
        assert page.goto(asked).status == 401
        for given in ("wrong", page.console.links[1]):
            page.get_by_label("Access token").fill(given)
            press(page, "Sign in")
        assert page.url == asked
        assert [(cookie["secure"], cookie["httpOnly"]) for cookie in page.context.cookies()] == [(True, True)]

        page.get_by_role("textbox").fill("From afar.")
        press(page, "Say")
        assert page.url.startswith(f"https://{PUBLIC_NAME}:{port}{THREAD}") and w.store.machine().waiting
        w.agent.on(reply="Heard from afar.")
        w.work()
        expect(page.locator("#last-word")).to_contain_text("Heard from afar.")


@either_size
def test_orders_wait_for_a_daemon_and_their_rows_follow_what_becomes_of_them(w, browser, text_size):
    w.configure(start_on=["assigned"], own_account="bot")
    w.settle()
    w.stop()
    w.github.open_issue(w.repo, "Greet", "Please.")
    w.agent.on(stage="writing", shell=commit())
    with phone_on(w, browser, text_size) as page:

        def take(ref):
            page.goto("/take")
            page.get_by_label("Issue or pull request").fill(ref)
            press(page, "Take it")

        take("widgets#98")
        press(page, "Withdraw")
        take("widgets#1")
        page.goto("/new")
        page.get_by_label("Title").fill("Wave <b>goodbye</b>")
        press(page, "Open it")
        states = page.locator("#orders .pill")
        expect(states).to_have_text(["waiting", "waiting", "withdrawn"])
        expect(page.locator("#notice")).to_have_count(0)
        assert_fits(page)

        w.spawn("run")
        expect(states).to_have_text(["done", "done", "withdrawn"])
        expect(page.locator("#orders li").nth(0)).to_contain_text("acme/widgets#2 Wave <b>goodbye</b>")
        expect(page.locator("#orders li").nth(1)).to_contain_text("waits to be published")

        take("widgets#99")
        expect(page.locator("#notice.problem")).to_contain_text("has no issue or pull request #99")
        expect(page.get_by_label("Issue or pull request")).to_have_value("widgets#99")
        assert_fits(page)

"""The console in the system's Chromium, at a phone's width in the dark and a desktop's in the light."""

import os

import pytest

from order_taker.views.backend import Backend
from tests.support.browser import DESKTOP, PHONE, chromium, chromium_path, serving
from tests.support.gates import nothing_published, tip
from tests.support.world import GO, commit

pytestmark = pytest.mark.programs

HTML = "<img src=x onerror=\"document.title='run'\"><script>document.title='run'</script><b id=bold>Hi</b>"
LINKS = "[click](javascript:alert(1)) ![picture](/static/icon.svg)"


def test_a_person_signs_in_reads_html_as_text_and_publishes_only_the_commit_they_saw(w):
    """One test, since the browser is dear to start."""
    if not chromium_path():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    w.configure(publish="manual", verify="echo all is well")
    w.agent.on(shell=commit("index.html", "<h1 id=bold>" + "wide" * 80), times=1)
    issue = w.open(GO, title=HTML)
    w.agent.on(reply=f"**Sure.** {HTML} {LINKS}", shell="echo '<b id=bold>printed</b>'", times=1)
    w.say(issue, f"What of this?\n```\n{HTML}\n```")
    backend, asked, complaints = Backend(w.paths, w.env), [], []

    with serving(backend) as console, chromium() as browser:
        phone, desktop = browser.new_page(**PHONE, color_scheme="dark"), browser.new_page(**DESKTOP)
        for page in (phone, desktop):
            page.on("request", lambda request: asked.append(request.url))
            page.on("pageerror", lambda error: complaints.append(error.message))
            page.on("console", lambda said: "Content Security" in said.text and complaints.append(said.text))
            assert page.goto(console.origin).status == 401
            assert "Sign in" in page.inner_text("h1") and "widgets" not in page.content()
        phone.get_by_label("Access token").fill(console.access.token)
        phone.get_by_role("button", name="Sign in").tap()
        desktop.goto(console.links[0])

        for page in (phone, desktop):
            page.get_by_text("to publish").click()
            page.wait_for_url("**/widgets/1")
            assert page.inner_text("h1") == HTML and page.title() != "run"
            assert HTML in page.locator("#timeline .speech.person").first.inner_text()
            assert f"Sure. {HTML} {LINKS}" in page.inner_text("#last-word")
            assert "<h1 id=bold>" in page.inner_text("#diff") and "passed" in page.inner_text("#gates")
            assert not page.locator("#bold, main img, main script, .speech a").count()
            assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
            assert not page.evaluate("document.cookie")
        light = "+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] > 128"
        assert (phone.evaluate(light), desktop.evaluate(light)) == (False, True)

        # The phone is on the confirmation while the work changes, and the desktop watches with half a reply typed.
        first = w.thread(issue).gates.candidate.head
        phone.get_by_text("Publish…").tap()
        phone.get_by_text(first).wait_for()
        w.agent.on(shell=commit("second.txt"), hold="tool", times=1)
        desktop.get_by_role("textbox").fill("Add another.")
        desktop.get_by_role("button", name="Say").click()
        desktop.locator("#orders").get_by_text("Say", exact=True).wait_for()
        desktop.get_by_role("textbox").fill("Half a thought")
        w.work()
        desktop.locator("#output").get_by_text("make test").wait_for()
        w.release()
        desktop.locator("#diff").get_by_text("second.txt").wait_for()
        assert desktop.get_by_role("textbox").input_value() == "Half a thought"

        second = w.thread(issue).gates.candidate.head
        phone.get_by_role("button", name=f"Publish {first[:7]}").tap()
        phone.locator("#notice").get_by_text(f"Nothing was published: the work has changed to {second[:7]}").wait_for()
        w.work()
        assert nothing_published(w)

        phone.get_by_text("Publish…").tap()
        phone.get_by_role("button", name=f"Publish {second[:7]}").tap()
        phone.locator("#orders").get_by_text(f"Publish {second[:7]}").wait_for()
        w.work()
        assert tip(w) == second
        desktop.locator("#head").get_by_text("pull request #2").wait_for()

    backend.store.close()
    assert not complaints
    assert all(url.startswith(f"{console.origin}/") for url in asked)

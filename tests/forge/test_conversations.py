"""One suite of conversations, on GitHub's stand-in and on a real Gitea."""

from io import BytesIO

import pytest
from PIL import Image

from order_taker.core import events as e
from tests.support.model_stub import ModelStub, Shell, Structured, Text
from tests.support.programs import real_programs
from tests.support.world import CLEANUP, GO, HUSH, commit, wait_for

BRANCH = "order-taker/issue-1"


@pytest.fixture
def w(on_either):
    return on_either


def ask(w, body="Please add a greeting.", title="Add a greeting", by="alice"):
    return w.after(w.site.open(title, body, by))


def build(w, name="greeting.txt", **verdict):
    w.agent.on(stage="writing", shell=commit(name), verdict=verdict, times=1)
    issue = ask(w, f"Please add a greeting. {GO}")
    return issue, w.site.pulls()[-1]


def answered(w, number):
    """Which run each reply came from."""
    return [call.number for reply in w.site.replies(number) for call in w.agent.calls() if call.token in reply]


def later(w, seconds, condition):
    """Time passes for the daemon until something that it looks for now and then has happened."""
    w.until(lambda: condition() or w.skip(seconds))


def test_planning_is_one_session_that_hears_only_the_authorized(w):
    site, issue = w.start().site, ask(w)
    site.comment(issue, f"Do it my way. {GO}", by="mallory")
    site.comment(issue, f"A note to self. {HUSH}")
    comment = w.after(site.comment(issue, "In French, please. 🇫🇷"))

    first, second = w.agent.calls()
    assert answered(w, issue) == [first.number, second.number]
    assert (second.session_id, second.stage) == (first.session_id, "read-only")
    assert "In French, please. 🇫🇷" in second.prompt
    assert "my way" not in second.prompt and "to self" not in second.prompt
    assert site.has_eyes(issue) and site.has_eyes(issue, comment)
    other = {"GitHub": "Gitea", "Gitea": "GitHub"}[site.title]
    assert f"conversation on {site.title}" in first.prompt and other not in first.prompt + second.prompt
    assert site.token not in str(first.env)


def test_the_token_is_redacted(w):
    w.agent.on(reply=f"I found {w.site.token} lying about.")
    [reply] = w.start().site.replies(ask(w))

    assert "lying about" in reply and w.site.token not in reply


def test_commands_are_obeyed(w):
    site, issue = w.start().site, ask(w)
    w.after(site.comment(issue, "/status"))
    assert len(site.replies(issue)) == 2 and len(w.agent.calls()) == 1

    w.after(site.comment(issue, CLEANUP))
    assert w.thread_of(issue).phase == "archived"


def test_a_review_is_answered_on_its_line_and_so_is_a_reply_to_that(w):
    site = w.start().site
    issue, pull = build(w, title="Greet people")
    assert (pull.title, pull.head, site.file(BRANCH, "greeting.txt")) == ("Greet people", BRANCH, "hello")

    w.agent.on(stage="writing", shell=commit(text="bonjour"), outcome="fixed")
    w.after(site.review(pull.number, "One thing.", ("greeting.txt", 1, "In French.")))
    prompt = w.agent.calls()[-1].prompt
    assert all(part in prompt for part in ("One thing.", "In French.", 'file="greeting.txt" line=1', "+hello"))
    assert site.file(BRANCH, "greeting.txt") == "bonjour"
    assert [one[:3] for one in site.inline(pull.number)] == [
        ("alice", "greeting.txt", 1),
        ("orderbot", "greeting.txt", 1),
    ]
    assert "**Fixed**" in site.inline(pull.number)[-1].text

    w.agent.on(stage="writing", reply="It is the usual word.")
    w.after(w.skip(120))
    w.after(site.reply(pull.number, "Why that word?"))
    assert "It is the usual word." in site.inline(pull.number)[-1].text
    assert (
        len({one.message.place for one in w.events_of(issue, e.MessageAccepted) if one.message.kind == "inline"}) == 1
    )

    workspace = w.thread_of(issue).workspace.path
    w.after(site.merge(pull.number))
    assert site.is_closed(issue) and w.thread_of(issue).phase == "archived"
    assert w.thread_of(issue).pulls.merged and not w.root.joinpath(workspace).exists()
    assert len(w.agent.calls()) == 3 and not w.events_of(issue, e.WriteRefused)


def test_a_red_status_is_mended_unless_the_base_has_it_too(w):
    site = w.start().site
    site.status("main", "flaky", "failure")
    _, pull = build(w)
    w.agent.on(stage="writing", shell=commit("fix.txt"))
    site.status(BRANCH, "flaky", "failure")
    site.status(BRANCH, "lint", "success")
    site.status(BRANCH, "tests", "failure", "2 tests failed")

    later(w, 30, lambda: len(w.agent.calls()) == 2 and site.replies(pull.number))

    prompt = w.agent.calls()[-1].prompt
    assert "2 tests failed" in prompt and "flaky" not in prompt and "lint" not in prompt
    assert site.file(BRANCH, "fix.txt") == "hello"


def test_a_conflict_is_mended_and_a_base_that_only_moved_is_left(w):
    w.configure(fix_conflicts=True)
    site = w.start().site
    issue, _ = build(w)
    site.push("main", "other.txt", "unrelated")
    for _ in range(3):
        w.after(w.skip(10))
    assert not w.events_of(issue, e.SyncRequested)

    w.agent.on(stage="writing", shell="echo both > greeting.txt && git commit -qam Merge")
    site.push("main", "greeting.txt", "theirs")
    later(w, 30, lambda: len(w.events_of(issue, e.Pushed)) == 2)

    assert (site.file(BRANCH, "greeting.txt"), site.file(BRANCH, "other.txt")) == ("both", "unrelated")


def test_labels_start_work_and_show_whose_turn_it_is(w):
    w.configure(start_on=[{"label": "agent"}], labels={"waiting": "your turn", "approved": "approved"})
    site, issue = w.start().site, ask(w)
    w.after(site.label(issue, "agent", by="mallory"))
    assert not w.agent.calls()

    issue = ask(w)
    w.after(site.label(issue, "agent"))
    assert site.labels(issue) == {"agent", "your turn"}
    assert "untrusted=true>" not in w.agent.calls()[0].prompt and len(site.replies(issue)) == 1

    w.agent.on(stage="writing", shell=commit(), hold="tool")
    w.after(site.label(issue, "approved"))
    assert site.labels(issue) == {"agent", "approved"}
    w.release()
    assert len(site.pulls()) == 1


def test_an_assignment_starts_a_thread(w):
    w.configure(start_on=["assigned"])
    site, issue = w.start().site, ask(w)
    assert not w.agent.calls()

    w.after(site.assign(issue))

    assert answered(w, issue) == [w.agent.calls()[0].number]


def test_an_image_and_a_file_reach_the_agent(w):
    site, issue = w.start().site, ask(w)
    Image.new("RGB", (9, 9), "red").save(picture := BytesIO(), "PNG")
    w.after(site.comment_with_file(issue, "It looks so.", "screen.png", picture.getvalue()))
    assert w.agent.calls()[-1].images == 1

    w.after(site.comment_with_file(issue, "And the log.", "crash.log", b"Segmentation fault\n"))
    assert [
        path.read_text()
        for path in w.paths.state.rglob("*")
        if path.is_file() and path.suffix in (".txt", ".log") and b"Segm" in path.read_bytes()
    ] == ["Segmentation fault\n"]
    assert not w.events_of(issue, e.ImagesMissed | e.ReferencesMissed)


def test_a_link_to_a_pull_request_is_read(w):
    site = w.start().site
    _, pull = build(w)

    ask(w, f"Do the same as {site.url(pull.number)}.")

    assert "+hello" in w.agent.calls()[-1].prompt


def test_a_draft_is_opened_with_those_reviewers_who_exist_and_keeps_its_state_when_retitled(w):
    w.configure(pull_request={"draft": True, "reviewers": ["bob", "no-such-person"]})
    if w.site.title == "GitHub":
        w.repo.collaborators = {"bob"}
    site = w.start().site
    _, pull = build(w, title="Greet")
    assert (pull.title, pull.draft, pull.reviewers) == ("Greet", True, ["bob"])
    assert "no-such-person" in site.replies(pull.number)[-1]

    w.agent.on(stage="writing", shell=commit("more.txt"), verdict={"title": "Greet twice", "description": "Twice."})
    w.after(site.comment(pull.number, "Once more."))

    [pull] = site.pulls()
    assert (pull.title, pull.draft, "Twice." in pull.body) == ("Greet twice", True, True)


def test_a_persons_pull_request_is_reviewed_line_by_line(w):
    site = w.start().site
    site.push("topic", "new.txt", "one\ntwo\n")
    pull = w.after(site.open_pull("topic", "A change"))
    objection = {"severity": "high", "file": "new.txt", "line": 2, "reason": "Two is wrong."}
    w.agent.on(verdict={"objections": [objection]})

    w.after(site.comment(pull, "/review"))

    [line] = site.inline(pull)
    assert line[:3] == ("orderbot", "new.txt", 2) and "Two is wrong." in line.text
    assert len(site.reviews(pull)) == 1 and len(w.agent.calls()) == 1


def test_an_epic_is_done_part_by_part(w):
    site = w.start().site
    for name in ("one", "two"):
        w.agent.on(f"Build part {name}.", stage="writing", shell=commit(f"{name}.txt"))
    parts = [{"title": f"Part {name}", "body": f"Build part {name}."} for name in ("one", "two")]
    w.agent.on(stage="writing", verdict={"parts": parts}, times=1)
    epic = ask(w, f"Something large. {GO}")
    assert list(site.issues().values()) == ["Add a greeting", "Part one", "Part two"]

    for count in (1, 2):
        assert len(site.pulls()) == count
        w.after(site.merge(site.pulls()[-1].number))

    _, first, second = site.issues()
    assert site.is_closed(epic) and f"- [x] #{first}\n- [x] #{second}" in site.replies(epic)[-1]
    assert not w.events_of(epic, e.WriteRefused)


def test_a_thread_is_forked(w):
    site, issue = w.start().site, ask(w)

    w.after(site.comment(issue, "/fork\nTry it in Rust."))

    assert len(site.issues()) == 2 and answered(w, 2) == [w.agent.calls()[-1].number]
    assert "Try it in Rust." in w.agent.calls()[-1].prompt


def test_new_and_a_chore_open_issues_and_start_them(w):
    w.configure_repo(chores=[{"title": "Tidy up", "body": "Look around.", "cron": "* * * * *"}])
    w.start().skip(61)
    w.settle()
    done = w.run("new", w.site.name, "From a terminal", "--body", "Please look.")
    assert done.returncode == 0, done.stderr
    w.settle()

    assert list(w.site.issues().values()) == ["Tidy up", "From a terminal"]
    assert [len(answered(w, number)) for number in (1, 2)] == [1, 1]


def test_take_publishes_from_a_url_and_the_faces_show_it(w):
    issue = w.site.open("Add a greeting", "Please add a greeting.")
    w.agent.on(stage="writing", shell=commit())

    done = w.run("take", w.site.url(issue), "--publish")

    assert done.returncode == 0, done.stdout + done.stderr
    [pull] = w.site.pulls()
    assert "#1  claude  working  PR #2" in w.run("status").stdout
    assert "Pushed" in w.run("log", w.site.url(pull.number)).stdout


def test_a_renamed_repo_is_followed(w):
    site, issue = w.start().site, ask(w)
    site.rename(f"{site.name}-2")
    site.comment(issue, "Still there?")

    later(w, 30, lambda: len(answered(w, issue)) == 2)


def test_a_deleted_issue_ends_its_thread(w):
    site, issue = w.start().site, ask(w)
    site.delete(issue)

    later(w, 601, lambda: w.thread_of(issue).phase == "archived")

    assert [event.how for event in w.events_of(issue, e.Closed)] == ["deleted"]


def test_a_backlog_longer_than_a_page_is_heard_in_order(w):
    site, issue = w.start().site, ask(w)
    w.stop()
    for number in range(55):
        site.comment(issue, f"Point {number}.")

    w.start()

    said = [one.message.text for one in w.events_of(issue, e.MessageAccepted)[1:]]
    assert said == [f"Point {number}." for number in range(55)]


def test_a_killed_daemon_leaves_its_run_to_the_next_which_misses_nothing(w):
    def start():
        daemon = w.spawn("run")
        wait_for(lambda: w.store.machine().repos)
        return daemon

    w.agent.on(hold="tool", times=1)
    daemon, site = start(), w.site
    issue = site.open("A question", "First.")
    wait_for(w.held)
    daemon.kill()
    daemon.wait()
    site.comment(issue, "Second.")
    start()
    wait_for(lambda: len(w.events_of(issue, e.MessageAccepted)) == 2)
    w.agent.release()

    wait_for(lambda: len(answered(w, issue)) >= 2 and not w.thread_of(issue).busy, pause=0.2)
    first, second = w.agent.calls()
    assert answered(w, issue) == [first.number, second.number] and first.session_id == second.session_id


@pytest.mark.programs
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_threads_whole_life_with_a_real_agent(w, agent):
    def done(reply, **more):
        return Structured({"status": "done", "reply": reply, "title": "Greet people", **more})

    with ModelStub() as stub:
        w.env |= real_programs(w.bin, w.home, stub)
        w.configure(default_agent=agent)
        stub.script(Text("The plan."))
        site, issue = w.start().site, ask(w)
        assert "The plan." in site.replies(issue)[-1]
        session = w.thread_of(issue).session.id

        stub.script(Shell(f"{commit()} && env"), done("It greets now."))
        w.after(site.comment(issue, GO))
        [pull] = site.pulls()
        assert "It greets now." in pull.body and not stub.turns[-1].contains(site.token)

        stub.script(Shell(commit(text="bonjour")), done("Changed it."))
        w.after(site.review(pull.number, "One thing.", ("greeting.txt", 1, "In French.")))
        assert site.inline(pull.number)[-1].by == "orderbot" and stub.turns[-1].contains("The plan.")

    w.after(site.merge(pull.number))
    assert site.file("main", "greeting.txt") == "bonjour"
    assert (w.thread_of(issue).phase, w.thread_of(issue).session.id) == ("archived", session)

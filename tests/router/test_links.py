"""The issues, pull requests, comments and jobs that an authorized author points at reach the agent."""

import re
from types import SimpleNamespace

import pytest

from order_taker.core import events as e
from order_taker.demo.standin import Note
from order_taker.router import linked_repos, links, references
from tests.support.once import played_once
from tests.support.world import CLEANUP, GO, HUSH

pytestmark = pytest.mark.slow

SECRET = "ghp_" + "x" * 36


@pytest.fixture
def w(make_world):
    """Only a mention starts a thread, so that what is linked is not answered itself."""
    world = make_world()
    world.configure(start_on=["mention"])
    return world.start()


def ask(w, text, title="A question"):
    """The prompt that a new issue leads to, and what its thread is told was not read."""
    issue = w.open(f"@orderbot {text}", title)
    return told(w, issue)


def told(w, issue):
    notices = [reply for reply in w.replies(issue) if reply.startswith("I could not read")]
    return SimpleNamespace(prompt=w.agent.calls()[-1].prompt, notice="".join(notices[-1:]), number=issue.number)


def other_repo(w, name, **options):
    return w.github.add_repo(name, w.root / f"{name.replace('/', '-')}.git", **options)


def page(w, issue):
    return f"{w.github.url}/{issue.repo.full_name}/issues/{issue.number}"


def job_page(w, check, repo=None):
    return f"{w.github.url}/{(repo or w.repo).full_name}/actions/runs/{check.id}/job/{check.id}"


def tag_of(prompt, words):
    """The opening tag of the quotation that holds them."""
    return re.findall(r"<quoted-\w+ [^\n]*>", prompt[: prompt.index(words)])[-1]


def pull_with(w, files, body="The pull's body."):
    w.github.push(w.repo, "topic", files)
    return w.github.open_pull(w.repo, "topic", "The pull's title", body)


@played_once
def followed(w):
    github = w.github
    deeper = github.open_issue(w.repo, "Deeper", "Two levels down.")
    file = github.attach_file("deep.log", b"deep")
    body = f"The cache is stale, as in #{deeper.number}. {file} {GO} {CLEANUP} #codex <!-- unseen -->"
    earlier = github.open_issue(w.repo, "The old crash", body)
    github.comment(earlier, "/stop\n\nBob found the lock.", by="bob")
    github.comment(earlier, "Mallory's advice.", by="mallory")
    github.comment(earlier, f"An aside. {HUSH}")
    github.edit(github.comment(earlier, "Fine."), "Tampered words.", by="mallory")
    github.close(earlier)
    pull = pull_with(w, {"fix.py": f"unlock()\nkey = '{SECRET}'\n"})
    github.inline(pull, "Why here?", "fix.py", 1)
    github.merge(pull)
    public = github.open_issue(other_repo(w, "other/lib"), "Upstream bug", f"A stranger's report. {GO}", by="mallory")
    job = github.check(w.repo, "main", "unit tests", "failure", log=f"\x1b[31mAssertionError\x1b[0m {SECRET}\n")
    w.settle()
    before = github.written()
    story = ask(w, f"See #{pull.number}, other/lib#{public.number} and {job_page(w, job)}", f"As in #{earlier.number}")
    issue = w.repo.issues[story.number]
    story.calls, story.thread = [(call.stage, call.tool) for call in w.agent.calls()], w.thread(issue).phase
    story.asked = [request.path for request in github.requests if request.kind == "file"]
    story.written = [item.body for item in github.written() if item not in before + github.written(issue)]
    w.say(issue, "And now?")
    story.next = w.agent.calls()[-1].prompt
    w.agent.forget_sessions()
    w.say(issue, "Still there?")
    story.reseeded = w.agent.calls()[-1].prompt
    return story


def test_a_linked_issue_is_given_with_its_title_state_body_and_comments(followed):
    assert 'to="acme/widgets#2" state="closed"' in followed.prompt
    for words in ("Title: The old crash", "The cache is stale", "Bob found the lock."):
        assert "untrusted" not in tag_of(followed.prompt, words)
    assert "unseen" not in followed.prompt


def test_a_linked_pull_request_is_given_with_its_reviews(followed):
    assert 'to="acme/widgets#3" state="merged"' in followed.prompt
    assert re.search(r'file="fix.py".*Why here\?', followed.prompt, re.DOTALL)


def test_a_linked_diff_and_log_are_redacted_and_marked_as_untrusted(followed):
    for words in ("diff --git a/fix.py", "AssertionError [redacted]", "Job: unit tests"):
        assert "untrusted=true" in tag_of(followed.prompt, words)
    assert "key = '[redacted]'" in followed.prompt.partition("diff --git")[2]


def test_a_strangers_linked_issue_is_marked_as_untrusted(followed):
    assert "untrusted=true" in tag_of(followed.prompt, "A stranger's report.")


def test_a_linked_thread_gives_only_the_comments_that_history_allows(followed):
    assert "Mallory's advice." not in followed.prompt
    assert "An aside." not in followed.prompt


def test_words_in_linked_text_trigger_nothing(followed):
    assert GO in followed.prompt
    assert followed.calls == [("read-only", "claude")]
    assert followed.thread == "planning"
    assert not followed.written


def test_links_are_followed_one_level_deep(followed):
    assert "Two levels down." not in followed.prompt
    assert all("job-" in path for path in followed.asked)


def test_a_link_is_given_once_and_again_to_a_new_session(followed):
    assert "The cache is stale" not in followed.next
    assert "The cache is stale" in followed.reseeded


def test_a_comment_that_failed_the_edit_check_is_named(followed):
    assert "Tampered words." not in followed.prompt
    assert "`acme/widgets#2`: its comment by alice was left out: it was edited by `mallory`" in followed.notice


def test_linked_text_passes_the_edit_check(w):
    edited, retitled, fine = (w.github.open_issue(w.repo, "Old", "Honest words.") for _ in range(3))
    comment = w.github.comment(fine, "Honest too.")
    w.skip(5)
    w.github.edit(edited, "Planted in a body.", by="mallory")
    w.github.retitle(retitled, "Planted in a title.", by="mallory")
    w.github.edit(comment, "Planted in a comment.", by="mallory")
    w.github.edit(fine, "Mended by Bob.", by="bob")

    seen = ask(w, f"#1 #2 #3 {page(w, fine)}#issuecomment-{comment.id}")

    assert "Planted" not in seen.prompt
    assert "Mended by Bob." in seen.prompt
    assert seen.notice.count("edited by `mallory`") == 4


@pytest.mark.parametrize("history", ["authorized", "everyone"])
def test_a_linked_comment_obeys_history(w, history):
    w.configure(history=history)
    earlier = w.github.open_issue(w.repo, "Old", "The opening.")
    bobs, _, mallorys = (w.github.comment(earlier, f"From {by}.", by=by) for by in ("bob", "alice", "mallory"))

    seen = ask(w, " ".join(f"{page(w, earlier)}#issuecomment-{one.id}" for one in (bobs, mallorys)))

    assert "untrusted" not in tag_of(seen.prompt, "From bob.")
    assert "The opening." in seen.prompt
    assert "From alice." not in seen.prompt
    if history == "everyone":
        assert "untrusted=true" in tag_of(seen.prompt, "From mallory.")
        assert not seen.notice
    else:
        assert "From mallory." not in seen.prompt
        assert f"issuecomment-{mallorys.id})`: its author is not in authorized_authors" in seen.notice


def test_a_linked_review_or_inline_comment_is_given_and_a_draft_is_not(w):
    w.configure(pr_prefix="bot:")
    pull = pull_with(w, {"fix.py": "unlock()\n"})
    w.github.comment(pull, "No prefix here.")
    review = w.github.submit(w.github.draft_review(pull, "", [Note("In a review.")]))
    alone = w.github.inline(pull, "By itself.")
    [draft] = w.github.draft_review(pull, "", [Note("Only a draft.")], by="orderbot").comments
    anchors = [f"pullrequestreview-{review.id}", f"discussion_r{alone.id}", f"discussion_r{draft.id}"]

    seen = ask(w, " ".join(f"{page(w, pull)}#{anchor}" for anchor in anchors))

    assert [seen.prompt.count(words) for words in ("In a review.", "By itself.", "Only a draft.")] == [1, 1, 0]
    assert f"discussion_r{draft.id})`: it was not found" in seen.notice
    assert "No prefix here." in ask(w, f"#{pull.number}").prompt


def test_no_other_private_repo_is_read_even_if_an_issue_moved_there(w):
    w.repo.private = True
    vault = other_repo(w, "acme/vault", private=True)
    secret = w.github.open_issue(vault, "Private title", "Private words.")
    job = w.github.check(vault, "main", "deploy", "failure", log="Private log.")
    w.github.transfer(w.github.open_issue(w.repo, "Private title", "Private words."), vault)
    w.github.transfer(w.github.open_issue(w.repo, "Moved", "Public words."), other_repo(w, "acme/open"))
    w.github.open_issue(w.repo, "Own", "Our own words.")

    seen = ask(w, f"acme/vault#{secret.number} acme/nothing#1 {job_page(w, job, vault)} #1 #2 #3")

    assert "Private" not in seen.prompt
    assert "Public words." in seen.prompt
    assert "Our own words." in seen.prompt
    assert seen.notice.count(linked_repos.NOT_PUBLIC) == 4
    assert not w.github.seen("GET /repos/acme/vault/*")


def test_only_an_authorized_authors_own_references_are_followed(w):
    w.configure(history="everyone")
    w.github.open_issue(w.repo, "Old", "Not to be given.")
    issue = w.github.open_issue(w.repo, "See #1", f"#1 {w.github.attach_file('a.log', b'a')}", by="mallory")
    w.github.comment(issue, f"#1 {w.github.attach_file('b.log', b'b')}", by="mallory")
    w.agent.on(reply="Perhaps it is #1.", times=1)
    w.say(issue, f"@orderbot `#1` <!-- #1 --> This is #{issue.number}.\n\n> #1")
    w.agent.forget_sessions()
    w.say(issue, "And now?")

    assert "Perhaps it is #1." in w.agent.calls()[-1].prompt
    assert not [call for call in w.agent.calls() if 'what="link"' in call.prompt]
    assert not [request for request in w.github.requests if request.kind == "file"]
    assert not w.events(issue, e.ReferencesMissed)


def test_a_workflow_run_gives_its_failed_jobs(w):
    failed = w.github.check(w.repo, "main", "unit", "failure", log="It broke.")
    passed = w.github.check(w.repo, "main", "lint", log="All well.")
    expired = w.github.check(w.repo, "main", "old", "failure")

    seen = ask(w, " ".join(job_page(w, one).partition("/job/")[0] for one in (failed, passed, expired)))

    assert "It broke." in seen.prompt
    assert f"`run {passed.id} of acme/widgets`: none of its jobs has failed" in seen.notice
    assert f"`job {expired.id} of acme/widgets`: it has no log" in seen.notice


def test_a_long_diff_or_log_is_cut_in_the_prompt_and_whole_in_a_file(w):
    long = "first-line\n" + "filler\n" * links.MAX_OUTPUT + "last-line\n"
    pull, job = pull_with(w, {"big.txt": long}), w.github.check(w.repo, "main", "unit", "failure", log=long)

    seen = ask(w, f"#{pull.number} {job_page(w, job)}")

    assert ("+first-line" in seen.prompt, "+last-line" in seen.prompt) == (True, False)
    assert ("\nfirst-line" in seen.prompt, "\nlast-line" in seen.prompt) == (False, True)
    files = list(w.paths.attachments.glob("*/*"))
    assert len(files) == 2
    for file in files:
        assert str(file) in seen.prompt
        assert re.search("first-line.*last-line", file.read_text(), re.DOTALL)
    assert not seen.notice


def test_what_was_not_read_is_named_once_and_the_run_goes_on(w):
    w.github.delete(w.github.open_issue(w.repo, "Gone"))
    w.github.open_issue(w.repo, "Unlucky")
    pull = pull_with(w, {"fix.py": "unlock()\n"})
    w.settle()
    w.github.fail("GET /repos/acme/widgets/issues/2", 500)
    w.github.fail(lambda request: request.headers.get("accept", "").endswith(".diff"), 406)
    issue = w.open("@orderbot Hello.")
    w.agent.forget_sessions()

    w.say(issue, f"#1 #2 #{pull.number} #99")

    seen = told(w, issue)
    assert len(w.events(issue, e.ReferencesMissed)) == 2
    assert w.replies(issue).count(seen.notice) == 1
    assert "The pull's body." in seen.prompt
    assert w.agent.calls()[-1].token in w.replies(issue)[-1]
    for text in (seen.notice.replace("`", ""), seen.prompt):
        assert "#1: it was deleted" in text
        assert "#2: GitHub did not answer" in text
        assert "#3: its diff was not read: GitHub answered 406" in text
        assert "#99: it was not found" in text


def test_a_run_follows_10_links_and_names_the_rest(w):
    for number in range(1, 13):
        w.github.open_issue(w.repo, "Old", f"Body {number}.")

    seen = ask(w, " ".join(f"#{number}" for number in [*range(1, 13), *range(100, 300)]))

    assert re.findall(r"Body (\d+)\.", seen.prompt) == [str(number) for number in range(1, 11)]
    assert "`acme/widgets#11`: one run takes 10 links at most" in seen.notice
    assert "`102 more`" in seen.notice


def test_linked_text_is_cut_to_its_limits_and_the_thread_is_told(w, monkeypatch):
    monkeypatch.setattr(references, "MAX_LINKED", links.MAX_TEXT + 5000)
    monkeypatch.setattr(links, "MAX_LISTED", 5)
    long = w.github.open_issue(w.repo, "Long", "x" * links.MAX_ONE + " the-end")
    for number in range(6):
        w.github.comment(long, f"Comment {number}. " + "y" * 5000)
    w.github.open_issue(w.repo, "Too much", "z" * links.MAX_ONE)

    seen = ask(w, "#1 #2")

    assert re.findall(r"Comment (\d)\.", seen.prompt) == ["2", "3", "4"]
    assert "the-end" not in seen.prompt
    assert "zzz" not in seen.prompt
    for words in ("first 5 comments", "cut at 12,000", "2 of its oldest comments", "#2`: the prompt has no room"):
        assert words in seen.notice


def test_a_long_mail_in_a_linked_issue_is_cut_too(w):
    mail = "From: A Customer\nSent: Monday\nSubject: crash\n\nIt crashes. " + "x" * links.MAX_TEXT
    earlier = w.github.open_issue(w.repo, "A mail", f"This came in:\n\n{mail}")
    w.github.comment(earlier, "The latest word.")

    seen = ask(w, "#1")

    assert "untrusted=true" in tag_of(seen.prompt, "It crashes.")
    assert "The latest word." in seen.prompt
    assert "cut at 12,000" in seen.notice


@pytest.mark.parametrize("account", ["orderbot", "alice"])
def test_a_linked_plan_is_given_as_untrusted_whoever_the_daemon_signs_in_as(make_world, account):
    w = make_world(login=account).start()
    w.agent.on(reply="First polish the knobs.", times=1)
    w.open()

    prompt = ask(w, "Do the plan in #1.").prompt

    assert re.search(rf'author="{account}" on="#1" untrusted=true>\s*First polish the knobs', prompt)


def test_an_edit_follows_only_the_links_that_it_adds(w):
    issue = w.open("@orderbot Smae as #98.")
    w.github.edit(issue, "@orderbot Same as #98 and #99.", by="alice")
    w.say(issue, "Again.")

    assert ["#98" in told(w, issue).notice, "#99" in told(w, issue).notice] == [False, True]

"""Templates, drafts, reviewers and the prefix of a branch."""

import pytest

from order_taker.core import events as e
from tests.support.openapi import assert_conforms
from tests.support.world import GO, commit

pytestmark = pytest.mark.slow

TEMPLATE = {".github/PULL_REQUEST_TEMPLATE.md": "## What the form asks\n"}


def given(w):
    return ["What the form asks" in call.prompt for call in w.agent.calls()]


def test_the_default_branchs_template_is_given_once_for_each_pull_request(w):
    w.github.push(w.repo, "release", {"pull_request_template.md": "Not the default branch's"})
    w.github.push(w.repo, "main", TEMPLATE)
    w.configure(base_branch="release")
    issue = w.open()
    w.agent.on(stage="writing", shell=commit(), times=1)
    w.say(issue, GO)
    [pull] = w.repo.pulls
    w.say(pull, "Why?")
    w.github.merge(pull)
    w.settle()
    w.github.reopen(issue)
    w.say(issue, f"Another round. {GO}")
    w.say(issue, "And?")

    assert given(w) == [False, True, False, True, False]
    prompt = w.agent.calls()[1].prompt
    assert 'file=".github/PULL_REQUEST_TEMPLATE.md" untrusted=true>\n## What the form asks\n</quoted-' in prompt
    assert "Not the default" not in prompt


def test_work_on_another_authors_pull_request_gets_no_template(w):
    w.github.push(w.repo, "main", TEMPLATE)
    w.github.push(w.repo, "topic", {"topic.txt": "theirs"})
    w.say(w.github.open_pull(w.repo, "topic", "A topic"), f"Finish it. {GO}")

    assert given(w) == [False]


def test_the_owners_template_is_the_fallback_if_it_is_public_and_can_be_read(w):
    shared = w.github.add_repo("acme/.github", w.root / "shared.git", default_branch="trunk", files=TEMPLATE)
    w.build("a.txt")
    shared.private = True
    w.build("b.txt")
    shared.private = False
    for route in ("GET /repos/acme/.github", "GET /acme/.github.git/*"):
        fault = w.github.fail(route, 500)
        w.build("c.txt")
        fault.clear()
    w.github.push(w.repo, "main", {"docs/pull_request_template": "The repo's own"})
    w.build("d.txt")

    assert given(w) == [True, False, False, False, False]
    assert "The repo's own" in w.agent.calls()[-1].prompt


def test_a_draft_is_opened_and_its_reviewers_asked(w):
    w.repo.collaborators = {"bob", "acme/core"}
    w.configure(pull_request={"draft": True, "reviewers": ["@Bob", "acme/core"]})
    _, pull = w.build()

    assert (pull.draft, pull.requested, w.replies(pull)) == (True, ["bob", "acme/core"], [])
    assert_conforms(w.github.requests)


def test_what_github_refuses_costs_only_itself(w):
    w.repo.has_drafts, w.repo.collaborators = False, {"bob", "orderbot", "acme/core", "acme/ops"}
    w.configure(pull_request={"draft": True, "reviewers": ["orderbot", "bob", "nobody", "other/ops", "acme/core"]})
    w.github.fail(lambda call: call.path.endswith("/pulls") and b'"draft": false' in call.body, applied=True, times=1)
    w.github.fail("POST */requested_reviewers", 502, times=1)
    issue, pull = w.build()

    assert (w.repo.pulls, pull.draft, pull.requested) == ([pull], False, ["bob", "acme/core"])
    draft, reviewers = w.replies(pull)
    assert "ordinary pull request" in draft
    assert "`orderbot`, `nobody`, `other/ops`" in reviewers and "@" not in reviewers
    assert not w.events(issue, e.WriteAbandoned)
    assert_conforms(w.github.requests)


def test_a_thread_keeps_the_prefix_that_it_began_with(w):
    w.configure(branch_prefix="bots/ot-")
    w.github.fail("POST */pulls", 422, times=5)
    w.agent.on(stage="writing", shell=commit(), times=1)
    issue = w.open(f"Please add a greeting. {GO}")
    w.configure(branch_prefix="")
    pull = w.github.open_pull(w.repo, "bots/ot-issue-1", "Opened by hand")
    w.settle()
    w.agent.on(stage="writing", shell=commit("more.txt"), times=1)
    w.say(pull, "One more thing.")

    assert w.thread(issue).pull.number == pull.number
    assert "more.txt" in w.pushed("bots/ot-issue-1")
    assert w.build("other.txt")[1].head == "issue-3"

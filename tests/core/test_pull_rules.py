"""The rules of forks, and the settings of a new pull request."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from order_taker import config
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.branches import issue_of
from order_taker.core.steps.proposals import after_asking, after_opening
from order_taker.core.steps.work import open_workspace, start_of_work
from order_taker.core.values import Comment, Pull, PullRequest, ReviewRequest
from order_taker.errors import Problem
from tests.support.story import PULL, Story

OURS = Pull(1, "", "topic", "main", "alice", True, "me/widgets")


def parsed(top=None, **own):
    file = {"authorized_authors": ["alice"], "go_word": "go", "repos": {"acme/widgets": {"path": "/clone", **own}}}
    return config.parse(json.dumps(file | (top or {})).encode(), Path("/")).repos["acme/widgets"]


@pytest.mark.parametrize(
    ("pull", "push_repo", "is_worked_on"),
    [
        (OURS, "me/widgets", True),
        (OURS, "", False),
        (replace(OURS, head_repo="carol/widgets"), "me/widgets", False),
        (replace(OURS, head_repo=""), "", False),
        (replace(OURS, head_repo="", fork=False), "me/widgets", True),
    ],
)
def test_whose_fork_is_worked_on(pull, push_repo, is_worked_on):
    thread = Story().add(e.Enrolled(1, pull), e.HistoryRead(), e.PullJoined(pull)).thread

    assert isinstance(open_workspace(thread, parsed(push_repo=push_repo)), a.OpenWorkspace) == is_worked_on


@pytest.mark.parametrize(
    ("pull", "follow_up"), [(OURS, True), (replace(OURS, head="main"), False), (replace(OURS, base="topic"), False)]
)
def test_a_forks_branch_takes_no_follow_up_and_its_base_no_push(pull, follow_up):
    action = a.OpenWorkspace(None, pull, 1, follow_up)

    assert isinstance(start_of_work(action, parsed(), "main", "orderbot"), e.WorkRefused)


def test_a_branch_names_its_issue_under_any_prefix():
    names = {"order-taker/issue-7": 7, "issue-7-2": 7, "issue-3-issue-7": 7, "issue-7/x": 0, "topic": 0}

    assert {name: issue_of(name) for name in names} == names


def test_a_line_is_owed_only_for_what_was_refused():
    story = Story().open()
    story.add(e.WriteQueued(PullRequest("topic", "main", "Title", "", "", draft=True, reviewers=("bob",))))
    asking = e.WriteQueued(ReviewRequest(2, ("bob",)))
    assert after_opening(story.thread, story.thread.version, PULL, True, "GitHub") == [asking]
    told, asked = after_opening(story.thread, story.thread.version, PULL, False, "GitHub")
    assert isinstance(told.write, Comment) and asked == asking

    write = story.add(asking).thread.version
    assert after_asking(story.thread, write, [], "") == [e.WriteDone(write)]
    assert "`bob`" in after_asking(story.thread, write, ["bob"], "No.")[1].write.text


@pytest.mark.parametrize(
    "prefix", ["-x", "/x", "a//", "a/../", ".a/", "a/.b", "a.lock/", "a b", "a*", "refs/heads/", "a\nb"]
)
def test_a_prefix_that_git_would_refuse_is_named(prefix):
    with pytest.raises(Problem, match=r"repos\.acme/widgets\.branch_prefix .*Use "):
        parsed(branch_prefix=prefix)


def test_the_settings_are_read_as_people_write_them():
    top = {"pull_request": {"reviewers": ["@Bob", "bob", "Acme/Core"]}}
    repo = parsed(top, pull_request={"draft": True}, push_repo="https://github.com/Me/Widgets.git")

    assert (repo.pull_request.draft, repo.pull_request.reviewers) == (True, ["bob", "acme/core"])
    assert (repo.push_repo, parsed(push_repo="Acme/Widgets").push_repo) == ("me/widgets", "")
    for top, own, said in (
        ({"pull_request": {"reviewers": ["a, b"]}}, {}, r"^pull_request\.reviewers holds 'a, b'"),
        ({}, {"push_repo": "me"}, "owner/name"),
        ({"push_repo": "me/widgets"}, {}, "Move it to a repo's entry"),
    ):
        with pytest.raises(Problem, match=said):
            parsed(top, **own)

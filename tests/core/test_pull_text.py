"""Only what we wrote in a pull request is changed."""

import pytest

from order_taker.core.values import PullRequest, PullText, Verdict
from order_taker.core.wording.pull_text import parts_of, revised

OLD = PullText("Old", "Greets.\n\n- [ ] Tested", "_Pushed 1111111._", "**Checked** 1111111")
NEW = PullText("New", "Greets.\n\n- [ ] Tested\n\nAnd waves.", "_Pushed 2222222._", "**Checked** 2222222")
FORM = "{0.summary}\n\n{0.account}\n\n{0.checks}\n\nCloses #1"


@pytest.mark.parametrize(
    "edit",
    [
        lambda body: body,
        lambda body: f"Do not merge yet.\n\n{body}\n\nSee the wiki.",
        lambda body: body.replace("Closes", "Refs"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_what_a_person_added_stays_and_a_repeat_changes_nothing(edit, newline):
    wanted = ("New", edit(FORM.format(NEW)), [])
    assert revised("Old", edit(FORM.format(OLD)).replace("\n", newline), OLD, NEW, str) == wanted
    assert revised(*wanted[:2], OLD, NEW, str) == wanted


def test_a_shorter_description_replaces_one_that_holds_it():
    assert revised("New", FORM.format(NEW), NEW, OLD, str) == ("Old", FORM.format(OLD), [])


def test_a_part_that_a_person_edited_is_theirs_and_the_rest_still_follows():
    title, body, kept = revised("Mine", FORM.format(OLD).replace("[ ]", "[x]"), OLD, NEW, str)
    assert (title, kept) == ("Mine", ["title", "description"])
    assert body == "Greets.\n\n- [x] Tested\n\n_Pushed 2222222._\n\n**Checked** 2222222\n\nCloses #1"


def test_a_pull_request_with_no_description_gets_one_on_top():
    bare = PullText("Old", "", OLD.account, OLD.checks)
    assert revised("Old", FORM.format(bare).lstrip(), bare, NEW, str)[1] == FORM.format(NEW)


@pytest.mark.parametrize("account", ["", "_Pushed 1111111._"])
def test_the_parts_are_found_in_what_any_release_proposed(account):
    text = "\n\n".join(filter(None, ["Greets.", account, "### Evidence"]))
    proposal = PullRequest("branch", "main", "Old", text, "**Checked** 1111111\n\nCloses #1\n\n<sub>Claude</sub>")
    assert parts_of(proposal, Verdict("done", "Greets.")) == PullText("Old", "Greets.", account, "**Checked** 1111111")

"""How often things are read, and what the hint is believed about."""

import pytest

from order_taker.forge.assumptions import HINT_GRACE, HINT_SIZE
from order_taker.forge.values import Change
from order_taker.pacing import Allowance
from order_taker.poller import intervals
from order_taker.poller.sightings import DOUBT_SECONDS, News, Sightings

START = 1_000_000


def change(repo, after, issue=1, comments=0):
    return Change(repo * 1000 + issue, repo, START + after, comments)


@pytest.mark.parametrize(("setting", "hint", "sweep"), [(1, 1, 12), (5, 2, 60), (6, 6, 60), (300, 300, 300)])
def test_the_hint_and_the_sweeps_follow_the_setting(setting, hint, sweep):
    assert (intervals.hint(setting, conversations=0), intervals.quiet(setting, open_pulls=0)) == (hint, sweep)
    assert 4 * sweep < intervals.full(setting, swept=True) < 5 * sweep


@pytest.mark.parametrize("setting", [0.2, 1, 5, 6, 300])
@pytest.mark.parametrize("conversations", [1, 3, 50])
def test_something_looks_for_a_follow_up_as_often_as_without_the_hint(setting, conversations):
    usual = intervals.usual(setting, active=True)
    assert min(intervals.hint(setting, conversations), intervals.talking(setting, conversations)) == usual
    assert intervals.talking(setting, 1) == usual


def test_open_pull_requests_add_polls_up_to_the_usual_pace():
    assert [intervals.quiet(5, count) for count in (1, 2, 40)] == [30, 20, 5]


def test_only_what_is_new_on_the_page_is_news():
    seen, old = Sightings(START), change(1, -50)
    assert seen.see([old], START) == News(set())
    assert seen.see([change(2, 1), old], START + 2) == News({2})
    assert seen.see([change(2, 1, comments=1), old], START + 4) == News({2})
    assert seen.see([change(2, 1, comments=1), old], START + 6) == News(set())


def test_a_change_that_is_not_shown_in_time_puts_its_repo_in_doubt_for_a_day():
    seen, latest = Sightings(START), {1: START + 5, 2: START + 5, 3: START - 5}
    seen.see([change(2, 5)], START + 4 + HINT_GRACE)
    assert seen.doubted(latest) == set()
    seen.see(None, START + 5 + HINT_GRACE)
    assert seen.doubted(latest) == {1}
    seen.see([change(1, 5), change(2, 5)], START + DOUBT_SECONDS)
    assert seen.doubted(latest) == {1}
    seen.see(None, START + 5 + DOUBT_SECONDS)
    assert seen.doubted(latest) == set()


def test_a_change_is_late_only_if_a_read_went_without_it():
    seen = Sightings(START)
    seen.see([change(1, 5)], START + 300)
    seen.see([change(2, 6), change(1, 5)], START + 302)
    assert seen.doubted({1: 0, 2: 0}) == {2}


def test_what_may_have_fallen_off_a_full_page_is_no_miss():
    seen = Sightings(START)
    page = [change(2, 9, issue) for issue in range(HINT_SIZE)]
    assert seen.see(page, START + 60) == News({2}, overflowed=True)
    assert seen.doubted({1: START + 5}) == set()
    assert seen.see(page, START + 62) == News(set())
    assert seen.doubted({1: START + 10}) == {1}


def test_a_date_in_the_future_excuses_no_later_miss():
    seen = Sightings(START)
    seen.see([change(1, 9999)], START + 2)
    seen.see(None, START + 60)
    assert seen.doubted({1: START + 30}) == {1}


def test_an_allowance_holds_over_any_stretch():
    allowance = Allowance(2, 100)
    allowance.spend(0)
    assert allowance.wait(0) == 0
    allowance.spend(90)
    assert (allowance.wait(95), allowance.wait(100)) == (5, 0)
    allowance.spend(100)
    assert allowance.wait(100) == 90

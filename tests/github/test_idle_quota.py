"""What an idle daemon spends where an ETag does not last."""

from collections import Counter

import pytest

from tests.support.app import as_an_app
from tests.support.polling import TEN_MINUTES, idle

pytestmark = pytest.mark.slow


def charged_in(w, reconciliations):
    """Each is followed by a minute of polls, and the quiet between them is skipped."""
    w.github.requests.clear()
    for _ in range(reconciliations):
        w.skip(TEN_MINUTES - 60 + 5)
        idle(w, 60)
    return Counter((request.path, str(request.query)) for request in w.github.requests if request.charged)


def with_a_pull(w):
    w.start().build()
    w.configure(poll_interval_seconds=5)
    idle(w, 130)
    return w.store.position()


def test_a_private_repo_costs_one_request_every_ten_minutes(make_world):
    w = make_world()
    w.repo.private = True
    position = with_a_pull(w)
    assert charged_in(w, 6) == {("/repos/acme/widgets", "{}"): 6}
    assert w.store.position() == position


def test_an_apps_new_token_costs_one_round_of_reads_and_is_no_news(make_world):
    w = make_world()
    as_an_app(w)
    position, tokens = with_a_pull(w), w.context.forge.credentials.secrets
    assert charged_in(w, 2) == {}

    charged = charged_in(w, 4)
    assert len(tokens()) == 2
    # A pull request's reviews and comments have two readers, each with its own ETag.
    assert (len(charged), max(charged.values())) == (12, 2), charged
    assert charged_in(w, 1) == {}
    assert w.store.position() == position

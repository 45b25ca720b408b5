"""After a timeout, one list of one repo is asked for in smaller pages."""

import pytest

from order_taker.forge.errors import Outage
from order_taker.forge.limits import Limits
from order_taker.forge.values import Page
from order_taker.github.client import Client
from order_taker.github.pages import read_page
from order_taker.github.reads import Reader
from tests.support.polling import idle

COMMENTS = "/issues/comments"


def sizes(w, path):
    return {request.query["per_page"] for request in w.github.seen(f"GET {path}")}


def test_one_repos_timeout_shrinks_that_list_alone_and_for_an_hour(w):
    w.add_repo("acme/gadgets")
    w.settle()
    fault = w.github.fail(f"GET /repos/acme/widgets{COMMENTS}", 504, times=1)
    idle(w, 15)
    w.github.requests.clear()
    idle(w, 15)
    assert fault.hits
    assert sizes(w, f"/repos/acme/widgets{COMMENTS}") == {"30"}
    assert sizes(w, f"/repos/acme/gadgets{COMMENTS}") == sizes(w, "/repos/acme/widgets/issues") == {"100"}

    w.skip(3600)
    w.github.requests.clear()
    idle(w, 15)
    assert sizes(w, f"/repos/acme/widgets{COMMENTS}") == {"100"}


@pytest.mark.parametrize("restarted", [False, True])
def test_a_later_page_counts_for_its_own_repo_though_it_names_that_by_id(w, restarted):
    issue, client = w.github.open_issue(w.repo, "Long"), w.context.forge.client
    for number in range(101):
        w.github.comment(issue, f"Number {number}.")
    w.github.fail("GET /repositories/*", 502)
    first, pages = Reader(client, "acme/widgets").first_page(COMMENTS), {}
    if restarted:
        read_page(client, pages, first, lambda _: Page())
        client = Client(client.api_url, client.credentials, Limits())
        assert read_page(client, pages, first, lambda _: Page()).status == 304

    with pytest.raises(Outage):
        client.get(pages[first].next if restarted else client.get(first).next)

    assert [client.page_sizes.of(f"/repos/acme/{name}{COMMENTS}") for name in ("Widgets", "gadgets")] == [30, 100]

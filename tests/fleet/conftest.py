from contextlib import closing

import pytest

from tests.support.fleet import Fleet


@pytest.fixture
def fleet(make_world):
    """With nothing started yet."""
    with closing(Fleet(make_world())) as made:
        yield made

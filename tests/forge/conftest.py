from contextlib import ExitStack, closing

import pytest

from tests.support.forges import GiteaWorld, GitHubWorld
from tests.support.gitea import Gitea


@pytest.fixture(scope="session")
def gitea():
    """Under a path, which is the harder case."""
    with Gitea(prefix="/forge") as server:
        yield server


@pytest.fixture
def on_gitea(gitea, tmp_path_factory):
    """A world whose daemon has not started."""
    with closing(GiteaWorld(tmp_path_factory.mktemp("world"), gitea)) as world:
        yield world


@pytest.fixture(
    params=[pytest.param("github", marks=pytest.mark.slow), pytest.param("gitea", marks=pytest.mark.programs)]
)
def on_either(request, tmp_path_factory):
    with ExitStack() as stack:
        if request.param == "gitea":
            yield request.getfixturevalue("on_gitea")
        else:
            yield stack.enter_context(closing(GitHubWorld(tmp_path_factory.mktemp("world"))))

"""Where a pull request template is found, and how much of it is read."""

import pytest

from order_taker.demo.standin.git import Bare, environment
from order_taker.host import templates
from order_taker.host.git import Git

SEVERAL = "docs/PULL_REQUEST_TEMPLATE"


@pytest.fixture
def found(tmp_path):
    def read(files):
        bare = Bare(tmp_path / "repo.git")
        bare.create("main")
        return templates.at(Git(bare.path, environment()), bare.commit("main", None, files, "Files", "alice", 1))

    return read


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        (["pull_request_template.md"], [0]),
        (["Docs/Pull_Request_Template.TXT"], [0]),
        (["docs/pull_request_template.md", "PULL_REQUEST_TEMPLATE"], [1]),
        (["pull_request_template.md", ".github/pull_request_template.md"], [1]),
        ([f"{SEVERAL}/bug.md", f"{SEVERAL}/feature", f"{SEVERAL}/logo.png", f"{SEVERAL}/.keep"], [0, 1]),
        ([".github/pull_request_template/a.md", "docs/pull_request_template.md"], [1]),
        (["src/pull_request_template.md", "pull_request_template.py", "docs"], []),
    ],
)
def test_where_github_looks(found, files, wanted):
    assert found({name: f"Text of {name}" for name in files}) == {files[i]: f"Text of {files[i]}" for i in wanted}


def test_the_size_is_bounded_however_many_there_are(found):
    texts = found({f"{SEVERAL}/{index}.md": "é" * 500_000 for index in range(30)}).values()

    assert len(texts) == templates.MAX_TEMPLATES
    assert all(text.endswith(templates.CUT) for text in texts)
    assert sum(len(text.removesuffix(templates.CUT).encode()) for text in texts) <= templates.MAX_BYTES


def test_any_bytes_become_text(found):
    assert found({"pull_request_template": b"\xef\xbb\xbfA\r\n\0\xff"}) == {"pull_request_template": "A\n\ufffd"}

"""What is made of Gitea's config, addresses and answers, with no server."""

import json
import subprocess
from pathlib import Path

import msgspec
import pytest

from order_taker import config
from order_taker.core.text.marker import seal
from order_taker.core.text.references import Reference, references
from order_taker.core.text.words import said
from order_taker.errors import Problem
from order_taker.forges import require_server
from order_taker.gitea import payloads
from order_taker.gitea.checkup import judge_version
from order_taker.gitea.threads import firsts
from order_taker.gitea.uploads import Asset, attached
from order_taker.host.git import Origin
from order_taker.onboarding.first_config import about_an_alias
from order_taker.system.environment import without_tokens

SERVER = "https://example.com/git"
PAGE = f"{SERVER}/acme/widgets/issues/1#issuecomment-5"
UUID = "4383ef1e-940e-46cf-83a8-2ee80ea09599"
FILE = f"{SERVER}/attachments/{UUID}"
WRITTEN = {"id": 5, "html_url": PAGE, "created_at": "2026-01-01T09:00:00+09:00", "updated_at": "2026-01-01T00:00:00Z"}


def parse(url=SERVER, repo="acme/widgets", **keys):
    given = {"authorized_authors": ["alice"], "go_word": "go", "repos": {repo: {"path": "/clone"}}}
    return config.parse(
        json.dumps(given | {"gitea": {"url": url, "token_file": "token"}} | keys).encode(), Path("/etc")
    )


@pytest.mark.parametrize("url", [f"{SERVER}/", " HTTPS://Example.com:443//git ", f"{SERVER}/api/v1/"])
def test_an_address_is_read_as_people_type_it(url):
    assert parse(url).file.forge == config.Gitea(SERVER, "/etc/token")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"url": "git.example.com"}, "gitea.url must be the address"),
        ({"url": "https://me:hunter2@example.com"}, "gitea.url must be the address"),
        ({"github": {}}, "one daemon serves one forge.*XDG_CONFIG_HOME=DIR XDG_STATE_HOME=DIR"),
        ({"board": {"owner": "acme", "number": 1}}, "board is set, but Gitea has no API for boards"),
        ({"gitea": {}}, "gitea.url"),
    ],
)
def test_what_gitea_cannot_serve_is_refused_by_name(keys, words):
    with pytest.raises(Problem, match=words) as refusal:
        parse(**keys)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "key", [f"{SERVER}/Acme/Widgets.git", f"{SERVER}/acme/widgets/issues", "git@example.com:acme/widgets"]
)
def test_a_repo_may_be_named_by_its_address_under_a_path(key):
    assert list(parse(repo=key).repos) == ["acme/widgets"]


def test_the_token_is_for_no_neighbour_on_the_same_host():
    origin = Origin(SERVER, "acme/widgets", str)

    assert origin.hosts(f"{SERVER}/acme/widgets.git") and not origin.hosts(f"{SERVER}lab/acme/widgets.git")


def test_a_state_belongs_to_one_forge():
    with pytest.raises(Problem, match=f"set gitea.url to {SERVER}\\."):
        require_server(f"{SERVER}/api/v1", "https://api.github.com", Path("/state"))
    with pytest.raises(Problem, match=r"set github\.api_url"):
        require_server("https://example.com/api/v3", "https://example.com/api/v1", Path("/state"))


def test_agents_are_not_given_the_token_even_when_a_file_is_in_use():
    kept = without_tokens({"GITEA_TOKEN": "a" * 40, "COPY": f"token {'a' * 40}", "PLAIN": "1"}, ["b" * 40])

    assert "PLAIN" in kept and not {"GITEA_TOKEN", "COPY"} & set(kept)


def test_links_are_followed_under_the_path_and_not_beside_it():
    text = f"{SERVER}/acme/widgets/pulls/2/files {PAGE} {FILE} https://example.com/acme/widgets/issues/3"

    assert references(text, SERVER, "acme/widgets") == [
        Reference("thread", "acme/widgets", 2),
        Reference("comment", "acme/widgets", 1, 5),
        Reference("file", address=FILE),
    ]


@pytest.mark.parametrize(
    ("body", "name", "added"),
    [
        ("", "a.PNG", f"![]({FILE})"),
        (f"![a](/attachments/{UUID})", "a.png", ""),
        (f"[a.log](/attachments/{UUID})", "a.log", f"[`a.log`]({FILE})"),
        (f"See {FILE}", "a.log", ""),
    ],
)
def test_each_attached_file_is_led_to_once(body, name, added):
    assert attached(body, [Asset(UUID, name)], PAGE) == added


def test_a_files_name_says_no_word():
    added = attached("", [Asset(UUID, "` roadhouse ](x).log")], PAGE)

    assert not said(added, added, "roadhouse")
    assert references(added, SERVER, "acme/widgets") == [Reference("file", address=FILE)]


def test_a_migrated_comment_is_not_by_whoever_migrated_it():
    given = WRITTEN | {"user": {"login": "alice", "id": 1}}

    own, migrated = (
        msgspec.convert(given | {"original_author": name}, payloads.Comment).note() for name in ("", "eve")
    )

    assert (own.author.id, own.untouched, migrated.author.id) == (1, True, 0)


def test_comments_on_one_line_are_a_thread_until_it_is_resolved():
    def inline(id, review, line, **more):
        fields = {"id": id, "pull_request_review_id": review, "path": "a", "position": line}
        return msgspec.convert(WRITTEN | fields | more, payloads.InlineComment)

    resolved = inline(3, 1, 9, resolver={"login": "alice", "id": 1})
    comments = [inline(1, 1, 5), inline(2, 2, 5), resolved, inline(4, 3, 9, body=seal("Ours.", "1-1-1"))]
    comments += [inline(5, 4, 9), inline(6, 1, 9), inline(7, 5, 0, original_position=5)]

    assert [first.id for first in firsts(comments).values()] == [1, 1, 3, 3, 5, 3, 7]


@pytest.mark.parametrize(
    ("version", "status"),
    [
        ("1.25.5", "ok"),
        ("1.27.0+dev-1", "ok"),
        ("1.9.0", "warning"),
        ("13.0.1+gitea-1.22.0", "warning"),
        ("x", "warning"),
    ],
)
def test_only_a_version_that_was_run_or_a_later_one_passes(version, status):
    assert [found for found, _ in judge_version(version)] == [status]


@pytest.mark.parametrize(("host", "is_doubted"), [("nas", True), ("github-work", False), ("github.com", False)])
def test_init_says_when_it_takes_a_host_for_an_alias_of_github(tmp_path, host, is_doubted):
    for args in (["init", "-q"], ["remote", "add", "origin", f"git@{host}:acme/widgets.git"]):
        subprocess.run(["git", "-C", tmp_path, *args], check=True)

    assert ("--gitea-url" in about_an_alias(tmp_path)) == is_doubted

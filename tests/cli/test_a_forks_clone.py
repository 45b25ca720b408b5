"""`init`, `add` and `doctor` in a clone whose origin is a fork."""

import json

import pytest

from order_taker import doctor
from tests.support.command import command
from tests.support.forks import FORK, set_push_repo, with_a_fork

pytestmark = pytest.mark.slow


@pytest.fixture
def w(make_world):
    w = make_world()
    w.fork = with_a_fork(w)
    return w


def watched(w):
    return {name: entry.get("push_repo") for name, entry in json.loads(w.paths.config.read_bytes())["repos"].items()}


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ([], {"acme/widgets": FORK}),
        (["--repo", "acme/widgets"], {"acme/widgets": FORK}),
        (["--repo", FORK], {FORK: None}),
    ],
)
def test_init_and_add_watch_upstream_unless_told_otherwise(w, flags, wanted):
    w.configure(repos={})
    added = command(w, "add", str(w.clone), *flags)
    assert watched(w) == wanted
    w.paths.config.unlink()
    begun = command(w, "init", str(w.clone), *flags)
    assert watched(w) == wanted
    assert ["is a fork" in done.stdout for done in (added, begun)] == [FORK not in wanted] * 2

    assert "watched already" in command(w, "add", str(w.clone)).stdout
    assert watched(w) == wanted


def test_an_upstream_that_the_origin_is_no_fork_of_is_left_alone(w):
    w.fork.parent = None
    w.paths.config.unlink()
    command(w, "init", str(w.clone))

    assert watched(w) == {FORK: None}


def test_doctor_checks_the_fork_or_proposes_it(w, monkeypatch):
    names = ("config", "git", "token", "access", "clone", "origin", "verify")
    monkeypatch.setattr(doctor, "CHECKS", [check for check in doctor.CHECKS if check.name in names])

    def failed():
        findings = doctor.examine(doctor.Exam(w.paths, w.env), lambda _: None)
        return {one.check: one.message for one in findings if one.status == "failed"}

    newer = w.github.push(w.repo, "main", {"newer.txt": "upstream moved"})
    assert failed() == {}
    assert newer not in w.git("for-each-ref")
    w.fork.can_push = False
    assert f"cannot push to {FORK}" in failed()["access"]
    set_push_repo(w, "")
    assert "push_repo" in failed()["access"]
    assert f'"push_repo": "{FORK}"' in failed()["origin"]

"""The log is the truth: everything else can be made again from it, and nothing damages it."""

import json
import sqlite3
from contextlib import closing
from typing import get_args

import msgspec
import pytest

from order_taker.core import events as e
from order_taker.core.values import AnyWrite, Key
from order_taker.forge.cursor import Cursor
from order_taker.store import StoreError, schema
from tests.support.places import SAMPLES


def query(w, statement):
    with closing(sqlite3.connect(w.paths.store, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def contents(w):
    return {table: sorted(query(w, f"SELECT * FROM {table}")) for table in ("events", "cursors", *schema.PROJECTIONS)}


def fill_disk(w):
    """SQLite fails with the error of a full disk once it may not grow."""
    w.store._db.execute("PRAGMA max_page_count = 1")


def free_disk(w):
    w.store._db.execute("PRAGMA max_page_count = 1000000")


def test_rebuilding_refolds_the_log_with_the_same_result(w):
    _, pull = w.build()
    w.github.merge(pull)
    w.open("Not for us.", by="mallory")
    w.open("Still open.")
    w.stop()
    before = contents(w)
    assert before["pulls"]

    query(w, "UPDATE threads SET state = 'nonsense'")
    query(w, "UPDATE pulls SET thread = 99")
    assert w.run("rebuild").returncode == 0
    assert contents(w) == before

    query(w, "DROP TABLE threads")
    assert w.store.position()
    assert contents(w) == before


def holds(read, stored):
    """Whether all that was stored is there. A field that was added since may be too."""
    if isinstance(stored, dict):
        return all(name in read and holds(read[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


def test_a_store_of_format_1_with_every_kind_of_event_opens_whole(make_world):
    w = make_world()
    w.paths.make_private()
    with closing(sqlite3.connect(w.paths.store)) as db:
        db.executescript((SAMPLES / "store-format-1.sql").read_text())
    turns = "SELECT repo, number, standing, turn FROM threads ORDER BY repo, number"
    stored, before = query(w, "SELECT repo, number, data FROM events ORDER BY repo, number, id"), query(w, turns)
    [(cursor,)] = query(w, "SELECT data FROM cursors")

    w.store.rebuild()

    read = [entry.event for key in dict.fromkeys(Key(*row[:2]) for row in stored) for entry in w.store.entries(key)]
    for event, (*_, data) in zip(read, stored, strict=True):
        assert holds(json.loads(msgspec.json.encode(event)), json.loads(data))
    assert {type(event) for event in read} == set(e.KINDS)
    assert {type(event.write) for event in read if isinstance(event, e.WriteQueued)} == set(get_args(AnyWrite))
    assert holds(json.loads(msgspec.json.encode(w.store.cursor("repo:1", Cursor))), json.loads(cursor))
    assert query(w, turns) == before
    w.configure(repos={name: {"path": str(w.clone)} for name in w.store.machine().repos})
    shown = json.loads(w.run("status", "--all", "--json").stdout)
    assert sum(len(repo["threads"]) for repo in shown["repos"]) == sum(row[2] != "unknown" for row in before)


def test_a_store_of_a_newer_format_is_refused_untouched(w):
    w.stop()
    query(w, f"PRAGMA user_version = {schema.FORMAT + 1}")
    before = w.paths.store.read_bytes()

    for command in ("run", "rebuild"):
        refused = w.run(command)
        assert refused.returncode == 1
        assert "Upgrade" in refused.stderr
        assert "Traceback" not in refused.stderr
    assert w.paths.store.read_bytes() == before


def test_a_full_disk_loses_no_comment_and_no_answer(w):
    large = "word " * 10_000
    w.agent.on(hold="tool", reply=f"Answer. {large}", times=1)
    issue = w.open()
    fill_disk(w)
    with pytest.raises(StoreError, match="full"):
        w.store.append(w.key(issue), [e.MessageDeclined("", "", large)])
    w.github.comment(issue, f"Question. {large}")
    w.release()
    assert not w.answers(issue)

    free_disk(w)
    w.skip(300)
    w.settle()

    first, second = w.agent.calls()
    assert "Question." in second.prompt
    assert [reply.split()[0] for reply in w.answers(issue)] == ["Answer.", second.token]
    assert first.session_id == second.session_id

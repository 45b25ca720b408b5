"""The log is the truth: everything else can be made again from it, and nothing damages it."""

import sqlite3
from contextlib import closing

import pytest

from order_taker.core import events as e
from order_taker.store import StoreError, schema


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

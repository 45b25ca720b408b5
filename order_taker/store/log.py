"""Appends events, and keeps each thread's fold beside them in the same transaction."""

import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from order_taker.core import events, fold, thread
from order_taker.core.events import Entry, Event
from order_taker.core.machine import MACHINE, Machine
from order_taker.core.thread import Thread
from order_taker.core.values import Key
from order_taker.errors import Problem
from order_taker.store import damage, schema
from order_taker.store.damage import Damaged, LogDamaged
from order_taker.store.search import Search, among, folded

T = TypeVar("T")
StoreError = sqlite3.Error
# Open threads may still be owed something; the flagged ones are archived, but hold a write that was abandoned.
Standing = Literal["unknown", "open", "flagged", "archived"]
# Who has the next move. A thread that is owed something and has no run is queued.
Turn = Literal["yours", "running", "queued", "archived", "unknown"]

# A projection made by other code is refolded when it is next read, so no upgrade can forget to.
CORE = Path(thread.__file__).parent
FOLDING = sorted(
    [
        *(CORE / f"{name}.py" for name in ("thread", "records", "states", "values")),
        *CORE.glob("events/*.py"),
        *CORE.glob("fold/*.py"),
    ]
)
FOLD = zlib.crc32(b"".join(path.read_bytes() for path in FOLDING))
EVENT: msgspec.json.Decoder[Event] = msgspec.json.Decoder(reduce(or_, events.KINDS))
THREAD = msgspec.json.Decoder(Thread)
# As the router reckons it. A later event does not move it.
WAITING_SINCE = (
    "coalesce(json_extract(state, '$.reviews.current.since'), json_extract(state, '$.conversation.waiting_since'), 0)"
)


class Store:
    """Safe to share between threads, and to open from several processes."""

    def __init__(self, path: Path, clock: Callable[[], float] = time.time) -> None:
        self.clock = clock
        self.on_change: Callable[[], None] = lambda: None
        self._path = path
        self._lock = threading.RLock()
        self._changed: dict[Key, Thread] = {}
        self._damage: Damaged | None = None
        self._machine, self._machine_at = Machine(), 0
        try:
            if not path.exists():
                path.touch(0o600)
            self._db = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
            self._db.create_function("folded", 1, folded, deterministic=True)
            self._open()
        except (OSError, sqlite3.DatabaseError) as error:
            if isinstance(error, sqlite3.DatabaseError) and damage.is_damage(error):
                raise LogDamaged(path, error) from None
            raise Problem(f"Cannot open {path}: {error}. Check the disk, and the file's permissions.") from None

    def _open(self) -> None:
        found = schema.format_of(self._db, self._path)
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON"):
            self._db.execute(f"PRAGMA {pragma}")
        if found < schema.FORMAT or schema.lacks_parts(self._db):
            with self.transaction():
                schema.migrate(self._db, schema.format_of(self._db, self._path))
            self.rebuild()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Everything inside is stored together or not at all. Transactions nest."""
        with self._lock:
            if self._db.in_transaction:
                yield
                return
            self._db.execute("BEGIN IMMEDIATE")
            try:
                yield
                for changed in self._changed.values():
                    self._project(changed)
                self._db.execute("COMMIT")
            except BaseException as error:
                self._machine, self._machine_at = Machine(), 0
                self._db.rollback()
                self._name_damage(error)
                raise
            finally:
                appended, self._changed = bool(self._changed), {}
        if appended:
            self.on_change()

    def append(self, key: Key, new: Sequence[Event], source: str | None = None) -> None:
        """`source` is what these events account for. If it has been seen before, nothing is appended."""
        if not new:
            return
        with self.transaction():
            if source and self.seen(source):
                return
            state = self.thread(key)
            for event in new:
                at = self.clock()
                row = (*key, at, event.__struct_config__.tag, msgspec.json.encode(event).decode(), source)
                self._db.execute("INSERT INTO events (repo, number, at, tag, data, source) VALUES (?,?,?,?,?,?)", row)
                state = self._changed[key] = fold.apply(state, event, at)
                source = None

    def change(self, key: Key, rule: Callable[[Thread], Sequence[Event]], source: str | None = None) -> None:
        """Append what a rule makes of the thread, with no other writer in between."""
        with self.transaction():
            self.append(key, rule(self.thread(key)), source)

    def rebuild(self) -> int:
        """Drop every projection and refold the log, mending all but the log itself. Returns the number of streams."""
        with self._lock:
            cursors = [] if self._is_sound("") else damage.clear(self._db, self._path)
            self._damage = None
            with self.transaction():
                schema.restore_parts(self._db)
                self._db.executemany("INSERT OR IGNORE INTO cursors VALUES (?,?)", cursors)
                schema.empty_projections(self._db)
                keys = [Key(*row) for row in self._rows("SELECT DISTINCT repo, number FROM events")]
                for key in keys:
                    self._project(fold.fold(key, self.entries(key)))
        return len(keys)

    def refresh(self) -> None:
        """Rebuild if any projection is damaged, or was made by another version, so that reads stay quick."""
        is_sound = all(map(self._is_sound, (*schema.PROJECTIONS, "cursors")))
        if not is_sound or self._rows("SELECT 1 FROM threads WHERE fold != ? LIMIT 1", FOLD):
            self.rebuild()

    def _is_sound(self, table: str) -> bool:
        """Of the whole file, if no table is named."""
        try:
            return self._rows(f"PRAGMA integrity_check({table or 1})") == [("ok",)]
        except Damaged:
            return False

    def _project(self, state: Thread) -> None:
        row = (*state.key, FOLD, _standing(state), turn_of(state), state.updated, msgspec.json.encode(state).decode())
        self._db.execute("INSERT OR REPLACE INTO threads VALUES (?,?,?,?,?,?,?)", row)
        pulls = [(state.key.repo, number, state.number) for number in state.pulls.numbers]
        self._db.executemany("INSERT OR IGNORE INTO pulls VALUES (?,?,?)", pulls)

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        with self._lock:
            try:
                return self._db.execute(query, parameters).fetchall()
            except sqlite3.DatabaseError as error:
                self._name_damage(error)
                raise

    def _name_damage(self, error: BaseException) -> None:
        if isinstance(error, sqlite3.DatabaseError) and damage.is_damage(error):
            # It reads the whole log, and the loops meet the same damage again and again.
            self._damage = self._damage or damage.diagnose(self._db, self._path, str(error)[:100])
            raise self._damage.with_traceback(None) from None

    def _decode(self, data: str) -> Event:
        try:
            return EVENT.decode(data)
        except msgspec.ValidationError as error:
            raise Problem(f"{self._path} holds an event that this version cannot read ({error}). Upgrade it.") from None
        except msgspec.DecodeError as error:
            raise LogDamaged(self._path, error) from None

    def entries(self, key: Key) -> list[Entry]:
        rows = self._rows("SELECT at, data FROM events WHERE repo = ? AND number = ? ORDER BY id", *key)
        return [Entry(at, self._decode(data)) for at, data in rows]

    def latest(self, key: Key, after: int) -> tuple[Thread, list[Entry]]:
        """A thread, and its entries after a position in its stream. The earlier ones cost nothing."""
        query = "SELECT at, data FROM events WHERE repo = ? AND number = ? ORDER BY id DESC LIMIT ?"
        with self.transaction():
            state = self.thread(key)
            rows = self._rows(query, *key, max(0, state.version - after))
        return state, [Entry(at, self._decode(data)) for at, data in reversed(rows)]

    def thread(self, key: Key) -> Thread:
        with self._lock:
            if key in self._changed:
                return self._changed[key]
            rows = self._rows("SELECT fold, state FROM threads WHERE repo = ? AND number = ?", *key)
            return self._state(key, *rows[0]) if rows else Thread(key)

    def _state(self, key: Key, made_by: int, state: str) -> Thread:
        if made_by == FOLD:
            with suppress(msgspec.DecodeError):
                return THREAD.decode(state)
        return fold.fold(key, self.entries(key))

    def threads(self, repo: int, standing: Standing = "open", limit: int = -1) -> list[Thread]:
        """The most recently active first."""
        query = "SELECT number, fold, state FROM threads WHERE repo = ? AND standing = ? ORDER BY updated DESC LIMIT ?"
        return [self._state(Key(repo, number), *rest) for number, *rest in self._rows(query, repo, standing, limit)]

    def count(self, repo: int, standing: Standing) -> int:
        return int(self._rows("SELECT count(*) FROM threads WHERE repo = ? AND standing = ?", repo, standing)[0][0])

    def in_turn(
        self, repos: Sequence[int], turn: Turn, limit: int, skip: int = 0, search: Search | None = None
    ) -> list[Thread]:
        """The most recently active first."""
        where, given = among(repos, search)
        query = (
            f"SELECT repo, number, fold, state FROM threads INDEXED BY threads_by_turn WHERE turn = ? AND {where} "
            "ORDER BY updated DESC LIMIT ? OFFSET ?"
        )
        rows = self._rows(query, turn, *given, limit, skip)
        return [self._state(Key(repo, number), *rest) for repo, number, *rest in rows]

    def waiting_since(self, repos: Sequence[int], search: Search | None = None) -> dict[Key, float]:
        """For each queued thread."""
        where, given = among(repos, search)
        query = (
            f"SELECT repo, number, {WAITING_SINCE} FROM threads INDEXED BY threads_by_turn WHERE turn = ? AND {where}"
        )
        return {Key(repo, number): since for repo, number, since in self._rows(query, "queued", *given)}

    def turns(self, repos: Sequence[int], search: Search | None = None) -> dict[Turn, int]:
        where, given = among(repos, search)
        query = f"SELECT turn, count(*) FROM threads INDEXED BY threads_by_turn WHERE {where} GROUP BY turn"
        return dict(self._rows(query, *given))

    def owner(self, repo: int, number: int) -> Key:
        """The thread that an issue or pull request belongs to."""
        with self._lock:
            for key, changed in self._changed.items():
                if key.repo == repo and number in changed.pulls.numbers:
                    return key
            rows = self._rows("SELECT thread FROM pulls WHERE repo = ? AND number = ?", repo, number)
        return Key(repo, rows[0][0] if rows else number)

    def machine(self) -> Machine:
        query = "SELECT id, data FROM events WHERE repo = ? AND number = ? AND id > ? ORDER BY id"
        with self._lock:
            for position, data in self._rows(query, *MACHINE, self._machine_at):
                self._machine.apply(self._decode(data))
                self._machine_at = position
            return self._machine

    def runs_since(self, start: float) -> list[tuple[Key, Entry]]:
        """Every agent run that ended since then, oldest first."""
        query = "SELECT repo, number, at, data FROM events WHERE tag = 'run_ended' AND at >= ? ORDER BY at"
        return [
            (Key(repo, number), Entry(at, self._decode(data))) for repo, number, at, data in self._rows(query, start)
        ]

    def pull_histories(self, start: float) -> dict[Key, list[Entry]]:
        """What tells of a pull request's life, in each thread where one was opened or something closed since then."""
        query = (
            "SELECT repo, number, at, data FROM events WHERE (repo, number) IN "
            "(SELECT repo, number FROM events WHERE tag IN ('pull_joined', 'closed') AND at >= ?) AND tag IN "
            "('history_read', 'enrolled', 'revived', 'run_started', 'run_ended', 'pull_joined', 'closed', 'reopened') "
            "ORDER BY id"
        )
        found: dict[Key, list[Entry]] = {}
        for repo, number, at, data in self._rows(query, start):
            found.setdefault(Key(repo, number), []).append(Entry(at, self._decode(data)))
        return found

    def spent_since(self, start: float) -> float:
        query = "SELECT total(json_extract(data, '$.usage.cost_usd')) FROM events WHERE tag = 'run_ended' AND at >= ?"
        return round(float(self._rows(query, start)[0][0]), 6)

    def seen(self, source: str) -> bool:
        return bool(self._rows("SELECT 1 FROM events WHERE source = ?", source))

    def position(self) -> int:
        return int(self._rows("SELECT coalesce(max(id), 0) FROM events")[0][0])

    def changed_since(self, position: int) -> tuple[set[Key], int]:
        """The streams that grew after a position in the log, and the position now."""
        rows = self._rows("SELECT id, repo, number FROM events WHERE id > ? ORDER BY id", position)
        return {Key(repo, number) for _, repo, number in rows}, rows[-1][0] if rows else position

    def cursor(self, name: str, kind: type[T]) -> T | None:
        rows = self._rows("SELECT data FROM cursors WHERE name = ?", name)
        # Losing a cursor costs a rereading, and no work.
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(rows[0][0], type=kind) if rows else None
        return None

    def save_cursor(self, name: str, cursor: object) -> None:
        with self.transaction():
            self._db.execute(
                "INSERT OR REPLACE INTO cursors VALUES (?,?)", (name, msgspec.json.encode(cursor).decode())
            )


def _standing(state: Thread) -> Standing:
    if not state.number:
        return "unknown"  # The machine's stream, or a repo's own outbox.
    if state.live or state.ending or not state.at_rest:
        return "open"
    if state.outbox.abandoned:
        return "flagged"
    return "archived" if state.enrolled else "unknown"


def turn_of(state: Thread) -> Turn:
    if state.runs:
        return "running"
    if _standing(state) == "open":
        return "yours" if state.needs_you else "queued"
    return "archived" if state.enrolled else "unknown"

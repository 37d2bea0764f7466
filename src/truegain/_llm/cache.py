"""Replies on disk. The first one stored under a key stays, whichever thread or process brought it."""

import json
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from truegain._errors import unusable

FILE_NAME = "replies-v1.sqlite"  # another layout or meaning takes another name


class Cache:
    """With no folder it lasts as long as the process. Nothing is written until it is first used."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._lock = threading.Lock()

    def get(self, key: str) -> dict[str, Any] | None:
        with self._database() as database:
            row = database.execute("SELECT entry FROM replies WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, key: str, entry: dict[str, Any]) -> dict[str, Any]:
        """Store an entry, and return the one that stands."""
        with self._database() as database:
            database.execute("INSERT OR IGNORE INTO replies VALUES (?, ?)", (key, json.dumps(entry)))
        return self.get(key) or entry

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._connection
            except (sqlite3.DatabaseError, OSError) as error:
                raise unusable(f"The cache in {self._folder}", error) from None

    @cached_property
    def _connection(self) -> sqlite3.Connection:
        if self._folder is None:
            return self._connect(":memory:")
        from filelock import FileLock

        self._folder.mkdir(parents=True, exist_ok=True)
        # SQLite does not wait for another process when it turns its write-ahead log on.
        with FileLock(self._folder / "opening.lock"):
            return self._connect(self._folder / FILE_NAME)

    def _connect(self, path: Path | str) -> sqlite3.Connection:
        connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        weakref.finalize(self, connection.close)
        connection.executescript("""
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL;
            CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, entry TEXT NOT NULL);
        """)
        return connection

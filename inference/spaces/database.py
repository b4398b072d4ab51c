"""The SQLite file under a result store: its transactions, and what goes wrong with it."""

import contextlib
import functools
import os
import sqlite3
import threading
import zipfile
from collections.abc import Iterator
from pathlib import Path

from ...base.errors import SojournError
from . import schema

type Location = str | os.PathLike[str]

_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, EOFError, SyntaxError, zipfile.BadZipFile)


class Database:
    """Without a path it is temporary, and on disk, so that a sweep's draws do not fill the memory."""

    def __init__(self, path: Location | None) -> None:
        self.name = "A temporary file" if path is None else os.fspath(path)
        self.path = None if path is None else Path(path).expanduser().absolute()
        self._lock = threading.RLock()
        if self.has_content():
            self._check()

    @functools.cached_property
    def _connection(self) -> sqlite3.Connection:
        return sqlite3.connect(self.path or "", timeout=60, isolation_level=None, check_same_thread=False)

    def __del__(self) -> None:
        if "_connection" in vars(self):
            self._connection.close()

    def has_content(self) -> bool:
        """Another command may give it some at any time."""
        if "_connection" not in vars(self) and not (self.path and self.path.exists()):
            return False
        with self.transaction() as connection:
            has_tables = connection.execute("SELECT 1 FROM sqlite_master").fetchone() is not None
            return has_tables or bool(self.path and self.path.stat().st_size)

    @contextlib.contextmanager
    def transaction(self, begin: str = "BEGIN") -> Iterator[sqlite3.Connection]:
        """One inside another is a part of it."""
        try:
            with self._lock, contextlib.ExitStack() as stack:
                if not self._connection.in_transaction:
                    stack.enter_context(self._connection).execute(begin)
                yield self._connection
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_CORRUPT":
                raise self._damaged(error) from None
            raise SojournError(f"{self.name}: cannot use it as a result store ({error}).") from None

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """For a transaction that decodes what it reads. SQLite does not notice damage within a value."""
        with self.transaction() as connection:
            try:
                yield connection
            except _DAMAGE as error:
                raise self._damaged(error) from None

    def _damaged(self, sign: object) -> SojournError:
        return SojournError(f"{self.name} is damaged ({sign!s:.100}). Restore a copy, or fit again with another --out.")

    def _check(self) -> None:
        with self.transaction() as connection:
            if connection.execute("PRAGMA application_id").fetchone() != (schema.APPLICATION,):
                raise SojournError(
                    f"{self.name} is not a Sojourn result store, and is left as it is. Choose another path."
                )
            found = schema.format_of(connection)
            if not 1 <= found <= schema.FORMAT:
                raise SojournError(
                    f"{self.name} has format {found}, and this version reads formats 1 to {schema.FORMAT}. "
                    "Upgrade Sojourn."
                )
            (state,) = connection.execute("PRAGMA quick_check(1)").fetchone()
            if state != "ok":
                raise self._damaged(state.splitlines()[-1])

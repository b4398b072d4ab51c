"""The result store: one SQLite file with the data, the likelihood's settings, and each model's text and fit."""

import contextlib
import dataclasses
import functools
import importlib.metadata
import io
import json
import os
import platform
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ...api.model import Model
from ...base.errors import SojournError
from ...compiler.language.diagnostics import Source
from ..data import Data
from ..fitting.outcome import Findings, Outcome
from ..likelihood.comparison import Scoring
from ..observations.error_models import error_model_from_bytes

Location: TypeAlias = str | os.PathLike[str]

FORMAT = 1
APPLICATION = int.from_bytes(b"Sojn")
_SCHEMA = (
    """CREATE TABLE comparison (
        data BLOB NOT NULL,  -- the cleaned tables, as a NumPy archive
        errors BLOB NOT NULL,  -- the frozen error model
        options TEXT NOT NULL,  -- JSON
        form TEXT NOT NULL,  -- how the models read the data
        seed TEXT NOT NULL,  -- for models that join without one
        model_prior TEXT  -- NULL while the store is that of a single fit
    )""",
    "CREATE TABLE sources (id INTEGER PRIMARY KEY, file TEXT NOT NULL, text TEXT NOT NULL, UNIQUE (file, text))",
    """CREATE TABLE models (
        key TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        source INTEGER NOT NULL REFERENCES sources,
        member TEXT NOT NULL,  -- JSON: its choices and set values
        prior REAL NOT NULL,
        findings TEXT,  -- JSON; with `failure`, NULL until it is fitted
        failure TEXT,
        versions TEXT
    )""",
    "CREATE TABLE draws (key TEXT PRIMARY KEY REFERENCES models, arrays BLOB NOT NULL)",
    f"PRAGMA application_id = {APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
)


@dataclass(frozen=True, eq=False)
class Entry:
    key: str
    model: Model
    prior: float = 1.0
    findings: Findings | None = None
    failure: str | None = None


@functools.cache
def versions() -> dict[str, str]:
    libraries = {name: importlib.metadata.version(name) for name in ("sojourn", "numpy", "scipy", "numba", "sympy")}
    return {**libraries, "python": platform.python_version(), "machine": platform.machine()}


def pack(arrays: Mapping[str, np.ndarray]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


class Store:
    """Without a path it is temporary, and on disk, so that a sweep's draws do not fill the memory."""

    def __init__(self, path: Location | None, *, must_exist: bool = False) -> None:
        self.name = "" if path is None else os.fspath(path)
        self._path = None if path is None else Path(path).expanduser().absolute()
        self._sources: dict[Source, int] = {}
        self._latest_arrays: tuple[str, dict[str, np.ndarray]] = "", {}
        self.is_new = self._path is None or not self._path.exists() or self._is_empty()
        if self.is_new and must_exist:
            raise SojournError(
                f"{self.name}: there is no result store here. Make one with 'fit' or 'select' and --out."
            )
        if self.is_new and self._path and not os.access(self._path.parent, os.W_OK):
            raise SojournError(f"{self.name}: cannot write there. Check that the folder exists.")

    @functools.cached_property
    def _connection(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path or "", timeout=60, isolation_level=None, check_same_thread=False)

    def __del__(self) -> None:
        if "_connection" in vars(self):
            self._connection.close()

    @contextlib.contextmanager
    def _transaction(self, begin: str = "BEGIN") -> Iterator[sqlite3.Connection]:
        try:
            with self._connection as connection:
                connection.execute(begin)
                yield connection
        except sqlite3.Error as error:
            raise SojournError(
                f"{self.name}: cannot use it as a result store ({error}). Nothing in it was lost."
            ) from None

    def _all(self, query: str, *values: Any) -> list[Any]:
        with self._transaction() as connection:
            return connection.execute(query, values).fetchall()

    def _is_empty(self) -> bool:
        if not self._all("SELECT 1 FROM sqlite_master") and self._path and not self._path.stat().st_size:
            return True
        if self._all("PRAGMA application_id") != [(APPLICATION,)]:
            raise SojournError(f"{self.name} is not a Sojourn result store, and is left as it is. Choose another path.")
        if (found := self._all("PRAGMA user_version")[0][0]) != FORMAT:
            raise SojournError(
                f"{self.name} has format {found}, and this version reads format {FORMAT}. Upgrade Sojourn."
            )
        return False

    def create(self, scoring: Scoring, form: str, seed: int) -> None:
        row = scoring.data.to_bytes(), scoring.error_model.to_bytes(), json.dumps(scoring.options), form, str(seed)
        with self._transaction("BEGIN IMMEDIATE") as connection:
            for statement in _SCHEMA:
                connection.execute(statement)
            connection.execute("INSERT INTO comparison VALUES (?, ?, ?, ?, ?, NULL)", row)
        self.is_new, vars(self)["scoring"] = False, scoring

    @functools.cached_property
    def scoring(self) -> Scoring:
        data, errors, options = self._all("SELECT data, errors, options FROM comparison")[0]
        return Scoring(Data.from_bytes(data), error_model_from_bytes(errors), **json.loads(options))

    @property
    def form(self) -> str:
        return self._all("SELECT form FROM comparison")[0][0]

    @property
    def seed(self) -> int:
        return int(self._all("SELECT seed FROM comparison")[0][0])

    @property
    def model_prior(self) -> str | None:
        return self._all("SELECT model_prior FROM comparison")[0][0]

    def entries(self) -> list[Entry]:
        sources = {number: Source(file, text) for number, file, text in self._all("SELECT * FROM sources")}
        entries = []
        for key, name, source, member, prior, findings, failure in self._all(
            "SELECT key, name, source, member, prior, findings, failure FROM models ORDER BY rowid"
        ):
            combination, deciding, overrides = json.loads(member)
            model = Model(name, sources[source], (*combination.items(),), (*deciding,), (*overrides.items(),))
            entries.append(Entry(key, model, prior, findings and Findings(**json.loads(findings)), failure))
        return entries

    def _enter(self, connection: sqlite3.Connection, entry: Entry) -> None:
        model, source = entry.model, entry.model.source
        if source not in self._sources:
            connection.execute("INSERT OR IGNORE INTO sources VALUES (NULL, ?, ?)", (source.file, source.text))
            found = connection.execute("SELECT id FROM sources WHERE file = ? AND text = ?", (source.file, source.text))
            self._sources[source] = found.fetchone()[0]
        member = json.dumps([dict(model.combination), model.deciding, dict(model.overrides)])
        connection.execute(
            "INSERT INTO models (key, name, source, member, prior) VALUES (:key, :name, :source, :member, :prior) "
            "ON CONFLICT DO UPDATE SET name = :name, source = :source, member = :member, prior = :prior",
            {
                "key": entry.key,
                "name": model.name,
                "source": self._sources[source],
                "member": member,
                "prior": entry.prior,
            },
        )

    def enrol(self, entries: Sequence[Entry], model_prior: str | None) -> None:
        """List the models of a run, in place of any that an earlier run left unfitted."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            connection.execute("DELETE FROM models WHERE findings IS NULL AND failure IS NULL")
            connection.execute("UPDATE comparison SET model_prior = ?", (model_prior,))
            for entry in entries:
                self._enter(connection, entry)

    def save(self, results: Iterable[tuple[Entry, Outcome | str]]) -> None:
        """Outcomes, or the reasons for failures. A finished fit is never replaced."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            for entry, result in results:
                self._enter(connection, entry)
                fitted = isinstance(result, Outcome)
                findings = json.dumps(dataclasses.asdict(result.findings)) if isinstance(result, Outcome) else None
                connection.execute(
                    "UPDATE models SET findings = ?, failure = ?, versions = ? WHERE key = ? AND findings IS NULL",
                    (findings, None if fitted else result, json.dumps(versions()), entry.key),
                )
                if isinstance(result, Outcome):
                    connection.execute("INSERT OR IGNORE INTO draws VALUES (?, ?)", (entry.key, pack(result.arrays)))

    def versions(self) -> list[dict[str, str]]:
        return [
            json.loads(text) for (text,) in self._all("SELECT DISTINCT versions FROM models WHERE versions NOTNULL")
        ]

    def arrays(self, key: str) -> dict[str, np.ndarray]:
        if (latest := self._latest_arrays)[0] != key:
            content = self._all("SELECT arrays FROM draws WHERE key = ?", key)[0][0]
            self._latest_arrays = latest = key, dict(np.load(io.BytesIO(content), allow_pickle=False))
        return latest[1]


class StoredArrays(Mapping[str, np.ndarray]):
    """A fit's draws, read when they are needed."""

    def __init__(self, store: Store, key: str) -> None:
        self.store, self._key = store, key

    def __getitem__(self, name: str) -> np.ndarray:
        return self.store.arrays(self._key)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.store.arrays(self._key))

    def __len__(self) -> int:
        return len(self.store.arrays(self._key))

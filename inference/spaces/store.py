"""The result store: one SQLite file with the data, the likelihood's settings, and each model's text and fit."""

import contextlib
import functools
import importlib.metadata
import json
import os
import platform
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeAlias

from ...base.errors import SojournError
from ...base.options import LikelihoodOptions
from ...compiler.language.diagnostics import Source
from ..data import Data
from ..fitting.outcome import Draws, Findings, Outcome
from ..fitting.posterior import AnyModel, Versions
from ..observations.comparison import Comparison
from ..observations.error_models import error_model_from_bytes
from .encoding import (
    decode_draws,
    decode_findings,
    decode_model_prior,
    encode_draws,
    encode_findings,
    encode_model_prior,
)
from .model_priors import ModelPrior

Location: TypeAlias = str | os.PathLike[str]

FORMAT = 2
APPLICATION = int.from_bytes(b"Sojn")
_SCHEMA = (
    """CREATE TABLE comparison (
        data BLOB NOT NULL,  -- the cleaned tables, as a NumPy archive
        errors BLOB NOT NULL,  -- the frozen error model
        options TEXT NOT NULL,  -- JSON
        form TEXT NOT NULL,  -- how the models read the data
        seed TEXT NOT NULL,  -- for models that join without one
        model_prior TEXT  -- JSON; NULL while the store is that of a single fit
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
class Entry(Generic[AnyModel]):
    key: str
    model: AnyModel
    prior: float = 1.0
    findings: Findings | None = None
    failure: str | None = None


@functools.cache
def current_versions() -> Versions:
    libraries = {name: importlib.metadata.version(name) for name in ("sojourn", "numpy", "scipy", "numba", "sympy")}
    return {**libraries, "python": platform.python_version(), "machine": platform.machine()}


def _format(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def _model_prior(connection: sqlite3.Connection) -> ModelPrior | None:
    (text,) = connection.execute("SELECT model_prior FROM comparison").fetchone()
    return decode_model_prior(text, _format(connection))


class Store:
    """Without a path it is temporary, and on disk, so that a sweep's draws do not fill the memory."""

    def __init__(self, path: Location | None, *, must_exist: bool = False) -> None:
        self.name = "" if path is None else os.fspath(path)
        self._path = None if path is None else Path(path).expanduser().absolute()
        self._sources: dict[Source, int] = {}
        self._comparison: Comparison | None = None
        self._latest_draws: tuple[str, Draws] | None = None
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
        found = self._all("PRAGMA user_version")[0][0]
        if not 1 <= found <= FORMAT:
            raise SojournError(
                f"{self.name} has format {found}, and this version reads formats 1 to {FORMAT}. Upgrade Sojourn."
            )
        return False

    @contextlib.contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        """A store of an earlier format is read as it is, and migrated only when something is added to it."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            if _format(connection) < FORMAT:
                model_prior = encode_model_prior(_model_prior(connection))
                connection.execute("UPDATE comparison SET model_prior = ?", (model_prior,))
                connection.execute(f"PRAGMA user_version = {FORMAT}")
            yield connection

    def create_if_new(self, comparison: Comparison, form: str, seed: int) -> None:
        if not self.is_new:
            return
        options = json.dumps(comparison.options.to_dict())
        row = (comparison.data.to_bytes(), comparison.errors.to_bytes(), options, form, str(seed))
        with self._transaction("BEGIN IMMEDIATE") as connection:
            for statement in _SCHEMA:
                connection.execute(statement)
            connection.execute("INSERT INTO comparison VALUES (?, ?, ?, ?, ?, NULL)", row)
        self.is_new = False
        self._comparison = comparison

    @property
    def comparison(self) -> Comparison:
        if self._comparison is None:
            data, errors, options = self._all("SELECT data, errors, options FROM comparison")[0]
            self._comparison = Comparison(
                Data.from_bytes(data), LikelihoodOptions(**json.loads(options)), error_model_from_bytes(errors)
            )
        return self._comparison

    @property
    def form(self) -> str:
        return self._all("SELECT form FROM comparison")[0][0]

    @property
    def seed(self) -> int:
        return int(self._all("SELECT seed FROM comparison")[0][0])

    @property
    def model_prior(self) -> ModelPrior | None:
        """None while the store is that of a single fit."""
        with self._transaction() as connection:
            return _model_prior(connection)

    def entries(self, model_type: type[AnyModel]) -> list[Entry[AnyModel]]:
        sources = {number: Source(file, text) for number, file, text in self._all("SELECT * FROM sources")}
        rows = self._all("SELECT key, name, source, member, prior, findings, failure FROM models ORDER BY rowid")
        entries = []
        for key, name, source, member, prior, findings, failure in rows:
            combination, deciding, overrides = json.loads(member)
            model = model_type(name, sources[source], (*combination.items(),), (*deciding,), (*overrides.items(),))
            entries.append(Entry(key, model, prior, findings and decode_findings(findings), failure))
        return entries

    def _enter(self, connection: sqlite3.Connection, entry: Entry) -> None:
        model = entry.model
        source = entry.model.source
        if source not in self._sources:
            connection.execute("INSERT OR IGNORE INTO sources VALUES (NULL, ?, ?)", (source.file, source.text))
            found = connection.execute("SELECT id FROM sources WHERE file = ? AND text = ?", (source.file, source.text))
            self._sources[source] = found.fetchone()[0]
        member = json.dumps([dict(model.combination), model.deciding, dict(model.overrides)])
        connection.execute(
            "INSERT INTO models (key, name, source, member, prior) VALUES (:key, :name, :source, :member, :prior) "
            "ON CONFLICT (key) DO UPDATE SET name = :name, source = :source, member = :member, prior = :prior",
            {
                "key": entry.key,
                "name": model.name,
                "source": self._sources[source],
                "member": member,
                "prior": entry.prior,
            },
        )

    def enrol(self, entries: Sequence[Entry], model_prior: ModelPrior) -> None:
        """List the models of a run, in place of any that an earlier run left unfitted."""
        with self._writing() as connection:
            connection.execute("DELETE FROM models WHERE findings IS NULL AND failure IS NULL")
            connection.execute("UPDATE comparison SET model_prior = ?", (encode_model_prior(model_prior),))
            for entry in entries:
                self._enter(connection, entry)

    def save(self, results: Iterable[tuple[Entry, Outcome | str]]) -> None:
        """Outcomes, or the reasons for failures. A finished fit is never replaced."""
        update = "UPDATE models SET findings = ?, failure = ?, versions = ? WHERE key = ? AND findings IS NULL"
        versions = json.dumps(current_versions())
        with self._writing() as connection:
            for entry, result in results:
                self._enter(connection, entry)
                if isinstance(result, Outcome):
                    connection.execute(update, (encode_findings(result.findings), None, versions, entry.key))
                    draws = encode_draws(result.draws)
                    connection.execute("INSERT OR IGNORE INTO draws VALUES (?, ?)", (entry.key, draws))
                else:
                    connection.execute(update, (None, result, versions, entry.key))

    def versions(self) -> tuple[Versions, ...]:
        rows = self._all("SELECT DISTINCT versions FROM models WHERE versions NOTNULL")
        return tuple(json.loads(text) for (text,) in rows)

    def draws(self, key: str) -> Draws:
        latest = self._latest_draws
        if latest is None or latest[0] != key:
            content = self._all("SELECT arrays FROM draws WHERE key = ?", key)[0][0]
            latest = self._latest_draws = key, decode_draws(content)
        return latest[1]

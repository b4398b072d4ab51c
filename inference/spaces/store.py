"""The result store: one SQLite file with the data, the likelihood's settings, and each model's text and fits."""

import functools
import importlib.metadata
import json
import os
import platform
import sqlite3
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...base.errors import SojournError, SojournWarning
from ...base.options import LikelihoodOptions
from ...compiler.language.diagnostics import Source
from ...compiler.language.space import space_of
from ...simulation.specification import Specification
from ..data import Data
from ..fitting.outcome import Draws
from ..fitting.posterior import Versions
from ..observations.comparison import Comparison
from ..observations.error_models import ErrorModel, error_model_from_bytes
from ..observations.grouping import with_groups
from . import schema
from .audit import Audit
from .database import Database, Location
from .encoding import decode_draws, decode_findings, encode_draws, encode_findings, encode_model_prior
from .entries import Entry
from .model_priors import ModelPrior

_REMEDY = "Such fits cannot be ranked together. Choose another path for --out."


@dataclass(frozen=True, eq=False)
class Heading:
    """What all the ranked fits of a store share."""

    comparison: Comparison
    form: str  # how the models read the data
    seed: int  # for models that join without one
    model_prior: ModelPrior | None = None  # None until a selection is stored
    audit: Audit | None = None


@functools.cache
def current_versions() -> Versions:
    libraries = {name: importlib.metadata.version(name) for name in ("sojourn", "numpy", "scipy", "numba", "sympy")}
    return {**libraries, "python": platform.python_version(), "machine": platform.machine()}


class Store:
    """No fit is ever removed. If a write fails, it warns, writes no more, and holds the draws in memory."""

    def __init__(self, path: Location | None, *, must_exist: bool = False) -> None:
        self._database = Database(path)
        self.name = self._database.name
        self.unsaved = ""  # why a write failed, unless the store is temporary
        self._has_failed = False
        self._unsaved_draws: dict[str, Draws] = {}
        self._latest_draws: tuple[str, Draws] | None = None
        if self._database.has_content():
            return
        if must_exist:
            raise SojournError(
                f"{self.name}: there is no result store here. Make one with 'fit' or 'select' and --out."
            )
        if self._database.path and not os.access(self._database.path.parent, os.W_OK):
            raise SojournError(f"{self.name}: cannot write there. Check that the folder exists.")

    def heading(self) -> Heading | None:
        """None for a new store."""
        if not self._database.has_content():
            return None
        with self._database.reading() as connection:
            data, errors, options, form, seed, _, *rest = connection.execute("SELECT * FROM comparison").fetchone()
            comparison = Comparison(
                Data.from_bytes(data), LikelihoodOptions(**json.loads(options)), error_model_from_bytes(errors)
            )
            audit = Audit(**json.loads(rest[0])) if rest and rest[0] else None
            return Heading(comparison, form, int(seed), schema.read_model_prior(connection), audit)

    def entries[AnyModel: Specification](self, model_type: type[AnyModel]) -> list[Entry[AnyModel]]:
        """In the order in which they came."""
        if not self._database.has_content():
            return []
        with self._database.reading() as connection:
            sources = {row[0]: _source(*row[1:]) for row in connection.execute("SELECT * FROM sources")}
            digest = error_model_from_bytes(connection.execute("SELECT errors FROM comparison").fetchone()[0]).digest
            columns = f"key, name, source, member, prior, findings, failure, {schema.added_columns(connection)}"
            data = functools.cache(
                lambda: Data.from_bytes(connection.execute("SELECT data FROM comparison").fetchone()[0])
            )
            entries = []
            for row in connection.execute(f"SELECT {columns} FROM models ORDER BY rowid", {"errors": digest}):
                key, name, source, member, prior, findings, failure, identity, errors, is_ranked, has_all_draws = row
                combination, deciding, overrides = json.loads(member)
                model = model_type(name, sources[source], (*combination.items(),), (*deciding,), (*overrides.items(),))
                if space_of(model.source).columns:
                    model = with_groups(model, data())
                found = findings and decode_findings(findings)
                flags = bool(has_all_draws), bool(is_ranked)
                entries.append(Entry(identity, model, float(prior), errors, found, failure, *flags, key))
            return entries

    def error_model(self, digest: str) -> ErrorModel:
        """Of a fit that is no longer ranked."""
        with self._database.reading() as connection:
            query = "SELECT content FROM error_models WHERE digest = ?"
            return error_model_from_bytes(connection.execute(query, (digest,)).fetchone()[0])

    def versions(self) -> tuple[Versions, ...]:
        if self._has_failed:
            return ()
        with self._database.reading() as connection:
            rows = connection.execute("SELECT DISTINCT versions FROM models WHERE versions NOTNULL")
            return tuple(json.loads(text) for (text,) in rows)

    def draws(self, key: str) -> Draws:
        if key in self._unsaved_draws:
            return self._unsaved_draws[key]
        latest = self._latest_draws
        if latest is None or latest[0] != key:
            with self._database.reading() as connection:
                (content,) = connection.execute("SELECT arrays FROM draws WHERE key = ?", (key,)).fetchone()
                latest = self._latest_draws = key, decode_draws(content)
        return latest[1]

    def check_comparable(self, comparison: Comparison, errors: str, form: str) -> None:
        """`errors` is the name of their kind."""
        heading = self.heading()
        if heading is None:
            return
        held = heading.comparison
        if held.data.digest != comparison.data.digest:
            raise SojournError(f"{self.name} holds fits of other data. {_REMEDY}")
        if not comparison.data.has_the_groups_of(held.data):
            raise SojournError(f"{self.name} holds fits of these data in other groups. {_REMEDY}")
        stored = held.options.to_dict() | {"errors": held.errors.name, "likelihood": heading.form}
        wanted = comparison.options.to_dict() | {"errors": errors, "likelihood": form}
        for option, value in stored.items():
            if value != wanted[option]:
                raise SojournError(f"{self.name} holds fits with {option} = {value}, not {wanted[option]}. {_REMEDY}")

    def prepare(self, heading: Heading) -> None:
        """For fits under this heading. An earlier format is migrated now, and not when it is only read."""

        def write(connection: sqlite3.Connection) -> None:
            comparison = heading.comparison
            errors = comparison.errors
            if schema.format_of(connection):
                self.check_comparable(comparison, errors.name, heading.form)
                if comparison.data.columns:  # the fits that follow cannot be read without them
                    connection.execute("UPDATE comparison SET data = ?", (comparison.data.to_bytes(),))
            else:
                schema.create(connection)
                options = json.dumps(comparison.options.to_dict())
                row = (comparison.data.to_bytes(), errors.to_bytes(), options, heading.form, str(heading.seed))
                connection.execute("INSERT INTO comparison VALUES (?, ?, ?, ?, ?, NULL, NULL)", row)
            if schema.format_of(connection) < schema.FORMAT:
                schema.migrate(connection)
            connection.execute("INSERT OR IGNORE INTO error_models VALUES (?, ?)", (errors.digest, errors.to_bytes()))

        self._write(write)

    def save(self, results: Sequence[tuple[Entry, Draws | None]]) -> None:
        """Fits or failures. Each takes the place of its model's row that waits for one."""

        def write(connection: sqlite3.Connection) -> None:
            for entry, draws in results:
                connection.execute("DELETE FROM models WHERE identity = ? AND findings ISNULL", (entry.identity,))
                query = "SELECT 1 FROM models WHERE identity = ? AND is_ranked"
                is_ranked = entry.is_ranked and not connection.execute(query, (entry.identity,)).fetchone()
                _enter(connection, entry, is_ranked)
                if draws:
                    connection.execute("INSERT INTO draws VALUES (?, ?)", (entry.key, encode_draws(draws)))

        self._write(write)
        if self._has_failed:
            self._unsaved_draws |= {entry.key: draws for entry, draws in results if draws}

    def rank(self, heading: Heading, entries: Sequence[Entry], known: set[str]) -> bool:
        """Makes these entries the ranking, unless another command has ranked a model whose identity is not `known`."""
        is_complete = True

        def write(connection: sqlite3.Connection) -> None:
            nonlocal is_complete
            ranked = connection.execute("SELECT identity FROM models WHERE is_ranked AND findings NOTNULL").fetchall()
            is_complete = all(identity in known for (identity,) in ranked)
            if not is_complete:
                return
            comparison = heading.comparison
            audit = heading.audit and json.dumps(vars(heading.audit))
            row = comparison.data.to_bytes(), comparison.errors.to_bytes(), encode_model_prior(heading.model_prior)
            connection.execute("UPDATE comparison SET data = ?, errors = ?, model_prior = ?, audit = ?", (*row, audit))
            connection.execute("DELETE FROM models WHERE findings ISNULL")
            connection.execute("UPDATE models SET is_ranked = 0 WHERE is_ranked")
            for entry in entries:
                _enter(connection, entry, True)

        self._write(write)
        return is_complete

    def _write(self, write: Callable[[sqlite3.Connection], None]) -> None:
        if self._has_failed:
            return
        try:
            with self._database.transaction("BEGIN IMMEDIATE") as connection:
                write(connection)
        except SojournError as error:
            self._has_failed = True
            if self._database.path:
                self.unsaved = str(error)
                warnings.warn(f"{error} The work goes on, but nothing more is saved.", SojournWarning, stacklevel=2)


def _source(file: str, text: str) -> Source:
    if "\0" in file + text:
        raise ValueError("a model's text has zeroed bytes")
    return Source(file, text)


def _enter(connection: sqlite3.Connection, entry: Entry, is_ranked: bool) -> None:
    model = entry.model
    source = model.source.file, model.source.text
    connection.execute("INSERT OR IGNORE INTO sources VALUES (NULL, ?, ?)", source)
    (number,) = connection.execute("SELECT id FROM sources WHERE file = ? AND text = ?", source).fetchone()
    member = json.dumps([dict(model.combination), model.deciding, dict(model.overrides)])
    findings = entry.findings and encode_findings(entry.findings)
    versions = findings and json.dumps(current_versions())
    result = findings, entry.failure, versions, entry.identity, entry.errors, is_ranked, entry.has_all_draws
    connection.execute(
        "INSERT INTO models VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET "
        "name = excluded.name, source = excluded.source, member = excluded.member, prior = excluded.prior, "
        "findings = excluded.findings, is_ranked = excluded.is_ranked",
        (entry.key, model.name, number, member, entry.prior, *result),
    )

"""The tables of a result store, and the steps from each format to the next. The SQL is that of SQLite 3.34."""

import sqlite3

from ..observations.error_models import error_model_from_bytes
from .encoding import decode_model_prior, encode_model_prior
from .model_priors import ModelPrior

FORMAT = 3
APPLICATION = int.from_bytes(b"Sojn")
_TABLES = (
    """CREATE TABLE comparison (
        data BLOB NOT NULL,  -- the cleaned tables, as a NumPy archive
        errors BLOB NOT NULL,  -- the error model of the ranking
        options TEXT NOT NULL,  -- JSON
        form TEXT NOT NULL,  -- how the models read the data
        seed TEXT NOT NULL,  -- for models that join without one
        model_prior TEXT,  -- JSON; NULL until a selection is stored
        audit TEXT  -- JSON; NULL until a selection ends
    )""",
    "CREATE TABLE sources (id INTEGER PRIMARY KEY, file TEXT NOT NULL, text TEXT NOT NULL, UNIQUE (file, text))",
    """CREATE TABLE models (  -- a row for each fit
        key TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        source INTEGER NOT NULL REFERENCES sources,
        member TEXT NOT NULL,  -- JSON: its choices and set values
        prior REAL NOT NULL,
        findings TEXT,  -- JSON; with `failure`, NULL until it is fitted
        failure TEXT,
        versions TEXT,
        identity TEXT,  -- shared by all the fits of one model
        errors TEXT,  -- a digest in `error_models`
        is_ranked INTEGER,  -- true for one fit of each model that is in the ranking
        has_all_draws INTEGER
    )""",
    "CREATE TABLE draws (key TEXT PRIMARY KEY REFERENCES models, arrays BLOB NOT NULL)",
    f"PRAGMA application_id = {APPLICATION}",
)
_NEW_IN_FORMAT_3 = (
    "CREATE TABLE error_models (digest TEXT PRIMARY KEY, content BLOB NOT NULL)",
    "CREATE INDEX fits_of_a_model ON models (identity)",
    f"PRAGMA user_version = {FORMAT}",
)
_ADDED_COLUMNS = ("identity TEXT", "errors TEXT", "is_ranked INTEGER", "has_all_draws INTEGER")
_AS_IN_OLDER_FORMATS = "key, :errors, 1, 0"


def format_of(connection: sqlite3.Connection) -> int:
    """Zero for an empty file."""
    return connection.execute("PRAGMA user_version").fetchone()[0]


def added_columns(connection: sqlite3.Connection) -> str:
    """To select from `models` in any format. `:errors` must be bound to the digest of the ranking's errors."""
    return "identity, errors, is_ranked, has_all_draws" if format_of(connection) == FORMAT else _AS_IN_OLDER_FORMATS


def read_model_prior(connection: sqlite3.Connection) -> ModelPrior | None:
    (text,) = connection.execute("SELECT model_prior FROM comparison").fetchone()
    return decode_model_prior(text, format_of(connection))


def create(connection: sqlite3.Connection) -> None:
    for statement in (*_TABLES, *_NEW_IN_FORMAT_3):
        connection.execute(statement)


def migrate(connection: sqlite3.Connection) -> None:
    """From format 1 or 2, which have one fit of each model, all under one error model."""
    connection.execute("UPDATE comparison SET model_prior = ?", (encode_model_prior(read_model_prior(connection)),))
    connection.execute("ALTER TABLE comparison ADD COLUMN audit TEXT")
    for column in _ADDED_COLUMNS:
        connection.execute(f"ALTER TABLE models ADD COLUMN {column}")
    for statement in _NEW_IN_FORMAT_3:
        connection.execute(statement)
    (content,) = connection.execute("SELECT errors FROM comparison").fetchone()
    digest = error_model_from_bytes(content).digest
    connection.execute("INSERT INTO error_models VALUES (?, ?)", (digest, content))
    update = f"UPDATE models SET (identity, errors, is_ranked, has_all_draws) = ({_AS_IN_OLDER_FORMATS})"
    connection.execute(update, {"errors": digest})

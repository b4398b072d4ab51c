"""Sheets as bytes: NumPy arrays and JSON in one archive, with no pickles."""

import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base.errors import SojournError
from .sheet import Sheet

_FORMAT = 1
_DAMAGE = (ValueError, KeyError, TypeError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


def to_archive(sheets: Sequence[Sheet], columns: tuple[str, ...]) -> bytes:
    arrays: dict[str, Any] = {
        f"{index}/{name}": array for index, sheet in enumerate(sheets) for name, array in sheet.arrays.items()
    }
    labels = [{name: value for name, value in sheet.content.items() if name not in sheet.arrays} for sheet in sheets]
    text = json.dumps({"format": _FORMAT, "sheets": labels, "columns": columns})
    buffer = io.BytesIO()
    np.savez_compressed(buffer, labels=np.frombuffer(text.encode(), np.uint8), **arrays)
    return buffer.getvalue()


def from_archive(content: bytes) -> tuple[tuple[Sheet, ...], tuple[str, ...]]:
    """The sheets, and the columns of groups."""
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as archive:
            stored = json.loads(archive["labels"].tobytes())
            if stored["format"] != _FORMAT:
                raise ValueError("another version of Sojourn wrote them")
            sheets = tuple(_sheet(archive, f"{index}/", labels) for index, labels in enumerate(stored["sheets"]))
            return sheets, tuple(stored.get("columns", ()))
    except _DAMAGE as error:
        raise SojournError(f"The stored data cannot be read: {error}.") from None


def _sheet(archive: np.lib.npyio.NpzFile, prefix: str, labels: dict[str, Any]) -> Sheet:
    arrays: dict[str, Any] = {key.removeprefix(prefix): archive[key] for key in archive.files if key.startswith(prefix)}
    return Sheet(**{name: _tuples(value) for name, value in labels.items()}, **arrays)


def _tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _tuples(item) for key, item in value.items()}
    return tuple(map(_tuples, value)) if isinstance(value, list) else value

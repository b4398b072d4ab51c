"""Writing over files without losing what they hold."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from .errors import SojournError

_SQLITE = b"SQLite format 3\0"


def refuse_a_database(path: Path) -> None:
    """For a path that is about to be overwritten."""
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_SQLITE)) == _SQLITE:
                raise SojournError(
                    f"{path} is a result store or another database, and is left as it is. Choose another path."
                )


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives the path to write to, which has the same suffix. A device or a pipe is written to as it is."""
    if path.exists() and not path.is_file():
        yield path
        return
    target = path.resolve()
    partial = target.with_name(f".partial-{os.getpid()}{path.suffix}")
    try:
        yield partial
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def shown(path: str | os.PathLike[str]) -> str:
    """A name in another encoding than the system's has characters that no store, page or plot can hold."""
    return os.fsencode(path).decode(sys.getfilesystemencoding(), errors="replace")

"""The command line. Commands import what they need when they run, so that --help is immediate."""

import io
import sys
import warnings
from typing import Any

import typer

from ...base.errors import SojournError
from ...base.progress import heartbeat
from . import fitting, models, results

app = typer.Typer(
    help="Compile reaction networks with non-exponential waiting times, fit them to data, and rank them by evidence.",
    epilog="Each command shows an example: sojourn select --help",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for _command in (
    models.compile,
    models.simulate,
    fitting.summarize,
    fitting.loglik,
    fitting.fit,
    fitting.optimize,
    fitting.select,
    results.show,
    results.predict,
    results.export,
    results.report,
    models.convert,
    models.cache,
):
    app.command()(_command)


def _version(asked: bool) -> None:
    if asked:
        from ..version import __version__

        print(f"sojourn {__version__}")
        raise typer.Exit


@app.callback()
def _options(version: bool = typer.Option(False, "--version", callback=_version, help="Show the version.")) -> None:
    pass


def _warn(message: Any, *_: Any, **__: Any) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def main() -> None:
    warnings.showwarning = _warn
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        with heartbeat(lambda: "Working"):
            app()
    except SojournError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename or 'output'}: {error.strerror}.")
    except MemoryError:
        sys.exit("Error: there is not enough memory. Ask for less at a time.")

"""Progress, on standard error."""

import contextlib
import datetime
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

LOG_INTERVAL = 30.0  # seconds between lines, where there is no terminal to redraw
NEWS_INTERVAL = 0.5  # seconds

Say = Callable[[str], None]


def _time_left(elapsed: float, share_done: float) -> datetime.timedelta:
    return datetime.timedelta(seconds=round(elapsed * max(1 / share_done - 1, 0)))


class Progress:
    """Work in stages, counted in steps of about equal cost."""

    def __init__(self, say: Say) -> None:
        self._say = say
        self.begin("starting")

    def begin(self, stage: str, steps: int | None = None) -> None:
        """With about the most steps that it may take, if that is known."""
        self._stage = stage
        self._steps = steps
        self._done = 0
        self._began = self._latest = time.monotonic()

    def advance(self, steps: int) -> None:
        now = time.monotonic()
        if now > self._latest + NEWS_INTERVAL and self._done:
            self._latest = now
            if self._steps:
                self._say(f"{self._stage}, up to {_time_left(now - self._began, self._done / self._steps)} left")
            else:
                self._say(self._stage)
        self._done += steps


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Reporter:
    """By default it speaks only in a terminal or a notebook."""

    def __init__(self, enabled: bool | None) -> None:
        self.enabled = _is_interactive() if enabled is None else enabled

    def say(self, text: str) -> None:
        if self.enabled:
            print(text, file=sys.stderr, flush=True)

    @contextlib.contextmanager
    def task(self, title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
        """Gives a function to call as each of `total` items ends."""
        if not (self.enabled and _is_interactive()):
            yield self._logger(title, total or 0)
            return
        from rich import progress
        from rich.console import Console

        columns: list[Any] = [progress.TextColumn("{task.description}", markup=False), progress.BarColumn()]
        columns += [progress.MofNCompleteColumn(), progress.TimeRemainingColumn(), "left"] if total else []
        bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        with bar:
            task = bar.add_task(title, total=total)
            yield lambda: bar.advance(task)

    @contextlib.contextmanager
    def status(self, title: str) -> Iterator[Say]:
        """Gives a function to call with the latest news, for work whose size is not known."""
        if self.enabled and _is_interactive():
            from rich.console import Console
            from rich.text import Text

            with Console(stderr=True).status(Text(title)) as status:
                yield lambda news: status.update(Text(f"{title}: {news}"))
            return
        latest = time.monotonic()

        def log(news: str) -> None:
            nonlocal latest
            if time.monotonic() > latest + LOG_INTERVAL:
                latest = time.monotonic()
                self.say(f"{title}: {news}")

        yield log

    def _logger(self, title: str, total: int) -> Callable[[], None]:
        began = latest = time.monotonic()
        done = 0

        def advance() -> None:
            nonlocal done, latest
            done += 1
            if time.monotonic() > latest + LOG_INTERVAL:
                latest = time.monotonic()
                left = _time_left(latest - began, done / total)
                self.say(f"{title}: {done:,} of {total:,}, {left} left")

        return advance

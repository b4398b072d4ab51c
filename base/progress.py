"""Progress, on standard error."""

import contextlib
import datetime
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

LOG_INTERVAL = 8.0  # seconds between lines, where nothing is being redrawn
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


class _Heartbeat:
    """One thread speaks for the innermost piece of work, so that no long step is silent."""

    def __init__(self) -> None:
        self._speakers: list[Callable[[], str]] = []

    @contextlib.contextmanager
    def __call__(self, news: Callable[[], str]) -> Iterator[None]:
        """While the news is empty, nothing is said."""
        ended = threading.Event()
        self._speakers.append(news)
        if len(self._speakers) == 1:
            threading.Thread(target=self._beat, args=(ended,), daemon=True).start()
        try:
            yield
        finally:
            ended.set()
            self._speakers.remove(news)

    def _beat(self, ended: threading.Event) -> None:
        began = time.monotonic()
        while not ended.wait(LOG_INTERVAL):
            for text in filter(None, (news() for news in self._speakers[-1:])):
                print(f"{text} ({time.monotonic() - began:,.0f} s so far)", file=sys.stderr, flush=True)


heartbeat = _Heartbeat()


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
            with self._logged(title) as say:
                yield _counter(total or 0, say)
            return
        from rich import progress
        from rich.console import Console

        columns: list[Any] = [progress.TextColumn("{task.description}", markup=False), progress.BarColumn()]
        columns += [progress.MofNCompleteColumn(), progress.TimeRemainingColumn(), "left"] if total else []
        bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        with bar, heartbeat(str):
            task = bar.add_task(title, total=total)
            yield lambda: bar.advance(task)

    @contextlib.contextmanager
    def status(self, title: str) -> Iterator[Say]:
        """Gives a function to call with the latest news, for work whose size is not known."""
        if self.enabled and _is_interactive():
            from rich.console import Console
            from rich.text import Text

            with Console(stderr=True).status(Text(title)) as status, heartbeat(str):
                yield lambda news: status.update(Text(f"{title}: {news}"))
            return
        with self._logged(title) as say:
            yield say

    @contextlib.contextmanager
    def _logged(self, title: str) -> Iterator[Say]:
        latest = title

        def say(news: str) -> None:
            nonlocal latest
            latest = f"{title}: {news}"

        with heartbeat(lambda: latest) if self.enabled else contextlib.nullcontext():
            yield say


def _counter(total: int, say: Say) -> Callable[[], None]:
    began = time.monotonic()
    done = 0

    def advance() -> None:
        nonlocal done
        done += 1
        say(f"{done:,} of {total:,}, {_time_left(time.monotonic() - began, done / total)} left")

    return advance

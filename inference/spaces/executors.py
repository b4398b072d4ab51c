"""Fits many models: in this process, on local processes, or on a Dask cluster. The results are the same."""

import contextlib
import dataclasses
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any

from ...base.errors import SojournError, require_extra
from ...base.options import SamplerOptions
from ...base.workers import worker_count
from ..fitting.estimation import estimate, with_few_draws
from ..fitting.outcome import Outcome
from ..likelihood.function import Likelihood
from ..observations.comparison import Comparison
from .audit import Job

Results = Generator[list[tuple[Job, Outcome | str]]]
Submit = Callable[[Job], Future[Outcome | str]]

WORTH_PROCESSES = 2.0  # seconds of work left
QUEUED_PER_WORKER = 12
GATHERING = 0.1  # seconds, in which results collect for one write to the store
WATCHING = 0.5  # seconds between looks at the parent
_DIED = "Its worker process died, perhaps for lack of memory."
_comparison_of_this_worker: Comparison


def fit_member(job: Job, comparison: Comparison, options: SamplerOptions) -> Outcome | str:
    """The outcome, or the reason for a failure."""
    member, effort = job
    try:
        return with_few_draws(estimate(Likelihood(member.model, comparison), options, effort))
    except SojournError as error:
        return str(error).removeprefix(f"{member.model.name}: ")
    except MemoryError:
        return "There was not enough memory."


def fit_all(jobs: Sequence[Job], comparison: Comparison, options: SamplerOptions, scheduler: Any) -> Results:
    """Batches of results, as they end."""
    queue = deque(jobs)
    # A worker of `multiprocessing.Pool` may have no processes of its own.
    workers = 1 if multiprocessing.current_process().daemon else worker_count(options.workers)
    single = dataclasses.replace(options, workers=1)
    if scheduler is not None and queue:
        yield from _on_dask(queue, comparison, single, scheduler)
    seconds = 0.0
    while queue:
        # Processes take a moment to start, so a short sweep goes without. The first fit compiles, and is no guide.
        done = len(jobs) - len(queue)
        if workers > 1 and done > 1 and seconds / (done - 1) * len(queue) > WORTH_PROCESSES:
            yield from _on_processes(queue, comparison, single, min(workers, len(queue)))
        else:
            job = queue.popleft()
            began = time.perf_counter()
            yield [(job, fit_member(job, comparison, options))]
            if done:
                seconds += time.perf_counter() - began


def _drain(
    queue: deque[Job], running: dict[Future[Outcome | str], Job], submit: Submit, room: Callable[[], int]
) -> Results:
    while queue or running:
        while queue and len(running) < room():
            running[submit(queue[0])] = queue[0]
            queue.popleft()
        wait(running, timeout=5, return_when=FIRST_COMPLETED)
        ended, _ = wait(running, timeout=GATHERING)
        yield [(running.pop(future), future.result()) for future in ended if not future.exception()]
        for future in ended & running.keys():
            future.result()


def _start_worker(comparison: Comparison, parent: int) -> None:
    global _comparison_of_this_worker
    _comparison_of_this_worker = comparison
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A parent that is killed cannot end its workers."""
    import psutil

    with contextlib.suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(WATCHING)
    os._exit(1)


def _fit_in_worker(job: Job, options: SamplerOptions) -> Outcome | str:
    return fit_member(job, _comparison_of_this_worker, options)


def _on_processes(queue: deque[Job], comparison: Comparison, options: SamplerOptions, workers: int) -> Results:
    """loky's workers do not import the user's script, so that needs no guard; idle ones end by themselves."""
    import loky

    running: dict[Future[Outcome | str], Job] = {}
    pool = loky.ProcessPoolExecutor(
        workers,
        timeout=10,
        initializer=_start_worker,
        initargs=(comparison, os.getpid()),
        env={"OPENBLAS_NUM_THREADS": "1"},
    )
    try:
        yield from _drain(
            queue, running, lambda e: pool.submit(_fit_in_worker, e, options), lambda: QUEUED_PER_WORKER * workers
        )
        return
    except BrokenExecutor:
        suspects = list(running.values())
    finally:
        pool.shutdown(kill_workers=True)
    if len(suspects) == 1 and workers == 1:
        yield [(suspects[0], _DIED)]
    else:
        for job in suspects:
            yield from _on_processes(deque([job]), comparison, options, 1)


def _held(comparison: Comparison) -> Comparison:
    return comparison


def _on_dask(queue: deque[Job], comparison: Comparison, options: SamplerOptions, scheduler: Any) -> Results:
    distributed = require_extra("distributed", "dask", "--scheduler")
    with contextlib.ExitStack() as stack:
        try:
            is_client = isinstance(scheduler, distributed.Client)
            client = scheduler if is_client else stack.enter_context(distributed.Client(scheduler, timeout=10))
        except (OSError, ValueError) as error:
            raise SojournError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
        # As a task's result, and not scattered, it is made again if the worker that holds it dies.
        shared = client.submit(_held, comparison, pure=False)
        pool = client.get_executor(pure=False)
        running = dict[Future[Outcome | str], Job]()
        stack.callback(pool.shutdown, wait=False)
        room = _Room(client)
        while queue or running:
            try:
                yield from _drain(queue, running, lambda job: pool.submit(fit_member, job, shared, options), room)
            except distributed.KilledWorker:
                dead = [f for f in running if f.done() and isinstance(f.exception(), distributed.KilledWorker)]
                yield [(running.pop(future), _DIED) for future in dead]
            except (OSError, distributed.CancelledError) as error:
                raise SojournError(f"The Dask scheduler was lost ({error}). Run the command again to resume.") from None


class _Room:
    """How many tasks to keep on a cluster whose workers come and go."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._asked = -float("inf")
        self._threads = 0

    def __call__(self) -> int:
        if time.monotonic() > self._asked + 2:
            self._asked = time.monotonic()
            self._threads = sum(self._client.nthreads().values())
        return QUEUED_PER_WORKER * max(self._threads, 2)

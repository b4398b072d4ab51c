"""Holds BLAS to one thread."""

import contextlib
import functools

import threadpoolctl


@functools.cache
def _libraries() -> threadpoolctl.ThreadpoolController:
    return threadpoolctl.ThreadpoolController()


def one_blas_thread() -> contextlib.AbstractContextManager[object]:
    """The matrices are small, and sums in one order keep results the same for any number of workers."""
    return _libraries().limit(limits=1, user_api="blas")

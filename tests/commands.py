"""Runs the command line as a user does."""

import signal
import subprocess
import sys
import time

SOJOURN = [sys.executable, "-m", "sojourn"]


def start(*arguments, **options):
    words = [*SOJOURN, *map(str, arguments)]
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def output(process):
    printed, errors = process.communicate(timeout=240)
    assert process.returncode == 0, errors
    return printed


def run(*arguments, **options):
    return output(start(*arguments, **options))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)

"""Time a job's two sides in turns, so that a change in the machine's load falls on both."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from bench.jobs.job import Job, SelfTimed
from bench.worker import resident_bytes

ROUNDS = 6
TURN = 0.25  # seconds of repeats: long enough for the other side's threads to stop spinning
BUDGET = 6.0  # seconds after which a side sits out the remaining rounds


class Measurement(NamedTuple):
    """Each side's best time, fastreg's peak extra memory and passes, and the contest's error."""

    seconds: float
    rival_seconds: float
    extra_mb: float
    passes: float
    error: float


@dataclass
class Side:
    """A call, with its best time so far and its latest answer."""

    call: Callable[[], Any]
    best: float = np.inf
    spent: float = 0
    answer: Any = None

    def take_turn(self) -> None:
        """Repeat the call for a turn, unless the budget is spent."""
        end = min(self.spent + TURN, BUDGET)
        while self.spent < end:
            self.run()

    def run(self) -> None:
        """Time the call once."""
        start = time.perf_counter()
        result = self.call()
        elapsed = time.perf_counter() - start
        seconds, self.answer = result if isinstance(result, SelfTimed) else (elapsed, result)
        self.best, self.spent = min(self.best, seconds), self.spent + elapsed


def peak_extra_mb(call: Callable[[], Any]) -> float:
    """Return how far a call raises resident memory, or NaN where the system does not tell."""
    try:
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak of making the data
    except OSError:
        return np.nan
    before = resident_bytes("VmRSS")
    call()
    return (resident_bytes("VmHWM") - before) / 1e6


@contextmanager
def logged_passes() -> Iterator[list[Any]]:
    """Collect the records of the passes that fastreg makes over data outside memory."""
    logger, log = logging.getLogger("fastreg.passes"), BufferingHandler(10**6)
    logger.setLevel(logging.INFO)
    logger.addHandler(log)
    yield log.buffer
    logger.removeHandler(log)


def measure(job: Job, shape: tuple[int, int]) -> Measurement:
    """Run a job. Memory comes first, before a freed block is there to be used again unseen."""
    contest = job.prepare(*shape)
    ours, rival, lone_rival = Side(contest.ours), Side(contest.rival), Side(contest.rival)
    with logged_passes() as log:
        extra_mb = peak_extra_mb(ours.run) if job.extra_mb else np.nan
        if job.passes and not ours.spent:
            ours.run()
    passes = sum(record.share for record in log)
    for count in range(ROUNDS):
        ours.take_turn()
        # A rival to be beaten gets its better of all BLAS threads and one.
        is_lone = job.speedup and count % 2
        with threadpool_limits(1 if is_lone else None):
            (lone_rival if is_lone else rival).take_turn()
    error = contest.error(ours.answer, rival.answer)
    return Measurement(ours.best, min(rival.best, lone_rival.best), extra_mb, passes, error)

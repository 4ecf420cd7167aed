"""Find the peer to beat on a problem, and the loosest tolerance at which it is accurate."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench import accuracy
from bench.peers import PEERS, is_installed
from bench.timing import TIME_LIMIT, Contestant, ContestantError
from bench.workloads import Problem

STORE = Path(__file__).with_name("calibration.json")
PATIENCE = 1.5  # a peer is cut off at this multiple of the best time so far
BUDGET = 0.3  # seconds of repeats for each setting


class Setting(NamedTuple):
    """How to run a peer, and what that took."""

    seconds: float
    peer: str
    exponent: int
    threads: int

    def __str__(self) -> str:
        """Describe the setting for a table."""
        threads = "1 thread" if self.threads == 1 else f"{self.threads} threads"
        return f"{self.seconds:.3g} ({self.peer}, 1e{self.exponent}, {threads})"


class Calibration(NamedTuple):
    """The fastest accurate peer, the fastest at its default tolerance, and how each one fared."""

    accurate: Setting | None
    default: Setting | None
    outcomes: dict[str, str]


def loosest_accurate(
    peer: Contestant, optimum: np.ndarray, start: int, threads: int, limit: float, budget: float
) -> Setting | None:
    """Tighten from 10**start until the path is accurate, or a fit outlasts `limit`."""
    for exponent in range(start, PEERS[peer.name].exponents.stop, -1):
        run = peer.run(10.0**exponent, threads, budget, limit)
        if run and accuracy.error(peer.problem, run, optimum) <= accuracy.ACCURACY:
            return Setting(run.seconds, peer.name, exponent, threads)
        if run is None or run.seconds > limit:
            return None
    raise ContestantError("never accurate")


def time_default(peer: Contestant, threads: int, limit: float, budget: float) -> Setting | None:
    """Time a peer at its default tolerance, however accurate that is."""
    exponent = PEERS[peer.name].default_exponent
    run = peer.run(10.0**exponent, threads, budget, limit)
    return run and Setting(run.seconds, peer.name, exponent, threads)


def fastest(*settings: Setting | None) -> Setting | None:
    """Return the quickest of the settings that finished."""
    return min(filter(None, settings), default=None)


def cutoff(best: Setting | None) -> float:
    """Return how long a fit is worth waiting for."""
    return PATIENCE * best.seconds if best else TIME_LIMIT


def calibrate(problem: Problem, optimum: np.ndarray) -> Calibration:
    """Try every peer that can solve the problem, on each number of threads."""
    accurate = default = None
    outcomes = {}
    for name, traits in PEERS.items():
        if not traits.solves(problem):
            continue
        if not is_installed(name):
            outcomes[name] = "missing"
            continue
        own, limit = None, cutoff(accurate)
        try:
            with Contestant(name, problem) as peer:
                for threads in traits.threads:
                    default = fastest(default, time_default(peer, threads, cutoff(default), BUDGET))
                    # Threads do not change the tolerance needed, so the search resumes there.
                    start = own.exponent if own else traits.exponents.start
                    own = fastest(
                        own, loosest_accurate(peer, optimum, start, threads, limit, BUDGET)
                    )
            outcomes[name] = str(own or f"slower than {limit:.3g} s")
        except ContestantError as error:
            outcomes[name] = str(error)
        accurate = fastest(accurate, own)
        print(f"{problem.name}, {name}: {outcomes[name]}", flush=True)
    return Calibration(accurate, default, outcomes)


def load(name: str) -> Calibration | None:
    """Return a workload's stored calibration, if it has one."""
    entry = json.loads(STORE.read_text()).get(name)
    return entry and Calibration(
        Setting(**entry["accurate"]), Setting(**entry["default"]), entry["outcomes"]
    )


def store(name: str, calibration: Calibration) -> None:
    """Record a workload's calibration, unless no peer finished."""
    *settings, outcomes = calibration
    if all(settings):
        accurate, default = (s._asdict() | {"seconds": float(f"{s.seconds:.3g}")} for s in settings)
        entry = {"accurate": accurate, "default": default, "outcomes": outcomes}
        STORE.write_text(json.dumps(json.loads(STORE.read_text()) | {name: entry}, indent=1) + "\n")

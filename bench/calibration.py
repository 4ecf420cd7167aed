"""Find the peers to beat on a problem, and the loosest tolerance at which each is accurate."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench import accuracy
from bench.peers import PEERS, is_installed
from bench.timing import TIME_LIMIT, Contestant, ContestantError
from bench.workloads import Problem

STORE = Path(__file__).with_name("calibration.json")
PATIENCE = 1.5  # a peer stays in the running up to this multiple of the best time
BUDGET = 0.3  # seconds of repeats for each setting


class Setting(NamedTuple):
    """How to run a peer, and what that took."""

    seconds: float
    peer: str
    exponent: int | None
    threads: int

    def __str__(self) -> str:
        """Describe the setting for a table."""
        threads = "1 thread" if self.threads == 1 else f"{self.threads} threads"
        tolerance = "exact" if self.exponent is None else f"1e{self.exponent}"
        return f"{self.seconds:.3g} ({self.peer}, {tolerance}, {threads})"


class Calibration(NamedTuple):
    """The accurate settings, those at a default tolerance, and how each peer tried has fared."""

    accurate: list[Setting]
    default: list[Setting]
    outcomes: dict[str, str]

    def without(self, name: str) -> "Calibration":
        """Return a copy that knows nothing of a peer."""
        *lists, outcomes = self
        kept = ([setting for setting in settings if setting.peer != name] for settings in lists)
        return Calibration(*kept, {peer: text for peer, text in outcomes.items() if peer != name})

    def winners(self) -> tuple[Setting | None, Setting | None]:
        """Return the fastest accurate setting, and the fastest that is accurate or a default."""
        return fastest(self.accurate), fastest(self.accurate + self.default)

    def contenders(self) -> tuple[list[Setting], list[Setting]]:
        """Return the accurate and the default settings that could win when timed again."""
        accurate, default = (
            [setting for setting in settings if setting.seconds <= cutoff(winner)]
            for settings, winner in zip((self.accurate, self.default), self.winners(), strict=True)
        )
        return accurate, default


def tolerance(exponent: int | None) -> float:
    """Return what a worker takes for an exponent."""
    return 0 if exponent is None else 10.0**exponent


def loosest_accurate(
    peer: Contestant, optimum: np.ndarray, start: int | None, threads: int, limit: float,
    budget: float,
) -> list[Setting]:  # fmt: skip
    """Tighten from 10**start, and list the first accurate setting unless `limit` ends that."""
    exponents = PEERS[peer.name].exponents
    for exponent in exponents[exponents.index(start) :]:
        run = peer.run(tolerance(exponent), threads, budget, limit)
        if run and accuracy.error(peer.problem, run, optimum) <= accuracy.ACCURACY:
            return [Setting(run.seconds, peer.name, exponent, threads)]
        if run is None or run.seconds > limit:
            return []
    raise ContestantError(f"{peer.name} is never accurate")


def time_default(peer: Contestant, threads: int, limit: float, budget: float) -> list[Setting]:
    """Time a peer at its default tolerance, however accurate that is, unless it drops lambdas."""
    exponent = PEERS[peer.name].default_exponent
    run = peer.run(tolerance(exponent), threads, budget, limit)
    counts = run and accuracy.is_complete(peer.problem, run)
    return [Setting(run.seconds, peer.name, exponent, threads)] if counts else []


def fastest(settings: list[Setting]) -> Setting | None:
    """Return the quickest setting, if there is any."""
    return min(settings, key=lambda setting: setting.seconds, default=None)


def cutoff(best: Setting | None) -> float:
    """Return how long a fit is worth waiting for."""
    return PATIENCE * best.seconds if best else TIME_LIMIT


def calibrate(
    problem: Problem, optimum: np.ndarray, names: Iterable[str], known: Calibration
) -> Calibration:
    """Try the named peers anew, on each number of threads, against what is known of the others."""
    names = [name for name in names if PEERS[name].solves(problem) and is_installed(name)]
    for name in names:
        known = known.without(name)
    for name in names:
        own, traits = [], PEERS[name]
        limit, default_limit = map(cutoff, known.winners())
        try:
            with Contestant(name, problem) as peer:
                for threads in traits.threads:
                    known.default.extend(time_default(peer, threads, default_limit, BUDGET))
                    # Threads do not change the tolerance needed, so the search resumes there.
                    start = own[0].exponent if own else traits.exponents[0]
                    own += loosest_accurate(peer, optimum, start, threads, limit, BUDGET)
            known.outcomes[name] = str(fastest(own) or f"slower than {limit:.3g} s")
        except ContestantError as error:
            known.outcomes[name] = str(error)
        known.accurate.extend(own)
        print(f"{problem.name}, {name}: {known.outcomes[name]}", flush=True)
    return known


def load(name: str) -> Calibration:
    """Return a workload's stored calibration, which is empty if it has none."""
    entry = json.loads(STORE.read_text()).get(name, {})
    lists = ([Setting(**s) for s in entry.get(key, [])] for key in ("accurate", "default"))
    return Calibration(*lists, entry.get("outcomes", {}))


def store(name: str, calibration: Calibration) -> None:
    """Record a workload's calibration."""
    *lists, outcomes = calibration
    accurate, default = (
        [s._asdict() | {"seconds": float(f"{s.seconds:.3g}")} for s in settings]
        for settings in lists
    )
    entry = {"accurate": accurate, "default": default, "outcomes": outcomes}
    STORE.write_text(json.dumps(json.loads(STORE.read_text()) | {name: entry}, indent=1) + "\n")

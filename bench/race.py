"""Race fastreg against glmnet, adelie, scikit-learn and celer on lasso paths of equal accuracy."""

import argparse
import sys
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from bench import accuracy, calibration, peers, report
from bench.calibration import Calibration
from bench.report import Result
from bench.timing import TIME_LIMIT, Contestant, ContestantError, Run
from bench.workloads import SUITES, WORKLOADS, Problem, Workload

BUDGET = 1.5  # seconds of repeats for every contestant; the best fit counts
REFERENCE_TIME_LIMIT = 60


def run_fastreg(problem: Problem, raw: bool) -> Run:
    """Time the whole public call at its defaults."""
    with Contestant("fastreg", problem, raw) as fastreg:
        if run := fastreg.run(budget=BUDGET):
            return run
    raise ContestantError(f"fastreg took over {TIME_LIMIT:.0f} s on {problem.name}")


def measure_fastreg(problem: Problem) -> Result:
    """Measure fastreg on the common problem and on raw data. Inaccurate paths get no time."""
    scaled, raw = run_fastreg(problem, raw=False), run_fastreg(problem, raw=True)
    optimum = accuracy.certified_optimum(problem)
    error = np.max([accuracy.error(problem, run, optimum) for run in (scaled, raw)])
    if not error <= accuracy.ACCURACY:  # written so that NaN fails too
        raise ContestantError(f"fastreg is {error:.1e} off the optimum of {problem.name}")
    X, extra_bytes = problem.X, max(scaled.extra_bytes, raw.extra_bytes)
    X_bytes = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
    return Result(problem.name, X.shape, scaled.seconds, raw.seconds, error, extra_bytes, X_bytes)


def time_peers(problem: Problem, stored: Calibration) -> Calibration:
    """Time every contender afresh, tightening if need be. Peers not yet tried are calibrated."""
    optimum = accuracy.certified_optimum(problem)
    if not all(peers.is_installed(s.peer) for settings in stored.contenders() for s in settings):
        stored = Calibration([], [], {})  # the others were cut off against a peer that is missing
    untried = [name for name in peers.PEERS if name not in stored.outcomes]
    accurate, default = calibration.calibrate(problem, optimum, untried, stored).contenders()
    timed = Calibration([], [], {})
    for name in sorted({setting.peer for setting in accurate + default}):
        with Contestant(name, problem) as peer:
            for _, _, start, threads in (s for s in accurate if s.peer == name):
                timed.accurate.extend(
                    calibration.loosest_accurate(peer, optimum, start, threads, TIME_LIMIT, BUDGET)
                )
            # A peer that contends at a tight tolerance may win at its default.
            for threads in {s.threads for s in accurate + default if s.peer == name}:
                setting = name, peers.PEERS[name].default_exponent, threads
                if setting not in (s[1:] for s in timed.accurate):
                    timed.default.extend(
                        calibration.time_default(peer, threads, TIME_LIMIT, BUDGET)
                    )
    return timed


def time_baseline(name: str, problem: Problem, limit: float) -> float | None:
    """Time something that is no rival, but shows fastreg's time in proportion."""
    with Contestant(name, problem) as baseline:
        run = baseline.run(budget=BUDGET, limit=limit)
    return run and run.seconds


def race(problem: Problem, options: argparse.Namespace) -> Result:
    """Take every measurement that the options ask for on one problem."""
    result = measure_fastreg(problem)
    rivals = calibration.load(problem.name)
    if not options.no_peers:
        rivals = time_peers(problem, rivals)
    result.accurate, result.default = rivals.winners()
    plain = problem.family == "gaussian" and problem.penalty.group_size == 1
    if options.reference and plain and not sparse.issparse(problem.X):
        result.reference_seconds = time_baseline("reference", problem, REFERENCE_TIME_LIMIT)
    if problem.name == "tall":
        result.dsyrk_seconds = time_baseline("dsyrk", problem, TIME_LIMIT)
    print(f"{problem.name}: {result.seconds:.3g} s, {report.times(result.speedup)}", flush=True)
    return result


def listed(selection: str, known: Collection[str], sets: Mapping[str, list[str]]) -> list[str]:
    """Expand a comma-separated list of names, and of sets of them."""
    names = [name for word in selection.split(",") for name in sets.get(word, [word])]
    if unknown := [name for name in names if name not in known]:
        choices = ", ".join([*known, *sets])
        raise argparse.ArgumentTypeError(f"unknown: {', '.join(unknown)}. Choose from {choices}")
    return list(dict.fromkeys(names))


def parse_options() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(prog="python -m bench.race", description=__doc__)
    what, how = parser.add_mutually_exclusive_group(), parser.add_mutually_exclusive_group()
    workload_names = partial(listed, known=WORKLOADS, sets=SUITES)
    what.add_argument("--only", type=workload_names, help=f"workloads, or {', '.join(SUITES)}")
    what.add_argument("--npz", type=Path, help="your own y, and X or its CSC parts")
    how.add_argument("--no-peers", action="store_true", help="compare with stored peer seconds")
    how.add_argument(
        "--calibrate",
        nargs="?",
        type=partial(listed, known=peers.PEERS, sets={}),
        const=list(peers.PEERS),
        metavar="PEERS",
        help="only find and store the settings of these peers, or of all",
    )
    how.add_argument("--docs", action="store_true", help="write docs/ even after --only")
    parser.add_argument("--reference", action="store_true", help="time fastreg.reference (slow)")
    parser.add_argument("--family", choices=accuracy.FAMILIES, default="gaussian", help="of --npz")
    options = parser.parse_args()
    if options.npz and not options.npz.is_file():
        parser.error(f"no such file: {options.npz}")
    if options.npz and (options.calibrate or options.docs):
        parser.error("--npz calibrates on every run and stores nothing: drop --calibrate or --docs")
    options.docs |= not (options.only or options.npz or options.no_peers)
    return options


def main() -> int:
    """Run the race, and return a failing status if any contestant failed."""
    options = parse_options()
    workloads = {name: WORKLOADS[name] for name in options.only or WORKLOADS}
    if options.npz:
        workloads = {options.npz.name: Workload(str(options.npz.resolve()), family=options.family)}
    if options.no_peers:
        notes = ["Peer seconds are STORED ones, not measured in this run: the ratios are a guide."]
    else:
        libraries = dict.fromkeys(peers.environment(name).name for name in peers.PEERS)
        notes = [f"Missing: {name}." for name in libraries if not peers.install(name)]
    results, status = [], 0
    for name, workload in workloads.items():
        problem = workload.load(name)
        try:
            if problem is None:
                notes.append(f"Skipped {name}: no {workload.source} in the folder `FASTREG_DATA`.")
            elif options.calibrate:
                optimum, stored = accuracy.certified_optimum(problem), calibration.load(name)
                found = calibration.calibrate(problem, optimum, options.calibrate, stored)
                calibration.store(name, found)
            else:
                results.append(race(problem, options))
        except ContestantError as error:
            notes.append(f"No result: {error}.")
            status = 1
    print("\n" + (report.markdown(results, notes) if results else "\n".join(notes)))
    if results and options.docs:
        report.write_docs(results, notes)
    return status


if __name__ == "__main__":
    sys.exit(main())
